import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { CLUSTERS, describeWithServers, startRancher, type Rancher } from '../../support/servers/index.ts';
import { sample } from './samples.ts';

const SETTINGS = '/apis/management.cattle.io/v3/settings';
const POLICIES = '/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies';
const KINDS = ['validatingadmissionpolicies', 'validatingadmissionpolicybindings'];
const NEEDED = [
  'get clusters',
  'list clusters',
  'watch clusters',
  'patch clusters',
  'get settings server-version',
  'get eksclusterconfigs',
  'patch eksclusterconfigs',
  ...KINDS.map((kind) => `get ${kind} drift-sync-gate drift-sync-gate-saves`),
];

describeWithServers('the shipped manifests', () => {
  let rancher: Rancher;
  beforeAll(async () => {
    rancher = await startRancher();
    await rancher.createCluster(sample('imported-fresh', 'c-one'));
  });
  afterAll(() => rancher?.stop());

  /** Everything that the API server says a token may do. */
  async function rightsOf(token: string): Promise<string[]> {
    const reviews = '/apis/authorization.k8s.io/v1/selfsubjectrulesreviews';
    const { body } = await rancher.request('POST', reviews, { spec: { namespace: 'drift-sync' } }, { token });
    return body.status.resourceRules.flatMap(({ verbs, resources, resourceNames = [] }: any) =>
      verbs.flatMap((verb: string) => resources.map((kind: string) => [verb, kind, ...resourceNames].join(' '))),
    );
  }

  describe.each([
    ['the GlobalRole', () => rancher.token, ['get tokens']],
    ['the ServiceAccount', () => rancher.serviceAccountToken, []],
    ['the group for IAM roles', () => rancher.users.iam.token, []],
  ])('%s', (_, token, extra) => {
    it.each([
      ['GET', CLUSTERS, undefined, 200],
      ['GET', `${CLUSTERS}/c-one`, undefined, 200],
      ['PATCH', `${CLUSTERS}/c-one`, [], 200],
      ['GET', `${SETTINGS}/server-version`, undefined, 200],
      ['GET', `${POLICIES}/drift-sync-gate`, undefined, 404],
      ['POST', CLUSTERS, {}, 403],
      ['DELETE', `${CLUSTERS}/c-one`, undefined, 403],
      ['GET', SETTINGS, undefined, 403],
      ['DELETE', `${POLICIES}/drift-sync-gate`, undefined, 403],
      ['GET', '/api/v1/namespaces/drift-sync/secrets', undefined, 403],
    ])('%s %s', async (method, path, body, status) => {
      expect((await rancher.request(method, path, body, { token: token() })).status).toBe(status);
    });

    it('adds nothing else to what every user may do', async () => {
      const everyone = await rightsOf(rancher.users.nobody.token);
      const added = (await rightsOf(token())).filter((right) => !everyone.includes(right));
      expect(added.toSorted()).toEqual([...NEEDED, ...extra].toSorted());
    });
  });
});

import { inspect } from 'node:util';
import { afterAll, afterEach, beforeAll, describe, expect, it } from 'vitest';
import { secretAccess, tokenAccess } from '../../../lib/clients/rancher/access.ts';
import { rancherClient, type RancherClient } from '../../../lib/clients/rancher/client.ts';
import { kubeconfigAccess } from '../../../lib/clients/rancher/kubeconfig.ts';
import type { PatchOperation } from '../../../lib/core/model/types.ts';
import { RancherConflictError, RancherError } from '../../../lib/core/util/errors.ts';
import { CLUSTERS, describeWithServers, startOwnRancher, until, type Rancher } from '../../support/servers/index.ts';
import { freePort } from '../../support/servers/process.ts';
import type { Answer } from '../../support/servers/proxy.ts';
import { sample } from './samples.ts';

const lock = (value: string): PatchOperation => ({ op: 'replace', path: '/metadata/resourceVersion', value });
const setTags = (value: unknown): PatchOperation => ({ op: 'add', path: '/spec/eksConfig/tags', value });
const status = (message: string) => ({ kind: 'Status', message });

async function failure(promise: Promise<unknown>) {
  const error = await promise.then(
    () => undefined,
    (thrown) => thrown,
  );
  expect(error).toBeInstanceOf(RancherError);
  return error as RancherError;
}

describeWithServers('the Rancher client', () => {
  let rancher: Rancher;
  let client: RancherClient;
  const clientWith = (token: string, options = {}) =>
    rancherClient(tokenAccess({ url: rancher.url, token, ca: rancher.ca }), options);
  const create = (id: string) => rancher.createCluster(sample('imported-saved-current-ui', id));

  beforeAll(async () => {
    rancher = await startOwnRancher();
    client = clientWith(rancher.token);
    await create('c-one');
  });
  afterEach(() => rancher.clearAnswers());
  afterAll(() => rancher?.stop());

  describe('reads', () => {
    it('gives a Cluster as it is stored', async () => {
      expect(await client.getCluster('c-one')).toEqual(await rancher.getCluster('c-one'));
    });

    it('takes only "this object does not exist" for absent', async () => {
      expect(await client.getCluster('c-none')).toBeUndefined();
      for (const body of ['404 page not found', { reason: 'NotFound', details: { name: 'local' } }]) {
        rancher.answerNext(1, { status: 404, body });
        expect(await failure(client.getCluster('c-one'))).toMatchObject({ retryable: true });
      }
    });

    it('pages through a list, malformed Clusters included', async () => {
      const ids = Array.from({ length: 120 }, (_, index) => `c-page${index}`);
      const head = { apiVersion: 'management.cattle.io/v3', kind: 'Cluster' };
      await Promise.all(ids.map((name) => rancher.createCluster({ ...head, metadata: { name }, spec: 7 })));

      const first = await client.listClusters();
      const second = await client.listClusters(first.continueToken);

      expect(first.items).toHaveLength(100);
      expect(second.continueToken).toBeUndefined();
      const names = [...first.items, ...second.items].map((item: any) => item.metadata.name);
      expect(names).toEqual(expect.arrayContaining(ids));
    });

    it.each([{}, { items: null }, 'null'])('never takes %j for an empty list', async (body) => {
      rancher.answerNext(1, { status: 200, body });
      expect((await failure(client.listClusters())).message).toContain('unexpected JSON');
    });

    it('keeps one connection open', async () => {
      const fresh = clientWith(rancher.token);
      const before = rancher.connections();
      for (const id of ['c-one', 'c-none', 'c-one', 'c-one']) await fresh.getCluster(id);
      expect(rancher.connections() - before).toBe(1);
    });

    it("gives Rancher's version, unless it may not", async () => {
      expect(await client.serverVersion()).toBe('v2.13.0');
      expect(await clientWith(rancher.users.nobody.token).serverVersion()).toBeUndefined();
      rancher.answerNext(1, { status: 503 });
      await failure(client.serverVersion());
    });
  });

  describe('patches', () => {
    it('stores null, under our name, and nothing in a dry run', async () => {
      const { metadata } = await create('c-patch');
      const logs: PatchOperation = { op: 'add', path: '/spec/eksConfig/loggingTypes', value: [] };
      const patch = [lock(metadata.resourceVersion), setTags(null), logs];

      await client.patchCluster('c-patch', patch, { dryRun: true });
      expect((await rancher.getCluster('c-patch')).metadata.resourceVersion).toBe(metadata.resourceVersion);

      await client.patchCluster('c-patch', patch);
      const stored = await rancher.getCluster('c-patch');
      expect(stored.spec.eksConfig.tags).toBeNull();
      expect(stored.metadata.managedFields.map((entry: any) => entry.manager)).toContain('drift-sync');
    });

    it.each([
      ['a stale resourceVersion', 'c-one', setTags({})],
      ['a node group that has gone', 'c-one', { op: 'add', path: '/spec/eksConfig/nodeGroups/9/version', value: null }],
      ['a Cluster that has gone', 'c-none', setTags({})],
    ] as const)('reports %s as a conflict', async (_, id, operation) => {
      expect(await failure(client.patchCluster(id, [lock('1'), operation]))).toBeInstanceOf(RancherConflictError);
    });

    it('reports an admission denial as permanent, with its message', async () => {
      await create('c-frozen');
      const head = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name: 'freeze' } };
      const rule = { apiGroups: ['*'], apiVersions: ['*'], operations: ['UPDATE'], resources: ['clusters'] };
      await rancher.apply(
        {
          ...head,
          kind: 'ValidatingAdmissionPolicy',
          spec: {
            matchConstraints: { resourceRules: [{ ...rule, resourceNames: ['c-frozen'] }] },
            validations: [{ expression: 'false', message: 'no changes on Friday' }],
          },
        },
        {
          ...head,
          kind: 'ValidatingAdmissionPolicyBinding',
          spec: { policyName: 'freeze', validationActions: ['Deny'] },
        },
      );
      await until(
        'the policy',
        async () => (await rancher.request('PATCH', `${CLUSTERS}/c-frozen`, [])).status === 422,
      );

      const error = await failure(client.patchCluster('c-frozen', [setTags({})]));

      expect(error).toMatchObject({ name: 'RancherError', retryable: false, refused: true });
      expect(error.message).toContain('no changes on Friday');
    });

    it('leaves out the Cluster when the server quotes it', async () => {
      const patch: PatchOperation[] = [
        setTags({ secret: 'hunter2' }),
        { op: 'add', path: '/metadata/labels', value: 1 },
      ];
      expect((await rancher.request('PATCH', `${CLUSTERS}/c-one`, patch)).body.message).toContain('hunter2');

      const error = await failure(client.patchCluster('c-one', patch));

      expect(error.retryable).toBe(false);
      expect(inspect(error)).not.toMatch(/hunter2|apiVersion/);
    });

    it('does not call a write refused when only its reply was lost', async () => {
      await create('c-lost');
      rancher.answerNext(1, { status: 'reset', forward: true });
      const error = await failure(client.patchCluster('c-lost', [setTags({ stored: 'yes' })]));
      expect(error).toMatchObject({ retryable: true, refused: false });
      expect((await rancher.getCluster('c-lost')).spec.eksConfig.tags).toEqual({ stored: 'yes' });
    });
  });

  describe('faults', () => {
    const impersonator = status('unable to create impersonator account: the object has been modified');
    it.each<[string, Answer, boolean, boolean]>([
      ['impersonator', { status: 500, body: impersonator }, true, true],
      ['lost connection', { status: 500, body: 'lost connection to cluster: failed to find Session' }, true, true],
      ['Unknown schema type', { status: 422, body: status('Unknown schema type [cluster]') }, true, true],
      ['may be starting', { status: 404, body: '404 page not found' }, true, true],
      ['429', { status: 429, body: 'Too many requests' }, true, true],
      ['etcdserver', { status: 500, body: status('etcdserver: request timed out') }, true, false],
      ['HTML', { status: 502, body: '<html>Bad Gateway</html>' }, true, false],
      ['HTML', { status: 200, body: '<!DOCTYPE html><title>Log in</title>' }, true, false],
      ['not JSON', { status: 200, body: '{"metadata": {"na' }, true, false],
      ['unexpected JSON', { status: 200, body: { metadata: { name: 'c-other' } } }, true, false],
      ['did not answer', { status: 'hang' }, true, false],
      ['too big', { status: 400, body: status('admission webhook "w" denied the request: too big') }, false, true],
    ])('names "%s" and tries only once', async (cause, answer, retryable, refused) => {
      const before = rancher.requests.length;
      rancher.answerNext(1, answer);
      const timeout = answer.status === 'hang' ? 1500 : 8000;

      const error = await failure(clientWith(rancher.token, { timeout }).patchCluster('c-one', []));

      expect(error).toMatchObject({ name: 'RancherError', retryable, refused });
      expect(error.message).toContain(cause);
      expect(error.message).toContain('c-one');
      expect(rancher.requests.length - before).toBe(1);
    });

    it('says how to fix a wrong token, missing rights and an unknown CA', async () => {
      const clients = {
        'Create one with no scope': clientWith('token-abcde:wrong'),
        'manifests/global-role.yaml': clientWith(rancher.users.nobody.token),
        'certificate in the secret, as "ca"': rancherClient(
          secretAccess(JSON.stringify({ url: rancher.url, token: rancher.token })),
        ),
      };
      for (const [advice, each] of Object.entries(clients)) {
        const error = await failure(each.getCluster('c-one'));
        expect(error).toMatchObject({ retryable: false, refused: true, message: expect.stringContaining(advice) });
      }
    });

    it('knows that a closed port stored nothing', async () => {
      const closed = rancherClient(tokenAccess({ url: `http://127.0.0.1:${await freePort()}`, token: rancher.token }));
      expect(await failure(closed.patchCluster('c-one', []))).toMatchObject({ retryable: true, refused: true });
    });

    it('prints neither an echoed token nor control characters', async () => {
      rancher.answerNext(1, { status: 400, body: `bad header \u001b[2J Bearer ${rancher.token}` });
      const { message } = await failure(client.listClusters());
      expect(message).toContain('bad header \\u001b');
      expect(message).not.toContain(rancher.token.split(':')[1]);
    });
  });

  describe('token expiry', () => {
    const expiresAt = '2027-03-01T10:00:00Z';
    it.each([
      ['token-abcde:secret', '/v3/tokens/token-abcde', { expiresAt }],
      [
        'ext/token-abcde:secret',
        '/k8s/clusters/local/apis/ext.cattle.io/v1/tokens/token-abcde',
        { status: { expiresAt } },
      ],
    ])('of %s is read from %s', async (token, path, body) => {
      rancher.answerNext(1, { status: 200, body });
      expect(await clientWith(token).tokenExpiry()).toEqual({ at: Date.parse(expiresAt) });
      expect(rancher.requests.slice(-2)).toEqual(
        [path, '/v3/users?me=true'].map((one) => ({ method: 'GET', path: one })),
      );
    });

    const at = Date.parse(expiresAt);
    const userWith = (labels?: object) => ({ status: 200, body: { data: [{ id: 'u-abcde', labels }] } });
    const after = (seconds: number) => String(at / 1000 + seconds);
    it.each([
      [
        userWith({ 'cattle.io/disable-after': after(-9), 'cattle.io/delete-after': after(-1) }),
        { at: at - 9000, inactiveUser: 'u-abcde' },
      ],
      [userWith({ 'cattle.io/delete-after': after(-1) }), { at: at - 1000, inactiveUser: 'u-abcde' }],
      [userWith({ 'cattle.io/disable-after': after(1), 'cattle.io/last-login': after(-9) }), { at }],
      [userWith(), { at }],
      [{ status: 401 }, { at }],
    ])('is brought forward only by an earlier user retention: %j', async (user, expiry) => {
      rancher.answerNext(1, { status: 200, body: { expiresAt } });
      rancher.answerNext(1, user);
      expect(await client.tokenExpiry()).toEqual(expiry);
    });

    it.each([{ status: 200, body: { expiresAt: '' } }, { status: 403 }, { status: 404 }])(
      'is unknown after %j',
      async (answer) => {
        rancher.answerNext(1, answer);
        expect(await client.tokenExpiry()).toBeUndefined();
      },
    );
  });

  describe('other credentials', () => {
    it('sends a ServiceAccount token straight to the API server', async () => {
      const direct = rancherClient(
        tokenAccess({ url: `${rancher.apiUrl}/`, token: rancher.serviceAccountToken, ca: rancher.ca }),
      );
      expect(await direct.getCluster('c-one')).toBeDefined();
      expect(await direct.tokenExpiry()).toBeUndefined();
    });

    const withPlugin = (script: string) => {
      const exec = { apiVersion: 'client.authentication.k8s.io/v1', command: process.execPath, args: ['-e', script] };
      return rancherClient(kubeconfigAccess({ path: rancher.writeKubeconfig({ user: { exec } }) }));
    };

    it('uses the token or the exec plugin of a kubeconfig', async () => {
      const plugin = withPlugin(`console.log(JSON.stringify({ status: { token: '${rancher.token}' } }))`);
      expect(await plugin.getCluster('c-one')).toBeDefined();
      expect(
        await rancherClient(kubeconfigAccess({ path: rancher.writeKubeconfig() })).getCluster('c-one'),
      ).toBeDefined();
    });

    it.each([
      ['console.error("session expired"); process.exit(1)', 'session expired'],
      ['console.log("hunter2")', 'did not print JSON'],
    ])('reports the plugin `%s`', async (script, cause) => {
      const error = await failure(withPlugin(script).listClusters());
      expect(error).toMatchObject({ retryable: false, refused: true, message: expect.stringContaining(cause) });
      expect(inspect(error)).not.toContain('hunter2');
    });
  });
});

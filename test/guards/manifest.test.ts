/** manifests/gate.yaml on the real API server: the newest that we have, and the oldest that can run it. */
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { tokenAccess } from '../../lib/clients/rancher/access.ts';
import { rancherClient } from '../../lib/clients/rancher/client.ts';
import { parseCluster } from '../../lib/clients/rancher/cluster.ts';
import { PROBE_MARKER, PROBE_REFUSAL, EMPTY_SPEC_REFUSAL, SAVES_REFUSAL } from '../../lib/clients/rancher/probes.ts';
import { enforcesAnything } from '../../lib/core/model/fields.ts';
import {
  ENFORCED_KEYS,
  FENCE_NAME,
  METHOD_ANNOTATION,
  withoutSettings,
  SAVES_NAME,
  SETTINGS_ANNOTATION,
  FORM_VERSION_ANNOTATION,
} from '../../lib/core/model/gate.ts';
import { settingsVersion } from '../../lib/core/model/settings-version.ts';
import { SUSPENDED_ANNOTATION, suspensionText } from '../../lib/core/model/suspension.ts';
import { REFRESH_ANNOTATION } from '../../lib/core/model/types.ts';
import { refusalAnnotations, subjectInRancher } from '../../lib/plan/gate/choice.ts';
import { loadPolicy } from '../../lib/policy/load.ts';
import { fenceRefuses, refusalOf } from '../../lib/sandbox/fence.ts';
import { afterPut } from '../../lib/sandbox/saves.ts';
import { sample, SAMPLE_NAMES } from '../clients/rancher/samples.ts';
import { FORM_SAVES, GATED_SAVES } from '../sandbox/form-saves.ts';
import { CLUSTERS, EKS_CONFIGS, startOwnRancher, type Rancher } from '../support/servers/index.ts';
import type { Reply } from '../support/servers/kubernetes.ts';
import { missingOldest, missingServers, OLDEST_API_SERVER } from '../support/servers/programs.ts';
import { eksConfigOf } from '../support/servers/rancher-objects.ts';
import { installGate } from './gate-install.ts';
import { changesBy, PROVIDER_CASES } from './provider-requests.ts';
import { WRITES } from './random-writes.ts';

const EMPTY = {
  kubernetesVersion: '',
  tags: {},
  loggingTypes: [],
  publicAccess: false,
  privateAccess: false,
  publicAccessSources: [],
  ebsCSIDriver: false,
  nodeGroups: [],
};
const [FIRST, SECOND] = [{ tags: { save: 'first' } }, { tags: { save: 'second' } }];

const PASSED = 'passed';
const FENCED = `${FENCE_NAME}: ${EMPTY_SPEC_REFUSAL}`;
const TRY_AGAIN = expect.stringMatching(/^drift-sync-gate-saves: .* try again in a minute\.$/);
const refusedEdit = (id = '') => expect.stringContaining(`${SAVES_NAME}: Not saved, as Rancher may not change ${id}`);
const REFUSALS = {
  'save-waits': TRY_AGAIN,
  edit: refusedEdit(),
  stale: expect.stringContaining('has changed since you read it. Reload the page'),
  shrinks: expect.stringContaining('would lose nodes. Reload the page'),
  suspended: expect.stringContaining('as AWS is updating'),
  'no-groups': expect.stringContaining('would delete them all'),
  'provider-resets': expect.stringContaining('provider would reset'),
  'provider-stale': expect.stringContaining('old values from its state'),
};

/** `PASSED`, or the policy that refused and its words. */
function verdict({ status, body }: Reply): string {
  if (status < 300) return PASSED;
  return body.message.replace(/.* with binding '(.*)' denied request/, '$1');
}

describe.skipIf(missingServers() ?? missingOldest()).each([
  { kubernetes: '1.34', version: 'v2.15.0', randomWrites: { perRefusal: 35, passing: 300 } },
  // The expressions are the same, so the oldest server has only to show that it can run each of them.
  {
    kubernetes: '1.30',
    version: 'v2.9.0',
    apiServer: OLDEST_API_SERVER,
    randomWrites: { perRefusal: 10, passing: 60 },
  },
])('Kubernetes $kubernetes, with the types of Rancher $version', (servers) => {
  type User = keyof Rancher['users'];
  type Edit = (config: any, object: any) => unknown;
  let rancher: Rancher;
  beforeAll(async () => {
    rancher = await startOwnRancher(servers);
    await installGate(rancher);
  });
  afterAll(() => rancher?.stop());

  const client = () => rancherClient(tokenAccess(rancher));
  const set = (values: object) => (config: any) => Object.assign(config, values);
  const formVersion = ({ metadata }: any, value?: string) => (metadata.annotations[FORM_VERSION_ANNOTATION] = value);

  let made = 0;
  function draft(edit: Edit = () => {}, name = 'imported-fresh') {
    const cluster = sample(name, `c-made-${++made}`);
    cluster.metadata.resourceVersion = cluster.metadata.uid = undefined;
    edit(cluster.spec.eksConfig, cluster);
    return cluster;
  }

  /** A Cluster and its EKSClusterConfig. By default both have only nulls. */
  async function create(edit?: Edit, name?: string) {
    const cluster = await rancher.createCluster(draft(edit, name));
    await rancher.createEksConfig(cluster);
    return cluster.metadata.name as string;
  }

  /** A stamped Cluster in which a save waits. */
  async function waiting(edit: Edit = () => {}) {
    const cluster = draft((config, object) => {
      Object.assign(config, FIRST);
      formVersion(object, '100');
      edit(config, object);
    });
    return (await rancher.createCluster(cluster)).metadata.name as string;
  }

  async function put(path: string, user: User, edit: Edit, query = '') {
    const { body: object } = await rancher.request('GET', path);
    edit(object.kind === 'Cluster' ? object.spec?.eksConfig : object.spec, object);
    return verdict(await rancher.request('PUT', `${path}${query}`, object, rancher.users[user]));
  }
  const save = (id: string, edit: Edit, user: User = 'person') => put(`${CLUSTERS}/${id}`, user, edit);
  const kubectl = (id: string, edit: Edit) => put(`${CLUSTERS}/${id}`, 'person', edit, '?fieldManager=kubectl');
  const write = (id: string, edit: Edit, user: User = 'rancher') => put(`${EKS_CONFIGS}/${id}`, user, edit);
  const copy = async (id: string) => verdict(await rancher.copyEksConfig(id));
  const post = async (path: string, object: object, user: User) =>
    verdict(await rancher.request('POST', path, object, rancher.users[user]));

  /** What the service does once it has stored a save's edits. */
  const take = (id: string) =>
    client().patchCluster(id, [
      ...ENFORCED_KEYS.map((key) => ({ op: 'add' as const, path: `/spec/eksConfig/${key}`, value: null })),
      { op: 'add', path: `/metadata/annotations/${FORM_VERSION_ANNOTATION.replace('/', '~1')}`, value: '200' },
    ]);

  /** Gives a Cluster the annotations that the service keeps under this policy. */
  function annotate(cluster: any, policy = '', may?: 'settings' | 'rolls') {
    const subject = subjectInRancher(
      parseCluster({ ...cluster, metadata: { ...cluster.metadata, uid: '1', resourceVersion: '1' } }),
    );
    Object.assign(
      cluster.metadata.annotations,
      refusalAnnotations(loadPolicy(policy || 'source: both').policy, subject, may),
    );
    formVersion(cluster, '100');
    return cluster;
  }

  /** A copy of a Cluster, which has only nulls behind the gate. */
  async function gated(source: any, policy?: string, may?: 'settings' | 'rolls') {
    const cluster = structuredClone(source);
    cluster.metadata.name = `c-made-${++made}`;
    cluster.spec.eksConfig = cluster.status.appliedSpec.eksConfig = withoutSettings(cluster.spec.eksConfig);
    await rancher.createEksConfig(await rancher.createCluster(annotate(cluster, policy, may)));
    return cluster.metadata.name as string;
  }
  /** As Rancher stores a PUT to `/v3`. */
  const sending =
    (body: any): Edit =>
    (config, { spec }) =>
      (spec.eksConfig = afterPut(config, body));

  describe('the fence', () => {
    it.each([{ ipFamily: 'ipv4' }, { subnets: [] }, { kmsKey: '' }])(
      'keeps %j from the operator too',
      async (values) => {
        expect(await write(await create(), set(values))).toBe(FENCED);
      },
    );

    it('is lifted by an opt-out that is stored first, until that is removed', async () => {
      const id = await create();
      const optOut: Edit = (_, { metadata }) => (metadata.annotations = { [METHOD_ANNOTATION]: 'mirror' });
      expect(await write(id, (config, object) => optOut(set(FIRST)(config), object))).toBe(FENCED);
      await client().setOptOut(id, true);
      expect(await client().probeFence(id)).toEqual({
        covers: true,
        resting: false,
        optedOut: true,
        checksSaves: true,
      });
      expect([await write(id, set(FIRST)), await write(id, set({ tags: null }))]).toEqual([PASSED, PASSED]);
      await client().setOptOut(id, false);
      expect(await write(id, set(FIRST))).toBe(FENCED);
    });

    it.each(ENFORCED_KEYS)('keeps even an empty %s from an object with only nulls', async (key) => {
      const values = { [key]: EMPTY[key as keyof typeof EMPTY] };
      expect(await write(await create(), set(values))).toBe(FENCED);
      const absent = await create((config) => ENFORCED_KEYS.map((each) => delete config[each]));
      expect(await write(absent, set(values))).toBe(FENCED);
    });

    it.each<[User, string]>([
      ['admin', FENCED],
      ['person', FENCED],
      ['operator', FENCED],
      ['backup', PASSED],
    ])('answers a value from %s with: %s', async (user, expected) => {
      expect(await write(await create(), set(FIRST), user)).toBe(expected);
    });

    it('makes no exception for our field manager', async () => {
      const path = `${EKS_CONFIGS}/${await create()}?fieldManager=drift-sync`;
      expect(verdict(await rancher.request('PATCH', path, { spec: FIRST }, rancher.users.service))).toBe(FENCED);
    });

    it('is open until the object first has only nulls', async () => {
      const id = await create(set(FIRST));
      expect(await write(id, set(SECOND))).toBe(PASSED);
      expect(await write(id, set({ tags: null }))).toBe(PASSED);
      expect(await write(id, set(SECOND))).toBe(FENCED);
    });

    it('lets a new credential, a status and a finalizer through', async () => {
      const id = await create();
      expect(await write(id, set({ amazonCredentialSecret: 'cattle-global-data:cc-new' }))).toBe(PASSED);
      expect(await write(`${id}/status`, (_, it) => (it.status = { phase: 'active' }), 'operator')).toBe(PASSED);
      expect(await write(id, (_, it) => (it.metadata.finalizers = ['cattle.io/remove']), 'operator')).toBe(PASSED);
      expect(await rancher.getEksConfig(id)).toMatchObject({ status: { phase: 'active' } });
    });

    it('lets the object be deleted, whatever is written to it meanwhile', async () => {
      const id = await create();
      await write(id, (_, { metadata }) => (metadata.finalizers = ['cattle.io/remove']), 'operator');
      expect(verdict(await rancher.request('DELETE', `${EKS_CONFIGS}/${id}`))).toBe(PASSED);
      expect(await write(id, set(FIRST))).toBe(PASSED);
      expect(await write(id, (_, { metadata }) => (metadata.finalizers = []), 'operator')).toBe(PASSED);
      expect((await rancher.request('GET', `${EKS_CONFIGS}/${id}`)).status).toBe(404);
    });

    it('is not left by a save that says that the cluster is no import', async () => {
      expect(await write(await create(), set({ imported: false, ...FIRST }))).toBe(FENCED);
    });

    it.each([{ imported: false }, { imported: undefined }])('leaves alone a cluster with %j', async (values) => {
      expect(await write(await create(set(values)), set(FIRST))).toBe(PASSED);
      expect(await post(EKS_CONFIGS, eksConfigOf(draft(set({ ...values, ...FIRST }))), 'rancher')).toBe(PASSED);
    });

    it('does not fail on an object that has no spec, name or region', async () => {
      const bare = { ...eksConfigOf(draft()), spec: undefined };
      expect(await post(EKS_CONFIGS, bare, 'rancher')).toBe(PASSED);
      expect(await write(bare.metadata.name, (_, object) => (object.spec = FIRST))).toBe(PASSED);
      const nameless = await create(set({ displayName: null, region: undefined }));
      expect(await write(nameless, set(FIRST))).toBe(FENCED);
      expect(await write(nameless, (_, object) => delete object.spec)).toBe(PASSED);
    });

    it('leaves other namespaces alone', async () => {
      const object = eksConfigOf(draft(set(FIRST)));
      object.metadata.namespace = 'default';
      expect(await post(EKS_CONFIGS.replace('cattle-global-data', 'default'), object, 'rancher')).toBe(PASSED);
    });

    it('lets Rancher create a deleted object again only once the waiting save is taken', async () => {
      const id = await create();
      await save(id, set(FIRST));
      await rancher.deleteEksConfig(id);
      expect(await copy(id)).toEqual(FENCED);
      await take(id);
      expect(await copy(id)).toBe(PASSED);
    });

    it.each<[User, unknown]>([
      ['admin', FENCED],
      ['backup', PASSED],
      ['person', FENCED],
    ])('is asked by %s to create an object with values', async (user, expected) => {
      expect(await post(EKS_CONFIGS, eksConfigOf(draft(set(FIRST))), user)).toEqual(expected);
    });
  });

  describe('one save at a time', () => {
    it('refuses a second save until the first is taken', async () => {
      const id = await create();
      expect(await save(id, set(FIRST))).toBe(PASSED);
      expect(await save(id, set(SECOND))).toEqual(TRY_AGAIN);
      await take(id);
      expect(await save(id, set(SECOND))).toBe(PASSED);
      expect(await save(id, set(FIRST))).toEqual(TRY_AGAIN);
    });

    it.each<[string, Edit]>([
      ...Object.entries(EMPTY).map(([key, value]): [string, Edit] => [`another ${key}`, set({ [key]: value })]),
      ['another stamp', (_, cluster) => formVersion(cluster, '99')],
      ['no stamp', (_, cluster) => formVersion(cluster)],
      ['no annotations', (_, { metadata }) => delete metadata.annotations],
      ['a way out of the gate', set({ ...SECOND, imported: false })],
      ['the nulls that it read before, which would erase the first', set({ tags: null })],
      ['no config', (_, { spec }) => (spec.eksConfig = null)],
      ['its own status', (config, { status }) => (status.appliedSpec.eksConfig = { ...set(SECOND)(config) })],
    ])('refuses a save with %s', async (_, edit) => {
      expect(await save(await waiting(), edit)).toEqual(TRY_AGAIN);
    });

    it.each<[string, Edit]>([
      ['the same save', () => {}],
      ['an absent key for a null', (config) => delete config.nodeGroups],
      ['a description', (_, { spec }) => (spec.description = 'new')],
      ['a new credential', set({ amazonCredentialSecret: 'cattle-global-data:cc-new' })],
    ])('lets %s through', async (_, edit) => {
      expect(await save(await waiting(), edit)).toBe(PASSED);
    });

    it.each<[boolean, object | null | undefined, unknown]>([
      [true, { tags: { save: 'older' } }, TRY_AGAIN],
      [true, FIRST, PASSED],
      [false, { tags: { save: 'older' } }, PASSED],
      [false, { tags: null }, TRY_AGAIN],
      [false, null, TRY_AGAIN],
      [false, undefined, TRY_AGAIN],
    ])('stamped: %s, and with %j applied', async (stamped, applied, expected) => {
      const id = await waiting((_, cluster) => {
        if (!stamped) delete cluster.metadata.annotations;
        cluster.status = applied === undefined ? null : { appliedSpec: { eksConfig: applied } };
      });
      expect(await save(id, set(SECOND))).toEqual(expected);
    });

    it.each<[User, unknown]>([
      ['rancher', PASSED],
      ['backup', PASSED],
      ['automation', TRY_AGAIN],
      ['admin', TRY_AGAIN],
    ])('gets a second save from %s', async (user, expected) => {
      expect(await save(await waiting(), set(SECOND), user)).toEqual(expected);
    });

    it('lets our service write', async () => {
      const id = await waiting();
      await client().patchCluster(id, [{ op: 'add', path: '/spec/eksConfig/tags', value: SECOND.tags }]);
      expect((await rancher.getCluster(id)).spec.eksConfig).toMatchObject(SECOND);
    });

    it('lets a Cluster be deleted while a save waits', async () => {
      const id = await waiting();
      expect(verdict(await rancher.request('DELETE', `${CLUSTERS}/${id}`, undefined, rancher.users.person))).toBe(
        PASSED,
      );
      expect(await save(id, set(SECOND))).toBe(PASSED);
      expect(await save(id, (_, { metadata }) => (metadata.finalizers = []))).toBe(PASSED);
      expect(await client().getCluster(id)).toBeUndefined();
    });

    it('leaves alone a cluster that Rancher created', async () => {
      expect(await save(await waiting(set({ imported: false })), set(SECOND))).toBe(PASSED);
    });

    it.each<Edit>([
      set({ nodeGroups: 7 }),
      set({ nodeGroups: [7] }),
      set({ nodeGroups: [{ nodegroupName: 'web', minSize: '2' }] }),
      set({ tags: ['a'] }),
      set({ kubernetesVersion: 1.3 }),
      set({ imported: 'true' }),
      (_, { spec }) => (spec.eksConfig = 'text'),
      (_, { spec }) => (spec.eksConfig = null),
      (_, cluster) => (cluster.spec = 7),
    ])('leaves the malformed Cluster %# open to repair', async (damage) => {
      const { spec } = draft(set(SECOND));
      expect(await save(await waiting(damage), (_, cluster) => (cluster.spec = spec))).toBe(PASSED);
    });

    it('still works on 300 node groups, of which the last differs', async () => {
      const [group] = sample('imported-saved-current-ui', '').spec.eksConfig.nodeGroups;
      const nodeGroups = Array.from({ length: 300 }, (_, index) => ({ ...group, nodegroupName: `g${index}` }));
      const id = await waiting(set({ nodeGroups }));
      expect(await save(id, (config) => config.nodeGroups.at(-1).maxSize++)).toEqual(TRY_AGAIN);
    });

    it('lets an import begin with values, and keeps them from the operator', async () => {
      const cluster = draft(set(FIRST));
      expect([await post(CLUSTERS, cluster, 'person'), await copy(cluster.metadata.name)]).toEqual([PASSED, FENCED]);
    });
  });

  describe('edits', () => {
    const recorded = (id: string) => GATED_SAVES.find((one) => one.id === id)!;
    const holderOf = (id: string) => id.replace(/(tags|labels)\..*/, '$1');

    it('are refused in each save of the real form that has one, and in no other', async () => {
      for (const { name, cluster, sent, edits } of GATED_SAVES) {
        const named = edits.filter((id) => !id.endsWith('exists') || edits.length === 1).map(holderOf);
        const answer = await save(await gated(cluster), sending(sent));
        if (edits.length === 0) expect(answer, name).toBe(PASSED);
        else expect(answer, name).toEqual(refusedEdit(edits.length === 1 && !name.includes('delete') ? named[0] : ''));
      }
    });

    it("are refused with the message of the field's rule, as text", async () => {
      const { cluster, sent } = recorded('gated-max-size');
      const refusal = `Ask in #ops, or see https://example.com/?a=1&b="2" + 'x'.`;
      const policy = JSON.stringify({ rules: [{ fields: 'nodeGroups.maxSize', source: 'aws', refusal }] });
      expect(await save(await gated(cluster, policy, 'rolls'), sending(sent))).toBe(
        `${SAVES_NAME}: Not saved, as Rancher may not change nodeGroups[workers].maxSize. ${refusal} If you changed no EKS setting, reload the page.`,
      );
    });

    it.each<[string, string, any, boolean]>([
      ['gated-max-size', '', 'settings', true],
      ['gated-add-tag', '', 'settings', true],
      ['gated-template-version', '', 'settings', false],
      ['gated-template-version', '', 'rolls', true],
      ['gated-delete-last-group', '', 'rolls', false],
      ['gated-delete-last-group', 'edits: propose', undefined, true],
      ['gated-max-size', 'source: aws', 'rolls', false],
      ['gated-max-size', 'rules: [{ nodeGroups: spot, source: aws }]', 'rolls', true],
      ['gated-max-size', 'rules: [{ nodeGroups: workers, source: aws }]', 'rolls', false],
    ])('of %s, under %j and with %s to apply, pass: %s', async (id, policy, may, passes) => {
      const { cluster, sent } = recorded(id);
      expect(await save(await gated(cluster, policy, may), sending(sent))).toEqual(passes ? PASSED : refusedEdit());
    });

    it('are refused from kubectl even where those of the form are applied', async () => {
      const { cluster, sent } = recorded('gated-max-size');
      expect(await kubectl(await gated(cluster, '', 'rolls'), sending(sent))).toEqual(refusedEdit());
    });

    it.each([{ subnets: ['subnet-9'] }, { requestSpotInstances: true }, { nodeRole: 'other' }])(
      'are refused for %j, which EKS cannot change',
      async (values) => {
        const { cluster, sent } = recorded('gated-no-change');
        const edited = { ...sent, nodeGroups: [{ ...sent.nodeGroups[0], ...values }, ...sent.nodeGroups.slice(1)] };
        expect(await save(await gated(cluster, '', 'rolls'), sending(edited))).toEqual(
          refusedEdit(`nodeGroups[workers].${Object.keys(values)[0]}`),
        );
      },
    );

    it('are found in the last of 100 node groups', async () => {
      const { cluster, sent } = structuredClone({ ...recorded('gated-no-change'), type: undefined });
      const labels = Object.fromEntries(Array.from({ length: 20 }, (_, index) => [`label-${index}`, 'value']));
      const many = ({ nodeGroups }: any) =>
        Array.from({ length: 100 }, (_, index) => ({
          ...nodeGroups[index % 3],
          labels,
          tags: labels,
          nodegroupName: `a-node-group-of-ours-${index}`,
        }));
      const { upstreamSpec } = cluster.status.eksStatus;
      [upstreamSpec.nodeGroups, sent.nodeGroups] = [many(upstreamSpec), many(sent)];
      expect(await save(await gated(cluster), sending(sent))).toBe(PASSED);
      sent.nodeGroups.at(-1).maxSize++;
      expect(await save(await gated(cluster), sending(sent))).toEqual(
        refusedEdit('nodeGroups[a-node-group-of-ours-99].maxSize'),
      );
    });
  });

  describe('no stale save', () => {
    const MIRRORED = FORM_SAVES.filter(({ id, sent }) => sent && id.includes('mirrored'));
    const formVersionOf = (cluster: any, aws = {}) => {
      const parsed = parseCluster(cluster);
      return settingsVersion(parsed, parsed.config, [], aws);
    };

    /** A copy of a Cluster that is stamped, then changed and stamped again. Gives the way to save what was read between. */
    async function openOn(source: any, imported: boolean, change: Edit = () => {}, aws?: object) {
      const cluster = structuredClone(source);
      const { metadata, spec } = cluster;
      metadata.name = `c-made-${++made}`;
      spec.eksConfig.imported = imported;
      const opened = formVersionOf(cluster);
      change(spec.eksConfig, cluster);
      metadata.annotations = {
        [SETTINGS_ANNOTATION]: formVersionOf(cluster, aws),
        ...(imported && { [METHOD_ANNOTATION]: 'mirror' }),
      };
      await rancher.createCluster(cluster);
      return (body: object, user?: User) =>
        save(
          metadata.name,
          (config, object) => {
            sending({ ...body, imported })(config, object);
            object.metadata.annotations[SETTINGS_ANNOTATION] = opened;
          },
          user,
        );
    }
    const { cluster: plain, sent: withLabel } = MIRRORED.find(({ id }) => id === 'mirrored-label')!;
    const scaled =
      (desiredSize: number | null): Edit =>
      (config) =>
        (config.nodeGroups[0].desiredSize = desiredSize);

    it.each([false, true])(
      'passes each save of a fresh form, and none of an old one (imported: %s)',
      async (imported) => {
        expect(MIRRORED.map(({ id }) => id)).toContain('mirrored-remove-last-tag');
        for (const { name, cluster, sent } of MIRRORED) {
          const [fresh, old] = [
            await openOn(cluster, imported),
            await openOn(cluster, imported, set({ tags: { new: 'in AWS' } })),
          ];
          expect([await fresh(sent), await old(sent)], name).toEqual([PASSED, REFUSALS.stale]);
        }
      },
    );

    it("lets an autoscaler's step outdate a form only if the save would remove nodes", async () => {
      const aws = { nodeGroups: [{ nodegroupName: 'workers', desiredSize: 9 }] };
      const typed = structuredClone(withLabel);
      scaled(5)(typed, undefined);
      expect([
        await (await openOn(plain, false, scaled(2)))(withLabel),
        await (await openOn(plain, false, scaled(9)))(withLabel),
        await (await openOn(plain, false, scaled(null), aws))(withLabel),
        await (await openOn(plain, false, scaled(9)))(typed),
      ]).toEqual([PASSED, REFUSALS.shrinks, REFUSALS.shrinks, PASSED]);
    });

    it('passes a change of HCL for a cluster that the provider created, unless its plan is old', async () => {
      const hcl = { ...plain.spec.eksConfig, tags: {}, loggingTypes: [], publicAccessSources: [] };
      const [fresh, old] = [await openOn(plain, false), await openOn(plain, false, set({ kubernetesVersion: '1.31' }))];
      expect([await fresh(hcl, 'automation'), await old(hcl, 'automation')]).toEqual([PASSED, REFUSALS.stale]);
    });

    it('refuses the empty list of a form that had no view of AWS, also once Rancher has one', async () => {
      for (const upstreamSpec of [null, plain.status.eksStatus.upstreamSpec]) {
        const id = await create((_, { metadata, status }) => {
          metadata.annotations[METHOD_ANNOTATION] = 'mirror';
          status.eksStatus.upstreamSpec = upstreamSpec;
        });
        expect(await save(id, set({ nodeGroups: [] }))).toEqual(REFUSALS['no-groups']);
      }
    });

    it.each<User>(['admin', 'rancher'])(
      'keeps %s from deleting a created cluster while its groups are suspended',
      async (user) => {
        const id = await create((config, { metadata }) => {
          metadata.annotations[SUSPENDED_ANNOTATION] = suspensionText(config, ['nodeGroups']);
          config.nodeGroups = null;
          metadata.annotations[REFRESH_ANNOTATION] = '1900000000';
        }, 'provisioned-managed-template');
        const remove = async () =>
          verdict(await rancher.request('DELETE', `${CLUSTERS}/${id}`, undefined, rancher.users[user]));
        expect(await remove()).toContain('Not deleted');
        expect([await save(id, set({ nodeGroups: withLabel.nodeGroups })), await remove()]).toEqual([PASSED, PASSED]);
      },
    );
  });

  describe('the rancher2 provider', () => {
    it('succeeds with each request, also while an earlier save waits, and none reaches the operator', async () => {
      for (const { id: name, body, cluster } of PROVIDER_CASES) {
        const id = await gated(cluster);
        const form = sending(cluster.status.eksStatus.upstreamSpec);
        const apply = (more = {}) => save(id, sending({ ...body.eksConfig, ...more }), 'automation');
        expect([await save(id, form), await apply(), await apply(FIRST), await copy(id)], name).toEqual([
          PASSED,
          PASSED,
          PASSED,
          FENCED,
        ]);
      }
    });

    it('is held back by an edit that we are to apply, and have yet to read', async () => {
      const { cluster, sent } = GATED_SAVES.find(({ id }) => id === 'gated-max-size')!;
      const id = await gated(cluster, '', 'settings');
      await save(id, sending(sent));
      expect(await save(id, sending(PROVIDER_CASES[0].body.eksConfig), 'automation')).toEqual(TRY_AGAIN);
    });

    it('changes nothing unasked on an import that has opted out', async () => {
      const harmful: Record<string, string[]> = {};
      for (const one of PROVIDER_CASES) {
        const cluster = structuredClone(one.cluster);
        cluster.metadata.annotations[METHOD_ANNOTATION] = 'mirror';
        const id = (await rancher.createCluster(cluster)).metadata.name;
        const { unasked } = changesBy(afterPut(cluster.spec.eksConfig, one.body.eksConfig), one);
        if ((await save(id, sending(one.body.eksConfig), 'automation')) === PASSED && unasked.length > 0)
          harmful[one.id] = unasked;
      }
      expect(harmful).toEqual({});
    });
  });

  it("agrees with the sandbox's model on random writes", async () => {
    const { perRefusal, passing } = servers.randomWrites;
    const { eksConfig: nulls } = draft().spec;
    const seen = new Map<string | undefined, number>();
    for (const write of fc.sample(WRITES, { seed: 13, numRuns: 8000 })) {
      const before = draft((config, object) => {
        config.imported = write.imported;
        object.status.appliedSpec.eksConfig = { ...config, ...write.applied };
        object.status.eksStatus.upstreamSpec = write.upstream && { ...config, ...write.upstream };
        object.spec.eksConfig = { ...config, ...write.before };
        Object.assign(object.metadata.annotations, write.annotations);
        const updated = object.status.conditions.find(({ type }) => type === 'Updated');
        Object.assign(updated, { status: write.updated, lastUpdateTime: '2026-03-02T10:00:00Z' });
      });
      const after = { ...before, metadata: structuredClone(before.metadata), spec: { ...before.spec } };
      after.spec.eksConfig = { ...nulls, imported: write.imported, ...write.after };
      after.metadata.annotations[SETTINGS_ANNOTATION] = write.settings;
      formVersion(after, write.formVersion);
      // Rare refusals get their share.
      const refusal = refusalOf(before, after, write.byTool);
      seen.set(refusal, (seen.get(refusal) ?? 0) + 1);
      if (seen.get(refusal)! > (refusal ? perRefusal : passing)) continue;
      const id = before.metadata.name;
      await rancher.createEksConfig(await rancher.createCluster(before));
      const saved = await (write.byTool ? kubectl : save)(id, (_, object) => {
        object.spec = after.spec;
        object.metadata.annotations = after.metadata.annotations;
      });
      const copied = await put(`${EKS_CONFIGS}/${id}`, 'rancher', (_, object) => (object.spec = after.spec.eksConfig));
      const fenced = fenceRefuses(before.spec.eksConfig, after.spec.eksConfig);
      expect([saved, copied], JSON.stringify(write)).toEqual([
        refusal ? REFUSALS[refusal] : PASSED,
        fenced ? FENCED : PASSED,
      ]);
    }
    expect(new Set(seen.keys())).toEqual(new Set([...Object.keys(REFUSALS), undefined]));
  });

  it("tells since when the operator is idle by the time of its last status, which Rancher's copy does not move", async () => {
    const id = await create(set(FIRST));
    const phase = (value: string) => write(`${id}/status`, (_, it) => (it.status = { phase: value }), 'operator');
    await phase('updating');
    expect([await client().operatorIdleSince(id), await client().operatorIdleSince('c-none')]).toEqual([
      undefined,
      undefined,
    ]);
    await phase('active');
    const { managedFields } = (await rancher.getEksConfig(id)).metadata;
    const written = Date.parse(managedFields.find(({ subresource }) => subresource === 'status').time);
    await write(id, set(SECOND));
    expect(await client().operatorIdleSince(id)).toBe(written);
  });

  it('takes only a dry run for a probe', async () => {
    const id = await create(set(FIRST));
    const answers = { [CLUSTERS]: `${SAVES_NAME}: ${SAVES_REFUSAL}`, [EKS_CONFIGS]: `${FENCE_NAME}: ${PROBE_REFUSAL}` };
    for (const [path, answer] of Object.entries(answers)) {
      const send = async (query: string) => verdict(await rancher.request('PATCH', `${path}/${id}?${query}`, []));
      expect(await send(`dryRun=All&fieldManager=${PROBE_MARKER}`)).toBe(answer);
      expect([await send('dryRun=All'), await send(`fieldManager=${PROBE_MARKER}`)]).toEqual([PASSED, PASSED]);
    }
  });

  it.each(SAMPLE_NAMES)('clears the spec of %s, and then holds its form if it is imported', async (name) => {
    const id = await create(undefined, name);
    const { spec, status } = await rancher.getCluster(id);
    const { imported, displayName } = spec.eksConfig;
    expect(await copy(id)).toBe(PASSED);
    await take(id);
    expect(await copy(id)).toBe(PASSED);

    const form = { ...status.eksStatus.upstreamSpec, imported, displayName, tags: { added: 'in the form' } };
    expect(await save(id, set(form))).toBe(PASSED);
    expect(await copy(id)).toBe(imported ? FENCED : PASSED);
    expect(await save(id, set(SECOND))).toEqual(imported ? TRY_AGAIN : PASSED);
    expect(enforcesAnything((await rancher.getEksConfig(id)).spec)).toBe(!imported);
  });

  it('exempts the restore accounts that are named, in place of the default', async () => {
    const id = await waiting();
    await installGate(rancher, ['a"b\\c', rancher.users.automation.name, rancher.users.backup.name]);
    expect(await write(await create(), set(FIRST), 'automation')).toBe(PASSED);
    expect(await save(id, set(SECOND), 'automation')).toBe(PASSED);
    await installGate(rancher, [rancher.users.automation.name]);
    expect(await write(await create(), set(FIRST), 'backup')).toBe(FENCED);
  });
});

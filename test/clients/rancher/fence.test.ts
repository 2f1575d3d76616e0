import { afterAll, afterEach, beforeAll, describe, expect, it } from 'vitest';
import { tokenAccess } from '../../../lib/clients/rancher/access.ts';
import { rancherClient } from '../../../lib/clients/rancher/client.ts';
import { probeFence } from '../../../lib/clients/rancher/fence.ts';
import { EMPTY_SPEC_REFUSAL } from '../../../lib/clients/rancher/probes.ts';
import { connection } from '../../../lib/clients/rancher/transport.ts';
import { FENCE_NAME, SAVES_NAME } from '../../../lib/core/model/gate.ts';
import { RancherConflictError } from '../../../lib/core/util/errors.ts';
import EARLIER_GATE from '../../fixtures/gate-0.2.json' with { type: 'json' };
import { installGate } from '../../guards/gate-install.ts';
import { refusingPolicy } from '../../support/servers/admission.ts';
import { describeWithServers, EKS_CONFIGS, startOwnRancher, until, type Rancher } from '../../support/servers/index.ts';
import type { Answer } from '../../support/servers/proxy.ts';
import { grant, pathOf, shippedManifest } from '../../support/servers/rancher-objects.ts';
import { sample } from './samples.ts';

const ADMISSION = '/apis/admissionregistration.k8s.io/v1';
const CLOSED = { covers: true, resting: true, checksSaves: true };
const NO_RIGHTS = { covers: false, resting: false, fault: 'rights' };
const MARK = expect.stringMatching(/^\S{8,32}$/);

describeWithServers("the client's view of the fence", () => {
  let rancher: Rancher;
  let client: ReturnType<typeof rancherClient>;
  const clientWith = (token: string, url = rancher.url) => rancherClient(tokenAccess({ url, token, ca: rancher.ca }));

  beforeAll(async () => {
    rancher = await startOwnRancher();
    client = clientWith(rancher.token);
    const samples = {
      'c-resting': 'imported-fresh',
      'c-filled': 'imported-saved-current-ui',
      'c-provisioned': 'provisioned-ipv6',
    };
    for (const [id, name] of Object.entries(samples)) {
      await rancher.createEksConfig(await rancher.createCluster(sample(name, id)));
    }
    await rancher.createCluster({ ...sample('imported-fresh', 'c-bare'), metadata: { name: 'c-bare' } });
  });
  afterEach(() => rancher.clearAnswers());
  afterAll(() => rancher?.stop());

  describe('with no policies', () => {
    it('says that they are missing', async () => {
      expect(await client.installedFence()).toEqual({ fault: 'policies', isGone: true });
      expect(await client.probeFence('c-resting')).toEqual({
        covers: false,
        resting: true,
        checksSaves: false,
        fault: 'policies',
      });
    });

    it('stores nothing, although each probe is accepted', async () => {
      const stored = () => Promise.all([rancher.getCluster('c-filled'), rancher.getEksConfig('c-filled')]);
      const before = await stored();
      expect(await client.probeFence('c-filled')).toMatchObject({ covers: false, resting: false });
      expect(await stored()).toEqual(before);
    });

    it('would store nothing even if a proxy dropped the dry run', async () => {
      const stored = () => Promise.all([rancher.getCluster('c-filled'), rancher.getEksConfig('c-filled')]);
      const before = await stored();
      const access = tokenAccess(rancher);
      const { call } = connection(access, 60_000);
      await probeFence(
        (action, url, patch) => call(action, url.replace('dryRun=All', ''), patch),
        access.server,
        'c-filled',
      );
      expect(await stored()).toEqual(before);
    });

    it("says that Kubernetes is too old only on the word of the API server's list of types", async () => {
      const unknownType = { status: 404, body: { kind: 'Status', reason: 'NotFound', details: {} } };
      rancher.answerNext(1, unknownType);
      rancher.answerNext(1, { status: 200, body: { resources: [{ name: 'validatingwebhookconfigurations' }] } });
      expect(await client.installedFence()).toEqual({ fault: 'kubernetes' });
      for (const count of [1, 2]) {
        rancher.answerNext(count, unknownType);
        await expect(client.installedFence()).rejects.toMatchObject({ retryable: true });
      }
    });

    it("does not take another policy's denial for ours, or for a lack of rights", async () => {
      const refusal = { expression: 'false', message: EMPTY_SPEC_REFUSAL, reason: 'Forbidden' };
      const others = ['clusters', 'eksclusterconfigs'].flatMap((kind) => refusingPolicy(`no-${kind}`, kind, refusal));
      await rancher.apply(...others);
      await rancher.admissionSettled();
      await expect(client.patchCluster('c-resting', [])).rejects.toThrow('answered 403');
      const fence = await client.probeFence('c-resting');
      for (const object of others) await rancher.request('DELETE', pathOf(object));
      expect(fence).toEqual({ covers: false, resting: true, checksSaves: false, fault: 'policies' });
    });
  });

  describe('with the policies', () => {
    beforeAll(async () => {
      await installGate(rancher);
    });

    it.each([
      ['c-resting', CLOSED],
      ['c-filled', { covers: true, resting: false, checksSaves: true }],
      ['c-provisioned', { covers: false, resting: false, checksSaves: false }],
      ['c-bare', CLOSED],
    ])('finds for %s: %j', async (id, fence) => {
      expect(await client.probeFence(id)).toEqual(fence);
    });

    it('needs two dry runs, and nothing else, for a fence that holds', async () => {
      const before = rancher.requests.length;
      await client.probeFence('c-resting');
      const dryRun = { method: 'PATCH', path: expect.stringContaining('dryRun=All') };
      expect(rancher.requests.slice(before)).toEqual([dryRun, dryRun]);
    });

    it('works with the rights of the shipped ServiceAccount', async () => {
      const direct = clientWith(rancher.serviceAccountToken, `${rancher.apiUrl}/`);
      expect([await direct.installedFence(), await direct.probeFence('c-resting')]).toEqual([{ mark: MARK }, CLOSED]);
    });

    it('takes an EKSClusterConfig that is being deleted for one that has gone', async () => {
      await rancher.createEksConfig(await rancher.createCluster(sample('imported-saved-current-ui', 'c-going')));
      await rancher.request('PATCH', `${EKS_CONFIGS}/c-going`, { metadata: { finalizers: ['cattle.io/remove'] } });
      await rancher.request('DELETE', `${EKS_CONFIGS}/c-going`);
      expect(await client.probeFence('c-going')).toEqual(CLOSED);
    });

    it('reports a Cluster that has gone as a conflict', async () => {
      await expect(client.probeFence('c-none')).rejects.toBeInstanceOf(RancherConflictError);
    });

    it('says that rights are missing, also under the role without its rules for the gate', async () => {
      const { name, token } = rancher.users.nobody;
      const nobody = clientWith(token);
      expect(await nobody.probeFence('c-resting')).toEqual({ ...NO_RIGHTS, checksSaves: false });

      const [{ rules }] = shippedManifest('global-role.yaml');
      await rancher.apply(...grant('clusters-only', rules.slice(0, 1), { kind: 'User', name }));
      await until('the role', async () => (await nobody.getCluster('c-resting')) !== undefined);
      expect(await nobody.probeFence('c-resting')).toEqual({ ...NO_RIGHTS, checksSaves: true });
      expect(await nobody.installedFence()).toEqual({ fault: 'rights' });
    });

    it.each<Answer>([
      { status: 503 },
      { status: 404, body: '404 page not found' },
      { status: 404, body: { reason: 'NotFound', details: { name: 'local' } } },
      { status: 200, body: '<!DOCTYPE html><title>Log in</title>' },
      { status: 'reset' },
    ])('never takes %j for an answer', async (answer) => {
      const passing = { name: 'RancherError', retryable: true };
      const accepted = { status: 200, body: { metadata: { name: 'c-resting' } } };
      // In place of the probe of the Cluster, of the EKSClusterConfig, and of the read that follows.
      for (const earlier of [0, 1, 2]) {
        rancher.answerNext(earlier, accepted);
        rancher.answerNext(1, answer);
        await expect(client.probeFence('c-resting')).rejects.toMatchObject(passing);
      }
      rancher.answerNext(1, answer);
      await expect(client.installedFence()).rejects.toMatchObject(passing);
    });
  });

  it('gives a new mark when a policy changes, and only then', async () => {
    const marks = [];
    for (const accounts of [undefined, undefined, ['velero']]) {
      await installGate(rancher, accounts);
      marks.push((await client.installedFence()).mark);
    }
    expect(marks.map((mark) => mark === marks[0])).toEqual([true, true, false]);
  });

  it('does not rely on the policies of an earlier release', async () => {
    await rancher.apply(...EARLIER_GATE.items);
    await rancher.admissionSettled();
    expect(await client.probeFence('c-resting')).toEqual({ ...CLOSED, checksSaves: false, fault: 'policies' });
    await installGate(rancher);
    expect(await client.probeFence('c-resting')).toEqual(CLOSED);
  });

  it.each([
    ['the fence is removed', 'DELETE', `policies/${FENCE_NAME}`, undefined, { covers: false }],
    ['the other binding is removed', 'DELETE', `policybindings/${SAVES_NAME}`, undefined, { checksSaves: false }],
    [
      'the fence only warns',
      'PATCH',
      `policybindings/${FENCE_NAME}`,
      { validationActions: ['Warn'] },
      { covers: false },
    ],
  ])('notices when %s', async (_, method, path, spec, loss) => {
    const uninstall = await installGate(rancher);
    const { mark } = await client.installedFence();
    await rancher.request(method, `${ADMISSION}/validatingadmission${path}`, spec && { spec });
    await rancher.admissionSettled();

    const installed = await client.installedFence();
    expect(installed).toEqual({ mark: MARK, fault: 'policies', isGone: 'covers' in loss || undefined });
    expect(installed.mark).not.toBe(mark);
    expect(await client.probeFence('c-resting')).toEqual({ ...CLOSED, ...loss, fault: 'policies' });
    await uninstall();
  });
});

/** The script of docs/acceptance.md, against the stand-ins. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it, onTestFinished, vi } from 'vitest';
import { FORM_VERSION_ANNOTATION } from '../../lib/core/model/gate.ts';
import { eksError } from '../../lib/sandbox/serve-aws.ts';
import { bundle } from '../../scripts/bundle.ts';
import { installGate } from '../guards/gate-install.ts';
import {
  CLUSTERS,
  describeWithServers,
  startMoto,
  startRancher,
  type Moto,
  type Rancher,
} from '../support/servers/index.ts';
import { ID, startAcceptanceWorld } from './acceptance-world.ts';

const NPM = ['npm', 'run', 'acceptance', '--'];
const GO = [ID, '--yes'];
const TAG = 'drift-sync-acceptance';
const POLICY = '# Ours\nsource:   both\n';
const MIRROR = 'method: mirror';

const is = (result: string, words = '') => expect.stringMatching(new RegExp(`^${result}: .*${words}`));
const PASSED = Object.fromEntries(
  ['doctor', 'gated', 'save', 'stale', 'mirrored', 'filters', 'clean-up'].map((name) => [name, is('passed')]),
);

describeWithServers('the acceptance test', () => {
  let moto: Moto, rancher: Rancher, folder: string, uninstall: () => Promise<void>;
  const startWorld = (options?: Parameters<typeof startAcceptanceWorld>[1]) =>
    startAcceptanceWorld({ moto, rancher, program: [process.execPath, join(folder, 'index.mjs')] }, options);

  async function removeGate() {
    await uninstall();
    onTestFinished(async () => {
      uninstall = await installGate(rancher);
    });
  }

  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), 'drift-sync-acceptance-'));
    // A bundle starts faster than the npm script, which two of the tests use.
    [moto, rancher] = await Promise.all([startMoto(), startRancher(), bundle('scripts/acceptance/main.ts', folder)]);
    uninstall = await installGate(rancher);
    vi.stubEnv('AWS_ENDPOINT_URL', moto.url);
  });
  afterAll(async () => {
    rmSync(folder, { recursive: true, force: true });
    await Promise.all([moto?.stop(), rancher?.stop()]);
  });

  it("passes on the README's installation, and leaves everything as it was", async () => {
    const world = await startWorld();
    const { code, output, steps } = await world.start(GO, { command: NPM }).done;
    expect([code, steps], output).toEqual([0, { ...PASSED, stale: is('passed', 'refused') }]);
    expect(output).toMatch(/arn:aws:eks:\S+c-throwaway.*It will:[^]*add a rule to [^]*on call[^]*passed +doctor/);
    expect(output).not.toContain(rancher.users.person.token.split(':')[1]);
    // Long enough for a routine reconcile, which would open any incident that the script has missed.
    await world.run(600);
    expect(await world.snapshot()).toEqual(world.before);

    const touched = world.eks.received.flatMap(({ input }: any) => input.tagKeys ?? Object.keys(input.tags));
    expect(new Set(touched)).toEqual(new Set([TAG, `${TAG}-form`]));
    // As the form does, it sends the version that it opened with, and fills in a template's contents.
    expect(world.saves[0].annotations).toHaveProperty([FORM_VERSION_ANNOTATION]);
    expect(world.saves[0].eksConfig.nodeGroups).toContainEqual(
      expect.objectContaining({ launchTemplate: expect.any(Object), instanceType: 't3.medium', diskSize: 20 }),
    );
  });

  it('sees an edit applied, and leaves alone a policy that the deploy owns', async () => {
    const world = await startWorld({ applyEdits: 'settings', deployedPolicy: '/deployed', policy: POLICY });
    const { code, output, steps } = await world.start(GO).done;
    const expected = { stale: is('passed', 'applied'), mirrored: is('skipped', 'The deploy owns the policy') };
    expect([code, steps], output).toEqual([0, { ...PASSED, ...expected }]);
    expect(output).not.toContain('add a rule');
    expect(await world.snapshot()).toEqual(world.before);
  });

  it("cleans up after Ctrl-C, drops its proposal, and keeps someone else's policy and description", async () => {
    const world = await startWorld({ policy: 'edits: propose' });
    const script = world.start(GO, { command: NPM });
    world.hooks.beforeSave = async () => {
      if (world.saves.length !== 3) return;
      await world.setPolicy(`# Theirs\ngrace: 1h\n${await world.ports.readPolicy()}`);
      script.signal('SIGINT');
      world.hooks.pass = async () => {
        await rancher.request('PATCH', `${CLUSTERS}/${ID}`, { spec: { description: 'Theirs' } });
        world.hooks.pass = () => world.run(30);
      };
    };
    const { code, output, steps } = await script.done;
    expect(steps, output).toEqual({
      ...PASSED,
      stale: is('passed', 'proposed'),
      mirrored: is('failed', 'interrupted'),
      filters: is('skipped', 'interrupted'),
    });
    expect(code).not.toBe(0);
    const policy = '# Theirs\ngrace: 1h\nedits: propose\nrules: []\n';
    const spec = { ...world.before.spec, description: 'Theirs' };
    expect(await world.snapshot()).toEqual({ ...world.before, spec, policy, inForce: policy });
  });

  it('cleans up after its terminal has closed', async () => {
    const world = await startWorld({ policy: POLICY });
    const script = world.start(GO);
    world.hooks.beforeSave = () => script.signal('SIGHUP');
    expect((await script.done).code).toBe(2);
    await world.run(70);
    expect([world.saves.length, await world.snapshot()]).toEqual([1, world.before]);
  });

  it('fails if a stale form gets past the gate, and cleans up', async () => {
    const world = await startWorld({ policy: POLICY });
    world.hooks.beforeSave = () => world.saves.length === 2 && removeGate();
    const { code, output, steps } = await world.start(GO).done;
    const expected = { stale: is('failed', `AWS lost the tag ${TAG}`), mirrored: is('skipped', '"stale" failed') };
    expect([code, steps], output).toEqual([2, { ...PASSED, ...expected }]);
    const { aws, queues, subscriptions } = world.before;
    expect(await world.snapshot()).toMatchObject({ aws, queues, subscriptions, spec: { description: 'Mine' } });
    expect(world.eks.shown().cluster.tags).toEqual(aws.cluster.tags);
  });

  it('fails if the service does not mirror, and says what it could not put back', async () => {
    const world = await startWorld({ policy: POLICY });
    world.hooks.pass = async () => {
      const { tags } = (await rancher.getCluster(ID)).spec.eksConfig;
      const differs = tags && tags[TAG] !== world.eks.shown().cluster.tags![TAG] && world.saves.length > 2;
      await (differs ? world.runWithoutService(150) : world.run(30));
    };
    world.hooks.eks = ({ method }) => method === 'DELETE' && eksError('AccessDeniedException', 403, 'No untagging.');
    const { code, output, steps } = await world.start(GO).done;
    expect([code, steps], output).toEqual([
      2,
      {
        ...PASSED,
        mirrored: is('failed', 'The service copied none'),
        'clean-up': is('failed', `the tags ${TAG} .*No untagging`),
      },
    ]);
    expect(await world.snapshot()).toMatchObject({ policy: POLICY, spec: { description: 'Mine' } });
  });

  it('fails with no gate, and with alerts that do not arrive', async () => {
    await removeGate();
    const world = await startWorld({ policy: POLICY });
    world.ports.publish = async () => undefined;
    const { code, output, steps } = await world.start([...GO, '--timeout', '0.001s']).done;
    expect([code, steps], output).toMatchObject([
      2,
      {
        gated: is('failed', 'apply manifests/gate.yaml'),
        save: is('skipped'),
        filters: is('failed', 'MessageAttributes.*MessageBody'),
        'clean-up': is('passed'),
      },
    ]);
    expect([world.saves, await world.snapshot()]).toEqual([[], world.before]);
  });

  it("does not send a save that would remove someone's tag", async () => {
    const world = await startWorld({ policy: MIRROR, tags: { empty: '' } });
    const { code, output, steps } = await world.start(GO).done;
    const skipped = is('skipped', MIRROR);
    const mirrored = is('failed', 'could also change tags.empty');
    expect([code, steps], output).toEqual([2, { ...PASSED, gated: skipped, save: skipped, stale: skipped, mirrored }]);
    expect([world.saves, await world.snapshot()]).toEqual([[], world.before]);
  });

  it('changes nothing without consent, or with bad input', async () => {
    const world = await startWorld({ policy: POLICY });
    world.hooks.pass = async () => undefined;
    const refuses = async (words: string, args: string[], env = {}) => {
      const { code, output } = await world.start(args, { env }).done;
      expect([code, output]).toEqual([1, expect.stringContaining(words)]);
      expect(output).not.toContain('very-secret');
    };
    await refuses('Add --yes', [ID]);
    await refuses('There is no cluster "c-*"', ['c-*', '--yes']);
    await refuses('Set RANCHER_URL', GO, { RANCHER_TOKEN: '' });
    await refuses('Rancher answered 401', GO, { RANCHER_TOKEN: 'token-abcde:very-secret' });
    await refuses("an administrator's API key", GO, { RANCHER_TOKEN: rancher.users.nobody.token });
    expect(await world.snapshot()).toEqual(world.before);

    world.eks.call('terraform', 'TagResource', { resourceArn: world.before.aws.cluster.arn, tags: { [TAG]: 'x' } });
    await refuses(`already has the tag ${TAG}`, GO);
    expect(world.eks.shown().cluster.tags).toHaveProperty(TAG, 'x');
  });
});

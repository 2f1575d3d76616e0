import { split } from 'shlex';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { describeWithServers, startRancher, type Rancher } from '../support/servers/index.ts';
import { runningService } from './running-service.ts';

describeWithServers('undo', () => {
  let rancher: Rancher;
  beforeAll(async () => {
    rancher = await startRancher();
  });
  afterAll(() => rancher?.stop());

  async function retagged(policy: string) {
    const world = await runningService(rancher, policy);
    world.tag({ team: 'data' });
    await world.watch(60);
    const entry = (await world.history()).find(({ key }) => key === 'team')!.id;
    return { ...world, entry };
  }

  it.each(['source: both', 'source: aws\nrestore: true', 'source: rancher\ngrace: forever'])(
    'takes back a change, and is not undone in turn by %j',
    async (policy) => {
      const world = await runningService(rancher, `${policy}\nrules: [{fields: [nodeGroups], source: both}]`);
      const { run, settle, tags, calls, spec } = world;

      world.tag({ team: 'data' });
      await world.watch(60);
      const entry = (await world.history()).findLast(({ key, undo }) => key === 'team' && undo)!.id;
      const { stdout, stderr, code } = await run(['undo', entry, '--yes']);
      expect(code, stderr).toBe(0);
      expect(stdout).toContain('set the tag `team` of the cluster to platform');
      await settle();
      expect([tags(), calls()]).toEqual([{ env: 'example', team: 'platform' }, ['TagResource']]);
      expect((await spec()).tags).toEqual(tags());
    },
  );

  it('takes back an edit made in Rancher although Rancher is the source', async () => {
    const { run, settle, tags, watch, history, rancher: model } = await runningService(rancher, 'source: rancher');
    model.save({ ...model.config, tags: { ...model.config.tags, team: 'web' } });
    await watch(20, 60);
    expect(tags()?.team).toBe('web');
    expect((await run(['undo', (await history()).findLast(({ undo }) => undo)!.id, '--yes'])).code).toBe(0);
    await settle();
    expect(tags()?.team).toBe('platform');
  });

  it("puts back what Rancher wiped, with the alert's own command", async () => {
    const { run, idle, watch, settle, tags, alerts, rancher: model } = await runningService(rancher, 'source: both');
    model.save({ ...model.config, serviceRole: '', tags: {} }, 'terraform');
    await idle(30);
    await watch();
    expect(tags()).toEqual({});
    const [, ...args] = split(alerts.at(-1)!.next.at(-1)!.command!);
    expect((await run([...args.slice(0, -2), '--yes', '--json'])).json.effects).toHaveLength(2);
    await settle();
    expect(tags()).toEqual({ env: 'example', team: 'platform' });
  });

  it('creates a deleted group again only if told to, and says what is lost and what a failure costs', async () => {
    const { run, eks, watch, settle, history, spec } = await runningService(rancher, 'source: both', {
      groups: ['gpu', 'workers'],
    });
    eks.call('console', 'DeleteNodegroup', { nodegroupName: 'gpu' }, { seconds: 20 });
    await watch(30, 60);
    const entry = (await history()).find(({ field }) => field === 'nodeGroups.exists')!.id;
    const before = await spec();
    const refused = await run(['undo', entry, '--yes']);
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/Nothing was done.*add --recreate/) });
    expect(refused.stdout).toMatch(/`gpu` loses:\n.*its AMI type AL2023_x86_64_STANDARD: Rancher asks for CUSTOM/);
    const preview = await run(['undo', entry, '--dry-run', '--json']);
    expect(preview).toMatchObject({ code: 0, json: { recreated: [{ nodeGroup: 'gpu', known: true }] } });
    expect([preview.stderr, await spec()]).toEqual([expect.stringContaining('--recreate'), before]);

    const { stdout } = await run(['undo', entry, '--yes', '--recreate']);
    expect(JSON.stringify(await spec())).not.toContain('awsOnly');
    expect(stdout).toMatch(/create the node group `gpu`[^]*If creating `gpu` fails, Rancher deletes version 2 of your/);
    await settle();
    expect(eks.shown().nodegroups.map(({ nodegroupName }) => nodegroupName)).toEqual(['gpu', 'workers']);
  });

  it('has `resolve` refuse in the same way', async () => {
    const { run, eks, watch, settle } = await runningService(rancher, 'source: rancher', {
      groups: ['gpu', 'workers'],
    });
    eks.call('console', 'DeleteNodegroup', { nodegroupName: 'gpu' }, { seconds: 20 });
    await watch(30, 60);
    const resolve = ['resolve', 'prod', '--keep', 'rancher', '--yes', '--json'];
    expect(await run(resolve)).toMatchObject({ code: 1, stderr: expect.stringMatching(/`gpu` loses:[^]*--recreate/) });
    expect((await run([...resolve, '--recreate'])).json).toMatchObject({ done: true });
    await settle();
    expect(eks.shown().nodegroups).toHaveLength(2);
  });

  it('names the IAM guard that denies the change', async () => {
    const { run, entry, spec } = await retagged('source: aws');
    const { code, stderr } = await run(['undo', entry, '--yes', '--iam-guard']);
    expect([code, (await spec()).tags.team]).toEqual([1, 'data']);
    expect(stderr).toMatch(/tags.team: the IAM guard \(\w+\) denies/);
  });

  it('refuses when AWS has moved since the entry, or the id is not an entry of this cluster', async () => {
    const { run, entry, tag, watch, spec, id, rancher: model } = await retagged('source: both');
    tag({ team: 'web' });
    await watch(60);
    const refusal = async (...entries: string[]) => {
      const { code, stderr } = await run(['undo', ...entries, '--yes']);
      expect([code, (await spec()).tags.team]).toEqual([1, 'web']);
      return stderr;
    };
    expect(await refusal(entry)).toContain('tags.team: AWS has moved since, and has web, not data');
    expect(await refusal('7')).toContain('is not the id of an alert or an entry');
    expect(await refusal(`${id}.999`)).toContain('There is no entry');
    expect(await refusal(entry, 'c-other.1')).toContain('several clusters');
    await rancher.deleteCluster(id);
    await rancher.createCluster(model.object);
    expect(await refusal(entry)).toContain('an earlier cluster with this id');
  });
});

/** The commands that work with no stack, as processes against a real API server. */
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { split } from 'shlex';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { eksError } from '../../lib/sandbox/serve-aws.ts';
import { startCli } from '../support/cli.ts';
import { CLUSTERS, describeWithServers, startRancher, until, type Rancher } from '../support/servers/index.ts';
import { liveFleet } from './live-fleet.ts';
import { HOSTILE, roll, saveFile, SECRET, tag } from './saved.ts';

const STATE = 'drift-sync.state.json';

describeWithServers('with no stack', () => {
  let rancher: Rancher;
  beforeAll(async () => {
    rancher = await startRancher();
  });
  afterAll(() => rancher?.stop());
  const configOf = async (id: string) => (await rancher.getCluster(id)).spec.eksConfig;
  const denyBad = ({ url }: { url: URL }) =>
    url.pathname.startsWith('/clusters/bad') ? eksError('AccessDeniedException', 403, 'Not allowed.') : undefined;

  describe('check', () => {
    it('reads by kubeconfig or by token, writes nothing, and gives a patch that the server takes', async () => {
      const { sandbox, add, run, options } = await liveFleet(rancher);
      const prod = await add('prod');
      await add('calm');
      roll(sandbox, prod);
      const before = await rancher.getCluster(prod.id);
      const env = { KUBECONFIG: 'none', RANCHER_URL: rancher.url, RANCHER_TOKEN: rancher.token };
      const byToken = await run(['check', '--json', '--rancher-ca', saveFile(rancher.ca)], { env });
      const { code, json } = await run(['check', '--json']);
      expect([code, byToken.json]).toEqual([2, json]);
      expect(await rancher.getCluster(prod.id)).toEqual(before);
      expect(readdirSync(options.cwd)).toEqual([]);
      expect((await run(['check', 'calm'])).code).toBe(0);

      const contentType = 'application/json-patch+json';
      await rancher.request('PATCH', `${CLUSTERS}/${prod.id}`, json.clusters[0].patch, { contentType });
      expect((await run(['check'])).code).toBe(0);
    });

    it('gives a patch with user data as a digest, which the server refuses, and the text on request', async () => {
      const { sandbox, add, run } = await liveFleet(rancher);
      const prod = await add('prod', { origin: 'created' });
      roll(sandbox, prod, { UserData: Buffer.from(SECRET).toString('base64') });
      const apply = ({ clusters: [{ patch }] }: any) =>
        rancher.request('PATCH', `${CLUSTERS}/${prod.id}`, patch, { contentType: 'application/json-patch+json' });
      const before = await configOf(prod.id);
      const concealed = await run(['check', '--json']);
      expect(concealed.stdout).not.toContain('hunter2');
      expect(concealed.stderr).toContain('add --show-user-data');
      expect((await apply(concealed.json)).status).toBe(422);
      expect(await configOf(prod.id)).toEqual(before);
      await apply((await run(['check', '--show-user-data'])).json);
      expect((await configOf(prod.id)).nodeGroups[0].userData).toBe(SECRET);
    });

    it('names what is wrong with each bad cluster, gives duplicate imports no patch, and goes on', async () => {
      const { add, run, store } = await liveFleet(rancher, denyBad);
      const [prod, , twin] = [await add('prod'), await add('bad'), await add('twin')];
      const { object } = twin.rancher;
      await store({ ...object, metadata: { name: 'c-twin' } });
      await store({ ...object, metadata: { name: 'c-new' }, status: {} });
      for (const cluster of [prod, twin]) tag(cluster, { owner: 'data' });
      const { code, json } = await run(['check', '--json']);
      expect(code).toBe(1);
      expect(json.clusters).toMatchObject([
        { id: 'c-00001', findings: [{ key: 'owner' }] },
        { id: 'c-00002', error: expect.stringContaining('Not allowed') },
        { id: 'c-00003', patch: [], error: expect.stringContaining('also imported as c-twin') },
        { id: 'c-new', skipped: 'the cluster is not yet provisioned' },
        { id: 'c-twin', patch: [], error: expect.stringContaining('also imported as c-00003') },
      ]);
      expect((await run(['check', 'twin'])).stderr).toMatch(/Several clusters[^]*c-00003[^]*c-twin/);
    });
  });

  describe('sync', () => {
    it('patches once, alerts once, and then rests', async () => {
      const { sandbox, add, run, policy } = await liveFleet(rancher);
      const prod = await add('prod');
      roll(sandbox, prod);
      const first = await run(['sync', '--json', ...policy('source: aws')]);
      expect([first.code, first.json.alerts]).toMatchObject([0, [{ kind: 'summary' }]]);
      expect(first.json.clusters).toMatchObject([{ name: 'prod', patched: true, alerts: [{ outcome: 'protected' }] }]);
      expect((await configOf(prod.id)).nodeGroups[0].launchTemplate.version).toBe(3);

      const second = await run(['sync']);
      expect(second.stdout).toContain('1 cluster: 0 patched, 0 failed.');
      expect(second.stderr).toMatch(
        /^Using the state file .*\nNo --policy is given, so the one last used with .* is in force.*\n$/,
      );
      expect((await run(['policy', 'get'])).stdout).toBe('source: aws');
      expect((await run(['status', '--json'])).json.clusters).toMatchObject([{ state: 'in-sync', findings: [] }]);
    });

    it('writes nothing with --dry-run, or under an invalid policy', async () => {
      const { add, run, policy, options } = await liveFleet(rancher);
      const prod = await add('prod');
      tag(prod, { owner: 'data' });
      const dry = await run(['sync', '--dry-run']);
      expect([dry.code, dry.stdout]).toEqual([0, expect.stringMatching(/tags.owner.*we would copy AWS's value/)]);
      const invalid = await run(['sync', ...policy('source: asw\nmethod: miror')]);
      expect([invalid.code, invalid.stderr]).toEqual([
        1,
        expect.stringMatching(/line 1: .*"aws"[^]*line 2: .*"mirror"/),
      ]);
      expect((await configOf(prod.id)).tags.owner).toBeUndefined();
      expect(readdirSync(options.cwd)).toEqual([]);
    });

    it('takes the policy from a pipe, and shows user data nowhere', async () => {
      const { sandbox, add, run, options } = await liveFleet(rancher);
      const prod = await add('prod', { origin: 'created' });
      roll(sandbox, prod, { UserData: Buffer.from(SECRET).toString('base64') });
      const synced = await run(['sync', '--json', '--policy', '-'], { input: 'source: aws' });
      expect(synced.json.clusters[0].findings[0]).toMatchObject({ field: 'nodeGroups.userData', source: 'aws' });
      expect((await configOf(prod.id)).nodeGroups[0].userData).toBe(SECRET);
      const history = await run(['history', 'prod', '--json']);
      await run(['status', '--html', 'page.html']);
      const files = ['page.html', STATE].map((name) => readFileSync(join(options.cwd, name), 'utf8'));
      for (const text of [synced.stdout, history.stdout, ...files]) {
        expect([text.includes('sha256:'), text.includes('hunter2')]).toEqual([true, false]);
      }
    });

    it('exits 1 for as long as a cluster fails, and protects the others', async () => {
      const { sandbox, add, run, store } = await liveFleet(rancher, denyBad);
      const prod = await add('prod');
      await add('bad');
      const { object } = sandbox.addCluster({ name: 'away' }).rancher;
      await store({ ...object, status: { ...object.status, apiEndpoint: 'https://other.example.com' } });
      tag(prod, { owner: 'data' });
      for (const patched of [true, false]) {
        const { code, json } = await run(['sync', '--json']);
        expect([code, json.clusters]).toMatchObject([
          1,
          [
            { name: 'prod', patched },
            { name: 'bad', error: expect.stringContaining('Not allowed') },
            { name: 'away', error: expect.stringContaining('No account') },
          ],
        ]);
      }
      expect((await run(['status'])).stdout).toMatch(
        /drift-sync doctor --state .*\n3 clusters: 2 unreachable, 1 in sync/,
      );
    });

    it('exits 1 when Rancher refuses the token, and status says so', async () => {
      const { run } = await liveFleet(rancher);
      const env = { KUBECONFIG: rancher.writeKubeconfig({ user: { token: 'token-wrong:wrong' } }) };
      const { code, json, stderr } = await run(['sync', '--json'], { env });
      expect([code, json]).toMatchObject([1, { error: expect.any(String), alerts: [{ harm: 'critical' }] }]);
      expect(stderr).not.toContain('wrong:wrong');
      expect((await run(['status', '--json'])).json).toMatchObject({
        lastSweep: null,
        problems: [{ name: 'rancher' }],
      });
    });

    it.each(['SIGINT', 'SIGTERM'] as const)('ends a watch on %s, between two sweeps', async (signal) => {
      const { add, options } = await liveFleet(rancher);
      await add('prod');
      const { child, output, done } = await startCli(['sync', '--watch'], options);
      await until('the first round', async () => output.stdout.includes('prod (c-00001): nothing to do'));
      child.kill(signal);
      await until('the process to end', async () => child.exitCode !== null);
      expect((await done).code).toBe(0);
      expect(readdirSync(options.cwd)).toEqual([STATE]);
    });

    it('follows the policy file during a watch, and rides out its absence', async () => {
      const { add, options } = await liveFleet(rancher);
      const prod = await add('prod');
      // An update that never ends has the cluster looked at every 10 seconds.
      prod.eks.call('console', 'UpdateClusterVersion', { name: 'prod', version: '1.34' });
      tag(prod, { owner: 'data' });
      const path = saveFile('dryRun: true');
      const { child, output, done } = await startCli(['sync', '--watch', '--json', '--policy', path], options);
      const rounds = () =>
        output.stdout
          .split('\n')
          .slice(0, -1)
          .map((line) => JSON.parse(line));
      await until('the first round', async () => rounds().length > 0);
      rmSync(path);
      await until('the second round', async () => rounds().length > 1);
      writeFileSync(path, 'dryRun: false');
      await until('a patch', async () => rounds().at(-1).clusters[0]?.patched);
      child.kill();
      expect((await done).stderr).toContain('The policy stays as it was last read');
      expect(rounds()[1].clusters).toMatchObject([{ patched: false, withheld: 'the policy is a dry run' }]);
      expect((await configOf(prod.id)).tags.owner).toBe('data');
    });
  });

  describe('status and history', () => {
    it('show a waiting decision with its command, and leave out a cluster that is gone', async () => {
      const { sandbox, add, run, policy } = await liveFleet(rancher);
      const [prod, watched, old] = [await add('prod'), await add('watched'), await add('old')];
      const rules = policy('source: rancher\ngrace: forever\nrules: [{clusters: {name: watched}, source: none}]');
      await run(['sync', ...rules]);
      roll(sandbox, prod);
      tag(watched, { [HOSTILE]: HOSTILE });
      await rancher.deleteCluster(old.id);
      await run(['sync', ...rules]);

      const { json } = await run(['status', '--json']);
      expect(json.clusters).toMatchObject([
        { name: 'prod', state: 'waiting' },
        { name: 'watched', state: 'drifted' },
      ]);
      const { stdout } = await run(['status']);
      expect(stdout).toMatch(
        /2 clusters: 1 waiting for a decision, 1 drifted. 1 not protected, 1 mirrored. Last sweep \d+ s ago/,
      );
      for (const raw of ['\u001b', '\u202e', '\n# x']) expect(stdout).not.toContain(raw);
      const command = /^ +(drift-sync resolve c-00001 --keep aws .*)$/m.exec(stdout)![1]!;
      expect(split(command).slice(5, 9)).toEqual(['--field', 'nodeGroups.launchTemplate', '--node-group', 'workers']);
    });

    it('list changes with their ids, values and rule, by time and by field', async () => {
      const { sandbox, add, run, policy } = await liveFleet(rancher);
      const prod = await add('prod');
      roll(sandbox, prod);
      tag(prod, { owner: 'data' });
      await run(['sync', ...policy('rules:\n  - fields: tags\n    source: aws')]);
      const fields = async (...flags: string[]) =>
        (await run(['history', 'prod', '--json', ...flags])).json.entries.map((entry: any) => entry.field);
      expect(await fields('--since', '2h')).toEqual(expect.arrayContaining(['tags', 'nodeGroups.launchTemplate']));
      expect(await fields('--since', '2999-01-01')).toEqual([]);
      expect((await run(['history', prod.id, '--field', 'tags'])).stdout).toMatch(
        /Z {2}c-00001\.\d+ {2}tags.owner[^]*AWS then: +data\n +Spec before: +not set\n +Spec after: +data[^]*We copied[^]*by rule 1 \(line 2\)[^]*1 of/,
      );
      const unknown = await run(['history', 'prd']);
      expect([unknown.code, unknown.stderr]).toEqual([1, expect.stringMatching(/no cluster "prd"[^]*c-00001 +prod/)]);
    });

    it('say what to do without a state file, and create none', async () => {
      const { run, options } = await liveFleet(rancher);
      const { code, stderr } = await run(['status', '--state', STATE]);
      expect([code, stderr]).toEqual([1, expect.stringContaining('`drift-sync sync` creates it')]);
      expect(existsSync(join(options.cwd, STATE))).toBe(false);
    });
  });

  it('explains a policy the same live and from the store, with a rule by label', async () => {
    const { sandbox, run, policy, store } = await liveFleet(rancher);
    const { object } = sandbox.addCluster({ name: 'prod' }).rancher;
    await store({ ...object, metadata: { ...object.metadata, labels: { tier: 'gold' } } });
    const rules = policy(
      'rules:\n  - {clusters: {labels: {tier: gold}, tags: {env: example}}, fields: tags.team, source: aws}',
    );
    const live = await run(['policy', 'explain', 'prod', '--json', ...rules]);
    expect(live.json.fields.filter((one: any) => one.rule !== 'default')).toMatchObject([
      { key: 'team', source: 'aws' },
    ]);
    await run(['sync', ...rules]);
    expect((await run(['policy', 'explain', 'prod', '--json'], { env: { KUBECONFIG: 'none' } })).json).toEqual(
      live.json,
    );
  });
});

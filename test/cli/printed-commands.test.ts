/** With no stack, a printed command must work when pasted: in another folder, and with no kubeconfig in reach. */
import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { split } from 'shlex';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { tempFolder } from '../support/cli.ts';
import { describeWithServers, startRancher, type Rancher } from '../support/servers/index.ts';
import { liveFleet } from './live-fleet.ts';
import { tag } from './saved.ts';

describeWithServers('a printed command', () => {
  let rancher: Rancher;
  beforeAll(async () => {
    rancher = await startRancher();
  });
  afterAll(() => rancher?.stop());

  it('does not make the doctor take access to Rancher for a state file', async () => {
    const { run, options } = await liveFleet(rancher);
    const { json } = await run(['doctor', '--json', '--kubeconfig', options.env.KUBECONFIG]);
    expect(json.checks.find(({ name }: any) => name === 'sweep').status).toBe('unchecked');
  });

  it.each(['kubeconfig', 'token'])('runs as it is after a sync by %s', async (way) => {
    const { add, run, policy, options } = await liveFleet(rancher);
    const prod = await add('prod');
    copyFileSync(options.env.KUBECONFIG, join(options.cwd, "Ann's config"));
    writeFileSync(join(options.cwd, 'ca.pem'), rancher.ca);
    const access =
      way === 'token' ? ['--rancher-url', rancher.url, '--rancher-ca', 'ca.pem'] : ['--kubeconfig', "Ann's config"];
    const env = { KUBECONFIG: 'none', RANCHER_TOKEN: way === 'token' ? rancher.token : undefined };
    const sync = async (text: string) =>
      (await run(['sync', ...access, '--iam-guard', ...policy(text)], { env })).stderr;
    const paste = (text: string, start: string, ...more: string[]) => {
      expect(text).not.toContain(rancher.token);
      const line = new RegExp(`drift-sync ${start} .*--iam-guard$`, 'm').exec(text)?.[0];
      if (!line) throw new Error(`No "${start}" in: ${text}`);
      return run([...split(line).slice(1), ...more], { env, cwd: tempFolder() });
    };

    const summary = await sync('source: rancher\ngrace: forever');
    tag(prod, { owner: 'data' });
    const alert = await sync('source: rancher\ngrace: forever');
    const status = await paste(summary, 'status');
    expect((await paste(status.stdout, `resolve ${prod.id} --keep rancher`, '--dry-run')).stdout).toContain(
      'remove the tag `owner`',
    );
    expect((await paste(alert, `resolve ${prod.id} --keep aws`, '--yes')).stdout).toContain('Done.');

    tag(prod, { cost: '1' });
    expect((await paste(await sync('dryRun: true'), 'policy get')).stdout).toBe('dryRun: true');
    expect((await paste(await sync('source: both'), 'history')).stdout).toContain('(resolve --keep aws)');
    const paused = await run(['pause', 'prod', '--reason', 'test', '--for', '1h', ...access, '--iam-guard'], { env });
    expect((await paste(paused.stdout, 'resume')).stdout).toContain('Ended the pause');
    const push = await paste(summary.replace('drift-sync status', 'drift-sync policy push policy.yaml'), 'policy push');
    expect([push.code, push.stderr]).toEqual([1, expect.stringContaining('Edit the file that `sync --policy` reads')]);
  });
});

/** `check --plan` as pipelines run it: the recipes' own shell lines, against a stack. Terraform and gh are stand-ins. */
import { execFile } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, inject, it } from 'vitest';
import { parse } from 'yaml';
import { cleanEnvironment } from '../../cli/built.ts';
import { runningService } from '../../cli/running-service.ts';
import { tempFolder } from '../../support/cli.ts';
import {
  describeWithTerraform,
  startMoto,
  startRancher,
  type Moto,
  type Rancher,
} from '../../support/servers/index.ts';
import { findProgram } from '../../support/servers/programs.ts';
import { groupUpdate, planText } from './plans.ts';

const [ACTIONS, ATLANTIS, POLICY] = ['github-actions', 'atlantis', 'policy'].map((name) => `docs/recipes/${name}.yml`);
const recipe = (path: string) => parse(readFileSync(path, 'utf8'));
const step = (name: string) => recipe(ACTIONS).jobs.terraform.steps.find((one) => one.name === name).run;
const stage = (name: string) =>
  recipe(ATLANTIS).workflows['drift-sync'][name].steps.map((one) => one.run ?? `terraform ${one}`);

const execute = (program: string, args: string[], options = {}) =>
  new Promise<{ code: unknown; output: string }>((resolve) => {
    execFile(program, args, options, (error, stdout, stderr) =>
      resolve({ code: error ? error.code : 0, output: `${stdout}${stderr}` }),
    );
  });

describeWithTerraform('the recipes', () => {
  let rancher: Rancher;
  let moto: Moto;
  beforeAll(async () => {
    [rancher, moto] = await Promise.all([startRancher(), startMoto()]);
  });
  afterAll(() => Promise.all([rancher?.stop(), moto?.stop()]));

  async function pipeline(policy: string) {
    const world = await runningService(rancher, policy, { moto });
    const cwd = tempFolder();
    const file = (name: string) => join(cwd, name);
    const program = (name: string, text: string) => writeFileSync(file(name), `#!/bin/sh\n${text}\n`, { mode: 0o755 });
    program('terraform', 'if [ "$1" = show ]; then cat given.json; else echo "terraform $1"; fi');
    program('gh', 'cp comment.md posted.md');
    const faster = '[ "$1" = wait ] && set -- "$@" --interval 0.05s --timeout 60s';
    program('drift-sync', `${faster}\nexec "$NODE" "$CLI" "$@" --stack ${world.settings!.stack} --local`);
    const env = {
      ...cleanEnvironment(cwd),
      ...moto.env,
      ...world.fleet.options.env,
      PATH: [cwd, dirname(findProgram('jq')!), process.env.PATH].join(delimiter),
      NODE: process.execPath,
      CLI: inject('cliBundle'),
      PLANFILE: file('tfplan'),
      SHOWFILE: file('show.json'),
    };
    /** As both systems do, it stops at the first step that fails. */
    const run = (shell: string[], scripts: string[]) =>
      execute('bash', [...shell, '-c', scripts.map((one) => `(\n${one}\n); s=$?; [ $s = 0 ] || exit $s`).join('\n')], {
        cwd,
        env,
      });
    return {
      ...world,
      plans: (before: object, after: object) =>
        writeFileSync(file('given.json'), planText(groupUpdate(world, before, after))),
      actions: (...names: string[]) => run(['-e', '-o', 'pipefail'], names.map(step)),
      atlantis: (name: string) => run([], stage(name)),
      posted: () => existsSync(file('posted.md')) && readFileSync(file('posted.md'), 'utf8'),
    };
  }

  it('pass actionlint', async () => {
    expect(await execute(findProgram('actionlint')!, [ACTIONS, POLICY])).toEqual({ code: 0, output: '' });
  });

  it("comment on a reverted edit, apply and wait, and do not fail on an autoscaler's step", async () => {
    const {
      fleet,
      rancher: model,
      eks,
      idle,
      watch,
      plans,
      actions,
      atlantis,
      posted,
    } = await pipeline('source: both');
    const form = model.openForm();
    form.nodeGroups![0]!.maxSize = 30;
    model.save(model.formUpdate(form));
    await watch(5, 600, 600);
    await fleet.add('other');
    eks.autoscale('workers', 7);
    await idle(0);
    plans({ scaling_config: [{ max_size: 30 }] }, { scaling_config: [{ max_size: 10 }] });

    const [github, applied] = await Promise.all([
      actions('Plan', 'Check', 'Comment', 'Apply, and wait'),
      atlantis('apply'),
    ]);
    expect(posted()).toMatch(/desiredSize/);
    expect(posted()).toMatch(/reverts an edit that was made in Rancher at about 20[^]*max_size = 30 #/);
    const ready = { code: 0, output: expect.stringMatching(/terraform apply[^]*prod \(c-\d+\) is ready/) };
    expect([github, applied]).toEqual([ready, ready]);
    expect(github.output).not.toContain('other (');
  });

  it('let through the apply that repairs a loss', async () => {
    const { rancher: model, eks, idle, watch, run, plans, actions } = await pipeline('source: both');
    const audit = async (enabled: boolean) => {
      eks.call('terraform', 'UpdateClusterConfig', { logging: { clusterLogging: [{ types: ['audit'], enabled }] } });
      await watch(5, 600, 600);
    };
    await audit(false);
    const stale = model.openForm();
    await audit(true);
    model.save(model.formUpdate({ ...stale, tags: { ...stale.tags, edited: 'yes' } }));
    await idle(700);
    await watch(5, 300);
    expect(await run(['check', '--fail-on', 'critical'])).toMatchObject({
      code: 2,
      stdout: expect.stringContaining('undid'),
    });
    plans({ labels: {} }, { labels: { a: 'b' } });
    expect((await actions('Plan', 'Check')).code).toBe(0);
  });

  it('fail on a roll during a pause, still comment, and do not apply', async () => {
    const { run, plans, actions, atlantis, posted } = await pipeline('source: both');
    await run(['pause', 'prod', '--reason', 'upgrade', '--for', '1h']);
    plans({ launch_template: [{ id: 'lt-1', version: '2' }] }, { launch_template: [{ id: 'lt-1', version: '3' }] });
    const results = await Promise.all([actions('Plan', 'Check'), atlantis('plan'), atlantis('apply')]);
    const output = expect.stringContaining('will not keep the change. Writes are paused');
    expect(results).toEqual(Array(3).fill({ code: 2, output }));
    expect(results[2].output).not.toContain('terraform apply');
    await actions('Comment');
    expect(posted()).toContain('**critical**');
  });
});

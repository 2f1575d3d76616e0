/** The policy in Git, pushed from CI or given to the deploy. Each call to AWS is judged by the stack's IAM policies. */
import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { DeleteParameterCommand, PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { afterAll, beforeAll, beforeEach, expect, inject, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { readParameter } from '../../lib/clients/aws/ssm.ts';
import { parseSettings } from '../../lib/core/settings.ts';
import { Sandbox } from '../../lib/sandbox/sandbox.ts';
import { serve } from '../../lib/sandbox/serve.ts';
import { awsCall, type AwsCall } from '../e2e/aws-call.ts';
import { accessOf, isGranted, resolver } from '../e2e/grants.ts';
import { HUB, settingsText, synth } from '../infra/support.ts';
import { cli, hasTerminal, tempFolder } from '../support/cli.ts';
import type { Template } from '../support/deploy.ts';
import { describeWithServers, startMoto, type Moto } from '../support/servers/index.ts';
import { cleanEnvironment } from './built.ts';
import { bareStack } from './live-fleet.ts';
import { saveFile } from './saved.ts';

type Role = 'viewer' | 'policyPush';

const LIVE = '# Ours\nsource: aws\n';
const NEXT = '# Ours\nsource: both\n';
const CHANGE = 'The default source changes from aws to both.';
const PUSHED = '/drift-sync/policy';
const { steps } = parse(readFileSync('docs/recipes/policy.yml', 'utf8')).jobs.policy;

/** A stack whose live policy is `LIVE` at the start of each test. */
function stackWith(props: { policy?: string }) {
  let moto: Moto, ssm: SSMClient, template: Template, parameter: string;
  beforeAll(async () => {
    moto = await startMoto();
    ssm = new SSMClient(moto.clientConfig);
  });
  afterAll(() => moto?.stop());
  const put = (Value: string, Name = parameter) =>
    ssm.send(new PutParameterCommand({ Name, Value, Type: 'String', Overwrite: true }));
  beforeEach(async () => {
    if (!template) {
      template = synth(() => props);
      const { name, table, policyParameter, deployedPolicy } = parseSettings(settingsText(template));
      await bareStack(moto, { url: '', token: '' }, 'DriftSync', { name, table, policyParameter, deployedPolicy });
      parameter = deployedPolicy ?? policyParameter;
    }
    await put(LIVE);
  });

  async function as<Result>(role: Role, start: (env: Record<string, string>) => Promise<Result>) {
    const calls: AwsCall[] = [];
    const recorder = await serve(new Sandbox(), async (request) => {
      calls.push(awsCall(request)!);
      const names = ['authorization', 'content-type', 'x-amz-target'].filter((name) => request.headers[name]);
      const headers = Object.fromEntries(names.map((name) => [name, String(request.headers[name])]));
      const reply = await fetch(moto.url, { method: 'POST', headers, body: request.body });
      return { status: reply.status, body: await reply.text() };
    });
    onTestFinished(() => recorder.close());
    const result = await start({ ...moto.env, AWS_ENDPOINT_URL: recorder.url });
    const id = Object.keys(template.Resources).find((one) => one.includes(`Commands${role}Policy`))!;
    const { Statement } = template.Resources[id]!.Properties.PolicyDocument;
    const accesses = calls.map((call) => accessOf({ ...call, account: HUB.account, caller: role }));
    expect(accesses.filter((it) => !isGranted(it, Statement, resolver(template, HUB.account, HUB.region)))).toEqual([]);
    return Object.assign(result as Result & {}, { actions: new Set(accesses.map(({ action }) => action)) });
  }

  /** Runs the recipe's step for one of GitHub's events, as the role that the recipe assumes for it. */
  function workflow(event: string, text: string) {
    const cwd = tempFolder();
    writeFileSync(join(cwd, 'policy.yaml'), text);
    writeFileSync(join(cwd, 'drift-sync'), '#!/bin/sh\nexec "$NODE" "$CLI" "$@"\n', { mode: 0o755 });
    const own = { PATH: [cwd, process.env.PATH].join(delimiter), NODE: process.execPath, CLI: inject('cliBundle') };
    const { run } = steps.find((step) => step.if === `github.event_name == '${event}'`);
    return as(event === 'push' ? 'policyPush' : 'viewer', (aws) => {
      const env = { ...cleanEnvironment(cwd), ...aws, ...own };
      return new Promise<{ code: unknown; stdout: string }>((resolve) => {
        execFile('bash', ['-ec', run], { cwd, env }, (error, stdout) => resolve({ code: error?.code ?? 0, stdout }));
      });
    });
  }

  return {
    put,
    workflow,
    stored: (Name = parameter) => readParameter(ssm, Name),
    remove: () => ssm.send(new DeleteParameterCommand({ Name: parameter })),
    settings: () => parseSettings(settingsText(template)),
    run: (role: Role, args: string[], terminal = false) =>
      as(role, (env) => cli(['policy', ...args], { env, terminal })),
  };
}

describeWithServers('a policy that CI pushes', () => {
  const { put, run, stored, workflow } = stackWith({});
  const diff = (text: string, ...flags: string[]) => run('viewer', ['diff', saveFile(text), ...flags]);

  it('is shown on a pull request, pushed from main, and compared each night', async () => {
    expect(await workflow('pull_request', NEXT)).toMatchObject({ code: 0, stdout: expect.stringContaining(CHANGE) });
    expect((await workflow('pull_request', 'source: asw')).code).toBe(1);
    expect([(await workflow('schedule', NEXT)).code, await stored()]).toEqual([2, LIVE]);
    const { code, actions } = await workflow('push', NEXT);
    expect([code, await stored()]).toEqual([0, NEXT]);
    expect([...actions].sort()).toEqual([
      'cloudformation:DescribeStacks',
      'dynamodb:GetItem',
      'dynamodb:Query',
      'ssm:DescribeParameters',
      'ssm:GetParameter',
      'ssm:PutParameter',
    ]);
    expect((await workflow('schedule', NEXT)).code).toBe(0);
  });

  it('differs by a comment, and not by how an editor or a shell has saved either side', async () => {
    const windows = `\uFEFF${LIVE.replaceAll('\n', '\r\n')}`;
    expect((await diff(windows, '--json')).json).toEqual({
      parameter: PUSHED,
      differs: false,
      changes: [],
      warnings: [],
    });
    await put(windows.trimEnd());
    expect(await diff(LIVE)).toMatchObject({ code: 0, stdout: 'The live policy is the same as the file.\n' });
    expect(await diff('source: aws\n')).toMatchObject({ code: 2, stdout: expect.stringContaining('Only comments') });
  });

  it('tells a difference from an error', async () => {
    await put('source: asw');
    const { code, json } = await diff(LIVE, '--json');
    expect([code, json.differs, json.changes[0]]).toEqual([2, true, 'A missing or invalid policy is replaced.']);
    expect(await diff('source: asw')).toMatchObject({ code: 1, stderr: expect.stringContaining('Did you mean "aws"') });
    expect((await cli(['policy', 'diff', saveFile(LIVE), '--state', 'none.json'])).code).toBe(1);
  });

  const ODD = '\uFEFF# caf\u00e9 \u202e\t \r\n\r\nsource: aws';

  it('is given back byte for byte', async () => {
    await put(ODD);
    expect((await run('viewer', ['get'])).stdout).toBe(ODD);
  });

  it.runIf(hasTerminal)('is still only text on a terminal', async () => {
    await put(ODD);
    expect((await run('viewer', ['get'], true)).stdout).toContain('caf\u00e9 \\u202e');
  });
});

describeWithServers('a policy that the deploy was given', () => {
  const { put, remove, run, settings, stored } = stackWith({ policy: LIVE });
  const OLD = 'source: none';
  // As before the first sweep has made its copy.
  beforeEach(() => put(OLD, PUSHED).then(() => {}));

  it('cannot be pushed, though a dry run shows the changes', async () => {
    const stderr = expect.stringMatching(/The deploy owns this policy.*deploy again/);
    expect(await run('policyPush', ['push', saveFile(NEXT), '--yes'])).toMatchObject({ code: 1, stderr });
    const large = saveFile(`${NEXT}#${'x'.repeat(5000)}`);
    const dry = await run('policyPush', ['push', large, '--dry-run', '--json']);
    expect([dry.code, dry.stderr, dry.json]).toMatchObject([0, stderr, { pushed: false, changes: [CHANGE] }]);
    expect([await stored(), await stored(PUSHED)]).toEqual([LIVE, OLD]);
  });

  it('is the one that get and diff read', async () => {
    const parameter = settings().deployedPolicy;
    expect((await run('viewer', ['get', '--json'])).json).toEqual({ parameter, text: LIVE });
    const { code, stdout } = await run('viewer', ['diff', saveFile(NEXT)]);
    expect([code, stdout]).toEqual([2, `In ${parameter}:\n  ${CHANGE}\n`]);
  });

  it('is put back from its copy if someone deletes it', async () => {
    await remove();
    expect((await run('viewer', ['get'])).stderr).toContain(`put it back from its copy, ${PUSHED}.`);
  });
});

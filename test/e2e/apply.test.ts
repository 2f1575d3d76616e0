/** From the worker's writer, through the bundled apply function, to the sandbox's EKS. Lambda and STS are mocks. */
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, it, vi } from 'vitest';
import { SIZES } from '../../infra/sizes.ts';
import { OWN_ACCOUNT, type WriteRequest } from '../../lib/clients/aws/api.ts';
import { invokeApply } from '../../lib/clients/aws/write-invoke.ts';
import { deploymentPorts } from '../../lib/controller/deployment.ts';
import {
  APPLY_SECONDS,
  CLOSING_SECONDS,
  parseSettings,
  SETTINGS_VARIABLE,
  type Settings,
} from '../../lib/core/settings.ts';
import { systemClock } from '../../lib/core/util/clock.ts';
import { Sandbox } from '../../lib/sandbox/sandbox.ts';
import { eksError, json, type SandboxReply } from '../../lib/sandbox/serve-aws.ts';
import { serve, type SandboxRequest } from '../../lib/sandbox/serve.ts';
import { bundle } from '../../scripts/bundle.ts';
import { functionOf, HUB, listOf, settingsText, statementsOf, synth } from '../infra/support.ts';
import type { Template } from '../support/deploy.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { awsCall } from './aws-call.ts';
import { signer } from './command-route.ts';
import type { RecordedCall } from './gateway.ts';
import { accessOf, isGranted, resolver } from './grants.ts';
import { loopbackAws, startLambda, type Lambda } from './lambda.ts';
import { withAccounts } from '../../lib/clients/aws/ssm.ts';

const [MEMBER, NOT_OPTED_IN] = ['111122223333', '444455556666'];

const sandbox = new Sandbox();
const { eks } = sandbox.addCluster({ name: 'prod', account: HUB.account, groups: ['workers'], origin: 'imported' });
const edge = sandbox.addCluster({ name: 'edge', account: MEMBER, origin: 'imported' }).eks;
const stops: (() => unknown)[] = [];
let template: Template;
let settings: Settings;
let apply: Lambda;
let calls: RecordedCall[];
let invoked: (event: any) => Promise<SandboxReply>;

const run = async (event: unknown) => json((await apply.invoke(event)).result);
const made = (service: string) => calls.filter((call) => call.service === service);
const send = (request: WriteRequest) => deploymentPorts(settings).writer!.send(request);
const write = (op, input, account = OWN_ACCOUNT): WriteRequest => ({
  op,
  input,
  place: { account, region: HUB.region },
  notAfter: Date.now() + 3_600_000,
});
const tag = (account = OWN_ACCOUNT) => {
  const resourceArn = `arn:aws:eks:us-west-2:${account === OWN_ACCOUNT ? HUB.account : account}:cluster/`;
  const name = account === MEMBER ? 'edge' : 'prod';
  return write('TagResource', { resourceArn: resourceArn + name, tags: { team: 'a-value' } }, account);
};

function sts(operation: string, result: string | undefined): SandboxReply {
  const denial = '<ErrorResponse><Error><Code>AccessDenied</Code><Message>No.</Message></Error></ErrorResponse>';
  if (!result) return { status: 403, body: denial };
  const body = `<${operation}Response><${operation}Result>${result}</${operation}Result></${operation}Response>`;
  return { status: 200, body };
}

/** An access key is the name of the function whose role it has, or else that of a person's role. */
async function intercept(request: SandboxRequest): Promise<SandboxReply | undefined> {
  const signed = awsCall(request)!;
  const FunctionName = /functions\/([^/]+)\/invocations/.exec(request.url.pathname)?.[1];
  const invoke = FunctionName && { operation: 'InvokeFunction', input: { FunctionName } };
  calls.push({ ...signed, ...invoke, caller: signed.accessKey, account: HUB.account });
  if (invoke) return invoked(JSON.parse(request.body));
  if (signed.operation === 'GetCallerIdentity') {
    const key = await signer(request, request.body, HUB.region);
    const role =
      key && (template.Resources[functionOf(template, key)?.Role['Fn::GetAtt'][0]]?.Properties.RoleName ?? key);
    return sts(signed.operation, role && `<Arn>arn:aws:sts::${HUB.account}:assumed-role/${role}/session</Arn>`);
  }
  if (signed.operation === 'GetParameter')
    return json({ Parameter: { Value: JSON.stringify(listOf(template, [signed.input.Name])) } });
  if (signed.operation !== 'AssumeRole') return undefined;
  const keys = '<AccessKeyId>member</AccessKeyId><SecretAccessKey>testing</SecretAccessKey>';
  return sts(
    signed.operation,
    signed.input.RoleArn.includes(MEMBER) ? `<Credentials>${keys}</Credentials>` : undefined,
  );
}

beforeAll(async () => {
  const served = await serve(sandbox, intercept);
  stops.push(() => served.close(), vi.unstubAllEnvs);
  for (const [name, value] of Object.entries(loopbackAws(served.url, HUB.region, 'reconcile'))) vi.stubEnv(name, value);
});
afterAll(() => Promise.all(stops.map((stop) => stop())));

beforeEach(async () => {
  [calls, invoked] = [[], run];
  vi.stubEnv('AWS_ACCESS_KEY_ID', 'reconcile');
  if (apply) return;
  // Not in beforeAll, as synth cleans up when a test ends.
  template = synth(() => ({ applyEdits: true, memberAccounts: [MEMBER, NOT_OPTED_IN] }));
  settings = await withAccounts(parseSettings(settingsText(template)));
  const folder = tempFolder();
  await bundle('lambdas/apply.ts', folder);
  const aws = loopbackAws(process.env.AWS_ENDPOINT_URL!, HUB.region, 'apply');
  const environment = { ...aws, [SETTINGS_VARIABLE]: settingsText(template) };
  apply = await startLambda({ bundle: join(folder, 'index.mjs'), environment, ...SIZES.apply });
  stops.push(apply.stop);
  calls = calls.filter(({ caller }) => caller === 'apply');
});

it("makes each call with the function's role, which is granted these and no others", async () => {
  const resourceArn = eks.shown().nodegroups[0]!.nodegroupArn;
  const logging = { clusterLogging: [{ types: ['audit'], enabled: true }] };
  for (const request of [
    tag(),
    tag(MEMBER),
    write('UntagResource', { resourceArn, tagKeys: ['team'] }),
    write('UpdateNodegroupConfig', { clusterName: 'prod', nodegroupName: 'workers', scalingConfig: { maxSize: 30 } }),
    write('UpdateClusterConfig', { name: 'prod', logging }),
  ]) {
    expect(await send(request)).toMatchObject({ is: 'accepted' });
  }
  const words = 'ResourceInUseException: It currently has an update in progress.';
  const upgrade = write('UpdateClusterVersion', { name: 'prod', version: '1.40' });
  expect(await send(upgrade)).toEqual({ is: 'refused', words, retryable: true });
  expect([eks, edge].map((one) => one.heading().cluster.tags?.team)).toEqual(['a-value', 'a-value']);
  expect(eks.heading().nodegroups[0]!.scalingConfig.maxSize).toBe(30);
  expect(made('eks').map(({ caller }) => caller)).toEqual(['apply', 'member', 'apply', 'apply', 'apply', 'apply']);
  expect(made('sts').find(({ input }) => input.RoleArn)?.input.ExternalId).toBe(settings.members?.externalId);

  // GetCallerIdentity needs no grant.
  const accesses = (name: string) =>
    calls.filter(({ caller, operation }) => caller === name && operation !== 'GetCallerIdentity').map(accessOf);
  const denied = (name: string, role: string) =>
    accesses(name).filter(
      (it) => !isGranted(it, statementsOf(template, role), resolver(template, HUB.account, HUB.region)),
    );
  expect([denied('apply', 'apply'), denied('reconcile', 'reconcile')]).toEqual([[], []]);
  expect([denied('apply', 'reconcile'), denied('reconcile', 'sweep')]).toEqual([
    accesses('apply').filter(({ action }) => action !== 'ssm:GetParameter'),
    accesses('reconcile'),
  ]);
  const granted = statementsOf(template, 'apply').flatMap(({ Action }) => Action);
  expect(new Set(granted.filter((it) => !it.startsWith('logs:')))).toEqual(
    new Set(accesses('apply').map(({ action }) => action)),
  );

  expect(JSON.parse(apply.log().trim().split('\n').at(-1)!)).toMatchObject({
    level: 'WARN',
    op: 'UpdateClusterVersion',
    cluster: 'prod',
    answer: { words },
  });
  expect(apply.log()).not.toContain('a-value');
});

it.each([
  [{}, true],
  [{ 'eks:loggingType/api': 'false', 'eks:endpointPublicAccess': 'true' }, true],
  [{ 'eks:kubeApiServerConfig': 'false', 'eks:kubeControllerManagerConfig': 'false' }, true],
  [{ 'eks:kubeSchedulerConfig': 'false' }, true],
  [{ 'eks:kubeSchedulerConfig': 'true' }, false],
  [{ 'eks:deletionProtection': 'false' }, false],
])('IAM allows an UpdateClusterConfig with the keys %j: %s', (keys, granted) => {
  const access = { action: 'eks:UpdateClusterConfig', resource: eks.shown().cluster.arn, keys };
  expect(isGranted(access, statementsOf(template, 'apply'), resolver(template, HUB.account, HUB.region))).toBe(granted);
});

describe('the function makes no call', () => {
  const roll = () =>
    write('UpdateNodegroupVersion', { clusterName: 'prod', nodegroupName: 'workers', version: '1.40' });

  it.each<[string, () => WriteRequest, string]>([
    ['that rolls, without that opt-in', roll, 'needs applyEdits with rolls'],
    ['that deletes', () => write('DeleteCluster', { name: 'prod' }), 'not allowed'],
    ['in an account that is no member', () => tag('777788889999'), 'not in memberAccounts'],
    ['in a member that has not opted in', () => tag(NOT_OPTED_IN), 'AccessDenied'],
  ])('%s', async (_, request, words) => {
    expect(await send(request())).toEqual({ is: 'refused', retryable: false, words: expect.stringContaining(words) });
    expect(made('eks')).toEqual([]);
  });

  it('for a person who may invoke every function', async () => {
    vi.stubEnv('AWS_ACCESS_KEY_ID', 'developer');
    const words = expect.stringMatching(/^Only the role drift-sync-us-west-2-reconcile may .*developer/);
    expect(await send(tag())).toEqual({ is: 'refused', retryable: false, words });
    expect(made('eks')).toEqual([]);
  });

  it.each<[string, (event: any) => unknown]>([
    ['nothing', () => null],
    ['no proof', ({ body }) => ({ body })],
    ['no JSON', ({ proof }) => ({ body: '{', proof })],
    ["another request's proof", ({ body, proof }) => ({ body: body.replace('a-value', 'other'), proof })],
  ])('for an event with %s', async (_, edit) => {
    invoked = (event) => run(edit(event));
    expect(await send(tag())).toMatchObject({ is: 'refused' });
    expect(made('eks')).toEqual([]);
  });

  it('once the worker has stopped waiting', async () => {
    const arrived = new Promise((resolve) => (invoked = (event) => (resolve(event), new Promise(() => {}))));
    // On this clock the wait ends in 1970.
    const answer = await invokeApply(settings, tag(), { ...systemClock, now: () => 0 }, 2000);
    expect(answer).toEqual({ is: 'unanswered', words: 'The function drift-sync-apply failed: No answer came in time' });
    expect((await apply.invoke(await arrived)).result).toMatchObject({ is: 'refused', retryable: true });
    expect(made('eks')).toEqual([]);
  });
});

describe("the worker's writer", () => {
  const crash = { ...json({ errorMessage: 'Task timed out' }), headers: { 'x-amz-function-error': 'Unhandled' } };

  it.each<[string, SandboxReply, object]>([
    ['throttled', eksError('TooManyRequestsException', 429, 'Rate.'), { is: 'refused', retryable: true }],
    ['busy', eksError('ResourceConflictException', 409, 'Pending.'), { is: 'refused', retryable: true }],
    ['inactive', eksError('ResourceNotReadyException', 502, 'Idle.'), { is: 'refused', retryable: true }],
    ['waking', eksError('CodeArtifactUserPendingException', 409, 'Soon.'), { is: 'refused', retryable: true }],
    ['denied', eksError('AccessDeniedException', 403, 'No.'), { is: 'refused', retryable: false }],
    ['gone', eksError('ResourceNotFoundException', 404, 'Gone.'), { is: 'refused', retryable: false }],
    ['down', eksError('ServiceException', 500, 'Oops.'), { is: 'unanswered' }],
    ['crashed', crash, { is: 'unanswered' }],
    ['mute', json({}), { is: 'unanswered' }],
    ['garbled', { status: 200, body: '<html>' }, { is: 'unanswered' }],
  ])('invokes once a function that is %s', async (_, reply, answer) => {
    invoked = async () => reply;
    expect(await send(tag())).toEqual({ ...answer, words: expect.stringContaining('drift-sync-apply failed: ') });
    expect(made('lambda')).toHaveLength(1);
  });

  it("begins no call that could outlast the worker's time-out", async () => {
    const { writer } = deploymentPorts(settings, () => ({ urgent: true, timeUp: AbortSignal.abort() }));
    expect(await writer!.send(tag())).toMatchObject({ is: 'refused', retryable: true });
    expect(calls).toEqual([]);
    expect(APPLY_SECONDS).toBeLessThan(CLOSING_SECONDS);
  });

  it('exists only with applyEdits', () => {
    const writers = [settings, { ...settings, applyEdits: undefined }].map((it) => deploymentPorts(it).writer?.may);
    expect(writers).toEqual(['settings', undefined]);
  });
});

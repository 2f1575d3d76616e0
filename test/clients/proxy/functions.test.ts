/** The bundled functions behind a proxy, with the variables that the construct gives them. */
import { join } from 'node:path';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import type { BundleName } from '../../../infra/names.ts';
import { proxyVariables } from '../../../infra/network.ts';
import { SIZES } from '../../../infra/sizes.ts';
import { DELIVERY_VARIABLE, type StoredDeliveryConfig } from '../../../lib/alerts/delivery/config.ts';
import { OWN_ACCOUNT } from '../../../lib/clients/aws/api.ts';
import { sdkWriter } from '../../../lib/clients/aws/write.ts';
import { FORM_VERSION_ANNOTATION } from '../../../lib/core/model/gate.ts';
import { METRICS, SETTINGS_VARIABLE, SWEEP_SECONDS, WATCH_SECONDS } from '../../../lib/core/settings.ts';
import { Sandbox } from '../../../lib/sandbox/sandbox.ts';
import { json, type SandboxReply } from '../../../lib/sandbox/serve-aws.ts';
import { serve } from '../../../lib/sandbox/serve.ts';
import { startCloud } from '../../bench/fleet-cloud.ts';
import { ACCOUNTS } from '../../bench/fleet-model.ts';
import { environmentFor } from '../../bench/fleet-service.ts';
import { loopbackAws, sqsEvent, startLambda } from '../../e2e/lambda.ts';
import { newStack } from '../../infra/support.ts';
import { ROOT } from '../../support/deploy.ts';
import { startNetwork } from './network.ts';

async function start(name: BundleName, environment: Record<string, string>) {
  const bundle = join(ROOT, 'dist/lambdas', name, 'index.mjs');
  const lambda = await startLambda({ bundle, environment, ...SIZES[name] });
  onTestFinished(lambda.stop);
  return lambda;
}

it.each([
  [undefined, ['aws', 'eks', 'rancher', 'sts'], []],
  [
    ['aws.corp.test', 'eks.corp.test'],
    ['rancher', 'sts'],
    ['aws', 'eks'],
  ],
])("sweeps, and reads a member's cluster, with noProxy %j", async (noProxy, proxied, direct) => {
  const sandbox = new Sandbox({ start: Date.now() });
  sandbox.addCluster({ name: 'prod', account: ACCOUNTS[1] });
  const cloud = await startCloud(sandbox, 'source: both');
  onTestFinished(() => cloud.close());
  const network = await startNetwork(cloud.url);
  const SecretString = JSON.stringify({ url: network.url('rancher'), token: 'token-abc:testing' });
  cloud.intercept = ({ operation }) => (operation === 'GetSecretValue' ? json({ SecretString }) : undefined);
  const environment = {
    ...environmentFor(cloud),
    ...network.env,
    ...proxyVariables({ url: `http://${network.address}`, noProxy }),
    AWS_ENDPOINT_URL_STS: network.url('sts'),
    AWS_ENDPOINT_URL_EKS: network.url('eks'),
  };
  const [sweep, worker] = [await start('sweep', environment), await start('reconcile', environment)];

  expect((await sweep.invoke({})).result).toEqual({ clusters: 1 });
  await worker.invoke(sqsEvent('arn:aws:sqs:us-west-2:123456789012:drift-sync-sweep.fifo', cloud.batches[0]!.messages));

  expect(worker.log()).not.toContain('ERROR');
  expect(JSON.stringify(cloud.items('clusters'))).toContain(`${ACCOUNTS[1]}:cluster/prod`);
  expect(network.routes()).toEqual({ proxied, direct });
});

it('watches for a save after the sweep, and is not failed by a watch that is forbidden', async () => {
  const sandbox = new Sandbox({ start: Date.now() });
  const { rancher } = sandbox.addCluster({ name: 'prod', origin: 'imported' });
  rancher.fenced = true;
  rancher.object.metadata.annotations[FORM_VERSION_ANNOTATION] = '1';
  const cloud = await startCloud(sandbox, 'source: both');
  onTestFinished(() => cloud.close());
  let onWatch = (): SandboxReply | undefined => json({ kind: 'Status', message: 'forbidden' }, 403);
  const served = await serve(sandbox, ({ url }) => (url.searchParams.has('watch') ? onWatch() : undefined));
  onTestFinished(() => served.close());
  const network = await startNetwork(served.url);
  const SecretString = JSON.stringify({ url: network.url('rancher'), token: 'token-abc:testing' });
  cloud.intercept = ({ operation }) => (operation === 'GetSecretValue' ? json({ SecretString }) : undefined);
  const plain = environmentFor(cloud);
  const settings = JSON.stringify({ ...JSON.parse(plain[SETTINGS_VARIABLE]), applyEdits: 'settings' });
  const environment = { ...network.env, ...plain, [SETTINGS_VARIABLE]: settings };
  const sweep = await start('sweep', environment);

  expect((await sweep.invoke({})).result).toEqual({ clusters: 1 });
  expect(sweep.log()).toMatch(/"WARN".*answered 403/);
  expect(sweep.log()).toContain(METRICS.sweeps);

  const batches = cloud.batches.length;
  onWatch = () => void rancher.save(rancher.formUpdate(rancher.openForm()));
  expect((await sweep.invoke({}, SWEEP_SECONDS - WATCH_SECONDS + 3)).result).toEqual({ clusters: 1 });
  const urgent = cloud.batches.slice(batches).filter((batch) => JSON.stringify(batch).includes('urgent'));
  expect(urgent).toMatchObject([{ messages: [{ body: expect.stringContaining(rancher.object.metadata.name) }] }]);
  expect(network.routes()).toEqual({ proxied: ['rancher'], direct: [] });
});

describe("with the proxy's login in a secret", () => {
  const LOGIN = { username: 'CORP\\ann', password: 'hunter2 %41/@:é' };

  async function startSweep(secretsManager?: string) {
    const cloud = await startCloud(new Sandbox({ start: Date.now() }), 'source: both');
    onTestFinished(() => cloud.close());
    const network = await startNetwork(cloud.url);
    const secrets = { proxy: JSON.stringify(LOGIN) as string | undefined, reads: 0 };
    const rancher = JSON.stringify({ url: network.url('rancher'), token: 'token-abc:testing' });
    cloud.intercept = ({ operation, input }) => {
      if (operation !== 'GetSecretValue') return undefined;
      if (input.SecretId !== 'ops/proxy') return json({ SecretString: rancher });
      secrets.reads++;
      return secrets.proxy ? json({ SecretString: secrets.proxy }) : json({ __type: 'AccessDeniedException' }, 400);
    };
    const secret = Secret.fromSecretNameV2(newStack(), 'Login', 'ops/proxy');
    const environment = {
      ...environmentFor(cloud),
      ...network.env,
      ...proxyVariables({ url: `http://${network.address}`, secret }),
      AWS_ENDPOINT_URL_SECRETS_MANAGER: secretsManager ?? network.url('secrets'),
    };
    return { network, secrets, sweep: await start('sweep', environment) };
  }

  it('reads it once, around the proxy, and sends all else through', async () => {
    const { network, secrets, sweep } = await startSweep();
    expect((await sweep.invoke({})).result).toEqual({ clusters: 0 });
    expect([...network.logins]).toEqual([`${LOGIN.username}:${LOGIN.password}`]);
    expect([secrets.reads, network.direct]).toEqual([1, ['secrets']]);
    expect(network.proxied).toContain('rancher');
  });

  it('names the secret when the proxy refuses the login, and then takes a new value', async () => {
    const { network, secrets, sweep } = await startSweep();
    network.status = 407;
    const { error } = await sweep.invoke({});
    expect(error).toMatch(/it answered 407.*the secret ops\/proxy/);
    expect(error + sweep.log()).not.toContain('hunter2');
    secrets.proxy = JSON.stringify({ username: 'ann', password: 'new' });
    network.status = 200;
    expect((await sweep.invoke({})).result).toEqual({ clusters: 0 });
    expect([...network.logins].at(-1)).toBe('ann:new');
  });

  it('says that Secrets Manager must be reached without the proxy, if that does not answer', async () => {
    const silent = await serve(new Sandbox(), () => new Promise(() => undefined));
    onTestFinished(() => silent.close());
    const { sweep } = await startSweep(silent.url);
    expect((await sweep.invoke({})).error).toMatch(/ops\/proxy: no answer.*Secrets Manager without the proxy/);
  });

  it.each([
    [undefined, /from the secret ops\/proxy: AccessDeniedException.*without the proxy/],
    ['http://ann:hunter2@proxy', /The secret ops\/proxy must hold \{"username"/],
    ['{"password": "hunter2"}', /The secret ops\/proxy must hold \{"username"/],
  ])('says what is wrong with the value %j, and recovers once that is mended', async (value, message) => {
    const { network, secrets, sweep } = await startSweep();
    secrets.proxy = value;
    const { error } = await sweep.invoke({});
    expect([error, network.proxied]).toEqual([expect.stringMatching(message), []]);
    expect(error + sweep.log()).not.toContain('hunter2');
    secrets.proxy = JSON.stringify(LOGIN);
    expect((await sweep.invoke({})).result).toEqual({ clusters: 0 });
  });
});

it("posts to a webhook through the proxy, and names a proxy that refuses, but not the webhook's path", async () => {
  const posted: string[] = [];
  const targets = [{ id: 'slack-ops', kind: 'slack', secret: 'ops', minHarm: 'info' }];
  const served = await serve(new Sandbox(), ({ url, body }) => {
    if (body.includes('/targets')) return json({ Parameter: { Value: JSON.stringify(targets) } });
    if (url.pathname !== '/dummy-hook') return json({ SecretString: `${network.url('slack')}/dummy-hook` });
    posted.push(JSON.parse(body).text);
    return { status: 200, body: 'ok' };
  });
  onTestFinished(() => served.close());
  const network = await startNetwork(served.url);
  const config: StoredDeliveryConfig = {
    name: 'drift-sync',
    stack: 'DriftSync',
    region: 'us-west-2',
    table: 'drift-sync-state',
    historyDays: 90,
    topicArn: 'arn:aws:sns:us-west-2:123456789012:drift-sync-delivery',
    queues: { incoming: '', outgoing: '', undelivered: '' },
    targetParameters: ['/targets'],
  };
  const deliver = await start('deliver', {
    ...network.env,
    ...loopbackAws(served.url, 'us-west-2', 'deliver'),
    [DELIVERY_VARIABLE]: JSON.stringify(config),
  });
  const trial = async () => (await deliver.invoke({ tryTarget: 'slack-ops' })).result;

  expect(await trial()).toMatchObject({ ok: true });
  network.status = 403;
  expect(await trial()).toEqual({
    ok: false,
    text: expect.stringMatching(
      /^(?!.*dummy-hook).*The proxy \S+ gave no connection to slack.corp.test \(it answered 403/,
    ),
  });
  expect([posted, network.routes()]).toEqual([['[info] A test alert'], { proxied: ['slack'], direct: [] }]);
});

it.each([403, 'hang'] as const)('knows that a write to EKS was not made when the proxy gives %s', async (status) => {
  const network = await startNetwork('http://127.0.0.1:9');
  network.status = status;
  for (const name of ['HTTPS_PROXY', 'AWS_ENDPOINT_URL'] as const) vi.stubEnv(name, network.env[name]);
  vi.stubEnv('NO_PROXY', 'none.test');
  const answer = await sdkWriter({ may: 'settings' }).send({
    op: 'UpdateClusterVersion',
    input: { name: 'prod', version: '1.40' },
    place: { account: OWN_ACCOUNT, region: 'us-west-2' },
    notAfter: Date.now() + 3_600_000,
  });
  expect(answer).toEqual({ is: 'refused', retryable: true, words: expect.stringMatching(/^No connection: /) });
});

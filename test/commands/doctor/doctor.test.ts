import { CloudFormationClient, CreateStackCommand } from '@aws-sdk/client-cloudformation';
import { CloudTrailClient, CreateTrailCommand, StartLoggingCommand } from '@aws-sdk/client-cloudtrail';
import { CreateTopicCommand, SNSClient, SubscribeCommand } from '@aws-sdk/client-sns';
import { CreateQueueCommand, ReceiveMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { iamGuard } from '../../../lib/guards/iam.ts';
import { loadPolicy } from '../../../lib/policy/load.ts';
import { eksError } from '../../../lib/sandbox/serve-aws.ts';
import { liveFleet } from '../../cli/live-fleet.ts';
import { runningService } from '../../cli/running-service.ts';
import { saveFile } from '../../cli/saved.ts';
import EKS_ONLY_GUARD from '../../fixtures/iam-guard-eks-only.json' with { type: 'json' };
import type { CliResult } from '../../support/cli.ts';
import {
  CLUSTERS,
  describeWithServers,
  startMoto,
  startOwnRancher,
  until,
  type Moto,
  type Rancher,
} from '../../support/servers/index.ts';
import { freePort } from '../../support/servers/process.ts';
import { customResource, grant } from '../../support/servers/rancher-objects.ts';

/** The checks by name. Every failure and warning must come with its fix. */
function checksOf({ json, code }: CliResult): Record<string, any> {
  for (const check of json.checks) if (/failed|warning/.test(check.status)) expect(check.fix).toBeTruthy();
  expect(code).toBe(json.checks.some(({ status }: any) => status === 'failed') ? 2 : 0);
  return Object.fromEntries(json.checks.map((check: any) => [check.name, check]));
}

function statuses(result: CliResult) {
  return Object.fromEntries(Object.entries(checksOf(result)).map(([name, { status }]) => [name, status]));
}

describeWithServers('doctor', () => {
  let rancher: Rancher;
  let moto: Moto;
  beforeAll(async () => {
    [rancher, moto] = await Promise.all([startOwnRancher(), startMoto()]);
  });
  afterAll(() => Promise.all([rancher?.stop(), moto?.stop()]));

  const byToken = (token = rancher.token, url = rancher.url) => {
    return ['doctor', '--json', '--rancher-url', url, '--rancher-token', token, '--rancher-ca', saveFile(rancher.ca)];
  };

  it('works with only access to Rancher, changes nothing, and passes nothing that it cannot check', async () => {
    const { add, run } = await liveFleet(rancher);
    const { id } = await add('prod');
    const before = await rancher.getCluster(id);
    expect(statuses(await run(byToken()))).toEqual({
      'rancher-access': 'passed',
      'rancher-address': 'passed',
      'rancher-certificate': 'passed',
      'rancher-token': 'passed',
      'rancher-read': 'passed',
      'rancher-patch': 'passed',
      'rancher-version': 'passed',
      'token-expiry': 'unchecked',
      'managed-fields': 'passed',
      'account-own': 'passed',
      clusters: 'passed',
      policy: 'unchecked',
      sweep: 'unchecked',
      subscriptions: 'unchecked',
      trail: 'unchecked',
      'rancher-principals': 'unchecked',
      gate: 'warning',
      protection: 'unchecked',
      'iam-guard': 'unchecked',
    });
    expect(await rancher.getCluster(id)).toEqual(before);
  });

  it('finds the one broken step on the way to Rancher, and shows no token', async () => {
    const { add, run } = await liveFleet(rancher);
    await add('prod');
    const { nobody } = rancher.users;
    const failures = async (args: string[]) => {
      const result = await run(args);
      expect(result.stdout + result.stderr).not.toContain(args[5]!.split(':')[1]);
      expect(statuses(result)['rancher-patch']).not.toBe('passed');
      return Object.values(checksOf(result)).flatMap(({ name, status }) => (status === 'failed' ? name : []));
    };
    expect(await failures(byToken('token-abcde:two words'))).toEqual(['rancher-access']);
    expect(await failures(byToken(undefined, `https://127.0.0.1:${await freePort()}`))).toEqual(['rancher-address']);
    expect(await failures(byToken().slice(0, -2))).toEqual(['rancher-certificate']);
    expect(await failures(byToken('token-abcde:0a1b2c3d'))).toEqual(['rancher-token']);
    expect(await failures(byToken(nobody.token))).toEqual(['rancher-read']);

    const reading = [{ apiGroups: ['management.cattle.io'], resources: ['clusters'], verbs: ['get', 'list'] }];
    await rancher.apply(...grant('reader', reading, { kind: 'User', name: nobody.name }));
    await until('the grant', async () => (await rancher.request('GET', CLUSTERS, undefined, nobody)).status === 200);
    expect(await failures(byToken(nobody.token))).toEqual(['rancher-patch']);
  });

  it('does not pass a certificate that the kubeconfig skips', async () => {
    const { run } = await liveFleet(rancher);
    const cluster = { server: rancher.apiUrl, 'insecure-skip-tls-verify': true };
    const config = {
      clusters: [{ name: 'a', cluster }],
      users: [{ name: 'a', user: { token: rancher.token } }],
      contexts: [{ name: 'a', context: { cluster: 'a', user: 'a' } }],
      'current-context': 'a',
    };
    const result = await run(['doctor', '--json', '--kubeconfig', saveFile(JSON.stringify(config))]);
    expect(statuses(result)).toMatchObject({ 'rancher-certificate': 'unchecked', 'rancher-token': 'passed' });
  });

  it('names a denied AWS call, an invalid policy and a guard that only warns, as text', async () => {
    const denied = eksError('AccessDeniedException', 403, 'no\u001b[2J');
    const { add, run, policy } = await liveFleet(rancher, ({ url }) =>
      url.pathname.endsWith('/updates') ? denied : undefined,
    );
    await add('prod');
    const { stdout, code } = await run([...byToken().toSpliced(1, 1), ...policy('source: asw')]);
    expect(code).toBe(2);
    expect(stdout).toMatch(/failed +clusters .*\n +- prod \(c-00001\): ListUpdates failed.*no\\u001b\[2J\n +Fix: /);
    expect(stdout).toMatch(/failed +policy .*\n +- line 1: /);
  });

  it('checks a stack, before and after it is mended, and sends a test alert', async () => {
    const { settings: bare, fleet, watch, catchUp } = await runningService(rancher, 'source: aws', { moto });
    const [sns, sqs, ssm] = [
      new SNSClient(moto.clientConfig),
      new SQSClient(moto.clientConfig),
      new SSMClient(moto.clientConfig),
    ];
    const topicArn = (await sns.send(new CreateTopicCommand({ Name: 'unsubscribed' }))).TopicArn!;
    const principals = ['arn:aws:iam::123456789012:user/rancher'];
    const settings = {
      ...bare!,
      topicArn,
      rancherPrincipals: principals,
      members: { accountParameters: ['/accounts'], roleName: 'reader', externalId: 'hub' },
      iamGuard: { parameter: '/guard', principals },
    };
    const template = {
      Resources: { Topic: { Type: 'AWS::SNS::Topic', Properties: { TopicName: 'unused' } } },
      Outputs: { Settings: { Value: JSON.stringify(settings) } },
    };
    const creation = new CreateStackCommand({ StackName: 'Full', TemplateBody: JSON.stringify(template) });
    await new CloudFormationClient(moto.clientConfig).send(creation);
    const guardFor = (policy: string) => {
      const Value = JSON.stringify(iamGuard(loadPolicy(policy).policy).document);
      return ssm.send(new PutParameterCommand({ Name: '/guard', Value, Type: 'String', Overwrite: true }));
    };
    await ssm.send(new PutParameterCommand({ Name: '/guard', Value: JSON.stringify(EKS_ONLY_GUARD), Type: 'String' }));
    await ssm.send(new PutParameterCommand({ Name: '/accounts', Value: '["111122223333"]', Type: 'String' }));
    const signed = { authorization: 'AWS4-HMAC-SHA256 Credential=testing/20260101/us-east-1/s3/aws4_request' };
    await fetch(`${moto.url}/trail-logs`, { method: 'PUT', headers: signed });
    const trails = new CloudTrailClient(moto.clientConfig);
    await trails.send(new CreateTrailCommand({ Name: 'audit', S3BucketName: 'trail-logs' }));
    const doctor = (env = {}, ...flags: string[]) =>
      fleet.run(['doctor', '--json', '--stack', 'Full', '--local', ...flags], { env: { ...moto.env, ...env } });

    const down = `http://127.0.0.1:${await freePort()}`;
    expect(statuses(await doctor({ AWS_ENDPOINT_URL_STS: down }))).toMatchObject({
      'account-own': 'passed',
      'account-111122223333': 'failed',
      sweep: 'failed',
      subscriptions: 'failed',
      'trail-us-west-2': 'warning',
      'iam-guard': 'warning',
    });

    const { QueueUrl } = await sqs.send(new CreateQueueCommand({ QueueName: 'alerts' }));
    const Endpoint = `arn:aws:sqs:${moto.region}:${moto.account}:alerts`;
    await sns.send(new SubscribeCommand({ TopicArn: topicArn, Protocol: 'sqs', Endpoint }));
    await trails.send(new StartLoggingCommand({ Name: 'audit' }));
    await guardFor('source: aws');
    await catchUp();
    await watch();
    const others = Object.entries(statuses(await doctor({}, '--test-alert'))).filter(([, one]) => one !== 'passed');
    expect(Object.fromEntries(others)).toEqual({
      gate: 'warning',
      'token-expiry': 'unchecked',
      'trail-members': 'unchecked',
    });
    expect((await sqs.send(new ReceiveMessageCommand({ QueueUrl }))).Messages?.[0]?.Body).toContain('A test alert');

    const hadReadGap = await doctor({ AWS_ENDPOINT_URL_SNS: down, AWS_ENDPOINT_URL_CLOUDTRAIL: down }, '--test-alert');
    expect(statuses(hadReadGap)).toMatchObject({
      subscriptions: 'unchecked',
      'trail-us-west-2': 'unchecked',
      'test-alert': 'failed',
    });
  });

  it('lists what leaving would leave behind', async () => {
    const policy = 'rules: [{fields: [tags], source: rancher, grace: forever}]';
    const { run, tag, roll, watch, catchUp, fleet } = await runningService(rancher, policy);
    await catchUp();
    tag({ team: 'data' });
    roll();
    await watch(5);
    const checks = checksOf(await run(['doctor', '--leaving', '--json', ...fleet.policy('source: both')]));
    expect(checks.blanks.items).toContain('prod (c-00001): nodeGroups[workers].launchTemplate');
    expect(checks.pending.items).toEqual(['prod (c-00001): tags.team is to go back to platform']);
  });

  it('repairs stale managedFields and keeps their owners, but not during a pause', async () => {
    const { fleet, ports, id } = await runningService(rancher, 'source: both');
    // Any write by Rancher's loops would erase the stale entries, so they stand still.
    const run = (args: string[]) => fleet.run([...args, ...ports.flags]);
    const apply = (version: string, manager: string, query = '') => {
      const metadata = { name: id, labels: { [manager]: 'yes' } };
      const path = `${CLUSTERS.replace('v3', version)}/${id}?fieldManager=${manager}${query}`;
      const body = { apiVersion: `management.cattle.io/${version}`, kind: 'Cluster', metadata };
      return rancher.request('PATCH', path, body, { contentType: 'application/apply-patch+yaml' });
    };
    await rancher.apply(customResource('Cluster', ['v3', 'v2']));
    await until('the old version', async () => (await apply('v2', 'argocd')).status === 200);
    await rancher.apply(customResource('Cluster'));
    await until('its removal', async () => (await rancher.request('GET', CLUSTERS.replace('v3', 'v2'))).status === 404);
    // The handler of the other version learns of it a moment later.
    await until('the stale entry to bite', async () => (await apply('v3', 'flux', '&dryRun=All')).status === 500);
    expect((await apply('v3', 'flux')).status).toBe(500);
    const before = await rancher.getCluster(id);
    const check = async (...flags: string[]) => checksOf(await run(['doctor', '--json', ...flags]))['managed-fields'];

    expect(await check()).toMatchObject({ status: 'failed', items: ['prod (c-00001)'] });
    await run(['pause', 'prod', '--reason', 'upgrade', '--for', '1h']);
    expect(await check('--repair')).toMatchObject({ status: 'failed', items: [expect.stringContaining('paused')] });
    await run(['resume', 'prod']);
    expect(await check('--repair')).toMatchObject({ status: 'passed', text: 'Repaired 1 of 1 Cluster.' });

    const after = await rancher.getCluster(id);
    const owners = ({ metadata }: any) => metadata.managedFields.map((one: any) => [one.manager, one.fieldsV1]);
    expect([after.spec, owners(after)]).toEqual([before.spec, owners(before)]);
    expect((await apply('v3', 'flux')).status).toBe(200);
  });
});

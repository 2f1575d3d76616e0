/** The bundled delivery function, deployed to moto, between the real publisher and mocks of PagerDuty and Slack. */
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { PublishCommand, SNSClient, SubscribeCommand } from '@aws-sdk/client-sns';
import {
  CreateQueueCommand,
  DeleteMessageCommand,
  ReceiveMessageCommand,
  SendMessageCommand,
  SQSClient,
} from '@aws-sdk/client-sqs';
import { afterAll, beforeAll, beforeEach, expect, it, vi } from 'vitest';
import { emailTopic, type DeliveryConfig } from '../../lib/alerts/delivery/config.ts';
import { snsPublisher } from '../../lib/alerts/sns.ts';
import { checkSubscriptions, tryTargets } from '../../lib/commands/doctor/alerts.ts';
import type { Alert } from '../../lib/core/model/alert.ts';
import { Sandbox } from '../../lib/sandbox/sandbox.ts';
import { alarm, step } from '../alerts/delivery/support.ts';
import { pagerDutyEvent, slackPayload } from '../alerts/delivery/vendor-specs.ts';
import { statementsOf } from '../infra/support.ts';
import { deploy, motoRequest, ROOT, type Deployment } from '../support/deploy.ts';
import { startMoto, type Moto } from '../support/servers/index.ts';
import { startGateway } from './gateway.ts';
import { accessOf, isGranted, resolver } from './grants.ts';
import { loopbackAws, startLambda, type Lambda } from './lambda.ts';
import { GetParameterCommand, SSMClient } from '@aws-sdk/client-ssm';

const KEY = '0123456789abcdef0123456789abcdef';
const HOOK = '/services/T0/B0/dummy-hook';
const PAGER = '/v2/enqueue';

type Answer = { status: number; headers?: Record<string, string>; body?: string } | 'hang up';
let moto: Moto, deployment: Deployment, config: DeliveryConfig, deliver: Lambda, mock: string;
let gateway: Awaited<ReturnType<typeof startGateway>>, sqs: SQSClient, sns: SNSClient;
let publish: (alert: Alert) => Promise<void>;
let answers: Record<string, Answer[]>, events: any[], messages: any[];
const stops: (() => unknown)[] = [];
const queueArn = (url: string) => `arn:aws:sqs:${moto.region}:${moto.account}:${url.split('/').at(-1)}`;

/** PagerDuty, Slack, and Lambda's Invoke. */
async function answerTo(request: IncomingMessage, response: ServerResponse) {
  const body = JSON.parse(await text(request));
  if (request.url === '/2015-03-31/functions/drift-sync-deliver/invocations')
    return void response.end(JSON.stringify((await invoke(body)).result));
  const answer = answers[request.url!]?.shift();
  if (answer === 'hang up') return void request.socket.destroy();
  if (answer) return void response.writeHead(answer.status, answer.headers).end(answer.body);
  if (request.url === PAGER) events.push(pagerDutyEvent.parse(body));
  if (request.url === HOOK) messages.push(slackPayload.parse(body));
  response.writeHead(request.url === PAGER ? 202 : 200).end('ok');
}
const server = createServer((request, response) => void answerTo(request, response));

let last: Promise<unknown> = Promise.resolve();
/** One at a time, as a process of Lambda's takes them. */
function invoke(event: unknown) {
  const invocation = last.then(() => deliver.invoke(event));
  last = invocation;
  return invocation;
}

/** Hands each message that is ready to `isDone`, and deletes it if so. */
async function drain(QueueUrl: string, isDone: (record: any) => unknown = () => true) {
  const bodies: string[] = [];
  for (;;) {
    const { Messages } = await sqs.send(new ReceiveMessageCommand({ QueueUrl, MessageSystemAttributeNames: ['All'] }));
    if (!Messages?.[0]) return bodies;
    const { MessageId: messageId, Body: body = '', ReceiptHandle, Attributes: attributes } = Messages[0];
    bodies.push(body);
    const record = { messageId, body, attributes, receiptHandle: ReceiptHandle, eventSourceARN: queueArn(QueueUrl) };
    if (await isDone(record)) await sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle }));
  }
}

async function work() {
  for (const url of [config.queues.incoming, config.queues.outgoing]) {
    await drain(url, async (record) => (await invoke({ Records: [record] })).result.batchItemFailures.length === 0);
  }
}

/** The waits that the function has asked of SQS, which the test ends by hand. */
let waits: { seconds: number; end: () => Promise<unknown> }[];
async function endWaits() {
  const ended = waits.splice(0);
  for (const { end } of ended) await end();
  await work();
  return ended.map(({ seconds }) => seconds);
}

const raise = (message: object) =>
  sns.send(new PublishCommand({ TopicArn: config.topicArn, Message: JSON.stringify(message) }));
const actions = () => events.map((event) => `${event.event_action} ${event.dedup_key}`);
const titles = () => messages.map((message) => message.text);
const incident = (id: string, more: Partial<Alert> = {}) =>
  [step(1, 'critical'), step(2, 'ended', 'critical')].map((alert, index) => ({
    ...alert,
    id: `${id}.${index + 1}`,
    incidents: [{ ...alert.incidents[0]!, key: id }],
    ...more,
  })) as [Alert, Alert];

beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  mock = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  moto = await startMoto();
  stops.push(moto.stop, () => server.close());
  const context = {
    pagerDuty: JSON.stringify({ name: 'on-call', secret: 'ops/pagerduty', endpoint: mock + PAGER }),
    slack: 'ops',
    emails: JSON.stringify({ address: 'data@example.com', clusters: { id: 'c-data' }, minHarm: 'critical' }),
  };
  deployment = await deploy(moto, context, ({ Resources }) => {
    // moto would poll the queues itself, and try to run the function in Docker.
    // Nor can it take a template of over 50 KB, so what it would skip is left out too.
    for (const [id, resource] of Object.entries(Resources)) {
      delete resource.Metadata;
      if (/EventSourceMapping|CloudWatch/.test(resource.Type)) delete Resources[id];
    }
  });
  const { Environment } = await motoRequest(moto, 'lambda', '/2015-03-31/functions/drift-sync-deliver/configuration');
  const stored = JSON.parse(Environment.Variables.DRIFT_SYNC_DELIVERY);
  const list = await new SSMClient(moto.clientConfig).send(
    new GetParameterCommand({ Name: stored.targetParameters[0] }),
  );
  config = { ...stored, targets: JSON.parse(list.Parameter!.Value!) };
  [sqs, sns] = [new SQSClient(moto.clientConfig), new SNSClient(moto.clientConfig)];
  publish = snsPublisher(sns, deployment.settings);

  const secrets = new SecretsManagerClient(moto.clientConfig);
  await secrets.send(new CreateSecretCommand({ Name: 'ops/pagerduty', SecretString: `{"routing_key": "${KEY} "}` }));
  await secrets.send(new CreateSecretCommand({ Name: 'ops', SecretBinary: Buffer.from(`${mock}${HOOK}\n`) }));
  const subscription = { Protocol: 'sqs', Endpoint: queueArn(config.queues.incoming) };
  await sns.send(
    new SubscribeCommand({ TopicArn: config.topicArn, ...subscription, Attributes: { RawMessageDelivery: 'true' } }),
  );

  gateway = await startGateway(new Sandbox({ start: Date.now() }), moto);
  gateway.faults.push(({ operation, input }) => {
    const key = ['DelaySeconds', 'VisibilityTimeout'].find((name) => name in input);
    if (!key) return undefined;
    const headers = { 'x-amz-target': `AmazonSQS.${operation}`, 'content-type': 'application/x-amz-json-1.0' };
    const body = JSON.stringify({ ...input, [key]: 0 });
    const end = () => motoRequest(moto, 'sqs', '/', { method: 'POST', headers, body });
    waits.push({ seconds: input[key], end });
    const MD5OfMessageBody = createHash('md5')
      .update(input.MessageBody ?? '')
      .digest('hex');
    return {
      status: 200,
      headers: { 'content-type': headers['content-type'] },
      body: JSON.stringify({ MD5OfMessageBody }),
    };
  });
  const environment = { ...Environment.Variables, ...loopbackAws(gateway.url, moto.region, 'deliver') };
  deliver = await startLambda({
    bundle: join(ROOT, 'dist/lambdas/deliver/index.mjs'),
    environment,
    memory: 256,
    timeout: 45,
  });
  stops.push(deliver.stop, () => gateway.close());
});
beforeEach(() => {
  [answers, events, messages, waits] = [{}, [], [], []];
});
afterAll(async () => {
  vi.unstubAllEnvs();
  for (const stop of stops.reverse()) await stop();
});

it("has doctor try each target, and leaves PagerDuty's test resolved", async () => {
  vi.stubEnv('AWS_ENDPOINT_URL_LAMBDA', mock);
  vi.stubEnv('AWS_ENDPOINT_URL_SNS', moto.url);
  vi.stubEnv('AWS_ENDPOINT_URL_SSM', moto.url);
  expect(await tryTargets(deployment.settings)).toMatchObject([
    { name: 'test-pagerduty-on-call', status: 'passed', text: expect.stringContaining('and then its resolve') },
    { name: 'test-slack-ops', status: 'passed' },
    { status: 'failed', text: expect.stringContaining('No subscription') },
  ]);
  expect(await endWaits()).toEqual([60]);
  expect(events.map((event) => event.event_action)).toEqual(['trigger', 'resolve', 'resolve']);
  expect(titles()).toEqual(['[info] A test alert']);
  expect(await checkSubscriptions(deployment.settings)).toMatchObject({
    status: 'warning',
    items: [expect.stringMatching(/delivery-email-\w+ has no subscription/)],
  });
});

it('keeps an alert for an address until it is confirmed', async () => {
  await publish(incident('c-data', { cluster: { id: 'c-data', name: 'data' } })[0]);
  await work();
  expect([actions(), titles().length]).toEqual([['trigger c-data'], 1]);
  const { QueueUrl = '' } = await sqs.send(new CreateQueueCommand({ QueueName: 'mailbox' }));
  const TopicArn = emailTopic(config.topicArn, config.targets[2]!.id);
  await sns.send(new SubscribeCommand({ TopicArn, Protocol: 'sqs', Endpoint: queueArn(QueueUrl) }));
  expect(await endWaits()).toEqual([5]);
  expect((await drain(QueueUrl)).map((body) => JSON.parse(body).Subject)).toEqual(['[critical] prod: critical']);
});

it('waits as long as PagerDuty asks, in order, and does not hold up Slack', async () => {
  answers[PAGER] = [{ status: 429, headers: { 'retry-after': '47' } }, 'hang up', { status: 503, body: KEY }];
  for (const alert of incident('c-slow')) await publish(alert);
  await work();
  expect([actions(), titles()]).toEqual([[], ['[critical] prod: critical', '[all clear] prod: ended']]);
  expect([await endWaits(), await endWaits(), await endWaits()]).toEqual([[47], [10], [20]]);
  expect(actions()).toEqual(['trigger c-slow', 'resolve c-slow']);
});

it('sends no trigger that comes after its resolve', async () => {
  for (const alert of incident('c-late').reverse()) await publish(alert);
  await work();
  expect(actions()).toEqual(['resolve c-late']);
  expect(await endWaits()).toEqual([600]);
  expect(titles()).toEqual(['[all clear] prod: ended', expect.stringMatching(/^\[digest\].*superseded/)]);
});

it('pages though the main topic refuses the alert, and once though it is published again', async () => {
  const broken = { ...deployment.settings, topicArn: `${deployment.settings.topicArn}-gone` };
  const [alert] = incident('c-twice');
  await expect(snsPublisher(sns, broken)(alert)).rejects.toThrow(/Cannot publish to .*-gone/);
  await work();
  expect(actions()).toEqual(['trigger c-twice']);
  await publish(alert);
  await work();
  expect([actions().length, titles().length]).toEqual([1, 1]);
});

it('triggers and resolves an alarm', async () => {
  await raise(alarm('no-sweep', 'OK', 'ALARM'));
  await raise(alarm('no-sweep', 'ALARM', 'OK', 1));
  await work();
  expect(actions()).toEqual(
    ['trigger', 'resolve'].map((it) => `${it} alarm.drift-sync-no-sweep.123456789012.us-west-2`),
  );
});

it('makes a dead letter of what a target refuses, but not of the alarm about that', async () => {
  answers[HOOK] = [
    { status: 404, body: 'no_service' },
    { status: 302, headers: { location: mock + HOOK } },
  ];
  await publish(incident('c-refused')[0]);
  await raise(alarm('undelivered', 'OK', 'ALARM'));
  await work();
  const dead = (await drain(config.queues.undelivered)).map((body) => JSON.parse(body));
  expect(dead).toMatchObject([{ target: 'slack-ops', alert: { id: 'c-refused.1' } }]);
  expect([actions(), titles(), answers[HOOK], waits]).toEqual([['trigger c-refused'], [], [], []]);
  expect(deliver.log()).toContain('Slack answered HTTP 404 (no_service).');
});

it('keeps a dead letter that is moved back at once, and refused again', async () => {
  answers[HOOK] = [{ status: 404 }, { status: 404 }];
  await publish(incident('c-again')[0]);
  await work();
  const moveBack = ({ body, attributes: { MessageGroupId, MessageDeduplicationId } }: any) => {
    const message = { MessageBody: body, MessageGroupId, MessageDeduplicationId };
    return sqs.send(new SendMessageCommand({ QueueUrl: config.queues.outgoing, ...message }));
  };
  const moved = await drain(config.queues.undelivered, moveBack);
  await work();
  expect([moved.length, answers[HOOK], await drain(config.queues.undelivered)]).toEqual([1, [], moved]);
  // SQS remembers the id of a deleted message for 5 minutes, and moto does not.
  const sent = gateway.calls.filter(({ input }) => input.MessageBody === moved[0]);
  expect([sent.length, new Set(sent.map(({ input }) => input.MessageDeduplicationId)).size]).toEqual([3, 3]);
});

it('has logged no secret, and has used exactly the actions that it is granted', () => {
  expect(deliver.log() + JSON.stringify(deployment)).not.toMatch(new RegExp(`${KEY}|dummy-hook`));
  const statements = statementsOf(deployment.template, 'deliver').map((one) => ({ ...one, Condition: undefined }));
  const resolve = resolver(deployment.template, moto.account, moto.region);
  const used = gateway.calls.map(accessOf);
  expect(used.filter((access) => !isGranted(access, statements, resolve))).toEqual([]);
  const written = gateway.calls.filter(({ operation }) => operation === 'PutItem').map(({ input }) => input.Item.pk.S);
  expect(new Set(written.map((key) => key.split('#')[0]))).toEqual(new Set(['delivery']));
  const byLambda = /^logs:|^sqs:(DeleteMessage|GetQueueAttributes|ReceiveMessage)$/;
  const granted = statements.flatMap(({ Action }) => Action).filter((action) => !byLambda.test(action));
  expect(new Set(used.map(({ action }) => action))).toEqual(new Set(granted));
});

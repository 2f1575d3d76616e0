/** The step that sends a test alert through both kinds of SNS filter. */
import { SNSClient, SubscribeCommand, UnsubscribeCommand } from '@aws-sdk/client-sns';
import { CreateQueueCommand, DeleteQueueCommand, ReceiveMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { CLIENT_DEFAULTS } from '../../lib/clients/aws/client.ts';
import type { Alert } from '../../lib/core/model/alert.ts';
import { partitionOf } from '../../lib/core/model/arn.ts';
import type { Settings } from '../../lib/core/settings.ts';
import { parseJson } from '../../lib/core/util/text.ts';
import type { Stack } from './cluster.ts';
import { TimedOut, type Run } from './run.ts';

/** By scope. The test alert counts as a critical all-clear. */
const FILTERS = { MessageAttributes: { harm: ['critical'] }, MessageBody: { clears: ['critical'] } };

/** Returns a function that tells whether a test alert has arrived. */
async function subscribe(scope: string, filter: object, settings: Settings, run: Run): Promise<() => Promise<boolean>> {
  const { region, account, topicArn: TopicArn } = settings;
  const [sqs, sns] = [new SQSClient({ ...CLIENT_DEFAULTS, region }), new SNSClient({ ...CLIENT_DEFAULTS, region })];
  const QueueName = `drift-sync-acceptance-${run.id}-${scope}`;
  const Endpoint = `arn:${partitionOf(region)}:sqs:${region}:${account}:${QueueName}`;
  const statement = {
    Effect: 'Allow',
    Principal: { Service: 'sns.amazonaws.com' },
    Action: 'sqs:SendMessage',
    Resource: Endpoint,
    Condition: { ArnEquals: { 'aws:SourceArn': TopicArn } },
  };
  const Policy = JSON.stringify({ Version: '2012-10-17', Statement: [statement] });
  const { QueueUrl } = await sqs.send(new CreateQueueCommand({ QueueName, Attributes: { Policy } }));
  run.onCleanUp(`delete the queue ${QueueName}`, () => sqs.send(new DeleteQueueCommand({ QueueUrl })));

  const Attributes = { RawMessageDelivery: 'true', FilterPolicyScope: scope, FilterPolicy: JSON.stringify(filter) };
  const { SubscriptionArn } = await sns.send(
    new SubscribeCommand({ TopicArn, Protocol: 'sqs', Endpoint, Attributes, ReturnSubscriptionArn: true }),
  );
  run.onCleanUp(`unsubscribe ${SubscriptionArn}`, () => sns.send(new UnsubscribeCommand({ SubscriptionArn })));

  return async () => {
    const { Messages = [] } = await sqs.send(new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10 }));
    return Messages.some(({ Body = '' }) => (parseJson(Body) as Alert | undefined)?.kind === 'test');
  };
}

export async function filters({ settings, perform }: Stack, run: Run): Promise<string> {
  const empty = new Map<string, () => Promise<boolean>>();
  for (const [scope, filter] of Object.entries(FILTERS))
    empty.set(scope, await subscribe(scope, filter, settings, run));

  async function sendAndReceive(): Promise<void> {
    const checks = await perform('doctor', { testAlert: true });
    const failed = checks.filter(({ name, status }) => name.startsWith('test-') && status === 'failed');
    if (failed.length > 0) throw new Error(failed.map(({ name, text }) => `${name}: ${text}`).join(' '));
    await run.until(async () => {
      for (const [scope, hasAlert] of empty) if (await hasAlert()) empty.delete(scope);
      return [...empty.keys()].map((scope) => `the test alert to pass the filter on ${scope}`);
    });
  }

  // A new filter can take 15 minutes to apply, which is the default time-out.
  await sendAndReceive().catch((error: unknown) =>
    error instanceof TimedOut ? sendAndReceive() : Promise.reject(error),
  );
  return 'The test alert passed a filter on attributes, and one on the body.';
}

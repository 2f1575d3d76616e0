/** Runs for each message of delivery's two queues, and when `doctor` tries a target. */
import { BatchProcessor, EventType, processPartialResponse } from '@aws-lambda-powertools/batch';
import { Logger } from '@aws-lambda-powertools/logger';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { SNSClient } from '@aws-sdk/client-sns';
import { SQSClient } from '@aws-sdk/client-sqs';
import type { SQSEvent, SQSRecord } from 'aws-lambda';
import { channels } from '../lib/alerts/delivery/channels.ts';
import { DELIVERY_VARIABLE } from '../lib/alerts/delivery/config.ts';
import { dispatch } from '../lib/alerts/delivery/dispatch.ts';
import { parseIncoming, parseJob } from '../lib/alerts/delivery/messages.ts';
import type { DeliveryPorts } from '../lib/alerts/delivery/ports.ts';
import { deliveryQueues } from '../lib/alerts/delivery/queues.ts';
import { readDeliveryConfig } from '../lib/alerts/delivery/read-config.ts';
import { nextAttempt } from '../lib/alerts/delivery/retry.ts';
import { runJob } from '../lib/alerts/delivery/run-job.ts';
import { tryTarget, type TrialRequest } from '../lib/alerts/delivery/try-target.ts';
import { CLIENT_DEFAULTS } from '../lib/clients/aws/client.ts';
import { DynamoTable } from '../lib/clients/store/dynamo-table.ts';
import { Store } from '../lib/clients/store/store.ts';
import { systemClock } from '../lib/core/util/clock.ts';
import { messageOf } from '../lib/core/util/errors.ts';
import { handlerOf } from './handler.ts';

const config = await readDeliveryConfig(process.env[DELIVERY_VARIABLE]);
const aws = { ...CLIENT_DEFAULTS, region: config.region };
const logger = new Logger({ serviceName: config.name });
const queues = deliveryQueues(new SQSClient({ ...aws, useQueueUrlAsEndpoint: false }), config.queues);
const ports: DeliveryPorts = {
  ...queues,
  ...channels(new SecretsManagerClient(aws), new SNSClient(aws), config.topicArn),
  config,
  clock: systemClock,
  store: new Store(new DynamoTable(new DynamoDBClient(aws), config.table), systemClock, config.historyDays),
  warn: (message) => logger.warn(message),
};

const batch = new BatchProcessor(EventType.SQS);

/** The failure has been logged, and the message comes back after its wait. */
class Postponed extends Error {}

async function takeIncoming({ body }: SQSRecord): Promise<void> {
  const incoming = parseIncoming(body);
  if (!incoming) throw new Error('It is neither an alert nor an alarm.');
  await dispatch(incoming, ports);
}

async function takeJob(record: SQSRecord): Promise<void> {
  const { body, attributes, receiptHandle } = record;
  const job = parseJob(body);
  if (!job) {
    logger.error('A message is not a job');
    return queues.deadLetter(record, 'unreadable');
  }
  const attempt = Number(attributes.ApproximateReceiveCount);
  try {
    await runJob(job, attempt, ports);
  } catch (error) {
    const next = nextAttempt(job, error, attempt, (Date.now() - Number(attributes.SentTimestamp)) / 1000);
    const about = job.task === 'tell' ? job.alert.id : job.task;
    logger.error('A target was not reached', {
      target: job.target,
      about,
      attempt,
      fate: next,
      cause: messageOf(error),
    });
    if (next === 'dead-letter') await queues.deadLetter(record, job.target);
    if (typeof next === 'string') return;
    await queues.postpone(receiptHandle, next.wait);
    throw new Postponed();
  }
}

/** If this throws, the message stays in its queue. */
async function take(record: SQSRecord): Promise<void> {
  try {
    await (record.eventSourceARN.endsWith('.fifo') ? takeJob : takeIncoming)(record);
  } catch (error) {
    if (!(error instanceof Postponed))
      logger.error('A message failed', { messageId: record.messageId, cause: messageOf(error) });
    throw error;
  }
}

/** A batch of jobs has one message, so that a slow target holds up no other. */
export const handler = handlerOf(logger, async (event: SQSEvent | TrialRequest) => {
  if ('tryTarget' in event) return tryTarget(event.tryTarget, ports);
  // A target that is down must not count as a crash of the function.
  return processPartialResponse(event, take, batch, { throwOnFullBatchFailure: false });
});

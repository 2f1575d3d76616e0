import { PublishCommand, type PublishInput, type SNSClient, type Subscription } from '@aws-sdk/client-sns';
import { LRUCache } from 'lru-cache';
import { awsFault } from '../clients/aws/client.ts';
import type { Alert } from '../core/model/alert.ts';
import { isAtLeast, worstOf } from '../core/model/harm.ts';
import type { Settings } from '../core/settings.ts';
import { clip, plain } from '../core/util/text.ts';
import { alertText, chatMessage } from './render.ts';

/** SNS takes 256 KiB with the attributes. An alert that it refused would block those behind it for good. */
const MAX_BYTES = 250_000;
/** For one alert to both topics, including the SDK's retries. An alert that fails stays in the outbox. */
const TIME_OUT = 4000;
const MAX_NAME = 256;
const CUT = 'This alert was too long for SNS, and has been cut.';

function message(alert: Alert): string {
  const json = JSON.stringify(alert);
  const whole = JSON.stringify({
    default: alertText(alert),
    sqs: json,
    lambda: json,
    https: JSON.stringify(chatMessage(alert)),
    // SNS delivers no key that is not a protocol. It does not say whether a filter on the body sees this object or
    // the subscriber's own body, so these are in both.
    harm: alert.harm,
    clears: alert.clears,
  });
  if (Buffer.byteLength(whole) <= MAX_BYTES) return whole;
  const { cluster } = alert;
  const half = <T>(items: T[]): T[] => items.slice(0, Math.floor(items.length / 2));
  return message({
    ...alert,
    title: clip(alert.title, MAX_NAME),
    cluster: cluster && {
      ...cluster,
      name: clip(cluster.name, MAX_NAME),
      region: cluster.region && clip(cluster.region, MAX_NAME),
    },
    text: [...half(alert.text.filter((paragraph) => paragraph !== CUT)), CUT],
    findings: half(alert.findings),
    cleared: half(alert.cleared),
    incidents: alert.incidents.map((one) => ({
      ...one,
      title: one.title && clip(one.title, MAX_NAME),
      fix: undefined,
    })),
    fix: alert.next.length > 0 ? alert.fix : undefined,
    next: half(alert.next),
  });
}

export function mailSubject(title: string): string {
  return clip(plain(title).replace(/[^ -~]/g, '?'), 99);
}

export function isConfirmed({ SubscriptionArn }: Subscription): boolean {
  return !!SubscriptionArn?.startsWith('arn:');
}

/** An incident that falls from critical will end as a warning, so this is its all-clear for a filter on critical. */
function withLoweredHarm(alert: Alert): Alert {
  const lowered = alert.incidents.flatMap(({ harm, was }) => (was && !isAtLeast(harm, was) ? was : []));
  return lowered.length > 0 ? { ...alert, clears: worstOf([alert.clears ?? 'info', ...lowered]) } : alert;
}

/**
 * The attributes for filter policies. An all-clear also has the harm that it ends, so that the same filter matches it.
 */
function attributesOf(alert: Alert): PublishInput['MessageAttributes'] {
  const { kind, outcome, harm, clears = harm, incident } = alert;
  // A shared cause names one cluster, but concerns the subscribers of every other.
  const { name: cluster, account, region } = (alert.shared ? undefined : alert.cluster) ?? {};
  const texts = Object.entries({ kind, outcome, harm, incident, cluster, account, region }).flatMap(([name, value]) =>
    value ? [[name, { DataType: 'String', StringValue: clip(plain(value), MAX_NAME) }] as const] : [],
  );
  const both = { DataType: 'String.Array', StringValue: JSON.stringify([harm, clears]) };
  return { ...Object.fromEntries(texts), ...(!isAtLeast(harm, clears) && { harm: both }) };
}

/** One publish for every protocol: text by default, JSON for SQS and Lambda, and Amazon Q's format over HTTPS. */
export function publishInput(given: Alert, topicArn: string): PublishInput {
  const alert = withLoweredHarm(given);
  return {
    TopicArn: topicArn,
    Subject: mailSubject(`[${alert.harm}] ${alert.title}`),
    MessageStructure: 'json',
    Message: message(alert),
    MessageAttributes: attributesOf(alert),
  };
}

export function snsPublisher(
  client: SNSClient,
  topics: Pick<Settings, 'topicArn' | 'delivery'>,
): (alert: Alert) => Promise<void> {
  // An alert that one topic refuses is tried again as a whole, and the other topic should not get it each time.
  const sent = new LRUCache<string, true>({ max: 1000 });
  const publish = async ({ id, time }: Alert, input: PublishInput, abortSignal: AbortSignal): Promise<void> => {
    const key = `${id} ${time} ${input.TopicArn}`;
    if (sent.has(key)) return;
    try {
      const { MessageId } = await client.send(new PublishCommand(input), { abortSignal });
      if (!MessageId) throw new Error('The reply has no message id.');
      sent.set(key, true);
    } catch (error) {
      throw awsFault(`publish to ${input.TopicArn}`, error);
    }
  };
  return async (alert) => {
    const input = publishInput(alert, topics.topicArn);
    const { sqs: json } = JSON.parse(input.Message ?? '') as { sqs: string };
    const timeUp = AbortSignal.timeout(TIME_OUT);
    // Side by side, so that a fault of the user's own topic does not keep an alert from the pager.
    const outcomes = await Promise.allSettled([
      publish(alert, input, timeUp),
      ...(topics.delivery ? [publish(alert, { TopicArn: topics.delivery.topicArn, Message: json }, timeUp)] : []),
    ]);
    for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
  };
}

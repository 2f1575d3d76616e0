/** Whether alerts reach anyone: the topics' subscriptions, and the tests of `--test-alert`. */
import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { paginateListSubscriptionsByTopic, SNSClient, type Subscription } from '@aws-sdk/client-sns';
import { emailTopic } from '../../alerts/delivery/config.ts';
import { readTargets } from '../../alerts/delivery/read-config.ts';
import type { Trial, TrialRequest } from '../../alerts/delivery/try-target.ts';
import { isConfirmed } from '../../alerts/sns.ts';
import { CLIENT_DEFAULTS, awsFault } from '../../clients/aws/client.ts';
import { noticeAlert } from '../../core/model/alert.ts';
import { topicsOf, type Settings } from '../../core/settings.ts';
import { messageOf } from '../../core/util/errors.ts';
import { severalAtOnce } from '../../core/util/several-at-once.ts';
import { count, timestamp } from '../../core/util/text.ts';
import { failed, passed, warning, unchecked, type Check, type DoctorContext } from './check.ts';

export interface Topic {
  arn: string;
  subscriptions: Subscription[];
  /** For the topic that feeds the delivery function: how many PagerDuty and Slack targets that has. */
  feeds?: number;
}

const NAME = 'subscriptions';
const CONFIRM = 'Follow the link in the e-mail from SNS. If it has expired, subscribe the address again.';

/** The address of a webhook is often its secret. */
function shown({ Protocol = '', Endpoint }: Subscription): string {
  return Protocol.startsWith('email') ? `${Endpoint}` : `an endpoint over ${Protocol}`;
}

/** The first topic is the main one, which may be left empty when every address has a `minHarm`. */
export function judgeSubscriptions(topics: Topic[]): Check {
  const feed = topics.find(({ feeds }) => feeds !== undefined);
  if (feed && !feed.subscriptions.some(isConfirmed)) {
    const fix = "Subscribe the stack's incoming queue to it again, with raw message delivery.";
    return failed(NAME, `${feed.arn} has no subscription, so alerts reach no target.`, fix);
  }
  const confirmed = topics.flatMap((topic) => (topic === feed ? [] : topic.subscriptions.filter(isConfirmed)));
  const gaps = topics.flatMap(({ arn, subscriptions }, index) =>
    subscriptions.length === 0 && index > 0
      ? `${arn} has no subscription`
      : subscriptions.filter((one) => !isConfirmed(one)).map((one) => `${shown(one)} is not confirmed on ${arn}`),
  );
  if (confirmed.length === 0 && !feed?.feeds) {
    const fix = gaps.length > 0 ? CONFIRM : `Deploy with emails set, or subscribe to ${topics[0]?.arn}.`;
    return failed(NAME, 'No subscription is confirmed, so alerts reach nobody.', fix, gaps);
  }
  const others = feed?.feeds ? `, and ${count(feed.feeds, 'target')} that --test-alert tries` : '';
  const text = `${count(confirmed.length, 'confirmed subscription')}${others}.`;
  return gaps.length > 0 ? warning(NAME, text, CONFIRM, gaps) : passed(NAME, text);
}

export async function checkSubscriptions(settings: Settings): Promise<Check> {
  const { region, delivery } = settings;
  const client = new SNSClient({ ...CLIENT_DEFAULTS, region });
  const topics: Topic[] = [];
  const targets = await readTargets(region, delivery?.targetParameters ?? []);
  const emails = targets.flatMap(({ id, kind }) =>
    delivery && kind === 'email' ? emailTopic(delivery.topicArn, id) : [],
  );
  for (const arn of [...topicsOf(settings), ...emails]) {
    const subscriptions: Subscription[] = [];
    for await (const page of paginateListSubscriptionsByTopic({ client }, { TopicArn: arn })) {
      subscriptions.push(...(page.Subscriptions ?? []));
    }
    const feeds = arn === delivery?.topicArn ? targets.length - emails.length : undefined;
    topics.push({ arn, subscriptions, feeds });
  }
  return judgeSubscriptions(topics);
}

/** Longer than a trial's two calls to a target. */
const TIME_OUT = 30_000;

/** Has the delivery function try each target, with its own role and network. It returns no secret. */
export async function tryTargets({ name, region, delivery }: Settings): Promise<Check[]> {
  const requestHandler = { ...CLIENT_DEFAULTS.requestHandler, requestTimeout: TIME_OUT, socketTimeout: TIME_OUT };
  // A second attempt could page twice.
  const client = new LambdaClient({ ...CLIENT_DEFAULTS, region, requestHandler, maxAttempts: 1 });
  const FunctionName = `${name}-deliver`;
  const tryOne = async ({ id: target }: { id: string }): Promise<Check> => {
    const check = `test-${target}`;
    const request: TrialRequest = { tryTarget: target };
    try {
      const reply = await client.send(new InvokeCommand({ FunctionName, Payload: JSON.stringify(request) }));
      if (reply.FunctionError) return failed(check, `${FunctionName} crashed.`, "Read that function's log.");
      const { ok, text } = JSON.parse(reply.Payload?.transformToString() ?? '') as Trial;
      return ok ? passed(check, text) : failed(check, text, "Check the target's secret, endpoint or subscription.");
    } catch (error) {
      const { message } = awsFault(`invoke ${FunctionName}`, error);
      return failed(check, message, 'You need lambda:InvokeFunction on it.');
    }
  };
  return severalAtOnce(4, await readTargets(region, delivery?.targetParameters ?? []), tryOne);
}

/** It has `clears: 'critical'`, so it reaches addresses with any `minHarm`, but pages nobody. */
export async function sendTestAlert({ ports, settings }: DoctorContext): Promise<Check> {
  const name = 'test-alert';
  const now = ports.clock.now();
  const notice = { title: 'A test alert', text: ['Someone ran `drift-sync doctor --test-alert`. Nothing is wrong.'] };
  try {
    await ports.publish(
      noticeAlert(`test.${now}`, timestamp(now), { kind: 'test', harm: 'info', clears: 'critical', ...notice }),
    );
  } catch (error) {
    return failed(name, messageOf(error), "You need sns:Publish on the stack's topics, and the use of their key.");
  }
  return settings
    ? passed(name, 'SNS accepted it. See that it arrives.')
    : unchecked(name, 'Without a stack, alerts are only printed, as this one was.');
}

/** The calls to PagerDuty, Slack and an e-mail target's topic. */
import type { SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { ListSubscriptionsByTopicCommand, PublishCommand, type SNSClient } from '@aws-sdk/client-sns';
import { awsFault } from '../../clients/aws/client.ts';
import { readSecret } from '../../clients/aws/secrets.ts';
import { isConfirmed, mailSubject } from '../sns.ts';
import { emailTopic, type DeliveryTarget } from './config.ts';
import { PAGERDUTY_ENDPOINTS } from './pagerduty.ts';
import type { Channels } from './ports.ts';
import { post } from './post.ts';
import { DeliveryError } from './retry.ts';
import { secretValue } from './secret-value.ts';
import { slackMessage } from './slack.ts';
import type { TextMessage } from './text-message.ts';

/** Read for each message, so that a new value takes effect at once. */
async function secretOf(
  client: SecretsManagerClient,
  { kind, secret }: Exclude<DeliveryTarget, { kind: 'email' }>,
): Promise<string> {
  const text = await readSecret(client, secret).catch((error: unknown) => {
    throw awsFault(`read the secret ${secret}`, error);
  });
  if (text !== undefined) return secretValue(kind, text, secret);
  throw new DeliveryError(`The secret ${secret} does not exist or has no value.`, { retryable: true });
}

/** SNS would accept a message for an unconfirmed address, and drop it. */
async function mail(client: SNSClient, TopicArn: string, { title, body, steps }: TextMessage): Promise<void> {
  const fail = (error: unknown): never => {
    throw awsFault(`publish to ${TopicArn}`, error);
  };
  const { Subscriptions = [] } = await client.send(new ListSubscriptionsByTopicCommand({ TopicArn })).catch(fail);
  if (!Subscriptions.some(isConfirmed))
    throw new DeliveryError(`No subscription to ${TopicArn} is confirmed.`, { retryable: true });
  const next = steps.map(({ text, command }) => (command ? `${text}:\n  ${command}` : text));
  const Message = [title, body, ...next].join('\n\n');
  await client.send(new PublishCommand({ TopicArn, Subject: mailSubject(title), Message })).catch(fail);
}

export function channels(secrets: SecretsManagerClient, sns: SNSClient, deliveryTopic: string): Channels {
  return {
    async page(target, event) {
      const { endpoint = 'us' } = target;
      const body = { routing_key: await secretOf(secrets, target), ...event };
      await post('PagerDuty', PAGERDUTY_ENDPOINTS[endpoint] ?? endpoint, body);
    },
    async write(target, message) {
      if (target.kind === 'email') await mail(sns, emailTopic(deliveryTopic, target.id), message);
      else await post('Slack', await secretOf(secrets, target), slackMessage(message));
    },
  };
}

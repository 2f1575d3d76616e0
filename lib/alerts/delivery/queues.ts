/** Delivery's queues in SQS. */
import { createHash } from 'node:crypto';
import { ChangeMessageVisibilityCommand, SendMessageCommand, type SQSClient } from '@aws-sdk/client-sqs';
import type { DeliveryConfig } from './config.ts';
import type { DeliveryPorts } from './ports.ts';

interface DeliveryQueues extends Pick<DeliveryPorts, 'enqueue' | 'enqueueLater'> {
  /** Hides a job, and so its target's later ones, for this long. */
  postpone: (receiptHandle: string, seconds: number) => Promise<void>;
  deadLetter: (message: { messageId: string; body: string }, group: string) => Promise<void>;
}

export function deliveryQueues(client: SQSClient, urls: DeliveryConfig['queues']): DeliveryQueues {
  return {
    async enqueue(job) {
      const MessageBody = JSON.stringify(job);
      const MessageDeduplicationId = createHash('sha256').update(MessageBody).digest('hex');
      const input = { QueueUrl: urls.outgoing, MessageBody, MessageGroupId: job.target, MessageDeduplicationId };
      await client.send(new SendMessageCommand(input));
    },
    // SQS drops a repeated id for 5 minutes. A job that is moved back keeps its body, but gets a new message id.
    async deadLetter({ messageId, body: MessageBody }, MessageGroupId) {
      const input = { QueueUrl: urls.undelivered, MessageBody, MessageGroupId, MessageDeduplicationId: messageId };
      await client.send(new SendMessageCommand(input));
    },
    async enqueueLater(job, DelaySeconds) {
      await client.send(
        new SendMessageCommand({ QueueUrl: urls.incoming, MessageBody: JSON.stringify(job), DelaySeconds }),
      );
    },
    async postpone(ReceiptHandle, VisibilityTimeout) {
      const input = { QueueUrl: urls.outgoing, ReceiptHandle, VisibilityTimeout };
      await client.send(new ChangeMessageVisibilityCommand(input));
    },
  };
}

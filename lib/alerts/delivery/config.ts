/** What a deployment tells its delivery function. It names secrets, and holds none. */
import { z } from 'zod';
import { HARMS } from '../../core/model/harm.ts';

export const DELIVERY_VARIABLE = 'DRIFT_SYNC_DELIVERY';

const patterns = z.array(z.string());
const selector = z
  .object({
    name: patterns,
    id: patterns,
    region: patterns,
    account: patterns,
    labels: z.record(z.string(), patterns),
  })
  .partial();

const common = { id: z.string(), minHarm: z.enum(HARMS), clusters: selector.optional() };
export const targetSchema = z.discriminatedUnion('kind', [
  /** `endpoint` is a URL, or a key of `PAGERDUTY_ENDPOINTS`. */
  z.object({ ...common, kind: z.literal('pagerduty'), secret: z.string(), endpoint: z.string().optional() }),
  z.object({ ...common, kind: z.literal('slack'), secret: z.string() }),
  z.object({ ...common, kind: z.literal('email') }),
]);

export const configSchema = z.object({
  name: z.string(),
  stack: z.string(),
  region: z.string(),
  table: z.string(),
  historyDays: z.number(),
  topicArn: z.string(),
  queues: z.object({ incoming: z.string(), outgoing: z.string(), undelivered: z.string() }),
  /** The SSM parameters that list the targets. */
  targetParameters: z.array(z.string()),
});

export type TargetSelector = z.infer<typeof selector>;
export type DeliveryTarget = z.infer<typeof targetSchema>;
export type StoredDeliveryConfig = z.infer<typeof configSchema>;
export type DeliveryConfig = Omit<StoredDeliveryConfig, 'targetParameters'> & { targets: DeliveryTarget[] };

/** An e-mail target's own topic. Works on the delivery topic's name and on its ARN. */
export function emailTopic(deliveryTopic: string, targetId: string): string {
  return `${deliveryTopic}-${targetId}`;
}

/** Reads what a deploy has stored for the delivery function. */
import { z } from 'zod';
import { readList } from '../../clients/aws/ssm.ts';
import { UsageError } from '../../core/util/errors.ts';
import { configSchema, targetSchema, type DeliveryConfig, type DeliveryTarget } from './config.ts';

function checked<Data>(schema: z.ZodType<Data>, value: unknown): Data {
  const parsed = schema.safeParse(value);
  if (!parsed.success) throw new UsageError(`The delivery settings are invalid: ${z.prettifyError(parsed.error)}`);
  return parsed.data;
}

export async function readTargets(region: string, parameters: string[]): Promise<DeliveryTarget[]> {
  return checked(z.array(targetSchema), await readList(region, parameters));
}

export async function readDeliveryConfig(json: string | undefined): Promise<DeliveryConfig> {
  const { targetParameters, ...config } = checked(configSchema, JSON.parse(json ?? 'null'));
  return { ...config, targets: await readTargets(config.region, targetParameters) };
}

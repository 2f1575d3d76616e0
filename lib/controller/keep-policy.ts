/** Copies the policy that a deploy was given to the parameter that no deploy touches, so that it outlives the prop. */
import type { SSMClient } from '@aws-sdk/client-ssm';
import { readParameter, writeParameter } from '../clients/aws/ssm.ts';
import { deployCompleteParameter, type StoredSettings } from '../core/settings.ts';
import { parsePolicy } from './reconcile/batch-context.ts';

/** A pushed policy is not replaced by an invalid one, nor by that of a deploy which may yet roll back. */
export async function keepDeployedPolicy(
  ssm: SSMClient,
  { name, deployedPolicy, policyParameter }: Pick<StoredSettings, 'name' | 'deployedPolicy' | 'policyParameter'>,
): Promise<void> {
  if (deployedPolicy === undefined) return;
  const [text, copy] = await Promise.all([readParameter(ssm, deployedPolicy), readParameter(ssm, policyParameter)]);
  if (text === undefined || text === copy || 'mistakes' in parsePolicy(text)) return;
  if (await readParameter(ssm, deployCompleteParameter(name))) await writeParameter(ssm, policyParameter, text);
}

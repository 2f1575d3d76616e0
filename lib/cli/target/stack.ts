/** A deployed stack, found through its outputs. */
import { CloudFormationClient, DescribeStacksCommand, type Stack } from '@aws-sdk/client-cloudformation';
import { CLIENT_DEFAULTS } from '../../clients/aws/client.ts';
import { parseSettings, type Settings } from '../../core/settings.ts';
import { messageOf, UsageError } from '../../core/util/errors.ts';
import { oneLine } from '../../core/util/text.ts';
import { DEFAULT_STACK } from '../options.ts';
import type { TargetOptions } from './flags.ts';

async function describeStack(StackName: string, region?: string): Promise<Stack | undefined> {
  const client = new CloudFormationClient({ ...CLIENT_DEFAULTS, region });
  return (await client.send(new DescribeStacksCommand({ StackName }))).Stacks?.[0];
}

/** Also false if the call to AWS fails. */
export async function findsDefaultStack(): Promise<boolean> {
  return !!(await describeStack(DEFAULT_STACK).catch(() => undefined));
}

export async function findStack({ stack = DEFAULT_STACK, region, profile, roleArn }: TargetOptions): Promise<Settings> {
  // If these were only ignored, the command could act on a stack in the wrong account.
  if (profile ?? roleArn) {
    throw new UsageError(
      '--profile and --role-arn are for use without a stack, which has its own access to its accounts. ' +
        'To choose the credentials that reach the stack, set AWS_PROFILE.',
    );
  }
  const described = await describeStack(stack, region).catch((error: unknown) => {
    const advice = 'Check --stack, --region and your AWS credentials, or give --state FILE to work without a stack.';
    throw new UsageError(`Cannot find the stack ${stack}: ${oneLine(messageOf(error))}. ${advice}`);
  });
  const [found, ...more] = (described?.Outputs ?? []).filter((output) => output.OutputValue?.includes('"driftSync":1'));
  if (!found) throw new UsageError(`The stack ${stack} holds no drift-sync deployment. Check --stack.`);
  if (more.length > 0) throw new UsageError(`The stack ${stack} holds several deployments. Give each its own stack.`);
  const { members, ...settings } = parseSettings(found.OutputValue);
  // Only a stack with member accounts needs SSM's client here.
  return members ? (await import('../../clients/aws/ssm.ts')).withAccounts({ ...settings, members }) : settings;
}

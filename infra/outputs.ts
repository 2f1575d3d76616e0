import { CfnOutput, Stack } from 'aws-cdk-lib';
import type { IManagedPolicy, IRole } from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import type { Access, StoredSettings } from '../lib/core/settings.ts';
import type { EmptySecret } from './delivery.ts';

/** The group that the manifest for IAM access binds. */
export const KUBERNETES_GROUP = 'drift-sync';

/** What is left for the user to do after a deploy. */
interface Todo {
  /** There are subscriptions to confirm. */
  emails: boolean;
  targetSecrets: EmptySecret[];
  /** The name of Rancher's secret, if it was created empty. */
  rancherSecret: string | undefined;
}

/** The commands need no shell quoting: each value is checked at synth, or is a name that AWS restricts. */
export function addOutputs(
  scope: Construct,
  settings: StoredSettings,
  { emails, targetSecrets, rancherSecret: emptySecret }: Todo,
  rancherRoles: Record<string, IRole>,
  { viewer, operator, policyPush }: Record<Access | 'policyPush', IManagedPolicy>,
): void {
  const output = (id: string, description: string, value: string): void => {
    new CfnOutput(scope, id, { description, value });
  };
  const command = (words: string): string =>
    `drift-sync ${words} --stack ${settings.stack} --region ${settings.region}`;

  const when = emails || settings.delivery ? 'Run this after any Confirm and Connect step' : 'Run this first';
  if (emails) {
    const confirm = 'Follow the link in the e-mail from SNS';
    output(
      'ConfirmEmailFirst',
      'SNS drops messages to an address that is not confirmed.',
      emptySecret || 'eksCluster' in settings.rancher
        ? `${confirm} before you give access to Rancher, or the first alerts are lost.`
        : `${confirm} now. Sweeps have begun, so then see what you missed: ${command('status')}`,
    );
  }
  for (const { target, name, holds } of targetSecrets) {
    output(
      `Connect${target.replace(/(?:^|-)([a-z])/g, (_, letter: string) => letter.toUpperCase()).replaceAll('-', 'X')}`,
      `Run this before you give access to Rancher. ${target}.txt holds ${holds}.`,
      `aws secretsmanager put-secret-value --secret-id ${name} --secret-string file://${target}.txt --region ${settings.region}`,
    );
  }
  if (emptySecret) {
    output(
      'FillInSecret',
      `${when}. rancher.json holds {"url": "https://...", "token": "..."}, and "ca" for a private CA.`,
      `aws secretsmanager put-secret-value --secret-id ${emptySecret} --secret-string file://rancher.json --region ${settings.region}`,
    );
  }
  if ('eksCluster' in settings.rancher) {
    const { eksCluster, eksRegion } = settings.rancher;
    for (const [id, { roleArn }] of Object.entries(rancherRoles)) {
      output(
        `AccessEntry${id}`,
        `${when}: it lets the role into Rancher's cluster.`,
        `aws eks create-access-entry --cluster-name ${eksCluster} --principal-arn ${roleArn} --kubernetes-groups ${KUBERNETES_GROUP} --region ${eksRegion}`,
      );
    }
  }
  output('Doctor', 'Checks the deployment and its access to Rancher and AWS.', command('doctor'));
  output('Status', 'Shows the clusters that are watched and what has drifted.', command('status'));
  output('PolicyGet', 'Prints the policy.', command('policy get'));
  if (!settings.deployedPolicy) output('PolicyPush', 'Checks and stores a policy.', command('policy push policy.yaml'));
  output('PolicyPushPolicy', 'Attach it to the pipeline that pushes the policy.', policyPush.managedPolicyArn);
  output('ViewerPolicy', 'Attach it to people who may only read.', viewer.managedPolicyArn);
  output('OperatorPolicy', 'Attach it to those on call.', operator.managedPolicyArn);
  output('TopicArn', 'Alerts and alarms are published here.', settings.topicArn);
  output('Settings', 'Read by the drift-sync command.', Stack.of(scope).toJsonString(settings));
}

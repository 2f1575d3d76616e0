/** IAM statements: what reading and writing clusters needs, in the hub's account and in each member's. */
import { Stack, Annotations, ArnFormat } from 'aws-cdk-lib';
import { PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import type { Construct } from 'constructs';
import type { ApplyEdits } from '../lib/core/model/gate.ts';
import type { ApplyEditsOption } from './props.ts';

export const CLUSTER_WRITES_REASON = 'The policy parameter decides which clusters are gated, in any region.';
export const ROLLS_REASON = 'EKS checks that its caller may launch from the template, whatever resources that names.';

/** The settings of UpdateClusterConfig that we never change, and that a condition key can rule out. */
const OTHER_SETTINGS = [
  'authenticationMode',
  'blockStorageEnabled',
  'computeConfigEnabled',
  'controlPlaneEgressMode',
  'controlPlaneScalingTier',
  'deletionProtection',
  'elasticLoadBalancingEnabled',
  'supportType',
  'zonalShiftEnabled',
];
/** These keys say whether the request has the setting, so EKS may give `false` for a request without it. */
const HAS_OTHER_SETTING = ['kubeApiServerConfig', 'kubeControllerManagerConfig', 'kubeSchedulerConfig'];

export function editsAllowedBy(option: ApplyEditsOption | undefined): ApplyEdits | undefined {
  if (!option) return undefined;
  return option !== true && option.rolls ? 'rolls' : 'settings';
}

export function allow(actions: string[], resources: string[], conditions?: Record<string, unknown>): PolicyStatement {
  return new PolicyStatement({ actions, resources, conditions });
}

/** The ARN of a resource in the stack's account and region. */
export function arnOf(scope: Construct, service: string, resource: string): string {
  return Stack.of(scope).formatArn({ service, resource });
}

/** The ARN pattern for all resources of one type in the stack's account, in any region. */
function every(scope: Construct, resource: string, service = 'eks'): string {
  return Stack.of(scope).formatArn({ service, region: '*', resource, resourceName: '*' });
}

/** What `applyEdits` allows, apart from rolls. */
export function clusterWrites(scope: Construct): PolicyStatement[] {
  const [cluster, nodegroup] = [every(scope, 'cluster'), every(scope, 'nodegroup')];
  return [
    allow(['eks:UpdateClusterVersion'], [cluster]),
    allow(['eks:UpdateClusterConfig'], [cluster], {
      Null: Object.fromEntries(OTHER_SETTINGS.map((key) => [`eks:${key}`, 'true'])),
      BoolIfExists: Object.fromEntries(HAS_OTHER_SETTING.map((key) => [`eks:${key}`, 'false'])),
    }),
    allow(['eks:UpdateNodegroupConfig'], [nodegroup]),
    allow(['eks:TagResource', 'eks:UntagResource'], [cluster, nodegroup]),
  ];
}

/**
 * We never launch an instance, but EKS checks that its caller may launch from the template. iam:PassRole is left out:
 * it would let this role launch an instance as any role, and a node group's template cannot name an instance profile.
 */
export function rolls(scope: Construct): PolicyStatement[] {
  return [
    allow(['eks:UpdateNodegroupVersion'], [every(scope, 'nodegroup')]),
    allow(['ec2:DescribeLaunchTemplateVersions'], ['*']),
    allow(['ec2:RunInstances'], ['*'], { ArnLike: { 'ec2:LaunchTemplate': every(scope, 'launch-template', 'ec2') } }),
    allow(['ec2:CreateTags'], ['*'], { StringEquals: { 'ec2:CreateAction': 'RunInstances' } }),
  ];
}

export const CLUSTER_READS_REASON =
  'Read-only calls. Rancher decides which clusters are watched, in any region, and EC2 takes only * for template versions.';

/** Every EKS and EC2 call that a reconcile makes to read a cluster. */
export function clusterReads(scope: Construct): PolicyStatement[] {
  const actions = [
    'eks:DescribeAddon',
    'eks:DescribeCluster',
    'eks:DescribeNodegroup',
    'eks:DescribeUpdate',
    'eks:ListNodegroups',
    'eks:ListUpdates',
  ];
  const resources = ['cluster', 'nodegroup', 'addon'].map((type) => every(scope, type));
  return [allow(actions, resources), allow(['ec2:DescribeLaunchTemplateVersions'], ['*'])];
}

/** What CloudWatch Logs needs of a log group's key, and so does whoever writes to that group. */
export const LOG_KEY_ACTIONS = [
  'kms:Encrypt',
  'kms:Decrypt',
  'kms:ReEncrypt*',
  'kms:GenerateDataKey*',
  'kms:DescribeKey',
];

/** Lets CloudWatch, CloudWatch Logs and SNS use the key. Only the key's own policy can allow that. */
export function letServicesUse(key: IKey, scope: Construct, name: string, delivers: boolean): void {
  const stack = Stack.of(scope);
  const logGroups = stack.formatArn({
    service: 'logs',
    resource: 'log-group',
    resourceName: `/aws/lambda/${name}-*`,
    arnFormat: ArnFormat.COLON_RESOURCE_NAME,
  });
  const publishers = ['cloudwatch.amazonaws.com', ...(delivers ? ['sns.amazonaws.com'] : [])];
  const results = [
    new PolicyStatement({
      principals: publishers.map((service) => new ServicePrincipal(service)),
      actions: ['kms:Decrypt', 'kms:GenerateDataKey*'],
      resources: ['*'],
    }),
    new PolicyStatement({
      principals: [new ServicePrincipal(`logs.${stack.region}.amazonaws.com`)],
      // DescribeKey has no encryption context, so the condition could never allow it.
      actions: LOG_KEY_ACTIONS.filter((action) => action !== 'kms:DescribeKey'),
      resources: ['*'],
      conditions: { StringLike: { 'kms:EncryptionContext:aws:logs:arn': logGroups } },
    }),
  ].map((statement) => key.addToResourcePolicy(statement));
  if (results.every(({ statementAdded }) => statementAdded)) return;
  Annotations.of(scope).addWarningV2(
    'drift-sync:importedKey',
    `The policy of an imported encryptionKey cannot be changed from here. It must let CloudWatch Logs use the key, or the deploy fails, and ${publishers.join(' and ')} call kms:Decrypt and kms:GenerateDataKey*, or no alarm is delivered${delivers ? ', and no alert reaches a target' : ''}.`,
  );
}

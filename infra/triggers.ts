import { Duration, Stack } from 'aws-cdk-lib';
import { CfnEventBusPolicy, EventBus, Rule, Schedule } from 'aws-cdk-lib/aws-events';
import { LambdaFunction } from 'aws-cdk-lib/aws-events-targets';
import { Construct } from 'constructs';
import type { StoredSettings } from '../lib/core/settings.ts';
import type { Functions } from './functions.ts';
import { busName, type MemberAccounts } from './names.ts';

/** The EKS calls that can change a field that Rancher manages. */
export const EKS_WRITES = {
  source: ['aws.eks'],
  'detail-type': ['AWS API Call via CloudTrail'],
  detail: {
    eventSource: ['eks.amazonaws.com'],
    eventName: [
      'CreateAddon',
      'CreateCluster',
      'CreateNodegroup',
      'DeleteAddon',
      'DeleteCluster',
      'DeleteNodegroup',
      'TagResource',
      'UntagResource',
      'UpdateClusterConfig',
      'UpdateClusterVersion',
      'UpdateNodegroupConfig',
      'UpdateNodegroupVersion',
    ],
  },
};

export class Triggers extends Construct {
  constructor(scope: Construct, settings: StoredSettings, members: MemberAccounts | undefined, functions: Functions) {
    super(scope, 'Triggers');
    const sweep = [new LambdaFunction(functions.sweep.function)];
    const route = [new LambdaFunction(functions.route.function)];

    new Rule(this, 'Schedule', { schedule: Schedule.rate(Duration.minutes(1)), targets: sweep });
    new Rule(this, 'PolicyChanges', {
      eventPattern: {
        source: ['aws.ssm'],
        detailType: ['Parameter Store Change'],
        detail: { name: [settings.deployedPolicy ?? settings.policyParameter] },
      },
      targets: sweep,
    });
    new Rule(this, 'EksWrites', { eventPattern: EKS_WRITES, targets: route });

    // Needed with no member account too: this account's other regions forward to it.
    const bus = new EventBus(this, 'Bus', { eventBusName: busName(settings) });
    // By name, because moto, which the tests deploy to, cannot resolve a reference to a bus.
    const eventBus = EventBus.fromEventBusName(bus, 'ByName', busName(settings));
    new Rule(this, 'ForwardedEksWrites', { eventBus, eventPattern: EKS_WRITES, targets: route }).node.addDependency(
      bus,
    );
    if (!members) return;
    const { accounts, organizationId } = members;
    new CfnEventBusPolicy(this, 'BusPolicy', {
      eventBusName: bus.eventBusName,
      statementId: busName(settings),
      statement: {
        Effect: 'Allow',
        ...(organizationId
          ? { Principal: '*', Condition: { StringEquals: { 'aws:PrincipalOrgID': organizationId } } }
          : { Principal: { AWS: accounts.map((id) => `arn:${Stack.of(this).partition}:iam::${id}:root`) } }),
        Action: 'events:PutEvents',
        Resource: bus.eventBusArn,
      },
    });
  }
}

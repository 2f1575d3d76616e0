import { Stack } from 'aws-cdk-lib';
import type { IManagedPolicy, IRole } from 'aws-cdk-lib/aws-iam';
import { CfnFunction } from 'aws-cdk-lib/aws-lambda';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import { Construct } from 'constructs';
import { FORMAT } from '../lib/core/records/records.ts';
import { DEFAULT_HISTORY_DAYS, DEFAULT_READS_PER_SECOND, type StoredSettings } from '../lib/core/settings.ts';
import { hubProblems, refuse } from './check-props.ts';
import { Commands } from './commands.ts';
import { Delivery } from './delivery.ts';
import { Functions } from './functions.ts';
import { IamGuard } from './iam-guard.ts';
import { limitProblems } from './limits.ts';
import { Monitoring } from './monitoring.ts';
import { DEFAULT_NAME, externalId, type Hub, readerRoleName } from './names.ts';
import { NO_PASSWORD, refersToSecret } from './network.ts';
import { addOutputs } from './outputs.ts';
import { ACCOUNTS_IN_A_GROUP, inGroups, markComplete, Parameters } from './parameters.ts';
import { editsAllowedBy, letServicesUse } from './permissions.ts';
import type { DriftSyncProps } from './props.ts';
import { Queues } from './queues.ts';
import { rancherAccess } from './secrets.ts';
import { DEFAULT_SWEEP_CONCURRENCY } from './sizes.ts';
import { State } from './state.ts';
import { wantedTargets } from './targets.ts';
import { Topics } from './topics.ts';
import { Triggers } from './triggers.ts';

/** The service that stops one Rancher from undoing changes made to its EKS clusters in AWS. */
export class DriftSync extends Construct {
  /** Alerts and alarms are published here. */
  readonly topic: ITopic;
  /** The roles that call Rancher. With `rancherEksCluster`, each needs an access entry. */
  readonly rancherRoles: readonly IRole[];
  /** Attach it to people who may only read: `status`, `history`, `check`, `wait`, `doctor` and previews. */
  readonly viewerPolicy: IManagedPolicy;
  /** Attach it to those on call, who may also `resolve`, `undo`, `ack`, `mute` and `pause`. */
  readonly operatorPolicy: IManagedPolicy;
  /** Attach it to the pipeline that runs `policy push`. */
  readonly policyPushPolicy: IManagedPolicy;

  constructor(scope: Construct, id: string, props: DriftSyncProps = {}) {
    super(scope, id);
    const stack = Stack.of(this);
    refuse(this.node.path, hubProblems(props, stack.region));
    const { name = DEFAULT_NAME, encryptionKey, proxy } = props;
    if (proxy && refersToSecret(stack, proxy.url)) refuse(this.node.path, [`proxy.url: ${NO_PASSWORD}`]);
    const hub: Hub = { name, account: stack.account, region: stack.region };

    const targets = wantedTargets(props);
    if (encryptionKey) letServicesUse(encryptionKey, this, name, targets.length > 0);
    const state = new State(this, name, encryptionKey);
    const queues = new Queues(this, name, encryptionKey);
    const topics = new Topics(this, name, props);
    const rancher = rancherAccess(this, name, props);
    const guard = props.iamGuard && new IamGuard(this, name, props.iamGuard);
    const parameters = new Parameters(this, name);
    const delivery = topics.delivery && new Delivery(this, name, topics.delivery, targets, parameters, encryptionKey);
    const accounts = [...new Set(props.memberAccounts)].filter((account) => account !== hub.account);
    const members = accounts.length > 0 ? { accounts, organizationId: props.organizationId } : undefined;
    const { readsPerSecond = DEFAULT_READS_PER_SECOND, sweepConcurrency = DEFAULT_SWEEP_CONCURRENCY } = props;

    const settings: StoredSettings = {
      driftSync: 1,
      ...hub,
      stack: stack.stackName,
      table: state.tableName,
      topicArn: topics.alerts.topicArn,
      delivery: delivery?.settings,
      policyParameter: state.policyParameter,
      deployedPolicy: props.policy === undefined ? undefined : parameters.addPolicy(props.policy),
      queues: { sweep: queues.sweep.queueUrl, urgent: queues.urgent.queueUrl, followUp: queues.followUp.queueUrl },
      rancher: rancher.settings,
      rancherPrincipals: [...new Set([...(props.rancherPrincipals ?? []), ...(guard?.settings.principals ?? [])])],
      members: members && {
        accountParameters: parameters.addList('accounts', inGroups(accounts, ACCOUNTS_IN_A_GROUP)),
        roleName: readerRoleName(hub),
        externalId: externalId(hub),
      },
      iamGuard: guard?.settings,
      format: FORMAT,
      applyEdits: editsAllowedBy(props.applyEdits),
      historyDays: props.historyDays ?? DEFAULT_HISTORY_DAYS,
      readsPerSecond,
      mostReadsPerSecond: readsPerSecond * sweepConcurrency,
      routineMinutes: props.routineMinutes,
    };

    const functions = new Functions(this, settings, members, queues, rancher, props);
    // The settings have the table's name as plain text, so CloudFormation cannot infer this dependency.
    new Triggers(this, settings, members, functions).node.addDependency(state);
    const deliver = delivery?.addFunction(settings, functions.networks.others, props.logRetention);
    // What is published before the queue has subscribed is lost.
    if (delivery)
      for (const publisher of [functions.sweep, functions.reconcile])
        publisher.function.node.addDependency(delivery.subscription);
    if (guard) functions.reconcile.function.node.addDependency(guard);
    new Monitoring(
      this,
      settings,
      functions,
      queues,
      topics.all,
      delivery && deliver && { queues: delivery.queues, deliver },
    );

    const { policies } = new Commands(this, settings, functions, encryptionKey);
    // The settings name the parameters in plain text too, and a function reads them as it starts.
    for (const it of this.node.findAll()) if (it instanceof CfnFunction) it.node.addDependency(parameters);
    if (settings.deployedPolicy) markComplete(this, name);

    const rancherRoles = { Sweep: functions.sweep.role, Reconcile: functions.reconcile.role };
    const todo = {
      rancherSecret: rancher.emptySecret,
      targetSecrets: delivery?.emptySecrets ?? [],
      emails: !!props.emails?.length,
    };
    addOutputs(this, settings, todo, rancherRoles, policies);
    this.viewerPolicy = policies.viewer;
    this.operatorPolicy = policies.operator;
    this.policyPushPolicy = policies.policyPush;
    this.topic = topics.alerts;
    this.rancherRoles = Object.values(rancherRoles);

    // Only at synth does the app have all of its subscriptions, and each token its value.
    this.node.addValidation({
      validate: () => {
        refuse(this.node.path, [...topics.problems(props), ...limitProblems(this)]);
        return [];
      },
    });
  }
}

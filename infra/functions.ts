import { Duration, Stack } from 'aws-cdk-lib';
import { RecursiveLoop } from 'aws-cdk-lib/aws-lambda';
import { Construct } from 'constructs';
import { applyRoles } from '../lib/clients/aws/write-names.ts';
import { functionOf, SETTINGS_VARIABLE, topicsOf, type StoredSettings } from '../lib/core/settings.ts';
import { type MemberAccounts, readerRoleName } from './names.ts';
import { type Networks, networksFor } from './network.ts';
import {
  CLUSTER_READS_REASON,
  clusterReads,
  CLUSTER_WRITES_REASON,
  clusterWrites,
  rolls,
  ROLLS_REASON,
  allow,
  arnOf,
} from './permissions.ts';
import type { DriftSyncProps } from './props.ts';
import type { Queues } from './queues.ts';
import type { RancherAccess } from './secrets.ts';
import { ServiceFunction, type ServiceFunctionProps } from './service-function.ts';
import { DEFAULT_SWEEP_CONCURRENCY, sweepMemory } from './sizes.ts';

/** The functions that watch and change clusters, and everything that each may call. */
export class Functions extends Construct {
  readonly sweep: ServiceFunction;
  readonly route: ServiceFunction;
  readonly reconcile: ServiceFunction;
  readonly apply: ServiceFunction | undefined;
  readonly networks: Networks;
  /** The props that all functions which call Rancher share. */
  readonly forRancher: ServiceFunctionProps;
  readonly #settings: StoredSettings;
  readonly #rancher: RancherAccess;

  constructor(
    scope: Construct,
    settings: StoredSettings,
    members: MemberAccounts | undefined,
    queues: Queues,
    rancher: RancherAccess,
    props: DriftSyncProps,
  ) {
    super(scope, 'Functions');
    const { sweepConcurrency = DEFAULT_SWEEP_CONCURRENCY } = props;
    this.#settings = settings;
    this.#rancher = rancher;
    this.networks = networksFor(this, props);
    const common = {
      hub: settings,
      encryptionKey: props.encryptionKey,
      retention: props.logRetention,
      network: this.networks.others,
      environment: {
        [SETTINGS_VARIABLE]: Stack.of(this).toJsonString(settings),
        // The Kubernetes client's dependencies would put a warning in the log at each cold start.
        NODE_OPTIONS: '--no-deprecation',
      },
    };
    this.forRancher = { ...common, network: this.networks.rancher };

    this.sweep = new ServiceFunction(this, 'sweep', {
      ...this.forRancher,
      description: "Lists Rancher's EKS clusters and queues each.",
      memorySize: sweepMemory(sweepConcurrency),
      // The next minute's sweep is the retry.
      retryAttempts: 0,
      maxEventAge: Duration.minutes(1),
    });
    this.route = new ServiceFunction(this, 'route', {
      ...common,
      description: 'Queues the cluster that an EKS call changed.',
      maxEventAge: Duration.minutes(5),
    });
    this.reconcile = new ServiceFunction(this, 'reconcile', {
      ...this.forRancher,
      description: 'Compares a cluster in AWS and in Rancher, patches Rancher and alerts.',
      // It queues its own follow-ups while an update runs. Lambda would stop that as a loop after 16.
      recursiveLoop: RecursiveLoop.ALLOW,
    });

    this.apply =
      settings.applyEdits &&
      new ServiceFunction(this, 'apply', {
        ...common,
        description: 'Makes one update or tag call to EKS for the worker.',
        // Workers invoke it from their follow-ups, which Lambda would mistake for a loop.
        recursiveLoop: RecursiveLoop.ALLOW,
      });

    this.#grant(queues);
    if (this.apply) this.#grantWrites(this.apply, settings);
    if (members) {
      this.#allowMembers(this.reconcile, readerRoleName(settings), members);
      if (this.apply) this.#allowMembers(this.apply, applyRoles(settings).member, members);
    }
    for (const id of ['sweep', 'urgent', 'followUp'] as const) {
      this.reconcile.function.addEventSourceMapping(id, {
        eventSourceArn: queues[id].queueArn,
        batchSize: 10,
        reportBatchItemFailures: true,
        maxConcurrency: id === 'sweep' ? sweepConcurrency : undefined,
      });
    }
  }

  /** Lets a function read Rancher and this account's clusters. It allows no write to AWS. */
  allowReads(reader: ServiceFunction): void {
    const { iamGuard, deployedPolicy, members, delivery } = this.#settings;
    this.#allowRancher(reader);
    if (deployedPolicy ?? members ?? delivery) reader.allowDeployedParameters();
    reader.allow(['dynamodb:GetItem'], [arnOf(this, 'dynamodb', `table/${this.#settings.table}`)]);
    reader.allowWildcard('ClusterReads', CLUSTER_READS_REASON, clusterReads(this));
    if (iamGuard) reader.allow(['ssm:GetParameter'], [arnOf(this, 'ssm', `parameter${iamGuard.parameter}`)]);
  }

  #allowRancher(caller: ServiceFunction): void {
    caller.allow(['ssm:GetParameter'], [arnOf(this, 'ssm', `parameter${this.#settings.policyParameter}`)]);
    for (const statement of this.#rancher.statements) caller.role.addToPrincipalPolicy(statement);
  }

  #grant(queues: Queues): void {
    const settings = this.#settings;
    const { sweep, route, reconcile } = this;
    const table = arnOf(this, 'dynamodb', `table/${settings.table}`);

    route.allow(['dynamodb:Query'], [table]);
    route.allow(['sqs:SendMessage'], [queues.urgent.queueArn]);

    this.#allowRancher(sweep);
    if (settings.deployedPolicy) {
      sweep.allowDeployedParameters();
      sweep.allow(['ssm:PutParameter'], [arnOf(this, 'ssm', `parameter${settings.policyParameter}`)]);
    }
    sweep.allow(['sns:Publish'], topicsOf(settings));
    sweep.allow(['dynamodb:GetItem', 'dynamodb:PutItem', 'dynamodb:Query'], [table]);
    sweep.allow(['sqs:SendMessage'], [queues.sweep.queueArn, ...(settings.applyEdits ? [queues.urgent.queueArn] : [])]);

    this.allowReads(reconcile);
    reconcile.allow(['sns:Publish'], topicsOf(settings));
    reconcile.allow(['dynamodb:PutItem'], [table]);
    reconcile.allow(['sqs:SendMessage'], [queues.urgent.queueArn, queues.followUp.queueArn]);
    reconcile.allow(
      ['sqs:DeleteMessage', 'sqs:GetQueueAttributes', 'sqs:ReceiveMessage'],
      [queues.sweep, queues.urgent, queues.followUp].map(({ queueArn }) => queueArn),
    );
  }

  #grantWrites(apply: ServiceFunction, settings: StoredSettings): void {
    apply.allowWildcard('ClusterWrites', CLUSTER_WRITES_REASON, clusterWrites(this));
    if (settings.applyEdits === 'rolls') apply.allowWildcard('Rolls', ROLLS_REASON, rolls(this));
    if (settings.members) apply.allowDeployedParameters();
    const arn = arnOf(this, 'lambda', `function:${functionOf(settings, 'apply').name}`);
    this.reconcile.allow(['lambda:InvokeFunction'], [arn]);
    this.reconcile.function.node.addDependency(apply);
  }

  #allowMembers(caller: ServiceFunction, roleName: string, { accounts, organizationId }: MemberAccounts): void {
    caller.allowWildcard('Members', 'A condition names the accounts: one ARN for each would outgrow a policy.', [
      allow(['sts:AssumeRole'], [`arn:${Stack.of(this).partition}:iam::*:role/${roleName}`], {
        StringEquals: organizationId ? { 'aws:ResourceOrgID': organizationId } : { 'aws:ResourceAccount': accounts },
      }),
    ]);
  }
}

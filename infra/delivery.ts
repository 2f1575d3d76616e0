import { Stack } from 'aws-cdk-lib';
import { ManagedPolicy, PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { RecursiveLoop } from 'aws-cdk-lib/aws-lambda';
import { type ISecret } from 'aws-cdk-lib/aws-secretsmanager';
import { Subscription, SubscriptionProtocol, type Topic } from 'aws-cdk-lib/aws-sns';
import { Construct } from 'constructs';
import {
  DELIVERY_VARIABLE,
  type StoredDeliveryConfig,
  emailTopic,
  type DeliveryTarget,
} from '../lib/alerts/delivery/config.ts';
import type { StoredSettings } from '../lib/core/settings.ts';
import type { Network } from './network.ts';
import { inGroups, type Parameters } from './parameters.ts';
import { allow, arnOf } from './permissions.ts';
import type { DriftSyncProps } from './props.ts';
import { DeliveryQueues } from './queues.ts';
import { secretAccess, createEmptySecret } from './secrets.ts';
import { ServiceFunction } from './service-function.ts';
import { TARGETS_IN_A_GROUP, type WantedTarget } from './targets.ts';
import { createTopic, emailTopicsOf } from './topics.ts';

export interface EmptySecret {
  target: string;
  name: string;
  holds: string;
}

/** Sends the alerts and alarms of `topic` to PagerDuty, Slack and the addresses that have `minHarm` or `clusters`. */
export class Delivery extends Construct {
  readonly queues: DeliveryQueues;
  readonly subscription: Subscription;
  readonly settings: NonNullable<StoredSettings['delivery']>;
  /** The secrets that the user has yet to fill in. */
  readonly emptySecrets: EmptySecret[] = [];
  /** They let the function read the targets' secrets, which would outgrow a role's own policies. */
  readonly #policies: ManagedPolicy[];
  readonly #name: string;
  readonly #key: DriftSyncProps['encryptionKey'];

  constructor(
    scope: Construct,
    name: string,
    topic: Topic,
    wanted: WantedTarget[],
    parameters: Parameters,
    key: DriftSyncProps['encryptionKey'],
  ) {
    super(scope, 'Delivery');
    this.#name = name;
    this.#key = key;
    this.queues = new DeliveryQueues(this, name, key);
    this.subscription = this.#subscribe(topic);

    const added = wanted.map((target) => this.#add(target));
    const targets = inGroups(
      added.map(({ target }) => target),
      TARGETS_IN_A_GROUP,
    );
    this.settings = { topicArn: topic.topicArn, targetParameters: parameters.addList('targets', targets) };
    const secrets = added.flatMap(({ readSecret }) => (readSecret ? [readSecret] : []));
    this.#policies = inGroups(secrets, TARGETS_IN_A_GROUP).map(
      (group, index) => new ManagedPolicy(this, `Secrets${index}`, { statements: group.flat() }),
    );
  }

  addFunction(settings: StoredSettings, network: Network, retention: DriftSyncProps['logRetention']): ServiceFunction {
    const { name, stack, region, table, historyDays } = settings;
    const { incoming, outgoing, undelivered } = this.queues;
    const queues = { incoming: incoming.queueUrl, outgoing: outgoing.queueUrl, undelivered: undelivered.queueUrl };
    const config: StoredDeliveryConfig = { name, stack, region, table, historyDays, queues, ...this.settings };

    const deliver = new ServiceFunction(this, 'deliver', {
      hub: settings,
      encryptionKey: this.#key,
      retention,
      network,
      description: 'Sends alerts and alarms to PagerDuty, Slack and e-mail.',
      environment: { [DELIVERY_VARIABLE]: Stack.of(this).toJsonString(config) },
      // Lambda would mistake two things for a loop: it writes to its own queues, and workers queue their own follow-ups.
      recursiveLoop: RecursiveLoop.ALLOW,
    });
    this.#grant(deliver, table);
    for (const [id, batchSize] of [['incoming', 10] as const, ['outgoing', 1] as const]) {
      deliver.function.addEventSourceMapping(id, {
        eventSourceArn: this.queues[id].queueArn,
        batchSize,
        reportBatchItemFailures: true,
        // Many alerts must not use up the workers' concurrency. `outgoing` is already limited to one for each target.
        maxConcurrency: id === 'incoming' ? 2 : undefined,
      });
    }
    return deliver;
  }

  #subscribe(topic: Topic): Subscription {
    const { incoming } = this.queues;
    const { policyDependable } = incoming.addToResourcePolicy(
      new PolicyStatement({
        principals: [new ServicePrincipal('sns.amazonaws.com')],
        actions: ['sqs:SendMessage'],
        resources: [incoming.queueArn],
        conditions: { ArnEquals: { 'aws:SourceArn': topic.topicArn } },
      }),
    );
    const subscription = new Subscription(this, 'Subscription', {
      topic,
      protocol: SubscriptionProtocol.SQS,
      endpoint: incoming.queueArn,
      rawMessageDelivery: true,
    });
    if (policyDependable) subscription.node.addDependency(policyDependable);
    return subscription;
  }

  #add(target: WantedTarget): { target: DeliveryTarget; readSecret?: PolicyStatement[] } {
    if (target.kind !== 'email') {
      const { reference, statements } = secretAccess(target.secret ?? this.#emptySecret(target));
      return { target: { ...target, secret: reference }, readSecret: statements };
    }
    const { address, ...rest } = target;
    const topic = createTopic(this, target.id, emailTopic(`${this.#name}-delivery`, target.id), this.#key);
    new Subscription(topic, 'Address', { topic, protocol: SubscriptionProtocol.EMAIL, endpoint: address });
    return { target: rest };
  }

  #emptySecret({ id, kind }: WantedTarget): ISecret {
    const name = `${this.#name}/${id}/${kind === 'slack' ? 'webhook' : 'key'}`;
    const holds = kind === 'slack' ? "the URL of Slack's incoming webhook" : "PagerDuty's integration key";
    this.emptySecrets.push({ target: id, name, holds });
    return createEmptySecret(this, id, {
      name,
      description: `Holds ${holds}.`,
      kmsKeyId: this.#key?.keyArn,
      whyNotRotated: 'Only PagerDuty or Slack can issue a new value. The next message picks it up.',
    });
  }

  #grant(deliver: ServiceFunction, tableName: string): void {
    const { incoming, outgoing, undelivered } = this.queues;
    const table = arnOf(this, 'dynamodb', `table/${tableName}`);
    // A cluster's record holds values that are written to Rancher, so this role may write only its own rows.
    const ownRows = allow(['dynamodb:PutItem'], [table], {
      'ForAllValues:StringLike': { 'dynamodb:LeadingKeys': ['delivery#*'] },
    });
    deliver.role.addToPrincipalPolicy(ownRows);
    for (const policy of this.#policies) policy.attachToRole(deliver.role);
    deliver.allowDeployedParameters();
    deliver.allowWildcard('Addresses', 'Each address has a topic, and one ARN for each would outgrow a policy.', [
      allow(['sns:ListSubscriptionsByTopic', 'sns:Publish'], [emailTopicsOf(this, this.#name)]),
    ]);
    deliver.allow(['dynamodb:GetItem'], [table]);
    deliver.allow(['sqs:SendMessage'], [incoming.queueArn, outgoing.queueArn, undelivered.queueArn]);
    deliver.allow(['sqs:ChangeMessageVisibility'], [outgoing.queueArn]);
    deliver.allow(
      ['sqs:DeleteMessage', 'sqs:GetQueueAttributes', 'sqs:ReceiveMessage'],
      [incoming.queueArn, outgoing.queueArn],
    );
  }
}

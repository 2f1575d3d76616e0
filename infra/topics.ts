import { Stack, Token } from 'aws-cdk-lib';
import { PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import { CfnSubscription, type ITopic, Subscription, SubscriptionProtocol, Topic } from 'aws-cdk-lib/aws-sns';
import { Construct } from 'constructs';
import { emailTopic } from '../lib/alerts/delivery/config.ts';
import { arnOf } from './permissions.ts';
import type { DriftSyncProps } from './props.ts';
import { isRouted, wantedTargets } from './targets.ts';

export function createTopic(scope: Construct, id: string, topicName: string, masterKey: IKey | undefined): Topic {
  return new Topic(scope, id, { topicName, masterKey, enforceSSL: true });
}

/** The ARN pattern for the topics of single addresses. */
export function emailTopicsOf(scope: Construct, name: string): string {
  return arnOf(scope, 'sns', emailTopic(`${name}-delivery`, 'email-*'));
}

/** The main topic, the addresses that subscribe directly to it, and the delivery function's topic. */
export class Topics extends Construct {
  readonly alerts: ITopic;
  /** Feeds the delivery function. The main topic cannot, as the user may share it with another deployment. */
  readonly delivery: Topic | undefined;
  /** Every alarm goes to each of these. */
  readonly all: ITopic[];

  constructor(scope: Construct, name: string, props: DriftSyncProps) {
    super(scope, 'Topics');
    const { topic, emails = [], encryptionKey } = props;
    const create = (id: string, topicName: string): Topic => {
      const created = createTopic(this, id, topicName, encryptionKey);
      created.addToResourcePolicy(
        new PolicyStatement({
          principals: [new ServicePrincipal('cloudwatch.amazonaws.com')],
          actions: ['sns:Publish'],
          resources: [created.topicArn],
          conditions: { StringEquals: { 'aws:SourceAccount': Stack.of(this).account } },
        }),
      );
      return created;
    };

    this.alerts = topic ?? create('Alerts', `${name}-alerts`);
    this.delivery = wantedTargets(props).length > 0 ? create('Delivery', `${name}-delivery`) : undefined;
    this.all = [this.alerts, this.delivery].filter((it) => it !== undefined);

    emails.forEach((email, index) => {
      if (isRouted(email)) return;
      const { address } = email;
      // An id from the address keeps a confirmed subscription when the list is reordered.
      new Subscription(this, Token.isUnresolved(address) ? `Email${index}` : address, {
        protocol: SubscriptionProtocol.EMAIL,
        endpoint: address,
        topic: this.alerts,
      });
    });
  }

  /** A setting that was forgotten must not end all alerts in silence. */
  problems({ topic, noAlertTargets }: DriftSyncProps): string[] {
    // CDK bundles nothing for a command that deploys nothing, such as destroy or bootstrap.
    if (topic || noAlertTargets || this.delivery || !Stack.of(this).bundlingRequired) return [];
    const all = this.node.root.node.findAll();
    if (all.some((it) => it instanceof CfnSubscription && it.topicArn === this.alerts.topicArn)) return [];
    return [
      'alerts would reach nobody, and a deploy would remove the targets that the stack has. ' +
        'Give emails, pagerDuty, slack or topic. If you subscribe to the topic yourself, set noAlertTargets to true',
    ];
  }
}

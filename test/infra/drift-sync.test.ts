import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CfnParameter } from 'aws-cdk-lib';
import { Key } from 'aws-cdk-lib/aws-kms';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { EmailSubscription } from 'aws-cdk-lib/aws-sns-subscriptions';
import { describe, expect, it } from 'vitest';
import { DriftSync } from '../../infra/index.ts';
import { KUBERNETES_GROUP } from '../../infra/outputs.ts';
import { parseSettings } from '../../lib/core/settings.ts';
import { iamGuard } from '../../lib/guards/iam.ts';
import { loadPolicy } from '../../lib/policy/load.ts';
import { ROOT, type Template } from '../support/deploy.ts';
import {
  flatten,
  functionOf,
  importVpc,
  newStack,
  propertiesOf,
  settingsText,
  statementsOf,
  synth,
  templateOf,
} from './support.ts';

const retained = ({ Resources }: Template) =>
  Object.fromEntries(Object.entries(Resources).filter(([, { DeletionPolicy }]) => DeletionPolicy === 'Retain'));
const outputs = ({ Outputs }: Template) => Object.values<any>(Outputs).map(({ Value }) => flatten(Value));

describe('state', () => {
  it('keeps its logical ids and its plain names, which an upgrade and an import rely on', () => {
    const template = synth(undefined, newStack({}));
    expect(Object.keys(retained(template))).toEqual(['DriftSyncStateTableE1388752']);
    expect(Object.values(retained(template))).toMatchObject([
      {
        UpdateReplacePolicy: 'Retain',
        Properties: {
          TableName: 'drift-sync-state',
          BillingMode: 'PAY_PER_REQUEST',
          TimeToLiveSpecification: { AttributeName: 'expires', Enabled: true },
          PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
        },
      },
    ]);
    expect(template.Resources.DriftSyncRancherSecretB35F8D94?.Type).toBe('AWS::SecretsManager::Secret');
    expect(template.Resources.DriftSyncTopicsAlertsD32704D5?.Type).toBe('AWS::SNS::Topic');
  });

  it("has no resource for the policy, so that no deploy can overwrite a user's", () => {
    expect(propertiesOf(synth(), 'AWS::SSM::Parameter')).toEqual([]);
  });

  it('stores a policy that it is given in a parameter of its own, which only the sweep may copy', () => {
    const template = synth(() => ({ policy: '\uFEFFsource: aws\r\n' }));
    const { deployedPolicy } = parseSettings(settingsText(template));
    expect(propertiesOf(template, 'AWS::SSM::Parameter')).toMatchObject([
      { Name: deployedPolicy, Value: 'source: aws\n' },
      { Name: '/drift-sync/deployed/complete' },
    ]);
    const ids = Object.keys(template.Resources);
    const [complete] = ids.splice(
      ids.findIndex((id) => id.includes('Complete')),
      1,
    );
    expect(template.Resources[complete].DependsOn?.toSorted()).toEqual(ids.toSorted());
    expect(deployedPolicy).not.toBe('/drift-sync/policy');
    const writers = ['sweep', 'route', 'reconcile', 'viewer'].flatMap((name) =>
      statementsOf(template, name)
        .filter(({ Action }) => Action === 'ssm:PutParameter')
        .map(({ Resource }) => `${name} ${Resource.split(':').at(-1)}`),
    );
    expect(writers).toEqual(['sweep parameter/drift-sync/policy']);
    expect(JSON.stringify(propertiesOf(template, 'AWS::Events::Rule'))).toContain(deployedPolicy);
  });

  it('puts no value in the secret that it creates', () => {
    const [secret] = propertiesOf(synth(), 'AWS::SecretsManager::Secret');
    expect(Object.keys(secret).sort()).toEqual(['Description', 'Name']);
  });
});

describe('functions and queues', () => {
  it('caps only the sweep, and lets only the worker call itself', () => {
    const template = synth(() => ({ sweepConcurrency: 8 }));
    const batch = { BatchSize: 10, FunctionResponseTypes: ['ReportBatchItemFailures'] };
    const mappings = propertiesOf(template, 'AWS::Lambda::EventSourceMapping');
    expect(mappings).toMatchObject([batch, batch, batch]);
    expect(mappings.filter((it) => it.ScalingConfig)).toMatchObject([
      {
        EventSourceArn: { 'Fn::GetAtt': [expect.stringContaining('QueuesSweep'), 'Arn'] },
        ScalingConfig: { MaximumConcurrency: 8 },
      },
    ]);
    expect([synth(), template].map((it) => functionOf(it, 'sweep').MemorySize)).toEqual([256, 512]);
    const loops = propertiesOf(template, 'AWS::Lambda::Function').filter((it) => it.RecursiveLoop === 'Allow');
    expect(loops).toEqual([functionOf(template, 'reconcile')]);
  });

  it("shows a crashed worker's message again just after its time-out", () => {
    const template = synth();
    const { Timeout } = functionOf(template, 'reconcile');
    const work = propertiesOf(template, 'AWS::SQS::Queue').filter((it) => it.RedrivePolicy);
    expect(work.map((it) => it.VisibilityTimeout - Timeout)).toEqual([5, 5, 5]);
  });

  it("drops Lambda's own log lines and keeps ours for a month", () => {
    const template = synth();
    const LoggingConfig = { LogFormat: 'JSON', SystemLogLevel: 'WARN', ApplicationLogLevel: 'INFO' };
    const each = { LoggingConfig, Architectures: ['arm64'] };
    expect(propertiesOf(template, 'AWS::Lambda::Function')).toMatchObject(Array(5).fill(each));
    expect(propertiesOf(template, 'AWS::Logs::LogGroup').map((it) => it.RetentionInDays)).toEqual(Array(5).fill(30));
  });

  it('puts only the functions that call Rancher in the VPC', () => {
    const inVpc = propertiesOf(
      synth((stack) => ({ vpc: importVpc(stack) })),
      'AWS::Lambda::Function',
    ).filter((it) => it.VpcConfig);
    expect(inVpc.map((it) => it.FunctionName)).toEqual(
      ['sweep', 'reconcile', 'viewer', 'operator'].map((it) => `drift-sync-${it}`),
    );
  });

  it("matches the sample EKS calls, and the policy's changes", () => {
    const patterns = propertiesOf(
      synth(() => ({ name: 'example' })),
      'AWS::Events::Rule',
    ).flatMap((it) => it.EventPattern ?? []);
    const matches = (pattern: any, value: any): boolean =>
      Array.isArray(pattern)
        ? pattern.includes(value)
        : Object.keys(pattern).every((key) => matches(pattern[key], value?.[key]));
    const directory = join(ROOT, 'test/fixtures/events');
    const unmatched = readdirSync(directory).filter((file) => {
      const event = JSON.parse(readFileSync(join(directory, file), 'utf8'));
      return !patterns.some((pattern) => matches(pattern, event));
    });
    // A new template version changes no node group by itself.
    expect(unmatched).toEqual(['create-launch-template-version.json']);
  });
});

describe('alerts and alarms', () => {
  const subscriptions = (template: Template) =>
    propertiesOf(template, 'AWS::SNS::Subscription').map(({ Endpoint, TopicArn, FilterPolicy }) => [
      Endpoint,
      template.Resources[TopicArn.Ref]?.Properties.TopicName,
      FilterPolicy,
    ]);

  it('subscribes a plain address to the main topic and one with a least harm to its own, and sends alarms to both', () => {
    const template = synth(() => ({
      emails: [{ address: 'all@example.com' }, { address: 'pager@example.com', minHarm: 'critical' }],
    }));
    expect(subscriptions(template).filter(([endpoint]) => typeof endpoint === 'string')).toEqual([
      ['all@example.com', 'drift-sync-alerts', undefined],
      ['pager@example.com', expect.stringMatching(/^drift-sync-delivery-email-/), undefined],
    ]);
    const topics = propertiesOf(template, 'AWS::SNS::TopicPolicy')
      .filter((it) =>
        it.PolicyDocument.Statement.some(({ Principal }: any) => Principal.Service === 'cloudwatch.amazonaws.com'),
      )
      .flatMap((it) => it.Topics);
    expect(topics).toHaveLength(2);
    const actions = propertiesOf(template, 'AWS::CloudWatch::Alarm').map((it) => it.AlarmActions);
    expect(actions).toEqual(Array(9).fill(topics));
  });

  it('refuses a stack whose alerts reach nobody, unless the app subscribes or nothing is deployed', () => {
    const build = (stack = newStack()) => [stack, new DriftSync(stack, 'DriftSync')] as const;
    expect(() => templateOf(build()[0])).toThrow(/alerts would reach nobody/);

    const [subscribing, { topic }] = build();
    topic.addSubscription(new EmailSubscription('ops@example.com'));
    expect(subscriptions(templateOf(subscribing))).toHaveLength(1);

    const destroyed = newStack();
    destroyed.node.setContext('aws:cdk:bundling-stacks', []);
    expect(subscriptions(templateOf(build(destroyed)[0]))).toEqual([]);
  });

  it('takes silence for a stopped sweep', () => {
    const alarms = propertiesOf(synth(), 'AWS::CloudWatch::Alarm');
    expect(alarms.filter((it) => it.TreatMissingData === 'breaching')).toMatchObject([
      {
        Namespace: 'RancherEksDriftSync',
        MetricName: 'SweepsCompleted',
        Dimensions: [{ Name: 'service', Value: 'drift-sync' }],
        ComparisonOperator: 'LessThanThreshold',
        Threshold: 1,
      },
    ]);
  });

  it("uses an existing topic and leaves that topic's policy alone", () => {
    const arn = 'arn:aws:sns:us-west-2:123456789012:ops';
    const template = synth((stack) => ({ topic: Topic.fromTopicArn(stack, 'Topic', arn) }));
    expect(parseSettings(settingsText(template)).topicArn).toBe(arn);
    expect(propertiesOf(template, 'AWS::CloudWatch::Alarm')[0].AlarmActions).toEqual([arn]);
    expect(propertiesOf(template, 'AWS::SNS::TopicPolicy')).toEqual([]);
  });

  it('encrypts with the key, and lets alarms and logs use it', () => {
    const template = synth((stack) => ({ encryptionKey: new Key(stack, 'Key'), applyEdits: true }));
    for (const type of ['DynamoDB::Table', 'SQS::Queue', 'SNS::Topic', 'Logs::LogGroup', 'SecretsManager::Secret']) {
      const encrypted = propertiesOf(template, `AWS::${type}`).map((it) =>
        JSON.stringify(it).includes('["Key961B73FD"'),
      );
      expect([type, ...new Set(encrypted)]).toEqual([type, true]);
    }
    const { Statement } = propertiesOf(template, 'AWS::KMS::Key')[0].KeyPolicy;
    expect(Statement.filter(({ Principal }: any) => Principal.Service)).toMatchObject([
      { Principal: { Service: 'cloudwatch.amazonaws.com' }, Action: ['kms:Decrypt', 'kms:GenerateDataKey*'] },
      { Principal: { Service: 'logs.us-west-2.amazonaws.com' } },
    ]);
    for (const name of ['sweep', 'route', 'reconcile', 'viewer', 'operator', 'apply']) {
      expect(statementsOf(template, name), name).toContainEqual(
        expect.objectContaining({
          Action: expect.arrayContaining(['kms:GenerateDataKey*', 'kms:Encrypt']),
          Condition: { StringEquals: { 'kms:ViaService': ['logs.us-west-2.amazonaws.com'] } },
        }),
      );
    }
  });

  it('takes an address that is only known at deploy time', () => {
    const template = synth((stack) => ({ emails: [{ address: new CfnParameter(stack, 'Address').valueAsString }] }));
    expect(subscriptions(template)).toEqual([[{ Ref: 'Address' }, 'drift-sync-alerts', undefined]]);
  });
});

it('reaches a Rancher on EKS with no secret, and prints the access entries for the group in the manifest', () => {
  const template = synth(() => ({ rancherEksCluster: { name: 'management', region: 'eu-west-1' } }));
  expect(propertiesOf(template, 'AWS::SecretsManager::Secret')).toEqual([]);
  expect(parseSettings(settingsText(template)).rancher).toEqual({ eksCluster: 'management', eksRegion: 'eu-west-1' });
  expect(outputs(template).filter((it) => it.startsWith('aws '))).toEqual(
    ['sweep', 'reconcile'].map(
      (name) =>
        `aws eks create-access-entry --cluster-name management --principal-arn ${flatten(functionOf(template, name).Role)} --kubernetes-groups drift-sync --region eu-west-1`,
    ),
  );
  expect(readFileSync(join(ROOT, 'manifests/rbac.yaml'), 'utf8')).toMatch(
    new RegExp(`kind: Group\\s+name: ${KUBERNETES_GROUP}\\n`),
  );
});

it('attaches the IAM guard, and stores that very document where the settings say', () => {
  const policy = 'source: aws';
  const template = synth(() => ({ iamGuard: { policy, principals: ['user/rancher', 'role/platform/rancher-eks'] } }));
  const { document } = iamGuard(loadPolicy(policy).policy);
  expect(propertiesOf(template, 'AWS::IAM::ManagedPolicy').filter((it) => it.Users ?? it.Roles)).toMatchObject([
    { PolicyDocument: document, Users: ['rancher'], Roles: ['rancher-eks'] },
  ]);
  const settings = parseSettings(settingsText(template));
  const stored = propertiesOf(template, 'AWS::SSM::Parameter').find((it) => it.Name === settings.iamGuard?.parameter);
  expect(JSON.parse(stored.Value)).toEqual(document);
  const arns = ['arn:aws:iam::123456789012:user/rancher', 'arn:aws:iam::123456789012:role/platform/rancher-eks'];
  expect(settings).toMatchObject({ iamGuard: { principals: arns }, rancherPrincipals: arns });
});

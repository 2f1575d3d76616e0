import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { App, Stack, Validations } from 'aws-cdk-lib';
import { Key } from 'aws-cdk-lib/aws-kms';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { AwsSolutionsChecks } from 'cdk-nag';
import { describe, expect, it, vi } from 'vitest';
import { DriftSyncMember, type DriftSyncProps } from '../../infra/index.ts';
import { parseSettings } from '../../lib/core/settings.ts';
import { ROOT, type Template } from '../support/deploy.ts';
import {
  flatten,
  functionOf,
  HUB,
  importVpc,
  newStack,
  propertiesOf,
  settingsText,
  statementsOf,
  synth,
  templateOf,
  temporaryDirectory,
} from './support.ts';
import { LOG_KEY_ACTIONS } from '../../infra/permissions.ts';

const everything = (stack: Stack): DriftSyncProps => ({
  vpc: importVpc(stack),
  encryptionKey: new Key(stack, 'Key', { enableKeyRotation: true }),
  memberAccounts: ['111122223333', '444455556666'],
  emails: [{ address: 'pager@example.com', minHarm: 'critical' }],
  iamGuard: { policy: 'source: aws', principals: ['user/rancher'] },
  applyEdits: { rolls: true },
});

/** Each allowed action with what it is allowed on, shortened. */
function grants(template: Template, name: string) {
  const short = (resource: unknown) =>
    flatten(resource).replace(/^arn:aws:\w+:(us-west-2:123456789012:)?|(?<=<)DriftSync|[0-9A-F]{8}(?=>)/g, '');
  return statementsOf(template, name)
    .filter(({ Effect }) => Effect === 'Allow')
    .flatMap(({ Action, Resource }) => [Action].flat().map((it) => `${it} ${[Resource].flat().map(short).join(' ')}`))
    .filter((line) => !line.startsWith('logs:'))
    .sort();
}

describe('each function may do just its own work', () => {
  const shared = [
    'dynamodb:GetItem table/drift-sync-state',
    'dynamodb:PutItem table/drift-sync-state',
    'secretsmanager:GetSecretValue secret:drift-sync/rancher-??????',
    'sns:Publish <TopicsAlerts>',
    'ssm:GetParameter parameter/drift-sync/policy',
  ];
  const eks = [
    'DescribeAddon',
    'DescribeCluster',
    'DescribeNodegroup',
    'DescribeUpdate',
    'ListNodegroups',
    'ListUpdates',
  ];
  const reads = [
    'ec2:DescribeLaunchTemplateVersions *',
    ...['DescribeTrails', 'GetEventSelectors', 'GetTrailStatus'].map((it) => `cloudtrail:${it} *`),
    'dynamodb:Query table/drift-sync-state',
    'sns:ListSubscriptionsByTopic <TopicsAlerts>',
    ...eks.map((it) => `eks:${it} *:123456789012:cluster/* *:123456789012:nodegroup/* *:123456789012:addon/*`),
  ];
  const consume = ['DeleteMessage', 'GetQueueAttributes', 'ReceiveMessage'];

  it.each([
    ['route', ['dynamodb:Query table/drift-sync-state', 'sqs:SendMessage <QueuesUrgent>']],
    ['sweep', [...shared, 'dynamodb:Query table/drift-sync-state', 'sqs:SendMessage <QueuesSweep>']],
    ['viewer', [...shared.filter((it) => !/PutItem|Publish/.test(it)), ...reads]],
    [
      'reconcile',
      [
        ...shared,
        ...reads,
        ...consume.map((it) => `sqs:${it} <QueuesSweep> <QueuesUrgent> <QueuesFollowUp>`),
        'sqs:SendMessage <QueuesUrgent> <QueuesFollowUp>',
      ],
    ],
  ])('%s', (name, expected) => {
    const template = synth();
    expect(grants(template, name)).toEqual(expected.toSorted());
    expect(propertiesOf(template, 'AWS::IAM::Role').flatMap((it) => it.ManagedPolicyArns ?? it.Policies ?? [])).toEqual(
      [],
    );
  });

  it.each(['sweep', 'reconcile', 'viewer'])("denies %s's code every EKS or EC2 write that a VPC needs", (name) => {
    const statements = statementsOf(synth(everything), name);
    const writes = statements
      .filter(({ Effect }) => Effect === 'Allow')
      .flatMap(({ Action }) => Action)
      .filter((action) => /^(eks|ec2):(?!Describe|List)/.test(action));
    expect(writes).toHaveLength(4);
    expect(statements.filter(({ Effect, Action }) => Effect === 'Deny' && Action)).toMatchObject([
      { Action: expect.arrayContaining(writes), Condition: { Null: { 'lambda:SourceFunctionArn': 'false' } } },
    ]);
  });

  it.each(['sweep', 'reconcile'])('lets %s publish to the topic for targets', (name) => {
    expect(grants(synth(everything), name)).toContain('sns:Publish <TopicsAlerts> <TopicsDelivery>');
  });

  it('lets the worker read the guard and assume the role in the listed accounts only', () => {
    const template = synth(everything);
    expect(grants(template, 'reconcile')).toContain('ssm:GetParameter parameter/drift-sync/iam-guard');
    expect(statementsOf(template, 'reconcile').filter(({ Action }) => Action === 'sts:AssumeRole')).toMatchObject([
      {
        Resource: 'arn:aws:iam::*:role/drift-sync-reader',
        Condition: { StringEquals: { 'aws:ResourceAccount': ['111122223333', '444455556666'] } },
      },
    ]);
  });

  it.each<[(stack: Stack) => DriftSyncProps, string]>([
    [
      (stack) => ({ rancherSecret: Secret.fromSecretNameV2(stack, 'Secret', 'rancher') }),
      'secretsmanager:GetSecretValue secret:rancher-??????',
    ],
    [() => ({ rancherEksCluster: { name: 'management' } }), 'eks:DescribeCluster cluster/management'],
  ])('reaches Rancher by the way that is set (%#)', (props, grant) => {
    const template = synth(props);
    expect(grants(template, 'sweep').filter((it) => /^(eks|secretsmanager):/.test(it))).toEqual([grant]);
    expect(grants(template, 'reconcile')).toContain(grant);
  });
});

describe("the viewer's function", () => {
  const trustOf = (template: Template) =>
    template.Resources[functionOf(template, 'reconcile').Role['Fn::GetAtt'][0]]?.Properties.AssumeRolePolicyDocument
      .Statement;

  it('may only read, whatever the props', () => {
    const others = grants(synth(everything), 'viewer').filter((it) => !/^\w+:(Get|Describe|List|Query)/.test(it));
    // Its code is denied those for a VPC.
    expect([...new Set(others)].filter((it) => !/^ec2:\w+(NetworkInterface|PrivateIpAddresses) /.test(it))).toEqual([
      ...['Decrypt', 'Encrypt', 'GenerateDataKey*', 'ReEncrypt*'].map((it) => `kms:${it} <Key>`),
      'sts:AssumeRole <FunctionsreconcileRole>',
    ]);
  });

  it.each<DriftSyncProps>([{ memberAccounts: ['111122223333'] }, { rancherEksCluster: { name: 'management' } }])(
    "with %j gets the worker's role only under a name that is denied the rest",
    (props) => {
      const template = synth(() => props);
      expect(trustOf(template).slice(1)).toEqual([
        {
          Effect: 'Allow',
          Action: 'sts:AssumeRole',
          Principal: { AWS: functionOf(template, 'viewer').Role },
          Condition: { StringEquals: { 'sts:RoleSessionName': 'viewer.read-only' } },
        },
      ]);
      expect(statementsOf(template, 'reconcile')).toContainEqual({
        Effect: 'Deny',
        NotAction: ['eks:DescribeCluster', 'sts:AssumeRole'],
        Resource: '*',
        Condition: { StringLike: { 'aws:userid': '*:viewer.read-only' } },
      });
    },
  );

  it("cannot get the worker's role where nothing else trusts that", () => {
    expect(trustOf(synth())).toMatchObject([{ Principal: { Service: 'lambda.amazonaws.com' } }]);
  });
});

describe('applyEdits', () => {
  const [CLUSTER, GROUP] = ['*:123456789012:cluster/*', '*:123456789012:nodegroup/*'];
  const SETTINGS = [
    `eks:TagResource ${CLUSTER} ${GROUP}`,
    `eks:UntagResource ${CLUSTER} ${GROUP}`,
    `eks:UpdateClusterConfig ${CLUSTER}`,
    `eks:UpdateClusterVersion ${CLUSTER}`,
    `eks:UpdateNodegroupConfig ${GROUP}`,
  ];
  const ROLLS = [
    'ec2:CreateTags *',
    'ec2:DescribeLaunchTemplateVersions *',
    'ec2:RunInstances *',
    `eks:UpdateNodegroupVersion ${GROUP}`,
  ];
  const INVOKE = 'lambda:InvokeFunction function:drift-sync-apply';

  it('is off by default: nothing in the stack can write to EKS', () => {
    const template = synth();
    expect(synth(() => ({ applyEdits: false }))).toEqual(template);
    expect(JSON.stringify(template)).not.toMatch(/apply|"(eks|ec2):(?!Describe|List)/i);
  });

  it.each([
    [true, 'settings', SETTINGS],
    [{ rolls: false }, 'settings', SETTINGS],
    [{ rolls: true }, 'rolls', [...SETTINGS, ...ROLLS]],
  ])('%j gives the writes to one new role, and replaces nothing', (applyEdits, may, expected) => {
    const [before, after] = [synth(), synth(() => ({ applyEdits }))];
    expect(grants(after, 'apply')).toEqual(expected.toSorted());
    expect(parseSettings(settingsText(after)).applyEdits).toBe(may);
    expect(grants(after, 'reconcile')).toEqual([...grants(before, 'reconcile'), INVOKE].sort());
    const added = grants(after, 'sweep').filter((grant) => !grants(before, 'sweep').includes(grant));
    expect(added).toEqual([expect.stringMatching(/^sqs:SendMessage \S*Sweep\S* \S*Urgent\S*$/)]);

    const changed = Object.entries(before.Resources).flatMap(([id, { Type, Properties }]) =>
      Object.keys(Properties)
        .filter((key) => !isDeepStrictEqual(Properties[key], after.Resources[id]?.Properties[key]))
        .map((key) => `${Type} ${key}`),
    );
    expect(changed.sort()).toEqual([
      'AWS::CloudWatch::Alarm Metrics',
      'AWS::CloudWatch::Dashboard DashboardBody',
      ...Array(2).fill('AWS::IAM::Policy PolicyDocument'),
      ...Array(5).fill('AWS::Lambda::Function Environment'),
    ]);
  });

  it('keeps the function from the VPC, and from the key but for its log, and narrows what has a condition key', () => {
    const template = synth(everything);
    expect(functionOf(template, 'apply').VpcConfig).toBeUndefined();
    expect(grants(template, 'apply')).toEqual(
      [
        ...SETTINGS,
        ...ROLLS,
        ...LOG_KEY_ACTIONS.map((it) => `${it} <Key>`),
        'ssm:GetParameter parameter/drift-sync/deployed/*',
        'sts:AssumeRole :*:role/drift-sync-apply',
      ].sort(),
    );
    const conditions = statementsOf(template, 'apply').flatMap((it) =>
      it.Condition ? [[it.Action, it.Condition]] : [],
    );
    expect(Object.fromEntries(conditions)).toEqual({
      'eks:UpdateClusterConfig': {
        Null: expect.objectContaining({ 'eks:authenticationMode': 'true', 'eks:deletionProtection': 'true' }),
        BoolIfExists: expect.objectContaining({ 'eks:kubeApiServerConfig': 'false' }),
      },
      'ec2:RunInstances': { ArnLike: { 'ec2:LaunchTemplate': 'arn:aws:ec2:*:123456789012:launch-template/*' } },
      [LOG_KEY_ACTIONS.join()]: { StringEquals: { 'kms:ViaService': ['logs.us-west-2.amazonaws.com'] } },
      'ec2:CreateTags': { StringEquals: { 'ec2:CreateAction': 'RunInstances' } },
      'sts:AssumeRole': { StringEquals: { 'aws:ResourceAccount': ['111122223333', '444455556666'] } },
    });
    expect(JSON.stringify(conditions)).not.toMatch(/eks:(endpoint|logging)/);
  });
});

describe("cdk-nag's AwsSolutions pack", () => {
  function checked(stack = newStack()) {
    Validations.of(stack.node.root).addPlugins(new AwsSolutionsChecks(stack.node.root));
    return stack;
  }

  it.each<[string, (stack: Stack) => DriftSyncProps]>([
    ['no props', () => ({})],
    ['a VPC', (stack) => ({ vpc: importVpc(stack) })],
    ['a key', (stack) => ({ encryptionKey: new Key(stack, 'Key', { enableKeyRotation: true }) })],
    ['members and IAM access', () => ({ memberAccounts: ['111122223333'], rancherEksCluster: { name: 'management' } })],
    ['everything', everything],
  ])('passes with %s', (_, props) => {
    expect(() => synth(props, checked())).not.toThrow();
  });

  it('passes in a stack with no account or region', () => {
    expect(() => synth(everything, checked(newStack({})))).not.toThrow();
  });

  it('passes with the feature flags of a new CDK app', () => {
    const flags = readFileSync(join(ROOT, 'node_modules/aws-cdk-lib/recommended-feature-flags.json'), 'utf8');
    const app = new App({ outdir: temporaryDirectory(), context: JSON.parse(flags) });
    expect(() => synth(everything, checked(new Stack(app, 'Platform')))).not.toThrow();
  });

  it.each([false, { rolls: true }])('passes for a member with applyEdits: %j', (applyEdits) => {
    const stack = checked(newStack({}));
    new DriftSyncMember(stack, 'Member', {
      hubAccount: HUB.account,
      hubRegion: HUB.region,
      roleRegion: HUB.region,
      applyEdits,
    });
    expect(() => templateOf(stack)).not.toThrow();
  });

  it("still reports the user's own resources", () => {
    vi.spyOn(console, 'error').mockImplementation(() => {});
    const stack = checked();
    new Bucket(stack, 'Bucket');
    expect(() => synth(undefined, stack)).toThrow(/AwsSolutions-S1/);
  });
});

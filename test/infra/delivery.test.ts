import { Stack, Validations } from 'aws-cdk-lib';
import { Key } from 'aws-cdk-lib/aws-kms';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { AwsSolutionsChecks } from 'cdk-nag';
import { expect, it } from 'vitest';
import { hubProblems } from '../../infra/check-props.ts';
import { propsFrom, readContext } from '../../infra/context.ts';
import { DriftSync, type DriftSyncProps } from '../../infra/index.ts';
import {
  flatten,
  functionOf,
  HUB,
  importVpc,
  newStack,
  propertiesOf,
  statementsOf,
  synth,
  targetsOf,
  templateOf,
} from './support.ts';

const KEY = '0123456789abcdef0123456789abcdef';
const HOOK = 'https://hooks.example.com/services/T0/B0/dummy';
const OLD: DriftSyncProps = {
  emails: [{ address: 'a@example.com' }, { address: 'b@example.com' }],
};
const targets = (stack: Stack): DriftSyncProps => ({
  emails: [...OLD.emails!, { address: 'c@example.com', clusters: { labels: { team: 'pay*' } } }],
  pagerDuty: [{ name: 'on-call', endpoint: 'eu', secret: Secret.fromSecretNameV2(stack, 'Key1', 'ops/pagerduty') }],
  slack: [{ name: 'ops', minHarm: 'warning', clusters: { name: ['a', 'b'], region: 'eu-*' } }],
});

it('adds nothing without a target, and changes nothing that holds state with one', () => {
  const [before, after] = [synth(() => OLD), synth(targets)];
  expect(JSON.stringify(before)).not.toMatch(/-deliver|Delivery(?!Delay)/);
  const kept = Object.entries(before.Resources).filter(([, { Type }]) => /SNS|SQS|DynamoDB|SSM|Secret/.test(Type));
  expect(after.Resources).toMatchObject(Object.fromEntries(kept));
  expect(Object.keys(after.Outputs)).toEqual(expect.arrayContaining(Object.keys(before.Outputs)));
});

it('wires the targets, their alarms and their rights', () => {
  const template = synth(targets);
  expect(targetsOf(template)).toEqual([
    { kind: 'pagerduty', id: 'pagerduty-on-call', minHarm: 'critical', secret: 'ops/pagerduty', endpoint: 'eu' },
    {
      kind: 'slack',
      id: 'slack-ops',
      minHarm: 'warning',
      secret: 'drift-sync/slack-ops/webhook',
      clusters: { name: ['a', 'b'], region: ['eu-*'] },
    },
    {
      kind: 'email',
      id: expect.stringMatching(/^email-\w{8}$/),
      minHarm: 'info',
      clusters: { labels: { team: ['pay*'] } },
    },
  ]);
  const alarms = propertiesOf(template, 'AWS::CloudWatch::Alarm');
  const feeds = (actions: unknown[]) => actions.some((action) => flatten(action).includes('TopicsDelivery'));
  expect(alarms.map((it) => feeds(it.AlarmActions) && feeds(it.OKActions))).toEqual(Array(9).fill(true));
  expect(propertiesOf(template, 'AWS::SNS::Subscription').filter((it) => it.Protocol === 'sqs')).toMatchObject([
    { RawMessageDelivery: true },
  ]);
  const jobs = propertiesOf(template, 'AWS::Lambda::EventSourceMapping').filter((it) =>
    flatten(it.EventSourceArn).includes('Outgoing'),
  );
  expect(jobs).toMatchObject([{ BatchSize: 1, FunctionResponseTypes: ['ReportBatchItemFailures'] }]);

  const secrets = (name: string) =>
    statementsOf(template, name)
      .filter(({ Action }) => Action === 'secretsmanager:GetSecretValue')
      .flatMap(({ Resource }) => [Resource].flat().map((arn) => flatten(arn).replace(/.*secret:|-\?+$/g, '')))
      .sort();
  expect(secrets('deliver')).toEqual(['drift-sync/slack-ops/webhook', 'ops/pagerduty']);
  expect(secrets('reconcile')).toEqual(['drift-sync/rancher']);
  expect(
    statementsOf(template, 'deliver').filter(({ Action }) => [Action].flat().includes('dynamodb:PutItem')),
  ).toMatchObject([{ Condition: { 'ForAllValues:StringLike': { 'dynamodb:LeadingKeys': ['delivery#*'] } } }]);
  for (const name of ['sweep', 'reconcile'])
    expect(JSON.stringify(statementsOf(template, name))).toContain('TopicsDelivery');
  // The CDK command lists outputs by name.
  expect(Object.keys(template.Outputs).sort()[0]).toContain('ConfirmEmailFirst');
});

it.each([{ env: HUB }, {}])('passes cdk-nag with a key and a VPC, in %j', (env) => {
  const stack = newStack(env);
  Validations.of(stack.node.root).addPlugins(new AwsSolutionsChecks(stack.node.root));
  const encryptionKey = new Key(stack, 'Key', { enableKeyRotation: true });
  const template = synth(() => ({ ...targets(stack), encryptionKey, vpc: importVpc(stack) }), stack);
  expect(JSON.stringify(propertiesOf(template, 'AWS::KMS::Key'))).toContain('sns.amazonaws.com');
  expect(functionOf(template, 'deliver').VpcConfig).toBeUndefined();
});

it('says what to do when sweeps begin at once', () => {
  const stack = newStack();
  new DriftSync(stack, 'DriftSync', { ...OLD, rancherSecret: Secret.fromSecretNameV2(stack, 'Secret', 'rancher') });
  expect(JSON.stringify(templateOf(stack).Outputs)).toContain('see what you missed: drift-sync status');
});

it.each<[object, string]>([
  [{ slack: [{}] }, 'slack[0].name: expected a name'],
  [{ slack: [{ name: 'a' }, { name: 'a' }] }, 'slack: the name a is used twice'],
  [{ slack: [{ name: 'a', secret: HOOK }] }, 'slack[0].secret: expected a secret in Secrets Manager'],
  [{ slack: [{ name: 'a', webhook: HOOK }] }, 'Unrecognized key: "webhook"'],
  [{ slack: [{ name: 'a', clusters: { tags: { a: 'b' } } }] }, 'AWS tags cannot select'],
  [{ slack: [{ name: 'a', clusters: { name: 'a, b' } }] }, 'several go in a list'],
  [{ slack: [{ name: 'a', clusters: { name: [] } }] }, 'would select no cluster'],
  [{ slack: [{ name: 'a', clusters: { account: '1234' } }] }, 'not an account id'],
  [{ pagerDuty: [{ name: 'a', endpoint: 'https://example.com/v1/enqueue' }] }, 'ends in /v2/enqueue'],
  [{ pagerDuty: [{ name: 'a', endpoint: 'http://example.com/v2/enqueue' }] }, 'endpoint: expected "us", "eu"'],
  [{ pagerDuty: [{ name: 'a', minHarm: 'high' }] }, 'pagerDuty[0].minHarm'],
  [{ emails: [{ address: 'a@example.com', minSeverity: 'info' }] }, 'emails[0].minSeverity: was removed. Give minHarm'],
  [{ severityTopics: ['critical'] }, 'severityTopics: was removed. Give an address minHarm'],
])('refuses %j', (props, message) => {
  const problems = hubProblems(props, HUB.region);
  expect(problems).toEqual([expect.stringContaining(message)]);
  expect(problems[0]).not.toContain('dummy');
});

it('reads targets from the context, as words, JSON text or objects', async () => {
  const { context, problems } = await readContext({
    pagerDuty: 'ops/PagerDuty, arn:aws:secretsmanager:us-west-2:123456789012:secret:data-AbCdEf',
    slack: '[{"name": "ops", "minHarm": "warning"}]',
    emails: ['a@example.com', { address: 'b@example.com', minHarm: 'critical' }],
  });
  const template = synth((stack) => propsFrom(stack, context));
  expect(problems).toEqual([]);
  expect(targetsOf(template).map(({ id, minHarm }) => `${id.replace(/-\w{8}$/, '')} ${minHarm}`)).toEqual([
    'pagerduty-ops-pagerduty critical',
    'pagerduty-data critical',
    'slack-ops warning',
    'email critical',
  ]);
});

it.each([{ pagerDuty: KEY }, { slack: HOOK }, { slack: `[{"secret": ${HOOK}` }])(
  'refuses %j in the context, and does not repeat it',
  async (given) => {
    const { problems } = await readContext(given);
    expect(problems).toHaveLength(1);
    expect(problems[0]).not.toMatch(/dummy|0123456789|https/);
  },
);

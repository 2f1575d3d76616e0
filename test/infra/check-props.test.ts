import type { Stack } from 'aws-cdk-lib';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { expect, it } from 'vitest';
import { DriftSync, DriftSyncMember } from '../../infra/index.ts';
import { messageOf } from '../../lib/core/util/errors.ts';
import { newStack } from './support.ts';

function problemsOf(create: (stack: Stack) => unknown) {
  try {
    create(newStack());
    return [];
  } catch (error) {
    return messageOf(error).split('\n  - ').slice(1);
  }
}

it('lists every wrong setting at once', () => {
  const problems = problemsOf(
    (stack) =>
      new DriftSync(stack, 'DriftSync', {
        name: 'Drift Sync',
        memberAccounts: ['111122223333', '1234'],
        emails: [{ address: 'ops.example.com' }],
        iamGuard: { policy: 'source: asw\ngrace: soon', principals: ['rancher'] },
        historyDays: 0,
        rancherSecret: Secret.fromSecretNameV2(stack, 'Secret', 'rancher'),
        rancherEksCluster: { name: 'management' },
        vpcSubnets: {},
      }),
  );
  expect(problems).toEqual([
    expect.stringContaining('name: "Drift Sync" is not a name'),
    'memberAccounts[1]: "1234" is not an account id of 12 digits',
    'emails[0].address: "ops.example.com" is not an e-mail address',
    expect.stringMatching(/^iamGuard.policy: line 1: .*"asw"/),
    expect.stringMatching(/^iamGuard.policy: line 2: .*"soon"/),
    'iamGuard.principals[0]: "rancher" is not user/NAME or role/NAME',
    expect.stringMatching(/^historyDays: /),
    'rancherSecret, rancherEksCluster: give one way to reach Rancher, not both',
    'vpcSubnets: needs vpc',
  ]);
});

it.each<[string, (stack: Stack) => any, RegExp]>([
  ['an unknown prop', () => ({ email: 'ops@example.com' }), /"email"/],
  ['text for a list', () => ({ emails: 'ops@example.com' }), /^emails: .*array/],
  ['a secret by name', () => ({ rancherSecret: 'rancher' }), /^rancherSecret: expected a CDK construct/],
  ['text for applyEdits', () => ({ applyEdits: 'false' }), /^applyEdits: expected true, false or/],
  ['a mistyped opt-in', () => ({ applyEdits: { roll: true } }), /^applyEdits: /],
  ['an address in curly quotes', () => ({ emails: [{ address: '“a@example.com”' }] }), /not an e-mail address/],
  ['a reserved name', () => ({ name: 'aws-drift' }), /not with aws or ssm/],
  ['a doubled address', () => ({ emails: [{ address: 'a@example.com' }, { address: 'a@example.com' }] }), /twice/],
  ['a FIFO topic', (stack) => ({ topic: new Topic(stack, 'Topic', { fifo: true }) }), /standard topic/],
  [
    "another region's topic",
    (stack) => ({ topic: Topic.fromTopicArn(stack, 'Topic', 'arn:aws:sns:eu-west-1:123456789012:ops') }),
    /^topic: is in eu-west-1/,
  ],
  [
    'a guard that denies nothing',
    () => ({ iamGuard: { policy: 'source: both', principals: ['user/rancher'] } }),
    /nothing to deny/,
  ],
  [
    'a guard too long for IAM',
    () => {
      const name = Array.from({ length: 200 }, (_, index) => `cluster-${index}`);
      const policy = JSON.stringify({ rules: [{ clusters: { name }, source: 'aws' }] });
      return { iamGuard: { policy, principals: ['user/rancher'] } };
    },
    /IAM takes 6144/,
  ],
  ['an invalid policy', () => ({ policy: 'version: 1\nsource: asw' }), /^policy: line 2: .*"asw"/],
  ['an empty policy', () => ({ policy: '' }), /^policy: line 1: The policy is empty/],
  ['a policy too long for SSM', () => ({ policy: `source: aws\n#${'é'.repeat(4100)}` }), /^policy: .*8213 bytes/],
  ['a policy that CloudFormation would fill in', () => ({ policy: 'refusal: a {{resolve:ssm:b}}' }), /SSM refuses/],
  ['a policy with a token', (stack) => ({ policy: `refusal: Ask ${stack.stackId}` }), /has a CDK token/],
  ['an account for an organization', () => ({ organizationId: '111122223333' }), /^organizationId: /],
  ['too many targets', () => ({ slack: Array.from({ length: 181 }, (_, at) => ({ name: `a${at}` })) }), /than 180/],
  ['control characters, as escapes', () => ({ name: 'a\u202Eb' }), /"a\\u202eb"/],
])('refuses %s', (_, props, message) => {
  expect(problemsOf((stack) => new DriftSync(stack, 'DriftSync', props(stack)))).toEqual([
    expect.stringMatching(message),
  ]);
});

it("lists a member's wrong settings at once", () => {
  const operators = ['arn:aws:iam::111122223333:role/admin'];
  const props = { hubAccount: '123456789012', hubRegion: 'Oregon', roleRegion: 'us-west-2', operators };
  expect(problemsOf((stack) => new DriftSyncMember(stack, 'Member', props))).toEqual([
    'hubRegion: "Oregon" is not a region',
    "operators: arn:aws:iam::111122223333:role/admin is not in the hub's account",
  ]);
});

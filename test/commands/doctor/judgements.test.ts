/** Replies that the test servers cannot give. */
import { expect, it } from 'vitest';
import { judgeSubscriptions } from '../../../lib/commands/doctor/alerts.ts';
import { guardChecks } from '../../../lib/commands/doctor/iam-guard.ts';
import { connectionChecks, rancherChecks } from '../../../lib/commands/doctor/rancher.ts';
import { logsWrites } from '../../../lib/commands/doctor/trail.ts';
import { iamGuard } from '../../../lib/guards/iam.ts';
import { loadPolicy } from '../../../lib/policy/load.ts';
import EKS_ONLY_GUARD from '../../fixtures/iam-guard-eks-only.json' with { type: 'json' };

const listing = { clusters: [], unusable: [] };
const confirmed = { SubscriptionArn: 'arn:aws:sns:us-west-2:123456789012:main:1', Protocol: 'sqs' };
const pending = { SubscriptionArn: 'PendingConfirmation', Protocol: 'email', Endpoint: 'ops@example.com' };

it.each([
  [[[pending]], 'failed'],
  [[[{ ...pending, SubscriptionArn: 'Deleted' }]], 'failed'],
  [[[confirmed], [pending]], 'warning'],
  [[[confirmed], []], 'warning'],
  [[[], [confirmed]], 'passed'],
])('judges the subscriptions %j', (topics, status) => {
  expect(judgeSubscriptions(topics.map((subscriptions) => ({ arn: 'topic', subscriptions }))).status).toBe(status);
});

it("names an unconfirmed address, but not a webhook's URL", () => {
  const subscriptions = [pending, { ...pending, Protocol: 'https', Endpoint: 'https://example.com/secret' }];
  expect(judgeSubscriptions([{ arn: 'topic', subscriptions }]).items).toEqual([
    'ops@example.com is not confirmed on topic',
    'an endpoint over https is not confirmed on topic',
  ]);
});

const advanced = (fields: Record<string, string>) => ({
  AdvancedEventSelectors: [
    { FieldSelectors: Object.entries(fields).map(([Field, one]) => ({ Field, Equals: [one] })) },
  ],
});

it.each([
  [{ EventSelectors: [{ ReadWriteType: 'WriteOnly' as const }] }, true],
  [{ EventSelectors: [{ ReadWriteType: 'ReadOnly' as const }] }, false],
  [{ EventSelectors: [{ IncludeManagementEvents: false }] }, false],
  [advanced({ eventCategory: 'Management' }), true],
  [advanced({ eventCategory: 'Management', readOnly: 'true' }), false],
  [advanced({ eventCategory: 'Data' }), false],
])('knows whether %j logs write calls', (selectors, logs) => {
  expect(logsWrites(selectors)).toBe(logs);
});

it.each([
  [13, undefined, { status: 'warning' }],
  [15, undefined, { status: 'passed' }],
  [80, 'u-abcde', { status: 'warning', fix: expect.stringMatching(/kubectl patch userattributes\S+ u-abcde /) }],
])('judges a token with %d days left, and the inactive user %s', async (days, inactiveUser, check) => {
  const rancher = {
    tokenExpiry: async () => ({ at: days * 86_400_000, inactiveUser }),
    serverVersion: async () => 'v2.13.0',
  };
  const checks = await rancherChecks({ ports: { rancher, clock: { now: () => 0 } } } as any, listing);
  expect(checks.find(({ name }) => name === 'token-expiry')).toMatchObject(check);
});

it("does not take the user's IAM rights in Rancher for the service's", () => {
  const checks = connectionChecks(listing, true, {
    settings: { rancher: { eksCluster: 'hub', eksRegion: 'us-west-2' } },
  } as any);
  expect(checks.filter(({ status }) => status === 'unchecked').map(({ name }) => name)).toEqual([
    'rancher-token',
    'rancher-read',
  ]);
});

const guardOf = (policy: string) => iamGuard(loadPolicy(policy).policy).document;

/** The check, with this IAM guard in the stack. */
async function guardCheck(guard: object | undefined) {
  const ports = {
    store: { fleet: async () => ({}) },
    readPolicy: async () => 'source: aws',
    readGuard: async () => guard,
  };
  const settings = guard && { iamGuard: { parameter: '/guard', principals: [] } };
  const [{ status, text, fix }] = await guardChecks({ ports, settings } as any);
  return `${status}: ${text} ${fix}`;
}

it.each([
  [/^passed/, guardOf('source: aws')],
  [/^warning.*another policy/, guardOf('rules: [{fields: [tags], source: aws}]')],
  [/^warning.*by another version.*Deploy again/, EKS_ONLY_GUARD],
  [/^unchecked.*attached by hand/, undefined],
])('judges an IAM guard: %s', async (verdict, guard) => {
  expect(await guardCheck(guard)).toMatch(verdict);
});

import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { expect, it } from 'vitest';
import type { DriftSyncProps } from '../../infra/index.ts';
import { parseSettings } from '../../lib/core/settings.ts';
import {
  flatten,
  importVpc,
  listOf,
  newStack,
  propertiesOf,
  settingsText,
  statementsOf,
  synth,
  targetsOf,
} from './support.ts';

const some = <Item>(length: number, item: (index: number) => Item) => Array.from({ length }, (_, index) => item(index));
const accounts = (length: number) => some(length, (index) => String(200_000_000_000 + index));
const principals = (length: number) => some(length, (index) => `arn:aws:iam::123456789012:user/rancher-${index + 100}`);

it('takes 1,000 accounts and 100 targets', () => {
  const memberAccounts = accounts(1000);
  const clusters = (index: number) => ({ labels: { team: `team-${index}` } });
  const template = synth((stack) => ({
    name: 'n'.repeat(32),
    vpc: importVpc(stack),
    applyEdits: { rolls: true },
    memberAccounts,
    organizationId: 'o-a1b2c3d4e5',
    slack: some(40, (index) => ({ name: `team-${index}`, clusters: clusters(index) })),
    pagerDuty: some(30, (index) => ({ name: `team-${index}`, secret: new Secret(stack, `Key${index}`) })),
    emails: some(30, (index) => ({ address: `team-${index}@example.com`, clusters: clusters(index) })),
  }));
  expect(listOf(template, parseSettings(settingsText(template)).members?.accountParameters)).toEqual(memberAccounts);
  expect(new Set(targetsOf(template).map(({ id }) => id)).size).toBe(100);
  const granted = statementsOf(template, 'deliver').filter(({ Action }) => Action === 'secretsmanager:GetSecretValue');
  expect(granted).toHaveLength(70);
  expect(JSON.stringify(propertiesOf(template, 'AWS::Lambda::Function'))).not.toMatch(/200000000|team-/);

  expect(propertiesOf(template, 'AWS::Events::EventBusPolicy')[0].Statement).toMatchObject({
    Condition: { StringEquals: { 'aws:PrincipalOrgID': 'o-a1b2c3d4e5' } },
  });
  for (const name of ['reconcile', 'apply']) {
    expect(statementsOf(template, name).find(({ Action }) => Action === 'sts:AssumeRole').Condition).toEqual({
      StringEquals: { 'aws:ResourceOrgID': 'o-a1b2c3d4e5' },
    });
  }
});

it('restarts the functions when a list changes, and only once it is stored', () => {
  const [one, other] = [accounts(2), accounts(3)].map((memberAccounts) => synth(() => ({ memberAccounts })));
  expect(settingsText(one)).not.toBe(settingsText(other));
  const [parameter] = Object.keys(one.Resources).filter((id) => one.Resources[id].Type === 'AWS::SSM::Parameter');
  const functions = Object.values(one.Resources).filter(({ Type }) => Type === 'AWS::Lambda::Function');
  expect(functions.map(({ DependsOn }) => DependsOn?.includes(parameter))).toEqual(Array(5).fill(true));
});

it('takes 240 accounts with no organization', () => {
  const template = synth(() => ({ memberAccounts: accounts(240), applyEdits: { rolls: true } }), newStack({}));
  expect(propertiesOf(template, 'AWS::Events::EventBusPolicy')[0].Statement.Principal.AWS).toHaveLength(240);
});

it('counts an environment as Lambda does, where a quote takes two bytes', () => {
  const bytesWith = (length: number) => {
    const template = synth(() => ({ rancherPrincipals: principals(length) }));
    const { Variables } = propertiesOf(template, 'AWS::Lambda::Function')[0].Environment;
    return JSON.stringify({ ...Variables, DRIFT_SYNC_SETTINGS: flatten(Variables.DRIFT_SYNC_SETTINGS) }).length;
  };
  expect(bytesWith(60)).toBeLessThan(4096);
  // As plain text, these would fit.
  expect(JSON.stringify(principals(66)).length + 1000).toBeLessThan(4096);
  expect(() => bytesWith(66)).toThrow(/a function's environment would take \d+ bytes.*rancherPrincipals/);
});

it.each<[string, DriftSyncProps, RegExp]>([
  ['the bus', { memberAccounts: accounts(320) }, /event bus's policy would take.*give organizationId/],
  ['a role', { memberAccounts: accounts(600) }, /role's policies would take.*give organizationId/],
  ['a parameter', { slack: [{ name: 'a', clusters: { name: some(900, (at) => `cluster-${at}`) } }] }, /SSM parameter/],
])('refuses what would not fit %s', (_, props, message) => {
  expect(() => synth(() => props)).toThrow(message);
});

it("refuses secrets' names that would not fit a policy", () => {
  const secret = (stack, index) => Secret.fromSecretNameV2(stack, `Hook${index}`, `${'s'.repeat(250)}${index}`);
  const props = (stack) => ({ slack: some(20, (index) => ({ name: `a${index}`, secret: secret(stack, index) })) });
  expect(() => synth(props)).toThrow(/a managed policy would take/);
});

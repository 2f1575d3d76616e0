import { describe, expect, it } from 'vitest';
import { DriftSyncMember } from '../../infra/index.ts';
import { MemberTemplate } from '../../infra/member-template.ts';
import { parseSettings } from '../../lib/core/settings.ts';
import type { Template } from '../support/deploy.ts';
import {
  functionOf,
  HUB,
  newApp,
  newStack,
  propertiesOf,
  settingsText,
  statementsOf,
  synth,
  templateOf,
} from './support.ts';

const MEMBER = '111122223333';
const ADMINS = 'arn:aws:iam::123456789012:role/aws-reserved/sso.amazonaws.com/*/AWSReservedSSO_Admin_*';

/** The resources that CloudFormation would create from a template in one account and region. */
function instantiate(template: Template, account: string, region: string, parameters = {}): Template {
  const values: Record<string, string> = {
    'AWS::AccountId': account,
    'AWS::Region': region,
    'AWS::Partition': 'aws',
    HubAccount: HUB.account,
    HubRegion: HUB.region,
    RoleRegion: 'eu-west-1',
    Name: 'drift-sync',
    Operators: '',
    ApplyEdits: template.Parameters?.ApplyEdits?.Default,
    ...parameters,
  };
  const holds = (condition: string) => resolve(template.Conditions[condition]);
  const functions: Record<string, (argument: any) => unknown> = {
    Ref: (name) => values[name],
    'Fn::Equals': ([a, b]) => a === b,
    'Fn::Not': ([a]) => !a,
    'Fn::And': (all) => all.every(Boolean),
    'Fn::Or': (all) => all.some(Boolean),
    'Fn::If': ([condition, yes, no]) => (holds(condition) ? yes : no),
    'Fn::Join': ([glue, parts]) => parts.filter((part: unknown) => part !== undefined).join(glue),
    'Fn::Split': ([glue, text]) => text.split(glue),
  };
  function resolve(value: any): any {
    if (Array.isArray(value)) return value.map(resolve);
    if (typeof value !== 'object') return value;
    const entries = Object.entries(value).map(([key, inner]) => [key, resolve(inner)] as const);
    const apply = functions[entries[0]?.[0] ?? ''];
    return apply ? apply(entries[0]?.[1]) : Object.fromEntries(entries);
  }
  const created = Object.entries(template.Resources).filter(([, { Condition }]) => holds(Condition));
  return { Resources: resolve(Object.fromEntries(created)) };
}

const readerOf = (template: Template) => propertiesOf(template, 'AWS::IAM::Role').find((it) => it.RoleName);

describe.each([
  ['the template', () => templateOf(new MemberTemplate(newApp()))],
  [
    'the construct',
    () => {
      const stack = newStack({});
      new DriftSyncMember(stack, 'Member', { hubAccount: HUB.account, hubRegion: HUB.region, roleRegion: 'eu-west-1' });
      return templateOf(stack);
    },
  ],
])('%s', (_, create) => {
  it('creates one reader per member account, and forwards from everywhere but the hub itself', () => {
    const template = create();
    const created = (account: string, region: string) => {
      const stack = instantiate(template, account, region);
      return { reader: readerOf(stack) !== undefined, rules: propertiesOf(stack, 'AWS::Events::Rule').length };
    };
    expect(created(MEMBER, 'eu-west-1')).toEqual({ reader: true, rules: 1 });
    expect(created(MEMBER, HUB.region)).toEqual({ reader: false, rules: 1 });
    expect(created(HUB.account, 'eu-west-1')).toEqual({ reader: false, rules: 1 });
    expect(created(HUB.account, HUB.region)).toEqual({ reader: false, rules: 0 });
  });

  it('meets the hub by its role, external id and bus, and allows only reads', () => {
    const hub = synth(() => ({ memberAccounts: [MEMBER] }));
    const { members } = parseSettings(settingsText(hub));
    const worker = hub.Resources[functionOf(hub, 'reconcile').Role['Fn::GetAtt'][0]]?.Properties.RoleName;
    const member = instantiate(create(), MEMBER, 'eu-west-1');

    expect(readerOf(member).RoleName).toBe(members?.roleName);
    expect(readerOf(member).AssumeRolePolicyDocument.Statement).toEqual([
      {
        Effect: 'Allow',
        Action: 'sts:AssumeRole',
        Principal: { AWS: `arn:aws:iam::${HUB.account}:root` },
        Condition: {
          ArnLike: { 'aws:PrincipalArn': [`arn:aws:iam::${HUB.account}:role/${worker}`] },
          StringEquals: { 'sts:ExternalId': members?.externalId },
        },
      },
    ]);
    const actions = readerOf(member).Policies[0].PolicyDocument.Statement.flatMap(({ Action }: any) => Action);
    expect(actions).toEqual(Array(7).fill(expect.stringMatching(/^(eks|ec2):(Describe|List)\w+$/)));

    const [{ Name }] = propertiesOf(hub, 'AWS::Events::EventBus');
    const { EventPattern } = propertiesOf(hub, 'AWS::Events::Rule').find((it) => it.EventBusName);
    expect(propertiesOf(member, 'AWS::Events::Rule')).toMatchObject([
      { EventPattern, Targets: [{ Arn: `arn:aws:events:${HUB.region}:${HUB.account}:event-bus/${Name}` }] },
    ]);
    expect(propertiesOf(hub, 'AWS::Events::EventBusPolicy')).toMatchObject([
      { Statement: { Action: 'events:PutEvents', Principal: { AWS: [`arn:aws:iam::${MEMBER}:root`] } } },
    ]);
  });
});

describe.each([
  ['false', false],
  ['true', true],
  ['rolls', { rolls: true }],
])('applyEdits: %s', (ApplyEdits, applyEdits) => {
  it("gives a member the hub's writes, in a role that only the hub's apply role may assume", () => {
    const hub = synth(() => ({ memberAccounts: [MEMBER], applyEdits }));
    const stack = newStack({});
    const props = { hubAccount: HUB.account, hubRegion: HUB.region, roleRegion: 'eu-west-1', operators: [ADMINS] };
    new DriftSyncMember(stack, 'Member', { ...props, applyEdits });

    for (const template of [templateOf(stack), templateOf(new MemberTemplate(newApp()))]) {
      const writer = (account: string, region: string) => {
        const created = instantiate(template, account, region, { ApplyEdits, Operators: ADMINS });
        const roles = propertiesOf(created, 'AWS::IAM::Role').filter((it) => it.RoleName && it !== readerOf(created));
        return [...roles, ...propertiesOf(created, 'AWS::IAM::Policy')];
      };
      expect([writer(MEMBER, HUB.region), writer(HUB.account, 'eu-west-1')]).toEqual([[], []]);
      const [role, ...policies] = writer(MEMBER, 'eu-west-1');
      expect(role !== undefined).toBe(!!applyEdits);
      if (!role) continue;

      const ofHub = statementsOf(hub, 'apply').filter(({ Action }) => !/^(logs|ssm):/.test(String(Action)));
      expect(ofHub.pop()).toMatchObject({ Action: 'sts:AssumeRole', Resource: `arn:aws:iam::*:role/${role.RoleName}` });
      expect([...role.Policies, ...policies].flatMap(({ PolicyDocument }) => PolicyDocument.Statement)).toEqual(
        JSON.parse(JSON.stringify(ofHub).replaceAll(HUB.account, MEMBER)),
      );
      const { RoleName } = hub.Resources[functionOf(hub, 'apply').Role['Fn::GetAtt'][0]]!.Properties;
      expect(role.AssumeRolePolicyDocument.Statement.map(({ Condition }: any) => Condition)).toEqual([
        {
          ArnLike: { 'aws:PrincipalArn': [`arn:aws:iam::${HUB.account}:role/${RoleName}`] },
          StringEquals: { 'sts:ExternalId': parseSettings(settingsText(hub)).members?.externalId },
        },
      ]);
    }
  });
});

it('trusts the operators that a parameter lists', () => {
  const template = templateOf(new MemberTemplate(newApp()));
  const operators = [ADMINS, 'arn:aws:iam::123456789012:user/deploy'];
  const pattern = new RegExp(template.Parameters.Operators.AllowedPattern);
  expect(['', operators.join(), `${ADMINS},`, '*'].map((it) => pattern.test(it))).toEqual([true, true, false, false]);
  const [trust] = readerOf(instantiate(template, MEMBER, 'eu-west-1', { Operators: operators.join() }))
    .AssumeRolePolicyDocument.Statement;
  expect(trust.Condition.ArnLike['aws:PrincipalArn'].slice(1)).toEqual(operators);
});

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { propsFrom, readContext } from '../../infra/context.ts';
import { editsAllowedBy } from '../../infra/permissions.ts';
import { parseSettings } from '../../lib/core/settings.ts';
import { cdk, contextFlags, type Template } from '../support/deploy.ts';
import { functionOf, newStack, propertiesOf, settingsText, synth, targetsOf, temporaryDirectory } from './support.ts';

const printed = async (context: Record<string, string>, CDK_VALIDATION = 'false'): Promise<Template> =>
  parse((await cdk(['synth', ...contextFlags(context)], { CDK_VALIDATION })).stdout);

it('synthesises with no credentials, under the logical ids that deployed stacks have', async () => {
  const { Resources } = await printed({ noAlertTargets: 'true' }, 'true');
  const stateful = /Table|Parameter|Secret|Topic$/;
  expect(Object.keys(Resources).filter((id) => stateful.test(Resources[id]!.Type))).toEqual([
    'StateTable962DE04C',
    'TopicsAlerts790CC8DD',
    'RancherSecret',
  ]);
});

it('refuses a deploy that has forgotten its targets, with no stack trace', async () => {
  const { code, stderr } = await printed({}).catch((error) => error);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/alerts would reach nobody.*noAlertTargets/)]);
  expect(stderr).not.toMatch(/^\s+at /m);
});

describe('a settings file', () => {
  const CLEAN =
    '# Ours\nemails: ops@example.com\nmemberAccounts: [012345678901]\napplyEdits: true\nslack:\npolicy: policy.yaml\n';
  async function read(content: string | Buffer, flags = {}) {
    const folder = temporaryDirectory();
    writeFileSync(join(folder, 'policy.yaml'), 'source: aws\n');
    writeFileSync(join(folder, 'ours.yaml'), content);
    return readContext({ settings: join(folder, 'ours.yaml'), ...flags });
  }

  it.each([
    CLEAN,
    `\uFEFF${CLEAN.replaceAll('\n', '\r\n')}`,
    Buffer.from(`\uFEFF${CLEAN}`, 'utf16le'),
    CLEAN.replaceAll(': ', ':\u00A0'),
    '{"emails": ["ops@example.com"], "memberAccounts": ["012345678901"], "applyEdits": true, "policy": "policy.yaml"}',
  ])('gives its keys, and finds the policy beside it (%#)', async (content) => {
    expect(await read(content)).toEqual({
      problems: [],
      unsaved: [],
      context: {
        settings: expect.any(String),
        emails: [{ address: 'ops@example.com' }],
        memberAccounts: ['012345678901'],
        applyEdits: true,
        policy: 'source: aws\n',
      },
    });
  });

  it('gives way to -c', async () => {
    expect((await read(CLEAN, { applyEdits: 'false' })).context).toMatchObject({ applyEdits: false, emails: [{}] });
  });

  it('has no key that is ignored', async () => {
    const { problems } = await read('context: { emails: ops@example.com }\nemail: ops@example.com');
    expect(problems).toEqual(['context: unknown', 'email: unknown. Did you mean emails?']);
  });

  it.each([
    ['emails: a@example.com\nemails: b@example.com', /line 2: The key emails is given twice/],
    ['emails=ops@example.com', /line 1: Write each setting as/],
    ['slack:\n\t- ops', /line 2: YAML cannot be indented with tabs/],
    ['name: a\n---\nname: b', /line 3: A second document/],
  ])('names the mistake in %j', (content, message) => expect(read(content)).rejects.toThrow(message));

  it('must exist if it is named', () => expect(readContext({ settings: 'none.yaml' })).rejects.toThrow(/no such file/));
});

it('prints a member template that needs no bootstrap', async () => {
  const { Parameters, Rules, Resources } = await printed({ member: 'true' });
  expect(Object.keys(Parameters).sort()).toEqual([
    'ApplyEdits',
    'HubAccount',
    'HubRegion',
    'Name',
    'Operators',
    'RoleRegion',
  ]);
  expect(Rules).toBeUndefined();
  expect(Object.values(Resources).map(({ Type }) => Type)).toEqual([
    'AWS::IAM::Role',
    'AWS::IAM::Role',
    'AWS::Events::Rule',
    'AWS::IAM::Role',
    'AWS::IAM::Policy',
  ]);
});

it('lists every wrong context value at once, with no stack trace', async () => {
  const { stderr } = await printed({
    email: 'ops@example.com',
    topic: 'ops',
    applyEdits: 'roll',
    vpc: 'vpc-0123',
    memberAccounts: '1234',
    iamGuardPolicy: 'missing.yaml',
    iamGuardPrincipals: 'user/rancher',
  }).catch((error) => error);
  expect(stderr.match(/(?<=^ {2}- ).*/gm).sort()).toEqual([
    'applyEdits: expected true, false or rolls',
    'email: unknown. Did you mean emails?',
    'iamGuardPolicy: Cannot read missing.yaml. There is no such file.',
    'memberAccounts[0]: "1234" is not an account id of 12 digits',
    `topic: "ops" is not a topic's ARN`,
    'vpc: needs subnets',
  ]);
  expect(stderr).not.toMatch(/^\s+at /m);
});

it("does not repeat a token that was given as Rancher's secret", async () => {
  const { problems } = await readContext({ rancherSecret: 'token-abcde:hunter2' });
  expect(problems).toEqual([expect.stringMatching(/^rancherSecret: expected a secret(?!.*hunter2)/)]);
});

it('reads lists as they are typed or written in a file', async () => {
  const context = { memberAccounts: ['111122223333', '444455556666'] };
  for (const memberAccounts of [' 111122223333, 444455556666,', [111122223333, '444455556666']]) {
    expect(await readContext({ memberAccounts })).toEqual({ context, problems: [], unsaved: ['memberAccounts'] });
  }
});

it.each([{ minSeverity: 'warning' }, { severityTopics: 'critical' }])('refuses the removed %j', async (given) => {
  const { problems } = await readContext({ emails: 'ops@example.com', ...given });
  expect(problems).toEqual([expect.stringMatching(`^${Object.keys(given).join()}: was removed.*minHarm`)]);
});

it('makes each address a target when the context has a least harm', async () => {
  const { context } = await readContext({ emails: 'ops@example.com', minHarm: 'Warning' });
  expect(targetsOf(synth((stack) => propsFrom(stack, context)))).toMatchObject([{ kind: 'email', minHarm: 'warning' }]);
});

it.each([
  ['false', undefined],
  ['true', 'settings'],
  [true, 'settings'],
  ['rolls', 'rolls'],
  [{ rolls: true }, 'rolls'],
])('reads applyEdits=%j', async (applyEdits, may) => {
  const { context, problems } = await readContext({ applyEdits });
  expect([editsAllowedBy(propsFrom(newStack(), context).applyEdits), problems]).toEqual([may, []]);
});

it('turns the context into props', async () => {
  const iamGuardPolicy = join(temporaryDirectory(), 'policy.yaml');
  writeFileSync(iamGuardPolicy, '\uFEFFsource: aws\r\n', 'utf16le');
  const secret = 'arn:aws:secretsmanager:us-west-2:123456789012:secret:rancher-a1B2c3';
  const { context, problems } = await readContext({
    name: 'fleet',
    rancherSecret: secret,
    emails: 'ops@example.com',
    encryptionKey: 'arn:aws:kms:us-west-2:123456789012:key/1234abcd-12ab-34cd-56ef-1234567890ab',
    vpc: 'vpc-0123456789abcdef0',
    subnets: 'subnet-0123456789abcdef0,subnet-0123456789abcdef1',
    securityGroups: 'sg-0123456789abcdef0',
    iamGuardPolicy,
    iamGuardPrincipals: 'user/rancher',
    readsPerSecond: '0',
    logRetention: 7,
  });
  expect(problems).toEqual([]);
  const template = synth((stack) => propsFrom(stack, context));
  expect(parseSettings(settingsText(template))).toMatchObject({
    name: 'fleet',
    rancher: { secret },
    readsPerSecond: 0,
    iamGuard: { parameter: '/fleet/iam-guard' },
  });
  expect(functionOf(template, 'sweep').VpcConfig).toEqual({
    SubnetIds: ['subnet-0123456789abcdef0', 'subnet-0123456789abcdef1'],
    SecurityGroupIds: ['sg-0123456789abcdef0'],
  });
  expect(propertiesOf(template, 'AWS::Logs::LogGroup')[0]).toMatchObject({
    RetentionInDays: 7,
    KmsKeyId: context.encryptionKey,
  });
  expect(propertiesOf(template, 'AWS::SNS::Topic').map((it) => it.TopicName)).toEqual(['fleet-alerts']);
});

/** Every template and IAM document that the product makes, against AWS's published schemas and IAM data. */
import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import fc from 'fast-check';
import { beforeEach, describe, expect, it } from 'vitest';
import { MemberTemplate } from '../../infra/member-template.ts';
import { iamGuard } from '../../lib/guards/iam.ts';
import { loadPolicy } from '../../lib/policy/load.ts';
import { policies } from '../guards/universe.ts';
import type { Template } from '../support/deploy.ts';
import { iamProblems } from '../support/lint/iam.ts';
import { describeWithCfnLint, lintTemplates } from '../support/lint/index.ts';
import { statementsIn } from '../support/lint/statements.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { newApp, propertiesOf, synth, templateOf } from './support.ts';
import { workspace } from '../commands/terraform/tofu.ts';
import { missingTerraform } from '../support/servers/programs.ts';
import { builtModules, hubTemplate } from '../support/terraform-modules.ts';

const guardOf = (policy: object) => iamGuard(loadPolicy(JSON.stringify(policy)).policy).document;
const templateWith = (PolicyDocument: object): Template => ({
  Resources: { Policy: { Type: 'AWS::IAM::ManagedPolicy', Properties: { PolicyDocument } } },
});

/** Two hubs that have every prop between them, and the member construct. */
async function everyProp(): Promise<Record<string, Template>> {
  const cwd = tempFolder();
  await promisify(execFile)(process.execPath, [join(import.meta.dirname, 'every-prop.mjs')], { cwd });
  const files = readdirSync(join(cwd, 'cdk.out')).filter((file) => file.endsWith('.template.json'));
  return Object.fromEntries(files.map((file) => [file, JSON.parse(readFileSync(join(cwd, 'cdk.out', file), 'utf8'))]));
}

/** The module's other templates are parts of this one, and terraform.test.ts holds them to the construct's. */
async function fromTerraform(): Promise<Record<string, Template>> {
  if (missingTerraform()) return {};
  const secret_arn = 'arn:aws:secretsmanager:us-west-2:123456789012:secret:any-AbCdEf';
  const module = await hubTemplate({
    policy: 'source: aws',
    rancher_secret_arn: secret_arn,
    apply_edits: 'rolls',
    vpc: { subnet_ids: ['subnet-0123456789abcdef0'], security_group_ids: ['sg-0123456789abcdef0'] },
    member_accounts: ['111122223333', '444455556666'],
    emails: [{ address: 'a@example.com' }, { address: 'b@example.com', min_harm: 'critical' }],
    slack: { ops: { secret_arn } },
  });
  const table = join(await builtModules(), 'hub/generated/templates/table.tftpl');
  const tofu = workspace({ 'main.tf': `output "it" { value = templatefile("${table}", { name = "drift-sync" }) }` });
  await tofu.run('apply', '-auto-approve');
  return { module, table: JSON.parse(await tofu.run('output', '-raw', 'it')) };
}

/** Add a new template here. */
async function shippedTemplates(): Promise<Record<string, Template>> {
  return {
    hub: synth(() => ({ emails: [{ address: 'ops@example.com' }] })),
    member: templateOf(new MemberTemplate(newApp())),
    guard: templateWith(guardOf({ source: 'aws' })),
    ...(await everyProp()),
    ...(await fromTerraform()),
  };
}

function withMistakes(member: Template): Template {
  const template = structuredClone(member);
  const [role] = propertiesOf(template, 'AWS::IAM::Role');
  role.MaxSessionDuration = 1;
  role.Policies[0].PolicyDocument.Statement[0].Resource = { 'Fn::Sub': 'arn:${AWS::Partition}:eks:*:*:clusters/*' };
  propertiesOf(template, 'AWS::Events::Rule')[0].Pattern = {};
  return template;
}

describeWithCfnLint('cfn-lint and the IAM check', () => {
  let problems: Record<string, string[]>;
  // Not in beforeAll, as synth cleans up when a test ends.
  beforeEach(async () => {
    if (problems) return;
    const templates = await shippedTemplates();
    problems = await lintTemplates({ ...templates, planted: withMistakes(templates.member!) });
  });

  it('find nothing in our templates', () => {
    const { planted: _planted, ...ours } = problems;
    expect(Object.keys(ours)).toEqual(expect.arrayContaining(['Hub.template.json', 'Member.template.json']));
    expect(Object.entries(ours).filter(([, found]) => found.length > 0)).toEqual([]);
  });

  it.each([
    ['a value out of range', /^E3034 .*MaxSessionDuration/],
    ['an unknown property', /^E3002 .*Pattern/],
    ['a mistyped ARN', /^IAM MemberReader\w+: No action takes arn:aws:eks:\*:\*:clusters/],
  ])('find %s', (_, line) => {
    expect(problems.planted).toContainEqual(expect.stringMatching(line));
  });
});

async function problemsIn(template: Template) {
  const found = await Promise.all(statementsIn(template).map(({ statement }) => iamProblems(statement)));
  return [...new Set(found.flat())];
}

it('finds nothing in the IAM guards of 300 random policies', async () => {
  const guards = fc.sample(policies({ source: ['aws', 'both'] }), { seed: 1, numRuns: 300 }).map(guardOf);
  const Statement = guards.flatMap((guard) => guard.Statement);
  const operators = new Set(Statement.flatMap(({ Condition = {} }) => Object.keys(Condition)));
  expect([...operators].toSorted()).toEqual([
    'ForAnyValue:StringLike',
    'ForAnyValue:StringNotLike',
    'Null',
    'StringLike',
    'StringNotLike',
  ]);
  expect(await problemsIn(templateWith({ Statement }))).toEqual([]);
});

describe('the IAM check', () => {
  const eks = (resource: string) => `arn:aws:eks:*:123456789012:${resource}`;
  const when = (operator: string, key: string, value = 'true') => ({ Condition: { [operator]: { [key]: value } } });

  it.each<[object, string]>([
    [{ Action: 'eks:UpdateCluster' }, 'eks:UpdateCluster is no action'],
    [{ Action: 'esk:Update*' }, 'esk:Update* is no action'],
    [{ NotAction: 'eks:Change*' }, 'eks:Change* is no action'],
    [{ Action: ['eks:DescribeCluster', 'eks:DescribeNodegroup'] }, 'eks:DescribeNodegroup takes none of its resources'],
    [{ Action: ['eks:DescribeCluster', 'eks:ListClusters'] }, 'eks:ListClusters takes none of its resources'],
    [{ Resource: [eks('cluster/*'), eks('addon/*')] }, `No action takes ${eks('addon/*')}`],
    [{ Resource: '*', NotResource: eks('cluster:prod') }, `No action takes ${eks('cluster:prod')}`],
    [
      { Action: 'eks:DescribeNodegroup', Resource: ['*', eks('nodegroup/a/b')] },
      `No action takes ${eks('nodegroup/a/b')}`,
    ],
    [
      { Action: 'sts:AssumeRole', Resource: ['*', 'arn:aws:iam:us-west-2:*:role/a'] },
      'No action takes arn:aws:iam:us-west-2:*:role/a',
    ],
    [
      { Resource: { 'Fn::If': ['A', '*', { 'Fn::GetAtt': ['Queue', 'Arn'] }] } },
      'No action takes arn:aws:sqs:us-west-2:123456789012:name',
    ],
    [{ Action: 'sqs:SendMessage', Resource: ['*', { Ref: 'Queue' }] }, 'No action takes name'],
    [when('Null', 'eks:deletionProtected'), 'eks:deletionProtected is no condition key'],
    [when('StringEquals', 'eks:kubernetesVersion'), 'eks:UpdateClusterConfig does not take eks:kubernetesVersion'],
    [when('StringEquals', 'aws:RequestTag/team'), 'eks:UpdateClusterConfig does not take aws:RequestTag/team'],
    [when('StringEquals', 'eks:loggingType/api'), 'StringEquals does not fit eks:loggingType/api, of the type Bool'],
    [when('StringEqual', 'aws:SourceAccount'), 'StringEqual does not fit aws:SourceAccount, of the type String'],
    [when('StringLike', 'aws:CalledVia'), 'StringLike does not fit aws:CalledVia, of the type ArrayOfString'],
    [when('ForAllValues:ArnLike', 'aws:SourceArn'), 'ForAllValues:ArnLike does not fit aws:SourceArn, of the type ARN'],
    [when('BoolIfExists', 'eks:zonalShiftEnabled', 'no'), 'BoolIfExists eks:zonalShiftEnabled takes true or false'],
  ])('finds the mistake in %j', async (mistake, problem) => {
    const template = templateWith({
      Statement: [{ Action: 'eks:UpdateClusterConfig', Resource: eks('cluster/*'), ...mistake }],
    });
    template.Resources.Queue = { Type: 'AWS::SQS::Queue', Properties: {} };
    expect(await problemsIn(template)).toEqual([problem]);
  });
});

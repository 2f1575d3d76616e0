/** Judges recorded calls by a template's IAM policies, since moto cannot enforce a grant on a resource. */
import { flatten } from '../infra/support.ts';
import type { Template } from '../support/deploy.ts';
import type { RecordedCall } from './gateway.ts';

export interface Statement {
  Effect: string;
  Action?: string | string[];
  NotAction?: string | string[];
  Resource: unknown;
  Condition?: Record<string, Record<string, string | string[]>>;
}

export interface Access {
  action: string;
  resource: string;
  /** The name of the role's session. */
  session?: string;
  /** The values of the service's own condition keys. */
  keys?: Record<string, string>;
}

/** What AWS's service authorization reference says that each call is checked against. */
export function accessOf({ service, operation, input, region, account }: RecordedCall): Access {
  const arn = (resource: string) => `arn:aws:${service}:${region}:${account}:${resource}`;
  const resources: Record<string, () => string> = {
    cloudformation: () => arn(`stack/${input.StackName}/uuid`),
    cloudtrail: () => '*',
    dynamodb: () => arn(`table/${input.TableName}`),
    ec2: () => '*',
    eks() {
      if (input.resourceArn) return input.resourceArn;
      if (operation === 'DescribeAddon') return arn(`addon/${input.name}/${input.item}/uuid`);
      return arn(input.nodegroupName ? `nodegroup/${input.name}/${input.nodegroupName}/uuid` : `cluster/${input.name}`);
    },
    lambda: () => arn(`function:${input.FunctionName}`),
    secretsmanager: () => arn(`secret:${input.SecretId}-AbCdEf`),
    sns: () => input.TopicArn,
    sqs: () => arn(input.QueueUrl.split('/').at(-1)),
    ssm: () => (operation === 'DescribeParameters' ? '*' : arn(`parameter${input.Name}`)),
    sts: () => input.RoleArn,
  };
  const action = `${service}:${operation === 'SendMessageBatch' ? 'SendMessage' : operation}`;
  const access = { action, resource: resources[service]?.() ?? 'unknown' };
  return operation === 'UpdateClusterConfig' ? { ...access, keys: clusterConfigKeys(input) } : access;
}

function clusterConfigKeys({ logging, resourcesVpcConfig: vpc = {} }: RecordedCall['input']): Record<string, string> {
  const logs = (logging?.clusterLogging ?? []).flatMap(({ types, enabled }: any) =>
    types.map((type: string) => [`loggingType/${type}`, enabled]),
  );
  const endpoint = ['endpointPublicAccess', 'endpointPrivateAccess'].filter((key) => key in vpc);
  const given = [...logs, ...endpoint.map((key) => [key, vpc[key]])];
  return Object.fromEntries(given.map(([key, value]) => [`eks:${key}`, String(value)]));
}

/** Fills in the references that only a deploy resolves. */
export function resolver({ Resources }: Template, account: string, region: string) {
  const known: Record<string, string> = { 'AWS::AccountId': account, 'AWS::Region': region, 'AWS::Partition': 'aws' };
  known['AWS::StackId'] = `arn:aws:cloudformation:${region}:${account}:stack/DriftSync/uuid`;
  for (const [id, { Type, Properties }] of Object.entries(Resources)) {
    if (Type === 'AWS::SQS::Queue') known[id] = `arn:aws:sqs:${region}:${account}:${Properties.QueueName}`;
    if (Type === 'AWS::IAM::Role') known[id] = `arn:aws:iam::${account}:role/${Properties.RoleName}`;
    if (Type === 'AWS::SNS::Topic') known[id] = `arn:aws:sns:${region}:${account}:${Properties.TopicName}`;
  }
  return (value: unknown) => flatten(value).replace(/<([^>]+)>/g, (whole, id) => known[id] ?? whole);
}

function matches(pattern: string, text: string) {
  const escaped = pattern.replace(/[.+^${}()|[\]\\]/g, '\\$&');
  return new RegExp(`^${escaped.replaceAll('*', '.*').replaceAll('?', '.')}$`).test(text);
}

const OPERATORS: Record<string, (actual: string | undefined, wanted: string[]) => boolean> = {
  Null: (actual, wanted) => wanted.includes(String(actual === undefined)),
  BoolIfExists: (actual, wanted) => actual === undefined || wanted.includes(actual),
  StringEquals: (actual, wanted) => actual !== undefined && wanted.includes(actual),
};

/** An operator that this does not know never holds. */
function holds({ Condition = {} }: Statement, { resource, keys }: Access) {
  const context: Record<string, string | undefined> = { 'aws:ResourceAccount': resource.split(':')[4], ...keys };
  return Object.entries(Condition).every(([operator, tests]) =>
    Object.entries(tests).every(([key, wanted]) => OPERATORS[operator]?.(context[key], [wanted].flat())),
  );
}

/** A denial holds whatever its condition, unless that is on the session's name. */
function denies({ Effect, Condition }: Statement, { session = 'drift-sync-function' }: Access) {
  return Effect === 'Deny' && matches(String(Condition?.StringLike?.['aws:userid'] ?? '*'), `AROAEXAMPLE:${session}`);
}

export function isGranted(access: Access, statements: Statement[], resolve: (value: unknown) => string) {
  const names = (patterns: string | string[] = []) =>
    [patterns].flat().some((pattern) => matches(pattern, access.action));
  const applying = statements.filter(
    ({ Action, NotAction, Resource }) =>
      (NotAction ? !names(NotAction) : names(Action)) &&
      [Resource].flat().some((pattern) => matches(resolve(pattern), access.resource)),
  );
  return (
    !applying.some((statement) => denies(statement, access)) &&
    applying.some((statement) => statement.Effect === 'Allow' && holds(statement, access))
  );
}

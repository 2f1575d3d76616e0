/** Finds the IAM statements of a template, and turns its references into ARNs of the right shape. */
import type { Template } from '../deploy.ts';
import type { Statement } from './iam.ts';

const arn = (service: string, resource: string, region = 'us-west-2') =>
  `arn:aws:${service}:${region}:123456789012:${resource}`;

/** By pseudo parameter, by resource type for a `Ref`, and by type and attribute for a `Fn::GetAtt`. */
const VALUES: Record<string, string> = {
  'AWS::AccountId': '123456789012',
  'AWS::Partition': 'aws',
  'AWS::Region': 'us-west-2',
  'AWS::StackId': arn('cloudformation', 'stack/name/id'),
  'AWS::DynamoDB::Table.Arn': arn('dynamodb', 'table/name'),
  'AWS::Events::EventBus.Arn': arn('events', 'event-bus/name'),
  'AWS::IAM::Role.Arn': arn('iam', 'role/name', ''),
  'AWS::KMS::Key.Arn': arn('kms', 'key/id'),
  'AWS::Lambda::Function.Arn': arn('lambda', 'function:name'),
  'AWS::Logs::LogGroup.Arn': arn('logs', 'log-group:name:*'),
  'AWS::S3::Bucket.Arn': 'arn:aws:s3:::name',
  'AWS::SecretsManager::Secret': arn('secretsmanager', 'secret:name-AbCdEf'),
  'AWS::SNS::Topic': arn('sns', 'name'),
  'AWS::SQS::Queue.Arn': arn('sqs', 'name'),
};

/** Each text that a value can have. What only the deployer knows, such as a parameter, becomes `*`. */
function textsOf(value: any, template: Template): string[] {
  const of = (inner: unknown) => textsOf(inner, template);
  const joined = (parts: unknown[], separator: string) =>
    parts.map(of).reduce((heads, tails) => heads.flatMap((head) => tails.map((tail) => head + separator + tail)));
  const named = (name: string) => {
    const [id = '', ...attribute] = name.split('.');
    const type = template.Resources[id]?.Type;
    if (id === 'AWS::NoValue') return [];
    return [type ? (VALUES[[type, ...attribute].join('.')] ?? 'name') : (VALUES[id] ?? '*')];
  };

  if (Array.isArray(value)) return value.flatMap(of);
  if (typeof value !== 'object') return [String(value)];
  const [kind, argument] = Object.entries<any>(value)[0]!;
  if (kind === 'Ref') return named(argument);
  if (kind === 'Fn::GetAtt') return named([argument].flat().join('.'));
  if (kind === 'Fn::If') return of(argument.slice(1));
  if (kind === 'Fn::Join' && Array.isArray(argument[1])) return joined(argument[1], argument[0]);
  if (kind !== 'Fn::Sub') return ['*'];
  const [text, variables = {}] = [argument].flat();
  const parts: string[] = text.split(/\$\{(?!!)(.+?)\}/);
  return joined(
    parts.map((part, index) => (index % 2 === 0 ? part : (variables[part] ?? named(part)))),
    '',
  );
}

/** Wherever they are: in a policy of any kind, or under a `Fn::If`. */
function find(value: any): any[] {
  if (typeof value !== 'object' || value === null) return [];
  return 'Action' in value || 'NotAction' in value ? [value] : Object.values(value).flatMap(find);
}

/** `id` is the logical id of the resource that holds the statement. */
export function statementsIn(template: Template): { id: string; statement: Statement }[] {
  return Object.entries(template.Resources).flatMap(([id, { Properties }]) =>
    find(Properties).map((found) => {
      const lists = ['Action', 'NotAction', 'Resource', 'NotResource'].filter((key) => key in found);
      const resolved = Object.fromEntries(lists.map((key) => [key, textsOf(found[key], template)]));
      return { id, statement: { ...resolved, Condition: found.Condition } };
    }),
  );
}

/** AWS's limits on sizes, which CloudFormation finds only in the middle of a deploy. */
import { Stack } from 'aws-cdk-lib';
import { CfnEventBusPolicy } from 'aws-cdk-lib/aws-events';
import { CfnManagedPolicy, CfnPolicy, Role } from 'aws-cdk-lib/aws-iam';
import { CfnFunction } from 'aws-cdk-lib/aws-lambda';
import { CfnParameter } from 'aws-cdk-lib/aws-ssm';
import type { IConstruct } from 'constructs';
import { MANAGED_POLICY_CHARACTERS } from '../lib/guards/iam-document.ts';

const SHORTEN_TARGETS = 'Select clusters by a label or with "*", and give secrets shorter names';
const TRUST_THE_ORGANIZATION = 'With this many memberAccounts, give organizationId';

const LIMITS = {
  environment: {
    what: "a function's environment",
    bytes: 4096,
    advice: 'Shorten rancherPrincipals, iamGuard.principals or proxy.noProxy',
  },
  parameter: { what: 'an SSM parameter', bytes: 8192, advice: SHORTEN_TARGETS },
  managedPolicy: { what: 'a managed policy', bytes: MANAGED_POLICY_CHARACTERS, advice: SHORTEN_TARGETS },
  role: { what: "the sum of a role's policies", bytes: 10_240, advice: TRUST_THE_ORGANIZATION },
  bus: { what: "the event bus's policy", bytes: 10_240, advice: TRUST_THE_ORGANIZATION },
};

/** The size assumed for what only a deploy can know. Most such values are ARNs. */
const UNKNOWN_BYTES = 130;
const LONGEST: Record<string, string> = {
  'AWS::AccountId': '123456789012',
  'AWS::Partition': 'aws-us-gov',
  'AWS::Region': 'ap-southeast-10',
};

/** A part of a template as AWS will get it, with stand-ins for references. */
function asDeployed(value: unknown): unknown {
  if (typeof value === 'string') return value.replace(/\{\{resolve:.*?\}\}/g, 'x'.repeat(UNKNOWN_BYTES));
  if (Array.isArray(value)) return value.map(asDeployed);
  if (!(value instanceof Object)) return value;
  const entries = Object.entries(value);
  const [[key, argument] = ['']] = entries;
  if (key === 'Fn::Join' && Array.isArray(argument[1]))
    return asDeployed(argument[1].map(asDeployed).join(argument[0]));
  if (key === 'Ref' || key.startsWith('Fn::')) return LONGEST[argument] ?? 'x'.repeat(UNKNOWN_BYTES);
  return Object.fromEntries(entries.map(([name, item]) => [name, asDeployed(item)]));
}

/** AWS counts the bytes of compact JSON, in which a quote inside a string takes two. */
export function limitProblems(scope: IConstruct): string[] {
  const stack = Stack.of(scope);
  const bytesOf = (value: unknown): number => {
    const deployed = asDeployed(stack.resolve(value));
    return Buffer.byteLength(typeof deployed === 'string' ? deployed : JSON.stringify(deployed));
  };
  const all = scope.node.findAll();
  const policies = all.filter((it) => it instanceof CfnPolicy);
  const largest = new Map<keyof typeof LIMITS, number>();
  const measure = (kind: keyof typeof LIMITS, ...parts: unknown[]): void => {
    const bytes = parts.map(bytesOf).reduce((sum, part) => sum + part, 0);
    if (bytes > (largest.get(kind) ?? LIMITS[kind].bytes)) largest.set(kind, bytes);
  };

  for (const it of all) {
    if (it instanceof CfnFunction) measure('environment', stack.resolve(it.environment).variables);
    if (it instanceof CfnParameter) measure('parameter', it.value);
    if (it instanceof CfnManagedPolicy) measure('managedPolicy', it.policyDocument);
    if (it instanceof CfnEventBusPolicy)
      measure('bus', { Version: '2012-10-17', Statement: [{ Sid: it.statementId, ...it.statement }] });
    if (it instanceof Role) {
      const own = policies.filter(({ node }) => node.scopes.includes(it));
      measure('role', ...own.map(({ policyDocument }) => policyDocument));
    }
  }
  return [...largest].map(([kind, found]) => {
    const { what, bytes, advice } = LIMITS[kind];
    return `${what} would take ${found} bytes, and AWS allows ${bytes}. ${advice}`;
  });
}

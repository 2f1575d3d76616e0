import { Token } from 'aws-cdk-lib';
import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import { z } from 'zod';
import { accountOf } from '../lib/core/model/arn.ts';
import { MAX_ROUTINE_MINUTES } from '../lib/core/util/duration.ts';
import { decodeText } from '../lib/core/util/decode.ts';
import { messageOf, UsageError } from '../lib/core/util/errors.ts';
import { plain } from '../lib/core/util/text.ts';
import { loadPolicy, PolicyError } from '../lib/policy/load.ts';
import { checkFitsParameter } from '../lib/policy/ssm-size.ts';
import type { Policy } from '../lib/policy/types.ts';
import { guardProblems } from './iam-guard.ts';
import { ACCOUNT_PATTERN, NAME_PATTERN, ORGANIZATION_PATTERN, REGION_PATTERN } from './names.ts';
import { proxySchema } from './network.ts';
import type { DriftSyncMemberProps, DriftSyncProps } from './props.ts';
import { MOST_TARGETS, pagerDutyTargets, routing, slackTargets, wantedTargets } from './targets.ts';

/** Removed props are errors: ignoring one would silently change who gets alerts. */
export const REMOVED = {
  minSeverity: 'was removed. Give minHarm instead. The address must then confirm a new subscription',
  severityTopics: 'was removed. Give an address minHarm instead, or subscribe to the main topic with a filter on harm',
};

export function literal(pattern: RegExp, what: string): z.ZodString {
  return z.string().regex(pattern, { error: ({ input }) => `${JSON.stringify(input)} is not ${what}` });
}

/** Also takes a token, whose value is only known at deploy time. */
function text(pattern: RegExp, what: string): z.ZodString {
  return z.string().refine((value) => Token.isUnresolved(value) || pattern.test(value), {
    error: ({ input }) => `${JSON.stringify(input)} is not ${what}`,
  });
}

/** `problemsOf` is asked only about a valid policy. */
function policyText(problemsOf: (text: string, policy: Policy) => string[]): z.ZodType {
  return z.string("expected the policy's text").superRefine((text, context) => {
    try {
      for (const problem of problemsOf(text, loadPolicy(text).policy)) context.addIssue(problem);
    } catch (error) {
      if (!(error instanceof PolicyError)) throw error;
      for (const { line, message } of error.mistakes) context.addIssue(`line ${line}: ${message}`);
    }
  });
}

function storeProblems(text: string): string[] {
  if (Token.isUnresolved(text)) return ['has a CDK token, so it cannot be checked. Write the value out'];
  try {
    checkFitsParameter(decodeText(text), 'Advanced');
    return [];
  } catch (error) {
    return [messageOf(error)];
  }
}

const NAME = 'a name of up to 32 lower-case letters, digits and hyphens that starts with a letter, not with aws or ssm';
const account = text(ACCOUNT_PATTERN, 'an account id of 12 digits');
const region = text(REGION_PATTERN, 'a region');
const construct = z.custom((value) => value instanceof Object && 'node' in value, 'expected a CDK construct');
const applyEdits = z.union(
  [z.boolean(), z.strictObject({ rolls: z.boolean('expected true or false').optional() })],
  'expected true, false or { rolls: true }',
);

const hubSchema = z
  .strictObject({
    name: literal(NAME_PATTERN, NAME),
    policy: policyText(storeProblems),
    rancherSecret: construct,
    rancherEksCluster: z.strictObject({
      name: text(/^[0-9A-Za-z][\w-]{0,99}$/, 'the name of an EKS cluster'),
      region: region.optional(),
    }),
    rancherPrincipals: z.array(text(/^arn:[a-z-]+:iam::\d{12}:(user|role)\/[\w+=,.@/-]+$/, 'an IAM user or role ARN')),
    memberAccounts: z.array(account),
    organizationId: text(ORGANIZATION_PATTERN, 'the id of an organization, such as o-a1b2c3d4e5'),
    emails: z.array(
      z.strictObject({
        address: text(/^[\w.!#$%&'*+/=?^`{|}~-]+@[\w-]+(\.[\w-]+)+$/, 'an e-mail address'),
        minSeverity: z.never(REMOVED.minSeverity).optional(),
        ...routing,
      }),
    ),
    pagerDuty: pagerDutyTargets,
    slack: slackTargets,
    topic: construct,
    noAlertTargets: z.boolean(),
    encryptionKey: construct,
    vpc: construct,
    vpcSubnets: z.looseObject({}),
    securityGroups: z.array(construct).min(1),
    proxy: proxySchema,
    iamGuard: z.strictObject({
      policy: policyText((_, policy) => guardProblems(policy)),
      principals: z.array(literal(/^(user|role)(\/[\w+=,.@-]+)+$/, 'user/NAME or role/NAME')).min(1),
    }),
    applyEdits,
    historyDays: z.int().min(1),
    logRetention: z.enum(RetentionDays),
    readsPerSecond: z.int().refine((rate) => rate === 0 || rate >= 10, 'expected 10 or more, or 0 for no limit'),
    routineMinutes: z.int().min(1).max(MAX_ROUTINE_MINUTES),
    sweepConcurrency: z.int().min(2).max(1000),
  } satisfies Record<keyof DriftSyncProps, z.ZodType>)
  .extend({ severityTopics: z.never(REMOVED.severityTopics) })
  .partial();

const memberSchema = z.strictObject({
  hubAccount: account,
  hubRegion: region,
  roleRegion: region,
  name: text(NAME_PATTERN, NAME).optional(),
  operators: z.array(text(/^arn:[a-z-]+:iam::\d{12}:(user|role)\/[\w+=.@/*-]+$/, 'an IAM user or role ARN')).optional(),
  applyEdits: applyEdits.optional(),
} satisfies Record<keyof DriftSyncMemberProps, z.ZodType>);

export function issuesOf(error: z.ZodError | undefined, root: string[] = []): string[] {
  return (error?.issues ?? []).map(({ path, message }) =>
    [z.core.toDotPath([...root, ...path]), message].filter(Boolean).join(': '),
  );
}

export function hubProblems(props: DriftSyncProps, stackRegion: string): string[] {
  const problems = issuesOf(hubSchema.safeParse(props).error);
  if (props.rancherSecret && props.rancherEksCluster) {
    problems.push('rancherSecret, rancherEksCluster: give one way to reach Rancher, not both');
  }
  for (const key of ['vpcSubnets', 'securityGroups'] as const) {
    if (props[key] && !props.vpc) problems.push(`${key}: needs vpc`);
  }
  if (props.topic?.fifo) problems.push('topic: e-mail and alarms need a standard topic, not a FIFO one');
  for (const key of ['topic', 'encryptionKey'] as const) {
    const found = props[key]?.env?.region;
    if (found && found !== stackRegion && ![found, stackRegion].some(Token.isUnresolved)) {
      problems.push(`${key}: is in ${found}, but must be in the stack's region, ${stackRegion}`);
    }
  }
  const addresses = Array.isArray(props.emails) ? props.emails.map(({ address }) => address) : [];
  for (const address of new Set(addresses.filter((it, index) => addresses.indexOf(it) !== index))) {
    problems.push(`emails: ${address} is listed twice`);
  }
  const targets = problems.length === 0 ? wantedTargets(props).length : 0;
  if (targets > MOST_TARGETS)
    problems.push(`pagerDuty, slack, emails: ${targets} targets are more than ${MOST_TARGETS}`);
  return problems;
}

export function memberProblems(props: DriftSyncMemberProps): string[] {
  const problems = issuesOf(memberSchema.safeParse(props).error);
  for (const arn of Array.isArray(props.operators) ? props.operators : []) {
    const found = accountOf(arn);
    if (found && ACCOUNT_PATTERN.test(found) && found !== props.hubAccount && !Token.isUnresolved(props.hubAccount)) {
      problems.push(`operators: ${arn} is not in the hub's account`);
    }
  }
  return problems;
}

export function refuse(subject: string, problems: string[]): void {
  if (problems.length === 0) return;
  throw new UsageError([`${subject} has wrong settings:`, ...problems.map((it) => `  - ${plain(it)}`)].join('\n'));
}

/** Turns the settings file and the CDK context (`-c KEY=VALUE`) into the construct's props. */
import { Annotations, Fn, type Stack } from 'aws-cdk-lib';
import { SecurityGroup, Subnet, Vpc } from 'aws-cdk-lib/aws-ec2';
import { Key } from 'aws-cdk-lib/aws-kms';
import { type ISecret, Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { distance } from 'fastest-levenshtein';
import { z } from 'zod';
import { HARMS } from '../lib/core/model/harm.ts';
import { decodeText } from '../lib/core/util/decode.ts';
import { messageOf } from '../lib/core/util/errors.ts';
import { readInputFile } from '../lib/core/util/read-file.ts';
import { issuesOf, literal, REMOVED } from './check-props.ts';
import type { DriftSyncProps, EmailTarget, ProxyOptions, SlackTarget } from './props.ts';
import { readSettingsFile } from './settings-file.ts';
import { isSecretItself, NOT_A_SECRET, isRouted } from './targets.ts';

const word = z.union([z.string(), z.number()], 'expected text').transform((value) => String(value).trim());
const shaped = (pattern: RegExp, what: string): z.ZodType<string> => word.pipe(literal(pattern, what));
/** `-c` gives text with commas; a file can give an array. */
const list = (item: z.ZodType<string> = word): z.ZodType<string[]> =>
  z.preprocess(
    (value) =>
      Array.isArray(value)
        ? value
        : String(value)
            .split(/[\s,;]+/)
            .filter(Boolean),
    z.array(item),
  );
const level = word.transform((it) => it.toLowerCase()).pipe(z.enum(HARMS));
const flag = z.union([z.boolean(), z.stringbool()], 'expected true or false');
const number = shaped(/^\d+$/, 'a whole number').transform(Number);
const file = word.transform(async (path, context) => {
  try {
    if (path.includes('\n')) throw new Error('expected the path of a file, not its text');
    return decodeText(await readInputFile(path));
  } catch (error) {
    context.addIssue(messageOf(error));
    return z.NEVER;
  }
});

const SECRET = /^(arn:[a-z-]+:secretsmanager:[\w-]+:\d{12}:secret:.+-\w{6}|[\w/+=.@-]+)$/;
const storedSecret = word.refine((text) => SECRET.test(text) && !isSecretItself(text), NOT_A_SECRET);

/** Like `list`, but an item may be an object, which `-c` gives as JSON. A bare word stands for `{ [key]: word }`. */
function objects<Item extends z.ZodType>(key: string, item: Item): z.ZodType<z.output<Item>[]> {
  return z.preprocess((value, context) => {
    let given = value;
    try {
      if (typeof value === 'string') given = /^\s*[[{]/.test(value) ? JSON.parse(value) : list().parse(value);
    } catch {
      // JSON.parse's message would quote the text, which may be a secret.
      context.addIssue('is not valid JSON');
      return [];
    }
    return [given].flat().map((one) => (one instanceof Object ? one : { [key]: one }));
  }, z.array(item));
}

const targets = objects('secret', z.looseObject({ secret: storedSecret.optional() }));

/** The context keys. The construct checks the props that they become, so this checks only their form. */
const KEYS = {
  settings: word,
  member: flag,
  stackName: shaped(/^[A-Za-z][A-Za-z0-9-]{0,127}$/, 'a stack name'),
  name: word,
  policy: file,
  rancherSecret: storedSecret,
  rancherEksCluster: word,
  rancherEksRegion: word,
  rancherPrincipals: list(),
  memberAccounts: list(),
  organizationId: word,
  emails: objects('address', z.looseObject({ address: word })),
  pagerDuty: targets,
  slack: targets,
  severityTopics: z.never(REMOVED.severityTopics),
  minSeverity: z.never(REMOVED.minSeverity),
  minHarm: level,
  topic: shaped(/^arn:[a-z-]+:sns:[\w-]+:\d{12}:[\w.-]+$/, "a topic's ARN"),
  noAlertTargets: flag,
  encryptionKey: shaped(/^arn:[a-z-]+:kms:[\w-]+:\d{12}:key\/[\w-]+$/, "a key's ARN"),
  vpc: shaped(/^vpc-[0-9a-f]+$/, 'a VPC id'),
  subnets: list(shaped(/^subnet-[0-9a-f]+$/, 'a subnet id')),
  securityGroups: list(shaped(/^sg-[0-9a-f]+$/, 'a security group id')),
  proxy: word,
  proxySecret: storedSecret,
  noProxy: list(),
  proxyAllFunctions: flag,
  iamGuardPolicy: file,
  iamGuardPrincipals: list(),
  applyEdits: z.union(
    [z.boolean(), z.stringbool(), z.literal('rolls').transform(() => ({ rolls: true })), z.looseObject({})],
    'expected true, false or rolls',
  ),
  historyDays: number,
  logRetention: number,
  readsPerSecond: number,
  routineMinutes: number,
  sweepConcurrency: number,
};

const NEEDS = [
  ['vpc', 'subnets'],
  ['subnets', 'vpc'],
  ['securityGroups', 'vpc'],
  ['proxySecret', 'proxy'],
  ['noProxy', 'proxy'],
  ['proxyAllFunctions', 'proxy'],
  ['minHarm', 'emails'],
  ['rancherEksRegion', 'rancherEksCluster'],
  ['iamGuardPolicy', 'iamGuardPrincipals'],
  ['iamGuardPrincipals', 'iamGuardPolicy'],
] as const;

type Context = { [Name in keyof typeof KEYS]?: z.output<(typeof KEYS)[Name]> };

/** Leaves out each value that is wrong, so that the others can still be checked. `unsaved` are not in the file. */
export async function readContext(
  flags: Record<string, unknown>,
): Promise<{ context: Context; problems: string[]; unsaved: string[] }> {
  const saved = await readSettingsFile(word.safeParse(flags.settings).data);
  const given = { ...saved, ...flags };
  const context: Record<string, unknown> = {};
  const problems: string[] = [];
  for (const [key, value] of Object.entries(given)) {
    if (Object.hasOwn(KEYS, key)) {
      const { data, error } = await KEYS[key as keyof Context].safeParseAsync(value);
      if (error) problems.push(...issuesOf(error, [key]));
      else context[key] = data;
    } else {
      // CDK has keys of its own, so outside the file an unknown key is an error only if it looks like a typo of ours.
      const meant = Object.keys(KEYS).find((known) => distance(known.toLowerCase(), key.toLowerCase()) <= 2);
      if (meant) problems.push(`${key}: unknown. Did you mean ${meant}?`);
      else if (key in saved) problems.push(`${key}: unknown`);
    }
  }
  for (const [key, needed] of NEEDS) {
    if (key in given && !(needed in given)) problems.push(`${key}: needs ${needed}`);
  }
  const unsaved = Object.keys(context).filter((key) => key !== 'settings' && !(key in saved));
  return { context, problems, unsaved };
}

function secretFrom(stack: Stack, nameOrArn: string | undefined, id: string): ISecret | undefined {
  if (nameOrArn === undefined) return undefined;
  return nameOrArn.startsWith('arn:')
    ? Secret.fromSecretCompleteArn(stack, id, nameOrArn)
    : Secret.fromSecretNameV2(stack, id, nameOrArn);
}

/** A target with no name is called after its secret. */
function targetsFrom(stack: Stack, key: 'pagerDuty' | 'slack', context: Context): SlackTarget[] | undefined {
  return context[key]?.map((given, index) => {
    const secret = secretFrom(stack, given.secret, `${key}Secret${index}`);
    const words = secret?.secretName.toLowerCase().replace(/[^a-z0-9]+/g, '-');
    return { name: words?.slice(-30).replace(/^-/, ''), ...given, secret } as SlackTarget;
  });
}

function emailsFrom({ emails, minHarm }: Context): EmailTarget[] | undefined {
  return emails?.map((email) => (isRouted(email) ? email : { minHarm, ...email }));
}

function networkFrom(stack: Stack, { vpc, subnets, securityGroups }: Context): DriftSyncProps {
  if (!vpc || !subnets) return {};
  for (const id of ['noSubnetRouteTableId', 'vpcAttributeIsListTokenavailabilityZones']) {
    Annotations.of(stack).acknowledgeWarning(`@aws-cdk/aws-ec2:${id}`, "Only the subnets' ids are used.");
  }
  return {
    vpc: Vpc.fromVpcAttributes(stack, 'Vpc', { vpcId: vpc, availabilityZones: Fn.getAzs() }),
    vpcSubnets: { subnets: [...new Set(subnets)].map((id) => Subnet.fromSubnetId(stack, id, id)) },
    securityGroups:
      securityGroups && [...new Set(securityGroups)].map((id) => SecurityGroup.fromSecurityGroupId(stack, id, id)),
  };
}

function proxyFrom(
  stack: Stack,
  { proxy: url, proxySecret, noProxy, proxyAllFunctions }: Context,
): ProxyOptions | undefined {
  if (url === undefined) return undefined;
  return { url, secret: secretFrom(stack, proxySecret, 'ProxySecret'), noProxy, allFunctions: proxyAllFunctions };
}

export function propsFrom(stack: Stack, context: Context): DriftSyncProps {
  const { rancherSecret, rancherEksCluster, topic, encryptionKey, iamGuardPolicy, iamGuardPrincipals } = context;
  return {
    name: context.name,
    policy: context.policy,
    rancherSecret: secretFrom(stack, rancherSecret, 'Secret'),
    rancherEksCluster:
      rancherEksCluster === undefined ? undefined : { name: rancherEksCluster, region: context.rancherEksRegion },
    rancherPrincipals: context.rancherPrincipals,
    memberAccounts: context.memberAccounts,
    organizationId: context.organizationId,
    emails: emailsFrom(context),
    pagerDuty: targetsFrom(stack, 'pagerDuty', context),
    slack: targetsFrom(stack, 'slack', context),
    topic: topic === undefined ? undefined : Topic.fromTopicArn(stack, 'Topic', topic),
    noAlertTargets: context.noAlertTargets,
    encryptionKey: encryptionKey === undefined ? undefined : Key.fromKeyArn(stack, 'Key', encryptionKey),
    ...networkFrom(stack, context),
    proxy: proxyFrom(stack, context),
    iamGuard:
      iamGuardPolicy !== undefined && iamGuardPrincipals
        ? { policy: iamGuardPolicy, principals: iamGuardPrincipals }
        : undefined,
    applyEdits: context.applyEdits,
    historyDays: context.historyDays,
    logRetention: context.logRetention,
    readsPerSecond: context.readsPerSecond,
    routineMinutes: context.routineMinutes,
    sweepConcurrency: context.sweepConcurrency,
  };
}

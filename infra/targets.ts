/** Alert targets that go through the delivery function: how their props are checked, and what they become. */
import { createHash } from 'node:crypto';
import { Token } from 'aws-cdk-lib';
import type { ISecret } from 'aws-cdk-lib/aws-secretsmanager';
import { z } from 'zod';
import type { TargetSelector } from '../lib/alerts/delivery/config.ts';
import { PAGERDUTY_ENDPOINTS } from '../lib/alerts/delivery/pagerduty.ts';
import { isSafeUrl } from '../lib/alerts/delivery/secret-value.ts';
import { HARMS, type Harm } from '../lib/core/model/harm.ts';
import { FORMS } from '../lib/policy/selectors.ts';
import type { ClusterSelector, DriftSyncProps, EmailTarget } from './props.ts';

/** This many fit in one SSM parameter, and their secrets in one managed policy. */
export const TARGETS_IN_A_GROUP = 20;
/** A role takes 10 managed policies, and a stack 200 outputs. */
export const MOST_TARGETS = 180;

export type WantedTarget = { id: string; minHarm: Harm; clusters?: TargetSelector } & (
  { kind: 'email'; address: string } | { kind: 'pagerduty' | 'slack'; secret?: ISecret; endpoint?: string }
);

/** Whether the address goes through the delivery function. The others subscribe directly to the main topic. */
export function isRouted({ minHarm, clusters }: EmailTarget): boolean {
  return minHarm !== undefined || clusters !== undefined;
}

function selectorOf(given: ClusterSelector | undefined): TargetSelector | undefined {
  const lists = (map: object): Record<string, string[]> =>
    Object.fromEntries(
      Object.entries(map as Record<string, string | string[] | undefined>).flatMap(([key, value]) =>
        value === undefined ? [] : [[key, [value].flat()]],
      ),
    );
  if (!given) return undefined;
  const { labels, ...names } = given;
  return { ...lists(names), labels: labels && lists(labels) };
}

/** An id from the address keeps a confirmed subscription when the list is reordered. */
function emailId(address: string, index: number): string {
  return `email-${Token.isUnresolved(address) ? index : createHash('sha256').update(address).digest('hex').slice(0, 8)}`;
}

export function wantedTargets({ pagerDuty = [], slack = [], emails = [] }: DriftSyncProps): WantedTarget[] {
  return [
    ...pagerDuty.map(({ name, secret, endpoint, minHarm = 'critical', clusters }): WantedTarget => {
      return { kind: 'pagerduty', id: `pagerduty-${name}`, secret, endpoint, minHarm, clusters: selectorOf(clusters) };
    }),
    ...slack.map(({ name, secret, minHarm = 'info', clusters }): WantedTarget => {
      return { kind: 'slack', id: `slack-${name}`, secret, minHarm, clusters: selectorOf(clusters) };
    }),
    ...emails.flatMap((email, index): WantedTarget[] => {
      const { address, minHarm = 'info', clusters } = email;
      if (!isRouted(email)) return [];
      return [{ kind: 'email', id: emailId(address, index), address, minHarm, clusters: selectorOf(clusters) }];
    }),
  ];
}

export const NOT_A_SECRET = 'expected a secret in Secrets Manager. Store the value there, and name that secret';
const ROUTING_KEY = /^([0-9a-f]{32}|R[0-9A-Z]{31})$/;

/** Catches a routing key or a webhook that was pasted in place of a secret's name. No error message may repeat it. */
export function isSecretItself(text: string): boolean {
  return ROUTING_KEY.test(text) || /:\/\/|hooks\.slack/.test(text);
}

export const storedSecret = z.custom<ISecret>(
  (value) => value instanceof Object && 'secretArn' in value && !isSecretItself((value as ISecret).secretName),
  NOT_A_SECRET,
);

function patterns(form: RegExp, what: string): z.ZodType {
  const one = z.string().refine((text) => Token.isUnresolved(text) || form.test(text), {
    error: ({ input }) => `${JSON.stringify(input)} is not ${what}. The only wildcard is "*", and several go in a list`,
  });
  return z.preprocess((value) => [value].flat(), z.array(one).min(1, 'an empty list would select no cluster'));
}

const selector = z.strictObject({
  name: patterns(FORMS.name.form, 'the name of an EKS cluster').optional(),
  id: patterns(FORMS.id.form, 'a Rancher cluster id').optional(),
  region: patterns(FORMS.region.form, 'a region').optional(),
  account: patterns(FORMS.account.form, 'an account id of 12 digits').optional(),
  labels: z.record(z.string().regex(/^[\w./*-]+$/), patterns(/^[\w.*-]*$/, 'the value of a label')).optional(),
  tags: z.never('AWS tags cannot select a target, as Rancher may just have wiped them. Use labels').optional(),
});

export const routing = { minHarm: z.enum(HARMS).optional(), clusters: selector.optional() };

const named = {
  ...routing,
  name: z
    .string('expected a name for the target, such as "on-call"')
    .regex(/^[a-z0-9][a-z0-9-]{0,29}$/, 'expected up to 30 lower-case letters, digits and hyphens'),
  secret: storedSecret.optional(),
};

function listOf(target: z.ZodType<{ name: string }>): z.ZodType {
  return z.array(target).superRefine((targets, context) => {
    const names = targets.map(({ name }) => name);
    for (const name of new Set(names.filter((it, index) => names.indexOf(it) !== index))) {
      context.addIssue(`the name ${name} is used twice`);
    }
  });
}

const endpoint = z
  .string()
  .refine(
    (text) => Object.hasOwn(PAGERDUTY_ENDPOINTS, text) || (isSafeUrl(text) && text.endsWith('/v2/enqueue')),
    'expected "us", "eu", or an https:// URL that ends in /v2/enqueue',
  );

export const pagerDutyTargets = listOf(z.strictObject({ ...named, endpoint: endpoint.optional() }));
export const slackTargets = listOf(z.strictObject(named));

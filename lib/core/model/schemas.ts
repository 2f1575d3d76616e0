/**
 * The schemas that stored records share. Their types are public, and so written by hand, as users do not have zod.
 * Every other stored type is inferred from its schema.
 */
import { z } from 'zod';
import { FIELD_NAMES } from './fields.ts';
import type { Finding, FindingBody } from './finding.ts';
import { HARMS, type Outcome } from './harm.ts';
import type { EksConfig, GroupConfig } from './types.ts';
import type { Value } from './values.ts';
import { BLOCK_REASONS } from './write-block.ts';

export const text = z.string();
export const texts = z.array(text);
export const number = z.number();
export const flag = z.boolean();
export const tags = z.record(text, text);

export const harm = z.enum(HARMS);
export const outcome = z.toZod<Outcome>()(z.enum(['protected', 'needs-person', 'lost']));
export const value = z.toZod<Value>()(z.union([text, number, flag, texts, z.null()]));
export const fieldRef = z.object({ field: z.enum(FIELD_NAMES), nodeGroup: text.optional(), key: text.optional() });

/** A shape that `satisfies` this has exactly the keys of the type, and accepts only its values. */
type ShapeOf<T> = { [Key in keyof Required<T>]: z.ZodType<T[Key]> };

/** For a key that we only pass on, whatever Rancher has there. */
const unchecked = z.any().optional();

export const groupConfig: z.ZodType<GroupConfig> = z.object({
  nodegroupName: text.min(1),
  launchTemplate: z.object({ id: text.nullish(), name: text.nullish(), version: z.int().nullish() }).nullish(),
  version: text.nullish(),
  minSize: z.int().nullish(),
  maxSize: z.int().nullish(),
  desiredSize: z.int().nullish(),
  labels: tags.nullish(),
  tags: tags.nullish(),
  diskSize: z.int().nullish(),
  imageId: text.nullish(),
  instanceType: text.nullish(),
  userData: text.nullish(),
  ec2SshKey: text.nullish(),
  resourceTags: tags.nullish(),
  requestSpotInstances: flag.nullish(),
  subnets: texts.nullish(),
  spotInstanceTypes: unchecked,
  nodeRole: unchecked,
  gpu: unchecked,
  arm: unchecked,
} satisfies ShapeOf<GroupConfig>);

export const eksConfig = z.object({
  displayName: text.nullish(),
  region: text.nullish(),
  imported: flag.nullish(),
  kubernetesVersion: text.nullish(),
  tags: tags.nullish(),
  loggingTypes: texts.nullish(),
  publicAccess: flag.nullish(),
  privateAccess: flag.nullish(),
  publicAccessSources: texts.nullish(),
  ebsCSIDriver: flag.nullish(),
  nodeGroups: z.array(groupConfig).nullish(),
  ipFamily: unchecked,
  serviceRole: unchecked,
} satisfies ShapeOf<EksConfig>);

// History keeps a cause or an action for months, so one that is no longer written must stay in these lists.
const cause = z.enum([
  'conflict',
  'stale-save',
  'emptied',
  'edited-in-rancher',
  'changed-in-aws',
  'invalid',
  'unusable',
  'stuck',
  'undone',
  'update-failed',
  'loop',
  'updating',
  'ordered',
  'version-skew',
  'newly-managed',
  'owned-by-git',
  'suspended',
  'released',
  'edit',
  'gate',
]);
export const action = z.enum([
  'mirror',
  'blank',
  'release',
  'put-back',
  'leave',
  'report',
  'wait',
  'rest',
  'apply',
  'propose',
  'drop',
]);

export const findingBody = z.object({
  gated: flag.optional(),
  aws: value,
  rancher: value,
  source: z.enum(['both', 'aws', 'rancher', 'none']),
  rule: text,
  cause,
  action,
  reason: text,
  fate: z.enum(['back', 'changed']).optional(),
  drift: flag,
  risk: harm,
  harm: harm.optional(),
  outcome: outcome.optional(),
  threat: text.optional(),
  details: texts.optional(),
  hcl: text.optional(),
  revertsEditAt: text.optional(),
  by: text.optional(),
  withheld: text.optional(),
  present: z
    .object({ aws: value, rancher: value, rancherBefore: value.optional(), updating: flag.optional() })
    .optional(),
  moved: z.object({ before: value, after: value }).optional(),
  blocked: text.optional(),
  readOnly: z.enum(BLOCK_REASONS).optional(),
  undo: z.object({ value, expect: value }).optional(),
} satisfies ShapeOf<FindingBody>);

const wholeRef = z.object({ field: z.enum(['nodeGroups', 'gate', 'others']) });
export const findingRef = z.discriminatedUnion('field', [fieldRef, wholeRef]);
export const finding: z.ZodType<Finding> = findingWith({});

/** A finding with further keys. An intersection would take several times as long to check, and a record can hold thousands. */
export function findingWith<Shape extends z.ZodRawShape>(
  shape: Shape,
): z.ZodType<Finding & z.infer<z.ZodObject<Shape>>> {
  const keys = { ...findingBody.shape, ...(shape as object) };
  const either: z.ZodType<Finding> = z.discriminatedUnion('field', [fieldRef.extend(keys), wholeRef.extend(keys)]);
  return either as z.ZodType<Finding & z.infer<z.ZodObject<Shape>>>;
}

/** Parses the JSON of a Terraform plan, and keeps what concerns EKS and Rancher. */
import { z } from 'zod';
import { UsageError } from '../../core/util/errors.ts';
import { at, membersOf, unmarked, type Attribute } from './attribute.ts';
import { secretsOf, type Secrets } from './secrets.ts';
import { mayChangeFields, type Unread } from './unread.ts';

const TYPES = [
  'aws_eks_cluster',
  'aws_eks_node_group',
  'aws_eks_addon',
  'aws_launch_template',
  'rancher2_cluster',
] as const;
export type ResourceType = (typeof TYPES)[number];

export interface PlanResource {
  /** With several plans, it includes the name of its plan. */
  address: string;
  type: ResourceType;
  /** The region of its plan's AWS provider, if that plan shows only one. */
  region?: string;
  /** A replacement has both `create` and `delete`, in the order in which they happen. */
  actions: ('create' | 'update' | 'delete')[];
  before: Attribute;
  after: Attribute;
  /** The values in Terraform's state, if the plan found that the resource was changed outside Terraform. */
  stored?: Attribute;
}

/** One plan, or several that are applied together. */
export interface TerraformPlan {
  /** Includes the resources that do not change. */
  resources: PlanResource[];
  secrets: Secrets;
  unread: Unread[];
}

/** The resource as it exists now, or as planned if it is new. */
export function currentOrNew({ before, after }: PlanResource): Attribute {
  return before.value == null ? after : before;
}

const anything = z.unknown().optional();
const head = z.object({
  address: z.string(),
  type: z.string(),
  mode: z.string().optional(),
  change: z.object({ actions: z.array(z.string()).min(1), before: anything, after: anything }),
});
type Entry = z.infer<typeof head>;

const planSchema = z.object({
  format_version: z.string(),
  resource_changes: z.array(head).nullish(),
  resource_drift: z.array(head).nullish(),
  deferred_changes: z.array(z.object({ resource_change: head })).nullish(),
  action_invocations: z.array(head.pick({ address: true, type: true })).nullish(),
  variables: anything,
  configuration: anything,
  errored: z.boolean().optional(),
});

const number = z.number().nullish();
const flag = z.boolean().nullish();
const sizes = { min_size: number, max_size: number, desired_size: number };

function blocks(shape: z.ZodRawShape): z.ZodType {
  return z.array(z.object(shape).nullable()).nullish();
}

/** A number or a boolean that some tool has put in quotes would be read as "not set", or as a change. */
const side = z
  .looseObject({
    scaling_config: blocks(sizes),
    vpc_config: blocks({ endpoint_public_access: flag, endpoint_private_access: flag }),
    block_device_mappings: blocks({ ebs: blocks({ volume_size: number }) }),
    eks_config_v2: blocks({
      public_access: flag,
      private_access: flag,
      node_groups: blocks({ ...sizes, disk_size: number, launch_template: blocks({ version: number }) }),
    }),
  })
  .nullish();

const entrySchema = z.object({
  address: z.string(),
  type: z.enum(TYPES),
  change: z.object({
    actions: z.array(z.string()),
    before: side,
    after: side,
    after_unknown: anything,
    before_sensitive: anything,
    after_sensitive: anything,
  }),
});

/** Returns the input, which also has the keys that the schema leaves out. */
function checked<T>(schema: z.ZodType<T>, json: unknown, where: (string | number)[]): T {
  const { error } = schema.safeParse(json);
  if (!error) return json as T;
  const [issue] = error.issues;
  const path = [...where, ...(issue?.path ?? [])].join('.');
  const expected = issue?.code === 'invalid_type' ? `, which is of the type ${issue.expected}` : '';
  throw new UsageError(`Its ${path} is not what \`terraform show -json\` writes${expected}.`);
}

type Parsed = z.infer<typeof planSchema>;

/** `forget` takes a resource out of the state, and leaves it in AWS. */
const HARMLESS_ACTIONS = ['no-op', 'read', 'forget'];
const CHANGING_ACTIONS = ['create', 'update', 'delete'] as const;
const KNOWN_ACTIONS = new Set([...HARMLESS_ACTIONS, ...CHANGING_ACTIONS]);

function isOfReadType({ mode, type }: Entry): boolean {
  return mode !== 'data' && TYPES.some((one) => one === type);
}

function isRead(entry: Entry): boolean {
  return isOfReadType(entry) && entry.change.actions.every((action) => KNOWN_ACTIONS.has(action));
}

function resourcesIn(plan: Parsed, list: 'resource_changes' | 'resource_drift'): PlanResource[] {
  return (plan[list] ?? []).flatMap((entry, index) => {
    if (!isRead(entry)) return [];
    const { address, type, change } = checked(entrySchema, entry, [list, index]);
    const actions = change.actions.flatMap((action) => CHANGING_ACTIONS.filter((one) => one === action));
    const before = { value: change.before, unknown: false, sensitive: change.before_sensitive };
    const after = { value: change.after, unknown: change.after_unknown, sensitive: change.after_sensitive };
    if (!change.actions.includes('forget')) return { address, type, actions, before, after };
    const forgotten = { address, type, actions: [], before, after: before };
    return actions.length > 0 ? [forgotten, { address, type, actions, before: unmarked(null), after }] : forgotten;
  });
}

function unreadIn(plan: Parsed): Unread[] {
  const changes = ({ change }: Entry): boolean => !change.actions.every((action) => HARMLESS_ACTIONS.includes(action));
  const unread = (entry: Entry, reason: Unread['reason']): Unread => {
    const { address, type, change } = entry;
    const matters = isOfReadType(entry) || [change.before, change.after].some((one) => mayChangeFields(type, one));
    return { address, type, reason: matters ? reason : 'unrelated' };
  };
  return [
    ...(plan.errored ? [{ address: '', type: '', reason: 'errored' } as const] : []),
    ...(plan.resource_changes ?? [])
      .filter((entry) => changes(entry) && !isRead(entry))
      .map((entry) => unread(entry, isOfReadType(entry) ? 'unknown-action' : 'unread-type')),
    ...(plan.deferred_changes ?? []).flatMap(({ resource_change: entry }) =>
      changes(entry) ? unread(entry, 'deferred') : [],
    ),
    ...(plan.action_invocations ?? []).map((one) => unread({ ...one, change: { actions: [] } }, 'unread-type')),
  ];
}

function regionOf(configuration: Attribute, variables: Attribute): string | undefined {
  const regions = membersOf(at(configuration, 'provider_config').value)
    .map(([, provider]) => unmarked(provider))
    .filter((provider) => at(provider, 'name').value === 'aws')
    .map((provider) => {
      const region = at(provider, 'expressions', 'region');
      const references = at(region, 'references').value;
      const isRoot = at(provider, 'module_address').value === undefined;
      const variable = isRoot && Array.isArray(references) && /^var\.([\w-]+)$/.exec(references.join())?.[1];
      return variable ? at(variables, variable, 'value').value : at(region, 'constant_value').value;
    });
  const [region, other] = new Set(regions);
  const isSole = other === undefined && !regions.includes(undefined);
  return isSole && typeof region === 'string' && /^[a-z]+(-[a-z]+)+-\d$/.test(region) ? region : undefined;
}

export function parsePlan(json: unknown): TerraformPlan {
  const plan = checked(planSchema, json, []);
  if (!/^[01]\.\d+$/.test(plan.format_version))
    throw new UsageError('Its format_version is not 1.x, which is the one that this release reads.');
  const stored = new Map(resourcesIn(plan, 'resource_drift').map(({ address, before }) => [address, before]));
  const region = regionOf(unmarked(plan.configuration), unmarked(plan.variables));
  return {
    resources: resourcesIn(plan, 'resource_changes').map((one) => ({
      ...one,
      region,
      stored: stored.get(one.address),
    })),
    secrets: secretsOf(json),
    unread: unreadIn(plan),
  };
}

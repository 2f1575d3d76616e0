/** Lines up Rancher's and AWS's value of every field, with their values at the last read. */
import { isOnManagedTemplate, livingGroups, runningTemplate, viewOf, groupNamed } from '../../core/model/aws-view.ts';
import {
  CLUSTER_FIELDS,
  FIELDS,
  GROUP_FIELDS,
  fieldId,
  SIZES,
  type Field,
  type FieldRef,
} from '../../core/model/fields.ts';
import type { Memory } from '../../core/model/memory.ts';
import type { AwsCall, AwsRead, Timeline } from '../../core/model/timeline.ts';
import type { AwsState, EksConfig, EksGroup, EksUpdate, RancherCluster } from '../../core/model/types.ts';
import { hasFailed, isRoll, movesField } from '../../core/model/updates.ts';
import { rawValue, read, sideOf, type Side, type Value } from '../../core/model/values.ts';
import { cached } from '../../core/util/cached.ts';
import { groupedBy } from '../../core/util/grouped-by.ts';
import { emptyRangesMean, type Model } from '../operator/model.ts';
import { updateOn, type Outlook, type UpdateState } from './outlook.ts';

interface Traits {
  /** A running update names the field, or its group is being created or deleted. */
  moving: boolean;
  update: UpdateState | undefined;
  /** Its group has just appeared in AWS. */
  isNew: boolean;
  /** Its group's sizes may have included a roll's extra nodes since the last read. */
  rolled: boolean;
  /** False for a value that the operator never applies. */
  enforced: boolean;
  /** False where a null would make the operator act, or would not be filled in again. */
  blankable: boolean;
}

export interface FieldComparison extends FieldRef, Traits {
  id: string;
  /** Undefined when Rancher leaves the field alone. */
  rancher: Value | undefined;
  /** AWS's value, or the target of the update that is moving it. */
  aws: Value;
  /** What AWS shows right now: mid-update, the old value or the new. */
  live: Value;
  /** AWS's value when Rancher's refresher last looked. */
  upstream: Value | undefined;
  was: { rancher: Value | undefined; aws: Value | undefined };
}

/** An update is changing the field, or may be: one that we cannot read could change any field. */
export function isMoving({ field, moving, update }: FieldComparison): boolean {
  return moving || (update === 'unknown' && !!FIELDS[field].params);
}

/** AWS's value as it is shown to people: the target of a running update, or else the present value. */
export function shownInAws({ field, nodeGroup, moving, aws, live }: FieldComparison, state: AwsState): Value {
  const group = field === 'nodeGroups.desiredSize' ? groupNamed(state, nodeGroup) : undefined;
  return moving ? aws : (group?.scalingConfig.desiredSize ?? live);
}

export interface Comparison extends Outlook {
  comparisons: FieldComparison[];
  spec: Side;
  aheadView: Side;
}

const indexes = new WeakMap<FieldComparison[], Map<string, FieldComparison>>();

/** Finds a comparison by its id. The index is built at the first call, as most plans need none. */
export function comparisonAt(
  { comparisons }: Pick<Comparison, 'comparisons'>,
  id: string,
): FieldComparison | undefined {
  return cached(indexes, comparisons, () => new Map(comparisons.map((one) => [one.id, one]))).get(id);
}

interface Sides {
  spec: Side;
  ahead: Side;
  live: Side;
  upstream: Side;
  wasSpec: Side;
  /** Undefined at the first read. `applied`, and then `upstream`, are used in its place. */
  wasAws: Side | undefined;
  applied: Side | undefined;
}

function awsBefore({ wasAws, applied, upstream }: Sides, ref: FieldRef): Value | undefined {
  if (wasAws) return read(wasAws, ref);
  const value = applied && read(applied, ref);
  return value === undefined ? read(upstream, ref) : value;
}

const IDLE: Traits = {
  moving: false,
  update: undefined,
  isNew: false,
  rolled: false,
  enforced: true,
  blankable: false,
};

/** `was` is set where the earlier values are known better than `sides` has them. */
type Known = Traits & Partial<Pick<FieldComparison, 'was'>>;

function addComparison(comparisons: FieldComparison[], ref: FieldRef, traits: Known, sides: Sides): void {
  const aws = read(sides.ahead, ref);
  if (aws === undefined) return;
  const live = sides.live === sides.ahead ? aws : read(sides.live, ref);
  comparisons.push({
    field: ref.field,
    nodeGroup: ref.nodeGroup,
    key: ref.key,
    id: fieldId(ref),
    rancher: read(sides.spec, ref),
    aws,
    live: live === undefined ? aws : live,
    upstream: read(sides.upstream, ref),
    was: traits.was ?? { rancher: read(sides.wasSpec, ref), aws: awsBefore(sides, ref) },
    moving: traits.moving,
    update: traits.update,
    isNew: traits.isNew,
    rolled: traits.rolled,
    enforced: traits.enforced,
    blankable: traits.blankable,
  });
}

function keysOf(ref: FieldRef, sides: Sides, mentioned: FieldRef[] = []): Set<string> {
  const keys = new Set<string>();
  for (const side of [sides.spec, sides.ahead, sides.wasAws ?? sides.upstream]) {
    for (const key of Object.keys(rawValue(side, ref) ?? {})) keys.add(key);
  }
  for (const { field, key } of mentioned) if (field === ref.field && key !== undefined) keys.add(key);
  return keys;
}

/** A group is compared by its template's version or, on Rancher's own template, by that version's contents. */
function comparedFields(group: EksGroup, flattened: boolean, ahead: AwsState): Field[] {
  const readable = flattened && !!runningTemplate(ahead, group);
  return GROUP_FIELDS.filter((field) => {
    if (field === 'nodeGroups.launchTemplate') return !!group.launchTemplate && !flattened;
    if (field === 'nodeGroups.instanceType' && group.capacityType === 'SPOT') return false;
    return readable || !FIELDS[field].inTemplate;
  });
}

/** What we remember is the target of an update that has since failed. Its timeline has the value before that. */
function sizeBefore(failed: EksUpdate[], timeline: Timeline | undefined): Value | undefined {
  const seen = timeline?.observations.filter((one) => one.kind === 'call' || one.kind === 'read') ?? [];
  const isFailed = (one: AwsCall | AwsRead | undefined): boolean =>
    one?.kind === 'call' && !one.failedAt && failed.some(({ id }) => id === one.id);
  if (!isFailed(seen.at(-1))) return undefined;
  return seen.findLast((one) => !isFailed(one) && !('failedAt' in one && one.failedAt))?.value ?? timeline?.start.aws;
}

/** A roll raises the sizes for a while, so only an update that names a size, and has not failed, is taken to change it. */
function steadySizes(nodeGroup: string, { active }: Outlook, sides: Sides, memory: Memory | undefined): void {
  const view = sides.ahead.groups?.get(nodeGroup);
  const own = active.filter((update) => update.nodegroupName === nodeGroup);
  const failed = own.slice(0, -1).filter(hasFailed);
  for (const size of SIZES) {
    const ref: FieldRef = { field: `nodeGroups.${size}`, nodeGroup };
    const named = own.some((update) => !failed.includes(update) && movesField(update, ref.field));
    const before =
      sizeBefore(failed, memory?.fields[fieldId(ref)]?.timeline) ?? awsBefore(sides, ref) ?? read(sides.spec, ref);
    if (view && !named && typeof before === 'number') view[size] = before;
  }
}

/** AWS as its updates will leave it, without the extra nodes that a roll shows while it runs. */
function withoutSurge({ ahead }: Outlook, view: Side): AwsState {
  if (!ahead.nodegroups.some(({ status }) => status === 'UPDATING') && !ahead.updates?.length) return ahead;
  const nodegroups = ahead.nodegroups.map((group) => {
    const { minSize, maxSize, desiredSize } = view.groups?.get(group.nodegroupName) ?? {};
    const known = minSize != null && maxSize != null && desiredSize != null;
    return known ? { ...group, scalingConfig: { minSize, maxSize, desiredSize } } : group;
  });
  return { ...ahead, nodegroups };
}

/** The fields that Rancher manages, with the values that its refresher last saw. */
function asUpstream({ config, upstream }: RancherCluster): EksConfig {
  const managed = Object.entries(upstream ?? {}).filter(
    ([key, value]) => value != null && config[key as keyof EksConfig] != null,
  );
  return { ...config, ...Object.fromEntries(managed) };
}

function sidesOf(
  cluster: RancherCluster,
  { now, ahead, active }: Outlook,
  model: Model,
  memory: Memory | undefined,
): Sides {
  const open = emptyRangesMean(cluster.config, ahead, model);
  const side = (config: EksConfig | undefined): Side => sideOf(config ?? {}, open);
  const view = side(viewOf(ahead, cluster));
  const updating = active.length > 0 || now.nodegroups.some(({ status }) => status === 'UPDATING');
  const wasSpec = side(memory?.rancher ?? cluster.applied ?? asUpstream(cluster));
  return {
    spec: side(cluster.config),
    ahead: view,
    live: updating ? side(viewOf(now, cluster)) : view,
    upstream: side(cluster.upstream),
    wasSpec,
    wasAws: memory && side(memory.aws),
    applied: cluster.applied && wasSpec,
  };
}

/** `mentioned` are fields to compare even if neither side has them now, such as a tag that came and went. */
export function compare(
  { cluster, aws, memory }: { cluster: RancherCluster; aws: AwsState; memory?: Memory },
  outlook: Outlook,
  model: Model,
  mentioned: FieldRef[],
): Comparison {
  const sides = sidesOf(cluster, outlook, model, memory);
  const { spec, wasAws } = sides;
  const comparisons: FieldComparison[] = [];
  const mentionedIn = groupedBy(mentioned, ({ nodeGroup }) => nodeGroup);
  const addField = (field: Field, nodeGroup: string | undefined, known: Partial<Known>): void => {
    const traits = { ...IDLE, ...known };
    const ref = { field, nodeGroup, key: undefined };
    traits.moving ||= outlook.active.some(
      (one) => one.status !== 'Successful' && one.nodegroupName === nodeGroup && movesField(one, field),
    );
    if (FIELDS[field].kind !== 'map') addComparison(comparisons, ref, traits, sides);
    else
      for (const key of keysOf(ref, sides, mentionedIn.get(nodeGroup)))
        addComparison(comparisons, { field, nodeGroup, key }, traits, sides);
  };

  const clusterUpdate = updateOn(outlook, undefined);
  for (const field of CLUSTER_FIELDS) {
    const enforced = field !== 'ebsCSIDriver' || (!!cluster.config.ebsCSIDriver && !!spec.groups);
    addField(field, undefined, { update: clusterUpdate, enforced });
  }

  const names = new Set<string>();
  for (const side of [spec, sides.ahead, wasAws]) for (const name of side?.groups?.keys() ?? []) names.add(name);
  for (const nodeGroup of mentionedIn.keys()) if (nodeGroup !== undefined) names.add(nodeGroup);
  const inTransit = aws.nodegroups.filter(({ status }) => status === 'CREATING' || status === 'DELETING');
  // A form with no view of AWS sends an empty list, and the operator acts on it before we first see the import.
  const isEmptied = !memory && !!cluster.config.imported && spec.groups?.size === 0;
  const deleted = isEmptied ? inTransit.filter(({ status }) => status === 'DELETING') : [];
  for (const { nodegroupName } of deleted) names.add(nodegroupName);
  for (const name of names) {
    const moving = inTransit.some((group) => group.nodegroupName === name);
    const was = deleted.some((group) => group.nodegroupName === name) ? { rancher: undefined, aws: true } : undefined;
    addField('nodeGroups.exists', name, { moving, was });
  }

  for (const group of livingGroups(outlook.ahead)) {
    const name = group.nodegroupName;
    const update = updateOn(outlook, name);
    if (group.status === 'UPDATING') steadySizes(name, outlook, sides, memory);
    const managed = isOnManagedTemplate(group, cluster);
    const flattened = managed && !spec.groups?.get(name)?.launchTemplate;
    const rolled = update === 'unknown' || !!aws.updates?.some((one) => one.nodegroupName === name && isRoll(one));
    const isNew = !!memory && (!wasAws?.groups?.has(name) || (group.createdAt ?? 0) > memory.at);
    for (const field of comparedFields(group, flattened, outlook.ahead)) {
      const enforced = field !== 'nodeGroups.version' || flattened;
      const blankable = !!FIELDS[field].blank && !(managed && field === 'nodeGroups.launchTemplate');
      addField(field, name, { update, isNew, rolled, enforced, blankable });
    }
  }
  return { ...outlook, ahead: withoutSurge(outlook, sides.ahead), comparisons, spec, aheadView: sides.ahead };
}

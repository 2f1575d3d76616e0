/** What the rest of the Cluster says about a new value in its spec. It cannot be looked up later, so it is stored. */
import { FIELDS, topLevelOf } from '../../core/model/fields.ts';
import { SETTINGS_ANNOTATION } from '../../core/model/gate.ts';
import { lastWriter } from '../../core/model/managed-fields.ts';
import { TIMES } from '../../core/model/memory.ts';
import { settingsDigest } from '../../core/model/settings-version.ts';
import { CLUES, type Clue, type SpecRead } from '../../core/model/timeline.ts';
import type { EksConfig, GroupConfig } from '../../core/model/types.ts';
import { isEmptyHolder, rawValue, read, same, sideOf } from '../../core/model/values.ts';
import { cached } from '../../core/util/cached.ts';
import type { FieldComparison } from '../compare/compare.ts';
import { isTerraformManaged, type Context } from '../compare/context.ts';
import { hasOperatorBeenIdle, mayActUnseen } from '../compare/operator-activity.ts';

/** What the rancher2 provider sends for a group that its HCL does not declare. */
export const PROVIDER_GROUP_DEFAULTS: Record<string, unknown> = {
  'nodeGroups.minSize': 2,
  'nodeGroups.maxSize': 2,
  'nodeGroups.desiredSize': 2,
  'nodeGroups.diskSize': 20,
  'nodeGroups.instanceType': 't3.medium',
};

export function hasDefaultSizes({ minSize, maxSize, desiredSize }: GroupConfig): boolean {
  return [minSize, maxSize, desiredSize].every((size) => size === 2);
}

function groupIn(config: EksConfig | undefined, { nodeGroup }: FieldComparison): GroupConfig | undefined {
  return config?.nodeGroups?.find((group) => group.nodegroupName === nodeGroup);
}

function isEmpty(compared: FieldComparison, { comparison }: Context): boolean {
  return isEmptyHolder(rawValue(comparison.spec, compared));
}

function isProviderDefault(compared: FieldComparison, context: Context): boolean {
  const { field, rancher, was } = compared;
  const { spec } = context.comparison;
  if (field === 'nodeGroups.exists') return spec.groups?.size === 0;
  if (!isTerraformManaged(context.cluster)) return isEmpty(compared, context) && was.rancher === undefined;
  const group = groupIn(spec.config, compared);
  // Its state has 0 for a size that was blank when it planned.
  if (rancher === 0 && compared.blankable) return was.rancher === undefined || group?.maxSize === 0;
  // The refresher spells out an empty list of ranges once it has landed.
  if (field === 'publicAccessSources') return same(rancher, spec.open);
  const reset = !!group && hasDefaultSizes(group);
  return isEmpty(compared, context) || (reset && rancher === PROVIDER_GROUP_DEFAULTS[field]);
}

/**
 * The provider sends null for both endpoint flags, and a value for the tags and the logs. Today's form fills in all of
 * them, and that of 2.8 leaves them as they are.
 */
function hasProvidersShape({ cluster, memory, models }: Context): boolean {
  const hasFlags = (config: EksConfig | undefined): boolean => (config?.publicAccess ?? config?.privateAccess) != null;
  const filled = (['tags', 'loggingTypes'] as const).every((key) => !memory?.rancher[key] && cluster.config[key]);
  const noForm = filled || hasFlags(memory?.rancher) || !models.includes('v2.8');
  return isTerraformManaged(cluster) && !hasFlags(cluster.config) && noForm;
}

/**
 * The refresher skips a spec that is not applied yet, and nothing is applied while the operator waits for an update.
 */
function refresherMayHaveWritten(compared: FieldComparison, { cluster, memory, comparison }: Context): boolean {
  const { updated, applied = {}, refreshedAt = Infinity } = cluster;
  const waiting = updated.status === 'Unknown' && !!memory && updated.at === memory.operatorAt;
  if (waiting && !same(read(sideOf(applied, comparison.spec.open), compared), compared.was.rancher)) return false;
  // The annotation counts whole seconds.
  return refreshedAt + 1000 >= (memory?.at ?? 0);
}

/** EKS raises the maximum and the desired size together while it rolls a group. */
function isSurge(compared: FieldComparison, { cluster, memory }: Context): boolean {
  const sizes = ['nodeGroups.maxSize', 'nodeGroups.desiredSize'];
  if (!compared.rolled || !sizes.includes(compared.field)) return false;
  const [spec, steady] = [groupIn(cluster.config, compared), groupIn(memory?.aws, compared)];
  const rose = (size: 'maxSize' | 'desiredSize'): boolean => (spec?.[size] ?? 0) > (steady?.[size] ?? Infinity);
  return rose('maxSize') && rose('desiredSize');
}

function operatorSince(compared: FieldComparison, context: Context): SpecRead['operator'] {
  const { cluster, memory, awsBusy } = context;
  const { status, at = 0 } = cluster.updated;
  if (hasOperatorBeenIdle(context)) return mayActUnseen(compared.nodeGroup, context) ? 'seemed-to-rest' : 'rested';
  // With nothing remembered, a group in mid-update is taken to be AWS's doing: a blank is safe either way.
  const afterRefresher = memory ? (cluster.refreshedAt ?? 0) <= at : compared.blankable;
  const followsIt = awsBusy || at - (cluster.refreshedAt ?? 0) < TIMES.handOver;
  return status === 'Unknown' && afterRefresher && followsIt ? 'woken-by-refresher' : 'acted';
}

const lastDigests = new WeakMap<Context, string>();

/** The digest of the settings at our last read. It is worked out once for a plan, as each edited field asks for it. */
function lastDigest(settings: EksConfig, context: Context): string {
  const { cluster } = context;
  return cached(lastDigests, context, () => settingsDigest(cluster, settings, cluster.suspended?.keys));
}

/**
 * The manifest accepts only a form with the Cluster's form version, and that has not changed since our last read. But
 * an autoscaler does not change the version, and a form fills a null from a view that may be old.
 */
function isFromFreshForm(compared: FieldComparison, wasNull: boolean, context: Context): boolean {
  const { cluster, memory } = context;
  const { field, rancher, upstream, was } = compared;
  const key = topLevelOf(field);
  const formVersion = cluster.annotations?.[SETTINGS_ANNOTATION];
  if (cluster.suspended?.keys.includes(key)) return false;
  const shown = wasNull ? [upstream, was.rancher] : [was.rancher];
  if (!formVersion || !memory || field === 'nodeGroups.desiredSize' || shown.some((value) => same(value, rancher)))
    return false;
  const byForm = !hasProvidersShape(context) && !lastWriter(cluster.managedFields, key, memory.at);
  return byForm && formVersion.startsWith(lastDigest(memory.rancher, context));
}

export function specRead(compared: FieldComparison, createdByRancher: boolean, context: Context): SpecRead {
  const { cluster, memory, now } = context;
  const { field, rancher: value, upstream } = compared;
  const since = memory?.at ?? 0;
  const before = (memory?.rancher ?? cluster.applied ?? cluster.config) as Record<string, unknown>;
  const wasNull = before[topLevelOf(field)] == null;
  // The refresher copies a group whole, so a size that it caught in mid-roll comes with the desired size of that moment.
  const whole = groupIn(cluster.config, compared)?.desiredSize === groupIn(cluster.upstream, compared)?.desiredSize;
  const fresh = isFromFreshForm(compared, wasNull, context);
  const clues: Record<Clue, boolean> = {
    'in-upstream': same(value, upstream) && (field !== 'nodeGroups.maxSize' || whole || same(value, compared.aws)),
    refreshed: (!wasNull || !!context.hadReadGap) && refresherMayHaveWritten(compared, context),
    'was-null': wasNull,
    empty: FIELDS[field].kind !== 'presence' && isEmpty(compared, context),
    'provider-default': !fresh && isProviderDefault(compared, context),
    'by-provider': hasProvidersShape(context),
    'fresh-form': fresh,
    surge: isSurge(compared, context),
    'new-group': createdByRancher,
    'read-gap': !!context.hadReadGap,
  };
  return {
    kind: 'spec',
    seenAt: now,
    since,
    value,
    clues: CLUES.filter((clue) => clues[clue]),
    refreshedAt: cluster.refreshedAt,
    operator: operatorSince(compared, context),
    savedAt: !memory && cluster.updated.status === 'False' ? cluster.updated.at : undefined,
  };
}

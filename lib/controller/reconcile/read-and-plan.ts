/** Reads AWS as far as the plan needs, and plans. Writes nothing. */
import type { Allowance } from '../../clients/aws/api.ts';
import { readAddons, readCloser, readState, type ReadRequest } from '../../clients/aws/read.ts';
import { isBusy, isGroupBusy } from '../../core/model/aws-view.ts';
import { enforcesAnything } from '../../core/model/fields.ts';
import type { GateMemory } from '../../core/model/gate-memory.ts';
import { SETTINGS_ANNOTATION } from '../../core/model/gate.ts';
import type { Order, AwsEvent, Memory } from '../../core/model/memory.ts';
import type { Coverage } from '../../core/model/protection.ts';
import { settingsVersion } from '../../core/model/settings-version.ts';
import type { AwsState, GroupConfig, PatchOperation, RancherCluster } from '../../core/model/types.ts';
import { sameData } from '../../core/model/values.ts';
import type { WriteBlock } from '../../core/model/write-block.ts';
import { pauseOf } from '../../core/records/protection.ts';
import { ALL_CLUSTERS, type ClusterRecord } from '../../core/records/records.ts';
import { OutsideError } from '../../core/util/errors.ts';
import { deniedBy } from '../../guards/denied-by.ts';
import type { PlanInput } from '../../plan/compare/context.ts';
import type { GateOutcome } from '../../plan/gate/context.ts';
import { planGate } from '../../plan/gate/plan.ts';
import { missingForAll } from '../../plan/gate/status.ts';
import { type Plan } from '../../plan/plan.ts';
import { annotationPatch, guarded } from '../../plan/write/patch.ts';
import { unlessOutside, type BatchContext } from './batch-context.ts';
import { cachedPlan } from './cache.ts';
import type { Ports } from './ports.ts';
import { concernsGate, clusterCoverage } from './protection.ts';
import { withSteadyView } from './steady-view.ts';

export interface ReadOptions {
  events?: AwsEvent[];
  orders?: Order[];
  block?: WriteBlock;
  /** Set for a follow-up or an event: a change is in progress, and more reconciles will come. */
  isFollowUp?: boolean;
  allowance?: Allowance;
  /** The most new updates to describe. Without it, all are described. */
  mostUpdates?: number;
}

export interface Snapshot {
  cluster: RancherCluster;
  /** The key of its account in `AwsAccess`. */
  account: string;
  aws: AwsState;
  plan: Plan;
  coverage: Coverage;
  /** When the plan was made. */
  at: number;
  /** Set if the gate concerns the cluster. */
  gate?: GateOutcome;
  /** The memory on which the plan is based, with long lists of old updates compacted. */
  remembered?: Pick<ClusterRecord, 'memory' | 'updateChecksums'>;
}

/** Reading an enforced add-on costs an extra call, so a routine reconcile does it only every so many minutes. */
const ADDON_MINUTES = 10;

export function pauseBlock({ fleet }: Pick<BatchContext, 'fleet'>, id: string, now: number): WriteBlock | undefined {
  const reason = pauseOf(fleet, id, now);
  const pause = fleet.pauses[reason === 'paused' ? id : ALL_CLUSTERS];
  return reason && pause && { reason, by: pause.by, why: pause.reason, until: pause.until };
}

/** The plan's patch, plus the form version by which the admission policy refuses a stale save to a mirrored cluster. */
export function patchWithFormVersion({ cluster, plan, gate }: Snapshot, { fleet }: BatchContext): PatchOperation[] {
  if (plan.readOnly ?? gate?.closed) return plan.patch;
  const config = plan.withheld ? cluster.config : plan.config;
  const isChecked = (!!fleet.fence || !!gate?.optOut) && !missingForAll(fleet.rancherVersion, undefined);
  const formVersion = isChecked ? settingsVersion(cluster, config, plan.suspended, plan.memory.aws) : undefined;
  const annotation = annotationPatch(SETTINGS_ANNOTATION, cluster.annotations?.[SETTINGS_ANNOTATION], formVersion);
  return guarded(annotation, cluster, plan.patch);
}

/** Makes the read of AWS cover the fields of the open edits too. */
function withEdits(subject: ReadRequest, { edits }: GateMemory): ReadRequest {
  const { cluster, orders = [] } = subject;
  const addon = edits.some(({ field }) => field === 'ebsCSIDriver');
  return {
    ...subject,
    cluster: addon ? { ...cluster, config: { ...cluster.config, ebsCSIDriver: true } } : cluster,
    orders: [...orders, ...edits.map((edit) => ({ by: '', ...edit }))],
  };
}

/** With more, a plan would take longer than a worker has, and fail the other clusters of its batch. */
const MAX_EXTRA_KEYS = 10_000;

function keysIn(holders: Pick<GroupConfig, 'tags' | 'labels' | 'resourceTags'>[]): number {
  const maps = holders.flatMap(({ tags, labels, resourceTags }) => [tags, labels, resourceTags]);
  return maps.reduce((sum, map) => sum + Object.keys(map ?? {}).length, 0);
}

function refuseHugeSpec({ config }: RancherCluster, aws: AwsState): void {
  const extra = keysIn([config, ...(config.nodeGroups ?? [])]) - keysIn([aws.cluster, ...aws.nodegroups]);
  if (extra <= MAX_EXTRA_KEYS) return;
  const message = `Rancher's spec has ${extra} more tags and labels than AWS, and we can follow only ${MAX_EXTRA_KEYS}. Remove them in Rancher.`;
  throw new OutsideError(message, { retryable: false });
}

/**
 * The patch concerns only these groups, and every update that an event names has been read. Rancher's operator waits
 * while a group is busy, so the rest can be left to the next reconcile.
 */
function isOnlyAbout(groups: string[], { aws, plan }: Snapshot, events: AwsEvent[]): boolean {
  const { finished, active } = plan.memory.updates;
  return (
    !!aws.updates?.some(({ status }) => status === 'InProgress') &&
    [...plan.findings, ...plan.journal.entries].every(({ nodeGroup = '' }) => groups.includes(nodeGroup)) &&
    events.every(({ updateId }) => !updateId || active.includes(updateId) || finished.includes(updateId))
  );
}

export async function readAndPlan(
  cluster: RancherCluster,
  record: ClusterRecord,
  options: ReadOptions,
  batchContext: BatchContext,
  ports: Pick<Ports, 'aws' | 'clock' | 'rancher' | 'store' | 'writer' | 'keepsRunning' | 'getsEvents'>,
): Promise<Snapshot> {
  const known = record.identity?.uid === cluster.uid ? record : undefined;
  const { orders, allowance, mostUpdates } = options;
  const { updateChecksums } = known ?? {};
  let gate = known?.gate && (await withSteadyView(known.gate, cluster, ports.store));
  const asked: ReadRequest = { cluster, memory: known?.memory, updateChecksums, orders, allowance, mostUpdates };
  const subject = gate ? withEdits(asked, gate) : asked;
  // This comes before the read of AWS, to keep the time between that read and a call to EKS short.
  const fence = concernsGate(cluster, gate, batchContext) ? await ports.rancher.probeFence(cluster.id) : undefined;
  const reading = await readState(ports.aws, subject, known?.identity?.account);
  // Behind the gate, such a save is refused and cleared.
  if (!fence?.resting) refuseHugeSpec(cluster, reading.aws);
  // A cluster is its uid plus its ARN, so a new ARN starts with no memory.
  if ((known?.identity?.arn ?? reading.aws.cluster.arn) !== reading.aws.cluster.arn) {
    Object.assign(subject, { memory: undefined, updateChecksums: undefined });
    gate = undefined;
  }
  const { guard } = batchContext;
  const { arn, tags = {} } = reading.aws.cluster;
  const events = [...(record.inbox ?? []), ...(options.events ?? [])];
  const planned = (aws: AwsState, memory: Memory | undefined, operatorIdleSince?: number): Snapshot => {
    const now = ports.clock.now();
    const input: PlanInput = {
      cluster,
      memory,
      orders,
      aws,
      now,
      events,
      runsOnce: !ports.keepsRunning,
      fenced: fence?.covers && !fence.optedOut,
      getsEvents: ports.getsEvents,
      operatorIdleSince,
      unhurried: options.isFollowUp,
      hadReadGap: now - (record.lastFailure?.since ?? now) > 60_000,
      policy: batchContext.policy,
      rancherVersion: batchContext.fleet.rancherVersion,
      block: batchContext.block ?? pauseBlock(batchContext, cluster.id, now) ?? options.block,
      denied: guard && ((ref, value) => deniedBy(guard, { arn, tags }, ref, value)),
    };
    const may = ports.writer?.may ?? batchContext.fleet.applyEdits;
    const coverage = clusterCoverage({ cluster, fence, aws }, batchContext, may);
    const seen = { cluster, account: reading.account, aws, at: now, coverage };
    const usual = (): Plan => cachedPlan(ports, input);
    if (fence) return { ...seen, ...planGate({ ...input, fence, gate, may, sends: !!ports.writer }, usual) };
    return { ...seen, plan: usual() };
  };

  const { memory } = subject;
  const minute = Math.floor(ports.clock.now() / 60_000) + (Number.parseInt(cluster.uid.slice(0, 4), 16) || 0);
  const addonDue = cluster.config.ebsCSIDriver && (minute % ADDON_MINUTES === 0 || memory?.aws.ebsCSIDriver !== true);
  // ListUpdates shows an update seconds before a description does, and it may outdate the choice in an alert.
  const awaitsDecision =
    options.isFollowUp &&
    Object.values(memory?.fields ?? {}).some(({ reported }) => reported?.outcome === 'needs-person');
  const editing = !!fence?.resting && (enforcesAnything(cluster.config) || !!gate?.edits.length || !!gate?.setAside);
  const isChanging = events.length > 0 || !!orders || !!awaitsDecision || editing || isBusy(reading.aws);
  // Most reconciles end here, with the few reads that show that nothing has changed.
  if (memory && memory.updates.active.length === 0 && !isChanging) {
    const quick = planned(
      addonDue ? { ...reading.aws, addons: await readAddons(reading.api, cluster) } : reading.aws,
      memory,
    );
    if (quick.plan.memory === memory && quick.plan.patch.length === 0 && !quick.plan.suspect) return quick;
  }
  const plannedCloser = async (only?: string[]): Promise<Snapshot> => {
    const { aws, past } = await readCloser(reading, subject, only);
    const { finished, checksums } = past;
    const folded = memory && !sameData(finished, memory.updates.finished);
    const base = folded ? { ...memory, updates: { ...memory.updates, finished } } : memory;
    const snapshot = planned(aws, base);
    const idleSince =
      snapshot.plan.guessesLoss && (await ports.rancher.operatorIdleSince(cluster.id).catch(unlessOutside));
    return {
      ...(idleSince ? planned(aws, base, idleSince) : snapshot),
      remembered: { memory: base, updateChecksums: checksums },
    };
  };
  // In a storm, the first patch for a group's update does without the updates of what is idle and unchanged.
  const busy = reading.aws.nodegroups.filter(isGroupBusy).map(({ nodegroupName }) => nodegroupName);
  const isFirstSight =
    memory?.updates.active.length === 0 && busy.length > 0 && reading.aws.cluster.status === 'ACTIVE';
  if (allowance?.isScarce && isFirstSight && !fence?.resting) {
    const snapshot = await plannedCloser(busy);
    if (isOnlyAbout(busy, snapshot, events)) return snapshot;
  }
  return plannedCloser();
}

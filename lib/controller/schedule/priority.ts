/** A reconcile's priority in the read budget, and the reads that it expects to make. Pure. */
import type { Place } from '../../clients/aws/api.ts';
import { enforcesAnything } from '../../core/model/fields.ts';
import type { ClusterRecord } from '../../core/records/records.ts';
import type { Priority } from '../budget/rate.ts';
import type { ReconcileJob } from './job.ts';

/** Less than the time between sweeps, as a sweep's job may replace one that has waited. */
const OVERDUE_AFTER = 30_000;
/** `lateness` reaches its maximum within this much more time, or three times that during an update that we have handled. */
const LATEST_AFTER = 100_000;
/** News of a gated cluster waits this long for the others. If it is still deferred then, that counts as a failure. */
const GATED_OVERDUE_AFTER = 10 * 60_000;

/** Whether Rancher enforces any field. Assume so for a cluster that we have not read yet. */
function isExposed({ operatorBusy }: ReconcileJob, record: ClusterRecord | undefined): boolean {
  return !!operatorBusy || !record?.memory || enforcesAnything(record.memory.rancher);
}

/** The cluster is gated, and no save or edit is waiting for us. */
function canWait(job: ReconcileJob, record: ClusterRecord | undefined): boolean {
  const hasEdits = record?.gate?.edits.some(({ approvalReason }) => !approvalReason);
  return record?.summary?.gate === 'gated' && !job.saved && !hasEdits && !isExposed(job, record);
}

/** A queue may drop the oldest of several jobs, so a long wait is also stored in the record. */
function waited({ deferred }: ReconcileJob, record: ClusterRecord | undefined, now: number): number {
  const { lastFailure } = record ?? {};
  return lastFailure?.deferred ? OVERDUE_AFTER + now - lastFailure.since : now - (deferred?.since ?? now);
}

/** The record no longer shows the deferral, so another job has reconciled the cluster meanwhile. */
export function isObsolete({ deferred, events }: ReconcileJob, record: ClusterRecord | undefined): boolean {
  return !!deferred?.stored && !events?.length && !!record && !record.lastFailure;
}

export function isOverdue(job: ReconcileJob, record: ClusterRecord | undefined, now: number): boolean {
  if (canWait(job, record)) return !!record?.lastFailure?.deferred || waited(job, record, now) >= GATED_OVERDUE_AFTER;
  return (isExposed(job, record) || !!record?.gate?.forms) && waited(job, record, now) >= OVERDUE_AFTER;
}

/**
 * From 0 to 1. Of the reconciles at risk, those go first whose operator is waiting to undo the change. Of the overdue ones,
 * the one that has waited longest does.
 */
export function lateness(job: ReconcileJob, record: ClusterRecord | undefined, now: number): number {
  if (canWait(job, record)) return 0;
  if (showsChange(job, record)) return job.operatorBusy ? 1 : 0;
  const late = (waited(job, record, now) - OVERDUE_AFTER) / LATEST_AFTER;
  return Math.max(0, Math.min(1, record?.summary?.updating ? late / 3 : late + 0.25));
}

/** An event, an earlier try or Rancher's operator shows a change that the record does not know of. */
function showsChange({ events, atRisk, operatorBusy }: ReconcileJob, record: ClusterRecord | undefined): boolean {
  const isNew = events?.some(({ updateId = '' }) => !record?.memory?.updates.active.includes(updateId));
  return !!isNew || !!atRisk || (!!operatorBusy && !record?.summary?.updating);
}

export function priorityOf(job: ReconcileJob, record: ClusterRecord | undefined, now: number): Priority {
  if (showsChange(job, record) && isExposed(job, record)) return 'at-risk';
  if (isOverdue(job, record, now)) return 'overdue';
  const isNews = !!job.events?.length || job.isFollowUp;
  if (canWait(job, record) && (isNews || job.deferred)) return 'gated';
  return isNews ? 'follow-up' : 'routine';
}

/**
 * The reads that the reconcile is likely to make, and the `fewest` that protect a new update of one group. Undefined until
 * we know which account the cluster is in.
 */
export function needOf(
  job: ReconcileJob,
  record: ClusterRecord | undefined,
): { place: Place; reads: number; fewest?: number } | undefined {
  const { identity, memory } = record ?? {};
  if (!identity?.account || !memory) return job.deferred;
  const groups = memory.aws.nodeGroups?.length ?? 0;
  const begun = (job.events ?? []).filter(({ updateId }) => updateId && !memory.updates.active.includes(updateId));
  const busy = memory.updates.active.length > 0 || memory.idleAt === null;
  const closer = busy || showsChange(job, record);
  const fresh = Math.max(new Set(begun.map(({ updateId }) => updateId)).size, busy ? 0 : 1);
  const updates = memory.updates.active.length + fresh;
  const addons = memory.rancher.ebsCSIDriver == null ? 0 : 1;
  const reads = 2 + groups + (closer ? 1 + groups + addons + updates : 0);
  const isFirstSight = closer && !busy && !job.deferred?.begun && isExposed(job, record);
  const folded = Object.keys(record?.updateChecksums ?? {}).length;
  return {
    fewest: isFirstSight ? 2 + groups + folded + 2 * fresh + Number(!!memory.rancher.ebsCSIDriver) : undefined,
    place: { account: identity.account, region: identity.region },
    reads: Math.max(reads, job.deferred?.reads ?? 0),
  };
}

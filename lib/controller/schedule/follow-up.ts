/** The job that follows a reconcile. Pure. */
import { TIMES } from '../../core/model/memory.ts';
import { storedSpec, withoutSuspended } from '../../core/model/suspension.ts';
import { FOLLOW_UP_SECONDS } from '../../core/settings.ts';
import type { Priority } from '../budget/rate.ts';
import type { ReconcileResult } from '../reconcile/reconcile.ts';
import type { Job, QueueName, ReconcileJob } from './job.ts';
import { stuckAt, paceAfter } from './pace.ts';
import { pollAfter } from './poll-update.ts';

/** The most events that a follow-up carries for a reconcile that could not store them. */
const MAX_CARRIED = 50;
/** Shorter than the follow-up queue's delay, for the half minute in which the next step of an apply is at risk. */
const QUICK_FOLLOW_UP = 3000;
/** Delivery is retried every few seconds for this long after the newest alert, and then only by each reconcile. */
const KEEP_DELIVERING = 60 * 60_000;
/** A follow-up is never dropped as a duplicate of one that differs in the first of these that is set. */
const URGENCIES = ['atRisk', 'operatorBusy', 'saved', 'isFollowUp', 'changed'] as const;

export interface FollowUp {
  queueName: QueueName;
  /** How long the worker waits before it sends the job. */
  delay: number;
  job: Job & { key: string };
}

/** Equal follow-ups within the same few seconds share a key, so that two chains of them become one. */
export function later(job: Job, now: number): FollowUp {
  const purpose =
    job.kind === 'reconcile'
      ? [URGENCIES.find((key) => job[key]) ?? 'routine', ...(job.events ?? []).map(({ id }) => id)]
      : [job.kind];
  const key = [job.id, Math.floor(now / (FOLLOW_UP_SECONDS * 1000)), ...purpose].join(' ');
  return { queueName: 'followUp', delay: 0, job: { ...job, wantsHeartbeat: undefined, key } };
}

export function followUp(
  job: ReconcileJob,
  priority: Priority,
  result: ReconcileResult,
  now: number,
): FollowUp | undefined {
  const { id } = job;
  const { snapshot, deferred, consumed, patched } = result;
  // A plan has no use for older events.
  const events = consumed ? [] : (job.events ?? []).filter(({ at }) => now - at < TIMES.staleForm).slice(-MAX_CARRIED);
  if (deferred) {
    // A routine reconcile that needs more reads halfway has found something new.
    const atRisk = job.atRisk || (deferred.begun && (priority === 'at-risk' || !job.isFollowUp));
    const { since = now, begun } = job.deferred ?? {};
    const waiting = { since, ...deferred.need, stored: result.deferralStored, begun: begun || deferred.begun };
    return later({ ...job, events, atRisk, deferred: waiting }, now);
  }

  const pace = paceAfter(job, result);
  const next = { kind: 'reconcile', id, isFollowUp: true } as const;
  if (events.length > 0 || pace === 'soon') {
    const unprotected = !consumed || !!snapshot?.plan.suspect;
    return later({ ...next, events, atRisk: unprotected && priority === 'at-risk' }, now);
  }
  if (pace === 'at-once') {
    const key = `${id} ${Math.floor(now / QUICK_FOLLOW_UP)}`;
    return { queueName: 'urgent', delay: QUICK_FOLLOW_UP, job: { ...next, key } };
  }
  if (pace === 'routine' || !snapshot) return undefined;
  const { cluster, aws, plan } = snapshot;
  const spec = patched && !plan.withheld ? withoutSuspended(plan.config, plan.suspended) : storedSpec(cluster);
  return later({ kind: 'poll', id, poll: pollAfter(snapshot, spec, stuckAt(cluster, aws, plan.memory)) }, now);
}

/** Retries what is left in the outbox, unless the `next` job is a reconcile, which does that too. */
export function nextDelivery(
  { id, undeliveredAt }: ReconcileResult,
  next: FollowUp | undefined,
  now: number,
): FollowUp | undefined {
  const waits = undeliveredAt !== undefined && now - undeliveredAt < KEEP_DELIVERING;
  return waits && next?.job.kind !== 'reconcile' ? later({ kind: 'deliver', id }, now) : undefined;
}

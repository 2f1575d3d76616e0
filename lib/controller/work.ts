/** The worker: runs one job for each cluster in a batch, and queues a follow-up for each that is still changing. */
import pLimit, { type LimitFunction } from 'p-limit';
import type { Stored } from '../clients/store/store.ts';
import type { ClusterRecord } from '../core/records/records.ts';
import { DeferredError } from '../core/util/errors.ts';
import { readBatchContext, unlessOutside, type BatchContext } from './reconcile/batch-context.ts';
import type { Ports } from './reconcile/ports.ts';
import { Reconciliation, type ReconcileResult } from './reconcile/reconcile.ts';
import { checkGate } from './schedule/check-gate.ts';
import { followUp, later, nextDelivery, type FollowUp } from './schedule/follow-up.ts';
import { asReconcile, merged, type Job, type Queue, type ReconcileJob } from './schedule/job.ts';
import { pollUpdate } from './schedule/poll-update.ts';
import { isOverdue, isObsolete, lateness, needOf, priorityOf } from './schedule/priority.ts';

/** More than a queue's batch. It limits the load on Rancher when one process has the whole fleet. */
const AT_ONCE = 20;

type StoredRecord = Stored<ClusterRecord> | undefined;

interface Batch {
  batchContext: BatchContext;
  ports: Ports;
  queue: Queue;
  limit: LimitFunction;
}

/** Returns a result for each cluster that was reconciled or deferred, or had its outbox sent. */
export async function work(jobs: Job[], ports: Ports, queue: Queue): Promise<ReconcileResult[]> {
  const all = merged(jobs);
  // Reading the records alongside the policy saves a round trip.
  const [batchContext, records] = await Promise.all([
    readBatchContext(ports),
    Promise.all(
      all.map(async ({ kind, id }) => (kind === 'reconcile' || kind === 'deliver' ? readRecord(id, ports) : undefined)),
    ),
  ]);
  const batch = { batchContext, ports, queue, limit: pLimit(AT_ONCE) };
  // Every job ends before a failure is thrown, as Lambda would freeze the others in the middle of a write.
  const outcomes = await Promise.allSettled(all.map((job, index) => runJob(job, records[index], batch)));
  const results = outcomes.flatMap((outcome) => {
    if (outcome.status === 'rejected') throw outcome.reason;
    return outcome.value ?? [];
  });
  // The sweep alerts if this write fails.
  if (all.some(({ wantsHeartbeat }) => wantsHeartbeat) && !results.some(({ storeFailed }) => storeFailed))
    await ports.store.saveWorkerSeen().catch(unlessOutside);
  return results;
}

/** After a failure, the reconcile reads the record again, and reports the error. */
function readRecord(id: string, { store }: Ports): Promise<StoredRecord> {
  return store.cluster(id).catch(() => undefined);
}

/** A poll or a check that fails leads to a reconcile, which reports the error. */
async function runJob(job: Job, stored: StoredRecord, batch: Batch): Promise<ReconcileResult | undefined> {
  const { batchContext, ports, limit } = batch;
  const { id } = job;
  switch (job.kind) {
    case 'reconcile':
      return isObsolete(job, stored?.value) ? undefined : reconcile(job, stored, batch);
    case 'poll': {
      const found = await limit(pollUpdate, id, job.poll, ports).catch(() => 'failed');
      if (found !== 'unchanged')
        return reconcile(
          { ...asReconcile(job), atRisk: found === 'rancher-changed' },
          await readRecord(id, ports),
          batch,
        );
      await send(later(job, ports.clock.now()), batch);
      return undefined;
    }
    case 'check-gate':
      if (await limit(checkGate, id, ports).catch(() => false)) return undefined;
      return reconcile({ kind: 'reconcile', id, changed: true }, await readRecord(id, ports), batch);
    case 'deliver': {
      const reconciliation = new Reconciliation({ id }, batchContext, ports);
      await reconciliation.open(stored);
      return alertAndFollowUp(reconciliation, undefined, batch);
    }
  }
}

async function reconcile(job: ReconcileJob, stored: StoredRecord, batch: Batch): Promise<ReconcileResult> {
  const { batchContext, ports, limit } = batch;
  const { id, events = [], deleted } = job;
  const record = stored?.value;
  const now = ports.clock.now();
  const priority = priorityOf(job, record, now);
  const allowance = ports.budget?.ticket(priority, lateness(job, record, now));
  const isFollowUp = events.length > 0 || job.isFollowUp;
  const request = { id, events, deleted, allowance, isFollowUp, overdue: isOverdue(job, record, now) };
  const reconciliation = new Reconciliation(request, batchContext, ports);
  try {
    const need = needOf(job, record);
    const waited = need && (await allowance?.admit(need.place, need.reads, need.fewest));
    await limit(() => reconciliation.run(waited ? undefined : stored));
  } catch (error) {
    if (!(error instanceof DeferredError)) throw error;
    await reconciliation.defer(error, stored);
  }
  return alertAndFollowUp(reconciliation, followUp(job, priority, reconciliation.result, ports.clock.now()), batch);
}

/** The two run side by side, so that a slow SNS does not delay the follow-up. */
async function alertAndFollowUp(
  reconciliation: Reconciliation,
  next: FollowUp | undefined,
  batch: Batch,
): Promise<ReconcileResult> {
  const [queued] = await Promise.allSettled([send(next, batch), reconciliation.alert()]);
  if (queued.status === 'rejected') throw queued.reason;
  await send(nextDelivery(reconciliation.result, next, batch.ports.clock.now()), batch);
  return reconciliation.result;
}

async function send(next: FollowUp | undefined, { ports, queue }: Batch): Promise<void> {
  if (!next) return;
  if (next.delay > 0) await ports.clock.sleep(next.delay);
  await queue.send(next.queueName, [next.job]);
}

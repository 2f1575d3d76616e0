/** The sweep: queues the clusters that are due, and alerts about the problems of the fleet. */
import { digest, sameData } from '../../core/model/values.ts';
import { isPatchRefused, SWEEP_IS_LATE } from '../../core/records/protection.ts';
import { FORMAT, running, type ClusterRecord, type PatchRefusal } from '../../core/records/records.ts';
import { OutsideError } from '../../core/util/errors.ts';
import { dryRunReach } from '../../policy/resolve.ts';
import { parsePolicy, policyInForce, unlessOutside } from '../reconcile/batch-context.ts';
import type { Ports } from '../reconcile/ports.ts';
import { dueClusters, standbyOf, type Standby } from '../schedule/due.ts';
import type { Job, Queue } from '../schedule/job.ts';
import { listEksClusters, type ClusterList, type ListedCluster } from '../schedule/list-clusters.ts';
import { editFleet } from './edit-fleet.ts';
import { gaugesOf, type Gauges } from './gauges.ts';
import { probePatches } from './patch-probe.ts';
import type { RancherReading, Observed } from './problems.ts';
import { reviewed } from './review.ts';

/** One SQS batch, and so one invocation of the worker. */
const BATCH = 10;
const MAX_GAP = 1000;
const MAX_ROUNDS = 200;
/** So many jobs ask for a heartbeat, as a single one could be stuck behind earlier jobs of its cluster. */
const HEARTBEAT_JOBS = 3;
const SWEEPS_AN_HOUR = 60;

interface SweepOptions {
  /** The time over which a large fleet's jobs are spread, so that their reads do not come in one burst. */
  spread: number;
  /** An unchanged cluster is queued by one in this many sweeps. The default is 1. */
  routineMinutes?: number;
  /** Queues every cluster, due or not. */
  all?: boolean;
  /** Also called if Rancher cannot be reached. */
  onGauges?: (gauges: Gauges) => void;
  /** Starts the watch for saves, which the sweep does not wait for. It is not called in a dry run. */
  onListed?: (list: ClusterList) => void;
}

async function enqueue(
  due: Job[],
  started: number,
  { spread }: SweepOptions,
  { clock }: Ports,
  queue: Queue,
): Promise<void> {
  const from = clock.now();
  const gap = Math.min(MAX_GAP, Math.max(0, started + spread - from) / Math.ceil(due.length / BATCH));
  const step = BATCH * Math.ceil(due.length / (BATCH * MAX_ROUNDS));
  for (let index = 0; index < due.length; index += step) {
    const wait = from + (index / BATCH) * gap - clock.now();
    if (wait > 0) await clock.sleep(wait);
    // For a very large fleet, several batches are sent at a time.
    const jobs = due.slice(index, index + step).map((job) => ({ ...job, key: `${job.id} ${started}` }));
    const batches = Array.from({ length: Math.ceil(jobs.length / BATCH) }, (_, n) =>
      jobs.slice(n * BATCH, (n + 1) * BATCH),
    );
    await Promise.all(batches.map((batch) => queue.send('sweep', batch)));
  }
}

/** Drops the field values, which are most of a record, as a sweep holds the whole fleet's records in memory. */
function withoutValues(record: ClusterRecord): ClusterRecord {
  const { id, sequence, identity, summary, incidents, lastFailure, refusedAt, gate, goneAt } = record;
  return {
    id,
    sequence,
    identity,
    summary,
    incidents,
    lastFailure,
    refusedAt,
    goneAt,
    gate: gate && { edits: gate.edits, reported: {} },
  };
}

/** Undefined if the read fails, which must not stop the sweep. */
function tryRead<T>(read: Promise<T>): Promise<{ value: T } | undefined> {
  return read.then(
    (value) => ({ value }),
    () => undefined,
  );
}

async function readRancher(
  ports: Ports,
  asksExpiry: boolean,
  probe: (clusters: ListedCluster[]) => Promise<PatchRefusal | undefined>,
  onListed: SweepOptions['onListed'],
): Promise<RancherReading> {
  const { rancher } = ports;
  const list = await listEksClusters(ports);
  onListed?.(list);
  const { clusters } = list;
  const [version, expiry, refusal, fence] = await Promise.all([
    tryRead(rancher.serverVersion()),
    asksExpiry ? tryRead(rancher.tokenExpiry()) : undefined,
    tryRead(probe(clusters)),
    rancher.installedFence().catch(unlessOutside),
  ]);
  return { clusters, version, expiry, refusal, fence };
}

async function readPolicy(ports: Ports): Promise<Observed['policy']> {
  try {
    return { text: await ports.readPolicy(), deployed: ports.policyIsDeployed };
  } catch (error) {
    if (!(error instanceof OutsideError)) throw error;
    return { error };
  }
}

/**
 * Returns the number of clusters. With no `queue`, it only alerts. If Rancher cannot be listed, it sends any alert that
 * is due, and throws.
 */
export async function sweep(ports: Ports, queue: Queue | undefined, options: SweepOptions): Promise<number> {
  const { clock, store, flags } = ports;
  const now = clock.now();
  const standby = new Map<string, Standby>();
  const [policy, previous, marked, seenAt, stored, all] = await Promise.all([
    readPolicy(ports),
    store.heartbeat(),
    store.marks(),
    store.workerSeenAt(),
    store.fleet(),
    store.clusters((record) => {
      standby.set(record.id, standbyOf(record));
      return withoutValues(record);
    }),
  ]);
  const records = all.filter(({ goneAt }) => goneAt === undefined);
  // In a dry run, the service may have no right to patch.
  const parsed = 'text' in policy ? parsePolicy(policy.text) : { mistakes: [] };
  const patch = !('policy' in parsed && dryRunReach(parsed.policy) === 'all');
  const number = (previous?.number ?? 0) + 1;
  const suspects = records.flatMap((record) => (isPatchRefused(record, stored) ? record.id : []));
  const answered = previous?.askedAt === undefined ? undefined : (seenAt ?? 0) >= previous.askedAt;
  const expiry = (previous?.number ?? 0) % SWEEPS_AN_HOUR === 0 || now - (previous?.at ?? 0) > SWEEP_IS_LATE;
  const rancher = await readRancher(
    ports,
    expiry,
    (clusters) => probePatches(ports.rancher, patch ? clusters : [], suspects, number),
    patch ? options.onListed : undefined,
  ).catch((error: unknown) => ({ error }));
  const { fleet, deliver } = await editFleet(ports, (before) => ({
    ...reviewed(before, { now, records, policy, rancher, answered }, flags),
    applyEdits: ports.writer?.may,
  }));
  const saving = 'error' in rancher ? [] : rancher.clusters.filter(({ save }) => save);
  const waitingSaves = Object.fromEntries(saving.map(({ id }) => [id, previous?.waitingSaves?.[id] ?? now]));
  options.onGauges?.(gaugesOf(records, fleet, Object.values(waitingSaves), now));
  if ('error' in rancher) {
    await deliver();
    throw rancher.error;
  }

  const { clusters } = rancher;
  const schedule = { now, number, every: options.routineMinutes ?? 1 };
  const { due, changed, refreshed, marks } = dueClusters(clusters, marked, schedule, standby);
  const pausesAndMutes = [running(fleet.pauses, now), running(fleet.mutes, now)];
  const { lastGoodPolicy, fence, fenceFault, applyEdits, rancherVersion, duplicateImports } = fleet;
  const facts = [FORMAT, lastGoodPolicy, fence, fenceFault, applyEdits, rancherVersion, duplicateImports];
  const rules = digest(JSON.stringify([...facts, ...pausesAndMutes]));
  const queuing = options.all || rules !== previous?.rules ? clusters : due;
  // A cluster that is no longer listed gets one more reconcile, which closes its record.
  const known = new Set([...clusters.map(({ id }) => id), ...(fleet.unlisted ?? [])]);
  const jobs = [
    ...queuing.map(({ id, exposed, operatorBusy, save }): Job => ({
      kind: 'reconcile',
      id,
      operatorBusy: exposed && operatorBusy,
      changed: changed.has(id),
      saved: !!save,
    })),
    ...(queuing === due ? refreshed : []).map((id): Job => ({ kind: 'check-gate', id })),
    ...records.filter(({ id }) => !known.has(id)).map(({ id }): Job => ({ kind: 'reconcile', id, deleted: true })),
  ];
  // A quiet gated fleet can have no job for an hour, and only a job can show that late workers are back.
  if (answered === false && jobs.length === 0 && clusters[0]) jobs.push({ kind: 'check-gate', id: clusters[0].id });
  for (const job of jobs.slice(0, HEARTBEAT_JOBS)) job.wantsHeartbeat = true;
  const [delivery, queued] = await Promise.allSettled([deliver(), queue && enqueue(jobs, now, options, ports, queue)]);
  if (queued.status === 'rejected') throw queued.reason;

  const { policy: inForce, block } = policyInForce(undefined, fleet);
  if (!sameData(marks, marked)) await store.saveMarks(marks);
  const dryRun = dryRunReach(inForce) === 'all' || !!block;
  await store.saveHeartbeat({
    at: clock.now(),
    clusters: clusters.length,
    dryRun,
    number,
    askedAt: jobs.length > 0 && queue ? now : undefined,
    rules,
    waitingSaves,
  });
  if (delivery.status === 'rejected') throw delivery.reason;
  return clusters.length;
}

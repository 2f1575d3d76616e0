/** The service in one process, with a list in place of the queues: for `drift-sync sync` and the demo. */
import { Store } from '../clients/store/store.ts';
import { MemoryTable } from '../clients/store/table.ts';
import { FOLLOW_UP_SECONDS, DEFAULT_READS_PER_SECOND } from '../core/settings.ts';
import type { Clock } from '../core/util/clock.ts';
import { Budget } from './budget/budget.ts';
import { sweep } from './fleet/sweep.ts';
import type { Ports } from './reconcile/ports.ts';
import type { ReconcileResult } from './reconcile/reconcile.ts';
import { mergedPair, asReconcile, type Job, type QueueName, type Queue, type ReconcileJob } from './schedule/job.ts';
import type { ClusterList } from './schedule/list-clusters.ts';
import { watchSaves } from './schedule/watch-saves.ts';
import { work } from './work.ts';

const SWEEP_EVERY = 60_000;
/** A deferred reconcile is tried again this soon, so that the read budget is never left unused. */
const ASK_AGAIN = 1000;
/** How many clusters `once` reconciles at a time. */
const BATCH = 20;

const DISCARD: Queue = { send: async () => undefined };

interface Watcher {
  onResults(results: ReconcileResult[]): void;
  /** A sweep, a batch or the watch failed as a whole. The next sweep tries again. */
  onError(error: unknown): void;
  stopped(): boolean;
}

function combined(first: ReconcileResult, second: ReconcileResult): ReconcileResult {
  const both = [first, second].flatMap(({ sending }) => sending ?? []);
  const sending = both[0] && {
    ...both[0],
    calls: both.flatMap(({ calls }) => calls),
    answers: both.flatMap(({ answers = [] }) => answers),
  };
  const alerts = [...first.alerts, ...second.alerts];
  return { ...second, sending, alerts, patched: first.patched || second.patched, error: first.error ?? second.error };
}

function followedBy(results: ReconcileResult[], again: ReconcileResult[]): ReconcileResult[] {
  const byId = new Map(again.map((result) => [result.id, result]));
  return results.map((first) => {
    const second = byId.get(first.id);
    return second ? combined(first, second) : first;
  });
}

export class LocalService implements Queue {
  readonly #ports: Ports;
  /** Each waiting cluster's jobs as one, and when the first of them is due. */
  readonly #waiting = new Map<string, { job: Job; at: number }>();
  /** Ends the wait for the next job. */
  #wake: (() => void) | undefined;
  #watching: AbortController | undefined;

  constructor(ports: Ports) {
    this.#ports = ports;
  }

  async send(queueName: QueueName, jobs: Job[]): Promise<void> {
    for (const job of jobs) {
      const delay = queueName !== 'followUp' ? 0 : asReconcile(job).deferred ? ASK_AGAIN : FOLLOW_UP_SECONDS * 1000;
      const at = this.#ports.clock.now() + delay;
      const earlier = this.#waiting.get(job.id);
      const both = earlier ? mergedPair(earlier.job, job) : job;
      this.#waiting.set(job.id, { job: both, at: Math.min(at, earlier?.at ?? at) });
    }
    this.#wake?.();
  }

  /** Takes over from the last sweep's watch. After a failure, a save waits for the next sweep. */
  #watchSaves(list: ClusterList, onFailure: (error: unknown) => void): void {
    this.#watching?.abort();
    this.#watching = new AbortController();
    watchSaves(list, this.#ports, this, this.#watching.signal).catch(onFailure);
  }

  #takeDue(): Job[] {
    const now = this.#ports.clock.now();
    const due = [...this.#waiting.values()].filter(({ at }) => at <= now).map(({ job }) => job);
    for (const { id } of due) this.#waiting.delete(id);
    return due;
  }

  /** Reconciles each cluster once, with no follow-up. */
  #reconcile(clusters: Pick<ReconcileJob, 'id' | 'deleted' | 'wantsHeartbeat'>[]): Promise<ReconcileResult[]> {
    const jobs = clusters.map(({ id, deleted, wantsHeartbeat }): Job => ({
      kind: 'reconcile',
      id,
      deleted,
      wantsHeartbeat,
    }));
    return work(jobs, this.#ports, DISCARD);
  }

  /** It takes a second reconcile to turn a call that EKS has refused into a proposal, and no other may come soon. */
  async #afterRefusals(results: ReconcileResult[]): Promise<ReconcileResult[]> {
    const refused = results.filter(({ sending }) =>
      sending?.answers?.some((one) => one.is === 'refused' && !one.retryable),
    );
    return refused.length === 0 ? results : followedBy(results, await this.#reconcile(refused));
  }

  /** Reconciles every cluster once. */
  async once(): Promise<ReconcileResult[]> {
    const results = await this.#reconcileAll();
    // Only a sweep alerts about failures and their end.
    const { incidents } = await this.#ports.store.fleet();
    if (
      incidents ||
      results.some(({ error, snapshot }) => error || snapshot?.plan.readOnly?.reason === 'patch-refused')
    )
      await sweep(this.#ports, undefined, { spread: 0 });
    return results;
  }

  /** A cluster whose read could have been stale is read once more. */
  async #reconcileAll(): Promise<ReconcileResult[]> {
    const ports = this.#ports;
    await sweep(ports, this, { spread: 0, all: true });
    const due = this.#takeDue();
    const batches: ReconcileResult[][] = [];
    while (due.length > 0) batches.push(await this.#reconcile(due.splice(0, BATCH)));
    const results = await this.#afterRefusals(batches.flat());
    const suspect = results.filter(({ snapshot }) => snapshot?.plan.suspect);
    if (suspect.length === 0) return results;
    await ports.clock.sleep(FOLLOW_UP_SECONDS * 1000);
    return followedBy(results, await this.#afterRefusals(await this.#reconcile(suspect)));
  }

  /** All due jobs ask the read budget together, which admits the most urgent and defers the rest. */
  async watch(watcher: Watcher, routineMinutes?: number): Promise<void> {
    const ports = { ...this.#ports, keepsRunning: true };
    const { clock } = ports;
    let hasWatchFailed = false;
    // Only once, as a missing right would be reported at each sweep.
    const onWatchFailure = (error: unknown): void => {
      if (!hasWatchFailed) watcher.onError(error);
      hasWatchFailed = true;
    };
    for (let nextSweep = clock.now(), all = true; !watcher.stopped();) {
      try {
        const sweeping = clock.now() >= nextSweep;
        if (sweeping) {
          nextSweep = clock.now() + SWEEP_EVERY;
          await sweep(ports, this, {
            spread: 0,
            routineMinutes,
            all,
            onListed: (list) => this.#watchSaves(list, onWatchFailure),
          });
          all = false;
        }
        const results = await work(this.#takeDue(), ports, this);
        const notable = results.filter(
          ({ snapshot, skipped, error, alerts }) => !!(snapshot ?? skipped ?? error) || alerts.length > 0,
        );
        if (sweeping || notable.length > 0) watcher.onResults(notable);
      } catch (error) {
        watcher.onError(error);
      }
      const next = [...this.#waiting.values()].reduce((first, { at }) => Math.min(first, at), nextSweep);
      const woken = new Promise<void>((resolve) => (this.#wake = resolve));
      await Promise.race([clock.sleep(Math.max(0, next - clock.now())), woken]);
    }
    this.#watching?.abort();
  }
}

/** One process is the only worker, so its budget need not be in the state file. */
export function localBudget(clock: Clock): Budget {
  return new Budget({
    store: new Store(new MemoryTable(), clock),
    clock,
    most: DEFAULT_READS_PER_SECOND,
    booksAll: true,
  });
}

/**
 * Reconciles one cluster: read, plan, store, write, alert. The Lambda, the command and the simulation all run this.
 *
 * Take a launch template roll. We read the Cluster in Rancher and the node group in AWS, and plan a patch that puts the
 * new template version into Rancher's spec. We store that intent, patch Rancher, store the result, and publish the
 * alert. After a crash in between, the next reconcile finds the intent and reads from the spec how far we came.
 */
import { MOST_UPDATES } from '../../clients/aws/past-updates.ts';
import { eksClusterId } from '../../clients/rancher/cluster.ts';
import { retryingConflicts } from '../../clients/store/conflicts.ts';
import type { Stored } from '../../clients/store/store.ts';
import type { Alert } from '../../core/model/alert.ts';
import type { PatchOperation, RancherCluster } from '../../core/model/types.ts';
import { blockText } from '../../core/model/write-block.ts';
import { inForceFor, EMPTY_SUMMARY, type ClusterRecord, type Result } from '../../core/records/records.ts';
import {
  DamagedRecordError,
  OutsideError,
  DeferredError,
  RancherError,
  RecordTooLargeError,
  StoreConflictError,
  UsageError,
} from '../../core/util/errors.ts';
import { clip } from '../../core/util/text.ts';
import { notReady } from '../../plan/plan.ts';
import type { BatchContext } from './batch-context.ts';
import { cachedParse } from './cache.ts';
import { confirmedCalls, withAnswers, type Sending } from './eks-calls.ts';
import { isPermanent, lastFailureOf, retrying } from './failure.ts';
import {
  identified,
  inboxWith,
  intentOf,
  recovered,
  resultOf,
  withoutIncidents,
  withoutIntent,
  withoutPastValues,
  withResult,
  withSaveGone,
} from './next-record.ts';
import { OpenRecord } from './open-record.ts';
import type { Ports } from './ports.ts';
import { readAndPlan, pauseBlock, patchWithFormVersion, type Snapshot, type ReadOptions } from './read-and-plan.ts';
import { keepUnblocked, probed } from './unblock.ts';

interface ReconcileRequest extends ReadOptions {
  id: string;
  /** It has been deferred for so long that another deferral counts as a failure. */
  overdue?: boolean;
  /** The sweep takes the cluster for deleted. Only the sweep can tell that from a Rancher that lists nothing. */
  deleted?: boolean;
  /** Set by a person's command. It sees the plan before anything is written, and may throw to stop it. */
  approve?: (snapshot: Snapshot) => void;
}

export interface ReconcileResult {
  id: string;
  /** Undefined if the cluster was not compared with AWS: see `skipped`, `deferred` or `error`. */
  snapshot?: Snapshot;
  skipped?: string;
  deferred?: DeferredError;
  error?: unknown;
  /** Set if an error stopped the reconcile. `midChange`: the record shows a write, an update or an alert in progress. */
  interrupted?: { failingFor: number; midChange: boolean };
  /** The error is permanent, and is already alerted or stored for the sweep to alert. */
  alreadyReported?: boolean;
  /** The record says that the cluster is waiting for the read budget. */
  deferralStored?: boolean;
  /** Not even the failure could be stored. */
  storeFailed?: boolean;
  patched: boolean;
  /** The calls to EKS that were stored. */
  sending?: Sending;
  alerts: Alert[];
  /** The request's events are in the record, or no longer matter. */
  consumed: boolean;
  /** The time of the newest alert or history entry that is still in the outbox. */
  undeliveredAt?: number;
}

export async function reconcileCluster(
  request: ReconcileRequest,
  batchContext: BatchContext,
  ports: Ports,
): Promise<ReconcileResult> {
  const reconciliation = new Reconciliation(request, batchContext, ports);
  await reconciliation.run();
  await reconciliation.alert();
  return reconciliation.result;
}

/** `replan`: writes turned out to be blocked. The next plan knows that, and reports the drift without a patch. */
type AttemptEnd = 'done' | 'replan';

/** Call `run`, `defer` or `open`, and then `alert`. None of them throws, so one bad cluster blocks no other. */
export class Reconciliation {
  readonly result: ReconcileResult;
  readonly #request: ReconcileRequest;
  readonly #ports: Ports;
  readonly #openRecord: OpenRecord;
  #batchContext: BatchContext;
  /** The record with our changes so far, stored or not. */
  #record: ClusterRecord;
  /** Set once Rancher has refused our patch with a permanent error. */
  #refusal: RancherError | undefined;
  /** A patch got no answer, so Rancher may still apply it. */
  #patchInDoubt = false;

  constructor(request: ReconcileRequest, batchContext: BatchContext, ports: Ports) {
    this.#request = request;
    this.#batchContext = batchContext;
    this.#ports = ports;
    this.#openRecord = OpenRecord.ofCluster(request.id, ports);
    this.#record = { id: request.id, sequence: 0 };
    this.result = { id: request.id, patched: false, alerts: [], consumed: false };
  }

  /** `stored` is the record, if the caller has just read it. */
  async run(stored?: Stored<ClusterRecord>): Promise<void> {
    await retrying(this.#ports.clock, async () => {
      let end: AttemptEnd;
      do end = await this.#attempt(this.#openRecord.stored ? undefined : stored);
      while (end === 'replan');
    }).catch((error: unknown) => this.#fail(error));
  }

  async #attempt(stored: Stored<ClusterRecord> | undefined): Promise<AttemptEnd> {
    // Read the record and Rancher.
    const cluster = await this.#read(stored);
    if (!cluster) return 'done';

    // Read AWS, and plan.
    const snapshot = await this.#plan(cluster);
    if (snapshot.plan.suspect) return this.#keepEvents();
    const patch = patchWithFormVersion(snapshot, this.#batchContext);
    const { record, result } = await this.#outcomeOf(snapshot);
    if (await this.#isPausedNow(snapshot, patch)) return 'replan';
    if (snapshot.gate?.closed) return this.#storeAndWriteGated(withResult(record, result), snapshot);

    // Store the intent.
    const writesValues = snapshot.plan.patch.length > 0;
    if (writesValues) {
      const events = inboxWith(record, this.#request.events);
      await this.#save({ ...record, intent: intentOf(snapshot, result, events, this.#ports.clock.now()) });
    }

    // Write to Rancher.
    if (patch.length > 0 && (await this.#patch(cluster, patch)) === 'refused') return 'replan';
    const { optOut } = snapshot.gate ?? {};
    if (optOut !== undefined) await this.#ports.rancher.setOptOut(cluster.id, optOut);

    // Store the result. Its alert waits in the outbox for `alert`.
    await this.#save({
      ...withResult(record, result),
      lastFailure: undefined,
      refusedAt: this.#refusedAt(writesValues),
    });
    this.result.consumed = true;
    if (this.#refusal && !snapshot.plan.findings.some(({ outcome }) => outcome === 'needs-person'))
      Object.assign(this.result, { error: this.#refusal, alreadyReported: true });
    return 'done';
  }

  /** Sends the alerts and history entries in the record's outbox. */
  async alert(): Promise<void> {
    const { result } = this;
    const { sent, error } = await this.#openRecord.deliver();
    result.alerts.push(...sent);
    result.error ??= error;
    const { alerts = [], entries = [] } = this.#openRecord.stored?.value.outbox ?? {};
    const newest = alerts.at(-1) ?? entries.at(-1);
    result.undeliveredAt = newest && Date.parse(newest.time);
  }

  /** In place of `run`, when the read budget has no room. */
  async defer(error: DeferredError, stored: Stored<ClusterRecord> | undefined): Promise<void> {
    this.result.deferred = error;
    if (this.#request.overdue && (await this.open(stored))) await this.#fail(error);
  }

  /** Only reads the record. Returns false if that fails, or another worker is writing. */
  async open(stored: Stored<ClusterRecord> | undefined): Promise<boolean> {
    const record = await this.#openRecord.read(stored).catch(() => undefined);
    this.#record = record ?? this.#record;
    return !!record;
  }

  /** Returns undefined for a cluster that is skipped. */
  async #read(stored: Stored<ClusterRecord> | undefined): Promise<RancherCluster | undefined> {
    const { id, deleted, approve } = this.#request;
    const { rancher, aws, clock } = this.#ports;
    // The record comes first: if it is still the same when we save it, no other worker has acted since these reads.
    this.#record = await this.#openRecord.read(stored);
    const raw = await rancher.getCluster(id);
    if (eksClusterId(raw) === undefined) {
      if (deleted)
        this.#record = withoutIncidents({ ...this.#record, goneAt: this.#record.goneAt ?? clock.now() }, clock.now());
      return this.#skip('the cluster is no longer in Rancher', this.#record);
    }

    const cluster = cachedParse(this.#ports, id, raw);
    this.#patchInDoubt ||= this.#record.intent?.resourceVersion === cluster.resourceVersion;
    this.#record = recovered(identified(this.#record, cluster), cluster);
    const unready = notReady(cluster);
    if (unready) {
      const skipped = blockText(unready);
      const summary = { ...EMPTY_SUMMARY, skipped, coverage: this.#record.summary?.coverage };
      this.#record = { ...this.#record, summary };
      await this.#keepUnblocked(cluster);
      return this.#skip(skipped, { ...this.#record, lastFailure: undefined });
    }

    // A search of all accounts has failed lately. A person may just have logged in or added an account, so theirs runs.
    const { retryAt = 0, message = '' } = this.#record.lastFailure ?? {};
    if (retryAt > clock.now() && aws.accounts.length > 1 && !aws.personal && !approve) {
      await this.#keepUnblocked(cluster);
      return this.#skip(message, this.#record);
    }
    return cluster;
  }

  async #plan(cluster: RancherCluster): Promise<Snapshot> {
    const block = this.#refusal && ({ reason: 'patch-refused', message: this.#refusal.message } as const);
    const options = { ...this.#request, block, mostUpdates: MOST_UPDATES };
    let snapshot: Snapshot;
    try {
      refuseDuplicateImport(cluster, this.#batchContext);
      snapshot = await readAndPlan(cluster, this.#record, options, this.#batchContext, this.#ports);
    } catch (error) {
      await this.#goOnWithoutAws(cluster, error);
      throw error;
    }
    this.result.snapshot = snapshot;
    this.#request.approve?.(snapshot);
    const { refusals } = snapshot.plan;
    if (refusals.length > 0) throw new UsageError(`Nothing was done. ${refusals.join('; ')}.`);
    return snapshot;
  }

  /** The plan may rest on a stale read of AWS, so only the events are stored, for the next reconcile. */
  async #keepEvents(): Promise<AttemptEnd> {
    const { events = [] } = this.#request;
    if (events.length > 0) await this.#save({ ...this.#record, inbox: inboxWith(this.#record, events) });
    this.result.consumed = true;
    return 'done';
  }

  /** What to store once the writes have succeeded. It also links a new ARN to the cluster, so that events find it. */
  async #outcomeOf(snapshot: Snapshot): Promise<{ record: ClusterRecord; result: Result }> {
    const { store, clock, flags } = this.#ports;
    const { cluster, aws } = snapshot;
    if (this.#record.identity?.arn !== aws.cluster.arn) await store.link(aws.cluster.arn, cluster.id);
    const record = identified(this.#record, cluster, snapshot);
    const now = clock.now();
    const muted = !!inForceFor(this.#batchContext.fleet.mutes, cluster.id, now);
    const { sequence, ...result } = resultOf(record, snapshot, { flags, now, muted });
    return { record: { ...record, sequence }, result };
  }

  /** A pause must stop a write that is already planned, so pauses are read again just before any write. */
  async #isPausedNow({ cluster, gate }: Snapshot, patch: PatchOperation[]): Promise<boolean> {
    if (patch.length === 0 && !gate?.calls.length && gate?.optOut === undefined) return false;
    this.#batchContext = { ...this.#batchContext, fleet: await this.#ports.store.fleet() };
    return !!pauseBlock(this.#batchContext, cluster.id, this.#ports.clock.now());
  }

  /** Throws on a retryable error, and on any error of a person's command. */
  async #patch(cluster: RancherCluster, patch: PatchOperation[]): Promise<'accepted' | 'refused'> {
    try {
      await this.#ports.rancher.patchCluster(cluster.id, patch);
    } catch (error) {
      // Rancher may still apply a patch that got no answer, even after a retry. The intent stays for the next read.
      this.#patchInDoubt ||= !(error instanceof RancherError) || !error.refused;
      if (!(error instanceof RancherError) || (this.#patchInDoubt && error.retryable)) throw error;
      await this.#save(withoutIntent(this.#record));
      if (error.retryable || this.#request.orders) throw error;
      this.#refusal = error;
      return 'refused';
    }
    this.result.patched = true;
    return 'accepted';
  }

  /** Since when Rancher has refused this cluster's patches, if it still does. */
  #refusedAt(patchAccepted: boolean): number | undefined {
    const { refusedAt = 0 } = this.#record;
    const since = refusedAt > (this.#batchContext.fleet.refusalsEndedAt ?? 0) ? refusedAt : undefined;
    if (this.#refusal) return since ?? this.#ports.clock.now();
    return patchAccepted ? undefined : since;
  }

  /** The whole result is stored first: the patch removes a save from the Cluster, and then only the record has it. */
  async #storeAndWriteGated(record: ClusterRecord, snapshot: Snapshot): Promise<AttemptEnd> {
    const { cluster, plan, gate } = snapshot;
    const sending = await confirmedCalls(snapshot, this.#ports);
    await this.#save(record);
    this.result.consumed = true;
    if (sending) await this.#callEks(sending, !!gate?.byPerson);
    if (plan.patch.length > 0) {
      await this.#ports.rancher.patchCluster(cluster.id, plan.patch);
      this.result.patched = true;
      this.#record = withSaveGone(this.#record);
    }
    await this.#save({ ...this.#record, lastFailure: undefined, refusedAt: undefined });
    return 'done';
  }

  /** Makes the calls and stores their answers. A person's command makes its own calls. */
  async #callEks(sending: Sending, byPerson: boolean): Promise<void> {
    const { writer, clock } = this.#ports;
    const { at, place, calls, notAfter } = sending;
    this.result.sending = sending;
    if (byPerson || !writer) return;
    const answers = await Promise.all(calls.map(({ op, input }) => writer.send({ op, input, place, notAfter })));
    this.result.sending = { ...sending, answers };
    const answered = calls.map(({ parts }, index) => ({ parts, answer: answers[index] }));
    let latest = this.#openRecord.stored;
    await retryingConflicts(clock, async () => {
      const record = await this.#openRecord.read(latest);
      latest = undefined;
      await this.#save(withAnswers(record, at, answered));
    });
  }

  /** While AWS cannot be read, Rancher alone still shows whether the cluster is gated. */
  async #goOnWithoutAws(cluster: RancherCluster, error: unknown): Promise<void> {
    if (error instanceof RancherError || error instanceof DeferredError || this.#request.approve) return;
    if (isPermanent(error)) await this.#keepUnblocked(cluster);
    else if (this.#record.lastFailure)
      await this.#save((await probed(cluster, this.#record, this.#batchContext, this.#ports)).record);
  }

  /** For a cluster that cannot be compared with AWS. A person's command leaves this to the service. */
  async #keepUnblocked(cluster: RancherCluster): Promise<void> {
    if (this.#request.approve) return;
    const save = (record: ClusterRecord): Promise<void> => this.#save(record);
    this.result.patched ||= await keepUnblocked(cluster, this.#record, save, this.#batchContext, this.#ports);
  }

  async #save(next: ClusterRecord): Promise<void> {
    this.#record = await this.#openRecord.save(next).catch((error: unknown) => {
      if (!(error instanceof RecordTooLargeError)) throw error;
      return this.#openRecord.save(withoutPastValues(next));
    });
  }

  async #skip(reason: string, record: ClusterRecord): Promise<undefined> {
    Object.assign(this.result, { skipped: reason, consumed: true });
    await this.#save(record);
  }

  /** Puts the error into the result, and into the record for the sweep to alert. */
  async #fail(error: unknown): Promise<void> {
    const { result } = this;
    const now = this.#ports.clock.now();
    const { intent, inbox, outbox, summary, memory, lastFailure } = this.#record;
    const midChange = !!(intent ?? inbox ?? outbox ?? memory?.wokeAt) || !!summary?.updating;
    result.interrupted = { failingFor: now - (lastFailure?.since ?? now), midChange };
    if (error instanceof DeferredError) result.deferred = error;
    else result.error = error;
    if (error instanceof StoreConflictError || this.#request.approve || (result.deferred && !this.#request.overdue))
      return;
    await this.#storeFailure(error, now).catch((failure: unknown) => {
      result.storeFailed = !(failure instanceof StoreConflictError);
    });
    result.deferralStored = this.#openRecord.stored?.value.lastFailure?.deferred;
    result.alreadyReported = isPermanent(error) && (!!lastFailure?.permanent || error instanceof DamagedRecordError);
  }

  /** If the record is too large with the failure, it is stored without its findings. */
  async #storeFailure(error: unknown, now: number): Promise<void> {
    const lastFailure = lastFailureOf(this.#record, error, now);
    const stored = this.#openRecord.stored?.value;
    if (!stored || lastFailure === this.#record.lastFailure) return;
    await this.#save({ ...this.#record, lastFailure }).catch((failure: unknown) => {
      if (failure instanceof StoreConflictError) throw failure;
      const summary = stored.summary && { ...stored.summary, findings: [], rancherWill: [] };
      const shortened = { ...lastFailure, message: clip(lastFailure.message, 200) };
      return this.#save({ ...stored, summary, lastFailure: shortened });
    });
  }
}

function refuseDuplicateImport({ id }: RancherCluster, { fleet }: BatchContext): void {
  const duplicates = fleet.duplicateImports[id];
  if (!duplicates) return;
  const message = `The same EKS cluster is also imported as ${duplicates.join(', ')}. Remove all but one import.`;
  throw new OutsideError(message, { retryable: false });
}

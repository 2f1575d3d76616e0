/** Records and history, on any table. */
import { arnParts } from '../../core/model/arn.ts';
import { digest } from '../../core/model/values.ts';
import type { Digest, Receipt } from '../../core/records/delivery-rows.ts';
import {
  emptyFleet,
  sequenceAfterLoss,
  FORMAT,
  type BudgetState,
  type ClusterRecord,
  type FleetRecord,
  type Heartbeat,
  type HistoryEntry,
  type Link,
  type ListDigest,
} from '../../core/records/records.ts';
import { DEFAULT_HISTORY_DAYS } from '../../core/settings.ts';
import type { Clock } from '../../core/util/clock.ts';
import { DamagedRecordError } from '../../core/util/errors.ts';
import type { Place } from '../aws/api.ts';
import { linkInKey, standInFor, salvagedFleet, type ListedRecord, type OnDamage } from './damaged.ts';
import { KINDS, type RowKind } from './row-kinds.ts';
import { withStep } from './steps.ts';
import type { Row, Table } from './table.ts';

/** A record, and the revision that a write of it must replace. */
export interface Stored<T> {
  value: T;
  revision: number;
  /** It is to be written even with no change, as it is of an older format. */
  isOld?: boolean;
  /** The damaged row from which it was salvaged. */
  damaged?: Row;
}

const DAY = 86_400_000;
/** Alerts, and entries that share a row, take numbers that are in no row's key. */
const NUMBERS_AFTER_A_ROW = 1000;

function copyKey({ body }: Row): string {
  return `damaged-${digest(body).slice(-8)}`;
}

/** For `catch`, on a row that only saves work: the next sweep writes it afresh. */
function unlessDamaged(error: unknown): undefined {
  if (!(error instanceof DamagedRecordError)) throw error;
  return undefined;
}

export class Store {
  readonly #table: Table;
  readonly #clock: Clock;
  readonly #historyDays: number;

  constructor(table: Table, clock: Clock, historyDays = DEFAULT_HISTORY_DAYS) {
    this.#table = table;
    this.#clock = clock;
    this.#historyDays = historyDays;
  }

  async #get<T, Initial>(kind: RowKind<T>, pk: string, sk: string, initial: Initial): Promise<Stored<T | Initial>> {
    const row = await this.#table.get(pk, sk);
    return row ? { value: kind.open(row), revision: row.revision } : { value: initial, revision: 0 };
  }

  async #put<T>(
    kind: RowKind<T>,
    pk: string,
    sk: string,
    value: T,
    options: { replaces?: number; since?: number; unchecked?: T } = {},
  ): Promise<void> {
    const { replaces, since, unchecked } = options;
    const expires = since === undefined ? undefined : Math.ceil((since + this.#historyDays * DAY) / 1000);
    const body = kind.bodyOf(`${pk}/${sk}`, value, unchecked);
    await this.#table.put({ pk, sk, format: FORMAT, revision: (replaces ?? 0) + 1, body, expires }, replaces);
  }

  /** `inPlaceOf` gives what stands for a damaged row, if anything. */
  async #query<T>(
    kind: RowKind<T>,
    pk: string,
    inPlaceOf: (row: Row, error: DamagedRecordError) => T[],
    keep = (whole: T): T => whole,
  ): Promise<T[]> {
    const rows = await this.#table.query(pk);
    // DynamoDB goes on returning an expired row for days.
    const live = rows.filter(({ expires = Infinity }) => expires * 1000 > this.#clock.now());
    return live.flatMap((row) => {
      try {
        return [keep(kind.open(row))];
      } catch (error) {
        if (!(error instanceof DamagedRecordError)) throw error;
        return inPlaceOf(row, error);
      }
    });
  }

  async cluster(id: string): Promise<Stored<ClusterRecord>> {
    const stored = await this.#get(KINDS.cluster, 'clusters', id, { id, sequence: 0 });
    const last = stored.revision === 0 && (await this.#table.query(`history#${id}`)).at(-1);
    if (!last) return stored;
    const sequence = Math.max(sequenceAfterLoss(this.#clock.now()), Number(last.sk) + NUMBERS_AFTER_A_ROW);
    return { revision: 0, value: { id, sequence } };
  }

  /** Throws StoreConflictError if the record has changed since `previous` was read. */
  async saveCluster(previous: Stored<ClusterRecord>, value: ClusterRecord): Promise<Stored<ClusterRecord>> {
    // An outbox can hold thousands of entries, and is written again unchanged after a patch.
    const unchecked = value.outbox === previous.value.outbox ? { ...value, outbox: undefined } : value;
    const options = { replaces: previous.revision, since: value.goneAt, unchecked };
    await this.#put(KINDS.cluster, 'clusters', value.id, value, options);
    return { value, revision: previous.revision + 1 };
  }

  readonly #standIn = (row: Row, error: DamagedRecordError): ListedRecord[] => [
    standInFor(row, error, this.#clock.now()),
  ];

  /** A damaged record is listed as a failing cluster. `keep` can make each smaller before the next is opened. */
  clusters(keep?: (whole: ClusterRecord) => ClusterRecord): Promise<ListedRecord[]> {
    return this.#query<ListedRecord>(KINDS.cluster, 'clusters', this.#standIn, keep);
  }

  /** Only what a cluster is selected by. It is quicker, as the rest of each record is neither checked nor kept. */
  clusterNames(): Promise<ClusterRecord[]> {
    return this.#query<ClusterRecord>(
      KINDS.clusterName,
      'clusters',
      this.#standIn,
      ({ id, sequence, identity, goneAt }) => ({ id, sequence, identity, goneAt }),
    );
  }

  async fleet(): Promise<FleetRecord> {
    return (await this.storedFleet()).value;
  }

  /** What is damaged is left out, and has an incident. */
  async storedFleet(): Promise<Stored<FleetRecord>> {
    const row = await this.#table.get('fleet', 'state');
    const now = this.#clock.now();
    if (!row) {
      const wasLost = await this.#table.get('fleet', 'heartbeat');
      return { revision: 0, value: { ...emptyFleet(), sequence: wasLost ? sequenceAfterLoss(now) : 0 } };
    }
    try {
      return { value: KINDS.fleet.open(row), revision: row.revision, isOld: row.format < FORMAT };
    } catch (error) {
      if (!(error instanceof DamagedRecordError)) throw error;
      const value = salvagedFleet(row, error, `fleet/${copyKey(row)}`, now);
      return { value, revision: row.revision, isOld: true, damaged: row };
    }
  }

  /** Throws StoreConflictError if the record has changed since `previous` was read. */
  async saveFleet({ revision, damaged }: Stored<FleetRecord>, value: FleetRecord): Promise<Stored<FleetRecord>> {
    if (damaged) await this.#table.put({ ...damaged, sk: copyKey(damaged), format: FORMAT, revision: 1 });
    const replaces = Number.isInteger(revision) ? revision : undefined;
    await this.#put(KINDS.fleet, 'fleet', 'state', value, { replaces });
    return { value, revision: (replaces ?? 0) + 1 };
  }

  budget({ account, region }: Place, unused: BudgetState): Promise<Stored<BudgetState>> {
    return this.#get(KINDS.budget, `budget#${account}#${region}`, 'reads', unused);
  }

  saveBudget({ account, region }: Place, previous: Stored<BudgetState>, value: BudgetState): Promise<void> {
    return this.#put(KINDS.budget, `budget#${account}#${region}`, 'reads', value, { replaces: previous.revision });
  }

  async heartbeat(): Promise<Heartbeat | undefined> {
    return (await this.#get(KINDS.heartbeat, 'fleet', 'heartbeat', undefined).catch(unlessDamaged))?.value;
  }

  saveHeartbeat(heartbeat: Heartbeat): Promise<void> {
    return this.#put(KINDS.heartbeat, 'fleet', 'heartbeat', heartbeat);
  }

  /** When a worker last answered a sweep. */
  async workerSeenAt(): Promise<number | undefined> {
    return (await this.#get(KINDS.signOfLife, 'fleet', 'worker', undefined).catch(unlessDamaged))?.value?.at;
  }

  saveWorkerSeen(): Promise<void> {
    return this.#put(KINDS.signOfLife, 'fleet', 'worker', { at: this.#clock.now() });
  }

  async marks(): Promise<Record<string, ListDigest>> {
    return (await this.#get(KINDS.marks, 'fleet', 'marks', {}).catch(unlessDamaged))?.value ?? {};
  }

  saveMarks(marks: Record<string, ListDigest>): Promise<void> {
    return this.#put(KINDS.marks, 'fleet', 'marks', marks);
  }

  /**
   * Writing an entry twice is harmless. A later step of an autoscaler is folded into the entry that has its id.
   * `following` go into the same row.
   */
  async addEntry(clusterId: string, entry: HistoryEntry, following: HistoryEntry[] = []): Promise<void> {
    const [pk, sk] = [`history#${clusterId}`, entry.id.slice(clusterId.length + 1).padStart(10, '0')];
    const earlier = entry.steps && (await this.#get(KINDS.entry, pk, sk, undefined)).value;
    const whole = earlier ? withStep(earlier, entry) : { ...entry, ...(following.length > 0 && { following }) };
    if (whole !== earlier) await this.#put(KINDS.entry, pk, sk, whole, { since: Date.parse(entry.time) });
  }

  /** Oldest first. A damaged entry is an error, unless `onDamage` is given: then it is left out. */
  async history(clusterId: string, onDamage?: OnDamage): Promise<HistoryEntry[]> {
    const rows = await this.#query(KINDS.entry, `history#${clusterId}`, (_, error) => {
      if (!onDamage) throw error;
      onDamage(error);
      return [];
    });
    const all = rows.flatMap(({ following = [], ...entry }) => [entry, ...following]);
    // A delivery that is tried again may put an entry into a second row.
    const entries = new Map(all.map((entry) => [entry.id, entry]));
    return [...entries.values()].sort((a, b) => Date.parse(a.time) - Date.parse(b.time));
  }

  async receipt(target: string, key: string): Promise<Receipt | undefined> {
    return (await this.#get(KINDS.receipt, `delivery#${target}`, `receipt#${key}`, undefined)).value;
  }

  /** A target's rows need no condition, as the queue hands its jobs to one process at a time. */
  saveReceipt(target: string, key: string, receipt: Receipt): Promise<void> {
    return this.#put(KINDS.receipt, `delivery#${target}`, `receipt#${key}`, receipt, { since: this.#clock.now() });
  }

  async digest(target: string): Promise<Digest | undefined> {
    return (await this.#get(KINDS.digest, `delivery#${target}`, 'digest', undefined)).value;
  }

  saveDigest(target: string, digest: Digest): Promise<void> {
    return this.#put(KINDS.digest, `delivery#${target}`, 'digest', digest, { since: this.#clock.now() });
  }

  /** Lets an event, which names an EKS cluster, find the Rancher Clusters for it. */
  link(arn: string, id: string): Promise<void> {
    const { region, account, resource } = arnParts(arn);
    const link = { name: resource[1] ?? '', id };
    return this.#put(KINDS.link, `eks#${account}#${region}`, `${resource.join('/')}#${id}`, link);
  }

  linked(account: string, region: string): Promise<Link[]> {
    return this.#query(KINDS.link, `eks#${account}#${region}`, (row) => [linkInKey(row)]);
  }
}

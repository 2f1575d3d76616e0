/** A record that one process is working on: its last stored version, its lease, and the delivery of its outbox. */
import { randomUUID } from 'node:crypto';
import { retryingConflicts } from '../../clients/store/conflicts.ts';
import type { Stored } from '../../clients/store/store.ts';
import type { Alert } from '../../core/model/alert.ts';
import { sameData } from '../../core/model/values.ts';
import type { AlertingRecord, ClusterRecord, FleetRecord, HistoryEntry, Claim } from '../../core/records/records.ts';
import { StoreConflictError } from '../../core/util/errors.ts';
import { groupedBy } from '../../core/util/grouped-by.ts';
import { withoutDelivered } from './outbox.ts';
import type { Ports } from './ports.ts';

type LeasedRecord = AlertingRecord & Pick<ClusterRecord, 'intent' | 'leasedBy' | 'leasedUntil'>;

interface Row<R> {
  read(): Promise<Stored<R>>;
  write(previous: Stored<R>, value: R): Promise<Stored<R>>;
}

/** Longer than a patch or a delivery may take, so that another worker does not mistake one in flight for a crash. */
const CLAIM_LIFETIME = 12_000;

function claim(by: string, now: number): Claim {
  return { by, until: now + CLAIM_LIFETIME };
}

function isClaimedByOther(claimed: Partial<Claim> | undefined, me: string, now: number): boolean {
  return (claimed?.until ?? 0) > now && claimed?.by !== me;
}

export class OpenRecord<R extends LeasedRecord = ClusterRecord> {
  /** Undefined until the record has been read. */
  stored: Stored<R> | undefined;
  readonly #row: Row<R>;
  readonly #ports: Ports;
  readonly #me = randomUUID();

  private constructor(row: Row<R>, ports: Ports) {
    this.#row = row;
    this.#ports = ports;
  }

  static ofCluster(id: string, ports: Ports): OpenRecord {
    const { store } = ports;
    return new OpenRecord({ read: () => store.cluster(id), write: (...both) => store.saveCluster(...both) }, ports);
  }

  static ofFleet(ports: Ports): OpenRecord<FleetRecord> {
    const { store } = ports;
    return new OpenRecord({ read: () => store.storedFleet(), write: (...both) => store.saveFleet(...both) }, ports);
  }

  /** Throws StoreConflictError while another worker is between storing an intent and its result. */
  async read(known?: Stored<R>): Promise<R> {
    this.stored = known ?? (await this.#row.read());
    if (this.#isLeasedToOther(this.stored.value)) throw new StoreConflictError('Another worker is writing.');
    return this.stored.value;
  }

  #isLeasedToOther({ intent, leasedBy: by, leasedUntil: until }: R): boolean {
    return !!intent && isClaimedByOther({ by, until }, this.#me, this.#ports.clock.now());
  }

  /** An intent is leased, and an outbox claimed for delivery, in the write that stores it. */
  async save(next: R): Promise<R> {
    const now = this.#ports.clock.now();
    const mine = claim(this.#me, now);
    const lease = next.intent && mine;
    const delivery = next.outbox && (isClaimedByOther(next.delivery, this.#me, now) ? next.delivery : mine);
    return this.#put({ ...next, leasedBy: lease?.by, leasedUntil: lease?.until, delivery });
  }

  async #put(record: R): Promise<R> {
    if (!this.stored || (!this.stored.isOld && sameData(record, this.stored.value))) return record;
    this.stored = await this.#row.write(this.stored, record);
    return record;
  }

  /** Never throws. Another reconcile can still store its result meanwhile, and leaves the outbox to this one. */
  async deliver(): Promise<SendResult<Alert>> {
    const record = this.stored?.value;
    const taken = isClaimedByOther(record?.delivery, this.#me, this.#ports.clock.now());
    if (!record?.outbox || taken || this.#isLeasedToOther(record)) return { sent: [] };
    let alerts: SendResult<Alert> = { sent: [] };
    try {
      if (record.delivery?.by !== this.#me)
        await this.#put({ ...record, delivery: claim(this.#me, this.#ports.clock.now()) });
      // History comes first, as an alert may name its entries.
      const entries = await storeAll(record.id, record.outbox.entries, this.#ports);
      alerts = await publishAll(record.outbox.alerts, this.#ports);
      let latest = this.stored;
      await retryingConflicts(
        this.#ports.clock,
        async () => {
          const { value } = (this.stored = latest ?? (await this.#row.read()));
          latest = undefined;
          const delivery = value.delivery?.by === this.#me ? undefined : value.delivery;
          await this.#put({ ...withoutDelivered(value, { entries: entries.sent, alerts: alerts.sent }), delivery });
        },
        5,
      );
      return { sent: alerts.sent, error: entries.error ?? alerts.error };
    } catch (error) {
      return { sent: alerts.sent, error: alerts.error ?? (error instanceof StoreConflictError ? undefined : error) };
    }
  }
}

/** No further alert is sent after this long, so that the last one ends before the worker times out. */
const DELIVERY_TIME = 2500;

interface SendResult<T> {
  sent: T[];
  /** The first failure, if any. */
  error?: unknown;
}

/** Publishes in order. An alert that fails stays in the outbox, and does not block the next. */
async function publishAll(
  alerts: Alert[],
  { publish, clock }: Pick<Ports, 'publish' | 'clock'>,
): Promise<SendResult<Alert>> {
  const delivery: SendResult<Alert> = { sent: [] };
  const deadline = clock.now() + DELIVERY_TIME;
  for (const alert of alerts) {
    if (clock.now() > deadline) break;
    await publish(alert).then(
      () => delivery.sent.push(alert),
      (error: unknown) => (delivery.error ??= error),
    );
  }
  return delivery;
}

/** A write for each of thousands of entries would take longer than a worker has, so beyond this many they share rows. */
const ENTRIES_IN_A_ROW = 100;

/** The entries of each row. An autoscaler's step is alone, as the next is folded into its row. */
function inRows(entries: HistoryEntry[]): [HistoryEntry, ...HistoryEntry[]][] {
  const shares = entries.length > ENTRIES_IN_A_ROW;
  const rowOf = (entry: HistoryEntry, index: number): unknown =>
    shares && !entry.steps ? Math.floor(index / ENTRIES_IN_A_ROW) : entry;
  return [...groupedBy(entries, rowOf).values()];
}

/** Stores in parallel, except that entries with the same id are stored in order. */
async function storeAll(
  clusterId: string,
  entries: HistoryEntry[],
  { store }: Pick<Ports, 'store'>,
): Promise<SendResult<HistoryEntry>> {
  const delivery: SendResult<HistoryEntry> = { sent: [] };
  const writes = new Map<string, Promise<unknown>>();
  for (const [entry, ...following] of inRows(entries)) {
    const write = async (): Promise<void> => {
      await store.addEntry(clusterId, entry, following);
      delivery.sent.push(entry, ...following);
    };
    writes.set(entry.id, writes.get(entry.id)?.then(write) ?? write());
  }
  const outcomes = await Promise.allSettled(writes.values());
  return { ...delivery, error: outcomes.find((outcome) => outcome.status === 'rejected')?.reason };
}

/**
 * The alerts and history entries that wait in a record. The outbox is bounded, so that the record always fits. Pure.
 */
import { incidentKey, noticeAlert, type Alert, type Notice } from '../../core/model/alert.ts';
import { HARMS, worstOf } from '../../core/model/harm.ts';
import { opening } from '../../core/model/incident.ts';
import type { AlertingRecord, Dropped, HistoryEntry, Outbox } from '../../core/records/records.ts';
import { lastWithin } from '../../core/util/json-size.ts';
import { count, timestamp } from '../../core/util/text.ts';

/** The fleet's limit is higher, as many commands can add to it at once. */
const MAX_ALERTS = { cluster: 20, fleet: 100 };
const MAX_CHARACTERS = 100_000;
/** Entries pile up only if the table stores the record but refuses them. The oldest are then dropped. */
const MAX_WAITING_BYTES = 8_000_000;

interface PendingAlerts {
  alerts: Alert[];
  dropped?: Dropped;
}

/** An all-clear ranks as high as what it ends, or a PagerDuty incident could stay open. */
function rank({ harm, clears = harm }: Alert): number {
  return HARMS.indexOf(worstOf([harm, clears]));
}

function isTooMuch(alerts: Alert[], most: number): boolean {
  return alerts.length > most || (alerts.length > 1 && JSON.stringify(alerts).length > MAX_CHARACTERS);
}

/**
 * Drops the oldest of the least severe alerts, never the newest, and puts one in their place that says so.
 * `nextId` numbers that one.
 */
export function bounded(
  { alerts, dropped }: PendingAlerts,
  nextId: () => string,
  now: number,
  most = MAX_ALERTS.cluster,
): PendingAlerts {
  const earlier = alerts.find(({ id }) => id === dropped?.id);
  const kept = alerts.filter((alert) => alert !== earlier);
  const gone: Alert[] = [];
  while (isTooMuch(kept, most)) {
    const least = Math.min(...kept.slice(0, -1).map(rank));
    gone.push(...kept.splice(kept.map(rank).indexOf(least), 1));
  }
  const [first] = gone;
  if (!first) return { alerts, dropped: earlier && dropped };

  const before = earlier && dropped;
  const amount = (before?.count ?? 0) + gone.length;
  const since = [before?.since ?? first.time, ...gone.map(({ time }) => time)].toSorted()[0] ?? first.time;
  const harm = HARMS[Math.max(1, ...[...gone, earlier ?? first].map(rank))] ?? 'warning';
  const cluster = gone.every((alert) => alert.cluster?.id === first.cluster?.id) ? first.cluster : undefined;
  const key = incidentKey(cluster?.id ?? 'fleet', 'dropped', Date.parse(since));
  const notice = noticeAlert(nextId(), timestamp(now), {
    kind: 'error',
    harm,
    incidents: opening(key, harm),
    cluster,
    title: `${cluster ? `${cluster.name}: ` : ''}${count(amount, 'alert')} could not be delivered`,
    text: [
      `Alerts could not be published, and too many were waiting. The first of those that were dropped dates from ${since}.`,
      '`drift-sync status` shows the present state, and `drift-sync history` what happened to a cluster.',
      `\`drift-sync ack ${key}\` closes this incident.`,
    ],
  });
  return { alerts: [notice, ...kept], dropped: { id: notice.id, count: amount, since } };
}

export function withOutbox<R extends AlertingRecord>(record: R, { entries, alerts }: Outbox): R {
  const newest = alerts.at(-1) ?? entries.at(-1);
  if (!newest) return record;
  const { entries: waiting = [], alerts: unsent = [], dropped } = record.outbox ?? {};
  let { sequence } = record;
  const kept = bounded(
    { alerts: [...unsent, ...alerts], dropped },
    () => `${record.id}.${++sequence}`,
    Date.parse(newest.time),
    MAX_ALERTS[record.id === 'fleet' ? 'fleet' : 'cluster'],
  );
  return { ...record, sequence, outbox: { ...kept, entries: [...lastWithin(waiting, MAX_WAITING_BYTES), ...entries] } };
}

/** The outbox may have grown since `sent` was taken from it. */
export function withoutDelivered<R extends AlertingRecord>(record: R, sent: Outbox): R {
  const keyOf = ({ id, steps }: Pick<HistoryEntry, 'id' | 'steps'>): string => `${id} ${steps?.latest[0]?.number}`;
  const done = new Set([...sent.entries, ...sent.alerts].map(keyOf));
  const entries = record.outbox?.entries.filter((entry) => !done.has(keyOf(entry))) ?? [];
  const alerts = record.outbox?.alerts.filter((alert) => !done.has(keyOf(alert))) ?? [];
  return { ...record, outbox: entries.length + alerts.length > 0 ? { ...record.outbox, entries, alerts } : undefined };
}

export function nextId({ id, sequence }: AlertingRecord): string {
  return `${id}.${sequence + 1}`;
}

export function withNotice<R extends AlertingRecord>(record: R, notice: Notice, now: number): R {
  const alerts = [noticeAlert(nextId(record), timestamp(now), notice)];
  return withOutbox({ ...record, sequence: record.sequence + 1 }, { entries: [], alerts });
}

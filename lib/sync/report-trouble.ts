/** Notes a failed pass in the record, and raises its alert: one for each cause, and even if nothing can be stored. */
import { LRUCache } from 'lru-cache';
import { noticeAlert, type Alert } from '../alerts/alert.ts';
import { messageOf, StoreConflictError } from '../errors.ts';
import type { CauseRecord, ClusterRecord, FleetRecord } from '../store/records.ts';
import { clip, timestamp } from '../text.ts';
import { clusterOf, withNotice } from './ledger.ts';
import type { Ports } from './ports.ts';
import type { RecordKeeper } from './record-keeper.ts';
import { isDue, isLasting, PATIENCE, sharedCause, troubleNotice, troubleOf } from './trouble.ts';

/** A cluster that begins to fail this much later than the one that told of the cause is news again. */
const SAME_OUTBREAK = 15 * 60_000;
const TELL_UNSTORED_AGAIN = 60 * 60_000;

/** When this process last told of a failure that it could not store, by cause. */
const unstored = new WeakMap<Ports['store'], LRUCache<string, number>>();

/**
 * The first cluster to ask tells of a shared cause, and speaks for the others for as long as its own trouble lasts.
 * After a passing fault they get `PATIENCE` more, as they recover one by one.
 */
async function isToldByAnother(error: unknown, id: string, since: number, { store, clock }: Ports): Promise<boolean> {
  const cause = sharedCause(error);
  if (!cause) return false;
  const stored = await store.cause(cause);
  const { value: teller } = stored;
  const now = clock.now();
  let next: CauseRecord = { id, since };
  if (teller && teller.id !== id && since - teller.since < SAME_OUTBREAK) {
    if (teller.endedAt === undefined) {
      if ((await store.cluster(teller.id)).value.trouble?.since === teller.since) return true;
      if (!isLasting(error)) next = { ...teller, endedAt: now };
    } else if (!isLasting(error) && now - teller.endedAt < PATIENCE) return true;
  }
  try {
    await store.saveCause(cause, stored, next);
    return next.id !== id;
  } catch (failure) {
    if (failure instanceof StoreConflictError) return true;
    throw failure;
  }
}

/** The alert goes out first. Then the record gives up its findings, so that `status` no longer says "in sync". */
async function tellUnstored(keeper: RecordKeeper, error: unknown, ports: Ports): Promise<Alert[]> {
  const record = keeper.stored?.value;
  const now = ports.clock.now();
  if (!record || record.trouble?.told) return [];
  const told = unstored.get(ports.store) ?? new LRUCache<string, number>({ max: 1000 });
  unstored.set(ports.store, told);
  const cause = sharedCause(error) ?? record.id;
  const since = record.trouble?.since ?? now;
  const notice = { ...troubleNotice(record, since, error, ports.flags), cluster: clusterOf(record) };
  const isNews = now - (told.get(cause) ?? -Infinity) > TELL_UNSTORED_AGAIN;
  const alerts = isNews ? [noticeAlert(`${record.id}.unstored-${now}`, timestamp(now), notice)] : [];
  for (const alert of alerts) {
    told.set(cause, now);
    await ports.publish(alert).catch((failure: unknown) => {
      told.delete(cause);
      throw failure;
    });
  }
  const trouble = { since, message: clip(messageOf(error), 200), told: isNews };
  await keeper.save({ ...record, summary: undefined, trouble }).catch(() => undefined);
  return alerts;
}

/** `told` says that a person has heard of the cause before. `alerts` are those that went out past the outbox. */
export async function reportTrouble(
  keeper: RecordKeeper,
  record: ClusterRecord,
  error: unknown,
  fleet: FleetRecord,
  ports: Ports,
): Promise<{ told: boolean; alerts: Alert[] }> {
  const now = ports.clock.now();
  const trouble = troubleOf(record, error, now);
  const due = !!keeper.stored && isDue(trouble, error, fleet, now);
  const storingFailed = error === keeper.failure;
  try {
    const troubled = trouble === record.trouble ? record : await keeper.save({ ...record, trouble });
    if (!due) return { told: trouble.told, alerts: [] };
    if (await isToldByAnother(error, record.id, trouble.since, ports)) return { told: true, alerts: [] };
    const told = { ...trouble, message: clip(messageOf(error), 2000), told: true };
    const notice = troubleNotice(record, trouble.since, error, ports.flags);
    await keeper.save(withNotice({ ...troubled, trouble: told }, notice, now));
    return { told: false, alerts: [] };
  } catch (failure) {
    if (failure instanceof StoreConflictError || !(due || storingFailed)) throw failure;
    return { told: false, alerts: await tellUnstored(keeper, error, ports) };
  }
}

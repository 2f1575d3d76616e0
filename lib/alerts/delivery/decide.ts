/** What to send to one target for one alert, given the receipts of what it was sent before. Pure. */
import type { Alert, IncidentChange } from '../../core/model/alert.ts';
import { isAtLeast, type Harm } from '../../core/model/harm.ts';
import type { Receipt, Position } from '../../core/records/delivery-rows.ts';

interface DeliveryInput {
  alert: Alert;
  minHarm: Harm;
  selected: boolean;
  /** By the keys that `receiptKeys` gives. */
  receipts: Map<string, Receipt | undefined>;
}

export interface IncidentDecision {
  news: IncidentChange;
  /** `late`: a later alert about the incident has already been handled. */
  arrival: 'new' | 'repeat' | 'late';
  action?: 'trigger' | 'resolve';
  /** To be stored once the action is done. */
  receipt?: Receipt;
}

/** An alert with no incident counts as one that ends at once, so that it gets a receipt too. */
function changesOf({ id, incidents }: Alert): IncidentChange[] {
  return incidents.length > 0 ? incidents : [{ key: `alert ${id}`, state: 'ended', harm: 'info' }];
}

export function receiptKeys(alert: Alert): string[] {
  return changesOf(alert).map(({ key }) => key);
}

export function decisionsOf({ alert, minHarm, selected, receipts }: DeliveryInput): IncidentDecision[] {
  return changesOf(alert).map((news) => {
    const before = receipts.get(news.key);
    const position = positionOf(alert, news.state === 'ended');
    const order = before ? compare(position, before.position) : 1;
    if (order <= 0) return { news, arrival: order === 0 ? 'repeat' : 'late' };
    // `was` is not enough: the cluster's labels may have changed, or an alert may have been dropped.
    const following = !!before?.open;
    const reported = following || (selected && !!news.was && isAtLeast(news.was, minHarm));
    const open = !position.ended && (selected || following) && isAtLeast(news.harm, minHarm);
    const rose = reported && !!news.was && news.was !== 'critical' && isAtLeast(news.was, minHarm);
    const escalated = open && news.harm === 'critical' && (rose || before?.escalated);
    return {
      news,
      arrival: 'new',
      action: open ? 'trigger' : reported ? 'resolve' : undefined,
      receipt: { position, open, ...(escalated && { escalated }) },
    };
  });
}

/**
 * PagerDuty only logs a second trigger of one key, and keeps the first one's severity. So an incident that turns critical
 * gets a second key, which pages, for as long as it stays critical.
 */
export function pagerActions(
  { alert, minHarm, receipts }: DeliveryInput,
  { news: { key, was, harm }, action, receipt }: IncidentDecision,
): { action: 'trigger' | 'resolve'; key: string }[] {
  if (!action) return [];
  const before = receipts.get(key);
  // A trigger would reopen an incident that someone has resolved in PagerDuty.
  const isPartialAllClear = action === 'trigger' && alert.kind === 'all-clear' && before?.open;
  const actions = isPartialAllClear ? [] : [{ action, key }];
  // Without a receipt, the second key may be open. PagerDuty ignores the resolve of one that is not.
  const mayBeLeftOpen =
    !before && minHarm !== 'critical' && was === 'critical' && (action === 'resolve' || harm !== 'critical');
  if (mayBeLeftOpen || receipt?.escalated !== before?.escalated)
    actions.push({ action: receipt?.escalated ? 'trigger' : 'resolve', key: `${key}.critical` });
  return actions;
}

/** For Slack and e-mail. `superseded` goes into the digest, as its commands may no longer be right. */
export function whenToSend(
  { alert, minHarm, selected }: DeliveryInput,
  decisions: IncidentDecision[],
): 'now' | 'digest' | 'superseded' | 'no' {
  if (decisions.some(({ action }) => action)) return 'now';
  const clears = alert.incidents.length === 0 ? alert.clears : undefined;
  const wanted = selected && [alert.harm, clears].some((level) => level && isAtLeast(level, minHarm));
  if (!wanted || decisions.some(({ arrival }) => arrival === 'repeat')) return 'no';
  if (decisions.some(({ arrival }) => arrival === 'late')) return alert.harm === 'info' ? 'no' : 'superseded';
  if (alert.kind === 'all-clear') return clears ? 'now' : 'no';
  // A digest has no room for a line that someone is to paste before the next apply.
  const needsNobody = alert.outcome === 'protected' && alert.harm === 'info' && !alert.findings.some(({ hcl }) => hcl);
  return alert.kind === 'drift' && needsNobody && !clears ? 'digest' : 'now';
}

/** A command's alerts have the time of a laptop's clock, so closer times than this do not give their order. */
const CLOCK_SKEW = 10 * 60_000;

function positionOf({ id, time }: Pick<Alert, 'id' | 'time'>, ended: boolean): Position {
  const [, series = id, number = 0] = /^(.+)\.(\d+)$/.exec(id) ?? [];
  return { at: Date.parse(time), series, number: Number(number), ended };
}

/**
 * Orders the alerts of one incident, as neither the outbox nor SNS does. Positive if `one` is later, and 0 for a
 * repeat. Time is compared first, as a record that was deleted is numbered from 1 again.
 */
function compare(one: Position, other: Position): number {
  const apart = one.at - other.at;
  if (Math.abs(apart) > CLOCK_SKEW) return apart;
  if (one.series === other.series) return one.number - other.number || apart;
  return Number(one.ended) - Number(other.ended) || apart || 1;
}

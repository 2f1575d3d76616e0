/** `source: rancher` behind the gate: a change in AWS becomes an edit that reverts it after the grace period. */
import { FIELDS, fieldId, fieldRef } from '../../core/model/fields.ts';
import type { Edit, GateMemory } from '../../core/model/gate-memory.ts';
import { hasFailed, movesField } from '../../core/model/updates.ts';
import { same, type Value } from '../../core/model/values.ts';
import { groupedBy } from '../../core/util/grouped-by.ts';
import type { FieldComparison } from '../compare/compare.ts';
import type { Ending, GateContext } from './context.ts';

/** After this many put-backs of one field within an hour, something else is enforcing it too. */
const MOST_PUT_BACKS = 3;
const HOUR = 3_600_000;

/** When its call is due. Undefined if the grace period is endless, or is not running. */
export function dueOf(edit: Edit, { rulings }: GateContext): number | undefined {
  if (edit.origin !== 'put-back') return edit.since;
  const { grace } = rulings(edit);
  return grace === 'forever' || edit.graceFrom === undefined ? undefined : edit.graceFrom + grace;
}

/** The grace period runs only while we may write, and restarts with each new value in AWS. */
export function followPutBack(edit: Edit, { aws }: FieldComparison, context: GateContext): Edit | Ending {
  const { rulings, withheld, now } = context;
  if (rulings(edit).source !== 'rancher')
    return { edit, how: 'dropped', reason: 'The policy no longer asks for the earlier value.' };
  const graceFrom = withheld ? undefined : same(aws, edit.from) ? (edit.graceFrom ?? now) : now;
  return { ...edit, from: aws, graceFrom };
}

/**
 * The endpoint's fields are put back together, after the last grace period: an old flag with new ranges could open it
 * to all.
 */
export function withGraceShared(edits: Edit[]): Edit[] {
  const waiting = edits.filter(
    ({ field, graceFrom, approvalReason, sent }) => FIELDS[field].endpoint && graceFrom && !approvalReason && !sent,
  );
  const graceFrom = Math.max(...waiting.map((edit) => edit.graceFrom ?? 0));
  return edits.map((edit) => (waiting.includes(edit) ? { ...edit, graceFrom } : edit));
}

export function recentPutBacks({ gate, now }: GateContext): NonNullable<GateMemory['putBacks']> {
  return (gate?.putBacks ?? []).filter(({ at }) => now - at < HOUR);
}

function actorOf({ id, nodeGroup, field }: FieldComparison, { aws, base }: GateContext): string | undefined {
  const updates = aws.updates?.filter((one) => one.nodegroupName === nodeGroup && movesField(one, field)) ?? [];
  const latest = updates.toSorted((a, b) => (a.createdAt ?? 0) - (b.createdAt ?? 0)).at(-1);
  return base.memory.events.findLast(({ updateId, changes }) =>
    latest ? updateId === latest.id : changes.some((change) => fieldId(change) === id),
  )?.actor;
}

/** Such a field is still watched for changes in AWS, and a put-back replaces the proposal. */
export function isProposedEdit({ approvalReason, origin }: Edit): boolean {
  return !!approvalReason && origin !== 'put-back';
}

/** The value that a change in AWS has replaced since the last read. Our own edits do not count. */
function replacedValue(
  { field, nodeGroup, was, isNew }: FieldComparison,
  ended: Ending | undefined,
  isEdited: boolean,
  { aws }: GateContext,
): Value | undefined {
  if (ended) return ended.how === 'landed' && field !== 'loggingTypes' ? ended.edit.value : undefined;
  if (isNew || isEdited) return undefined;
  // After a failed update, the value that we remember is its target, which AWS never had.
  const failed = aws.updates?.some(
    (one) => hasFailed(one) && one.nodegroupName === nodeGroup && movesField(one, field),
  );
  return failed ? undefined : was.aws;
}

export function newPutBacks(endings: Ending[], context: GateContext): Edit[] {
  const { base, rulings, memory, gate, now } = context;
  if (!memory || !gate?.forms) return [];
  const ended = groupedBy(endings, ({ edit }) => fieldId(edit));
  const edited = new Set(gate.edits.filter((edit) => !isProposedEdit(edit)).map(fieldId));
  const recent = groupedBy(recentPutBacks(context), ({ part }) => part);
  return base.comparisons.flatMap((compared): Edit[] => {
    const { id } = compared;
    if (rulings(compared).source !== 'rancher') return [];
    const value = replacedValue(compared, ended.get(id)?.[0], edited.has(id), context);
    if (value === undefined || same(value, compared.aws)) return [];
    const loops = (recent.get(id)?.length ?? 0) >= MOST_PUT_BACKS;
    const approvalReason = loops
      ? `we have put it back ${MOST_PUT_BACKS} times within an hour, and something changes it again`
      : undefined;
    const by = actorOf(compared, context);
    return [{ ...fieldRef(compared), value, from: compared.aws, since: now, origin: 'put-back', by, approvalReason }];
  });
}

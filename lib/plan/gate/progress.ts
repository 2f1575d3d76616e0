/** Works out which edits of a gated cluster stay open, which end, and which are sent to EKS now. */
import { fieldId, fieldRef } from '../../core/model/fields.ts';
import type { Edit } from '../../core/model/gate-memory.ts';
import { same } from '../../core/model/values.ts';
import { groupedBy } from '../../core/util/grouped-by.ts';
import { batches, callFor, isAllowed, isUpdate, targetOf, whyNever, type GateCall } from './calls.ts';
import { comparisonOf, type Ending, type GateContext } from './context.ts';
import { advance, isReady, withUnitsProposed, withoutReplaced, isResourceBusy, splitEnded } from './edits.ts';
import { isProposedEdit, newPutBacks, withGraceShared } from './put-backs.ts';

export interface Progress {
  edits: Edit[];
  endings: Ending[];
  calls: GateCall[];
  byPerson: boolean;
  refusals: string[];
}

function except(edits: Edit[], others: Edit[]): Edit[] {
  const ids = new Set(others.map(fieldId));
  return edits.filter((edit) => !ids.has(fieldId(edit)));
}

/** `saved` are the edits of a new save. */
export function progressOf(saved: Edit[], context: GateContext): Progress {
  const old = splitEnded((context.gate?.edits ?? []).map((edit) => advance(edit, context)));
  const busy = [...old.edits.filter((edit) => !isProposedEdit(edit)), ...saved];
  const putBacks = except(newPutBacks(old.endings, context), busy);
  const latest = withoutReplaced([...old.edits, ...saved, ...putBacks], context);
  const known = new Set(old.edits);
  const kept = latest.edits.filter((edit) => known.has(edit));
  const added = latest.edits.filter((edit) => !known.has(edit));
  const fresh = splitEnded(added.map((edit) => advance(edit, context)));
  const open = withUnitsProposed(withGraceShared([...kept, ...fresh.edits]), context);
  const underWay = open.filter(({ sent }) => sent);
  const unsent = open.filter(({ sent }) => !sent);
  const ready = except(unsent, underWay).filter((edit) => context.sends && isReady(edit, context));

  const ordered = followOrders(open, context);
  const targets = (context.orders?.length ? ordered.edits : ready).map((edit) => {
    const from = comparisonOf(edit, context)?.aws ?? null;
    return { ...edit, from, value: targetOf(edit, from), approvalReason: undefined, sent: { at: context.now } };
  });
  const all = batches(targets);
  const firstUpdate = all.find(([first]) => isUpdate(first));
  const sending = all.filter((batch) => !isUpdate(batch[0]) || batch === firstUpdate || batch[0].origin === 'order');
  const sent = sending.flat();
  return {
    edits: [...underWay, ...except(unsent, [...sent, ...ordered.endings.map(({ edit }) => edit)]), ...sent],
    endings: [...old.endings, ...latest.endings, ...fresh.endings, ...ordered.endings],
    calls: sending.map((batch) => callFor(batch, context.aws)),
    byPerson: sent.some((edit) => !context.sends || !isAllowed(edit, context.may)),
    refusals: ordered.refusals,
  };
}

export interface Ordered {
  /** To be sent now. */
  edits: Edit[];
  endings: Ending[];
  refusals: string[];
}

function rivalUpdates(edits: Edit[]): string[] {
  const updates = batches(edits.filter(isUpdate));
  return updates.flatMap(([first], index) => {
    const [rival] = updates.slice(0, index).find(([other]) => other.nodeGroup === first.nodeGroup) ?? [];
    return rival
      ? `${fieldId(first)}: EKS cannot update it together with ${fieldId(rival)}, so give one with --field`
      : [];
  });
}

function followOrders(open: Edit[], context: GateContext): Ordered {
  const { orders = [], aws, cluster, now } = context;
  const result: Ordered = { edits: [], endings: [], refusals: [] };
  const byField = groupedBy(orders.length > 0 ? open : [], fieldId);
  for (const order of orders) {
    const { value, by } = order;
    const id = fieldId(order);
    const compared = comparisonOf(order, context);
    const own: Edit[] = byField.get(id) ?? [];
    const earlier = own.find(({ sent }) => !sent);
    const underWay = own.some(({ sent }) => sent);
    if (!compared) result.refusals.push(`${id}: it no longer exists`);
    else if (underWay && !(earlier && same(value, compared.aws)))
      result.refusals.push(`${id}: AWS is still updating it`);
    else if (same(value, compared.aws)) {
      if (earlier)
        result.endings.push({
          edit: { ...earlier, by },
          how: 'dropped',
          reason: "It was dropped, as a person chose AWS's value.",
        });
    } else {
      const proposed = !!earlier?.approvalReason || undefined;
      const edit: Edit = { ...fieldRef(order), value, from: compared.aws, since: now, origin: 'order', by, proposed };
      const why = whyNever(edit, aws, cluster) ?? (isResourceBusy(edit, context) && 'AWS is still updating it');
      if (why) result.refusals.push(`${id}: ${why}`);
      else result.edits.push(edit);
    }
  }
  result.refusals.push(...rivalUpdates(result.edits));
  return result;
}

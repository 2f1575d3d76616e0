/** Gathers what the decision for one field depends on: its state, its policy, and any open question or order. */
import { FIELDS } from '../../core/model/fields.ts';
import type { FieldMemory, OpenItem, Order } from '../../core/model/memory.ts';
import type { SyncState } from '../../core/model/timeline.ts';
import { same } from '../../core/model/values.ts';
import type { Ruling } from '../../policy/types.ts';
import type { Attribution } from '../attribute/attribute.ts';
import { editIn, type AttributedChange } from '../attribute/change.ts';
import type { FieldComparison } from '../compare/compare.ts';
import type { Context } from '../compare/context.ts';
import { logsRancherSees } from '../operator/cluster-steps.ts';
import { nextOpen, type OpenItemEvent, type OpenItemFacts } from './open-item.ts';
import { whyNotPutBack } from './validity.ts';

export type FieldState = SyncState | OpenItem;

/** A field with all that its decision depends on. */
export interface Case extends Attribution {
  ruling: Ruling;
  open: OpenItem | undefined;
  order: Order | undefined;
}

/** Ignores changes that are older than the last one handled. A loss among them is still reported. */
function currentNews({ changes, news, confirmed, memory }: Attribution): AttributedChange[] {
  const decisive = ['aws-change', 'landed', 'undone', 'edit', 'put-back'];
  const last = changes.findLastIndex((one) => decisive.includes(one.kind) && !news.includes(one));
  return news.filter(
    (one) =>
      one.id === memory.open?.change ||
      (changes.indexOf(one) > last && (one.kind === 'undone' || !confirmed.includes(one))),
  );
}

/** A late event can show that a save overwrote another value than the one that we last saw. */
function upToDate({ memory: { open }, changes }: Attribution): OpenItem | undefined {
  const isRestore = open?.is === 'revert-scheduled' && open.why === 'restore';
  const value = isRestore ? changes.find(({ id }) => id === open.change)?.from : undefined;
  return open && value !== undefined ? { ...open, value } : open;
}

function hasSiblingInConflict({ id, field, nodeGroup }: FieldComparison, { memory }: Context): boolean {
  const isSibling = ({ ref }: FieldMemory): boolean =>
    nodeGroup === undefined ? !!FIELDS[field].endpoint && !!FIELDS[ref.field].endpoint : nodeGroup === ref.nodeGroup;
  return Object.entries(memory?.fields ?? {}).some(
    ([other, one]) => other !== id && one.open?.is === 'disputed' && one.open.cause === 'conflict' && isSibling(one),
  );
}

/** Rancher misreads the log types when AWS lists the disabled ones first; its refresher would undo our copy for ever. */
function isMisread({ compared, moved }: Attribution, { aws, memory }: Context): boolean {
  if (compared.field !== 'loggingTypes' || moved.aws || compared.update || !memory) return false;
  return same(compared.rancher, compared.upstream) && same(compared.rancher, logsRancherSees(aws).toSorted());
}

/** Rancher may be at work on an edit although AWS does not show that yet. */
function mayHaveBegun(attribution: Attribution, { cluster, comparison, awsBusy }: Context): boolean {
  const { field, nodeGroup = '', update, isNew } = attribution.compared;
  const edit = editIn(attribution);
  // A new group with no role begins with minutes of work on the role.
  const roleless = !comparison.spec.groups?.get(nodeGroup)?.nodeRole && !cluster.groupDefaults.nodeRole;
  const creating = field === 'nodeGroups.exists' && edit?.value === true && edit.kind === 'edit';
  const preparing = creating && roleless && cluster.updated.status === 'Unknown' && !awsBusy;
  return cluster.updated.status !== 'False' && (isNew || preparing || (update === 'unknown' && !!FIELDS[field].params));
}

/** The timeline's state, corrected by what the present read shows. */
function presentState(attribution: Attribution, context: Context): SyncState {
  const { state, compared } = attribution;
  if (state.is === 'drifted' && isMisread(attribution, context)) return { is: 'in-sync' };
  if (!('edit' in state)) return state;
  if (mayHaveBegun(attribution, context)) return { ...state, is: 'edit-landing' };
  if (state.is === 'overwrite-pending' && !compared.enforced) return { is: 'drifted', why: 'copy' };
  return state.is === 'conflict' && !compared.enforced ? { ...state, is: 'edit-pending' } : state;
}

export function caseOf(attribution: Attribution, context: Context): Case {
  const { compared, memory, spec } = attribution;
  const ruling = context.rulings(compared);
  const state = presentState(attribution, context);
  const order = context.ordered.get(compared.id)?.[0];
  const facts: OpenItemFacts = {
    field: compared.field,
    aws: compared.aws,
    ruling,
    now: context.now,
    canPutBack: (value) => !whyNotPutBack(compared, value, context),
    withheld: !!context.withheld,
    isNew: compared.isNew,
    edited: editIn({ state })?.kind === 'edit',
    siblingInConflict: !!memory.open && hasSiblingInConflict(compared, context),
  };
  // At the first read, what looks like Rancher's doing may be a value that we copied.
  const news = currentNews(attribution).filter(({ kind }) => context.memory ?? kind === 'aws-change');
  const inputs = news.map((change): OpenItemEvent => ({ is: 'change', change }));
  if (state.is === 'drifted' && state.why === 'aws-change' && spec !== undefined)
    inputs.push({ is: 'drift', rancher: spec });
  if (order) inputs.push({ is: 'order', value: order.value });
  inputs.push({ is: 'tick' });
  const open = inputs.reduce((item, input) => nextOpen(item, input, facts), upToDate(attribution));
  return { ...attribution, state, ruling, order, open };
}

/** An edit takes priority over an open item, unless the item is the response to that edit. */
export function stateOf({ state, open }: Case): FieldState {
  if (!open || !('edit' in state)) return open ?? state;
  const answers = open.is === 'disputed' ? open.cause === 'edited-in-rancher' : open.why === 'restore';
  return answers && state.is === 'edit-landing' ? open : state;
}

/**
 * Moves an edit one step on: it waits, is sent or proposed, and ends. A proposal stays one until a person decides, so
 * that a change of the policy or the stack never applies an old edit.
 */
import { isBusy, isGroupBusy, groupNamed } from '../../core/model/aws-view.ts';
import { fieldId, type FieldRef } from '../../core/model/fields.ts';
import type { Edit } from '../../core/model/gate-memory.ts';
import { TIMES } from '../../core/model/memory.ts';
import { errorOf, hasFailed, isRoll } from '../../core/model/updates.ts';
import { same } from '../../core/model/values.ts';
import { groupedBy } from '../../core/util/grouped-by.ts';
import { isMoving, type FieldComparison } from '../compare/compare.ts';
import { isAllowed, isUpdate, targetOf, unitOf, whyNever } from './calls.ts';
import { comparisonOf, type Ending, type GateContext } from './context.ts';
import { alike, existenceOf } from './forms.ts';
import { dueOf, followPutBack } from './put-backs.ts';

/** How long a call may take to show in AWS. A person's command has the same time to make it and store the answer. */
export const CALL_TIME = 2 * 60_000;
/** An edit that could not be sent by then may no longer be wanted. */
const LONGEST_WAIT = 60 * 60_000;

function asProposal(edit: Edit, why: string, { now }: GateContext): Edit {
  return { ...edit, approvalReason: why, since: now, sent: undefined };
}

function isInAws(edit: Edit, compared: FieldComparison): boolean {
  return !isMoving(compared) && alike(compared.aws, targetOf(edit, compared.aws));
}

/** A call is never made twice, unless EKS has certainly not carried it out. */
function afterCall(edit: Edit, compared: FieldComparison, context: GateContext): Edit | Ending {
  const { at = 0, answer } = edit.sent ?? {};
  if (answer?.is === 'refused') {
    const again = answer.retryable && edit.origin !== 'order';
    return again ? { ...edit, sent: undefined } : asProposal(edit, `the call was refused (${answer.words})`, context);
  }
  const updateId = answer?.is === 'accepted' ? answer.updateId : undefined;
  const update = context.aws.updates?.find(({ id }) => id === updateId);
  if (update && hasFailed(update)) {
    const mixed = isRoll(update) ? ', and old and new nodes may run side by side' : '';
    return asProposal(edit, `its update failed (${errorOf(update)})${mixed}`, context);
  }
  if (update?.status === 'InProgress') return edit;
  if (isInAws(edit, compared)) return { edit, how: 'landed', reason: 'AWS now has the value.' };
  const waited = context.now - at > CALL_TIME;
  if (update?.status === 'Successful' || (waited && answer?.is === 'accepted' && !updateId))
    return { edit, how: 'landed', reason: 'The value went into AWS, and has been changed there again since.' };
  if (!waited || isMoving(compared)) return edit;
  const fate =
    answer?.is === 'accepted'
      ? 'EKS accepted the call'
      : `we have no answer to the call${answer ? ` (${answer.words})` : ''}`;
  return asProposal(edit, `${fate}, and AWS does not have the value`, context);
}

/**
 * An update waits for every other update, and then a little longer: it could make the next step of a Terraform apply
 * fail.
 */
function isFree(edit: Edit, { aws, base, now }: GateContext): boolean {
  if (!aws.updates) return false;
  return !isUpdate(edit) || (!isBusy(aws) && now - (base.memory.idleAt ?? 0) >= TIMES.nextStep);
}

function hasMoved(edit: Edit, context: GateContext): boolean {
  const expected = [{ ...edit, value: edit.from }, ...(edit.beside ?? [])];
  return edit.field !== 'loggingTypes' && expected.some((one) => !alike(comparisonOf(one, context)?.aws, one.value));
}

function whyPropose(edit: Edit, compared: FieldComparison, context: GateContext): string | undefined {
  const { aws, cluster, may, now, rulings, proposeAll } = context;
  const { source } = rulings(edit);
  const never = whyNever({ ...edit, from: compared.aws }, aws, cluster);
  if (never ?? proposeAll) return never ?? proposeAll;
  if (source === 'aws' || source === 'none') return `the policy has \`source: ${source}\` for it`;
  const due = dueOf(edit, context);
  if (due === undefined || now < due) return undefined;
  if (!isAllowed(edit, may)) return may ? 'the service may not replace nodes' : 'the service may not write to EKS';
  if (now - due > LONGEST_WAIT) return 'it has waited for over an hour';
  return isFree(edit, context) && hasMoved(edit, context)
    ? 'AWS no longer has the value that the form showed'
    : undefined;
}

export function advance(before: Edit, context: GateContext): Edit | Ending {
  const compared = comparisonOf(before, context);
  if (!compared) {
    const exists = comparisonOf(existenceOf(before), context)?.aws === true;
    const reason = exists
      ? 'EKS cannot change this setting of an existing node group. To change it, replace the group in AWS.'
      : 'The node group is gone.';
    return { edit: before, how: 'dropped', reason };
  }
  const called = before.sent ? afterCall(before, compared, context) : before;
  if ('how' in called || called.sent) return called;
  if (isInAws(called, compared)) return { edit: called, how: 'needless', reason: 'AWS has this value.' };
  if (called.unsure) {
    const reason = 'AWS was already moving to this value, but does not have it now. If it was meant, save it again.';
    return isMoving(compared) ? called : { edit: called, how: 'dropped', reason };
  }
  if (called.approvalReason) {
    const expired = context.now - called.since > TIMES.dispute;
    return expired ? { edit: called, how: 'dropped', reason: 'Nobody decided within 7 days.' } : called;
  }
  const edit = called.origin === 'put-back' ? followPutBack(called, compared, context) : called;
  if ('how' in edit) return edit;
  const why = whyPropose(edit, compared, context);
  return why ? asProposal(edit, why, context) : edit;
}

/**
 * Nobody wants half of a change to the endpoint, or to a group's sizes. So an edit becomes a proposal if another of its
 * unit has just become one. A put-back also follows an older proposal.
 */
export function withUnitsProposed(edits: Edit[], context: GateContext): Edit[] {
  const proposals = groupedBy(
    edits.filter(({ approvalReason }) => approvalReason),
    unitOf,
  );
  const holds = (one: Edit, other: Edit): boolean =>
    one.since === context.now || (one.origin === 'put-back' && other.origin === 'put-back');
  return edits.map((edit) =>
    !edit.approvalReason && !edit.sent && !edit.unsure && proposals.get(unitOf(edit))?.some((one) => holds(one, edit))
      ? asProposal(edit, 'it goes together with another value that needs approval', context)
      : edit,
  );
}

/** Its call may be made now. */
export function isReady(edit: Edit, context: GateContext): boolean {
  const due = dueOf(edit, context) ?? Infinity;
  return (
    !edit.approvalReason &&
    !edit.sent &&
    !edit.unsure &&
    !context.withheld &&
    context.now >= due &&
    isFree(edit, context)
  );
}

export function latestOfEach(edits: Edit[]): Edit[] {
  return [...new Map(edits.map((edit) => [fieldId(edit), edit])).values()];
}

/** The one edit that does what both ask for, if there is one. Each log type is switched separately. */
function sumOf(earlier: Edit, later: Edit, context: GateContext): Edit | undefined {
  if (later.origin === 'save' && same(earlier.value, later.value)) return later;
  const inAws = comparisonOf(later, context)?.aws;
  const bothWait = [earlier, later].every(({ origin, approvalReason }) => origin === 'save' && !approvalReason);
  if (later.field !== 'loggingTypes' || inAws === undefined || !bothWait) return undefined;
  return { ...later, from: inAws, value: targetOf(later, targetOf(earlier, inAws)) };
}

/** Keeps one edit for each field, beside one whose call is under way. `all` are oldest first. */
export function withoutReplaced(all: Edit[], context: GateContext): { edits: Edit[]; endings: Ending[] } {
  const edits = new Set<Edit>();
  const unsent = new Map<string, Edit>();
  const endings: Ending[] = [];
  for (const later of all) {
    const id = fieldId(later);
    const earlier = unsent.get(id);
    const sum = earlier && sumOf(earlier, later, context);
    if (earlier && !sum) {
      const why = earlier.approvalReason ? `It was not applied: ${earlier.approvalReason}. ` : '';
      const successor =
        later.origin === 'save'
          ? 'A later save in Rancher has another value.'
          : 'AWS has changed the value since, which the policy puts back.';
      endings.push({ edit: earlier, how: 'dropped', reason: why + successor });
    }
    if (earlier) edits.delete(earlier);
    edits.add(sum ?? later);
    if (later.sent) unsent.delete(id);
    else unsent.set(id, sum ?? later);
  }
  return { edits: [...edits], endings };
}

/** EKS would refuse a call for this field, as its cluster or group is busy. */
export function isResourceBusy(ref: FieldRef, context: GateContext): boolean {
  const group = groupNamed(context.aws, ref.nodeGroup);
  return isUpdate(ref) && (!!comparisonOf(ref, context)?.update || (!!group && isGroupBusy(group)));
}

export function splitEnded(all: (Edit | Ending)[]): { edits: Edit[]; endings: Ending[] } {
  return { edits: all.filter((one): one is Edit => !('how' in one)), endings: all.filter((one) => 'how' in one) };
}

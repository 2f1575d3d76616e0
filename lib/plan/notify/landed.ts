/**
 * Reports an edit in Rancher that lands in AWS, as Terraform does not know of it. Also reports a change that reverts
 * it.
 */
import { fieldId, fieldRef, topLevelOf } from '../../core/model/fields.ts';
import type { Finding } from '../../core/model/finding.ts';
import { hclFor } from '../../core/model/hcl.ts';
import { editInWords, isRevertedBy, landedAfter, type LandedEdit } from '../../core/model/landed-edit.ts';
import { lastWriter } from '../../core/model/managed-fields.ts';
import { same } from '../../core/model/values.ts';
import { timestamp } from '../../core/util/text.ts';
import { editIn, type AttributedChange } from '../attribute/change.ts';
import { isMoving } from '../compare/compare.ts';
import type { Context } from '../compare/context.ts';
import type { Case } from '../decide/case.ts';
import { causeInWords } from '../decide/edits.ts';
import { baseOf, templateDetails } from './findings.ts';

export interface FollowedEdit {
  /** What is to be remembered of the field. */
  edit?: LandedEdit;
  finding?: Finding;
  /** The change that the finding is about, if it is new. */
  change?: AttributedChange;
}

const PROVIDER = 'the rancher2 Terraform provider';

/** Rancher stores no user's name with a Cluster. A write that bypasses its API leaves the name of the program. */
function authorOf({ compared, timeline }: Case, { to }: AttributedChange, { cluster }: Context): string | undefined {
  const save = timeline.observations.findLast((one) => one.kind === 'spec' && same(one.value, to));
  if (save?.kind !== 'spec') return undefined;
  const key = topLevelOf(compared.field);
  const writer = lastWriter(cluster.managedFields, key, save.since);
  if (writer) return `${writer} (the last to write ${key})`;
  return save.clues.includes('by-provider') ? PROVIDER : undefined;
}

/** The fields of a new group belong to its creation. In doubt, a desired size was set by an autoscaler. */
function isLanding({ kind, via, failure, certain }: AttributedChange, { compared: { field, isNew } }: Case): boolean {
  if (kind !== 'landed' || via !== 'edit' || failure !== undefined) return false;
  return (field === 'nodeGroups.exists' || !isNew) && (certain || field !== 'nodeGroups.desiredSize');
}

function landed(
  change: AttributedChange,
  earlier: LandedEdit | undefined,
  of: Case,
  context: Context,
): LandedEdit | undefined {
  const { from = null, to = null, certain, savedAt = change.seenAt, overwrote } = change;
  const by = certain ? authorOf(of, change, context) : undefined;
  if (of.confirmed.includes(change))
    return earlier && same(earlier.value, to) ? { ...earlier, by, doubtful: undefined } : earlier;
  // Otherwise a question, or the alert of a loss, reports it.
  const unreported = of.ruling.source !== 'aws' && !overwrote;
  const edit = landedAfter(earlier, from, { ...fieldRef(of.compared), value: to, at: savedAt, by });
  const isBack = earlier && !earlier.doubtful && same(earlier.value, from) && same(earlier.replaced[0], to);
  return {
    ...edit,
    takesBack: isBack ? earlier.at : undefined,
    doubtful: !certain || undefined,
    unreported: unreported || undefined,
  };
}

function isRevert(change: AttributedChange, edit: LandedEdit, of: Case, { ownCalls }: Context): boolean {
  const { kind, from, to = null, failure, actor } = change;
  const { id, field, aws } = of.compared;
  if (kind !== 'aws-change' || failure !== undefined || edit.doubtful || !of.unreported.includes(change)) return false;
  // An autoscaler passes through earlier sizes, and no event names it.
  if (field === 'nodeGroups.desiredSize' && !actor) return false;
  // The person was asked whether the edit should stay, or the change is the gate's own.
  if (of.memory.open?.is === 'disputed' || ownCalls?.has(id)) return false;
  return same(from, edit.value) && same(to, aws) && isRevertedBy(edit, to);
}

/** A late event can show that the value was set in AWS, and not through Rancher. */
function wasSetInAws({ value }: LandedEdit, latest: AttributedChange, changes: AttributedChange[]): boolean {
  const gave = (kind: AttributedChange['kind'], one: AttributedChange): boolean =>
    one.kind === kind && same(one.to, value);
  return gave('aws-change', latest) && !changes.some((one) => gave('landed', one));
}

/**
 * On a cluster that Rancher created, the rancher2 provider's write looks like a person's. So its revert is reported as
 * an edit.
 */
function newsOf(edit: LandedEdit, of: Case, context: Context): Finding {
  const { value: after, replaced, by, doubtful, takesBack } = edit;
  const before = replaced.at(-1) ?? null;
  const reverts = takesBack === undefined ? '' : ` That reverts ${editInWords({ at: takesBack })}.`;
  return {
    ...baseOf(of),
    cause: 'edited-in-rancher',
    outcome: 'protected',
    reason: doubtful
      ? causeInWords({ cause: 'edited-in-rancher', certain: false }, context)
      : `Edited in Rancher, and AWS now has the value.${reverts}`,
    aws: before,
    rancher: after,
    moved: { before, after },
    undo: { value: before, expect: after },
    details: templateDetails(edit, before, after, context),
    hcl: by === PROVIDER ? undefined : hclFor(edit, after, context.cluster.config.imported),
    by,
  };
}

function revertOf(
  edit: LandedEdit,
  { to: after = null, actor }: AttributedChange,
  of: Case,
  { cluster }: Context,
): Finding {
  const who = actor?.includes('Terraform') ? 'Terraform' : 'A change in AWS, such as an apply of Terraform,';
  return {
    ...baseOf(of),
    cause: 'changed-in-aws',
    action: 'report',
    outcome: 'needs-person',
    reason: `${who} reverted ${editInWords(edit)}.`,
    revertsEditAt: timestamp(edit.at),
    aws: after,
    rancher: edit.value,
    moved: { before: edit.value, after },
    undo: { value: edit.value, expect: after },
    risk: 'warning',
    hcl: hclFor(edit, edit.value, cluster.config.imported),
    by: actor,
  };
}

export function followEdit(of: Case, context: Context): FollowedEdit {
  if (!context.memory) return {};
  const { compared, news, changes } = of;
  const latest = changes.findLast(({ side }) => side === 'aws');
  let edit = context.memory.edits?.find((one) => fieldId(one) === compared.id);
  let landing: AttributedChange | undefined;
  for (const change of news) {
    if (isLanding(change, of)) [edit, landing] = [landed(change, edit, of, context), change];
    else if (change !== latest || !edit) continue;
    else if (isRevert(change, edit, of, context))
      return { edit: { ...edit, unreported: undefined }, finding: revertOf(edit, change, of, context), change };
    else if (wasSetInAws(edit, change, changes)) edit = undefined;
  }
  // The report waits for the update to end, as it can fail. It also waits for a further edit, and for an awaited event.
  const waits = isMoving(compared) || !!editIn(of) || !!latest?.awaited;
  if (!edit?.unreported || waits || !same(compared.aws, edit.value)) return { edit };
  return { edit: { ...edit, unreported: undefined }, finding: newsOf(edit, of, context), change: landing };
}

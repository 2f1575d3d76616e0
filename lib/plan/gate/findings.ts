/** The gate's findings: about each edit, about values that a save only carried along, and about the gate itself. */
import { fieldId, FIELDS, fieldRef, type FieldRef } from '../../core/model/fields.ts';
import { type Finding, type FieldFinding, type FindingBody } from '../../core/model/finding.ts';
import type { Edit } from '../../core/model/gate-memory.ts';
import { harmOf, showValue, type Harm } from '../../core/model/harm.ts';
import { hclFor } from '../../core/model/hcl.ts';
import { read, sideOf, digest, type Value } from '../../core/model/values.ts';
import { clip, count, firstLines, timestamp } from '../../core/util/text.ts';
import { shownInAws } from '../compare/compare.ts';
import { templateDetails, blankFinding } from '../notify/findings.ts';
import { isAlerted, type GateItem } from '../notify/journal.ts';
import { isAllowed, targetOf, whyNever } from './calls.ts';
import { comparisonOf, type Ending, type GateContext, type GateStatus } from './context.ts';
import { isResourceBusy } from './edits.ts';
import { alike } from './forms.ts';
import { dueOf } from './put-backs.ts';
import { OPEN_EDITS, type Quirk, type Carried, type Save } from './save.ts';

const CAUSES = { save: 'edit', 'put-back': 'changed-in-aws', order: 'ordered' } as const;
const ORIGINS = { save: 'Saved in Rancher', 'put-back': 'Changed in AWS', order: 'Ordered by a person' } as const;

type Base = Omit<FieldFinding, 'cause' | 'reason'>;

/** `value` is the one that AWS does not have, or did not have. */
function baseOf(ref: FieldRef, value: Value, context: GateContext): Base {
  const compared = comparisonOf(ref, context);
  const waiting = context.withheld ? read(sideOf(context.cluster.config), ref) : undefined;
  const inAws = compared ? compared.aws : (read(sideOf(context.base.memory.aws), ref) ?? null);
  const updating = isResourceBusy(ref, context) || undefined;
  // In V8, an object that begins with a spread is several times as slow to extend, and a save can have thousands.
  return {
    gated: true,
    ...fieldRef(ref),
    ...blankFinding(context.rulings(ref)),
    aws: inAws,
    rancher: value,
    present: { aws: compared ? shownInAws(compared, context.aws) : inAws, rancher: waiting ?? null, updating },
    readOnly: context.block?.reason,
  };
}

function editBase(edit: Edit, context: GateContext): Base & Pick<Finding, 'cause'> {
  const inAws = comparisonOf(edit, context)?.aws;
  const value = inAws === undefined ? edit.value : targetOf(edit, inAws);
  return { cause: CAUSES[edit.origin], by: edit.by, ...baseOf(edit, value, context) };
}

function inTerraform({ field }: FieldRef): string {
  const { terraform } = FIELDS[field];
  return terraform.includes('.')
    ? `In Terraform, set ${terraform} instead.`
    : `In Terraform, this is the resource ${terraform}.`;
}

/** How to allow such edits, if only `applyEdits` keeps the service from applying them. */
function toAllow(edit: Edit, { may, rulings }: GateContext): string[] {
  if (isAllowed(edit, may) || !['both', 'rancher'].includes(rulings(edit).source)) return [];
  return isAllowed(edit, 'settings')
    ? ['To have such edits applied, set `applyEdits: true`, or `sync --apply-edits`.']
    : ['To have such edits applied, set `applyEdits: { rolls: true }`, or `sync --apply-edits rolls`.'];
}

function putBackReason(edit: Edit, context: GateContext): string {
  const due = dueOf(edit, context);
  const deed = isAllowed(edit, context.may)
    ? 'We will put the earlier value back'
    : 'Putting the earlier value back is proposed';
  if (due !== undefined) return `Changed in AWS. ${deed} at ${timestamp(due)}, unless a person keeps the new one.`;
  return context.rulings(edit).grace === 'forever'
    ? 'Changed in AWS. It stays until a person decides.'
    : 'Changed in AWS. Its grace begins once we may write.';
}

function awaitsAnswer({ proposed, sent }: Edit): boolean {
  return !!proposed && !!sent && sent.answer?.is !== 'accepted';
}

/** An edit that has not ended. */
function openEditFinding(edit: Edit, context: GateContext): Finding {
  const base = editBase(edit, context);
  const { aws, rancher } = base;
  const origin = ORIGINS[edit.origin];
  if (awaitsAnswer(edit)) {
    const reason = `${origin}. The proposal stays open until EKS has accepted the call.`;
    return { ...base, action: 'wait', outcome: 'needs-person', drift: true, risk: 'warning', reason };
  }
  if (edit.sent) {
    const reason = edit.origin === 'put-back' ? 'Changed in AWS, and its grace has ended.' : `${origin}.`;
    return { ...base, action: 'apply', reason };
  }
  if (edit.unsure) return { ...base, action: 'wait', reason: `${origin}. AWS is already moving to this value.` };
  // A running update is taking AWS there already.
  const harm = alike(aws, rancher) ? undefined : harmOf(edit, aws, rancher);
  const choice = { threat: harm?.words, undo: { value: rancher, expect: aws }, ...base };
  const details = [...(edit.details ?? []), ...(templateDetails(edit, rancher, aws, context) ?? [])];
  const asking = { outcome: 'needs-person', ...choice, drift: true, risk: 'warning' } as const;
  if (edit.approvalReason) {
    const blocked = whyNever({ ...edit, from: aws }, context.aws, context.cluster);
    const reason = `${origin}, and not ${edit.origin === 'put-back' ? 'put back' : 'applied'}: ${edit.approvalReason}.`;
    return {
      reason,
      blocked,
      ...asking,
      action: 'propose',
      details: [...details, inTerraform(edit), ...(blocked ? [] : toAllow(edit, context))],
    };
  }
  const shown = details.length > 0 ? details : undefined;
  if (edit.origin === 'put-back') {
    const ahead = dueOf(edit, context) !== undefined && isAllowed(edit, context.may);
    const risk = (ahead && harm?.harm) || 'warning';
    return { ...asking, action: 'wait', reason: putBackReason(edit, context), risk, details: shown };
  }
  if (context.withheld)
    return { ...asking, action: 'apply', reason: `${origin}.`, withheld: context.withheld, details: shown };
  return { ...choice, action: 'wait', reason: `${origin}. It is applied once AWS is free.`, details: shown };
}

function endingFinding({ edit, how, reason: why }: Ending, context: GateContext): Finding {
  const base = editBase(edit, context);
  const reason = `${ORIGINS[edit.origin]}. ${why}`;
  if (how === 'needless') return { ...base, reason };
  if (how === 'dropped') {
    // Unless it was a proposal, whoever saved it believes that it has worked.
    const harm = edit.origin === 'save' && !edit.approvalReason ? 'warning' : undefined;
    const undo = { value: base.rancher, expect: base.aws };
    return { ...base, action: 'drop', outcome: 'protected', harm, reason, undo };
  }
  return {
    ...base,
    aws: edit.from,
    rancher: edit.value,
    moved: { before: edit.from, after: edit.value },
    action: 'apply',
    outcome: 'protected',
    harm: edit.origin === 'save' ? harmOf(edit, edit.from, edit.value).harm : undefined,
    reason,
    hcl: edit.origin === 'put-back' ? undefined : hclFor(edit, edit.value, true),
    undo: { value: edit.from, expect: edit.value },
  };
}

const QUIRKS: Record<Quirk, string> = {
  'empty-entry':
    "Rancher's form leaves out each entry with an empty value. If its removal was meant, remove it in AWS.",
  'unlisted-key': "Rancher's form clears an SSH key that EC2 does not list. If that was meant, change it in AWS.",
  'deleted-neighbour': "Rancher's form resets a group's settings when the group before it is deleted.",
};

/** Undefined if AWS has the value, or if it is only an autoscaler that has moved on. */
function carriedFinding({ value, certain, quirk, ...ref }: Carried, context: GateContext): Finding | undefined {
  const inAws = comparisonOf(ref, context)?.aws;
  if (inAws === undefined || alike(inAws, value)) return undefined;
  // A digest cannot show that user data differs only by the spaces that the form has trimmed.
  if (certain && (ref.field === 'nodeGroups.desiredSize' || FIELDS[ref.field].kind === 'secret')) return undefined;
  const stale = certain
    ? 'A save in Rancher carried the value that its form was opened with, which AWS no longer has.'
    : 'A save in Rancher carried a value that its form may have been opened with. If it was meant, save it again.';
  const reason = quirk ? QUIRKS[quirk] : stale;
  const undo = { value, expect: inAws };
  return { ...baseOf(ref, value, context), cause: 'stale-save', action: 'drop', outcome: 'protected', reason, undo };
}

const MAX_DETAILS = 20;

function dropped(reason: string, details: string[], context: GateContext, harm?: Harm): Finding[] {
  const shown = firstLines(details, MAX_DETAILS);
  return details.length > 0
    ? [gateFinding(reason, context, { action: 'drop', outcome: 'protected', harm, details: shown })]
    : [];
}

/**
 * One finding for all the provider's values that we dropped, or for all edits of settings that are fixed at creation.
 */
export function droppedFindings({ unasked, fixed = [] }: Save, context: GateContext): Finding[] {
  if (!unasked) {
    const reason =
      'Dropped an edit that Rancher cannot apply. It sends these settings only when it creates a cluster or a node group, so change them in AWS.';
    return dropped(reason, fixed, context, 'warning');
  }
  const differing = unasked.filter((one) => !alike((comparisonOf(one, context) ?? { aws: one.value }).aws, one.value));
  return dropped(
    'Dropped settings that the rancher2 provider sent. Each is empty, a default, fixed at creation, or may be an old value from its state.',
    [...fixed, ...differing.map((one) => `${fieldId(one)}: ${showValue(one, one.value)}`)],
    context,
  );
}

/** For the history. No value is cut short. */
export function linesOfSave(edits: Save['edits'], fixed: string[] = []): string[] {
  return [...edits.map((edit) => `${fieldId(edit)}: ${JSON.stringify(edit.value)}`), ...fixed];
}

/** For a save that was too large. `summary` is alerted, and `values` keeps all of its edits in the history. */
export function refusalOf(
  { refused = [], fixed = [] }: Save,
  context: GateContext,
): Record<'summary' | 'values', Finding> {
  const lines = linesOfSave(refused, fixed);
  const reason =
    `Refused a save with ${count(lines.length, 'edit')}. A cluster can have only ${OPEN_EDITS.count} open edits, ` +
    `or ${OPEN_EDITS.megabytes} MB of them. None was applied, and the history lists them all. ` +
    'Make them in AWS, or resolve the open edits and save fewer at a time.';
  const details = firstLines(lines, MAX_DETAILS).map((line) => clip(line, 300));
  return {
    summary: gateFinding(reason, context, { action: 'drop', outcome: 'protected', harm: 'warning', details }),
    values: gateFinding('The edits of the refused save.', context, { action: 'drop', details: lines }),
  };
}

/**
 * `shared` means that the sweep reports it, once for all clusters. The digest of the reason is stored, so rewording a
 * reason reports it again.
 */
export function clusterItem(finding: Finding, shared: boolean, { rulings }: GateContext): GateItem {
  const { alert } = rulings({ field: 'kubernetesVersion' });
  return { finding, about: digest(finding.reason), alerts: !shared && isAlerted(finding, alert) };
}

// The policy's `alert` can silence an edit that took effect, but not one that failed to.

export function editItem(edit: Edit, context: GateContext): GateItem {
  const finding = openEditFinding(edit, context);
  const { value, approvalReason, sent, origin, since } = edit;
  const about = [
    origin,
    value,
    approvalReason,
    sent?.at,
    finding.outcome,
    finding.withheld,
    origin === 'put-back' && !sent ? finding.aws : since,
  ];
  const alerts = origin !== 'put-back' || isAlerted(finding, context.rulings(edit).alert);
  return { finding, about: digest(JSON.stringify(about)), alerts, isReported: awaitsAnswer(edit) };
}

export function endingItem(ending: Ending, context: GateContext): GateItem {
  const finding = endingFinding(ending, context);
  return { finding, alerts: ending.how === 'dropped' || isAlerted(finding, context.rulings(ending.edit).alert) };
}

export function carriedItems(carried: Carried[], context: GateContext): GateItem[] {
  return carried.flatMap((one) => {
    const finding = carriedFinding(one, context);
    return finding ? { finding, alerts: !one.certain || isAlerted(finding, context.rulings(one).alert) } : [];
  });
}

/** A finding about the cluster as a whole. */
export function gateFinding(
  reason: string,
  { rulings }: Pick<GateContext, 'rulings'>,
  more: Partial<FindingBody> = {},
): Finding {
  return { field: 'gate', ...blankFinding(rulings({ field: 'kubernetesVersion' })), cause: 'gate', reason, ...more };
}

/** The finding for a cluster that is not fully gated, if it needs one. */
export function stateFinding({ state, closed, missing }: GateStatus, context: GateContext): Finding | undefined {
  const open = { action: 'report', outcome: 'needs-person', risk: 'warning' } as const;
  const meanwhile = closed ? 'Meanwhile no edit in Rancher is applied.' : 'Meanwhile the cluster is mirrored.';
  if (state === 'not-gated') return gateFinding(`Not gated: ${missing}. ${meanwhile}`, context, open);
  if (state === 'enrolling')
    return gateFinding(`Not gated yet: it must be idle, with nothing to land or to decide. ${meanwhile}`, context);
  if (state !== 'leaving') return undefined;
  if (missing) return gateFinding(`The cluster cannot leave the gate: ${missing}. ${meanwhile}`, context, open);
  return gateFinding(`The cluster leaves the gate once it is idle, with no pause or dry run. ${meanwhile}`, context);
}

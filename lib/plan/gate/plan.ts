/** The plan for a cluster that the gate concerns. Pure: time and state come in as data. */
import { isBusy } from '../../core/model/aws-view.ts';
import { fieldId, fieldRef, type FieldRef } from '../../core/model/fields.ts';
import type { Finding } from '../../core/model/finding.ts';
import type { Edit } from '../../core/model/gate-memory.ts';
import { hasSettings, withoutSettings, SETTINGS_ANNOTATION, FORM_VERSION_ANNOTATION } from '../../core/model/gate.ts';
import { landedAfter, withEdits } from '../../core/model/landed-edit.ts';
import type { Memory } from '../../core/model/memory.ts';
import { REFRESH_ANNOTATION, type EksConfig } from '../../core/model/types.ts';
import { digest } from '../../core/model/values.ts';
import { groupedBy } from '../../core/util/grouped-by.ts';
import { count } from '../../core/util/text.ts';
import { newJournal, recordGate } from '../notify/journal.ts';
import { plan, type Plan } from '../plan.ts';
import { annotationPatch, guarded, specPatch, annotationOperations, annotationRemoval } from '../write/patch.ts';
import { isUpdate } from './calls.ts';
import { methodFor, refusalAnnotations, subjectOf } from './choice.ts';
import {
  comparisonOf,
  gateContextOf,
  type GateContext,
  type GatePlan,
  type GateInput,
  type GateStatus,
  type Ending,
} from './context.ts';
import { latestOfEach } from './edits.ts';
import {
  droppedFindings,
  refusalOf,
  carriedItems,
  clusterItem,
  editItem,
  endingItem,
  gateFinding,
  stateFinding,
} from './findings.ts';
import { digestOfSave, withRefreshAsked, alike, asSent } from './forms.ts';
import { planOutside } from './outside.ts';
import { progressOf, type Progress } from './progress.ts';
import { dueOf, recentPutBacks } from './put-backs.ts';
import type { Carried } from './save.ts';
import { gateStatusOf } from './status.ts';
import { takeSaves } from './take.ts';

/** Rancher's refresher causes a reconcile within this time. */
const NEXT_RECONCILE = 6 * 60_000;

/**
 * Saved values to which AWS is already moving. They may not be edits, but if the update fails, someone has to be told.
 */
function unsureEdits(carried: Carried[], context: GateContext): Edit[] {
  const edited = new Set(context.gate?.edits.map(fieldId));
  return carried.flatMap(({ value, certain, quirk, ...ref }): Edit[] => {
    const compared = comparisonOf(ref, context);
    if (certain || quirk || !compared?.moving || !alike(compared.aws, value) || edited.has(compared.id)) return [];
    return [{ ...ref, value, from: value, since: context.now, origin: 'save', unsure: true }];
  });
}

/** A digest of what AWS has and Rancher's view lacks. An autoscaler's steps are left to the refresher's own pace. */
function outdatedBy({ endings }: Progress, { base, aws, cluster, withheld }: GateContext): string | undefined {
  if (withheld || isBusy(aws) || cluster.refreshedAt === undefined) return undefined;
  const landed = endings.some(({ how }) => how === 'landed');
  const outdated = base.comparisons.filter(
    ({ field, upstream, aws: value }) =>
      upstream !== undefined && !alike(upstream, value) && (landed || field !== 'nodeGroups.desiredSize'),
  );
  return outdated.length > 0 ? digest(JSON.stringify(outdated.map(({ id, aws: value }) => [id, value]))) : undefined;
}

function needsReconcileSoon(edit: Edit, context: GateContext): boolean {
  // The end of an update causes a reconcile anyway.
  if (edit.approvalReason || context.withheld || (isUpdate(edit) && isBusy(context.aws))) return false;
  return !!edit.sent || (dueOf(edit, context) ?? Infinity) - context.now < NEXT_RECONCILE;
}

/** The finding for a save that we may not clear from the spec, as in a pause. */
function blockingSave(context: GateContext): Finding | undefined {
  const { withheld, cluster } = context;
  if (!withheld || !hasSettings(cluster.config)) return undefined;
  const reason = 'A save waits in Rancher, and no other can be made until we take it.';
  return gateFinding(reason, context, { action: 'rest', outcome: 'needs-person', risk: 'warning', withheld });
}

const DISCARDED = 'someone removed the save from Rancher before we could take it';

function withDiscardedProposed(input: GateInput): GateInput {
  const { cluster, gate, now } = input;
  if (!gate?.forms?.leftWaiting || digestOfSave(asSent(cluster.config), cluster.formVersion) === gate.forms.taken)
    return input;
  const isWaiting = ({ origin, approvalReason, sent }: Edit): boolean => origin === 'save' && !approvalReason && !sent;
  const edits = gate.edits.map((edit) => (isWaiting(edit) ? { ...edit, approvalReason: DISCARDED, since: now } : edit));
  return { ...input, gate: { ...gate, edits } };
}

/** Behind the gate the operator has `config`, whatever save waits. So this plan only follows AWS, and takes no orders. */
function followAws(input: GateInput, config: EksConfig, saved: FieldRef[]): Plan {
  const { cluster, gate, orders = [] } = input;
  const edits = gate?.edits ?? [];
  return plan({
    ...input,
    cluster: { ...cluster, config, applied: config, suspended: undefined },
    orders: undefined,
    mentioned: [...saved, ...edits, ...orders],
    ownCalls: groupedBy(
      edits.filter(({ sent }) => sent),
      fieldId,
    ),
  });
}

function planBehind(input: GateInput, status: GateStatus): GatePlan {
  const { cluster, aws, policy, gate, fence, orders = [], now } = input;
  const { saves, parts, cleared, forms: taken } = takeSaves(input);
  const config = withoutSettings(cluster.config);
  const base = followAws(input, config, parts);
  const context = gateContextOf(input, base, status);
  const { withheld } = context;
  const [saved, carried] = [saves.flatMap((save) => save.edits), saves.flatMap((save) => save.carried)];
  const progress = progressOf([...unsureEdits(carried, context), ...saved], context);
  const { edits, endings, refusals, byPerson } = progress;

  const blocking = blockingSave(context);
  const ongoing = blocking ?? stateFinding(status, context);
  const gated = gateFinding("The cluster is gated: Rancher's operator sees no value.", context, {
    outcome: 'protected',
  });
  const open = latestOfEach(edits).map((edit) => editItem(edit, context));
  const items = [
    ...carriedItems(carried, context),
    ...endings.map((ending) => endingItem(ending, context)),
    ...open,
    clusterItem(ongoing ?? gated, !blocking && !!status.shared, context),
  ];
  const journal = newJournal(base.journal);
  const reported = recordGate(journal, items, gate?.reported);
  for (const save of saves) {
    if (save.refused) {
      const { summary, values } = refusalOf(save, context);
      journal.entries.push(summary, values);
      journal.raised.push(summary);
      continue;
    }
    const dropped = droppedFindings(save, context);
    journal.entries.push(...dropped);
    journal.raised.push(...dropped);
    const reason = `A save in Rancher had ${count(save.edits.length + (save.fixed?.length ?? 0), 'edit')}.`;
    journal.entries.unshift(gateFinding(reason, context, { action: 'rest', withheld }));
  }

  const outdated = outdatedBy(progress, context);
  const isNews = outdated !== undefined && outdated !== taken.refreshAskedFor;
  const asksRefresh = isNews || (!!taken.refreshPending && !withheld);
  const forms = asksRefresh ? withRefreshAsked(taken, outdated ?? taken.refreshAskedFor, now) : taken;
  const annotations = {
    [FORM_VERSION_ANNOTATION]: String(forms.formVersion),
    ...refusalAnnotations(policy, subjectOf(cluster, aws), context.proposeAll ? undefined : input.may),
  };
  const operations = [
    ...specPatch(cluster, config),
    ...annotationOperations(cluster, annotations),
    ...annotationPatch(SETTINGS_ANNOTATION, cluster.annotations?.[SETTINGS_ANNOTATION], undefined),
    ...(asksRefresh ? [annotationRemoval(REFRESH_ANNOTATION)] : []),
  ];
  const acts = !withheld && !base.suspect && refusals.length === 0;
  const sentBack = edits.filter(({ origin, sent }) => origin === 'put-back' && sent?.at === now);
  const putBacks = [...recentPutBacks(context), ...sentBack.map((edit) => ({ part: fieldId(edit), at: now }))];
  return {
    plan: {
      ...base,
      findings: [...base.findings, ...open.map(({ finding }) => finding), ...(ongoing ? [ongoing] : [])],
      rancherWill: [],
      // If the patch met a conflict, the retry would carry out the order again.
      patch: acts && orders.length === 0 ? guarded(operations, cluster) : [],
      withheld: blocking?.withheld,
      config,
      memory: withLanded(base.memory, endings, now),
      journal,
      refusals,
    },
    gate: {
      state: status.state,
      closed: true,
      memory: {
        forms: { ...forms, leftWaiting: !!blocking || undefined },
        edits,
        reported,
        cleared,
        putBacks: putBacks.length > 0 ? putBacks : undefined,
      },
      calls: acts ? progress.calls : [],
      byPerson,
      soon:
        (acts && (asksRefresh || !fence.covers || (status.state === 'leaving' && saves.length > 0))) ||
        edits.some((edit) => needsReconcileSoon(edit, context)),
    },
  };
}

/** `base` makes the plan for a mirrored cluster. */
export function planGate(input: GateInput, base: () => Plan): GatePlan {
  const { cluster, aws, policy, gate, may, orders } = input;
  const status = gateStatusOf(input, methodFor(policy, subjectOf(cluster, aws), may));
  if (!status.closed)
    return planOutside(input, status, gate?.edits.length ? plan({ ...input, mentioned: gate.edits }) : base());
  const isFree = !hasSettings(cluster.config) && !gate?.setAside && !gate?.edits.some(({ sent }) => sent) && !orders;
  if (status.state === 'leaving' && !status.missing && isFree) {
    const left = planOutside(input, status, base());
    if (left.gate.optOut) return left;
  }
  return planBehind(withDiscardedProposed(input), status);
}

/** Remembers the edits that our calls have put into AWS, so that the planner knows the change that reverts one. */
function withLanded(memory: Memory, endings: Ending[], now: number): Memory {
  const landed = endings.filter(({ how, edit }) => how === 'landed' && edit.origin !== 'put-back');
  if (landed.length === 0) return memory;
  const latest = landed.map(({ edit }) => {
    const { from, value, since: at, by } = edit;
    const earlier = memory.edits?.find((one) => fieldId(one) === fieldId(edit));
    return [fieldId(edit), landedAfter(earlier, from, { ...fieldRef(edit), value, at, by })] as const;
  });
  return { ...memory, at: now, edits: withEdits(memory.edits, new Map(latest)) };
}

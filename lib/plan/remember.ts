/** Works out the memory that is stored for the next plan. */
import { withAwsOnly } from '../core/model/aws-view.ts';
import { fieldId } from '../core/model/fields.ts';
import { withEdits } from '../core/model/landed-edit.ts';
import { TIMES, type AwsEvent, type FieldMemory, type Memory } from '../core/model/memory.ts';
import type { OwnWrite } from '../core/model/timeline.ts';
import { read, same, sameData, sideOf, withoutUserData, type Side } from '../core/model/values.ts';
import { traitsOf } from './attribute/attribute.ts';
import { editIn } from './attribute/change.ts';
import { compacted } from './attribute/replay.ts';
import { isMoving } from './compare/compare.ts';
import type { Context } from './compare/context.ts';
import { isOperatorAsleep } from './compare/operator-activity.ts';
import type { Case } from './decide/case.ts';
import { isRewrite, recentRewrites } from './decide/loop-breaker.ts';
import type { FieldDecision } from './decide/verdict.ts';
import type { Draft, Notified } from './notify/notify.ts';

const MAX_EVENTS = 100;

/**
 * What the patch does to the field, for its timeline. Two cases count although they write nothing: an order that
 * accepts a pending edit, and a mirror that ends a blank.
 */
function ownWrite(
  of: Case,
  decision: FieldDecision | undefined,
  after: Side,
  { postponed }: Draft,
  context: Context,
): OwnWrite | undefined {
  const { compared } = of;
  const { action, cause, wanted, rancher = compared.rancher } = decision ?? {};
  const value = read(after, compared);
  const adopted = cause === 'ordered' && action === 'leave' && wanted;
  const unblanked = action === 'mirror' && of.held !== undefined && !postponed;
  if (same(value, compared.rancher) && !adopted && !unblanked) return undefined;
  const refills =
    action === 'blank' && cause !== 'version-skew' && (compared.nodeGroup === undefined || !!after.groups);
  const held = refills ? (cause === 'changed-in-aws' ? rancher : compared.aws) : undefined;
  const putBack = action === 'put-back' || adopted || undefined;
  return { kind: 'write', seenAt: context.now, value, held, putBack, unraced: isOperatorAsleep(context) || undefined };
}

function fieldMemory(of: Case, draft: Draft, after: Side, context: Context): FieldMemory {
  const { now } = context;
  const decision = draft.decisions.get(of.compared.id);
  const write = draft.withheld ? undefined : ownWrite(of, decision, after, draft, context);
  const carriedOut = write && decision?.action !== 'report' ? decision : undefined;
  const { timeline } = of;
  const counts = of.order || decision?.stoppedUntil ? { ref: of.memory.ref } : of.memory;
  return {
    ref: of.memory.ref,
    timeline: write ? { ...timeline, observations: [...timeline.observations, write], at: now } : timeline,
    open: write?.putBack ? undefined : (carriedOut?.asks ?? of.open),
    rewrites: carriedOut && isRewrite(carriedOut) ? [...recentRewrites(counts, now), now] : counts.rewrites,
    stoppedUntil: decision?.stoppedUntil ?? counts.stoppedUntil,
  };
}

function isWorthKeeping(
  { ref, timeline, open, reported, rewrites, stoppedUntil }: FieldMemory,
  of: Case | undefined,
  context: Context,
): boolean {
  // A later group of the same name is another group.
  const { field, nodeGroup } = ref;
  if (nodeGroup !== undefined && field !== 'nodeGroups.exists' && !context.comparison.aheadView.groups?.has(nodeGroup))
    return false;
  const times = [
    timeline?.observations.at(-1)?.seenAt,
    timeline?.start.recent.at(-1)?.until,
    rewrites?.at(-1),
    stoppedUntil,
  ];
  if (open ?? reported?.outcome === 'needs-person') return true;
  if (times.some((time) => time !== undefined && context.now - time < TIMES.staleForm)) return true;
  if (!of) return false;
  const { upstream, aws, moving } = of.compared;
  const inForm = !same(upstream, aws) && of.recent.some(({ value }) => same(value, upstream));
  return moving || inForm || of.held !== undefined || (of.state.is !== 'in-sync' && of.state.is !== 'unmanaged');
}

function updateIds({ aws, comparison, memory }: Context): Memory['updates'] {
  const known = memory?.updates ?? { finished: [], active: [] };
  if (!aws.updates) return known;
  const active = comparison.active.map((update) => update.id);
  const ended = aws.updates.map((update) => update.id).filter((id) => !active.includes(id));
  return { finished: [...new Set([...known.finished, ...ended])], active };
}

/** An edit is forgotten once AWS is idle with another value, unless the edit's value is to be put back. */
function keptEdits(latest: Notified['edits'], cases: Map<string, Case>, context: Context): Memory['edits'] {
  const { comparison, memory, ownCalls } = context;
  const { aheadView } = comparison;
  const edits = withEdits(memory?.edits, latest)?.filter((edit) => {
    const of = cases.get(fieldId(edit));
    const compared = of?.compared;
    if (of && !edit.unreported && (of.open || same(editIn(of)?.value, edit.value))) return true;
    if (ownCalls?.has(fieldId(edit)) || (compared && isMoving(compared))) return true;
    const value = compared ? compared.aws : read(aheadView, edit);
    // The add-on is not always read.
    return value === undefined ? edit.nodeGroup === undefined : same(value, edit.value);
  });
  return edits?.length ? edits : undefined;
}

interface Outcome extends Pick<Notified, 'reported' | 'edits'> {
  newEvents: AwsEvent[];
}

/** Returns the same object if nothing changed, so that the reconcile stores nothing. */
export function remember(draft: Draft, { reported, edits, newEvents }: Outcome, context: Context): Memory {
  const { cluster, comparison, memory, now } = context;
  const config = draft.withheld ? cluster.config : draft.config;
  const after = sideOf(config, comparison.spec.open);
  const cases = new Map(draft.cases.map((of) => [of.compared.id, of]));
  const fields = { ...memory?.fields };
  for (const [id, of] of cases) fields[id] = fieldMemory(of, draft, after, context);
  for (const [id, one] of Object.entries(fields)) {
    if (reported.has(id) || !one.timeline) fields[id] = { ...one, reported: reported.get(id) };
    if (!memory?.fields[id] && !isWorthKeeping(fields[id] ?? one, cases.get(id), context)) delete fields[id];
  }

  const view = withAwsOnly(comparison.aheadView.config, comparison.ahead);
  // The add-on is read only now and then, and not at all while Rancher leaves it alone.
  const addon = cluster.config.ebsCSIDriver == null ? undefined : memory?.aws.ebsCSIDriver;
  const isIdle = cluster.updated.status === 'True' && now - (memory?.wokeAt ?? 0) > TIMES.operatorReconcile;
  const next: Memory = {
    at: memory?.at ?? now,
    rancher: withoutUserData(config),
    aws: withoutUserData({ ...view, ebsCSIDriver: view.ebsCSIDriver ?? addon }),
    operatorAt: cluster.updated.at,
    fields,
    updates: updateIds(context),
    events: [...(memory?.events ?? []), ...newEvents],
    removed: context.removed,
    edits: keptEdits(edits, cases, context),
    wokeAt: config === cluster.config ? (isIdle ? undefined : memory?.wokeAt) : now,
    idleAt: context.awsBusy ? null : memory?.idleAt === null ? now : memory?.idleAt,
  };
  if (memory && sameData(next, memory)) return memory;
  const kept = Object.entries(fields).filter(([id, one]) => isWorthKeeping(one, cases.get(id), context));
  const compact = (one: FieldMemory): FieldMemory => ({
    ...one,
    timeline: one.timeline && compacted(one.timeline, traitsOf(one.ref, context), next.updates.active, now),
  });
  return {
    ...next,
    at: now,
    fields: Object.fromEntries(kept.map(([id, one]) => [id, compact(one)])),
    events: next.events.filter((event) => now - event.at < TIMES.staleForm).slice(-MAX_EVENTS),
  };
}

/** The plan for one cluster: compare, attribute, decide, make safe. Pure: time and state come in as data. */
import { accountOf } from '../core/model/arn.ts';
import { groupForSpec, isBusy, NOT_RUNNING } from '../core/model/aws-view.ts';
import { fieldId } from '../core/model/fields.ts';
import type { Finding } from '../core/model/finding.ts';
import { TIMES, type AwsEvent, type Memory } from '../core/model/memory.ts';
import { storedSpec } from '../core/model/suspension.ts';
import {
  type AwsState,
  type Call,
  type EksConfig,
  type GroupConfig,
  type PatchOperation,
  type RancherCluster,
} from '../core/model/types.ts';
import { same, type Side } from '../core/model/values.ts';
import { blockText, type WriteBlock } from '../core/model/write-block.ts';
import { groupedBy } from '../core/util/grouped-by.ts';
import { isDryRun, rulingsFor } from '../policy/resolve.ts';
import type { ClusterFacts } from '../policy/types.ts';
import { attribute, guessesLoss, isQuiet, wasCreatedByRancher } from './attribute/attribute.ts';
import { gatherCalls, type Calls } from './attribute/calls.ts';
import { compare, comparisonAt, isMoving, type FieldComparison } from './compare/compare.ts';
import type { Context, PlanInput } from './compare/context.ts';
import { outlookOf, type Outlook } from './compare/outlook.ts';
import { caseOf, type Case } from './decide/case.ts';
import { decide } from './decide/decide.ts';
import { breakLoops } from './decide/loop-breaker.ts';
import { blankUpdatingGroups, fitDesiredSize, flagSkew, uniteEndpoint, uniteSizes } from './decide/units.ts';
import { flagUnusable } from './decide/unusable.ts';
import { whyNotPutBack } from './decide/validity.ts';
import { decided, type CaseOf, type Decisions } from './decide/verdict.ts';
import type { Journal } from './notify/journal.ts';
import { notify } from './notify/notify.ts';
import { modelsFor, statusOf } from './operator/model.ts';
import { predict } from './operator/predict.ts';
import { remember } from './remember.ts';
import { guarded, specPatch } from './write/patch.ts';
import { safeSpec } from './write/safety.ts';
import { suspendedKeys } from './write/suspend.ts';

const MAX_REMOVED = 20;

export interface Plan {
  findings: Finding[];
  /** The calls that the operator would make next, without our patch. */
  rancherWill: Call[];
  /** The JSON Patch to send, or []. */
  patch: PatchOperation[];
  /** Why a patch that the findings call for is not sent. */
  withheld?: string;
  /** Why no patch may be sent to this cluster, whether or not one is due. */
  readOnly?: WriteBlock;
  /** The spec with the patch applied, whether or not it is withheld. */
  config: EksConfig;
  /** The keys of `config` that are suspended after the patch. */
  suspended: string[];
  /** A patch is needed, but is left to a later reconcile. */
  postponed: boolean;
  /** Every field that was compared. */
  comparisons: FieldComparison[];
  /** What to record and to remember, provided that `patch` was accepted. */
  journal: Journal;
  memory: Memory;
  /** The read contradicts what we saw a moment ago. Store and send nothing, and read again. */
  suspect: boolean;
  /** A loss is only a guess, which `operatorRestsSince` may disprove. */
  guessesLoss: boolean;
  /** Orders that cannot be carried out, and why. */
  refusals: string[];
}

export function factsOf({ id, name, region, labels }: RancherCluster, { cluster }: AwsState): ClusterFacts {
  return { id, name, region, labels, account: accountOf(cluster.arn), tags: cluster.tags ?? {} };
}

/** Why nothing may be written to this cluster at all, if so. */
export function notReady(cluster: RancherCluster, aws?: AwsState): WriteBlock | undefined {
  if (cluster.deleting || aws?.cluster.status === 'DELETING') return { reason: 'deleting' };
  const creating = NOT_RUNNING.has(aws?.cluster.status ?? '');
  return !cluster.provisioned || creating ? { reason: 'not-provisioned' } : undefined;
}

function refusalsOf(context: Context): string[] {
  return (context.orders ?? []).flatMap((order) => {
    const compared = comparisonAt(context.comparison, fieldId(order));
    if (compared && same(order.value, compared.aws)) return [];
    const busy = compared && isMoving(compared) ? 'AWS is still updating it' : undefined;
    const why = compared ? (busy ?? whyNotPutBack(compared, order.value, context)) : 'it no longer exists';
    return why ? [`${fieldId(order)}: ${why}`] : [];
  });
}

function removedGroups({ memory, cluster }: PlanInput, view: Side): GroupConfig[] {
  const isGone = ({ nodegroupName }: GroupConfig): boolean => !view.groups?.has(nodegroupName);
  const gone = (memory?.aws.nodeGroups ?? [])
    .filter(isGone)
    .map((group) =>
      groupForSpec(group, !!cluster.managedTemplateId && group.launchTemplate?.id === cluster.managedTemplateId),
    );
  return [...(memory?.removed ?? []).filter(isGone), ...gone].slice(-MAX_REMOVED);
}

function contextOf(input: PlanInput, outlook: Outlook, calls: Calls): Context {
  const { cluster, aws, policy, memory, now, orders = [] } = input;
  const remembered = Object.values(memory?.fields ?? {}).filter(({ timeline }) => timeline);
  const mentioned = [
    ...[...calls.values(), ...remembered].map(({ ref }) => ref),
    ...orders,
    ...(input.mentioned ?? []),
  ];
  const models = modelsFor(input.rancherVersion);
  const comparison = compare(input, outlook, models[0], mentioned);
  // An update that began minutes ago and is new to us shows a gap in our reads.
  const missed = aws.updates?.some(
    ({ id, createdAt = now }) => memory && !memory.updates.active.includes(id) && now - createdAt > TIMES.readGap,
  );
  const facts = factsOf(cluster, aws);
  const block = notReady(cluster, aws) ?? input.block ?? (isDryRun(policy, facts) ? { reason: 'dry-run' } : undefined);
  return {
    ...input,
    hadReadGap: input.hadReadGap || missed,
    block,
    withheld: block && blockText(block),
    comparison,
    ordered: groupedBy(orders, fieldId),
    removed: removedGroups(input, comparison.aheadView),
    models,
    rulings: rulingsFor(policy, facts),
    awsBusy: isBusy(aws),
  };
}

/** Makes a case for each field in which something has happened. Any other field gets one when a later step asks. */
function casesOf(calls: Calls, events: AwsEvent[], context: Context): [Map<string, Case>, CaseOf] {
  const { comparison, memory, ordered } = context;
  const cases = new Map<string, Case>();
  const add = (compared: FieldComparison): void => {
    // Whether a group exists is compared before its fields.
    const exists = cases.get(fieldId({ field: 'nodeGroups.exists', nodeGroup: compared.nodeGroup }));
    const createdByRancher = compared.isNew && wasCreatedByRancher(exists, compared);
    const evidence = { calls: [], reads: [], ...calls.get(compared.id), events, createdByRancher };
    cases.set(compared.id, caseOf(attribute(compared, evidence, context), context));
  };
  for (const compared of comparison.comparisons) {
    const { id } = compared;
    if (calls.has(id) || ordered.has(id) || memory?.fields[id] || !isQuiet(compared, context)) add(compared);
  }
  const find: CaseOf = (ref) => {
    const id = fieldId(ref);
    const compared = cases.has(id) ? undefined : comparisonAt(comparison, id);
    if (compared) add(compared);
    return cases.get(id);
  };
  return [cases, find];
}

/** Decides each field alone, and then the fields that depend on each other. */
function decideAll(cases: Case[], find: CaseOf, context: Context): Decisions {
  const decisions: Decisions = new Map();
  for (const of of cases) {
    const verdict = decide(of, context);
    if (verdict) decided(decisions, of, verdict);
  }
  uniteEndpoint(decisions, cases, context);
  blankUpdatingGroups(decisions, cases);
  uniteSizes(decisions, find, context);
  fitDesiredSize(decisions, find);
  flagUnusable(decisions, find, context);
  flagSkew(decisions, find, context);
  breakLoops(decisions, context);
  return decisions;
}

export function plan(input: PlanInput): Plan {
  const { cluster, aws, memory, now } = input;
  const seen = new Set(memory?.events.map((event) => event.id));
  const newEvents = (input.events ?? []).filter(
    ({ id, at }) => now - at < TIMES.staleForm && !seen.has(id) && seen.add(id),
  );
  const outlook = outlookOf(aws, memory, now);
  const calls = gatherCalls(input, outlook, newEvents);
  const context = contextOf(input, outlook, calls);
  const trail = newEvents.filter((event) => !event.read);
  const [byId, find] = casesOf(calls, [...(memory?.events ?? []), ...trail], context);
  const decisions = decideAll([...byId.values()], find, context);

  const { config, unsafe, postponed = false } = safeSpec(decisions, find, context);
  const withheld = context.withheld ?? (unsafe && `no safe patch exists, as ${unsafe}`);
  const cases = [...byId.values()];
  const writes = config !== cluster.config && !withheld;
  const suspended = writes ? suspendedKeys(config, context) : (cluster.suspended?.keys ?? []);
  const draft = { cases, decisions, config, suspended, withheld, postponed };
  const { findings, journal, reported, edits } = notify(draft, context);

  const changes = writes ? specPatch(cluster, config, suspended) : [];
  const refusals = refusalsOf(context);
  const suspect = cases.some((of) => of.suspect);
  const operator = {
    config: storedSpec(cluster),
    status: statusOf(cluster),
    aws,
    model: context.models[0],
  };
  return {
    findings,
    rancherWill: decisions.size > 0 || !memory ? predict(operator) : [],
    patch: suspect || refusals.length > 0 ? [] : guarded(changes, cluster),
    withheld: config === cluster.config ? undefined : withheld,
    readOnly: context.block,
    config,
    suspended,
    postponed,
    comparisons: context.comparison.comparisons,
    journal,
    memory: remember(draft, { reported, edits, newEvents: trail }, context),
    suspect,
    guessesLoss: cases.some(guessesLoss),
    refusals,
  };
}

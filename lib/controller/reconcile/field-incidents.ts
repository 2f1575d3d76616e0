/** Groups a plan's findings into the cluster's incidents, and checks whether each earlier loss is over. Pure. */
import { headline } from '../../alerts/words.ts';
import type { IncidentChange } from '../../core/model/alert.ts';
import { fieldId, FIELDS } from '../../core/model/fields.ts';
import {
  labelOf,
  harmOfFinding,
  isAboutField,
  findingRef,
  type Finding,
  type FieldFinding,
} from '../../core/model/finding.ts';
import { onlyIn } from '../../core/model/harm-words.ts';
import { harmOf, HARMS } from '../../core/model/harm.ts';
import { harmOfIncident, isOver, reduceIncident, type Incident, type PastFinding } from '../../core/model/incident.ts';
import { read, same, sideOf, splitTemplate, type Value } from '../../core/model/values.ts';
import { groupedBy } from '../../core/util/grouped-by.ts';
import { comparisonAt, isMoving } from '../../plan/compare/compare.ts';
import { fateOf } from '../../plan/notify/changes.ts';
import type { Plan } from '../../plan/plan.ts';
import { folded, stillMissing, thoseThatFit } from './overflow.ts';

/** An edit that cannot be taken back stays open for this long at least, so that it reaches someone. */
const NOTICE_TIME = 30 * 60_000;

interface IncidentInput {
  plan: Pick<Plan, 'findings' | 'journal' | 'memory' | 'comparisons' | 'readOnly'>;
  /** The id of this reconcile's alert, if it sends one. */
  id: string;
  now: number;
  muted: boolean;
  /** The record has no memory: it is new, or belonged to another cluster. */
  isFirstRead: boolean;
  entryOf: (finding: Finding) => string | undefined;
}

export interface IncidentUpdate {
  incidents: Incident[];
  /** The findings for the alert. */
  raised: PastFinding[];
  cleared: Finding[];
  news: IncidentChange[];
  /** The incident key of each finding in `raised` and `cleared`. */
  keys: Map<Finding, string>;
}

export function worstFirst<One extends Finding>(findings: One[]): One[] {
  const rank = (finding: Finding): number => HARMS.indexOf(harmOfFinding(finding));
  return findings.toSorted((a, b) => rank(b) - rank(a));
}

/** Whether AWS's new value ends a loss although it is not the lost value, as a newer template version does. */
function fixesForward({ field, aws: lost, rancher: left }: FieldFinding, present: Value): boolean {
  const { kind } = FIELDS[field];
  if (kind === 'template') return (splitTemplate(present).version ?? 0) > (splitTemplate(lost).version ?? 0);
  if (kind !== 'set') return present !== null;
  const [added, removed] = [onlyIn(lost ?? [], left), onlyIn(left, lost ?? [])];
  return onlyIn(added, present).length === 0 && onlyIn(removed, present).length === removed.length;
}

/** The finding with the present values, or a sentence that says why it is over. */
function refreshed(
  event: PastFinding,
  { reported, since }: Incident,
  { plan, isFirstRead, now }: IncidentInput,
): PastFinding | string {
  if (isFirstRead && !plan.journal.raised.includes(event)) return 'Another cluster has taken the place of this one.';
  const [inAws, inRancher] = [sideOf(plan.memory.aws), sideOf(plan.memory.rancher)];
  if (event.field === 'others') return stillMissing(event, inAws) ?? 'Every lost value is back in AWS.';
  if (!isAboutField(event)) return { ...event, readOnly: plan.readOnly?.reason };
  const compared = comparisonAt(plan, fieldId(event));
  const aws = compared ? compared.aws : read(inAws, event);
  if (event.field !== 'nodeGroups.exists' && event.nodeGroup !== undefined && !inAws.groups?.has(event.nodeGroup))
    return 'The node group no longer exists.';
  const updating = (compared && isMoving(compared)) || undefined;
  const rancher = read(inRancher, event) ?? null;
  const hadTimeToNotice = !!reported && now - since > NOTICE_TIME;
  if (event.cause === 'edited-in-rancher' && hadTimeToNotice && !updating)
    return 'The update has ended, and what runs now stays.';
  if (aws === undefined)
    return { ...event, present: event.present && { ...event.present, rancher }, readOnly: plan.readOnly?.reason };
  const lost = event.cause === 'undone';
  const [missing, left] = lost ? [event.aws, event.rancher] : [event.rancher, event.aws];
  if (!updating) {
    if (event.cause === 'edited-in-rancher') return { ...event, present: { aws, rancher } };
    if (same(aws, missing) && event.revertsEditAt) return "The edit's value is back in AWS.";
    if (same(aws, missing)) return lost ? 'The lost value is back in AWS.' : 'The update has succeeded since.';
    if (!same(aws, left) && (!lost || fixesForward(event, aws))) return 'It has been changed in AWS again since.';
  }
  const present = { aws, rancher, updating };
  const replaced = lost && !same(aws, missing) && !same(aws, left);
  const harm = replaced ? harmOf(event, event.aws, aws).harm : event.harm;
  // User data is not stored, and Rancher deletes the template version that has it once the operator is idle.
  const cannotUndo = event.field === 'nodeGroups.userData' && !!event.entry && event.aws !== null;
  const undo = cannotUndo ? undefined : event.undo;
  return {
    ...event,
    present,
    undo,
    readOnly: plan.readOnly?.reason,
    harm,
    fate: lost ? fateOf(event, aws) : undefined,
  };
}

/** The finding for an all-clear. `risk` is the harm with which it was alerted. */
export function ending(event: Finding, reason: string): Finding {
  const { source, rule, aws, rancher, cause, moved } = event;
  const about = { ...findingRef(event), source, rule, aws, rancher, cause, moved };
  return { ...about, action: 'leave', drift: false, risk: harmOfFinding(event), reason };
}

function labelsOf({ standing, events }: Incident): string[] {
  return [...Object.keys(standing), ...events.map(labelOf)];
}

/** Adds each finding to the incident that has its field, or else to a new incident. */
function withFindings(open: Incident[], standing: Map<string, Finding>, input: IncidentInput): Incident[] {
  const { plan, id, now } = input;
  const fresh: Incident = { key: id, since: now, standing: {}, events: [] };
  const incidents = [...open.map((one) => ({ ...one, standing: { ...one.standing } })), fresh];
  const holders = new Map(incidents.toReversed().flatMap((one) => labelsOf(one).map((label) => [label, one] as const)));
  const holderOf = (label: string): Incident => holders.get(label) ?? fresh;
  for (const [label, finding] of standing) holderOf(label).standing[label] = harmOfFinding(finding);
  const happened = plan.journal.raised.filter((one) => needsPerson(one) && standing.get(labelOf(one)) !== one);
  const topicOf = (finding: Finding): string => `${finding.cause} ${labelOf(finding)}`;
  for (const [holder, findings] of groupedBy(happened, (one) => holderOf(labelOf(one)))) {
    const latest = new Map(findings.map((one) => [topicOf(one), one]));
    holder.events = [
      ...holder.events.filter((one) => !latest.has(topicOf(one))),
      ...findings.filter((one) => latest.get(topicOf(one)) === one),
    ];
  }
  if (isOver(fresh)) return incidents.slice(0, -1);
  // A finding that is not raised now was silenced by the policy, or alerted before records held incidents.
  const raised = new Set(plan.journal.raised.map(labelOf));
  const quiet = Object.keys(fresh.standing).filter((label) => !raised.has(label));
  fresh.alertPending = quiet.some((label) => !plan.memory.fields[label]?.reported?.alerted) || undefined;
  const inherited =
    !fresh.alertPending && fresh.events.length === 0 && quiet.length === Object.keys(fresh.standing).length;
  if (inherited) fresh.reported = { harm: harmOfIncident(fresh), alert: id };
  return incidents;
}

function needsPerson({ outcome }: Finding): boolean {
  return outcome === 'needs-person' || outcome === 'lost';
}

export function updateIncidents(open: Incident[], input: IncidentInput): IncidentUpdate {
  const { plan, id, muted } = input;
  const { journal, memory } = plan;
  const unsettled = plan.findings.filter(({ outcome, cause }) => outcome === 'needs-person' && cause !== 'undone');
  const silenced = new Set(journal.silenced.map(labelOf));
  const alertable = unsettled.filter((finding) => !silenced.has(labelOf(finding)));
  const standing = new Map(alertable.map((finding) => [labelOf(finding), finding]));
  const raised: PastFinding[] = muted ? [] : [...journal.raised];
  const result: IncidentUpdate = { incidents: [], raised, cleared: [], news: [], keys: new Map() };
  const all = withFindings(open, standing, input);
  const fitting = thoseThatFit(worstFirst(all.flatMap(({ events }) => events).toReversed()));

  for (const before of all) {
    const labels = new Set(labelsOf(before));
    const own = (finding: Finding): boolean => labels.has(labelOf(finding));
    const cleared = journal.cleared.filter(own);
    const events: PastFinding[] = [];
    const others: PastFinding[] = [];
    for (const event of before.events) {
      const now = refreshed(event, before, input);
      if (typeof now !== 'string')
        (fitting.has(event) ? events : others).push({ ...now, entry: event.entry ?? input.entryOf(event) });
      else if (!journal.raised.includes(event)) cleared.push(ending(event, now));
    }
    events.push(...folded(others));
    // While a loss waits for its CloudTrail event, its field has no finding, but the incident is not over.
    const stands = (label: string): boolean =>
      standing.has(label) || (!silenced.has(label) && memory.fields[label]?.reported?.outcome === 'needs-person');
    const left = Object.entries(before.standing).filter(([label]) => stands(label));
    const findings = worstFirst([...events, ...left.flatMap(([label]) => standing.get(label) ?? [])]);
    const found = journal.raised.filter((finding) => needsPerson(finding) && own(finding));
    const present = { ...before, standing: Object.fromEntries(left), events };
    const change = { raised: found.length > 0, cleared: cleared.length > 0, muted };
    const { incident, news, overdue } = reduceIncident(present, change, id);
    if (incident) result.incidents.push(incident);
    if (!news) continue;
    const foundLabels = new Set(found.map(labelOf));
    const late = overdue ? findings.filter((one) => !foundLabels.has(labelOf(one))) : [];
    result.news.push({ ...news, title: findings[0] && headline(findings[0]) });
    result.raised.push(...late);
    if (before.reported) result.cleared.push(...cleared);
    for (const finding of [...found, ...late, ...cleared]) result.keys.set(finding, news.key);
  }
  // These were alerted before records held incidents.
  const held = new Set(open.flatMap((one) => Object.keys(one.standing)));
  const withoutIncident = journal.cleared.filter((one) => !held.has(labelOf(one)));
  return { ...result, cleared: [...new Set([...result.cleared, ...withoutIncident])] };
}

/** The fleet as the store has it. This is the JSON of `status`, so keys are only ever added. */
import { problemWords } from '../../alerts/problem-words.ts';
import { shownProtection, type ShownProtection } from '../../alerts/protection-words.ts';
import { policyInForce } from '../../controller/reconcile/batch-context.ts';
import { published, toFindCause, type AlertFinding, type NextStep } from '../../core/model/alert.ts';
import { accountOf } from '../../core/model/arn.ts';
import type { GateState } from '../../core/model/gate.ts';
import { worseFirst, worstOf, type Harm } from '../../core/model/harm.ts';
import { harmOfProtection } from '../../core/model/protection.ts';
import type { Call } from '../../core/model/types.ts';
import { serviceState, storedProtection, SWEEP_IS_LATE } from '../../core/records/protection.ts';
import {
  ALL_CLUSTERS,
  inForceFor,
  knowsOfGate,
  openProblem,
  type ClusterRecord,
  type FleetRecord,
  type Heartbeat,
} from '../../core/records/records.ts';
import { andMore, timestamp } from '../../core/util/text.ts';
import { usesGate } from '../../policy/gate.ts';
import {
  filedFindings,
  isLoss,
  openFindings,
  openIncidents,
  type OpenFinding,
  type OpenIncident,
} from './incidents.ts';
import { shownHold, type ShownPauseOrMute } from './pause-mute.ts';
import { protectionCounts, type ProtectionCounts } from './protection.ts';
import { protectionMark, worstFirst, type Mark, type ShownState } from './states.ts';

export interface ClusterStatus extends ShownProtection {
  id: string;
  name: string;
  /** Its name in Rancher. */
  displayName?: string;
  account?: string;
  region?: string;
  /** An open loss is `waiting` here. Reports show it as `lost`. */
  state: ShownState;
  /** The worst of what is open, and of having no protection. */
  harm?: Harm;
  incidents: OpenIncident[];
  /** What is still open, the most harmful first. */
  findings: OpenFinding[];
  /** What to do about the cluster as a whole: it cannot be reconciled. */
  next: NextStep[];
  /** For a cluster that cannot be reconciled: when that began, and so how old its values are. */
  valuesAsOf?: string;
  rancherWill: Call[];
  /** Set if the gate concerns the cluster. The finding with the field `gate` says what is missing. */
  gate?: GateState;
  /** Behind the gate: the edits that are on their way into AWS, and need nobody. */
  applying?: AlertFinding[];
  dryRun?: boolean;
  pause?: ShownPauseOrMute;
  mute?: ShownPauseOrMute;
  trouble?: { since: string; message: string };
  skipped?: string;
}

export interface FleetStatus {
  time: string;
  /** Null before the first sweep. */
  lastSweep: { time: string; ageSeconds: number } | null;
  dryRun: boolean;
  /** The worst of the clusters and the problems. An old last sweep is a warning. */
  harm?: Harm;
  protection: ProtectionCounts;
  /** Why no import is gated, where that is no fault: the policy opts out, or the manifest was never applied. */
  ungated?: 'policy' | 'manifest';
  /** Of the whole fleet. */
  pause?: ShownPauseOrMute;
  mute?: ShownPauseOrMute;
  problems: { name: string; key: string; since: string; harm: Harm; message: string; next: NextStep[] }[];
  clusters: ClusterStatus[];
}

export interface StoredFleet {
  records: ClusterRecord[];
  fleet: FleetRecord;
  heartbeat: Heartbeat | undefined;
}

export function isLate(lastSweep: FleetStatus['lastSweep']): boolean {
  return !!lastSweep && lastSweep.ageSeconds * 1000 > SWEEP_IS_LATE;
}

/** A loss always needs a decision. Drift does not if we cannot patch it, or if the policy ignores the field. */
function needsDecision({ outcome, withheld, source, cause, gated }: OpenFinding): boolean {
  return cause === 'undone' || (outcome === 'needs-person' && !withheld && (source !== 'none' || !!gated));
}

function applyingOf({ summary }: ClusterRecord): AlertFinding[] | undefined {
  const edits = summary?.findings.filter(({ gated, outcome }) => gated && !outcome) ?? [];
  return edits.length > 0 ? edits.map(published) : undefined;
}

function stateOf(record: ClusterRecord, findings: OpenFinding[], paused: boolean, rancherIsDown: boolean): ShownState {
  const { lastFailure, summary } = record;
  // A finding about the gate itself is not drift, and needs no decision.
  const open = findings.filter(({ cause }) => cause !== 'gate');
  if (lastFailure || rancherIsDown) return 'unreachable';
  if (open.some(needsDecision)) return 'waiting';
  if (paused) return 'paused';
  if (open.length > 0) return 'drifted';
  if (!summary || summary.skipped) return 'skipped';
  return summary.updating || applyingOf(record) ? 'updating' : 'in-sync';
}

function worstIfAny(harms: (Harm | undefined)[]): Harm | undefined {
  const known = harms.filter((harm) => harm !== undefined);
  return known.length > 0 ? worstOf(known) : undefined;
}

function clusterStatus(
  record: ClusterRecord,
  { fleet, heartbeat }: StoredFleet,
  flags: string[],
  now: number,
): ClusterStatus {
  const { id, identity, summary, lastFailure } = record;
  const filed = filedFindings(record);
  const [findings, incidents] = [openFindings(record, flags, filed), openIncidents(record, flags, filed)];
  const pause = inForceFor(fleet.pauses, id, now);
  const outages = [lastFailure?.since, openProblem(fleet, 'rancher')?.since].filter((since) => since !== undefined);
  const protection = storedProtection(record, fleet, serviceState(fleet, heartbeat, now), now);
  const unreachable = outages.length > 0;
  return {
    id,
    name: identity?.name ?? id,
    displayName: identity?.displayName,
    account: accountOf(identity?.arn),
    region: identity?.region,
    ...shownProtection(protection, id, flags),
    state: stateOf(record, findings, !!pause, !!openProblem(fleet, 'rancher')),
    harm: worstIfAny([
      ...[...findings, ...incidents].map(({ harm }) => harm),
      unreachable ? 'warning' : undefined,
      harmOfProtection(protection),
    ]),
    incidents,
    findings,
    next: unreachable ? [toFindCause(flags)] : [],
    valuesAsOf: unreachable ? timestamp(Math.min(...outages)) : undefined,
    rancherWill: summary?.rancherWill ?? [],
    gate: summary?.gate,
    applying: applyingOf(record),
    dryRun: summary?.dryRun,
    pause: shownHold(pause),
    mute: shownHold(inForceFor(fleet.mutes, id, now)),
    trouble: lastFailure && { since: timestamp(lastFailure.since), message: lastFailure.message },
    skipped: summary || lastFailure ? summary?.skipped : 'its first reconcile has not ended',
  };
}

function problemsOf({ incidents = [] }: FleetRecord, flags: string[]): FleetStatus['problems'] {
  return incidents.flatMap(({ key, since, problem }) => {
    if (!problem) return [];
    const { title, text, next } = problemWords(problem, key, flags);
    const message = [`${title}.`, ...text].join(' ');
    return { name: problem.name, key, since: timestamp(since), harm: problem.harm, message, next };
  });
}

function whyUngated(records: ClusterRecord[], fleet: FleetRecord): FleetStatus['ungated'] {
  if (!records.some(({ memory }) => memory?.rancher.imported)) return undefined;
  if (!usesGate(policyInForce(undefined, fleet).policy)) return 'policy';
  return knowsOfGate(fleet) ? undefined : 'manifest';
}

export function fleetStatus(stored: StoredFleet, flags: string[], now: number): FleetStatus {
  const { records, fleet, heartbeat } = stored;
  const present = records.filter(({ goneAt }) => goneAt === undefined);
  const clusters = present.map((record) => clusterStatus(record, stored, flags, now));
  const problems = problemsOf(fleet, flags);
  const ageSeconds = Math.max(0, Math.round((now - (heartbeat?.at ?? now)) / 1000));
  const lastSweep = heartbeat ? { time: timestamp(heartbeat.at), ageSeconds } : null;
  const harms = [...clusters.map(({ harm }) => harm), ...problems.map(({ harm }) => harm)];
  return {
    time: timestamp(now),
    lastSweep,
    dryRun: heartbeat?.dryRun ?? false,
    harm: worstIfAny([...harms, isLate(lastSweep) ? 'warning' : undefined]),
    protection: protectionCounts(clusters),
    ungated: whyUngated(present, fleet),
    pause: shownHold(inForceFor(fleet.pauses, ALL_CLUSTERS, now)),
    mute: shownHold(inForceFor(fleet.mutes, ALL_CLUSTERS, now)),
    problems,
    clusters: worstFirst(clusters, shownState),
  };
}

export function shownState({ state, findings }: ClusterStatus): ShownState {
  return state === 'waiting' && findings.some(isLoss) ? 'lost' : state;
}

/** Its state, and then every other label that applies to it. */
export function marksOf(cluster: ClusterStatus): [ShownState, ...Mark[]] {
  const { findings, pause, mute, dryRun } = cluster;
  const state = shownState(cluster);
  const drifted = state === 'paused' && findings.some(({ cause }) => cause !== 'gate');
  const others = [
    findings.some(isLoss) && 'lost',
    drifted && 'drifted',
    pause && 'paused',
    mute && 'muted',
    dryRun && 'dry-run',
    protectionMark(cluster),
  ] as const;
  return [state, ...others.flatMap((mark) => (mark && mark !== state ? mark : []))];
}

/** The worst that is open about its fields, with the steps for it. */
export function worstOpen({
  findings,
  incidents,
}: ClusterStatus): Pick<OpenIncident, 'harm' | 'title' | 'next'> | undefined {
  const [finding] = findings;
  const incident = incidents.find(({ fields }) => fields.length > 0);
  if (!finding || (incident && worseFirst(incident.harm, finding.harm) < 0)) return incident;
  const { next } = incidents.find(({ key }) => key === finding.incident) ?? finding;
  return { harm: finding.harm, title: andMore(finding.title, findings.length), next };
}

/** Something is open in it, or it cannot be read. */
export function hasOpen({ findings, incidents, trouble }: ClusterStatus): boolean {
  return findings.length + incidents.length > 0 || !!trouble;
}

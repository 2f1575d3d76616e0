/** The problems that a sweep finds. Each is critical if it ends a cluster's protection, and otherwise a warning. Pure. */
import type { TokenExpiry } from '../../clients/rancher/api.ts';
import type { InstalledFence } from '../../core/model/gate.ts';
import { worstOf, type Harm } from '../../core/model/harm.ts';
import type { Problem, ProblemName } from '../../core/model/incident.ts';
import { harmOfProtection, type ServiceState } from '../../core/model/protection.ts';
import { digest } from '../../core/model/values.ts';
import { fenceOf, isPatchRefused, storedProtection } from '../../core/records/protection.ts';
import {
  knowsOfGate,
  openProblem,
  type ClusterRecord,
  type FleetRecord,
  type PatchRefusal,
} from '../../core/records/records.ts';
import { messageOf, RANCHER } from '../../core/util/errors.ts';
import { clip, timestamp } from '../../core/util/text.ts';
import { FAULTS, missingForAll } from '../../plan/gate/status.ts';
import { requiresGate, usesGate } from '../../policy/gate.ts';
import { parsePolicy, policyInForce } from '../reconcile/batch-context.ts';
import { isPermanent, ALERT_AFTER } from '../reconcile/failure.ts';
import { clusterOf } from '../reconcile/next-record.ts';
import type { ListedCluster } from '../schedule/list-clusters.ts';

export const TOKEN_WARNING = 14 * 86_400_000;
const MOST_NAMED = 10;
const MOST_MISTAKES = 20;
/** If more clusters than this each fail for a cause of their own, they are alerted as one problem. */
const MOST_CAUSES = 5;
/** After Rancher is back, each cluster needs a reconcile before its failure clears. */
const TIME_TO_RECOVER = 90_000;

/** A key is undefined if this sweep did not read it, or the read failed. */
export interface RancherReading {
  clusters: ListedCluster[];
  version?: { value: string | undefined };
  expiry?: { value: TokenExpiry | undefined };
  fence?: InstalledFence;
  refusal?: { value: PatchRefusal | undefined };
}

export interface Observed {
  now: number;
  /** The records of the clusters that have not been removed from Rancher. */
  records: ClusterRecord[];
  policy: { text: string | undefined; deployed?: true } | { error: unknown };
  rancher: RancherReading | { error: unknown };
  /** Whether a worker has stored the heartbeat that the last sweep asked for. Undefined if it asked for none. */
  answered?: boolean;
}

/** `fleet` is the fleet record with what this sweep has read, and `before` is the one without. */
interface Context extends Observed {
  fleet: FleetRecord;
  before: FleetRecord;
}

function openProblems({ before }: Context, ...names: ProblemName[]): Problem[] {
  return (before.incidents ?? []).flatMap(({ problem }) => (problem && names.includes(problem.name) ? problem : []));
}

function harmTo(records: ClusterRecord[], { fleet, now }: Context, outage?: ServiceState['outage']): Harm {
  const service = { outage, fence: fenceOf(fleet) };
  const harms = records.map((record) => harmOfProtection(storedProtection(record, fleet, service, now)) ?? 'warning');
  // Before the first reconcile, assume that something is at risk.
  return records.length === 0 ? 'critical' : worstOf(['warning', ...harms]);
}

function affecting(records: ClusterRecord[]): Problem['affected'] {
  return { clusters: records.slice(0, MOST_NAMED).map(clusterOf), count: records.length };
}

function ofError(error: unknown): Pick<Problem, 'details' | 'alertAfter'> {
  return { details: [clip(messageOf(error), 2000)], alertAfter: isPermanent(error) ? 0 : ALERT_AFTER };
}

function policyProblems(context: Context): Problem[] {
  const { policy, fleet, records } = context;
  const hasNone = fleet.lastGoodPolicy === undefined;
  const harm = hasNone ? harmTo(records, context) : 'warning';
  const meanwhile = hasNone ? 'Nothing is written until it is fixed.' : 'The last good one stays in force.';
  if ('error' in policy) {
    const { details, alertAfter } = ofError(policy.error);
    return [
      { name: 'policy-access', harm, alertAfter, details: [meanwhile, ...details] },
      ...openProblems(context, 'policy'),
    ];
  }
  const parsed = parsePolicy(policy.text);
  if (!('mistakes' in parsed)) return [];
  const details = [meanwhile, ...parsed.mistakes.slice(0, MOST_MISTAKES)];
  return [{ name: 'policy', harm, details, about: digest(policy.text ?? ''), deployed: policy.deployed }];
}

function tokenProblems({ expiry }: RancherReading, context: Context): Problem[] {
  if (!expiry) return openProblems(context, 'token');
  const { at = Infinity, inactiveUser } = expiry.value ?? {};
  if (at - context.now > TOKEN_WARNING) return [];
  return [{ name: 'token', cause: inactiveUser, harm: 'warning', details: [], about: timestamp(at) }];
}

function gateProblems({ fence, clusters }: RancherReading, context: Context): Problem[] {
  const { fleet, before, records } = context;
  if (!fence) return openProblems(context, 'gate');
  const { policy } = policyInForce(undefined, fleet);
  const imports = clusters.some(({ imported }) => imported);
  // A gate that was never installed is a problem only if the policy requires it. If we lack the rights to see it, it
  // may be installed.
  const mayBeThere = !!fence.mark || knowsOfGate(before) || (imports && fence.fault === 'rights');
  const required = imports && requiresGate(policy);
  const missing = imports ? missingForAll(fleet.rancherVersion, fence.fault) : fence.fault && FAULTS[fence.fault];
  if (!missing || !(required || (usesGate(policy) && mayBeThere))) return [];
  const wasFenced = ({ summary }: ClusterRecord): boolean => !!summary?.coverage && !summary.coverage.ungated;
  const ended =
    openProblem(before, 'gate')?.problem?.harm === 'critical' ||
    records.some(wasFenced) ||
    (imports && !!before.fence && !before.fenceFault);
  return [
    {
      name: 'gate',
      harm: fence.isGone && ended ? 'critical' : 'warning',
      details: [`The gate cannot be used, as ${missing}.`],
      about: digest(missing),
      acceptable: (!fence.mark && !required && fence.fault === 'policies') || undefined,
    },
  ];
}

function patchProblems(context: Context): Problem[] {
  const { fleet, records } = context;
  const { message } = fleet.patchRefusal ?? {};
  const refused = records.filter((record) => isPatchRefused(record, fleet));
  if (!message && refused.length === 0) return [];
  const details = [message ?? 'It accepts a patch that changes nothing, so suspect a webhook or an admission policy.'];
  return [
    {
      name: 'patch',
      harm: harmTo(refused, context),
      details,
      affected: affecting(refused),
      acceptable: !message || undefined,
    },
  ];
}

function workerProblems(context: Context): Problem[] {
  if (context.answered !== false) return context.answered ? [] : openProblems(context, 'workers');
  const details = ["They may not be invoked, or may not write to the table. Read the reconcile function's log."];
  return [
    { name: 'workers', harm: harmTo(context.records, context, 'workers-late'), details, alertAfter: ALERT_AFTER },
  ];
}

/** The ids that are missing from Rancher's list, but may only be hidden from us. */
export function unlistedIds({ clusters }: RancherReading, records: ClusterRecord[], before: FleetRecord): string[] {
  const listed = new Set(clusters.map(({ id }) => id));
  const known = new Set(before.unlisted);
  const absent = records.filter(({ id }) => !listed.has(id));
  // One that was being deleted has left as expected.
  const sudden = new Set(absent.filter(({ summary }) => !summary?.skipped));
  const allAtOnce = listed.size === 0 && sudden.size > 1;
  const isHidden = ({ lastFailure }: ClusterRecord): boolean =>
    !!lastFailure?.permanent && lastFailure.cause === RANCHER;
  return absent
    .filter((one) => known.has(one.id) || isHidden(one) || (allAtOnce && sudden.has(one)))
    .map(({ id }) => id);
}

function failingProblems(records: ClusterRecord[], context: Context): Problem[] {
  const open = new Set(openProblems(context, 'clusters').map(({ cause }) => cause));
  const alone = records.filter(({ lastFailure }) => lastFailure && lastFailure.cause === undefined).length;
  const byCause = new Map<string, ClusterRecord[]>();
  for (const record of records) {
    const { lastFailure, id } = record;
    if (!lastFailure) continue;
    const cause = lastFailure.cause ?? (open.has(id) || (alone <= MOST_CAUSES && !open.has('')) ? id : '');
    const isDue = lastFailure.permanent || context.now - lastFailure.since >= ALERT_AFTER;
    // Clusters recover one by one, so an open problem lasts while any has its cause.
    if (!isDue && !open.has(cause)) continue;
    const some = byCause.get(cause) ?? [];
    some.push(record);
    byCause.set(cause, some);
  }
  return [...byCause].map(([cause, some]) => ({
    name: 'clusters',
    cause,
    harm: harmTo(some, context),
    details: [some[0]?.lastFailure?.message ?? ''],
    alertAfter: cause === RANCHER ? TIME_TO_RECOVER : undefined,
    affected: affecting(some),
  }));
}

export function problemsOf(context: Context): Problem[] {
  const { rancher, records, fleet } = context;
  const outsideRancher = [
    ...openProblems(context, 'fleet-record'),
    ...policyProblems(context),
    ...workerProblems(context),
  ];
  if ('error' in rancher) {
    const harm = harmTo(records, context, 'rancher-unreachable');
    const unknown = openProblems(context, 'token', 'gate', 'patch', 'not-listed', 'clusters');
    const rest = unknown.filter((one) => one.cause !== RANCHER || openProblem(fleet, 'clusters', RANCHER)?.reported);
    return [...outsideRancher, { name: 'rancher', harm, ...ofError(rancher.error) }, ...rest];
  }
  const unlisted = new Set(fleet.unlisted);
  const [missing, listed] = [
    records.filter(({ id }) => unlisted.has(id)),
    records.filter(({ id }) => !unlisted.has(id)),
  ];
  const notListed: Problem = { name: 'not-listed', harm: 'critical', details: [], acceptable: true };
  return [
    ...outsideRancher,
    ...(missing.length > 0 ? [{ ...notListed, affected: affecting(missing) }] : []),
    ...tokenProblems(rancher, context),
    ...gateProblems(rancher, context),
    ...patchProblems(context),
    ...failingProblems(listed, context),
  ];
}

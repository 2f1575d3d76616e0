/** What needs a person, in a cluster or in the fleet, and the one rule for when that is alerted. Pure. */
import { z } from 'zod';
import { alertCluster, type IncidentChange } from './alert.ts';
import { harmOfFinding } from './finding.ts';
import { isAtLeast, worstOf, HARMS, type Harm } from './harm.ts';
import { findingWith, flag, number, text, texts } from './schemas.ts';

export const PROBLEM_NAMES = [
  'rancher',
  'token',
  'not-listed',
  'patch',
  'clusters',
  'gate',
  'policy',
  'policy-access',
  'fleet-record',
  'workers',
] as const;

export type ProblemName = (typeof PROBLEM_NAMES)[number];

/** Something that is wrong with the service or the fleet, and not with a field. */
const problemSchema = z.object({
  name: z.enum(PROBLEM_NAMES),
  /** Tells several of one name apart: what has failed, or the id of the one cluster that it concerns. */
  cause: text.optional(),
  /** `critical` if it has ended the protection of some cluster. */
  harm: z.enum(HARMS),
  /** Error messages. */
  details: texts,
  /** It is alerted again when this changes. */
  about: text.optional(),
  /** It is alerted only once it has lasted this long. */
  alertAfter: number.optional(),
  /** `ack` can end it, as a sweep may never see it end. */
  acceptable: flag.optional(),
  /** It is about a policy that only a deploy can change. */
  deployed: flag.optional(),
  /** The first few, and the number of all. */
  affected: z.object({ clusters: z.array(alertCluster), count: number }).optional(),
});
export type Problem = z.infer<typeof problemSchema>;

/** A loss, a failed update, or an edit that was reverted or cannot be taken back. No later plan finds it again. */
const pastFinding = findingWith({
  entry: text.optional(),
  /** The findings that it stands for, which did not fit into the record. */
  others: texts.optional(),
});
export type PastFinding = z.infer<typeof pastFinding>;

/** The findings that one reconcile raised, with any later one about the same fields; or one problem. */
export const incidentSchema = z.object({
  key: text,
  since: number,
  /** By field id: the harm of each finding that every plan finds again until it is settled. */
  standing: z.record(text, z.enum(HARMS)),
  events: z.array(pastFinding),
  problem: problemSchema.optional(),
  /** The harm and the id of its latest alert. Undefined while a mute has kept it silent. */
  reported: z.object({ harm: z.enum(HARMS), alert: text }).optional(),
  /** An alert about it is overdue, as after a mute. */
  alertPending: flag.optional(),
});
export type Incident = z.infer<typeof incidentSchema>;

export function harmOfIncident({ standing, events, problem }: Incident): Harm {
  return worstOf([...Object.values(standing), ...events.map(harmOfFinding), ...(problem ? [problem.harm] : [])]);
}

export function isOver({ standing, events, problem }: Incident): boolean {
  return !problem && events.length + Object.keys(standing).length === 0;
}

/** How the present findings of an incident differ from those that were alerted. */
interface FindingChanges {
  /** One of them is new. */
  raised?: boolean;
  /** One of them has ended. */
  cleared?: boolean;
  /** No new alert may be sent for now. */
  muted?: boolean;
}

interface Reduced {
  /** Undefined once it is over. */
  incident: Incident | undefined;
  /** Set if an alert is due. */
  news?: IncidentChange;
  /** That alert must also include findings that are not new. */
  overdue: boolean;
}

/**
 * Takes an open incident that holds its present findings. It is alerted when it opens, gets a new finding or changes
 * its harm, and when it ends. `alert` is the id that such an alert would have.
 */
export function reduceIncident(present: Incident, { raised, cleared, muted }: FindingChanges, alert: string): Reduced {
  const { key, reported } = present;
  const [harm, over] = [harmOfIncident(present), isOver(present)];
  const worse = !!reported && !isAtLeast(reported.harm, harm);
  const pressing = !!raised || (!over && (!!present.alertPending || worse));
  // Even during a mute, whoever was paged is alerted that it is over, or less bad.
  const relieved = !!reported && !worse && (over || harm !== reported.harm || (!muted && !!cleared));
  const alerts = (pressing && !muted) || relieved;
  const alertPending = (pressing && muted) || undefined;
  return {
    incident: over ? undefined : { ...present, reported: alerts ? { harm, alert } : reported, alertPending },
    news: alerts
      ? { key, state: over ? 'ended' : reported ? 'changed' : 'opened', harm, was: reported?.harm }
      : undefined,
    overdue: pressing && !muted && (present.alertPending ?? !raised),
  };
}

/** For an incident that no record stores, such as a pause or an alarm. `was` is the harm of its last alert. */
function unstoredChange(key: string, standing: Incident['standing'], was: Harm | undefined): IncidentChange[] {
  const incident = { key, since: 0, standing, events: [], reported: was && { harm: was, alert: '' } };
  const { news } = reduceIncident(incident, { raised: true }, '');
  return news ? [news] : [];
}

export function opening(key: string, harm: Harm, was?: Harm): IncidentChange[] {
  return unstoredChange(key, { [key]: harm }, was);
}

export function closing(key: string, was: Harm | undefined): IncidentChange[] {
  return unstoredChange(key, {}, was);
}

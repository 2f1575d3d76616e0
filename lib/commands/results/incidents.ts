/** A cluster's open incidents, as `status` and `check` show them. This is JSON, so keys are only ever added. */
import { incidentSteps, stepsFor, type Addressee, type Filed } from '../../alerts/steps.ts';
import { headline } from '../../alerts/words.ts';
import { worstFirst } from '../../controller/reconcile/field-incidents.ts';
import { published, type AlertFinding, type NextStep } from '../../core/model/alert.ts';
import { labelOf, harmOfFinding, isWrite, type Finding } from '../../core/model/finding.ts';
import { worseFirst, type Harm } from '../../core/model/harm.ts';
import { harmOfIncident, isOver } from '../../core/model/incident.ts';
import type { ClusterRecord } from '../../core/records/records.ts';
import { timestamp } from '../../core/util/text.ts';

export interface OpenIncident {
  key: string;
  since: string;
  harm: Harm;
  /** Its worst finding. */
  title: string;
  /** The labels of its findings, worst first. */
  fields: string[];
  /** The fix for its worst finding comes first. */
  next: NextStep[];
  /** The same of its losses alone, if it has any. */
  loss?: Pick<OpenIncident, 'harm' | 'title' | 'fields' | 'next'>;
}

export type OpenFinding = AlertFinding & { title: string; next: NextStep[] };

/** Rancher has undone a change, or may have. */
export function isLoss({ cause }: Pick<Finding, 'cause'>): boolean {
  return cause === 'undone';
}

/** Drift that the last reconcile did not end with its patch, or anything else that needs a person. */
function isOpen(finding: Finding): boolean {
  const fixed = finding.outcome === 'protected' || (isWrite(finding) && !finding.withheld);
  return finding.outcome === 'needs-person' || (finding.drift && !fixed);
}

/** The most harmful first, and among equals a loss. */
export function filedFindings({ summary, incidents = [] }: ClusterRecord): Filed[] {
  const keyOf = (finding: Finding): string | undefined =>
    incidents.find(({ standing }) => Object.hasOwn(standing, labelOf(finding)))?.key;
  const past = incidents.flatMap(({ key, events }) => events.map((event) => ({ ...event, incident: key })));
  const standing = summary?.findings.filter(isOpen).map((finding) => ({ ...finding, incident: keyOf(finding) }));
  return worstFirst([...past, ...(standing ?? [])]);
}

function addressee({ id, identity }: ClusterRecord, flags: string[]): Addressee {
  return { cluster: { id, name: identity?.name ?? id }, flags };
}

export function openFindings(record: ClusterRecord, flags: string[], filed = filedFindings(record)): OpenFinding[] {
  const to = addressee(record, flags);
  return filed.map((one) => Object.assign(published(one), { title: headline(one), next: stepsFor(one, to) }));
}

function lossOf(findings: Filed[], to: Addressee): OpenIncident['loss'] {
  const losses = findings.filter(isLoss);
  const [worst] = losses;
  if (!worst) return undefined;
  const fields = [...new Set(losses.map(labelOf))];
  return { harm: harmOfFinding(worst), title: headline(worst), fields, next: incidentSteps(losses, to) };
}

/** The most harmful first. */
export function openIncidents(record: ClusterRecord, flags: string[], filed = filedFindings(record)): OpenIncident[] {
  const incidents = record.incidents?.filter((one) => !isOver(one)) ?? [];
  const open = incidents.map((incident): OpenIncident => {
    const own = filed.filter((finding) => finding.incident === incident.key);
    const fields = [...new Set([...own.map(labelOf), ...Object.keys(incident.standing)])];
    return {
      key: incident.key,
      since: timestamp(incident.since),
      harm: harmOfIncident(incident),
      title: own[0] ? headline(own[0]) : `${fields[0]} needs a decision`,
      fields,
      next: incidentSteps(own, addressee(record, flags)),
      loss: lossOf(own, addressee(record, flags)),
    };
  });
  return open.toSorted((a, b) => worseFirst(a.harm, b.harm));
}

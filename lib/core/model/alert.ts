/** An alert as data. This is the JSON that SQS and Lambda subscribers get, so keys are only ever added. */
import { z } from 'zod';
import { command } from '../util/text.ts';
import { harmOfFinding, type Finding, type FindingRef, type FindingBody } from './finding.ts';
import type { Harm } from './harm.ts';
import { findingBody, findingRef, flag, harm, outcome, text, texts } from './schemas.ts';

export type AlertFinding = FindingRef &
  Omit<FindingBody, 'undo' | 'risk' | 'drift' | 'readOnly'> & {
    harm: Harm;
    entry?: string;
    incident?: string;
  };

/** A finding as alerts publish it. */
export function published(finding: Finding & { others?: string[] }): AlertFinding {
  const { undo: _undo, risk: _risk, drift: _drift, readOnly: _readOnly, others: _others, ...rest } = finding;
  return Object.assign(rest, { harm: harmOfFinding(finding) });
}

const alertFinding: z.ZodType<AlertFinding> = findingRef.and(
  findingBody
    .omit({ undo: true, risk: true, drift: true, readOnly: true })
    .extend({ harm, entry: text.optional(), incident: text.optional() }),
);

const nextStep = z.object({ text, command: text.optional() });
export type NextStep = z.infer<typeof nextStep>;

export function toFindCause(flags: string[]): NextStep {
  return { text: 'To find the cause', command: command('doctor', ...flags) };
}

/** What an alert does to one incident. */
const incidentChange = z.object({
  key: text,
  state: z.enum(['opened', 'changed', 'ended']),
  /** `info` once it has ended. */
  harm,
  /** Its harm in the alert before, if there was one. */
  was: harm.optional(),
  /** Its worst open finding, where it is about fields. */
  title: text.optional(),
  /** The step for that finding, if this alert includes it. */
  fix: nextStep.optional(),
});
export type IncidentChange = z.infer<typeof incidentChange>;

export const alertCluster = z.object({ id: text, name: text, account: text.optional(), region: text.optional() });

export const alertSchema = z.object({
  version: z.literal(1),
  /** The same if the alert is delivered twice. */
  id: text,
  time: text,
  kind: z.enum(['drift', 'all-clear', 'error', 'policy', 'summary', 'token', 'pause', 'mute', 'test']),
  outcome,
  /** How bad it is for the cluster. */
  harm,
  /** The key of the first of `incidents`. */
  incident: text.optional(),
  /** Those that it opens, changes or ends. That of its first finding comes first. */
  incidents: z.array(incidentChange),
  /** It names one cluster, and stands for all that fail in the same way. */
  shared: flag.optional(),
  /** For an all-clear: the harm of the worst alert that it ends. */
  clears: harm.optional(),
  title: text,
  cluster: alertCluster.optional(),
  /** Paragraphs. */
  text: texts,
  findings: z.array(alertFinding),
  /** Findings that needed a person and no longer do. */
  cleared: z.array(alertFinding),
  /** The one step to take first, if the alert needs a person. */
  fix: nextStep.optional(),
  next: z.array(nextStep),
});
export type Alert = z.infer<typeof alertSchema>;
export type AlertKind = Alert['kind'];

export type Notice = Pick<Alert, 'kind' | 'harm' | 'title' | 'text'> &
  Partial<Pick<Alert, 'cluster' | 'next' | 'clears' | 'shared' | 'incidents'>>;

/** The key of an incident that is not about a field. It needs no storing, as its cause and its start are stored. */
export function incidentKey(owner: string, cause: string, since: number): string {
  return `${owner}.${cause}-${Math.floor(since / 1000).toString(36)}`;
}

/** An alert that is not about a field. */
export function noticeAlert(id: string, time: string, notice: Notice): Alert {
  const { harm, incidents = [] } = notice;
  const outcome = harm === 'info' ? 'protected' : 'needs-person';
  const nothing = { findings: [], cleared: [], next: [] };
  const fix = harm === 'info' ? undefined : notice.next?.[0];
  return { version: 1, id, time, outcome, fix, incident: incidents[0]?.key, incidents, ...nothing, ...notice };
}

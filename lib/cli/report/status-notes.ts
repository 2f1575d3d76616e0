/** What the text and the page of `status` both show: notes, incidents and findings. Nothing here is escaped. */
import type { ShownProtection } from '../../alerts/protection-words.ts';
import { gravestFirst, withCommandsOnce, withStop, type Note, type Sentence } from '../../commands/results/note.ts';
import { holdNote } from '../../commands/results/pause-mute.ts';
import { protectionNote, protectionNotes } from '../../commands/results/protection.ts';
import { isLate, type ClusterStatus, type FleetStatus } from '../../commands/results/status.ts';
import { toFindCause, type NextStep } from '../../core/model/alert.ts';
import { labelOf } from '../../core/model/finding.ts';
import { showValue } from '../../core/model/harm.ts';
import { same } from '../../core/model/values.ts';
import type { PauseOrMuteKind } from '../../core/pause-mute-words.ts';
import { command } from '../../core/util/text.ts';
import { findingCard, notesOf, skippedText, type Card } from './words.ts';

const HOLD_KINDS: PauseOrMuteKind[] = ['pause', 'mute'];

function saysDryRun({ protectionDetail }: ShownProtection): boolean {
  return protectionDetail.reason === 'dry-run';
}

/** Empty if the note about the cluster's protection already says so. */
export function dryRunNotes(cluster: ShownProtection & { dryRun?: boolean }, flags: string[]): Note[] {
  if (!cluster.dryRun || saysDryRun(cluster)) return [];
  const next = [{ text: 'To see the rule that sets `dryRun`', command: command('policy', 'get', ...flags) }];
  return [{ tone: 'info', words: ['The policy makes this cluster a dry run: nothing is written.'], next }];
}

function emptyNote({ lastSweep, problems }: FleetStatus): Note {
  const swept = lastSweep && !problems.some(({ name }) => name === 'rancher');
  const why = swept
    ? 'Rancher has no EKS cluster, or the access that the service has may not see them. One that is imported into ' +
      'Rancher appears here after the next sweep.'
    : 'Clusters appear here once a sweep has read them from Rancher. A stack sweeps every minute, and a state file ' +
      'is filled by `drift-sync sync`.';
  return { tone: 'info', words: [`No cluster is known yet. ${why}`] };
}

export function fleetNotes(status: FleetStatus, flags: string[]): Note[] {
  const { lastSweep, dryRun, problems, clusters } = status;
  const settings = HOLD_KINDS.flatMap((kind) => (status[kind] ? holdNote(kind, status[kind], flags) : []));
  if (dryRun && !clusters.some(saysDryRun)) {
    const words = ['This is a dry run: nothing is written. Set `dryRun: false` in a valid policy to end it.'];
    settings.push({ tone: 'warning', words });
  }
  const faults = problems.map(({ harm, since, message, next }): Note => ({
    tone: harm,
    next,
    words: ['Since ', { time: since }, `: ${message}`],
  }));
  if (isLate(lastSweep))
    faults.push({ tone: 'warning', words: ['The last sweep is old, so this may be out of date.'] });
  if (clusters.length === 0) faults.push(emptyNote(status));
  const next = [toFindCause(flags)];
  const notes = [...protectionNotes(clusters, flags), ...settings, ...faults.map((fault) => ({ next, ...fault }))];
  return withCommandsOnce(gravestFirst(notes));
}

function outageNotes({ trouble, valuesAsOf, next }: ClusterStatus): Note[] {
  if (valuesAsOf === undefined) return [];
  const cause: Sentence = trouble
    ? ['Since ', { time: trouble.since }, `: ${withStop(trouble.message)}`]
    : ['Rancher cannot be reached.'];
  const age = ['Any values shown are from before ', { time: valuesAsOf }, ', and may have changed.'];
  return [{ tone: 'warning', words: [...cause, ' ', ...age], next }];
}

function editNotes({ applying = [] }: ClusterStatus): Note[] {
  return applying.map((edit) => {
    const waiting = same(edit.aws, edit.rancher) ? 'AWS is already moving to it' : 'It is applied once AWS is free';
    const stage = edit.action === 'apply' ? 'We have sent it to EKS' : waiting;
    return { tone: 'info', words: [`${labelOf(edit)} is to become ${showValue(edit, edit.rancher)}. ${stage}.`] };
  });
}

/** The first note is about its protection. Whatever applies to the whole fleet is left to `fleetNotes`. */
function clusterNotes(cluster: ClusterStatus, fleet: FleetStatus, flags: string[]): Note[] {
  const { id, skipped } = cluster;
  const holds = HOLD_KINDS.flatMap((kind) => {
    const [own, all] = [cluster[kind], fleet[kind]];
    return own && (own.since !== all?.since || own.until !== all.until) ? holdNote(kind, own, flags, id) : [];
  });
  const notes = [protectionNote(cluster), ...outageNotes(cluster), ...holds];
  if (!fleet.dryRun) notes.push(...dryRunNotes(cluster, flags));

  return withCommandsOnce([...notes, ...editNotes(cluster), ...notesOf('info', skipped && skippedText(skipped))]);
}

interface Open {
  incidents: ClusterStatus['incidents'];
  findings: Card[];
}

function idOf({ command, text }: NextStep): string {
  return command ?? text;
}

/** Shows each step once: with its finding, or with the incident if it covers several findings.
 * An `ack` beside one finding would seem to close only that one. */
function withStepsOnce({ incidents, findings }: ClusterStatus): Open {
  const uses = new Map<string, number>();
  for (const id of findings.flatMap(({ next }) => next.map(idOf))) uses.set(id, (uses.get(id) ?? 0) + 1);
  const shared = incidents.map((incident) => {
    // An incident with no fields has its step in the cluster's notes.
    const next = incident.fields.length > 0 ? incident.next.filter((step) => uses.get(idOf(step)) !== 1) : [];
    return { ...incident, next };
  });
  const moved = new Set(shared.flatMap(({ next }) => next.map(idOf)));
  return {
    incidents: shared,
    findings: findings.map((finding) => ({
      ...findingCard(finding),
      next: finding.next.filter((step) => !moved.has(idOf(step))),
    })),
  };
}

export function statusDetails(cluster: ClusterStatus, fleet: FleetStatus, flags: string[]): Open & { notes: Note[] } {
  return { notes: clusterNotes(cluster, fleet, flags), ...withStepsOnce(cluster) };
}

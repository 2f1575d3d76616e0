/** `status` for the terminal: open losses, the clusters from worst to best, and last the summary, where it stays in view. */
import type { Colors } from 'picocolors/types.js';
import { alike, nameLines, namerOf } from '../../commands/results/fold.ts';
import { ageText, sentenceText } from '../../commands/results/note.ts';
import { protectionTally } from '../../commands/results/protection.ts';
import { otherName, placeOf, tallyText } from '../../commands/results/states.ts';
import {
  hasOpen,
  marksOf,
  shownState,
  worstOpen,
  type ClusterStatus,
  type FleetStatus,
} from '../../commands/results/status.ts';
import { worseFirst } from '../../core/model/harm.ts';
import { command, count, plain, andMore } from '../../core/util/text.ts';
import { byCause } from './failures.ts';
import { fleetNotes, statusDetails } from './status-notes.ts';
import { factLines, widest, harmTag, incidentLines, noteLines, stateText, stepLines } from './terminal.ts';
import { incidentTally, openLosses, sentences } from './words.ts';

const NAME_COLUMN = 40;
/** More quiet clusters than this are only counted, as they would push the others off the screen. */
const QUIET_ROWS = 20;

function* lossLines({ clusters, time }: FleetStatus, colors: Colors): Generator<string> {
  const losses = openLosses(clusters);
  if (losses.length === 0) return;
  yield colors.bold('Open losses');
  for (const { cluster, harm, title, fields, since, next } of losses) {
    const what = sentenceText([`${andMore(title, fields.length)}. Open since `, { time: since }, '.'], time);
    yield `  ${harmTag(harm, colors)} ${colors.bold(plain(cluster.name))}: ${plain(what)}`;
    yield* stepLines(next, '    ', colors);
  }
  yield '';
}

function detailLines(cluster: ClusterStatus, status: FleetStatus, flags: string[], colors: Colors): string[] {
  const { notes, incidents, findings } = statusDetails(cluster, status, flags);
  return [
    // The first note, about protection, is shown at the end, once for all clusters with the same reason.
    ...notes
      .slice(1)
      .flatMap(({ words, next = [] }) => [
        `  ${plain(sentenceText(words, status.time))}`,
        ...stepLines(next, '    ', colors),
      ]),
    ...incidents.flatMap((incident) => incidentLines(incident, colors)),
    ...findings.flatMap(({ label, harm, facts, next = [] }) => [
      `  ${colors.bold(plain(label))} ${harmTag(harm, colors)}`,
      ...factLines(facts, '    '),
      ...stepLines(next, '    ', colors),
    ]),
  ];
}

/** Clusters that fail for one cause get one message, and the time of the first failure. */
function byFailure(clusters: ClusterStatus[]): ClusterStatus[] {
  const causes = byCause(clusters.map((cluster) => ({ ...cluster, error: cluster.trouble?.message })));
  const failing = causes.flatMap(({ clusters: some, message }) => {
    const [since = ''] = some.flatMap(({ valuesAsOf }) => valuesAsOf ?? []).sort();
    return some.map((cluster) => ({ ...cluster, trouble: { since, message }, valuesAsOf: since }));
  });
  return [...failing, ...clusters.filter(({ trouble }) => !trouble)];
}

function* clusterLines(status: FleetStatus, flags: string[], colors: Colors): Generator<string> {
  const { clusters } = status;
  const isQuiet = (cluster: ClusterStatus): boolean => !hasOpen(cluster) && cluster.protection !== 'none';
  const quiet = clusters.filter(isQuiet);
  const folded = quiet.length > QUIET_ROWS && quiet.length < clusters.length;
  const listed = folded ? clusters.filter((cluster) => !isQuiet(cluster)) : clusters;
  const bare = listed.filter((one) => !isQuiet(one) && one.findings.length + one.incidents.length === 0);
  // If many clusters are unprotected or failing with nothing open, equal rows are merged. Each cluster is still named.
  const shared = new Map(bare.length > QUIET_ROWS ? byFailure(bare).map((one) => [one.id, one]) : []);
  const rows = alike(
    listed.map((cluster) => shared.get(cluster.id) ?? cluster),
    (cluster) =>
      shared.has(cluster.id)
        ? [marksOf(cluster), cluster.protectionDetail.reason, detailLines(cluster, status, flags, colors)]
        : cluster.id,
  );
  const nameOf = namerOf(clusters);
  const width = Math.min(NAME_COLUMN, widest(listed.map(({ name }) => name)));
  for (const row of rows) {
    const [cluster, another] = row;
    const place = [placeOf(cluster), otherName(cluster)].filter(Boolean).join(', ');
    const subject = another
      ? colors.bold(`${row.length} clusters`)
      : `${colors.bold(plain(cluster.name).padEnd(width))}  ${colors.dim(plain(place))}`;
    const details = [
      ...nameLines(another ? row.map(nameOf) : [], false),
      ...detailLines(cluster, status, flags, colors),
    ];
    yield `${subject}  ${stateText(marksOf(cluster), cluster.harm, colors)}`;
    if (details.length > 0) yield details.join('\n');
    if (details.length > 0 || row === rows.at(-1)) yield '';
  }
  if (!folded) return;
  yield `Not listed, as nothing is open in them: ${tallyText(quiet.flatMap(marksOf))}. Name a cluster to see it.`;
  yield '';
}

/** Repeats the worst item, as the top of the output may have scrolled away. */
function* worstLines({ clusters }: FleetStatus, colors: Colors): Generator<string> {
  const open = clusters.flatMap((cluster) => {
    const worst = worstOpen(cluster);
    return worst ? { ...worst, name: cluster.name } : [];
  });
  const [worst, another] = open.sort((a, b) => worseFirst(a.harm, b.harm));
  if (!worst || !another) return;
  yield `Worst: ${harmTag(worst.harm, colors)} ${colors.bold(plain(worst.name))}: ${plain(worst.title)}`;
  yield* stepLines(worst.next.slice(0, 1), '  ', colors);
}

function* fleetLines(status: FleetStatus, flags: string[], colors: Colors): Generator<string> {
  const notes = fleetNotes(status, flags);
  const doctor = command('doctor', ...flags);
  const steps = notes.flatMap(({ next = [] }) => next);
  for (const note of notes)
    yield* noteLines({ ...note, next: note.next?.filter((step) => step.command !== doctor) }, colors, status.time);
  if (steps.some((step) => step.command === doctor) || status.clusters.some(({ trouble }) => trouble))
    yield `To find the cause: ${colors.cyan(doctor)}`;
}

function lastLine({ clusters, lastSweep }: FleetStatus): string {
  const text = sentences(
    `${count(clusters.length, 'cluster')}: ${tallyText(clusters.map(shownState))}`,
    protectionTally(clusters),
    lastSweep ? `Last sweep ${ageText(lastSweep.ageSeconds)} (${lastSweep.time})` : 'No sweep has ended yet',
    incidentTally(clusters),
  );
  return `${text}.`;
}

/** `flags` point a printed command at this deployment. */
export function* statusText(status: FleetStatus, flags: string[], colors: Colors): Generator<string> {
  yield* lossLines(status, colors);
  yield* clusterLines(status, flags, colors);
  yield* worstLines(status, colors);
  yield* fleetLines(status, flags, colors);
  yield lastLine(status);
}

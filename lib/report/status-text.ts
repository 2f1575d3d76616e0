/** `status` for the terminal. */
import type { Colors } from 'picocolors/types.js';
import { describe, labelOf } from '../alerts/words.ts';
import { count, plain } from '../text.ts';
import { factLines, stateText } from './check-text.ts';
import { widest } from './columns.ts';
import { placeOf, tallyText } from './states.ts';
import { clusterNotes, fleetWarnings, sweepText, type ClusterStatus, type FleetStatus } from './status.ts';

const NAME_COLUMN = 40;

function detailLines(cluster: ClusterStatus, colors: Colors): string[] {
  return [
    ...clusterNotes(cluster).map((note) => `  ${plain(note)}`),
    ...cluster.findings.flatMap((finding) => [
      `  ${colors.bold(plain(labelOf(finding)))} [${finding.severity}]`,
      ...factLines(describe(finding), '    '),
      ...finding.next.flatMap(({ text, command = '' }) => [`    ${plain(text)}:`, `      ${colors.cyan(command)}`]),
    ]),
  ];
}

/** `doctor` is the command that finds the cause of a problem. The worst come last, where a long output ends. */
export function* statusText(status: FleetStatus, doctor: string, colors: Colors): Generator<string> {
  const { clusters, problems } = status;
  const width = Math.min(NAME_COLUMN, widest(clusters.map(({ name }) => name)));
  for (const cluster of clusters.toReversed()) {
    const { name, state } = cluster;
    const details = detailLines(cluster, colors);
    if (details.length > 0) yield '';
    yield `${plain(name).padEnd(width)}  ${colors.dim(plain(placeOf(cluster)))}  ${stateText(state, colors)}`;
    yield* details;
  }
  if (clusters.length > 0) yield '';
  for (const warning of fleetWarnings(status)) yield `${colors.yellow('Warning:')} ${plain(warning)}`;
  if (problems.length > 0 || clusters.some(({ trouble }) => trouble)) yield `To find the cause: ${colors.cyan(doctor)}`;
  yield `${count(clusters.length, 'cluster')}: ${tallyText(clusters.map(({ state }) => state))}. ${sweepText(status)}`;
}

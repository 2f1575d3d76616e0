import pLimit from 'p-limit';
import { describe } from '../../alerts/words.ts';
import { type Store } from '../../clients/store/store.ts';
import { namesOne, selectClusters } from '../../commands/select.ts';
import { clusterOf } from '../../controller/reconcile/next-record.ts';
import { published } from '../../core/model/alert.ts';
import { FIELD_NAMES, FIELDS } from '../../core/model/fields.ts';
import { labelOf, type Finding } from '../../core/model/finding.ts';
import type { HistoryEntry } from '../../core/records/records.ts';
import { millisecondsOf } from '../../core/util/duration.ts';
import { UsageError } from '../../core/util/errors.ts';
import { count, plain } from '../../core/util/text.ts';
import { matches, patternOf } from '../../policy/pattern.ts';
import { didYouMean, quoted } from '../../policy/suggest.ts';
import { colors, print, printJson, printLines, progress, warn } from '../output.ts';
import { factLines } from '../report/terminal.ts';
import type { TargetOptions } from '../target/flags.ts';
import { openStoredTarget } from '../target/target.ts';

interface HistoryOptions extends TargetOptions {
  account?: string[];
  since?: string;
  field?: string;
  json?: boolean;
}

type Listed = HistoryEntry & { cluster: string };

function stepFacts({ steps }: HistoryEntry): [string, string][] {
  if (!steps || steps.count === 1) return [];
  const sizes = steps.latest.map(({ aws }) => JSON.stringify(aws)).join(', ');
  const more = steps.count > steps.latest.length ? '..., ' : '';
  return [['Steps', `${steps.count} since ${steps.since}, most likely by an autoscaler: ${more}${sizes}`]];
}

function* entryLines(entries: Listed[], several: boolean): Generator<string> {
  for (const entry of entries) {
    const outcome = entry.outcome ? ` [${entry.outcome}]` : '';
    yield* [
      `${entry.time}  ${colors.cyan(plain(entry.id))}  ${several ? `${plain(entry.cluster)}  ` : ''}${colors.bold(plain(labelOf(entry)))}${outcome}`,
      ...factLines([...describe(entry, { history: true }), ...stepFacts(entry)], '  '),
      '',
    ];
  }
}

/** Reads each cluster's history, and keeps only what `select` returns, as a fleet's may not fit in memory. */
export async function readHistories<Cluster extends { id: string }, Kept>(
  store: Store,
  clusters: Cluster[],
  select: (history: HistoryEntry[], cluster: Cluster) => Kept,
): Promise<Map<string, Kept>> {
  let done = 0;
  const limit = pLimit(10);
  const pairs = await Promise.all(
    clusters.map((cluster) =>
      limit(async () => {
        const history = await store.history(cluster.id, ({ message }) => warn(`Warning: ${message}`));
        progress(`Read the history of ${++done} of ${clusters.length} clusters`);
        return [cluster.id, select(history, cluster)] as const;
      }),
    ),
  );
  progress('');
  return new Map(pairs);
}

export async function history(names: string[], options: HistoryOptions): Promise<void> {
  const since = options.since === undefined ? 0 : parseSince(options.since, Date.now());
  const ofField = options.field === undefined ? () => true : fieldFilter(options.field);
  const { store } = (await openStoredTarget(options)).ports;
  const selection = { names, accounts: options.account ?? [] };
  const clusters = selectClusters(await store.clusterNames(), selection).map(clusterOf);
  let total = 0;
  const histories = await readHistories(store, clusters, (all, { name }) => {
    total += all.length;
    const wanted = all.filter((entry) => Date.parse(entry.time) >= since && ofField(entry));
    return wanted.map((entry) => ({ ...entry, cluster: name }));
  });
  const entries = [...histories.values()].flat();
  entries.sort((a, b) => Date.parse(a.time) - Date.parse(b.time));
  if (options.json) return printJson({ entries: entries.map(published) });
  const only = namesOne(selection) && clusters[0];
  await printLines(entryLines(entries, !only));
  const subject = only ? `${only.name} (${only.id})` : count(clusters.length, 'cluster');
  print(plain(`Entries for ${subject}: ${entries.length === total ? '' : `${entries.length} of `}${total}.`));
}

const DATE = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?)?$/i;

export function parseSince(typed: string, now: number): number {
  const text = typed.trim();
  const ago = millisecondsOf(text.replace(/ago$/i, ''));
  if (ago !== undefined) return now - ago;
  const [, day, time = '00:00', zone = 'Z'] = DATE.exec(text) ?? [];
  const moment = Date.parse(`${day}T${time}${zone.toUpperCase()}`);
  // Date.parse reads February 30 as a day in March.
  if (day && !Number.isNaN(moment) && new Date(day).toISOString().startsWith(day)) return moment;
  throw new UsageError(`--since takes a time ago, such as 2h or 7d, or a date as YYYY-MM-DD, not ${quoted(typed)}.`);
}

/** Takes a field as a policy spells it, or a part as the history shows it: `nodeGroups[web].labels`. */
export function fieldFilter(typed: string): (entry: Finding) => boolean {
  const text = typed.trim();
  const field = text.replace(/^(nodeGroups)\[[^\]]*\]/i, '$1');
  const known = [...FIELD_NAMES, 'nodeGroups', 'gate'];
  const isKey = FIELD_NAMES.some((name) => FIELDS[name].kind === 'map' && matches(patternOf(`${name}.*`), field));
  if (!isKey && !known.some((name) => matches(patternOf(field), name))) {
    throw new UsageError(
      `Unknown field ${quoted(typed)}.${didYouMean(field, known) || ` The fields are ${known.join(', ')}.`}`,
    );
  }
  const patterns = [patternOf(text), patternOf(`${text}.*`)];
  return (entry) => {
    const names = [labelOf(entry), entry.key === undefined ? entry.field : `${entry.field}.${entry.key}`];
    return patterns.slice(0, isKey ? 1 : 2).some((pattern) => names.some((name) => matches(pattern, name)));
  };
}

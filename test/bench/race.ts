/**
 * The same histories against each contender, with event faults on. `--only` names contenders. With `--outages` each
 * history has one outage, with `--dead` the service is down throughout, and with `--crashes` it may die at any write.
 * With `--no-watch` it has no right to watch Rancher's Clusters.
 */
import { availableParallelism } from 'node:os';
import { parseArgs } from 'node:util';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { EVENT_FAULTS } from '../sim/harness.ts';
import { CONTENDERS, play, withCrashes, withDeadService, withOutage } from '../sim/run.ts';

const COLUMNS = [
  'changes',
  'lost',
  'lostLong',
  'raced',
  'silent',
  'harm',
  'retried',
  'falseAlarms',
  'falseClaims',
  'overwritten',
  'overwrittenByProvider',
  'overwrittenSilent',
  'autoscaled',
  'traceless',
  'lostAutoscaled',
  'overwrittenAutoscaled',
  'deletedVersions',
  'saves',
  'savesRefused',
  'saveOff',
  'saveOffAtRest',
];
/** Only the gate has these. The failed edits are among the held ones. */
const EDIT_COLUMNS = [
  'edits',
  'editsLanded',
  'editsHeld',
  'editsFailed',
  'editsRefused',
  'editsDropped',
  'newImports',
  'importsStuck',
  'applies',
  'appliesFailed',
];

async function race({ seeds, names, events, watch, outages, dead, crashes }) {
  const runs = [];
  for (const seed of seeds) {
    for (const name of names) {
      let contender = { ...CONTENDERS[name], faults: { ...EVENT_FAULTS, events, watch } };
      if (outages) contender = withOutage(seed, contender);
      if (dead) contender = withDeadService(contender);
      if (crashes) contender = withCrashes(contender);
      const { counts, protection, landings, lost, violations, silences } = await play(seed, contender);
      runs.push({
        seed,
        name,
        counts,
        protection,
        landings,
        notes: [...lost.map((one) => `lost ${one}`), ...violations, ...silences],
      });
    }
  }
  return runs;
}

function quantile(times, q) {
  return times.length > 0 ? Math.round(times.toSorted((a, b) => a - b)[Math.floor(q * (times.length - 1))]) : null;
}

function waitSummary(landings) {
  const accepted = landings.map((one) => one.accepted);
  const whenIdle = landings.flatMap((one) => (one.busy === 0 ? one.accepted : []));
  const besideUpdates = landings.map((one) => one.accepted - one.busy);
  const ended = landings.map((one) => one.ended);
  return {
    editsTimed: landings.length,
    editMedianSeconds: quantile(accepted, 0.5),
    editP90Seconds: quantile(accepted, 0.9),
    editP99Seconds: quantile(accepted, 0.99),
    editsWhenIdle: whenIdle.length,
    editIdleMedianSeconds: quantile(whenIdle, 0.5),
    editIdleP99Seconds: quantile(whenIdle, 0.99),
    editOwnP99Seconds: quantile(besideUpdates, 0.99),
    editEndMedianSeconds: quantile(ended, 0.5),
  };
}

function summary(runs) {
  const times = runs.flatMap(({ protection }) => protection);
  const total = (column) => runs.reduce((sum, { counts }) => sum + (counts[column] ?? 0), 0);
  const undonePercent = Number(((100 * total('undone')) / (total('changes') || 1)).toFixed(2));
  return {
    ...Object.fromEntries(COLUMNS.map((column) => [column, total(column)])),
    undone: total('undone'),
    undonePercent,
    medianSeconds: quantile(times, 0.5),
    p99Seconds: quantile(times, 0.99),
    ...(runs.every(({ counts }) => 'edits' in counts) &&
      Object.fromEntries(EDIT_COLUMNS.map((column) => [column, total(column)]))),
    ...waitSummary(runs.flatMap(({ landings }) => landings)),
  };
}

/** A row for each count, as there are too many of them for a terminal's width. */
function transposed(table) {
  const rows = {};
  for (const [name, counts] of Object.entries(table))
    for (const [count, amount] of Object.entries(counts)) rows[count] = { ...rows[count], [name]: amount };
  return rows;
}

function refuse(message): never {
  console.error(message);
  process.exit(1);
}

function wholeNumber(flag, text, least) {
  if (/^\d+$/.test(text) && Number(text) >= least) return Number(text);
  refuse(`--${flag} takes a whole number from ${least}, not "${text}".`);
}

async function main() {
  const flag = { type: 'boolean' } as const;
  const { values } = parseArgs({
    options: {
      seeds: { type: 'string', default: '200' },
      'first-seed': { type: 'string', default: '1' },
      json: flag,
      guards: flag,
      only: { type: 'string', multiple: true },
      outages: flag,
      dead: flag,
      crashes: flag,
      'no-events': flag,
      'no-watch': flag,
      verbose: flag,
    },
  });
  const first = wholeNumber('first-seed', values['first-seed'], 0);
  const seeds = Array.from({ length: wholeNumber('seeds', values.seeds, 1) }, (_, n) => first + n);
  const guards = values.guards ? ['iam'] : [];
  const names = values.only ?? ['alone', 'poller', 'targetPoller', 'default', 'mirror', 'refuse', 'gate', ...guards];
  if (names.some((name) => !CONTENDERS[name])) refuse(`The contenders are ${Object.keys(CONTENDERS).join(', ')}.`);
  if ((values.dead || values.crashes) && names.some((name) => CONTENDERS[name].poller))
    refuse('A poller has no model of --dead or --crashes. Name other contenders with --only.');
  const threads = Math.min(availableParallelism(), 4, Math.ceil(seeds.length / 20));
  const shares = Array.from({ length: threads }, (_, thread) => {
    const share = {
      seeds: seeds.filter((_seed, n) => n % threads === thread),
      names,
      outages: values.outages,
      dead: values.dead,
      crashes: values.crashes,
      events: values['no-events'] ? 'none' : 'faulty',
      watch: values['no-watch'] ? 'forbidden' : 'faulty',
    };
    if (thread === 0) return Promise.resolve().then(() => race(share));
    return new Promise<any[]>((resolve, reject) => {
      new Worker(new URL(import.meta.url), { workerData: share }).once('message', resolve).once('error', reject);
    });
  });
  const runs = (await Promise.all(shares)).flat().sort((a, b) => a.seed - b.seed);
  const table = Object.fromEntries(names.map((name) => [name, summary(runs.filter((run) => run.name === name))]));
  if (values.json) console.log(JSON.stringify(table));
  else console.table(transposed(table));
  for (const { seed, name, notes } of values.verbose ? runs : []) {
    if (CONTENDERS[name].policy) for (const note of notes) console.error(`${name}, seed ${seed}: ${note}`);
  }
}

if (isMainThread) await main();
else parentPort.postMessage(await race(workerData));

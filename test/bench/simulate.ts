/**
 * The simulation with random policies and every fault, or with `--contender NAME`, over many seeds.
 * `--gate` puts the cluster behind the gate. `--outages` gives each history an outage. `--replay SEED` prints one as a timeline, and `--pin SEED "why"` keeps it.
 * With `--crashes` the service may die at any write.
 * `--each-crash` plays each history again for each step at which the service could die. `--short` packs its acts closer.
 * With `--pinned`, the pinned histories are played, and `--replay` takes the name of one.
 */
import { parseArgs } from 'node:util';
import { addPin, pinNamed, readPins } from '../sim/pinned.ts';
import {
  chaos,
  CONTENDERS,
  crashingAtEachStep,
  gateChaos,
  historyFor,
  play,
  withCrashes,
  withOutage,
} from '../sim/run.ts';
import { timeline } from '../sim/timeline.ts';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    seeds: { type: 'string', default: '1000' },
    'first-seed': { type: 'string', default: '1' },
    replay: { type: 'string' },
    contender: { type: 'string' },
    outages: { type: 'boolean' },
    crashes: { type: 'boolean' },
    gate: { type: 'boolean' },
    'each-crash': { type: 'boolean' },
    short: { type: 'boolean' },
    pin: { type: 'string' },
    pinned: { type: 'boolean' },
  },
});

function refuse(message): never {
  console.error(message);
  process.exit(1);
}

function wholeNumber(flag) {
  return /^\d+$/.test(values[flag])
    ? Number(values[flag])
    : refuse(`--${flag} takes a whole number, not "${values[flag]}".`);
}

function runOf(seed) {
  const chosen = values.contender ? CONTENDERS[values.contender] : (values.gate ? gateChaos : chaos)(seed);
  if (!chosen) refuse(`The contenders are ${Object.keys(CONTENDERS).join(', ')}.`);
  const faulty = values.outages ? withOutage(seed, chosen) : chosen;
  const { short = values.short, ...contender } = values.crashes ? withCrashes(faulty) : faulty;
  return { history: historyFor(seed, { ...contender, short }), ...contender };
}

function* runs() {
  if (values.pinned) return yield* readPins();
  const first = wholeNumber('first-seed');
  for (let seed = first; seed < first + wholeNumber('seeds'); seed++) yield runOf(seed);
}

async function* played() {
  for (const run of runs()) {
    const { seed } = run.history;
    for await (const result of values['each-crash'] ? crashingAtEachStep(seed, run) : [play(seed, run)])
      yield { run, seed, ...result };
  }
}

async function playAll() {
  const totals = { seeds: 0, brokenSeeds: 0, silentSeeds: 0, looks: 0 };
  for await (const { run, seed, counts, violations, silences, service } of played()) {
    totals.seeds++;
    totals.looks += service?.looks?.length ?? 0;
    for (const [name, amount] of Object.entries(counts)) totals[name] = (totals[name] ?? 0) + amount;
    totals.brokenSeeds += Math.sign(violations.length);
    totals.silentSeeds += Math.sign(silences.length);
    for (const line of [...violations, ...silences])
      console.log(`${run.name ? `pin ${run.name}` : `seed ${seed}`}: ${line}`);
  }
  console.log(JSON.stringify(totals));
  process.exitCode = totals.brokenSeeds + totals.silentSeeds > 0 ? 1 : 0;
}

if (values.pin) {
  if (positionals.length !== 1) refuse('Say why, in one argument: --pin 42 "a group is first seen in mid-roll".');
  console.log(`Pinned as ${addPin(values.pin, positionals[0], runOf(wholeNumber('pin')))}.`);
} else if (positionals.length > 0) {
  refuse(`Unexpected argument "${positionals[0]}".`);
} else if (values.replay) {
  const run = values.pinned ? pinNamed(values.replay) : runOf(wholeNumber('replay'));
  if (!run) refuse(`No history is pinned as "${values.replay}".`);
  console.log(timeline(await play(run.history.seed, run)));
} else {
  await playAll();
}

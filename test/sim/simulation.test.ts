import { describe, expect, it } from 'vitest';
import EKS_ONLY_GUARD from '../fixtures/iam-guard-eks-only.json' with { type: 'json' };
import { simulation } from './native.ts';

const { BUGS, CONTENDERS, NO_FAULTS, chaos, pinNamed, play, readPins, timeline } = simulation;

const range = (first, length) => Array.from({ length }, (_, n) => first + n);

/** No count that a test reads comes from the watcher of claims, so these runs have none. */
async function totals(seeds, contender) {
  const sums: any = {};
  for (const seed of seeds) {
    for (const [name, amount] of Object.entries((await play(seed, { ...contender, unwatched: true })).counts))
      sums[name] = (sums[name] ?? 0) + amount;
  }
  return sums;
}

const races = {};
/** Each contender plays the same 25 long histories, once for all the tests. */
const race = (name) => (races[name] ??= totals(range(1, 25), CONTENDERS[name]));

/** The faults that remain in these histories, exactly. docs/internals/figures.md describes each kind. */
const KNOWN = {
  275: ['false edit', 'false edit'],
  282: ['false alarm'],
  43472: ['false edit'],
};
const kindsOf = ({ violations, silences }) => [...violations, ...silences].map((line) => line.split(':')[0]);

/** Each incident ends once, after it has opened, and the record holds just those that are open. Gives how many opened. */
function checkIncidents(seed, service) {
  const number = ({ id }) => Number(id.split('.').at(-1));
  const alerts: any[] = [...new Map(service.alerts.map(({ alert }) => [alert.id, alert])).values()];
  const open = new Map();
  let opened = 0;
  for (const alert of alerts.toSorted((a, b) => number(a) - number(b))) {
    expect(alert.outcome === 'protected' || !!alert.incident, `seed ${seed}: ${alert.title}`).toBe(true);
    for (const { key, state, harm, was } of alert.incidents) {
      expect(open.get(key), `seed ${seed}: ${key}`).toBe(was);
      if (state === 'ended') open.delete(key);
      else open.set(key, harm);
      opened += Number(state === 'opened');
    }
  }
  const { incidents = [] } = service.record();
  expect(
    new Map(incidents.flatMap(({ key, reported }) => (reported ? [[key, reported.harm]] : []))),
    `seed ${seed}`,
  ).toEqual(open);
  return opened;
}

it('keeps the rules, and track of its incidents, under random policies and every fault', async () => {
  let opened = 0;
  for (const seed of [...range(1, 100), 275, 282]) {
    const run = await play(seed, chaos(seed));
    if (kindsOf(run).join() !== (KNOWN[seed] ?? []).join())
      throw new Error(`npm run simulate -- --replay ${seed}\n${timeline(run)}`);
    expect(run.service.looks.length).toBeGreaterThan(5);
    opened += checkIncidents(seed, run.service);
  }
  expect(opened).toBeGreaterThan(50);
});

it.each(readPins().map((pin) => [pin.name, pin.why, pin] as const))(
  'keeps the rules in %s, where %s',
  async (_name, _why, pin) => {
    const run = await play(pin.history.seed, pin);
    expect(kindsOf(run), timeline(run)).toEqual(KNOWN[pin.name] ?? []);
  },
);

it('replays a seed exactly', async () => {
  const [one, two] = [timeline(await play(7, chaos(7))), timeline(await play(7, chaos(7)))];
  expect(one).toBe(two);
  expect(one).toContain('EKS <- ');
});

describe('the judge', () => {
  /** By seed, as many bugs share one. */
  const cleanRuns = {};

  it.each(Object.keys(BUGS))('catches a planted bug: %s', async (name) => {
    const [seed, verdict, sabotage] = BUGS[name];
    const says = ({ violations, silences }) => [...violations, ...silences].some((line) => verdict.test(line));
    const contender = { ...chaos(seed), policy: { source: 'both' } };
    cleanRuns[seed] ??= await play(seed, contender);
    // It is the bug that is caught: the same seed without it is clean.
    expect([says(await play(seed, { ...contender, sabotage })), says(cleanRuns[seed])]).toEqual([true, false]);
  });

  it('leaves a run as it is by trying its commands', async () => {
    const course = async (seed, unwatched) => {
      const run = await play(seed, { ...chaos(seed), unwatched });
      return [timeline({ ...run, violations: [] }), run.service.looks];
    };
    for (const seed of range(1, 20)) expect(await course(seed, false)).toEqual(await course(seed, true));
  });

  it('sees Rancher alone, and a poller, lose long updates that the service keeps', async () => {
    const lostLong = async (name) => (await race(name)).lostLong;
    expect([(await lostLong('alone')) > 0, (await lostLong('poller')) > 0, await lostLong('mirror')]).toEqual([
      true,
      true,
      0,
    ]);
  });
});

it('keeps long updates with no trail at all', async () => {
  const sums = await totals(range(1, 20), { ...CONTENDERS.mirror, faults: { ...NO_FAULTS, events: 'none' } });
  expect(sums).toMatchObject({ lostLong: 0, harm: 0 });
  expect(sums.changes).toBeGreaterThan(50);
});

it('has no overwrite by the provider behind the gate, and none at all with the IAM guard', async () => {
  expect((await race('mirror')).overwrittenByProvider).toBeGreaterThan(0);
  expect((await race('refuse')).overwritten).toBe(0);
  expect(await race('iam')).toMatchObject({ overwritten: 0, lost: 0, deletedVersions: 0 });
});

it("keeps the user's template version, which a guard of EKS alone loses", async () => {
  const pin = pinNamed('iam-455');
  const eksOnly = await play(pin.history.seed, { ...pin, iam: EKS_ONLY_GUARD });
  expect(eksOnly.counts.deletedVersions).toBeGreaterThan(0);
  expect(eksOnly.violations).toContainEqual(expect.stringContaining('our guard made Rancher delete version'));
  expect((await play(pin.history.seed, pin)).counts.deletedVersions).toBe(0);
});

import { describe, expect, it } from 'vitest';
import { simulation } from './native.ts';

const {
  CONTENDERS,
  GATE_BUGS,
  Harness,
  NAME,
  NO_FAULTS,
  behindGate,
  buildWorld,
  crashingAtEachStep,
  gateChaos,
  generateHistory,
  play,
  timeline,
  withDeadService,
  withOutage,
  wrap,
} = simulation;

const range = (first, length) => Array.from({ length }, (_, n) => first + n);
const GATE = { ...CONTENDERS.gate, short: true };
const faultsOf = ({ violations, silences }) => [...violations, ...silences];

/** One group, and only these acts. */
const historyOf = (...acts) => ({ ...generateHistory(1, true), origin: 'saved', groups: ['workers'], acts });
const editOf = (edit, serial = 3) => ({ kind: 'edit', at: 90, openFor: 20, group: 0, edit, serial });

it.each([
  ['random policies and every fault', gateChaos, 80],
  ['an outage', (seed) => withOutage(seed, GATE), 20],
  ['the service dead', () => withDeadService(GATE), 20],
])('loses, overwrites and drops nothing with %s', async (_, contenderOf, seeds) => {
  let edits = 0;
  for (const seed of range(1, seeds)) {
    const run = await play(seed, contenderOf(seed));
    if (faultsOf(run).length > 0) throw new Error(timeline(run));
    edits += run.counts.edits;
  }
  expect(edits).toBeGreaterThan(5);
});

it.each(['tag', 'maxSize', 'delete'])('applies or tells an edit (%s) after a crash at any step', async (edit) => {
  const history = { ...historyOf(editOf(edit)), groups: ['web', 'workers'] };
  const fates = new Set();
  for await (const run of crashingAtEachStep(1, {
    ...GATE,
    policy: { edits: 'propose' },
    faults: NO_FAULTS,
    history,
  })) {
    expect(faultsOf(run)).toEqual([]);
    const calls = run.world.eks.received.length;
    expect(calls).toBeLessThanOrEqual(1);
    fates.add(calls === 1 ? 'sent' : run.service.record().gate.edits[0].approvalReason);
  }
  const unanswered = 'we have no answer to the call, and AWS does not have the value';
  expect(fates).toEqual(new Set(edit === 'delete' ? ['we never create or delete a node group'] : ['sent', unanswered]));
});

it.each(Object.keys(GATE_BUGS))('has a judge that catches a planted bug: %s', async (name) => {
  const [seed, verdict, sabotage] = GATE_BUGS[name];
  const says = (run) => faultsOf(run).some((line) => verdict.test(line));
  expect([says(await play(seed, { ...GATE, sabotage })), says(await play(seed, GATE))]).toEqual([true, false]);
});

describe('a change in the instant between our read and our call', () => {
  const forced = (edit, change) =>
    play(1, {
      ...GATE,
      history: historyOf(editOf(edit)),
      sabotage: ({ writer }, world) => {
        let made = false;
        wrap(writer, 'send', (send, request) => {
          if (!made) change(world.eks);
          made = true;
          return send(request);
        });
      },
    });
  const tag = (tags) => (eks) => eks.call('terraform', 'TagResource', { resourceArn: eks.shown().cluster.arn, tags });
  const resize = (seconds) => (eks) => {
    const input = { clusterName: NAME, nodegroupName: 'workers', scalingConfig: { maxSize: 50 } };
    eks.call('terraform', 'UpdateNodegroupConfig', input, { seconds, fails: false });
  };

  it('is lost if it is of the very tag that we set, as EKS has no conditional write', async () => {
    const { counts, world } = await forced('tag', tag({ team: 'terraform' }));
    expect([counts.lost, world.eks.shown().cluster.tags.team]).toEqual([1, 'value3']);
  });

  it('stays if it is of another tag', async () => {
    const { counts, world } = await forced('tag', tag({ owner: 'terraform' }));
    expect(counts.lost).toBe(0);
    expect(world.eks.shown().cluster.tags).toMatchObject({ team: 'value3', owner: 'terraform' });
  });

  it('stays if it is an update, as EKS refuses our call while that runs', async () => {
    const { counts, world } = await forced('maxSize', resize(20));
    expect(counts).toMatchObject({ lost: 0, editsHeld: 1 });
    expect(world.eks.shown().nodegroups[0].scalingConfig.maxSize).toBe(50);
  });

  it("stays if it is an autoscaler's step, and the edit is of another size", async () => {
    const { world } = await forced('maxSize', (eks) => eks.autoscale('workers', 7));
    expect(world.eks.shown().nodegroups[0].scalingConfig).toEqual({ minSize: 1, maxSize: 13, desiredSize: 7 });
  });
});

it("leaves the reads of AWS to Rancher's refresher while at rest", async () => {
  const readsOf = async (history, { policy }) => {
    let reads = 0;
    const sabotage = ({ api }) =>
      Object.keys(api).forEach((op) => wrap(api, op, (read, ...args) => (reads++, read(...args))));
    const service = new Harness(buildWorld(history), { policy, sabotage });
    await service.runFor(20 * 60);
    reads = 0;
    await service.runFor(100 * 60);
    return reads;
  };
  const history = { ...historyOf(), model: 'main', groups: ['api', 'web', 'workers'] };
  const [mirrored, gated] = [await readsOf(history, CONTENDERS.mirror), await readsOf(behindGate(history), GATE)];
  expect([mirrored, gated]).toEqual([500, 0]);
});

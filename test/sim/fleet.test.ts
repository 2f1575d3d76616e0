import { describe, expect, it } from 'vitest';
import type { FleetOptions } from './fleet/fleet.ts';
import { simulation } from './native.ts';

const { OutsideError, changeFleet, fleetStatus, playStorm, simulatedFleet } = simulation;

async function settled(options: FleetOptions, prepare?: (fleet) => unknown) {
  const fleet = simulatedFleet({ events: 'prompt', ...options });
  prepare?.(fleet);
  await fleet.meet();
  await fleet.runFor(120);
  const { service, cloud, clock } = fleet;
  return {
    ...fleet,
    alerts: () => service.alerts.map(({ alert }) => alert).filter(({ kind }) => kind !== 'summary'),
    async readsIn(seconds: number) {
      const from = clock.now();
      await fleet.runFor(seconds);
      return service.eks.reads.filter(({ at }) => at > from);
    },
    tag: ({ eks }, value) =>
      eks.call('console', 'TagResource', { resourceArn: eks.shown().cluster.arn, tags: { owner: value } }),
    shown: async (key: string) => {
      const { store } = service.ports;
      const stored = Promise.all([store.clusters(), store.fleet(), store.heartbeat()]);
      await fleet.runFor(1);
      const [records, state, heartbeat] = await stored;
      return fleetStatus({ records, fleet: state, heartbeat }, [], clock.now()).clusters.map((one) => one[key]);
    },
    largestRecord: () => Math.max(...cloud.writes.filter(({ pk }) => pk === 'clusters').map(({ bytes }) => bytes)),
  };
}

const looks = (reads) => reads.filter(({ operation }) => operation === 'ListNodegroups').length;

// Three tenths of the benchmark's fleet, at three tenths of its lower limit.
describe('a roll of every cluster', () => {
  it.each([
    ['at a limit that it has met before', {}, {}],
    ['at a limit that comes with the roll', { seed: 2, events: 'prompt' }, { sudden: true }],
    ['with no events', { seed: 3, events: 'none' }, {}],
    ['under sync --watch', { seed: 4, watch: true }, {}],
  ] as const)('loses nothing %s', async (_, options, storm) => {
    const fleet = simulatedFleet({ clusters: 30, ...options });
    const figures = await playStorm(fleet, { limit: 6, ...storm });
    expect(figures).toMatchObject({ rolled: 30, rolledBack: 0 });
    expect(figures.throttledShare).toBeLessThan(0.05);
    expect(fleet.service.counts.timeOuts ?? 0).toBe(0);
    const versions = fleet.clusters.map(({ rancher }) => rancher.config.nodeGroups.at(-1).launchTemplate?.version);
    expect(new Set(versions)).toEqual(new Set([3]));
  });

  it('takes nine reads for most first patches where reads are scarce, and the gated clusters wait', async () => {
    const fleet = await settled({ clusters: 20, gated: 20 }, ({ service }) => (service.eks.perSecond = 10));
    const start = fleet.clock.now();
    fleet.service.eks.perSecond = 3;
    for (const cluster of fleet.clusters) fleet.roll(cluster);
    const reads = (await fleet.readsIn(150)).filter(({ throttled }) => !throttled);
    const patchedAt = fleet.clusters
      .slice(0, 20)
      .map(({ rancher }) => rancher.writes.find(({ at, writer }) => at > start && writer === 'service').at);
    const needed = patchedAt.map((time, n) =>
      reads.filter(({ at, cluster }) => cluster === `cluster-${n}` && at < time),
    );
    expect(needed.filter(({ length }) => length === 9).length).toBeGreaterThan(10);
    const mostPatchedAt = patchedAt.toSorted((a, b) => a - b)[15];
    expect(
      reads.filter(({ at, cluster }) => cluster.startsWith('gated') && at > start + 15_000 && at < mostPatchedAt),
    ).toEqual([]);
    fleet.service.eks.perSecond = Infinity;
    await fleet.runFor(200);
    const entries = fleet.cloud.table
      .rows()
      .filter(({ pk, body }) => pk.startsWith('history#') && body.includes(':3"'));
    expect([fleet.undone(), new Set(entries.map(({ pk }) => pk)).size]).toEqual([[], 40]);
  });

  it('loses no second group, whose roll begins unannounced while the first is blanked', async () => {
    const fleet = await settled({ clusters: 30, events: 'none' }, ({ service }) => (service.eks.perSecond = 7));
    for (const cluster of fleet.clusters) {
      fleet.roll(cluster);
      fleet.after(150_000, () => fleet.roll(cluster, 240, 'batch'));
    }
    await fleet.runFor(600);
    expect(fleet.undone().map(({ id }) => id)).toEqual([]);
  });

  it('is lost without the budget', async () => {
    const figures = await playStorm(simulatedFleet({ clusters: 10, budget: false }), { limit: 2, sudden: true });
    expect(figures.rolledBack).toBeGreaterThan(0);
    expect(figures.throttledShare).toBeGreaterThan(0.5);
  });
});

describe('the reads', () => {
  it('are not booked, and nothing but two heartbeats is written, in a fleet at rest', async () => {
    const fleet = await settled({ clusters: 10 });
    fleet.cloud.writes.length = 0;
    expect(await fleet.readsIn(600)).toHaveLength(10 * 10 * 7);
    expect(fleet.cloud.writes.map(({ pk }) => pk)).toEqual(Array(20).fill('fleet'));
  });

  it('are few for a group that is blanked, and only the routine ones once it is stuck', async () => {
    const fleet = await settled({ clusters: 1 });
    fleet.roll(fleet.clusters[0], 5 * 3600);
    await fleet.runFor(120);
    const watching = await fleet.readsIn(600);
    expect(watching.filter(({ operation }) => operation === 'ListUpdates')).toHaveLength(10 * 6);
    // A whole look is 15 reads, and a glance four.
    expect(watching.length).toBeLessThanOrEqual(10 * 15 + 70 * 4);
    await fleet.runFor(2 * 3600);
    expect(await fleet.readsIn(600)).toHaveLength(10 * 15);
    await fleet.runFor(3 * 3600);
    expect(fleet.undone()).toEqual([]);
  });

  it.each([
    ['saved', undefined, 60],
    ['imported', undefined, 6],
    ['saved', 3, 20],
    ['imported', 3, 2],
  ] as const)(
    'of a cluster that is %s, with routineMinutes %s, are %i looks an hour',
    async (origin, routineMinutes, hourly) => {
      const fleet = await settled({ clusters: 3, origin, routineMinutes });
      await fleet.runFor(300);
      expect(looks(await fleet.readsIn(3600))).toBe(3 * hourly);
    },
  );

  it('of a cluster in which Rancher enforces nothing come at once on an event, or on a save', async () => {
    const fleet = await settled({ clusters: 8, origin: 'imported' });
    const [tagged, saved] = [fleet.clusters.slice(0, 4), fleet.clusters.slice(4)];
    const memories = (clusters) =>
      clusters.map(({ id }) => fleet.service.records().find((one) => one.id === id).memory);
    for (const cluster of tagged) fleet.tag(cluster, 'ops');
    for (const { rancher } of saved) rancher.save(rancher.openForm());
    await fleet.runFor(15);
    expect(memories(tagged).map(({ aws }) => aws.tags.owner)).toEqual(Array(4).fill('ops'));
    await fleet.runFor(50);
    expect(memories(saved).map(({ rancher }) => rancher.nodeGroups?.length)).toEqual(Array(4).fill(5));
  });

  it('that cannot be had for minutes are told of once', async () => {
    const fleet = await settled({ clusters: 12 });
    fleet.service.eks.perSecond = 0.01;
    await fleet.runFor(900);
    expect(fleet.alerts()).toMatchObject([{ kind: 'error', title: expect.stringContaining('not protected') }]);
    fleet.service.eks.perSecond = Infinity;
    await fleet.runFor(300);
    expect(fleet.alerts().map(({ kind }) => kind)).toEqual(['error', 'all-clear']);
    expect(new Set(await fleet.shown('state'))).toEqual(new Set(['in-sync']));
  });
});

describe('with routine looks far apart', () => {
  const outage = ({ cloud }, httpStatusCode = 500) =>
    (cloud.faults.eks = () => {
      throw Object.assign(new Error('No'), { $metadata: { httpStatusCode } });
    });

  it("a look at a change in Rancher's list is tried until it succeeds", async () => {
    const fleet = await settled({ clusters: 5, routineMinutes: 30, events: 'none' });
    outage(fleet);
    for (const cluster of fleet.clusters) fleet.roll(cluster, 600);
    await fleet.runFor(370);
    fleet.cloud.faults = {};
    await fleet.runFor(330);
    expect(fleet.undone().map(({ id }) => id)).toEqual([]);
  });

  it('an alert goes out as soon as SNS is back, with no read of AWS', async () => {
    const fleet = await settled({ clusters: 1, routineMinutes: 60 });
    fleet.cloud.faults.publish = () => Promise.reject(new OutsideError('SNS is down', { retryable: true }));
    fleet.tag(fleet.clusters[0], 'ops');
    await fleet.runFor(640);
    fleet.cloud.faults = {};
    expect(await fleet.readsIn(15)).toEqual([]);
    expect(fleet.alerts()).toMatchObject([{ outcome: 'protected' }]);
  });

  it('a denied account is still one alert', async () => {
    const fleet = await settled({ clusters: 20, routineMinutes: 5, origin: 'imported' });
    outage(fleet, 403);
    await fleet.runFor(3600);
    expect(fleet.alerts()).toHaveLength(1);
  });
});

it('protects a roll within seconds of the end of a pause', async () => {
  const fleet = await settled({ clusters: 1, routineMinutes: 60 });
  const until = fleet.clock.now() + 100_000;
  void changeFleet(
    fleet.service.ports.store,
    ({ pauses }) => (pauses['*'] = { by: 'ops', reason: '', since: 0, until }),
  );
  fleet.roll(fleet.clusters[0]);
  await fleet.runFor(113);
  const [{ at }] = fleet.clusters[0].rancher.writes.filter(({ writer }) => writer === 'service');
  expect(at).toBeGreaterThan(until);
});

describe('one cause', () => {
  const denied = Object.assign(new Error('Not authorized'), {
    name: 'AccessDenied',
    $metadata: { httpStatusCode: 403 },
  });
  const down = Object.assign(new Error('Oops'), { name: 'ServerException', $metadata: { httpStatusCode: 500 } });

  it.each([
    ['a denied account', denied],
    ['an outage of EKS', down],
  ])('is one alert and one all-clear: %s', async (_, error) => {
    const fleet = await settled({ clusters: 30, accounts: 2 });
    const [, member] = fleet.accounts;
    fleet.cloud.faults.eks = (account) => {
      if (account === member) throw error;
    };
    await fleet.runFor(480);
    expect(fleet.alerts()).toMatchObject([
      {
        kind: 'error',
        cluster: { account: member },
        harm: 'critical',
        title: '15 clusters: not protected',
        text: [expect.anything(), expect.stringContaining(`account ${member}`), expect.stringContaining('and 5 more')],
      },
    ]);
    expect((await fleet.shown('state')).filter((state) => state === 'unreachable')).toHaveLength(15);
    fleet.cloud.faults = {};
    await fleet.runFor(120);
    expect(fleet.alerts().map(({ kind }) => kind)).toEqual(['error', 'all-clear']);
  });
});

describe('a record', () => {
  it('stays small and its cluster protected, whatever the number of past updates', async () => {
    const fleet = await settled({ clusters: 1 }, ({ cloud }) => cloud.pastUpdates.set('cluster-0 workers', 1500));
    for (const version of [3, 4]) {
      fleet.roll(fleet.clusters[0]);
      await fleet.runFor(400);
      expect(fleet.alerts().at(-1)).toMatchObject({
        outcome: 'protected',
        findings: [{ aws: expect.stringMatching(new RegExp(`${version}$`)), by: 'user ci (Terraform)' }],
      });
    }
    expect([fleet.undone(), fleet.alerts().length]).toEqual([[], 2]);
    expect(fleet.largestRecord()).toBeLessThan(6000);
    expect(fleet.service.eks.reads.filter(({ operation }) => operation === 'DescribeUpdate').length).toBeLessThan(40);
  });

  it('that names 8,000 updates, and can grow no further, shrinks and protects the next roll', async () => {
    const fleet = await settled({ clusters: 1 });
    const { cloud } = fleet;
    const row = cloud.table.rows().find(({ pk }) => pk === 'clusters')!;
    const record = JSON.parse(row.body);
    record.memory.updates.finished = Array.from({ length: 8000 }, (_, index) => `past-workers-${index}`);
    const full = JSON.stringify(record);
    await cloud.table.put({ ...row, body: full });
    cloud.pastUpdates.set('cluster-0 workers', 8000);
    cloud.faults.put = ({ body }) => {
      if (body.length > full.length) throw new OutsideError('The item is too large', { retryable: false });
    };
    fleet.roll(fleet.clusters[0]);
    await fleet.runFor(30);
    expect(fleet.alerts()).toMatchObject([{ outcome: 'protected' }]);
    expect(JSON.stringify(fleet.service.records()).length).toBeLessThan(20_000);
  });

  it.each([
    ['is too large', (row) => row.pk === 'clusters' && row.body.includes('"intent"')],
    ['cannot grow by its alert', (row) => row.pk === 'clusters' && /"intent"|"outbox"/.test(row.body)],
  ])('that %s still raises its alert, and shows in the status', async (_, isRefused) => {
    const fleet = await settled({ clusters: 1 });
    fleet.cloud.faults.put = (row) => {
      if (isRefused(row)) throw new OutsideError('The table refuses the item', { retryable: false });
    };
    fleet.roll(fleet.clusters[0]);
    await fleet.runFor(200);
    expect(fleet.alerts()).toMatchObject([
      { title: 'cluster-0: not protected', text: [expect.anything(), 'The table refuses the item'] },
    ]);
    expect(await fleet.shown('state')).toEqual(['unreachable']);
  });

  it('in a table that takes no write at all fails each sweep, for the alarm, and is called unprotected', async () => {
    const fleet = await settled({ clusters: 1 });
    fleet.cloud.faults.put = () => {
      throw new OutsideError('Not authorized to write', { retryable: false });
    };
    fleet.tag(fleet.clusters[0], 'ops');
    await fleet.runFor(200);
    expect(await fleet.shown('protection')).toEqual(['none']);
  });

  it.each([
    [7, ['drift']],
    [480, ['error', 'drift', 'all-clear']],
  ])('in a table that is down for %i s leads to %j', async (seconds, kinds) => {
    const fleet = await settled({ clusters: 1, watch: true });
    fleet.tag(fleet.clusters[0], 'ops');
    let first: number | undefined;
    fleet.cloud.faults.put = ({ pk }) => {
      if (pk === 'clusters' && fleet.clock.now() - (first ??= fleet.clock.now()) < seconds * 1000)
        throw new OutsideError('The table is down', { retryable: true });
    };
    await fleet.runFor(600);
    expect(fleet.alerts().map(({ kind }) => kind)).toEqual(kinds);
  });

  it('takes no old update for news when EKS stops listing some', async () => {
    const fleet = await settled({ clusters: 1 }, ({ cloud }) => cloud.pastUpdates.set('cluster-0 workers', 200));
    fleet.cloud.pastUpdates.set('cluster-0 workers', 197);
    fleet.roll(fleet.clusters[0]);
    await fleet.runFor(10);
    expect(fleet.service.records()[0].memory.updates.active).toHaveLength(1);
    await fleet.runFor(400);
    expect(fleet.alerts()).toMatchObject([{ outcome: 'protected' }]);
  });
});

describe('while SNS cannot be reached', () => {
  const hang = ({ cloud, clock }) =>
    (cloud.faults.publish = () =>
      clock.sleep(4000).then(() => Promise.reject(new OutsideError('time-out', { retryable: true }))));

  it('protects a roll behind many waiting alerts, and then delivers them', async () => {
    const fleet = await settled({ clusters: 1 });
    const [cluster] = fleet.clusters;
    hang(fleet);
    for (let n = 0; n < 9; n++) {
      fleet.tag(cluster, `team-${n}`);
      await fleet.runFor(90);
    }
    fleet.roll(cluster);
    await fleet.runFor(20);
    const watching = (await fleet.readsIn(200)).filter(({ operation }) => operation === 'DescribeCluster');
    expect(watching.length).toBeGreaterThan(15);
    await fleet.runFor(200);
    expect([fleet.undone(), fleet.service.counts.timeOuts, fleet.alerts()]).toEqual([[], 0, []]);
    fleet.cloud.faults = {};
    await fleet.runFor(120);
    expect(fleet.alerts().map(({ outcome }) => outcome)).toEqual(Array(10).fill('protected'));
  });

  it('keeps the latest alerts, and says how many it dropped', async () => {
    const fleet = await settled({ clusters: 1 });
    hang(fleet);
    for (let n = 0; n < 30; n++) {
      fleet.tag(fleet.clusters[0], `team-${n}`);
      await fleet.runFor(90);
    }
    fleet.cloud.faults = {};
    await fleet.runFor(120);
    const [notice, ...kept] = fleet.alerts();
    expect(notice).toMatchObject({ harm: 'warning', title: 'cluster-0: 10 alerts could not be delivered' });
    expect(kept.map(({ findings }) => findings[0].aws)).toEqual(Array.from({ length: 20 }, (_, n) => `team-${n + 10}`));
    expect(fleet.cloud.table.rows().filter(({ pk }) => pk.startsWith('history#')).length).toBeGreaterThanOrEqual(30);
  });
});

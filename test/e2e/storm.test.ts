import { expect, it, onTestFinished } from 'vitest';
import { fleetWorld, ROLL_SECONDS, withService } from '../sim/fleet/fleet.ts';
import { startBundled } from './bundled-fleet.ts';

const CLUSTERS = 12;

it('carries a fleet-wide roll through the bundled handlers, against an EKS that throttles', async () => {
  const world = fleetWorld({ clusters: CLUSTERS, events: 'prompt' }, true);
  const service = await startBundled(world.sandbox, world.time, [], 3);
  onTestFinished(service.stop);
  const fleet = withService(world, service);
  await fleet.meet(1);

  // The service has never met this limit. Its first looks at the rolls need 16 seconds' worth of it.
  service.eks.perSecond = 12;
  const unwatched = world.sandbox.addCluster({
    name: 'in-another-region',
    region: 'eu-west-1',
    account: '999999999999',
  });
  for (const cluster of [...fleet.clusters, unwatched]) fleet.roll(cluster, 2 * ROLL_SECONDS);
  const kept = () => service.alerts.filter(({ alert }) => alert.kind === 'drift').map(({ alert }) => alert);
  await fleet.runUntil(() => kept().length === CLUSTERS, ROLL_SECONDS);
  await service.stop();
  world.sandbox.clock.advance(20 * 60_000);

  expect(fleet.undone()).toEqual([]);
  expect(unwatched.eks.shown().nodegroups[0].launchTemplate.version).toBe('2');
  expect(kept().map(({ outcome }) => outcome)).toEqual(Array(CLUSTERS).fill('protected'));
  expect(service.eks.reads.some(({ throttled }) => throttled)).toBe(true);
  expect(service.counts.workers).toBeGreaterThan(1);
});

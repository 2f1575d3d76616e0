/** A fleet in the sandbox, with the service at work on it. */
import { accountOf } from '../../../lib/core/model/arn.ts';
import { Sandbox, type ClusterOptions, type SandboxCluster } from '../../../lib/sandbox/sandbox.ts';
import { trailEvent } from '../trail.ts';
import { Cloud, HUB } from './cloud.ts';
import { scheduler } from './scheduler.ts';
import { startStack, startWatch, type ServiceOptions } from './stack.ts';

const GROUPS = ['system', 'workers', 'batch', 'spot', 'gpu'];
/** EKS's default quota. */
const CLUSTERS_PER_ACCOUNT = 100;
export const ROLL_SECONDS = 240;
const STAGED = "{ method: mirror, rules: [{ clusters: { name: 'gated-*' }, method: auto }] }";

export interface FleetOptions extends Omit<ServiceOptions, 'members'> {
  clusters: number;
  /** So many imports more, in the same accounts. The manifest is then installed, and the policy mirrors the others. */
  gated?: number;
  seed?: number;
  accounts?: number;
  origin?: ClusterOptions['origin'];
  /** `faulty` ones come 2 to 60 s late; 5% never come, and 5% come twice. */
  events?: 'prompt' | 'faulty' | 'none';
  /** `sync --watch` in place of the stack. */
  watch?: boolean;
}

export type World = ReturnType<typeof fleetWorld>;
export type Fleet = ReturnType<typeof withService>;

/** With `realTime`, the sandbox's clock follows the wall clock. */
export function fleetWorld(options: FleetOptions, realTime = false) {
  const { clusters: size, gated = 0, seed = 1, origin = 'saved', watch } = options;
  // The seed also picks what AWS does not document, and Rancher's version.
  const unknowns = {
    showsTarget: seed % 2 === 0,
    showsSurge: seed % 4 > 1,
    model: seed % 3 ? 'main' : gated ? 'v2.9' : 'v2.8',
  } as const;
  const sandbox = new Sandbox({ seed, ...unknowns, ...(realTime && { start: Date.now() - 600_000 }) });
  const { accounts: length = watch ? 1 : Math.ceil(size / CLUSTERS_PER_ACCOUNT) || 1 } = options;
  const accounts = Array.from({ length }, (_, index) => String(Number(HUB) + index));
  const add = (count: number, prefix: string, from: ClusterOptions['origin']) =>
    Array.from({ length: count }, (_, index) =>
      sandbox.addCluster({
        name: `${prefix}-${index}`,
        account: accounts[index % length],
        groups: GROUPS,
        origin: from,
      }),
    );
  const clusters = [...add(size, 'cluster', origin), ...add(gated, 'gated', 'imported')];
  for (const { rancher } of clusters) rancher.fenced = gated > 0;
  const policy = gated ? STAGED : 'source: both';
  if (realTime) sandbox.clock.advance(Date.now() - sandbox.clock.now());
  return { sandbox, clusters, accounts, options, policy, time: scheduler(sandbox.clock, seed ^ 0x57, realTime) };
}

export function withService(world: World, service: any) {
  const { sandbox, clusters, time } = world;
  const { events = 'faulty' } = world.options;
  let calls = 0;
  for (const { eks } of events === 'none' ? [] : clusters) {
    eks.listeners.push((call, phase) => {
      if (phase !== 'begun' || call.caller === 'autoscaler') return;
      const event = { ...trailEvent(call, ++calls), account: accountOf(eks.shown().cluster.arn) };
      const luck = events === 'prompt' ? 0.5 : time.clock.random();
      for (let copies = luck < 0.05 ? 0 : luck > 0.95 ? 2 : 1; copies > 0; copies--)
        time.after(events === 'prompt' ? 2000 : time.between(2000, 60_000), () => service.onEvent(event));
    });
  }

  const runUntil = async (isDone: () => boolean, mostSeconds: number, step = 1) => {
    for (let seconds = 0; seconds < mostSeconds && !isDone(); seconds += step) await time.runFor(step);
  };
  return {
    ...world,
    ...time,
    service,
    runUntil,
    /** Until the service has met every cluster, or has had half an hour for that. */
    meet: (step = 10) =>
      runUntil(() => service.records().filter(({ memory }) => memory).length === clusters.length, 1800, step),
    roll({ eks }: SandboxCluster, seconds = ROLL_SECONDS, group = 'workers') {
      const { id } = eks.shown().nodegroups.find(({ nodegroupName }) => nodegroupName === group)!.launchTemplate!;
      const launchTemplate = { id, version: String(sandbox.templates.addVersion(id, { ImageId: 'ami-0new' })) };
      const input = { clusterName: eks.shown().cluster.name, nodegroupName: group, launchTemplate };
      return eks.call('terraform', 'UpdateNodegroupVersion', input, { seconds });
    },
    /** The clusters in which Rancher has changed anything in AWS. */
    undone: () =>
      clusters.filter(({ eks }) => eks.received.some(({ caller, refused }) => caller === 'rancher' && !refused)),
  };
}

/** All in this process, on the virtual clock. */
export function simulatedFleet(options: FleetOptions) {
  const world = fleetWorld(options);
  const cloud = new Cloud(world.sandbox, world.time);
  cloud.policy = world.policy;
  const start = options.watch ? startWatch : startStack;
  const service = start(cloud, world.time, { ...options, members: world.accounts.slice(1) });
  const records = () => cloud.table.rows().flatMap(({ pk, body }) => (pk === 'clusters' ? JSON.parse(body) : []));
  return { ...withService(world, { ...service, eks: cloud.eks, alerts: cloud.alerts, records }), cloud };
}

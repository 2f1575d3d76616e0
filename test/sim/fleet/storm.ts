/** A fleet with the service at work on it, and the Terraform run that rolls a new image over every cluster. */
import { accountOf } from '../../../lib/plan/arn.ts';
import { Sandbox, type ClusterOptions, type SandboxCluster } from '../../../lib/sandbox/sandbox.ts';
import { trailEvent } from '../trail.ts';
import { Cloud, HUB } from './cloud.ts';
import { scheduler } from './scheduler.ts';
import { startStack, startWatch, type ServiceOptions } from './stack.ts';

const GROUPS = ['system', 'workers', 'batch', 'spot', 'gpu'];
/** EKS's default quota. */
const CLUSTERS_PER_ACCOUNT = 100;
const ROLL_SECONDS = 240;

export interface FleetOptions extends Omit<ServiceOptions, 'members'> {
  clusters: number;
  seed?: number;
  /** The reads a second that EKS allows in each account. */
  limit?: number;
  accounts?: number;
  origin?: ClusterOptions['origin'];
  /** `faulty` ones come 2 to 60 s late; 5% never come, and 5% come twice. */
  events?: 'prompt' | 'faulty' | 'none';
  watch?: boolean;
}

export type Fleet = ReturnType<typeof startFleet>;

export function startFleet(options: FleetOptions) {
  const { clusters: size, seed = 1, limit = Infinity, origin = 'saved', events = 'faulty', watch } = options;
  // The seed also picks what AWS does not document, and Rancher's version.
  const sandbox = new Sandbox({
    seed,
    showsTarget: seed % 2 === 0,
    showsSurge: seed % 4 > 1,
    model: seed % 3 ? 'main' : 'v2.8',
  });
  const time = scheduler(sandbox.clock, seed ^ 0x57);
  const { accounts: length = watch ? 1 : Math.ceil(size / CLUSTERS_PER_ACCOUNT) } = options;
  const accounts = Array.from({ length }, (_, index) => String(Number(HUB) + index));
  const clusters = Array.from({ length: size }, (_, index) =>
    sandbox.addCluster({ name: `cluster-${index}`, account: accounts[index % length], groups: GROUPS, origin }),
  );
  const cloud = Object.assign(new Cloud(sandbox, time), { limit });
  const service = (watch ? startWatch : startStack)(cloud, time, { ...options, members: accounts.slice(1) });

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

  const records = () => cloud.table.rows().flatMap(({ pk, body }) => (pk === 'clusters' ? JSON.parse(body) : []));
  return {
    sandbox,
    clusters,
    accounts,
    cloud,
    service,
    records,
    ...time,
    /** Until the service has met every cluster, or has had half an hour for that; and two minutes more. */
    async warmUp() {
      for (let minutes = 0; minutes < 30 && records().filter(({ memory }) => memory).length < size; minutes++)
        await time.runFor(60);
      await time.runFor(120 + time.between(0, 60));
    },
    roll({ eks }: SandboxCluster, seconds = ROLL_SECONDS) {
      const { id } = eks.shown().nodegroups.find(({ nodegroupName }) => nodegroupName === 'workers')!.launchTemplate!;
      const launchTemplate = { id, version: String(sandbox.templates.addVersion(id, { ImageId: 'ami-0new' })) };
      const input = { clusterName: eks.shown().cluster.name, nodegroupName: 'workers', launchTemplate };
      return eks.call('terraform', 'UpdateNodegroupVersion', input, { seconds });
    },
  };
}

/** How long the spec still held a version to go back to. */
function secondsExposed({ rancher }: SandboxCluster, began: number, now: number) {
  const isSafe = ({ nodeGroups }) =>
    nodeGroups?.find((one) => one.nodegroupName === 'workers')?.launchTemplate?.version !== 2;
  const cure = rancher.writes.find(
    ({ at, writer, after }) => at >= began && writer === 'service' && isSafe(after as any),
  );
  const copy = isSafe(rancher.config as any)
    ? rancher.writes.find(({ at, after }) => at >= began && isSafe(after as any))
    : undefined;
  return (((cure ?? copy)?.at ?? now) - began) / 1000;
}

function peakPerSecond(reads: Cloud['reads']) {
  const counts = new Map<string, number>();
  for (const { at, account } of reads) {
    const key = `${account} ${Math.floor(at / 1000)}`;
    counts.set(key, (counts.get(key) ?? 0) + 1);
  }
  return [...counts.values()].reduce((most, count) => Math.max(most, count), 0);
}

export interface StormOptions extends FleetOptions {
  /** The limit comes only with the storm, so the service cannot have learnt it. */
  sudden?: boolean;
  /** The rolls begin within this many seconds. */
  within?: number;
}

/** It is judged by what the model's EKS, Rancher and SNS received. */
export async function playStorm({ sudden, within = 10, ...options }: StormOptions) {
  const fleet = startFleet({ ...options, limit: sudden ? Infinity : options.limit });
  const { cloud, clusters, clock } = fleet;
  await fleet.warmUp();
  cloud.limit = options.limit ?? Infinity;
  const start = clock.now();
  const began = new Map<SandboxCluster, number>();
  for (const cluster of clusters) {
    fleet.after(fleet.between(0, within * 1000), () => {
      const { refused, at } = fleet.roll(cluster);
      if (!refused) began.set(cluster, at);
    });
  }
  await fleet.runFor(within + ROLL_SECONDS + 60);
  // The quiet time that follows would flatter the share.
  const reads = cloud.reads.filter(({ at }) => at >= start);
  await fleet.runFor(360);
  // A restart shows what Rancher would still undo.
  for (const { rancher } of clusters) rancher.operator.restart(1);
  await fleet.runFor(10);

  const exposed = [...began].map(([cluster, at]) => secondsExposed(cluster, at, clock.now())).sort((a, b) => a - b);
  const isChanged = ({ eks }: SandboxCluster) =>
    eks.received.some(({ caller, refused }) => caller === 'rancher' && !refused);
  return {
    fleet,
    exposed,
    figures: {
      rolled: began.size,
      rolledBack: clusters.filter(isChanged).length,
      throttledShare: Number((reads.filter(({ throttled }) => throttled).length / reads.length).toFixed(4)),
      peakReadsPerSecond: peakPerSecond(reads),
      alerts: cloud.alerts.filter(({ at }) => at >= start).length,
      p99Seconds: Math.round(exposed[Math.ceil(0.99 * exposed.length) - 1] ?? 0),
    },
  };
}

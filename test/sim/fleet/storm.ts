/** The Terraform run that rolls a new image over every cluster, judged by what EKS, Rancher and SNS received. */
import type { SandboxCluster } from '../../../lib/sandbox/sandbox.ts';
import { ROLL_SECONDS, type Fleet } from './fleet.ts';
import type { Read } from './read-limit.ts';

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

function peakPerSecond(reads: Read[]) {
  const counts = new Map<string, number>();
  for (const { at, account } of reads) {
    const key = `${account} ${Math.floor(at / 1000)}`;
    counts.set(key, (counts.get(key) ?? 0) + 1);
  }
  return [...counts.values()].reduce((most, count) => Math.max(most, count), 0);
}

export interface StormOptions {
  /** The reads a second that EKS allows in each account. */
  limit: number;
  /** The limit comes only with the storm, so the service cannot have learnt it. */
  sudden?: boolean;
  /** The rolls begin within this many seconds. */
  within?: number;
}

export async function playStorm(fleet: Fleet, { limit, sudden, within = 10 }: StormOptions) {
  const { service, clusters, clock } = fleet;
  const { clusters: size, gated } = fleet.options;
  // At a low limit, the first reads of a large gated fleet would take hours.
  service.eks.perSecond = sudden || gated ? Infinity : limit;
  await fleet.meet();
  if (gated && !sudden) {
    service.eks.perSecond = limit;
    await fleet.runFor(300);
  }
  await fleet.runFor(fleet.between(60, 120));
  service.eks.perSecond = limit;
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
  const reads: Read[] = service.eks.reads.filter(({ at }) => at >= start);
  // By then the refresher has been round, and a restart shows what Rancher would still undo.
  await fleet.runFor(270);
  for (const { rancher } of clusters) rancher.operator.restart(1);
  await fleet.runFor(10);

  const mirrored = new Set(clusters.slice(0, size));
  const exposed = [...began]
    .flatMap(([cluster, at]) => (mirrored.has(cluster) ? secondsExposed(cluster, at, clock.now()) : []))
    .sort((a, b) => a - b);
  return {
    rolled: began.size,
    rolledBack: fleet.undone().length,
    throttledShare: Number((reads.filter(({ throttled }) => throttled).length / reads.length).toFixed(4)),
    peakReadsPerSecond: peakPerSecond(reads),
    alerts: service.alerts.filter(({ at }) => at >= start).length,
    p99Seconds: Math.round(exposed[Math.ceil(0.99 * exposed.length) - 1] ?? 0),
  };
}

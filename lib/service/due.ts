/** Which clusters a sweep queues. Pure. */
import { digest } from '../plan/values.ts';
import type { Sighted } from './survey.ts';

/** Where Rancher enforces nothing it can undo nothing, so such a cluster is read this many times less often. */
const UNEXPOSED_FACTOR = 10;

export interface Schedule {
  /** Counts the sweeps. */
  number: number;
  /** One in so many sweeps looks at a cluster in which Rancher enforces a field. */
  every: number;
}

function intervalOf({ exposed }: Sighted, { every }: Schedule): number {
  return exposed ? every : every * UNEXPOSED_FACTOR;
}

/** The marks of the clusters that a sweep may pass over. */
export function marksOf(clusters: Sighted[], schedule: Schedule): Record<string, string> {
  return Object.fromEntries(clusters.filter((one) => intervalOf(one, schedule) > 1).map(({ id, mark }) => [id, mark]));
}

/** Each cluster has its own turn, so that the sweeps share the fleet evenly. One that has changed is due at once. */
export function dueClusters(clusters: Sighted[], marks: Record<string, string>, schedule: Schedule): Sighted[] {
  return clusters.filter((cluster) => {
    const interval = intervalOf(cluster, schedule);
    if (interval === 1 || marks[cluster.id] !== cluster.mark) return true;
    return (schedule.number + Number.parseInt(digest(cluster.id).slice(-8), 16)) % interval === 0;
  });
}

/**
 * Between two sweeps, a watch on Rancher's Clusters queues each save that waits at a gate. It stores nothing, and the
 * next sweep finds whatever it has missed.
 */
import type { WatchEvent } from '../../clients/rancher/api.ts';
import { eksClusterId } from '../../clients/rancher/cluster.ts';
import { doubling } from '../../core/util/back-off.ts';
import { ExpiredError, OutsideError } from '../../core/util/errors.ts';
import type { Ports } from '../reconcile/ports.ts';
import type { Queue } from './job.ts';
import { listedCluster, type ClusterList, type ListedCluster } from './list-clusters.ts';

const FIRST_PAUSE = 500;
const MOST_FAILURES_IN_A_ROW = 5;

function keyOfSave({ id, save }: ListedCluster): string | undefined {
  return save && `${id} ${save}`;
}

/** Our own patch leaves no save, and Rancher's writes of the status change none. */
function saveIn({ type, object }: WatchEvent): { id: string; key: string } | undefined {
  const id = type === 'DELETED' ? undefined : eksClusterId(object);
  const key = id && keyOfSave(listedCluster(id, object));
  return id && key ? { id, key } : undefined;
}

/**
 * Runs from the sweep's `list` until `signal` aborts, and connects again after a drop. Throws an error that is not
 * retryable, or that keeps coming. Returns at once unless we would apply some cluster's edits: any other save is refused, or needs a person.
 */
export async function watchSaves(
  list: ClusterList,
  { rancher, clock, writer }: Pick<Ports, 'rancher' | 'clock' | 'writer'>,
  queue: Queue,
  signal: AbortSignal,
): Promise<void> {
  if (!writer || !list.clusters.some(({ acceptsEdits }) => acceptsEdits)) return;
  // Each save is queued once, so a GitOps agent that writes its values back after our patch starts no fast loop.
  const queued = new Set(list.clusters.map(keyOfSave));
  let from = list.resourceVersion;
  let failures = 0;

  async function onEvent(event: WatchEvent): Promise<void> {
    const { resourceVersion } = event.object.metadata;
    failures = 0;
    const save = saveIn(event);
    if (save && !queued.has(save.key)) {
      // Two watches overlap for a moment, and both give the job this key.
      const key = `${save.id} saved ${resourceVersion}`;
      await queue.send('urgent', [{ kind: 'reconcile', id: save.id, changed: true, saved: true, key }]);
      queued.add(save.key);
    }
    // A watch from no version begins with an ADDED for each Cluster, in no order of versions.
    if (event.type !== 'ADDED') from = resourceVersion;
  }

  for (let attempt = 1; !signal.aborted; attempt++) {
    try {
      await rancher.watchClusters(from, signal, onEvent);
      failures = 0;
    } catch (error) {
      if (!(error instanceof OutsideError && error.retryable) || ++failures >= MOST_FAILURES_IN_A_ROW) throw error;
      if (error instanceof ExpiredError) from = undefined;
    }
    if (!signal.aborted) await clock.sleep(doubling(FIRST_PAUSE, attempt, clock));
  }
}

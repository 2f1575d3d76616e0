/**
 * For a cluster that cannot be compared with AWS: stores whether it is gated, and keeps the gate from blocking saves.
 */
import type { Notice } from '../../core/model/alert.ts';
import type { Fence } from '../../core/model/gate.ts';
import type { RancherCluster } from '../../core/model/types.ts';
import { EMPTY_SUMMARY, type ClusterRecord } from '../../core/records/records.ts';
import { OutsideError } from '../../core/util/errors.ts';
import { command } from '../../core/util/text.ts';
import { planUnread } from '../../plan/gate/unread.ts';
import type { BatchContext } from './batch-context.ts';
import { clusterOf, withEntry } from './next-record.ts';
import { withNotice } from './outbox.ts';
import type { Ports } from './ports.ts';
import { concernsGate, clusterCoverage } from './protection.ts';
import { pauseBlock } from './read-and-plan.ts';

const EVICTED = 'An earlier save had to make room, and will not be proposed. The history lists its values.';

function setAsideNotice({ id, name, provisioned }: RancherCluster, hasEvicted: boolean, flags: string[]): Notice {
  const next = [{ text: 'To see the cluster', command: command('status', id, ...flags) }];
  const until = provisioned ? 'we can read the cluster in AWS' : 'the import has ended';
  return {
    kind: 'summary',
    harm: provisioned || hasEvicted ? 'warning' : 'info',
    title: `${name}: the EKS settings of a save were not applied`,
    text: [
      `We have set them aside. Once ${until}, each that differs from AWS is proposed.`,
      ...(hasEvicted ? [EVICTED] : []),
    ],
    next,
  };
}

/** The record with the coverage that Rancher alone shows. */
export async function probed(
  cluster: RancherCluster,
  before: ClusterRecord,
  batchContext: BatchContext,
  { rancher, writer }: Ports,
): Promise<{ record: ClusterRecord; fence: Fence | undefined }> {
  const probes = !cluster.deleting && concernsGate(cluster, before.gate, batchContext);
  const fence = probes ? await rancher.probeFence(cluster.id) : undefined;
  const coverage = clusterCoverage({ cluster, fence, arn: before.identity?.arn }, batchContext, writer?.may);
  return { record: { ...before, summary: { ...EMPTY_SUMMARY, ...before.summary, coverage } }, fence };
}

/**
 * Returns whether it patched the Cluster. The record is stored first, as the patch removes the save from Rancher.
 * Throws if an import cannot end because writes are blocked.
 */
export async function keepUnblocked(
  cluster: RancherCluster,
  before: ClusterRecord,
  save: (record: ClusterRecord) => Promise<void>,
  batchContext: BatchContext,
  ports: Ports,
): Promise<boolean> {
  const { rancher, clock, writer, flags } = ports;
  const { record, fence } = await probed(cluster, before, batchContext, ports);
  if (!fence?.covers || !fence.resting) {
    await save(record);
    return false;
  }
  const now = clock.now();
  const { gate, patch, optOut, entry, evicted, isSetAside, blocked } = planUnread({
    cluster,
    fence,
    now,
    gate: record.gate,
    arn: record.identity?.arn,
    policy: batchContext.policy,
    may: writer?.may ?? batchContext.fleet.applyEdits,
    block: batchContext.block ?? pauseBlock(batchContext, cluster.id, now),
  });
  const entries = [evicted, entry].filter((one) => !!one);
  const filed = entries.reduce<ClusterRecord>((sofar, one) => withEntry(sofar, one, now), { ...record, gate });
  await save(
    isSetAside
      ? withNotice(filed, { ...setAsideNotice(cluster, !!evicted, flags), cluster: clusterOf(record) }, now)
      : filed,
  );
  if (blocked && !cluster.provisioned) {
    const message = `The import cannot end until we take the save that waits in Rancher, and we write nothing, as ${blocked}.`;
    throw new OutsideError(message, { retryable: false });
  }
  if (patch.length > 0) await rancher.patchCluster(cluster.id, patch);
  if (optOut) await rancher.setOptOut(cluster.id, true);
  return patch.length > 0;
}

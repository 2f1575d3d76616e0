/** Plans a person's orders for a preview, and applies them by an ordinary reconcile. */
import { eksClusterId, parseCluster } from '../../clients/rancher/cluster.ts';
import { readBatchContext, type BatchContext } from '../../controller/reconcile/batch-context.ts';
import type { Sending } from '../../controller/reconcile/eks-calls.ts';
import { retrying } from '../../controller/reconcile/failure.ts';
import { identified, recovered } from '../../controller/reconcile/next-record.ts';
import type { Ports } from '../../controller/reconcile/ports.ts';
import { readAndPlan, pauseBlock, type Snapshot } from '../../controller/reconcile/read-and-plan.ts';
import { reconcileCluster } from '../../controller/reconcile/reconcile.ts';
import { fieldId } from '../../core/model/fields.ts';
import { TIMES } from '../../core/model/memory.ts';
import { read, same, sideOf } from '../../core/model/values.ts';
import { blockText } from '../../core/model/write-block.ts';
import { messageOf, OutsideError, RancherError, UsageError } from '../../core/util/errors.ts';
import { command, plain } from '../../core/util/text.ts';
import { comparisonAt } from '../../plan/compare/compare.ts';
import { notReady } from '../../plan/plan.ts';
import type { OrderRequest } from './choose.ts';
import { assertFeasible, fingerprint, previewOf, type Preview } from './preview.ts';

/** Long enough for Rancher to hand one write to its operator before the next. */
const WRITE_INTERVAL = 3000;
const FURTHER_RECONCILES = 10;

export const MOVED = 'Nothing was done: the state has moved since the preview. Run the command again.';

export interface Proposal {
  snapshot: Snapshot;
  requests: OrderRequest[];
  preview: Preview;
}

async function writableContext(id: string, ports: Ports): Promise<BatchContext> {
  const batchContext = await readBatchContext(ports);
  const refuse = (reason: string, advice: string): never => {
    throw new UsageError(`Nothing was done: ${plain(reason)}. ${advice}`);
  };
  const paused = pauseBlock(batchContext, id, ports.clock.now());
  const duplicates = batchContext.fleet.duplicateImports[id];
  if (paused)
    refuse(
      blockText(paused),
      `To end the pause: ${command('resume', paused.reason === 'all-paused' ? '--all' : id, ...ports.flags)}`,
    );
  if (batchContext.block) refuse(blockText(batchContext.block), `To see why: ${command('doctor', ...ports.flags)}`);
  if (duplicates)
    refuse(`the same EKS cluster is also imported as ${duplicates.join(', ')}`, 'Remove all but one import.');
  return batchContext;
}

async function readOnce(
  id: string,
  orders: OrderRequest[],
  batchContext: BatchContext,
  ports: Ports,
): Promise<Snapshot> {
  const { value: record } = await ports.store.cluster(id);
  const raw = await ports.rancher.getCluster(id);
  if (eksClusterId(raw) === undefined) throw new UsageError(`Nothing was done: ${plain(id)} is no longer in Rancher.`);
  const cluster = parseCluster(raw);
  const unready = notReady(cluster);
  if (unready) throw new UsageError(`Nothing was done: ${blockText(unready)}.`);
  return readAndPlan(cluster, recovered(identified(record, cluster), cluster), { orders }, batchContext, ports);
}

async function stableSnapshot(
  id: string,
  orders: OrderRequest[],
  batchContext: BatchContext,
  ports: Ports,
): Promise<Snapshot> {
  const attempt = (): Promise<Snapshot> => retrying(ports.clock, () => readOnce(id, orders, batchContext, ports));
  const snapshot = await attempt();
  if (!snapshot.plan.suspect) return snapshot;
  await ports.clock.sleep(TIMES.readLag);
  return attempt();
}

/** Writes nothing. `choose` is given the cluster as it is without any order. */
export async function propose(
  id: string,
  choose: (snapshot: Snapshot) => OrderRequest[],
  ports: Ports,
): Promise<Proposal> {
  const batchContext = await writableContext(id, ports);
  const before = await stableSnapshot(id, [], batchContext, ports);
  if (before.plan.readOnly?.reason === 'dry-run')
    throw new UsageError(
      `Nothing was done: ${blockText(before.plan.readOnly)}. Set \`dryRun: false\` in it to allow writes.`,
    );
  const requests = choose(before);
  const snapshot = await stableSnapshot(id, requests, batchContext, ports);
  assertFeasible(snapshot, requests);
  return { snapshot, requests, preview: previewOf(snapshot, requests, batchContext.fleet.rancherVersion) };
}

function isScheduled({ plan }: Snapshot, requests: OrderRequest[]): boolean {
  return requests.some((request) => {
    const open = plan.memory.fields[fieldId(request)]?.open;
    return open?.is === 'revert-scheduled' && open.why === 'asked';
  });
}

function isOnItsWay({ plan }: Snapshot, request: OrderRequest): boolean {
  const inAws = comparisonAt(plan, fieldId(request))?.aws;
  return same(inAws, request.value) || same(read(sideOf(plan.config), request), request.value);
}

/** The operator wakes only when the spec changes. If the spec had the ordered value, we wrote AWS's, and now write it back. */
async function finishScheduled(first: Snapshot, requests: OrderRequest[], ports: Ports): Promise<void> {
  const { id } = first.cluster;
  let snapshot = first;
  let cause = 'the state moved meanwhile';
  for (
    let attempts = 0;
    attempts < FURTHER_RECONCILES && isScheduled(snapshot, requests) && !snapshot.plan.withheld;
    attempts++
  ) {
    await ports.clock.sleep(WRITE_INTERVAL);
    const { snapshot: next, error, consumed } = await reconcileCluster({ id }, await readBatchContext(ports), ports);
    if (next && consumed) snapshot = next;
    if (error) cause = messageOf(error);
  }
  const scheduled = isScheduled(snapshot, requests);
  if (!scheduled && !snapshot.plan.withheld && requests.every((request) => isOnItsWay(snapshot, request))) return;
  const outlook = scheduled ? 'It is stored, and the next reconcile that can write will finish it.' : '';
  throw new UsageError(
    `The order is not carried out in full: ${plain(snapshot.plan.withheld ?? cause)}. ${outlook}\n` +
      `To see where it stands: ${command('history', id, ...ports.flags)}`,
  );
}

/** Does exactly what was previewed, or nothing. Behind the gate, returns the calls to EKS that it has recorded. */
export async function carryOut({ snapshot, requests, preview }: Proposal, ports: Ports): Promise<Sending | undefined> {
  const { id } = snapshot.cluster;
  const batchContext = await writableContext(id, ports);
  let unanswered = false;
  const patchCluster: Ports['rancher']['patchCluster'] = (...request) =>
    ports.rancher.patchCluster(...request).catch((error: unknown) => {
      unanswered ||= error instanceof RancherError && !error.refused;
      throw error;
    });
  const approve = (now: Snapshot): void => {
    const current = fingerprint(now, previewOf(now, requests, batchContext.fleet.rancherVersion));
    if (now.plan.suspect || current !== fingerprint(snapshot, preview)) {
      throw new UsageError(MOVED);
    }
    assertFeasible(now, requests);
  };
  const watched = { ...ports, rancher: { ...ports.rancher, patchCluster } };
  const {
    snapshot: done,
    error,
    skipped,
    patched,
    consumed,
    sending,
  } = await reconcileCluster({ id, orders: requests, approve }, batchContext, watched);
  // Whatever failed after that, the next reconcile learns the calls' results from AWS.
  if (sending) return sending;

  const check = `To see where it stands: ${command('history', id, ...ports.flags)}`;
  if (error && (patched || consumed)) {
    throw new UsageError(
      `The order was accepted, but recording or announcing it failed: ${messageOf(error)}\n${check}`,
    );
  }
  if (error && unanswered) {
    throw new UsageError(
      `Rancher did not confirm our write, and may have stored it. The next reconcile will tell.\n${check}`,
    );
  }
  if (error instanceof OutsideError && error.retryable) {
    throw new UsageError(`Nothing was done: ${error.message} Run the command again.`);
  }
  if (error) throw error;
  if (!done || skipped) throw new UsageError(`Nothing was done: ${skipped}.`);
  if (isScheduled(done, requests)) await finishScheduled(done, requests, ports);
  return undefined;
}

/**
 * Probes a gated cluster's fence, and stores the last run of Rancher's refresher. If nothing else has changed, that needs
 * no read of AWS.
 */
import { hasSettings } from '../../core/model/gate.ts';
import { withView } from '../../plan/gate/forms.ts';
import { cachedParse } from '../reconcile/cache.ts';
import { OpenRecord } from '../reconcile/open-record.ts';
import type { Ports } from '../reconcile/ports.ts';
import { withSteadyView } from '../reconcile/steady-view.ts';

/** Returns false if a reconcile is needed. */
export async function checkGate(id: string, ports: Ports): Promise<boolean> {
  const openRecord = OpenRecord.ofCluster(id, ports);
  const record = await openRecord.read();
  const { gate, summary, identity, lastFailure, outbox, intent } = record;
  if (!gate?.forms || summary?.gate !== 'gated' || (outbox ?? intent)) return false;
  const [raw, fence] = await Promise.all([ports.rancher.getCluster(id), ports.rancher.probeFence(id)]);
  const cluster = raw === undefined ? undefined : cachedParse(ports, id, raw);
  if (!cluster || cluster.uid !== identity?.uid) return false;
  const forms = withView((await withSteadyView(gate, cluster, ports.store)).forms, cluster, ports.clock.now());
  await openRecord.save({ ...record, gate: { ...gate, forms } });
  const isUnchanged =
    !hasSettings(cluster.config) && !forms.refreshPending && cluster.formVersion === String(forms.formVersion);
  return (
    isUnchanged &&
    fence.covers &&
    fence.resting &&
    fence.checksSaves &&
    !lastFailure &&
    gate.edits.every(({ approvalReason }) => approvalReason)
  );
}

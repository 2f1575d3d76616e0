/** A gated cluster's record is not written for a refresh that changes nothing. The sweep's marks vouch for those. */
import type { Store } from '../../clients/store/store.ts';
import type { GateMemory } from '../../core/model/gate-memory.ts';
import type { RancherCluster } from '../../core/model/types.ts';
import { isWithin, refreshClock } from '../../plan/gate/forms.ts';

/** Adds the refreshes that only the sweeps have seen, so that they do not count as missed. */
export async function withSteadyView(gate: GateMemory, cluster: RancherCluster, store: Store): Promise<GateMemory> {
  const { forms } = gate;
  if (!forms || (cluster.refreshedAt ?? 0) <= forms.nextRefreshBy) return gate;
  const steady = (await store.marks())[cluster.id]?.steady;
  return steady && isWithin(forms, steady) ? { ...gate, forms: { ...forms, ...refreshClock(steady.until) } } : gate;
}

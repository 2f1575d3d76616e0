/**
 * While AWS updates a cluster that we have already patched, Rancher's operator waits, and so can we. A poll only checks
 * whether it is time for a reconcile. It reads the cluster, the list of node groups, the busy groups and one idle group
 * in turn. It plans and writes nothing.
 */
import { isGroupBusy } from '../../core/model/aws-view.ts';
import { storedSpec } from '../../core/model/suspension.ts';
import type { EksConfig } from '../../core/model/types.ts';
import { digest, isObject, sameData } from '../../core/model/values.ts';
import { FOLLOW_UP_SECONDS } from '../../core/settings.ts';
import { ThrottledError, DeferredError } from '../../core/util/errors.ts';
import { cachedParse } from '../reconcile/cache.ts';
import type { Ports } from '../reconcile/ports.ts';
import type { Snapshot } from '../reconcile/read-and-plan.ts';
import type { UpdatePoll } from './job.ts';

function digestOf(value: unknown): string {
  const sorted = (_: string, inner: unknown): unknown =>
    isObject(inner)
      ? Object.fromEntries(
          Object.entries(inner)
            .filter(([, one]) => one != null)
            .sort(([a], [b]) => (a < b ? -1 : 1)),
        )
      : inner;
  return digest(JSON.stringify(value, sorted));
}

/** `spec` is Rancher's spec after the reconcile. */
export function pollAfter({ cluster, account, aws, gate }: Snapshot, spec: EksConfig, until: number): UpdatePoll {
  return {
    place: { account, region: cluster.region },
    name: cluster.name,
    spec: digestOf(spec),
    cluster: digestOf(aws.cluster),
    groups: aws.nodegroups.map((one) => ({ name: one.nodegroupName, busy: isGroupBusy(one), digest: digestOf(one) })),
    gated: !!gate?.closed && !gate.memory?.edits.length,
    until,
  };
}

type PollResult = 'unchanged' | 'rancher-changed' | 'aws-changed' | 'expired';

/** If the budget or AWS allows no reads now, the result is `unchanged`: a reconcile would need even more of them. */
export async function pollUpdate(id: string, poll: UpdatePoll, ports: Ports): Promise<PollResult> {
  if (ports.clock.now() > poll.until) return 'expired';
  return compare(id, poll, ports).catch((error: unknown) => {
    if (error instanceof DeferredError || error instanceof ThrottledError) return 'unchanged';
    throw error;
  });
}

async function compare(
  id: string,
  { place, name, spec, cluster, groups, gated }: UpdatePoll,
  ports: Ports,
): Promise<PollResult> {
  const raw = await ports.rancher.getCluster(id);
  if (raw === undefined || digestOf(storedSpec(cachedParse(ports, id, raw))) !== spec) return 'rancher-changed';
  const idle = groups.filter(({ busy }) => !busy);
  const next = idle[Math.floor(ports.clock.now() / (FOLLOW_UP_SECONDS * 1000)) % idle.length];
  const watched = groups.filter((group) => group.busy || group === next);
  const allowance = ports.budget?.ticket(gated ? 'gated' : 'routine');
  await allowance?.reserve(place, 2 + watched.length);
  const api = ports.aws.api(place.account, place.region, allowance);
  const isSame = async (read: Promise<unknown>, before: string): Promise<boolean> =>
    digestOf((await read) ?? null) === before;
  const same = await Promise.all([
    isSame(api.describeCluster(name), cluster),
    api.listNodegroups(name).then((names) => sameData(names.toSorted(), groups.map((group) => group.name).toSorted())),
    ...watched.map((group) => isSame(api.describeNodegroup(name, group.name), group.digest)),
  ]);
  return same.includes(false) ? 'aws-changed' : 'unchanged';
}

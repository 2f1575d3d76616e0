/**
 * While AWS updates a cluster that is protected already, Rancher's operator waits, and so can we. A glance reads only
 * the Cluster and what is busy, to learn whether it is time for a whole look. It plans and writes nothing.
 */
import type { Allowance, Place } from '../aws/api.ts';
import { isGroupBusy } from '../plan/aws-view.ts';
import type { EksCluster, EksConfig, EksGroup } from '../plan/types.ts';
import { digest } from '../plan/values.ts';
import type { Look } from './look.ts';
import type { Ports } from './ports.ts';
import { parseUnlessKnown } from './recent.ts';

/** What a look saw, as far as a glance can check it. It travels in the follow-up's message. */
export interface Glance {
  place: Place;
  name: string;
  busyGroups: string[];
  /** Digests. */
  spec: string;
  aws: string;
  /** After this time, a whole look decides how to go on. */
  until: number;
}

function digestOf(value: unknown): string {
  const sorted = (_: string, inner: unknown): unknown =>
    inner && typeof inner === 'object' && !Array.isArray(inner)
      ? Object.fromEntries(
          Object.entries(inner)
            .filter(([, one]) => one != null)
            .sort(([a], [b]) => (a < b ? -1 : 1)),
        )
      : inner;
  return digest(JSON.stringify(value, sorted));
}

function awsDigest(cluster: EksCluster | undefined, groups: (EksGroup | undefined)[]): string {
  return digestOf([cluster, groups]);
}

/** `spec` is Rancher's as the pass has left it. */
export function glanceAfter({ cluster, account, aws }: Look, spec: EksConfig, until: number): Glance {
  const busy = aws.nodegroups.filter(isGroupBusy);
  return {
    place: { account, region: cluster.region },
    name: cluster.name,
    busyGroups: busy.map((group) => group.nodegroupName),
    spec: digestOf(spec),
    aws: awsDigest(aws.cluster, busy),
    until,
  };
}

/** Which side has moved since the look, if any. */
export async function glance(
  id: string,
  { place, name, busyGroups, spec, aws }: Glance,
  allowance: Allowance | undefined,
  ports: Ports,
): Promise<'rancher' | 'aws' | undefined> {
  const raw = await ports.rancher.getCluster(id);
  if (raw === undefined || digestOf(parseUnlessKnown(ports, id, raw).config) !== spec) return 'rancher';
  await allowance?.reserve(place, 1 + busyGroups.length);
  const api = ports.aws.api(place.account, place.region, allowance);
  const [cluster, groups] = await Promise.all([
    api.describeCluster(name),
    Promise.all(busyGroups.map((group) => api.describeNodegroup(name, group))),
  ]);
  return awsDigest(cluster, groups) === aws ? undefined : 'aws';
}

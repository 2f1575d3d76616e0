/** `rancher-eks-drift-sync/plan`: the planner, with no I/O. Every export here is a promise to users. */
import { parseCluster } from '../clients/rancher/cluster.ts';
import type { Finding } from '../core/model/finding.ts';
import type { AwsState, Call, PatchOperation } from '../core/model/types.ts';
import { plan as planCluster } from '../plan/plan.ts';
import { DEFAULT_POLICY } from '../policy/resolve.ts';
import type { Policy } from '../policy/types.ts';

export type { Finding } from '../core/model/finding.ts';
export type { AwsState, Call, PatchOperation } from '../core/model/types.ts';
export { loadPolicy, PolicyError } from '../policy/load.ts';

export interface PlanRequest {
  /** A `clusters.management.cattle.io/v3` object, as the API returns it. */
  cluster: unknown;
  aws: AwsState;
  /** From `loadPolicy`. Defaults to `source: both`. */
  policy?: Policy;
  now: number;
  /** Rancher's `server-version`. Without it, a patch must be safe under both recorded operators. */
  rancherVersion?: string;
}

export interface Plan {
  findings: Finding[];
  /** The calls that Rancher's operator will make next, if the patch is not sent. */
  rancherWill: Call[];
  /** The JSON Patch to send, or []. It has user data as text. */
  patch: PatchOperation[];
  /** Why a patch that the findings call for is not sent. */
  withheld?: string;
}

/** What differs between Rancher and AWS, what Rancher will do about it, and the JSON Patch that the policy asks for. */
export function plan({ cluster, policy = DEFAULT_POLICY, aws, now, rancherVersion }: PlanRequest): Plan {
  const { findings, rancherWill, patch, withheld } = planCluster({
    cluster: parseCluster(cluster),
    policy,
    aws,
    now,
    rancherVersion,
  });
  return { findings, rancherWill, patch, withheld };
}

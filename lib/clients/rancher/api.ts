import type { Fence, InstalledFence } from '../../core/model/gate.ts';
import type { PatchOperation } from '../../core/model/types.ts';

export interface TokenExpiry {
  at: number;
  /** The id of the token's user, if Rancher's user retention disables or deletes it before the token expires. */
  inactiveUser?: string;
}

export interface WatchEvent {
  type: 'ADDED' | 'MODIFIED' | 'DELETED';
  /** A Cluster, unparsed. */
  object: { metadata: { resourceVersion: string } };
}

export type WatchListener = (event: WatchEvent) => Promise<void>;

/** The calls that we make to Rancher's management cluster. Failures are thrown as `RancherError`. */
export interface RancherApi {
  /** One page of Cluster objects, unparsed, so that a malformed one cannot hide the others. */
  listClusters(continueToken?: string): Promise<{ items: unknown[]; continueToken?: string; resourceVersion?: string }>;
  /**
   * Gives each change of a Cluster after the version `from`, until `signal` aborts or the server ends the watch. With no
   * version, it begins with an ADDED for each Cluster.
   */
  watchClusters(from: string | undefined, signal: AbortSignal, listener: WatchListener): Promise<void>;
  /** Undefined only when the server says that this very object does not exist. */
  getCluster(id: string): Promise<unknown>;
  patchCluster(id: string, patch: PatchOperation[], options?: { dryRun?: boolean }): Promise<void>;
  /** The setting `server-version`; undefined when it is absent or we may not read it. */
  serverVersion(): Promise<string | undefined>;
  /** When our Rancher API token stops working; undefined for other credentials, no expiry, or no right to know. */
  tokenExpiry(): Promise<TokenExpiry | undefined>;
  /** Since when the operator's phase for this cluster has been `active`; undefined if it is not, or we cannot know. */
  operatorIdleSince(id: string): Promise<number | undefined>;
  /** Reads the gate's admission policies and their bindings. */
  installedFence(): Promise<InstalledFence>;
  /** Asks the API server, by dry runs, what it would refuse for this cluster. Stores nothing. */
  probeFence(id: string): Promise<Fence>;
  /** Sets or removes the annotation on the cluster's EKSClusterConfig that lifts the fence. */
  setOptOut(id: string, optedOut: boolean): Promise<void>;
}

/** Lists Rancher's EKS clusters. It keeps only a summary of each, so that a large fleet needs little memory. */
import { eksClusterId, endpointKey, gateAnnotationsOf } from '../../clients/rancher/cluster.ts';
import { enforcesAnything } from '../../core/model/fields.ts';
import {
  ACCEPT_ANNOTATION,
  FORM_VERSION_ANNOTATION,
  REFUSE_ANNOTATION,
  SETTINGS_ANNOTATION,
} from '../../core/model/gate.ts';
import { SUSPENDED_ANNOTATION } from '../../core/model/suspension.ts';
import { REFRESH_ANNOTATION } from '../../core/model/types.ts';
import { digest } from '../../core/model/values.ts';
import type { ListDigest } from '../../core/records/records.ts';
import { retrying } from '../reconcile/failure.ts';
import type { Ports } from '../reconcile/ports.ts';

export interface ListedCluster {
  id: string;
  /** Rancher manages at least one field. */
  exposed: boolean;
  /** Identifies the EKS cluster, to find duplicate imports. */
  endpoint: string | undefined;
  /** Its operator is working, or waiting for AWS. */
  operatorBusy: boolean;
  imported: boolean;
  /** The refresher's last run, unless Rancher reports an error: its view may then be old. */
  refreshedAt: number | undefined;
  formVersion: string | undefined;
  mark: ListDigest;
  /** It is gated, and the gate lets some edits through. */
  acceptsEdits: boolean;
  /** A digest of the save that waits at its gate. */
  save: string | undefined;
}

export interface ClusterList {
  clusters: ListedCluster[];
  /** From which to watch for what has changed since. */
  resourceVersion: string | undefined;
}

type RawCondition = { type?: unknown; status?: unknown; lastUpdateTime?: unknown };

type Unchecked = {
  metadata: {
    uid?: unknown;
    labels?: unknown;
    deletionTimestamp?: unknown;
    annotations?: Record<string, unknown> | null;
  };
  spec: { eksConfig: Record<string, unknown> };
  status?: {
    apiEndpoint?: unknown;
    conditions?: unknown;
    eksStatus?: { upstreamSpec?: unknown };
  };
};

/** Yields every EKS Cluster, malformed or not. `onOther` is called with each other Cluster. */
export async function* eksClusters(
  { rancher, clock }: Pick<Ports, 'rancher' | 'clock'>,
  onOther?: (raw: unknown) => void,
): AsyncGenerator<{ id: string; raw: unknown; resourceVersion: string | undefined }> {
  let token: string | undefined;
  do {
    const page = await retrying(clock, () => rancher.listClusters(token));
    for (const raw of page.items) {
      const id = eksClusterId(raw);
      if (id !== undefined) yield { id, raw, resourceVersion: page.resourceVersion };
      else onOther?.(raw);
    }
    token = page.continueToken;
  } while (token);
}

export function listedCluster(id: string, raw: unknown): ListedCluster {
  const { metadata, spec, status } = raw as Unchecked;
  const endpoint = metadata.deletionTimestamp ? undefined : status?.apiEndpoint;
  const conditions: (RawCondition | null)[] = Array.isArray(status?.conditions) ? status.conditions : [];
  const [provisioned, updated] = ['Provisioned', 'Updated'].map((type) => conditions.find((one) => one?.type === type));
  const markOf = (...shown: unknown[]): string => digest(JSON.stringify(shown)).slice(-6);
  const {
    [FORM_VERSION_ANNOTATION]: formVersion,
    [SETTINGS_ANNOTATION]: _settings,
    ...others
  } = gateAnnotationsOf(raw) ?? {};
  const exposed = enforcesAnything(spec.eksConfig) || !!metadata.annotations?.[SUSPENDED_ANNOTATION];
  return {
    id,
    exposed,
    acceptsEdits: !!formVersion && (!others[REFUSE_ANNOTATION] || !!others[ACCEPT_ANNOTATION]),
    save: formVersion && exposed ? markOf(spec.eksConfig) : undefined,
    imported: spec.eksConfig.imported === true,
    operatorBusy: updated?.status === 'Unknown',
    refreshedAt:
      (updated?.status !== 'False' && Number(metadata.annotations?.[REFRESH_ANNOTATION]) * 1000) || undefined,
    formVersion,
    mark: {
      config: markOf(spec.eksConfig, updated?.status, updated?.lastUpdateTime),
      // The policy can select by labels.
      view: markOf(
        metadata.uid,
        metadata.labels,
        endpoint,
        provisioned?.status,
        status?.eksStatus?.upstreamSpec,
        others,
      ),
      refresh: formVersion && markOf(formVersion, metadata.annotations?.[REFRESH_ANNOTATION]),
    },
    endpoint:
      typeof endpoint === 'string' && endpoint
        ? `${String(spec.eksConfig.displayName)} ${endpointKey(endpoint)}`
        : undefined,
  };
}

export async function listEksClusters(ports: Pick<Ports, 'rancher' | 'clock'>): Promise<ClusterList> {
  const list: ClusterList = { clusters: [], resourceVersion: undefined };
  for await (const { id, raw, resourceVersion } of eksClusters(ports)) {
    list.clusters.push(listedCluster(id, raw));
    list.resourceVersion = resourceVersion;
  }
  return list;
}

/** For each Cluster that shares its EKS cluster with others, their ids. */
export function duplicateImportsAmong(clusters: ListedCluster[]): Record<string, string[]> {
  const byEndpoint = new Map<string, string[]>();
  for (const { id, endpoint } of clusters)
    if (endpoint) byEndpoint.set(endpoint, [...(byEndpoint.get(endpoint) ?? []), id]);
  const shared = [...byEndpoint.values()].filter((ids) => ids.length > 1);
  return Object.fromEntries(shared.flatMap((ids) => ids.map((id) => [id, ids.filter((other) => other !== id)])));
}

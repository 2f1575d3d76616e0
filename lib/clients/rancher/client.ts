import { z } from 'zod';
import { FIELD_MANAGER } from '../../core/model/managed-fields.ts';
import { RancherConflictError } from '../../core/util/errors.ts';
import { plain } from '../../core/util/text.ts';
import type { RancherAccess } from './access.ts';
import type { RancherApi } from './api.ts';
import { downstreamFault } from './faults.ts';
import { installedFence, probeFence, setOptOut } from './fence.ts';
import { EKS_CONFIGS } from './probes.ts';
import { tokenExpiry } from './token-expiry.ts';
import { anyObject, connection, MANAGEMENT, named, type RancherCall } from './transport.ts';
import { readEvents } from './watch.ts';

const TIMEOUT = 8000;
/** A Cluster holds its config three times over, so a page is a few megabytes. */
const PAGE_SIZE = 100;

const list = z.object({
  items: z.array(z.unknown()),
  metadata: z.object({ continue: z.string().nullish(), resourceVersion: z.string().optional() }).nullish(),
});
const setting = anyObject.extend({ value: z.string().nullish(), default: z.string().nullish() });

/** Makes each call once: the caller decides whether to retry. */
export function rancherClient(access: RancherAccess, { timeout = TIMEOUT } = {}): RancherApi {
  const { call, stream } = connection(access, timeout);
  const clusters = `${access.server}${MANAGEMENT}/clusters`;

  return {
    async listClusters(continueToken) {
      const next = continueToken ? `&continue=${encodeURIComponent(continueToken)}` : '';
      const { items, metadata } = (await call('list clusters', `${clusters}?limit=${PAGE_SIZE}${next}`)).read(list);
      const onlyLocal = !continueToken && items.length === 1 && named('local').safeParse(items[0]).success;
      if (onlyLocal && !metadata?.continue && access.ifDownstream) throw downstreamFault(access);
      return { items, continueToken: metadata?.continue || undefined, resourceVersion: metadata?.resourceVersion };
    },

    watchClusters(from, signal, listener) {
      const attempt = { action: 'watch clusters', access };
      const url = `${clusters}?watch=true&resourceVersion=${encodeURIComponent(from ?? '0')}`;
      return readEvents(attempt, stream(attempt.action, url, signal), listener);
    },

    async getCluster(id) {
      const answer = await call(`read cluster ${id}`, `${clusters}/${encodeURIComponent(id)}`);
      return answer.lacks(id) ? undefined : answer.read(named(id));
    },

    async patchCluster(id, patch, { dryRun = false } = {}) {
      const query = `fieldManager=${FIELD_MANAGER}${dryRun ? '&dryRun=All' : ''}`;
      const answer = await call(`patch cluster ${id}`, `${clusters}/${encodeURIComponent(id)}?${query}`, patch);
      if (answer.lacks(id)) throw new RancherConflictError(`Cannot patch cluster ${plain(id)}: it has been deleted.`);
      answer.read(named(id));
    },

    async serverVersion() {
      const answer = await call("read Rancher's version", `${access.server}${MANAGEMENT}/settings/server-version`);
      if (answer.status === 403 || answer.lacks('server-version')) return undefined;
      const { value, default: fallback } = answer.read(setting);
      return value || fallback || undefined;
    },

    tokenExpiry: () => tokenExpiry(call, access),

    operatorIdleSince: (id) => operatorIdleSince(call, access.server, id),

    installedFence: () => installedFence(call, access.server),

    probeFence: (id) => probeFence(call, access.server, id),

    setOptOut: (id, optedOut) => setOptOut(call, access.server, id, optedOut),
  };
}

const eksConfig = z.object({
  metadata: z.object({
    managedFields: z.array(z.object({ subresource: z.string().optional(), time: z.string().optional() })).default([]),
  }),
  status: z.object({ phase: z.string().optional() }).optional(),
});

/** The API server notes when the status was last written. */
async function operatorIdleSince(call: RancherCall, server: string, id: string): Promise<number | undefined> {
  const url = `${server}${EKS_CONFIGS}/${encodeURIComponent(id)}`;
  const answer = await call(`read the EKSClusterConfig of cluster ${id}`, url);
  if (answer.status === 403 || answer.status === 404) return undefined;
  const { metadata, status } = answer.read(eksConfig);
  const written = metadata.managedFields.filter(({ subresource }) => subresource === 'status');
  const times = written.map(({ time = '' }) => Date.parse(time));
  return status?.phase === 'active' ? Math.max(0, ...times) || undefined : undefined;
}

/** Rancher as a deployment reaches it: by its secret, which may be rotated at any time, or by IAM. */
import { SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { LRUCache } from 'lru-cache';
import { CLIENT_DEFAULTS, diagnose } from '../clients/aws/client.ts';
import { readSecret } from '../clients/aws/secrets.ts';
import type { Invocation } from '../clients/aws/pace.ts';
import type { RoleCredentials } from '../clients/aws/roles.ts';
import { secretAccess } from '../clients/rancher/access.ts';
import type { RancherApi } from '../clients/rancher/api.ts';
import { rancherClient } from '../clients/rancher/client.ts';
import { iamAccess } from '../clients/rancher/iam-token.ts';
import type { Settings } from '../core/settings.ts';
import { RancherError, UsageError } from '../core/util/errors.ts';

const SECRET_LIFETIME = 5 * 60_000;

/** `text` is the value of the secret, if there is one. */
interface Connection {
  client: RancherApi;
  text?: string;
}

async function readCredential(client: SecretsManagerClient, secret: string): Promise<string> {
  const text = await readSecret(client, secret).catch((cause: unknown) => {
    const { detail, retryable } = diagnose(cause);
    throw new RancherError(`Cannot read the secret ${secret}: ${detail}`, {
      retryable,
      refused: true,
      reason: 'rancher-no-credential',
      cause,
    });
  });
  if (text !== undefined) return text;
  throw new UsageError(
    `The secret ${secret} does not exist or has no value. Store {"url": "...", "token": "..."} in it.`,
  );
}

export function deployedRancher(
  { rancher, region }: Settings,
  invocation?: () => Invocation | undefined,
  credentials?: RoleCredentials,
): RancherApi {
  const secrets = new SecretsManagerClient({ ...CLIENT_DEFAULTS, region });
  const connect = async (previous: Connection | undefined): Promise<Connection> => {
    if ('eksCluster' in rancher) {
      const config = { ...CLIENT_DEFAULTS, region: rancher.eksRegion, credentials };
      return { client: rancherClient(await iamAccess(rancher.eksCluster, config)) };
    }
    const text = await readCredential(secrets, rancher.secret).catch((error: unknown) => {
      // While Secrets Manager is down, the token that we have is still good.
      if (previous?.text && error instanceof RancherError && error.retryable) return previous.text;
      throw error;
    });
    return { text, client: previous?.text === text ? previous.client : rancherClient(secretAccess(text)) };
  };
  const cache = new LRUCache<'rancher', Connection>({
    max: 1,
    ttl: SECRET_LIFETIME,
    noDeleteOnFetchRejection: true,
    fetchMethod: (_, previous) => connect(previous),
  });

  const use = async <T>(call: (client: RancherApi) => Promise<T>): Promise<T> => {
    if (invocation?.()?.timeUp.aborted) {
      throw new RancherError('The worker ran out of time for Rancher.', { retryable: true, refused: true });
    }
    const used = await cache.forceFetch('rancher');
    try {
      return await call(used.client);
    } catch (error) {
      if (!(error instanceof RancherError) || error.retryable || !('secret' in rancher)) throw error;
      // The token may just have been replaced. Calls that fail together share one new read of the secret.
      const { client } = await cache.forceFetch('rancher', { forceRefresh: cache.peek('rancher') === used });
      if (client === used.client) throw error;
      return call(client);
    }
  };

  return {
    listClusters: (token) => use((client) => client.listClusters(token)),
    watchClusters: (...args) => use((client) => client.watchClusters(...args)),
    getCluster: (id) => use((client) => client.getCluster(id)),
    patchCluster: (id, patch, options) => use((client) => client.patchCluster(id, patch, options)),
    serverVersion: () => use((client) => client.serverVersion()),
    tokenExpiry: () => use((client) => client.tokenExpiry()),
    installedFence: () => use((client) => client.installedFence()),
    operatorIdleSince: (id) => use((client) => client.operatorIdleSince(id)),
    probeFence: (id) => use((client) => client.probeFence(id)),
    setOptOut: (id, optedOut) => use((client) => client.setOptOut(id, optedOut)),
  };
}

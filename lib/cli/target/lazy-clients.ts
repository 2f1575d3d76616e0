/** Clients that load and connect on first use, as some commands need only the state file. */
import type { AwsAccess, AwsApi } from '../../clients/aws/api.ts';
import type { NamedAccounts } from '../../clients/aws/named-accounts.ts';
import type { RancherApi } from '../../clients/rancher/api.ts';
import type { TargetOptions } from './flags.ts';

export function lazyRancher(options: TargetOptions): RancherApi {
  let connection: Promise<RancherApi> | undefined;
  const client = (): Promise<RancherApi> =>
    (connection ??= import('./own-rancher.ts').then(({ ownRancher }) => ownRancher(options)));
  return {
    listClusters: async (token) => (await client()).listClusters(token),
    watchClusters: async (...args) => (await client()).watchClusters(...args),
    getCluster: async (id) => (await client()).getCluster(id),
    patchCluster: async (id, patch, more) => (await client()).patchCluster(id, patch, more),
    serverVersion: async () => options.rancherVersion ?? (await client()).serverVersion(),
    tokenExpiry: async () => (await client()).tokenExpiry(),
    installedFence: async () => (await client()).installedFence(),
    operatorIdleSince: async (id) => (await client()).operatorIdleSince(id),
    probeFence: async (id) => (await client()).probeFence(id),
    setOptOut: async (id, optedOut) => (await client()).setOptOut(id, optedOut),
  };
}

export function lazyAws(options: { named: NamedAccounts; readsPerSecond: number }): AwsAccess {
  let access: Promise<AwsAccess> | undefined;
  return {
    accounts: [...options.named.keys()],
    personal: true,
    api(...where) {
      const api = async (): Promise<AwsApi> => {
        access ??= import('../../clients/aws/sdk.ts').then(({ sdkAccess }) => sdkAccess(options));
        return (await access).api(...where);
      };
      return {
        describeCluster: async (...args) => (await api()).describeCluster(...args),
        listNodegroups: async (...args) => (await api()).listNodegroups(...args),
        describeNodegroup: async (...args) => (await api()).describeNodegroup(...args),
        listUpdates: async (...args) => (await api()).listUpdates(...args),
        describeUpdate: async (...args) => (await api()).describeUpdate(...args),
        describeEbsAddon: async (...args) => (await api()).describeEbsAddon(...args),
        describeTemplateVersion: async (...args) => (await api()).describeTemplateVersion(...args),
      };
    },
  };
}

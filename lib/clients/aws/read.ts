/** Reads one cluster's state: all of it, or an error. */
import { isGroupBusy, livingGroups, templateData } from '../../core/model/aws-view.ts';
import { TIMES, type Order, type Memory } from '../../core/model/memory.ts';
import { templateNeeds } from '../../core/model/template-needs.ts';
import type { AwsState, EksCluster, EksUpdate, RancherCluster } from '../../core/model/types.ts';
import type { UpdateChecksums } from '../../core/records/records.ts';
import { AwsReadError, messageOf, OutsideError, reasonOf, UnknownAccountError } from '../../core/util/errors.ts';
import { someOf } from '../../core/util/text.ts';
import { endpointKey } from '../rancher/cluster.ts';
import { accountName, type Allowance, type AwsAccess, type AwsApi } from './api.ts';
import { siftUpdates, type PastUpdates } from './past-updates.ts';
import { accountOf } from '../../core/model/arn.ts';

export interface ReadRequest {
  cluster: RancherCluster;
  memory?: Memory;
  orders?: Order[];
  updateChecksums?: UpdateChecksums;
  /** The most updates to describe that we have not met before. Without it, all are. */
  mostUpdates?: number;
  allowance?: Allowance;
}

export interface Reading {
  account: string;
  api: AwsApi;
  aws: AwsState;
}

/** Several clusters that no account has are most likely in one that is not yet a member. */
const MISSING_ACCOUNT = 'an account that we cannot read';
const MOST_CAUSES = 4;

function isSameCluster({ endpoint }: RancherCluster, found: EksCluster | undefined): found is EksCluster {
  return !!found && (!endpoint || endpointKey(endpoint) === endpointKey(found.endpoint ?? ''));
}

/** A cluster's IAM roles are in its own account. So where Rancher has read one, the other member accounts are ruled out. */
function possibleAccounts({ upstream }: RancherCluster, { accounts }: AwsAccess): string[] {
  const roles = [upstream?.serviceRole, ...(upstream?.nodeGroups ?? []).map(({ nodeRole }) => nodeRole)];
  const owner = roles.map((role) => (typeof role === 'string' ? accountOf(role) : '')).find(Boolean);
  return accounts.filter((one) => !owner || one === owner || !/^\d{12}$/.test(one));
}

/** `eksConfig` names no account, so each possible one is asked. The API endpoint tells same-named clusters apart. */
async function locate({ cluster, allowance }: ReadRequest, access: AwsAccess): Promise<string> {
  const { name, region, endpoint } = cluster;
  const accounts = possibleAccounts(cluster, access);
  const replies = await Promise.allSettled(
    accounts.map((one) => access.api(one, region, allowance).describeCluster(name)),
  );
  const found = replies.map((reply) => (reply.status === 'fulfilled' ? reply.value : undefined));
  const failures: unknown[] = replies.flatMap((reply) => (reply.status === 'rejected' ? [reply.reason] : []));
  const matches = found.filter((one) => isSameCluster(cluster, one));
  const distinct = new Set(matches.map((one) => one.arn)).size;
  const account = accounts[found.indexOf(matches[0])];
  if (account && distinct === 1 && (endpoint || failures.length === 0)) return account;
  if (distinct > 1) {
    throw new UnknownAccountError(
      `${distinct} accounts have a cluster ${name} in ${region}, and Rancher's status.apiEndpoint does not tell which it means.`,
    );
  }
  if (failures.length > 0) {
    const retryable = failures.find((failure) => failure instanceof OutsideError && failure.retryable);
    const [failure] = failures;
    if (retryable || accounts.length === 1) throw retryable ?? failure;
    // Each login that a person has named can fail for a reason of its own.
    const reported = failures.slice(0, access.personal ? MOST_CAUSES : 1);
    const unread = accounts.filter((_, index) => replies[index]?.status === 'rejected').slice(reported.length);
    const more = unread.length > 0 ? ` (It also failed for ${someOf(unread.map(accountName), 10)}.)` : '';
    throw new UnknownAccountError(
      `No account that we can read has the EKS cluster ${name} in ${region}. ${reported.map(messageOf).join(' ')}${more}`,
      failure instanceof OutsideError ? failure.sharedBy : undefined,
      reasonOf(...reported),
    );
  }
  const namesake = found.some((one) => one)
    ? ` A cluster of that name exists, but its endpoint is not ${endpoint}.`
    : '';
  const advice = access.personal
    ? 'Name each account with --profile NAME or --role-arn ARN.'
    : 'Add its account as a member, or use its credentials.';
  throw new UnknownAccountError(
    `No account that we can read has the EKS cluster ${name} in ${region}.${namesake} ${advice}`,
    MISSING_ACCOUNT,
  );
}

async function withTemplates(api: AwsApi, aws: AwsState, { cluster, memory, orders }: ReadRequest): Promise<AwsState> {
  const needs = templateNeeds(cluster, aws, memory, orders).filter(
    ({ id, version }) => !templateData(aws, id, version),
  );
  const versions = await Promise.all(needs.map((one) => api.describeTemplateVersion(one.id, one.version, one.recheck)));
  return { ...aws, launchTemplateVersions: [...aws.launchTemplateVersions, ...versions.filter((one) => !!one)] };
}

function reserve({ cluster, allowance }: ReadRequest, account: string, reads: number): Promise<void> | undefined {
  return reads > 0 ? allowance?.reserve({ account, region: cluster.region }, reads) : undefined;
}

async function readIn(api: AwsApi, account: string, request: ReadRequest): Promise<AwsState | undefined> {
  const { name } = request.cluster;
  // The groups of the last read are described alongside the listing, which saves a round trip.
  const expected = request.memory?.aws.nodeGroups?.map((group) => group.nodegroupName) ?? [];
  const describe = (names: string[]): ReturnType<AwsApi['describeNodegroup']>[] =>
    names.map((group) => api.describeNodegroup(name, group));
  await reserve(request, account, 2 + expected.length);
  const rest = Promise.all([api.listNodegroups(name), Promise.all(describe(expected))]);
  const [described, listing] = await Promise.allSettled([api.describeCluster(name), rest]);
  if (described.status === 'rejected') throw described.reason;
  if (!isSameCluster(request.cluster, described.value)) return undefined;
  if (listing.status === 'rejected') throw listing.reason;
  const [listed, known] = listing.value;
  const added = listed.filter((group) => !expected.includes(group));
  await reserve(request, account, added.length);
  const groups = [...known, ...(await Promise.all(describe(added)))];
  const nodegroups = groups.filter((group) => !!group).sort((a, b) => (a.nodegroupName < b.nodegroupName ? -1 : 1));
  const vanished = listed.find((group) => !nodegroups.some((one) => one.nodegroupName === group));
  if (vanished)
    throw new AwsReadError(`The node group ${vanished} was listed, and then not found.`, { retryable: true });
  return withTemplates(api, { cluster: described.value, nodegroups, launchTemplateVersions: [] }, request);
}

/** The cluster and its groups: the least that shows whether anything moved. `account` is where it was last time. */
export async function readState(access: AwsAccess, request: ReadRequest, account?: string): Promise<Reading> {
  const { region, name } = request.cluster;
  const [only, ...more] = access.accounts;
  const likely = account && access.accounts.includes(account) ? account : more.length === 0 ? only : undefined;
  const inAccount = async (one: string): Promise<Reading | undefined> => {
    const api = access.api(one, region, request.allowance);
    const aws = await readIn(api, one, request);
    return aws && { account: one, api, aws };
  };
  const reading = (likely && (await inAccount(likely))) || (await inAccount(await locate(request, access)));
  if (!reading) throw new AwsReadError(`The EKS cluster ${name} was found, and then not found.`, { retryable: true });
  return reading;
}

export async function readAddons(api: AwsApi, { name, config }: RancherCluster): Promise<AwsState['addons']> {
  if (config.ebsCSIDriver == null) return undefined;
  const addon = await api.describeEbsAddon(name);
  return addon ? [addon] : [];
}

/**
 * Adds what a write also needs: the updates that have not been read to their end, and the EBS add-on. With `only`, it
 * reads the updates of those groups, and the add-on if the operator would install it. A list that is stored as checksums
 * is still read, as a later read would take its new updates for old.
 */
export async function readCloser(
  { api, account, aws }: Reading,
  request: ReadRequest,
  only?: string[],
): Promise<{ aws: AwsState; past: PastUpdates }> {
  const { cluster, memory, updateChecksums: checksums, mostUpdates: most = Infinity } = request;
  const owners = ['', ...livingGroups(aws).map((group) => group.nodegroupName)].filter(
    (owner) => !only || only.includes(owner) || Object.hasOwn(checksums ?? {}, owner),
  );
  const readsAddon = only ? !!cluster.config.ebsCSIDriver : cluster.config.ebsCSIDriver != null;
  await reserve(request, account, owners.length + Number(readsAddon));
  const [addons, lists] = await Promise.all([
    readsAddon ? readAddons(api, cluster) : undefined,
    Promise.all(owners.map(async (owner) => [owner, await api.listUpdates(cluster.name, owner || undefined)] as const)),
  ]);

  const busy = aws.nodegroups.filter(isGroupBusy).map((group) => group.nodegroupName);
  if (aws.cluster.status === 'UPDATING') busy.push('');
  const known = { finished: [], active: [], ...memory?.updates, checksums };
  const { unread, past } = siftUpdates(new Map(lists), known, { most, busy, isPartial: !!only });
  const wanted = [...unread].flatMap(([owner, ids]) => ids.map((id) => ({ owner, id })));
  await reserve(request, account, wanted.length);
  const described = await Promise.all(
    wanted.map(({ owner, id }) => api.describeUpdate(cluster.name, owner || undefined, id)),
  );
  // A checksum can leave an id in doubt. Ignore an update that began well before the record last changed.
  const isOld = ({ id, status, nodegroupName = '', createdAt = Infinity }: EksUpdate): boolean =>
    Object.hasOwn(checksums ?? {}, nodegroupName) &&
    status !== 'InProgress' &&
    createdAt < (memory?.at ?? 0) - TIMES.oldUpdate &&
    !memory?.updates.active.includes(id);
  const updates = described.filter((update) => !isOld(update));
  const finished = [...past.finished, ...described.filter(isOld).map(({ id }) => id)];
  return { aws: await withTemplates(api, { ...aws, updates, addons }, request), past: { ...past, finished } };
}

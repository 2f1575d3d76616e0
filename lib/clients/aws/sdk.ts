/** `AwsApi` on the AWS SDK. */
import type {
  DescribeLaunchTemplateVersionsCommandInput,
  DescribeLaunchTemplateVersionsResult,
  EC2Client,
} from '@aws-sdk/client-ec2';
import {
  DescribeAddonCommand,
  DescribeClusterCommand,
  DescribeNodegroupCommand,
  DescribeUpdateCommand,
  EKSClient,
  ListNodegroupsCommand,
  ListUpdatesCommand,
  type EKSClientConfig,
} from '@aws-sdk/client-eks';
import { LRUCache } from 'lru-cache';
import pLimit, { type LimitFunction } from 'p-limit';
import {
  parseEksAddon,
  parseEksCluster,
  parseEksGroup,
  parseEksUpdate,
  parseTemplateVersion,
} from '../../core/model/aws-shapes.ts';
import { EBS_ADDON } from '../../core/model/aws-view.ts';
import type { EksUpdate, TemplateVersion } from '../../core/model/types.ts';
import { systemClock, type Clock } from '../../core/util/clock.ts';
import { MalformedError } from '../../core/util/errors.ts';
import { OWN_ACCOUNT, type Allowance, type AwsAccess, type AwsApi, type Place } from './api.ts';
import { callAws } from './call.ts';
import { CLIENT_DEFAULTS } from './client.ts';
import type { NamedAccounts } from './named-accounts.ts';
import { pace, type Paced, type Invocation } from './pace.ts';
import { memberCredentials, type Members } from './roles.ts';

type Credentials = EKSClientConfig['credentials'];

export interface Clients {
  eks: Pick<EKSClient, 'send'>;
  describeTemplateVersions: (
    input: DescribeLaunchTemplateVersionsCommandInput,
  ) => Promise<DescribeLaunchTemplateVersionsResult>;
}

export interface SdkOptions {
  members?: Members;
  /** In place of our own account and its members. */
  named?: NamedAccounts;
  /** 0 turns pacing off. */
  readsPerSecond: number;
  /** The invocation that is running, in a Lambda. */
  turn?: () => Invocation | undefined;
  /** For the demo and for tests; otherwise the SDK's usual settings apply. */
  override?: { endpoint: string; credentials: Credentials };
  /** For the simulation, which has a clock of its own and no HTTP. */
  clock?: Clock;
  clients?: (place: Place) => Clients;
}

/** What never changes once it has been read. */
interface Caches {
  templates: LRUCache<string, TemplateVersion>;
  /** A reconcile that runs out of time stores nothing, so this is what lets the next one get further. */
  finishedUpdates: LRUCache<string, EksUpdate>;
}

/** EC2 refills an account's bucket of reads at 20 a second, and Rancher and Terraform draw on it too. */
const EC2_READS_PER_SECOND = 10;
/** A cluster can have thousands of old updates. Were they all to queue for the pace, no other cluster would be read. */
const UPDATE_READS_AT_ONCE = 10;
const FINISHED = new Set(['Successful', 'Failed', 'Cancelled']);
const TEMPLATE_GONE = /^InvalidLaunchTemplate(Id|Name)\.(NotFound|VersionNotFound|Malformed|NotFoundException)$/;

async function allPages(fetch: (token?: string) => Promise<{ items?: string[]; next?: string }>): Promise<string[]> {
  const all: string[] = [];
  for (let token: string | undefined; ;) {
    const { items, next } = await fetch(token);
    // An empty 200 from a proxy must not pass for "there are none".
    if (!items) throw new MalformedError('A list from EKS came without its items.');
    all.push(...items);
    if (!next) return all;
    token = next;
  }
}

function unlessGone<T>(reply: Promise<T>, gone = /^ResourceNotFoundException$/): Promise<T | undefined> {
  return reply.catch((error: Error) => {
    if (gone.test((error.cause as Error).name)) return undefined;
    throw error;
  });
}

function sdkClients({ region }: Place, credentials: Credentials, { override }: SdkOptions): Clients {
  const config = { ...CLIENT_DEFAULTS, maxAttempts: 1, region, credentials, ...override };
  let ec2: EC2Client | undefined;
  return {
    eks: new EKSClient(config),
    async describeTemplateVersions(input) {
      // The largest client by far, and an unchanged cluster on its own templates never needs it.
      const { EC2Client, DescribeLaunchTemplateVersionsCommand } = await import('./ec2.ts');
      return (ec2 ??= new EC2Client(config)).send(new DescribeLaunchTemplateVersionsCommand(input));
    },
  };
}

/** What a worker keeps for each account and region. */
interface Connection extends Clients {
  place: Place;
  paces: Record<'eks' | 'ec2', Paced>;
  updateReads: LRUCache<string, LimitFunction>;
}

function sdkApi(
  { place, eks, describeTemplateVersions, paces, updateReads }: Connection,
  allowance: Allowance | undefined,
  options: SdkOptions,
  { templates, finishedUpdates }: Caches,
): AwsApi {
  const { account, region } = place;
  const { clock = systemClock } = options;
  const callEks = <T>(operation: string, send: () => Promise<T>, invocation = options.turn?.()): Promise<T> =>
    callAws(operation, send, { place, clock, paced: paces.eks, allowance, isBooked: true, invocation });
  const callEc2 = <T>(operation: string, send: () => Promise<T>): Promise<T> =>
    callAws(operation, send, { place, clock, paced: paces.ec2, allowance, invocation: options.turn?.() });

  return {
    async describeCluster(name) {
      const command = new DescribeClusterCommand({ name });
      const reply = await unlessGone(callEks('DescribeCluster', () => eks.send(command)));
      return reply && parseEksCluster(reply.cluster);
    },
    listNodegroups: (clusterName) =>
      allPages(async (nextToken) => {
        const command = new ListNodegroupsCommand({ clusterName, nextToken });
        const page = await callEks('ListNodegroups', () => eks.send(command));
        return { items: page.nodegroups, next: page.nextToken };
      }),
    async describeNodegroup(clusterName, nodegroupName) {
      const command = new DescribeNodegroupCommand({ clusterName, nodegroupName });
      const reply = await unlessGone(callEks('DescribeNodegroup', () => eks.send(command)));
      return reply && parseEksGroup(reply.nodegroup);
    },
    listUpdates: (name, nodegroupName) =>
      allPages(async (nextToken) => {
        const command = new ListUpdatesCommand({ name, nodegroupName, nextToken });
        const page = await callEks('ListUpdates', () => eks.send(command));
        return { items: page.updateIds, next: page.nextToken };
      }),
    describeUpdate(name, nodegroupName, updateId) {
      const key = `${account}/${region}/${name}/${updateId}`;
      const invocation = options.turn?.();
      return updateReads.memo(name)(async () => {
        const cached = finishedUpdates.get(key);
        if (cached) return cached;
        const command = new DescribeUpdateCommand({ name, nodegroupName, updateId });
        const reply = await callEks('DescribeUpdate', () => eks.send(command), invocation);
        const update = { ...parseEksUpdate(reply.update), nodegroupName };
        if (FINISHED.has(update.status)) finishedUpdates.set(key, update);
        return update;
      });
    },
    async describeEbsAddon(clusterName) {
      const command = new DescribeAddonCommand({ clusterName, addonName: EBS_ADDON });
      const reply = await unlessGone(callEks('DescribeAddon', () => eks.send(command)));
      return reply && parseEksAddon(reply.addon);
    },
    async describeTemplateVersion(id, version, recheck) {
      const key = `${account}/${region}/${id}/${version}`;
      const cached = recheck ? undefined : templates.get(key);
      if (cached) return cached;
      const input = { LaunchTemplateId: id, Versions: [String(version)] };
      const reply = await unlessGone(
        callEc2('DescribeLaunchTemplateVersions', () => describeTemplateVersions(input)),
        TEMPLATE_GONE,
      );
      if (reply && !reply.LaunchTemplateVersions)
        throw new MalformedError('A reply from EC2 came without its versions.');
      const found = reply?.LaunchTemplateVersions?.map(parseTemplateVersion).find(
        (one) => one.VersionNumber === version,
      );
      templates.set(key, found);
      return found;
    },
  };
}

export function sdkAccess(options: SdkOptions): AwsAccess {
  const { members, readsPerSecond, clock } = options;
  const ofMembers = members?.accounts.map((account) => [account, memberCredentials(account, members)] as const) ?? [];
  const credentials = options.named ?? new Map([[OWN_ACCOUNT, undefined], ...ofMembers]);
  const connections = new Map<string, Connection>();
  const sizeCalculation = (value: object): number => JSON.stringify(value).length;
  const caches: Caches = {
    templates: new LRUCache<string, TemplateVersion>({ maxSize: 32 * 2 ** 20, sizeCalculation }),
    finishedUpdates: new LRUCache<string, EksUpdate>({ maxSize: 4 * 2 ** 20, sizeCalculation }),
  };
  const connect = (place: Place): Connection => ({
    ...(options.clients?.(place) ?? sdkClients(place, credentials.get(place.account), options)),
    place,
    paces: { eks: pace(readsPerSecond, clock), ec2: pace(Math.min(readsPerSecond, EC2_READS_PER_SECOND), clock) },
    updateReads: new LRUCache({ max: 50, memoMethod: () => pLimit(UPDATE_READS_AT_ONCE) }),
  });
  return {
    accounts: [...credentials.keys()],
    api(account, region, allowance) {
      const key = `${account}/${region}`;
      const connection = connections.get(key) ?? connect({ account, region });
      connections.set(key, connection);
      return sdkApi(connection, allowance, options, caches);
    },
  };
}

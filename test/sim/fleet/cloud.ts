/** What the service calls: an EKS and an EC2 that throttle, Rancher, a table with DynamoDB's item limit, and SNS. */
import { gzipSync } from 'node:zlib';
import { OWN_ACCOUNT, type Place } from '../../../lib/clients/aws/api.ts';
import { MemoryTable } from '../../../lib/clients/store/table.ts';
import { OutsideError, RancherConflictError } from '../../../lib/core/util/errors.ts';
import { RejectedPatch } from '../../../lib/sandbox/rancher.ts';
import { RANCHER_VERSIONS, type Sandbox } from '../../../lib/sandbox/sandbox.ts';
import { ReadLimit } from './read-limit.ts';
import type { Scheduler } from './scheduler.ts';

export const HUB = '123456789012';
const ITEM_LIMIT = 400 * 1024;
const PAGE = 100;
/** The least and the most milliseconds that a call takes. */
const LATENCY = { eks: [40, 160], rancher: [20, 100], table: [6, 24], sns: [20, 60] } as const;

function awsError(name: string, httpStatusCode: number) {
  return Object.assign(new Error(name), { name, $metadata: { httpStatusCode } });
}

function eksReply(shown, operation: string, { nodegroupName, updateId, nextToken }) {
  const found = (key: string, value: unknown) => {
    if (!value) throw awsError('ResourceNotFoundException', 404);
    return { [key]: value };
  };
  const page = (key: string, all: string[]) => {
    const end = Number(nextToken ?? 0) + PAGE;
    return { [key]: all.slice(end - PAGE, end), nextToken: end < all.length ? String(end) : undefined };
  };
  if (!shown || operation === 'DescribeCluster') return found('cluster', shown?.cluster);
  if (operation === 'DescribeAddon') return found('addon', shown.addons[0]);
  if (operation === 'ListNodegroups')
    return page(
      'nodegroups',
      shown.nodegroups.map((one) => one.nodegroupName),
    );
  if (operation === 'DescribeNodegroup')
    return found(
      'nodegroup',
      shown.nodegroups.find((one) => one.nodegroupName === nodegroupName),
    );
  const updates = shown.updates.filter((one) => one.nodegroupName === nodegroupName);
  if (operation === 'ListUpdates')
    return page(
      'updateIds',
      updates.map(({ id }) => id),
    );
  const update = updates.find(({ id }) => id === updateId);
  return found('update', update && { ...update, createdAt: new Date(update.createdAt) });
}

export class Cloud {
  eks: ReadLimit;
  alerts = [];
  table = new MemoryTable();
  writes: { at: number; pk: string; bytes: number }[] = [];
  policy = 'source: both';
  /** Each may throw in place of the call, or wait. */
  faults: {
    eks?: (account: string) => unknown;
    publish?: () => unknown;
    put?: (row) => unknown;
    patch?: (id: string) => void;
  } = {};
  /** By cluster and node group: how many updates it had before the sandbox's time. */
  pastUpdates = new Map<string, number>();
  #sandbox;
  #time;
  #ec2: ReadLimit;

  constructor(sandbox: Sandbox, time: Scheduler) {
    this.#sandbox = sandbox;
    this.#time = time;
    this.eks = new ReadLimit(time.clock.now);
    this.#ec2 = new ReadLimit(time.clock.now, 20, 100);
  }

  #shown(account: string, name: string, nodegroupName?: string) {
    const shown = this.#sandbox.eks(name)?.shown();
    if (!shown?.cluster.arn.includes(`:${account}:`)) return undefined;
    const length = this.pastUpdates.get(`${name} ${nodegroupName}`);
    if (!length) return shown;
    const old = { status: 'Successful', type: 'ConfigUpdate', params: [], createdAt: 0, nodegroupName };
    const past = Array.from({ length }, (_, index) => ({ ...old, id: `past-${nodegroupName}-${index}` }));
    return { ...shown, updates: [...past, ...shown.updates] };
  }

  /** The outside as one process sees it. Once `isDead`, it gets no more answers and has no more effect. */
  access(isDead: () => boolean) {
    const { clock, between } = this.#time;
    const sandbox = this.#sandbox;
    const call = async <T>(service: keyof typeof LATENCY, effect: () => T) => {
      const [least, most] = LATENCY[service];
      const half = between(least, most) / 2;
      if (isDead()) await new Promise(() => undefined);
      await clock.sleep(half);
      try {
        return await effect();
      } finally {
        await clock.sleep(half);
      }
    };
    const clients = (place: Place): any => {
      const account = place.account === OWN_ACCOUNT ? HUB : place.account;
      return {
        eks: {
          send: ({ constructor, input }) =>
            call('eks', () => {
              const operation = constructor.name.replace('Command', '');
              const cluster = input.name ?? input.clusterName;
              if (!this.eks.admits({ account, cluster, operation })) throw awsError('TooManyRequestsException', 429);
              this.faults.eks?.(account);
              const owner = operation.includes('Update') ? input.nodegroupName : undefined;
              return eksReply(this.#shown(account, cluster, owner), operation, input);
            }),
        },
        describeTemplateVersions: ({ LaunchTemplateId, Versions }) =>
          call('eks', () => {
            if (!this.#ec2.admits({ account, operation: 'DescribeLaunchTemplateVersions' }))
              throw awsError('RequestLimitExceeded', 503);
            const version = sandbox.templates.describe(LaunchTemplateId, Number(Versions[0]));
            if (!version) throw awsError('InvalidLaunchTemplateId.VersionNotFound', 400);
            return { LaunchTemplateVersions: [version] };
          }),
      };
    };
    const put = (row, expected) => {
      this.faults.put?.(row);
      const bytes = row.body.length > 3000 ? gzipSync(row.body, { level: 1 }).length : row.body.length;
      if (bytes > ITEM_LIMIT)
        throw new OutsideError('Item size has exceeded the maximum allowed size', { retryable: false });
      this.writes.push({ at: clock.now(), pk: row.pk, bytes });
      return this.table.put(row, expected);
    };
    const rancherOf = (id: string) => sandbox.clusters.get(id)!.rancher;
    const patch = (id, operations) => {
      try {
        rancherOf(id).patch(operations);
      } catch (error) {
        throw error instanceof RejectedPatch ? new RancherConflictError(error.message) : error;
      }
    };
    return {
      clients,
      table: {
        get: (pk, sk) => call('table', () => this.table.get(pk, sk)),
        query: (pk) => call('table', () => this.table.query(pk)),
        put: (row, expected) => call('table', () => put(row, expected)),
      },
      rancher: {
        listClusters: () =>
          call('rancher', () => ({ items: [...sandbox.clusters.values()].map((one) => one.rancher.object) })),
        getCluster: (id) => call('rancher', () => sandbox.clusters.get(id)?.rancher.object),
        patchCluster: (id, operations, { dryRun = false } = {}) =>
          call('rancher', () => (this.faults.patch?.(id), dryRun || patch(id, operations))),
        serverVersion: async () => RANCHER_VERSIONS[sandbox.model],
        installedFence: async () =>
          [...sandbox.clusters.values()].some(({ rancher }) => rancher.fenced)
            ? { mark: 'installed' }
            : { fault: 'policies' },
        // A probe is two calls.
        probeFence: (id) => call('rancher', () => call('rancher', () => rancherOf(id).probeFence())),
        setOptOut: (id, optedOut) => call('rancher', () => rancherOf(id).setOptOut(optedOut)),
        operatorIdleSince: (id) => call('rancher', () => rancherOf(id).operatorIdleSince()),
        tokenExpiry: async () => undefined,
      },
      publish: (alert) =>
        call('sns', async () => {
          await this.faults.publish?.();
          this.alerts.push({ at: clock.now(), alert });
        }),
      readPolicy: () => call('table', () => this.policy),
    };
  }
}

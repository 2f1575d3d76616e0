import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { inspectLive } from '../../commands/inspect.ts';
import { LocalService, localBudget } from '../../controller/local.ts';
import { readBatchContext } from '../../controller/reconcile/batch-context.ts';
import type { Ports } from '../../controller/reconcile/ports.ts';
import type { ReconcileResult } from '../../controller/reconcile/reconcile.ts';
import type { Alert } from '../../core/model/alert.ts';
import type { ApplyEdits } from '../../core/model/gate.ts';
import type { ClusterRecord } from '../../core/records/records.ts';
import { DEFAULT_READS_PER_SECOND } from '../../core/settings.ts';
import { messageOf, UsageError } from '../../core/util/errors.ts';
import { oneLine, timestamp, plain } from '../../core/util/text.ts';
import { usesGate } from '../../policy/gate.ts';
import { mistakeText } from '../../policy/load.ts';
import { print, printJson, printLines, progress, warn, stdout } from '../output.ts';
import { loadPolicyFile } from '../policy-file.ts';
import { batchLines, synced, syncedLines, type Synced } from '../report/sync-text.ts';
import { warnUnusedFlags, type TargetOptions } from '../target/flags.ts';
import { announceStateFile, localTarget } from '../target/target.ts';

interface SyncOptions extends TargetOptions {
  state: string;
  watch?: boolean;
  routineMinutes?: number;
  applyEdits?: ApplyEdits;
  dryRun?: boolean;
  json?: boolean;
}

async function announcePolicy(options: SyncOptions, ports: Ports): Promise<void> {
  const { policy, state } = options;
  if (policy !== undefined) {
    const { policy: loaded, warnings } = await loadPolicyFile(policy, ports.readPolicy);
    if (!usesGate(loaded)) warnUnusedFlags(options, ['applyEdits'], 'while the policy gates no cluster');
    for (const warning of warnings) warn(`Warning: ${mistakeText(warning)}`);
  } else if ((await ports.readPolicy()) === undefined) {
    warn(`No --policy is given, and the one in ${state} is damaged. Nothing is written until you give one.`);
  } else if ((await ports.store.fleet()).lastGoodPolicy === undefined) {
    warn('No --policy is given, so "source: both" is in force.');
  } else {
    warn(`No --policy is given, so the one last used with ${state} is in force. \`drift-sync policy get\` prints it.`);
  }
}

async function summarise(result: ReconcileResult, { store }: Ports): Promise<Synced> {
  if (result.snapshot) return synced({ ...result, name: result.snapshot.cluster.name });
  const { value: record } = await store.cluster(result.id).catch(() => ({ value: undefined }));
  // A cluster that is skipped because it failed a moment ago still counts as failed.
  const failure = result.skipped !== undefined && record?.lastFailure && { skipped: undefined, error: result.skipped };
  return synced({ ...result, name: record?.identity?.name ?? result.id, ...failure });
}

function summariseAll(results: ReconcileResult[], ports: Ports): Promise<Synced[]> {
  return Promise.all(results.map((result) => summarise(result, ports)));
}

async function once(ports: Ports): Promise<Synced[]> {
  const seen = new Set<string>();
  const getCluster = (id: string): Promise<unknown> => {
    progress(`Reading cluster ${seen.add(id).size}: ${id}`);
    return ports.rancher.getCluster(id);
  };
  progress("Listing Rancher's clusters");
  const results = await new LocalService({ ...ports, rancher: { ...ports.rancher, getCluster } }).once();
  progress('');
  return summariseAll(results, ports);
}

async function dryRun(ports: Ports): Promise<Synced[]> {
  const batch = { ...(await readBatchContext(ports)), block: { reason: 'dry-run', byFlag: true } as const };
  const recordOf = async (id: string): Promise<ClusterRecord> => (await ports.store.cluster(id)).value;
  return (await inspectLive(ports, batch, { names: [], recordOf, progress })).map(synced);
}

function printJsonLine(value: object): void {
  print(plain(JSON.stringify(value)));
}

/** With `--watch`, a cluster is printed only when something was written, or its text has changed. */
function changePrinter(): (time: string, clusters: Synced[]) => void {
  const printed = new Map<string, string>();
  return (time, clusters) => {
    for (const cluster of clusters) {
      const text = syncedLines(cluster).join('\n');
      if (cluster.patched || cluster.calls || printed.get(cluster.id) !== text) print(`${time} ${text}`);
      printed.set(cluster.id, text);
    }
  };
}

export async function sync(options: SyncOptions): Promise<void> {
  if (options.routineMinutes && !options.watch) throw new UsageError('--routine-minutes needs --watch.');
  const published: Alert[] = [];
  const collect = async (alert: Alert): Promise<void> => void published.push(alert);
  // With --watch, the read budget adapts to the rate that AWS allows.
  const mostReads = options.watch ? DEFAULT_READS_PER_SECOND : undefined;
  const target = localTarget(options, options.json ? collect : undefined, mostReads);
  const { applyEdits: may } = options;
  const writer =
    may &&
    (await import('../../clients/aws/write.ts')).sdkWriter({
      may,
      credentials: (account) => target.named.get(account),
    });
  const ports = { ...target.ports, writer };
  if (!options.dryRun) announceStateFile(options.state);
  await announcePolicy(options, ports);
  const batchJson = (clusters: Synced[], error?: unknown): object => {
    const ofClusters = new Set(clusters.flatMap(({ alerts }) => alerts));
    return {
      time: timestamp(ports.clock.now()),
      clusters,
      alerts: published.splice(0).filter((alert) => !ofClusters.has(alert)),
      error: error === undefined ? undefined : messageOf(error),
    };
  };

  if (options.watch) {
    const printChanges = changePrinter();
    // Fail now if the state file cannot be read, instead of in every batch.
    await ports.store.fleet();
    // A stop can cut a batch short after some of its alerts have been stored as delivered.
    process.once('beforeExit', () => published.length > 0 && printJsonLine(batchJson([])));
    return watch(ports, options.routineMinutes, async (results, error) => {
      const clusters = await summariseAll(results, ports);
      if (error !== undefined) warn(`drift-sync: ${oneLine(messageOf(error))}\nThe next sweep tries again.`);
      if (options.json) printJsonLine(batchJson(clusters, error));
      else printChanges(timestamp(ports.clock.now()), clusters);
    });
  }

  const clusters = await (options.dryRun ? dryRun(ports) : once(ports)).catch(async (error: unknown) => {
    // The alerts are already stored as delivered, so they must be printed.
    if (options.json) await printJson(batchJson([], error));
    throw error;
  });
  if (clusters.some(({ error }) => error !== undefined)) process.exitCode = 1;
  if (options.json) await printJson(batchJson(clusters));
  else await printLines(batchLines(clusters));
}

/** Runs the service until a signal stops it. Reconciles in progress finish first, unless a second signal comes. */
async function watch(
  ports: Ports,
  routineMinutes: number | undefined,
  show: (results: ReconcileResult[], error?: unknown) => Promise<void>,
): Promise<void> {
  const stop = new AbortController();
  const { signal } = stop;
  // Each save ends a wait early, and leaves its timer running.
  setMaxListeners(0, signal);
  for (const name of ['SIGINT', 'SIGTERM']) {
    process.on(name, () => {
      if (signal.aborted) process.exit(1);
      warn('Stopping.');
      stop.abort();
    });
  }
  // Nobody reads the output any more.
  stdout.once('error', () => stop.abort());
  const service = new LocalService({
    ...ports,
    budget: localBudget(ports.clock),
    clock: { ...ports.clock, sleep: (time) => sleep(time, undefined, { signal }).catch(() => undefined) },
    // Each batch begins by reading the policy.
    readPolicy: async () => {
      signal.throwIfAborted();
      return ports.readPolicy();
    },
  });
  let shown = Promise.resolve();
  const queue = (results: ReconcileResult[], error?: unknown): void => {
    shown = shown.then(() => show(results, error));
  };
  await service.watch(
    {
      stopped: () => signal.aborted,
      onResults: queue,
      onError: (error) => {
        if (error !== signal.reason) queue([], error);
      },
    },
    routineMinutes,
  );
  await shown;
}

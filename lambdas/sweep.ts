/** Runs every minute, and when the policy changes. With `applyEdits`, it then watches for saves until the next run. */
import { once } from 'node:events';
import { SSMClient } from '@aws-sdk/client-ssm';
import { deploymentPorts } from '../lib/controller/deployment.ts';
import type { Gauges } from '../lib/controller/fleet/gauges.ts';
import { sweep } from '../lib/controller/fleet/sweep.ts';
import { keepDeployedPolicy } from '../lib/controller/keep-policy.ts';
import type { ClusterList } from '../lib/controller/schedule/list-clusters.ts';
import { watchSaves } from '../lib/controller/schedule/watch-saves.ts';
import { METRICS, SPREAD_SECONDS, SWEEP_SECONDS, WATCH_SECONDS } from '../lib/core/settings.ts';
import { messageOf } from '../lib/core/util/errors.ts';
import { handlerOf } from './handler.ts';
import { clientConfig, logger, metrics, queue, settings } from './runtime.ts';

// It reads no cluster in AWS, so it needs no member account.
const ports = deploymentPorts({ ...settings, members: undefined });
const ssm = new SSMClient(clientConfig);
const spread = settings.readsPerSecond > 0 ? SPREAD_SECONDS * 1000 : 0;

function onGauges({ clusters, incidents, waitingSaveSeconds }: Gauges): void {
  metrics.addMetric(METRICS.gatedClusters, 'Count', clusters.gated);
  metrics.addMetric(METRICS.mirroredClusters, 'Count', clusters.mirrored);
  metrics.addMetric(METRICS.unprotectedClusters, 'Count', clusters.none);
  metrics.addMetric(METRICS.criticalIncidents, 'Count', incidents.critical);
  metrics.addMetric(METRICS.warningIncidents, 'Count', incidents.warning);
  metrics.addMetric(METRICS.waitingSaveAge, 'Seconds', waitingSaveSeconds);
  metrics.publishStoredMetrics();
}

async function sweepAndCount(onListed: (list: ClusterList) => void): Promise<{ clusters: number }> {
  const clusters = await sweep(ports, queue, { spread, routineMinutes: settings.routineMinutes, onGauges, onListed });
  metrics.addMetric(METRICS.sweeps, 'Count', 1);
  metrics.publishStoredMetrics();
  return { clusters };
}

/** Never fails, and ends at the deadline even if a call hangs. */
function watch(list: ClusterList, deadline: AbortSignal): Promise<unknown> {
  return Promise.race([watchSaves(list, ports, queue, deadline), once(deadline, 'abort')]).catch((error: unknown) =>
    logger.warn('The watch failed, so a save waits for the next sweep', { cause: messageOf(error) }),
  );
}

/** The policy's copy starts at once, so that a sweep that times out cannot keep it back. Nor does its failure stop the sweep. */
async function run(_event: unknown, deadline: AbortSignal): Promise<{ clusters: number }> {
  let watching: Promise<unknown> | undefined;
  const keeping = keepDeployedPolicy(ssm, settings);
  const sweeping = sweepAndCount((list) => {
    watching = watch(list, deadline);
  });
  await Promise.allSettled([keeping, sweeping]);
  await watching;
  return sweeping.finally(() => keeping);
}

export const handler = handlerOf(logger, run, SWEEP_SECONDS - WATCH_SECONDS);

/** Runs every minute, and when the policy changes. */
import { logMetrics } from '@aws-lambda-powertools/metrics/middleware';
import { SSMClient } from '@aws-sdk/client-ssm';
import { deploymentPorts } from '../lib/controller/deployment.ts';
import type { Gauges } from '../lib/controller/fleet/gauges.ts';
import { sweep } from '../lib/controller/fleet/sweep.ts';
import { keepDeployedPolicy } from '../lib/controller/keep-policy.ts';
import { METRICS, SPREAD_SECONDS } from '../lib/core/settings.ts';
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
  // At once, as a sweep that times out runs no middleware.
  metrics.publishStoredMetrics();
}

async function sweepAndCount(): Promise<{ clusters: number }> {
  const clusters = await sweep(ports, queue, { spread, routineMinutes: settings.routineMinutes, onGauges });
  metrics.addMetric(METRICS.sweeps, 'Count', 1);
  return { clusters };
}

/** The copy starts at once, so that a sweep that times out cannot keep it back. Nor does its failure stop the sweep. */
async function sweepAndKeepPolicy(): Promise<{ clusters: number }> {
  const keeping = keepDeployedPolicy(ssm, settings);
  const sweeping = sweepAndCount();
  await Promise.allSettled([keeping, sweeping]);
  return sweeping.finally(() => keeping);
}

export const handler = handlerOf(logger, sweepAndKeepPolicy).use(logMetrics(metrics));

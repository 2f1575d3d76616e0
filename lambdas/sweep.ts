/** Runs every minute, and when the policy changes. */
import { deploymentPorts } from '../lib/service/deployment.ts';
import { sweep } from '../lib/service/sweep.ts';
import { METRICS, SPREAD_SECONDS } from '../lib/settings.ts';
import { countMetric, handlerOf, queue, settings } from './runtime.ts';

const ports = deploymentPorts(settings);
const spread = settings.readsPerSecond > 0 ? SPREAD_SECONDS * 1000 : 0;

export const handler = handlerOf(async () => {
  const clusters = await sweep(ports, queue, { spread, routineMinutes: settings.routineMinutes });
  countMetric(METRICS.sweeps, 1);
  return { clusters };
});

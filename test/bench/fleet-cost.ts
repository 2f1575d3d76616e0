/** A month of quiet sweeps at list prices (USD, us-east-1, no free tier). See docs/internals/cost-model.md. */
import { SIZES } from '../../infra/sizes.ts';
import { METRICS, SPREAD_SECONDS } from '../../lib/core/settings.ts';
import { LATENCY } from './fleet-latency.ts';
import type { Sweep } from './fleet-service.ts';

const SWEEPS = 730 * 60;
const MEGABYTES_PER_CPU = 1769;
const GB_SECOND = 0.0000133334;
const IDLE_POLLS = 3 * 650_000;
const ALARM_METRICS = 9;
/** The sweep and five workers each read the secret every five minutes. */
const SECRET_READS = (6 * SWEEPS) / 5;

/** Each read of EKS or EC2 is a CloudTrail management event, and these services charge for each. */
const PER_EVENT = { GuardDuty: 4e-6, 'A second trail with reads': 2e-5 };

export function eventCosts(readsPerSweep: number) {
  return Object.fromEntries(Object.entries(PER_EVENT).map(([name, price]) => [name, SWEEPS * readsPerSweep * price]));
}

function lambdaCost(memory: number, seconds: number, invocations: number) {
  return SWEEPS * (seconds * (memory / 1024) * GB_SECOND + invocations * 0.2e-6);
}

/** Below a whole CPU, a function gets a share in proportion to its memory. */
function onLambda(cpuSeconds: number, memory: number) {
  return cpuSeconds * Math.max(1, MEGABYTES_PER_CPU / memory);
}

/** `passSeconds` is a pass with latency. A batch is taken to wait that long on top of its CPU time. */
export function monthlyCost(sweep: Sweep, passSeconds: number, storedBytes: number) {
  const batches = sweep.worker.invocations;
  const batchSeconds = onLambda(sweep.worker.cpuSeconds / (batches || 1), SIZES.reconcile.memory) + passSeconds;
  const sweepCalls = Object.values(sweep.sweeper.calls).reduce((sum, calls) => sum + calls, 0);
  const working = onLambda(sweep.sweeper.cpuSeconds, SIZES.sweep.memory) + (sweepCalls * LATENCY) / 1000;
  const sweepSeconds = Math.max(working, Math.min(SPREAD_SECONDS, working + Math.max(0, batches - 1)));
  const costs = {
    'Lambda, worker': lambdaCost(SIZES.reconcile.memory, batchSeconds * batches, batches),
    'Lambda, sweep': lambdaCost(SIZES.sweep.memory, sweepSeconds, 1),
    // Each batch is sent, received and deleted.
    SQS: (SWEEPS * batches * 3 + IDLE_POLLS) * 0.5e-6,
    DynamoDB: SWEEPS * (sweep.readUnits * 0.125e-6 + sweep.writeUnits * 0.625e-6) + (storedBytes / 1e9) * (0.25 + 0.2),
    CloudWatch: 3 + Object.keys(METRICS).length * 0.3 + ALARM_METRICS * 0.1 + ((SWEEPS * sweep.logBytes) / 1e9) * 0.5,
    'Secrets Manager': 0.4 + SECRET_READS * 0.05e-4,
  };
  return { costs, total: Object.values(costs).reduce((sum, cost) => sum + cost, 0), batchSeconds, sweepSeconds };
}

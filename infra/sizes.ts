import { COMMAND_SECONDS, SWEEP_SECONDS } from '../lib/core/settings.ts';
import type { BundleName } from './names.ts';

/** Each function's memory in MB and time-out in seconds. docs/internals/cost-model.md has the figures. */
export const SIZES: Record<BundleName, { memory: number; timeout: number }> = {
  sweep: { memory: 256, timeout: SWEEP_SECONDS },
  route: { memory: 256, timeout: 15 },
  reconcile: { memory: 512, timeout: 30 },
  command: { memory: 1024, timeout: COMMAND_SECONDS },
  deliver: { memory: 256, timeout: 45 },
  // It runs for longer than the worker waits, so that a late answer from EKS is still logged.
  apply: { memory: 512, timeout: 30 },
};

export const DEFAULT_SWEEP_CONCURRENCY = 5;

/** More workers mean a larger fleet, which takes more CPU to list. Lambda gives a whole CPU at 1,769 MB. */
export function sweepMemory(sweepConcurrency: number): number {
  return Math.min(1769, SIZES.sweep.memory * Math.ceil(sweepConcurrency / DEFAULT_SWEEP_CONCURRENCY));
}

/** Lets many tasks wait side by side on the sandbox's clock. Time moves only when all of them wait. */
import { setTimeout as wait } from 'node:timers/promises';
import { seededRandom, type VirtualClock } from '../../../lib/sandbox/virtual-clock.ts';

export type Scheduler = ReturnType<typeof scheduler>;

/** With `realTime` it moves with the wall clock instead, for tasks in other processes. */
export function scheduler(virtual: VirtualClock, seed: number, realTime = false) {
  const random = seededRandom(seed);
  const sleep = (time: number) => new Promise<void>((resolve) => virtual.after(Math.ceil(time), resolve));
  const bugs: unknown[] = [];
  return {
    clock: { now: () => virtual.now(), sleep, random },
    after: (time: number, run: () => void) => virtual.after(Math.ceil(time), run),
    between: (least: number, most: number) => least + random() * (most - least),
    /** A mistake in the code ends the run, wherever the service may have caught it. */
    check: (error: unknown) => {
      if ([TypeError, RangeError, ReferenceError].some((kind) => error instanceof kind)) bugs.push(error);
    },
    runFor: async (seconds: number) => {
      for (const end = virtual.now() + Math.round(seconds * 1000); virtual.now() < end;) {
        await (realTime ? wait(10) : new Promise(setImmediate));
        if (bugs.length > 0) throw bugs[0];
        virtual.advance(Math.max(0, Math.min(realTime ? Date.now() : virtual.next(), end) - virtual.now()));
      }
    },
  };
}

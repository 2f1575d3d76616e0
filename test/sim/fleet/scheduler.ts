/** Lets many tasks wait side by side on the sandbox's clock. Time moves only when all of them wait. */
import type { VirtualClock } from '../../../lib/sandbox/virtual-clock.ts';
import { seededRandom } from '../../../lib/sandbox/virtual-clock.ts';

export type Scheduler = ReturnType<typeof scheduler>;

export function scheduler(virtual: VirtualClock, seed: number) {
  const random = seededRandom(seed);
  const sleep = (time: number) => new Promise<void>((resolve) => virtual.after(Math.ceil(time), resolve));
  const bugs: unknown[] = [];
  return {
    clock: { now: () => virtual.now(), sleep, random },
    after: (time: number, run: () => void) => virtual.after(Math.ceil(time), run),
    between: (least: number, most: number) => least + random() * (most - least),
    /** A mistake in the code ends the run, wherever the service may have caught it. */
    check(error: unknown) {
      if ([TypeError, RangeError, ReferenceError].some((kind) => error instanceof kind)) bugs.push(error);
    },
    async runFor(seconds: number) {
      for (const end = virtual.now() + seconds * 1000; virtual.now() < end;) {
        await new Promise(setImmediate);
        if (bugs.length > 0) throw bugs[0];
        virtual.advance(Math.min(virtual.next(), end) - virtual.now());
      }
    },
  };
}

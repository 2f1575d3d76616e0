import pRetry from 'p-retry';
import type { Clock } from '../clock.ts';
import { OutsideError, PutOffError, ThrottledError } from '../errors.ts';

const FIRST_DELAY = 200;
const RETRIES = 3;

/** Tries again after a passing fault, with jitter. The waiting is the clock's, so that it can be a virtual one. */
export function retrying<T>(clock: Clock, attempt: () => Promise<T>): Promise<T> {
  // Where reads are scarce, to repeat all that succeeded would make them scarcer.
  const isPassing = (error: unknown): boolean =>
    error instanceof OutsideError &&
    error.passing &&
    !(error instanceof ThrottledError || error instanceof PutOffError);
  return pRetry(attempt, {
    retries: RETRIES,
    minTimeout: 0,
    shouldRetry: async ({ error, attemptNumber }) => {
      if (isPassing(error)) await clock.sleep(FIRST_DELAY * 2 ** (attemptNumber - 1) * (0.5 + clock.random()));
      return isPassing(error);
    },
  });
}

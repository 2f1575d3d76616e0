/** One read of EKS or EC2, with its rate limit, its retries and its error message. */
import { doubling, withBackOff } from '../../core/util/back-off.ts';
import type { Clock } from '../../core/util/clock.ts';
import { AwsReadError, ThrottledError } from '../../core/util/errors.ts';
import { accountName, placeName, type Allowance, type Place } from './api.ts';
import { diagnose } from './client.ts';
import type { Paced, Invocation } from './pace.ts';

const RETRIES = 2;
const FIRST_DELAY = { throttled: 500, other: 100 };
const OUT_OF_TIME = {
  detail: 'the worker ran out of time. AWS is slow, or the reads need a higher readsPerSecond',
  retryable: true,
  reason: undefined,
};

interface Route {
  place: Place;
  clock: Clock;
  paced: Paced;
  allowance: Allowance | undefined;
  /** Only reads of EKS are booked, as EC2 has a limit of its own. A 429 from either slows the budget. */
  isBooked?: true;
  invocation: Invocation | undefined;
}

function failure(operation: string, cause: unknown, { place, invocation }: Route): AwsReadError {
  const { detail, retryable, reason } = invocation?.timeUp.aborted ? OUT_OF_TIME : diagnose(cause);
  // A denial affects the whole account. An outage or a limit affects one region.
  const sharedBy = retryable ? placeName(place) : accountName(place.account);
  const message = `${operation} failed in ${placeName(place)}: ${detail}`;
  return new (reason === 'aws-throttled' ? ThrottledError : AwsReadError)(message, {
    retryable,
    reason,
    cause,
    sharedBy,
  });
}

/** The SDK's own retries are off, as they would hide a 429 from the budget. */
export async function callAws<T>(operation: string, send: () => Promise<T>, route: Route): Promise<T> {
  const { place, clock, paced, allowance, isBooked, invocation } = route;
  const attempt = async (): Promise<T> => {
    if (isBooked) await allowance?.take(place);
    try {
      return await paced(send, invocation);
    } catch (cause) {
      const error = failure(operation, cause, route);
      if (error instanceof ThrottledError) await allowance?.throttled(place);
      throw error;
    }
  };
  return withBackOff(clock, attempt, RETRIES, (error, attemptNumber) => {
    if (!(error instanceof AwsReadError) || !error.retryable || invocation?.timeUp.aborted) return undefined;
    // A 404 is AWS's answer, or that of a proxy which will give it again.
    if (diagnose(error.cause).status === 404) return undefined;
    return doubling(FIRST_DELAY[error instanceof ThrottledError ? 'throttled' : 'other'], attemptNumber, clock);
  });
}

/**
 * The reads that all workers together may make in one account and region. Pure.
 *
 * Reconciles book their reads one after another, at the present rate. The rate rises while they have to wait, and falls
 * when AWS throttles a read. So it settles just below the limit, which AWS does not publish.
 */
import type { BudgetState } from '../../core/records/records.ts';

/**
 * `at-risk`: Rancher enforces fields of the cluster, and there is a change that we have not protected yet.
 * `overdue`: Rancher enforces fields of the cluster, and its reconcile has been deferred for long.
 * `follow-up`: a change that we know of is still in progress.
 * `gated`: news of a gated cluster, which is safe however long that waits.
 */
export type Priority = 'at-risk' | 'overdue' | 'follow-up' | 'routine' | 'gated';

/** A reconcile is deferred if it would wait longer than this. Under load, only the higher priorities get reads. */
export function longestWaitOf(priority: Priority, lateness: number): number {
  return {
    'at-risk': 9500 + 2000 * lateness,
    overdue: 4000 + 5000 * lateness,
    'follow-up': 3000,
    routine: 2000,
    gated: 1000,
  }[priority];
}

/** The longest wait between two reads of a reconcile. After a longer one, its earlier reads would be too old. */
export const LONGEST_BREAK = 3000;

export interface BookingRequest {
  reads: number;
  /** What is booked instead while reads are scarce. */
  fewest?: number;
  priority: Priority;
  longestWait: number;
}

/** The first read is due at `from`, and each further one `gap` later. */
export interface Booking {
  from: number;
  gap: number;
  rate: number;
  reads: number;
  /** So many reads are booked ahead that none could be added halfway. */
  isScarce: boolean;
}

const FIRST_RATE = 20;
const LEAST_RATE = 2;
export const UNUSED: BudgetState = { rate: FIRST_RATE, bookedUntil: 0, stirredAt: 0, throttledAt: 0 };

const ACTIVE_FOR = 60_000;
const THROTTLED_FOR = 60 * 60_000;
/** For this long after a 429 the limit is taken to be near, and the rate rises slowly. */
const NEAR_LIMIT_FOR = 2 * 60_000;
/**
 * Deferred reconciles come back in batches. So for this long after one that is at risk had to queue, the others get
 * only a share of their usual time: they fill the gaps, and leave room for the next batch.
 */
const CROWDED_FOR = 15_000;
const CROWDED_SHARE = 0.5;
/** After a 429 no read is due for this long. */
export const PAUSE = 1000;
/** However low the rate, the reads of one reconcile must show one state, and end before the worker times out. */
const LONGEST_READ = 6000;

/** There are only routine reconciles, and AWS throttles none. They are then not booked, which saves the writes. */
export function isIdle({ stirredAt, throttledAt }: BudgetState, now: number): boolean {
  return now - stirredAt > ACTIVE_FOR && now - throttledAt > THROTTLED_FOR;
}

function isNearLimit({ throttledAt }: BudgetState, now: number): boolean {
  return now - throttledAt < NEAR_LIMIT_FOR;
}

function raised(rate: number, seconds: number, nearLimit: boolean): number {
  return rate + seconds * (nearLimit ? 0.03 + 0.006 * rate : 0.05 * rate);
}

/** Undefined if the request would wait too long. `most` is the highest rate. */
export function book(
  state: BudgetState,
  { reads: wanted, fewest = wanted, priority, longestWait }: BookingRequest,
  now: number,
  most: number,
): { state: BudgetState; booking: Booking } | undefined {
  const rate = Math.min(state.rate, most);
  const nearLimit = isNearLimit(state, now);
  const burst = nearLimit ? 500 : 1000;
  const from = Math.max(state.bookedUntil, now - burst);
  const isAtRisk = priority === 'at-risk';
  const isCrowded = now - (state.crowdedAt ?? 0) < CROWDED_FOR;
  if (from - now > longestWait) return undefined;
  const isScarce = isCrowded || from - now > LONGEST_BREAK;
  const reads = isScarce ? fewest : wanted;
  const span = (reads / rate) * 1000;
  // At a low rate a booking takes seconds. Unless its end counts, it would shut out those of a higher priority.
  if (!isAtRisk && isScarce && from + span - now > longestWait * (isCrowded ? CROWDED_SHARE : 1)) return undefined;
  const waits = from + span > now;
  return {
    booking: { from, gap: Math.min(span, LONGEST_READ) / reads, rate, reads, isScarce },
    state: {
      ...state,
      rate: waits ? Math.min(most, raised(rate, span / 1000, nearLimit)) : rate,
      bookedUntil: from + span,
      crowdedAt: isAtRisk && from - now > LONGEST_BREAK ? now : state.crowdedAt,
      stirredAt: priority === 'routine' ? state.stirredAt : now,
    },
  };
}

/**
 * AWS throttled a read that was booked at `rate`, by a reconcile that has `readsLeft` to make. All later bookings are
 * void, and are made again.
 */
export function slowedDown(state: BudgetState, rate: number, readsLeft: number, now: number): BudgetState {
  // After a fast rise, the limit may be far below.
  const lower = Math.max(LEAST_RATE, Math.min(rate, state.rate) * (isNearLimit(state, now) ? 0.8 : 0.6));
  const rest = Math.min(LONGEST_READ, (readsLeft / lower) * 1000);
  return { ...state, rate: lower, bookedUntil: now + PAUSE + rest, throttledAt: now };
}

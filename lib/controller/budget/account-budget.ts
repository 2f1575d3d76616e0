/** One worker's access to the stored budget of one account and region. */
import type { Place } from '../../clients/aws/api.ts';
import { retryingConflicts } from '../../clients/store/conflicts.ts';
import type { Store, Stored } from '../../clients/store/store.ts';
import type { BudgetState } from '../../core/records/records.ts';
import type { Clock } from '../../core/util/clock.ts';
import { StoreConflictError } from '../../core/util/errors.ts';
import { book, isIdle, slowedDown, UNUSED, type Booking, type BookingRequest } from './rate.ts';

export interface BudgetOptions {
  store: Store;
  clock: Clock;
  /** The rate is never raised above this. */
  most: number;
  /** Books routine reconciles even while the budget is idle: for a service that does not spread them over time. */
  booksAll?: boolean;
}

/** `asOf` is when the budget was read: a 429 after that makes the booking void. */
export type Grant = Booking & { asOf: number };

interface Waiting {
  request: BookingRequest;
  answer: (grant: Grant | undefined) => void;
}

/** A budget that was found idle is not read again for this long. */
const IDLE_LIFETIME = 2000;

export class AccountBudget {
  readonly #place: Place;
  readonly #options: BudgetOptions;
  readonly #waiting: Waiting[] = [];
  #serving = false;
  #idleAsOf = -Infinity;

  constructor(place: Place, options: BudgetOptions) {
    this.#place = place;
    this.#options = options;
  }

  /** Undefined if the reconcile must be deferred. The requests of one batch share one write. */
  book(request: BookingRequest): Promise<Grant | undefined> {
    return new Promise((answer) => {
      this.#waiting.push({ request, answer });
      if (!this.#serving) void this.#serve();
    });
  }

  async #read(): Promise<Stored<BudgetState>> {
    const { store, clock, booksAll } = this.#options;
    const stored = await store.budget(this.#place, UNUSED);
    // An idle budget starts afresh, as Terraform and Rancher may now use more or less of the limit.
    return !booksAll && isIdle(stored.value, clock.now()) ? { ...stored, value: UNUSED } : stored;
  }

  async #serve(): Promise<void> {
    const { clock } = this.#options;
    this.#serving = true;
    while (this.#waiting.length > 0) {
      const served: Waiting[] = [];
      const grants = await retryingConflicts(clock, () => this.#bookAll(served), 6).catch((error: unknown) => {
        served.push(...this.#waiting.splice(0));
        // If the budget's row fails, reconciles go on: each worker still limits its own rate.
        return served.map(() => (error instanceof StoreConflictError ? undefined : unbooked(clock.now())));
      });
      served.forEach(({ answer }, index) => answer(grants[index]));
    }
    this.#serving = false;
  }

  async #bookAll(served: Waiting[]): Promise<(Grant | undefined)[]> {
    const { store, clock, most, booksAll } = this.#options;
    const allRoutine = (): boolean =>
      !booksAll && [...served, ...this.#waiting].every(({ request }) => request.priority === 'routine');
    const known = allRoutine() && clock.now() - this.#idleAsOf < IDLE_LIFETIME;
    const asOf = known ? this.#idleAsOf : clock.now();
    const stored = known ? undefined : await this.#read();
    served.push(...this.#waiting.splice(0));
    if (!stored || (stored.value === UNUSED && allRoutine())) {
      this.#idleAsOf = asOf;
      return served.map(() => unbooked(asOf));
    }

    this.#idleAsOf = -Infinity;
    served.sort((a, b) => b.request.longestWait - a.request.longestWait);
    let state = stored.value;
    const grants = served.map(({ request }) => {
      const booked = book(state, request, clock.now(), most);
      state = booked?.state ?? state;
      return booked && { ...booked.booking, asOf };
    });
    if (state !== stored.value) await store.saveBudget(this.#place, stored, state);
    return grants;
  }

  /** Whether AWS has throttled a read since the booking. False if the budget cannot be read. */
  async isVoid({ asOf }: Grant): Promise<boolean> {
    const stored = await this.#read().catch(() => undefined);
    return !!stored && stored.value.throttledAt >= asOf;
  }

  /** Lowers the rate, unless another worker has done so since this booking. A failure is left to the next 429. */
  async slowDown({ asOf, rate }: Pick<Grant, 'asOf' | 'rate'>, readsLeft: number): Promise<void> {
    const { store, clock } = this.#options;
    this.#idleAsOf = -Infinity;
    const attempt = async (): Promise<void> => {
      const stored = await this.#read();
      if (stored.value.throttledAt >= asOf) return;
      await store.saveBudget(this.#place, stored, slowedDown(stored.value, rate, readsLeft, clock.now()));
    };
    await retryingConflicts(clock, attempt, 6).catch(() => undefined);
  }
}

function unbooked(asOf: number): Grant {
  return { from: asOf, gap: 0, rate: Infinity, reads: 0, isScarce: false, asOf };
}

/** Gives each reconcile its share of the read budget. */
import { placeName, type Allowance, type Place } from '../../clients/aws/api.ts';
import type { Clock } from '../../core/util/clock.ts';
import { DeferredError } from '../../core/util/errors.ts';
import { AccountBudget, type BudgetOptions, type Grant } from './account-budget.ts';
import { LONGEST_BREAK, longestWaitOf, PAUSE, type Priority } from './rate.ts';

/** A reconcile may make this many more reads than it booked, which saves a write for each small excess. */
const SPARE_READS = 2;
/** A booking that had to wait this long is checked before it is used. */
const CHECK_AFTER = 700;

/** The least time between the reads of a reconcile that has been throttled. */
const THROTTLED_GAP = 150;

interface ActiveGrant {
  budget: AccountBudget;
  grant: Grant;
  /** The reads that are booked and not yet made. */
  left: number;
  /** When the next read is due, and the time to the one after. */
  next: number;
  gap: number;
}

/** The reads of one reconcile. */
class Ticket implements Allowance {
  readonly #budgetOf: (place: Place) => AccountBudget;
  readonly #clock: Clock;
  readonly #priority: Priority;
  readonly #longestWait: number;
  #active: ActiveGrant | undefined;
  /** Reads start one after another, so that a 429 can delay those that still wait. */
  #turn: Promise<void> = Promise.resolve();
  #made = 0;
  #slowingDown: Promise<void> | undefined;

  constructor(budgetOf: (place: Place) => AccountBudget, clock: Clock, priority: Priority, lateness: number) {
    this.#budgetOf = budgetOf;
    this.#clock = clock;
    this.#priority = priority;
    this.#longestWait = longestWaitOf(priority, lateness);
  }

  /** Waits until the reconcile may start reading. Returns whether that took long. */
  admit(place: Place, reads: number, fewest?: number): Promise<boolean> {
    return this.#book(place, reads, this.#longestWait, fewest);
  }

  get isScarce(): boolean {
    return !!this.#active?.grant.isScarce;
  }

  async reserve(place: Place, reads: number): Promise<void> {
    const active = this.#activeIn(place);
    const left = active?.left ?? 0;
    if (active?.gap === 0 || reads <= left + (active ? SPARE_READS : 0)) return;
    const begun = this.#made > 0;
    await this.#book(place, reads - left, begun ? LONGEST_BREAK : Math.min(LONGEST_BREAK, this.#longestWait));
    if (this.#active) this.#active.left += left;
  }

  #activeIn(place: Place): ActiveGrant | undefined {
    return this.#active?.budget === this.#budgetOf(place) ? this.#active : undefined;
  }

  async #book(place: Place, reads: number, longestWait: number, fewest?: number): Promise<boolean> {
    const clock = this.#clock;
    const budget = this.#budgetOf(place);
    const started = clock.now();
    for (;;) {
      const request = { reads, fewest, priority: this.#priority, longestWait: started + longestWait - clock.now() };
      const grant = await budget.book(request);
      if (!grant) throw new DeferredError(placeName(place), { place, reads: this.#made + reads }, this.#made > 0);
      const wait = grant.from - clock.now();
      if (wait > 0) await clock.sleep(wait);
      if (wait > CHECK_AFTER && (await budget.isVoid(grant))) continue;
      this.#active = { budget, grant, left: grant.reads, next: grant.from, gap: grant.gap };
      return clock.now() - started > CHECK_AFTER;
    }
  }

  async take(place: Place): Promise<void> {
    const active = this.#activeIn(place);
    if (!active) return;
    const clock = this.#clock;
    await (this.#turn = this.#turn.then(async () => {
      while (active.next - clock.now() >= 1) await clock.sleep(active.next - clock.now());
      active.next += active.gap;
      active.left--;
      this.#made++;
    }));
  }

  /** A reconcile lowers the rate at most once, as its reads fail together. */
  throttled(place: Place): Promise<void> {
    if (this.#slowingDown) return this.#slowingDown;
    const now = this.#clock.now();
    const active = this.#activeIn(place);
    const left = Math.max(0, active?.left ?? 0);
    if (active) Object.assign(active, { left, next: now + PAUSE, gap: Math.max(THROTTLED_GAP, 1.4 * active.gap) });
    const grant = active?.grant ?? { asOf: now - LONGEST_BREAK, rate: Infinity };
    return (this.#slowingDown = this.#budgetOf(place).slowDown(grant, left + 1));
  }
}

export class Budget {
  readonly #options: BudgetOptions;
  readonly #accounts = new Map<string, AccountBudget>();

  constructor(options: BudgetOptions) {
    this.#options = options;
  }

  /** `lateness`, from 0 to 1, orders the reconciles of one priority. */
  ticket(priority: Priority, lateness = 0): Ticket {
    return new Ticket((place) => this.#budgetOf(place), this.#options.clock, priority, lateness);
  }

  #budgetOf(place: Place): AccountBudget {
    const key = placeName(place);
    const budget = this.#accounts.get(key) ?? new AccountBudget(place, this.#options);
    this.#accounts.set(key, budget);
    return budget;
  }
}

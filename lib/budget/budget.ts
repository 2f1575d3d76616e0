/** Gives each look its share of the budget for reads. */
import { placeName, type Allowance, type Place } from '../aws/api.ts';
import type { Clock } from '../clock.ts';
import { PutOffError } from '../errors.ts';
import { AccountBudget, type BudgetOptions, type Grant } from './account-budget.ts';
import { LONGEST_WAIT, type Priority } from './rate.ts';

/** A look may make this many reads more than it booked, which spares a write for each small surprise. */
const SPARE_READS = 2;
/** The longest that a look waits in its middle. Any longer, and a patch would rest on reads that are too old. */
const LONGEST_BREAK = 3000;
/** A booking that had to wait this long is checked before it is used. */
const CHECK_AFTER = 700;

/** One look's reads. */
export class Ticket implements Allowance {
  readonly #budgetOf: (place: Place) => AccountBudget;
  readonly #clock: Clock;
  readonly #priority: Priority;
  #held: { budget: AccountBudget; grant: Grant; reads: number; made: number } | undefined;
  #made = 0;
  #slowingDown: Promise<void> | undefined;

  constructor(budgetOf: (place: Place) => AccountBudget, clock: Clock, priority: Priority) {
    this.#budgetOf = budgetOf;
    this.#clock = clock;
    this.#priority = priority;
  }

  /** Waits for the look's turn, before it reads anything. Returns whether that took a while. */
  admit(place: Place, reads: number): Promise<boolean> {
    return this.#book(place, reads, LONGEST_WAIT[this.#priority]);
  }

  async reserve(place: Place, reads: number): Promise<void> {
    const held = this.#held?.budget === this.#budgetOf(place) ? this.#held : undefined;
    const left = held ? held.reads - held.made : 0;
    if (held?.grant.gap === 0 || reads <= left + (held ? SPARE_READS : 0)) return;
    const begun = this.#made > 0;
    await this.#book(
      place,
      reads - left,
      begun ? LONGEST_BREAK : Math.min(LONGEST_BREAK, LONGEST_WAIT[this.#priority]),
    );
    if (this.#held) this.#held.reads += left;
  }

  async #book(place: Place, reads: number, longestWait: number): Promise<boolean> {
    const clock = this.#clock;
    const budget = this.#budgetOf(place);
    const started = clock.now();
    for (;;) {
      const request = { reads, priority: this.#priority, longestWait: started + longestWait - clock.now() };
      const grant = await budget.book(request);
      if (!grant) throw new PutOffError(placeName(place), { place, reads: this.#made + reads }, this.#made > 0);
      const wait = grant.from - clock.now();
      if (wait > 0) await clock.sleep(wait);
      if (wait > CHECK_AFTER && (await budget.isVoid(grant))) continue;
      this.#held = { budget, grant, reads, made: 0 };
      return clock.now() - started > CHECK_AFTER;
    }
  }

  async take(place: Place): Promise<void> {
    const held = this.#held;
    if (held?.budget !== this.#budgetOf(place)) return;
    this.#made++;
    const wait = held.grant.from + held.made++ * held.grant.gap - this.#clock.now();
    if (wait >= 1) await this.#clock.sleep(wait);
  }

  throttled(place: Place): Promise<void> {
    const budget = this.#budgetOf(place);
    const grant = this.#held?.budget === budget ? this.#held.grant : undefined;
    return (this.#slowingDown ??= budget.slowDown(
      grant ?? { asOf: this.#clock.now() - LONGEST_BREAK, rate: Infinity },
    ));
  }
}

export class Budget {
  readonly #options: BudgetOptions;
  readonly #accounts = new Map<string, AccountBudget>();

  constructor(options: BudgetOptions) {
    this.#options = options;
  }

  ticket(priority: Priority): Ticket {
    return new Ticket((place) => this.#budgetOf(place), this.#options.clock, priority);
  }

  #budgetOf(place: Place): AccountBudget {
    const key = placeName(place);
    const budget = this.#accounts.get(key) ?? new AccountBudget(place, this.#options);
    this.#accounts.set(key, budget);
    return budget;
  }
}

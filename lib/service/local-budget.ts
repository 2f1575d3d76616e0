import { Budget } from '../budget/budget.ts';
import type { Clock } from '../clock.ts';
import { DEFAULT_READS_PER_SECOND } from '../settings.ts';
import { MemoryTable } from '../store/memory-table.ts';
import { Store } from '../store/store.ts';

/** One process is the only worker, so its budget need not be in the state file. */
export function localBudget(clock: Clock): Budget {
  return new Budget({
    store: new Store(new MemoryTable(), clock),
    clock,
    most: DEFAULT_READS_PER_SECOND,
    booksAll: true,
  });
}

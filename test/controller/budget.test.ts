import { describe, expect, it } from 'vitest';
import { Store } from '../../lib/clients/store/store.ts';
import { Budget } from '../../lib/controller/budget/budget.ts';
import type { Priority } from '../../lib/controller/budget/rate.ts';
import { DeferredError } from '../../lib/core/util/errors.ts';
import { Sandbox } from '../../lib/sandbox/sandbox.ts';
import { Cloud } from '../sim/fleet/cloud.ts';
import { scheduler } from '../sim/fleet/scheduler.ts';

const READS = 10;

/** Workers that each look again and again, with a budget of their own over one table. */
function account(limit: number, most = 250) {
  const sandbox = new Sandbox();
  const time = scheduler(sandbox.clock, 1);
  const { clock } = time;
  const cloud = new Cloud(sandbox, time);
  cloud.eks.perSecond = limit;
  const start = clock.now();
  async function keepLooking(priority: Priority, region: string) {
    const place = { account: 'own', region };
    const budget = new Budget({ store: new Store(cloud.access(() => false).table, clock), clock, most });
    for (;;) {
      const ticket = budget.ticket(priority);
      try {
        await ticket.admit(place, READS);
      } catch (error) {
        if (!(error instanceof DeferredError)) throw error;
        await clock.sleep(time.between(500, 1500));
        continue;
      }
      for (let read = 0; read < READS; read++) {
        await ticket.take(place);
        if (!cloud.eks.admits({ account: region, operation: priority })) await ticket.throttled(place);
      }
      await clock.sleep(50);
    }
  }
  return {
    ...time,
    cloud,
    workers: (amount: number, priority: Priority, region = 'us-west-2') => {
      for (let n = 0; n < amount; n++) void keepLooking(priority, region);
    },
    /** Reads a second, from so many seconds after the start. */
    rate: (from: number, which = (read) => !read.throttled) =>
      cloud.eks.reads.filter((read) => read.at >= start + from * 1000 && which(read)).length /
      ((clock.now() - start) / 1000 - from),
  };
}

describe('the budget', () => {
  it.each([5, 20, 80])('finds a limit of %i reads a second among 30 workers', async (limit) => {
    const { workers, runFor, rate } = account(limit);
    workers(30, 'at-risk');
    await runFor(300);
    expect(rate(60)).toBeGreaterThan(0.65 * limit);
    expect(rate(60, ({ throttled }) => throttled)).toBeLessThan(0.03 * limit);
  });

  it('backs off when others take most of the limit, and comes back when they are done', async () => {
    const { workers, runFor, rate, cloud } = account(40);
    workers(20, 'at-risk');
    await runFor(60);
    cloud.eks.perSecond = 8;
    await runFor(120);
    expect(rate(90, ({ throttled }) => throttled)).toBeLessThan(0.4);
    cloud.eks.perSecond = 40;
    await runFor(240);
    expect(rate(360)).toBeGreaterThan(25);
  });

  it('never rises above the most that is set', async () => {
    const { workers, runFor, rate } = account(Infinity, 30);
    workers(20, 'follow-up');
    await runFor(120);
    expect(rate(60)).toBeCloseTo(30, 0);
  });

  it.each<[Priority, Priority]>([
    ['at-risk', 'overdue'],
    ['overdue', 'follow-up'],
    ['follow-up', 'routine'],
    ['routine', 'gated'],
  ])('gives %s reconciles their reads before %s ones', async (higher, lower) => {
    const { workers, runFor, rate } = account(15);
    workers(25, higher);
    workers(25, lower);
    await runFor(120);
    const share = (priority) => rate(20, ({ operation }) => operation === priority);
    expect(share(higher)).toBeGreaterThan(5 * share(lower));
  });

  it('is one for each region', async () => {
    const { workers, runFor, rate } = account(10);
    workers(20, 'at-risk');
    workers(5, 'follow-up', 'eu-west-1');
    await runFor(120);
    expect(rate(30, ({ account: region }) => region === 'eu-west-1')).toBeGreaterThan(6);
  });

  it('blocks no reconcile when it cannot be stored', async () => {
    const { workers, runFor, rate, cloud } = account(Infinity);
    cloud.faults.put = () => {
      throw new Error('The table is down');
    };
    workers(1, 'at-risk');
    await runFor(5);
    expect(rate(0)).toBeGreaterThan(50);
  });
});

/** The production sweep, route and worker as Lambda runs them: many processes, each with its own caches and pace. */
import { setMaxListeners } from 'node:events';
import { DEFAULT_SWEEP_CONCURRENCY, SIZES } from '../../../infra/sizes.ts';
import { sdkAccess } from '../../../lib/aws/sdk.ts';
import { Budget } from '../../../lib/budget/budget.ts';
import { localBudget } from '../../../lib/service/local-budget.ts';
import { LocalService } from '../../../lib/service/local.ts';
import { route } from '../../../lib/service/route.ts';
import { sweep } from '../../../lib/service/sweep.ts';
import { work } from '../../../lib/service/work.ts';
import { CLOSING_SECONDS, DEFAULT_READS_PER_SECOND, FOLLOW_UP_SECONDS, SPREAD_SECONDS } from '../../../lib/settings.ts';
import { Store } from '../../../lib/store/store.ts';
import { RANCHER_PRINCIPAL } from '../trail.ts';
import type { Cloud } from './cloud.ts';
import { FifoQueue } from './fifo-queue.ts';
import type { Scheduler } from './scheduler.ts';

const COLD_START = 1200;
const TIME_OUT = SIZES.reconcile.timeout * 1000;

export interface ServiceOptions {
  members: string[];
  /** False leaves each worker to its own pace. */
  budget?: boolean;
  routineMinutes?: number;
}

function startProcess(cloud: Cloud, { clock }: Scheduler, { members, budget = true }: ServiceOptions) {
  const process: any = { dead: false };
  const { clients, table, ...outside } = cloud.access(() => process.dead);
  const store = new Store(table, clock);
  const aws = sdkAccess({
    readsPerSecond: DEFAULT_READS_PER_SECOND,
    members: { accounts: members, roleName: 'reader', externalId: 'simulated', region: 'us-west-2' },
    turn: () => process.turn,
    clock,
    clients,
  });
  const most = DEFAULT_READS_PER_SECOND * DEFAULT_SWEEP_CONCURRENCY;
  process.ports = {
    ...outside,
    clock,
    store,
    aws,
    flags: [],
    budget: budget ? new Budget({ store, clock, most }) : undefined,
  };
  return process;
}

export function startStack(cloud: Cloud, time: Scheduler, options: ServiceOptions) {
  const { clock, after, between, check } = time;
  const lane = (delay: number, most: number) => ({ queue: new FifoQueue(time, delay, TIME_OUT + 5000), most, busy: 0 });
  const lanes = {
    sweep: lane(0, DEFAULT_SWEEP_CONCURRENCY),
    urgent: lane(0, Infinity),
    followUp: lane(FOLLOW_UP_SECONDS * 1000, Infinity),
  };
  const queueOf = (process) => ({
    async send(name, jobs) {
      await clock.sleep(between(10, 30));
      if (!process.dead) for (const job of jobs) lanes[name].queue.send(job);
    },
  });
  const idle = [];
  const counts = { workers: 0, timeOuts: 0, failedPasses: 0 };

  async function invoke(name: string, { jobs, done }) {
    let worker = idle.pop();
    if (!worker) {
      counts.workers++;
      worker = startProcess(cloud, time, options);
      await clock.sleep(COLD_START);
    }
    const end = new AbortController();
    setMaxListeners(0, end.signal);
    worker.turn = { urgent: name !== 'sweep', timeUp: end.signal };
    after(TIME_OUT - CLOSING_SECONDS * 1000, () => end.abort());
    const working = work(jobs, worker.ports, queueOf(worker)).catch((error) => (check(error), 'failed' as const));
    const outcome = await Promise.race([working, clock.sleep(TIME_OUT)]);
    end.abort();
    if (!outcome) {
      counts.timeOuts++;
      worker.dead = true;
      return;
    }
    idle.push(worker);
    if (outcome === 'failed') return;
    for (const { error } of outcome) check(error);
    counts.failedPasses += outcome.filter(({ error, known }) => error && !known).length;
    done();
  }

  for (const [name, one] of Object.entries(lanes)) {
    let polling = false;
    const poll = () => {
      polling = false;
      for (let batch; one.busy < one.most && (batch = one.queue.receive());) {
        one.busy++;
        void invoke(name, batch).then(() => (one.busy--, one.queue.onReady()));
      }
    };
    one.queue.onReady = () => {
      if (!polling) after(between(20, 100), poll);
      polling = true;
    };
  }

  const others = startProcess(cloud, time, options);
  const everyMinute = () => {
    const { routineMinutes } = options;
    sweep(others.ports, queueOf(others), { spread: SPREAD_SECONDS * 1000, routineMinutes }).catch(check);
    after(60_000, everyMinute);
  };
  after(between(0, 60_000), everyMinute);
  return {
    counts,
    ports: others.ports,
    onEvent: (event) => void route(event, [RANCHER_PRINCIPAL], others.ports.store, queueOf(others)).catch(check),
  };
}

/** `sync --watch`: one process, and no events. */
export function startWatch(cloud: Cloud, time: Scheduler, options: ServiceOptions) {
  const { ports } = startProcess(cloud, time, options);
  const budget = ports.budget && localBudget(time.clock);
  const counts = { workers: 1, timeOuts: 0, failedPasses: 0 };
  const onResults = (results) => {
    for (const { error } of results) time.check(error);
    counts.failedPasses += results.filter(({ error, known }) => error && !known).length;
  };
  void new LocalService({ ...ports, budget }).watch(
    { onResults, onError: time.check, stopped: () => false },
    options.routineMinutes,
  );
  return { counts, ports, onEvent: () => undefined };
}

/** Runs the production sweep, route and worker on the sandbox's clock, behind queues and with faults. */
import { Store } from '../../lib/clients/store/store.ts';
import { MemoryTable } from '../../lib/clients/store/table.ts';
import { Budget } from '../../lib/controller/budget/budget.ts';
import { sweep } from '../../lib/controller/fleet/sweep.ts';
import { route } from '../../lib/controller/route.ts';
import { work } from '../../lib/controller/work.ts';
import { FOLLOW_UP_SECONDS } from '../../lib/core/settings.ts';
import { AwsReadError, RancherConflictError, RancherError } from '../../lib/core/util/errors.ts';
import { RejectedPatch } from '../../lib/sandbox/rancher.ts';
import { RANCHER_VERSIONS } from '../../lib/sandbox/sandbox.ts';
import { seededRandom } from '../../lib/sandbox/virtual-clock.ts';
import type { Reading } from './aws-log.ts';
import { specIn } from './flat.ts';
import { RANCHER_PRINCIPAL, trailEvent } from './trail.ts';
import { WatchModel } from './watch.ts';

const LATENCY = 15;
/** From the worker's call of the apply function until EKS has the request. */
const APPLY_LATENCY = 500;
const VISIBILITY = 35_000;

export const NO_FAULTS = { events: 'prompt', stale: 0, throttle: 0, rancher: 0, crash: 0, outage: undefined };
/** Events come 2 to 60 s late; 5% never come, and 5% come twice. watch.ts has the faults of the watch. */
export const EVENT_FAULTS = { ...NO_FAULTS, events: 'faulty', watch: 'faulty' };

export function isDown(system, outage, { clock, start }) {
  const elapsed = clock.now() - start;
  return outage?.system === system && elapsed >= outage.from && elapsed < outage.to;
}

function awsApi(shown, templates) {
  return {
    describeCluster: async () => shown().cluster,
    listNodegroups: async () => shown().nodegroups.map((group) => group.nodegroupName),
    describeNodegroup: async (_, name) => shown().nodegroups.find((group) => group.nodegroupName === name),
    listUpdates: async (_, name) => shown().updates.flatMap((one) => (one.nodegroupName === name ? one.id : [])),
    describeUpdate: async (_, __, id) => shown(false).updates.find((one) => one.id === id),
    describeEbsAddon: async () => shown().addons[0],
    describeTemplateVersion: async (id, version) => templates.describe(id, version),
  };
}

export class Harness {
  alerts = [];
  /** Every patch that Rancher stored, with what the pass had read before it. */
  patches = [];
  looks = [];
  /** Times at which a fault held the service up. */
  setbacks = [];
  table = new MemoryTable();
  policy: string;
  guard;
  /** Counts the writes of this run, so that a test can crash at each in turn. */
  writes = 0;
  writesBeforeSave = 0;
  crashAt: number;
  #world;
  #faults;
  #random;
  #jobs = [];
  #sent = new Map();
  #dead = false;
  #read = { asOf: Infinity, failed: false };
  #reading: Reading;
  #watcher;
  #watch: WatchModel;

  constructor(world, options: any) {
    const { policy, faults = NO_FAULTS, guard, sabotage, seed = 1, routineMinutes, watcher, may } = options;
    this.crashAt = options.crashAt ?? 0;
    this.#watcher = watcher;
    this.#world = world;
    this.#faults = faults;
    this.#random = seededRandom(seed ^ 0xbad);
    this.policy = typeof policy === 'string' ? policy : JSON.stringify(policy);
    this.guard = guard;
    const invoke = (delay, run) => this.#invoke(delay, run, false);
    this.#watch = new WatchModel(world, faults.watch, seed, invoke, () => this.#isDown('rancher'));
    this.parts = {
      table: this.#table(),
      api: this.#aws(),
      rancher: this.#rancher(),
      queue: this.#queue(),
      publish: (alert) => this.#publish(alert),
      writer: may && { may, send: (request) => this.#send(request) },
    };
    sabotage?.(this.parts, world);
    const { table, api, rancher, publish, writer } = this.parts;
    const store = new Store(table, world.clock);
    this.ports = {
      clock: world.clock,
      rancher,
      aws: { accounts: ['own'], api: () => api },
      store,
      budget: new Budget({ store, clock: world.clock, most: 250 }),
      publish,
      writer,
      readPolicy: async () => this.policy,
      readGuard: async () => this.guard,
      keepsRunning: true,
      getsEvents: true,
      flags: [],
    };
    const everyMinute = () => {
      this.#invoke(0, () => this.#sweep(routineMinutes), false);
      world.clock.after(60_000, everyMinute);
    };
    world.clock.after(Math.floor(this.#random() * 30_000), everyMinute);
    world.eks.listeners.push((call, phase) => phase === 'begun' && call.caller !== 'autoscaler' && this.#emit(call));
  }

  /** The watch dies with its sweep. */
  async #sweep(routineMinutes) {
    const { ports, parts } = this;
    const started = ports.clock.now();
    let watch;
    const onListed = (list) => (watch = ports.writer && this.#watch.start(list, ports, parts.queue, started));
    try {
      return await sweep(ports, parts.queue, { spread: 0, routineMinutes, onListed });
    } finally {
      if (this.#dead) watch?.abort();
    }
  }

  #emit(call) {
    const { events } = this.#faults;
    const event = trailEvent(call, this.#world.eks.received.length);
    const copies =
      events === 'none' ? 0 : events === 'prompt' ? 1 : this.#chance(0.05) ? 0 : this.#chance(0.05) ? 2 : 1;
    for (let n = 0; n < copies; n++) {
      const delay = 2000 + (events === 'prompt' ? 0 : Math.floor(this.#random() * 58_000));
      this.#invoke(delay, () => route(event, [RANCHER_PRINCIPAL], this.ports.store, this.parts.queue), true);
    }
  }

  #chance(p) {
    return p > 0 && this.#random() < p;
  }

  #invoke(delay, run, retried) {
    this.#world.clock.after(delay, () => this.#jobs.push({ run, retried }));
  }

  #setback(error) {
    this.setbacks.push(this.#world.clock.now());
    return error;
  }

  #isDown(system) {
    return isDown(system, this.#faults.outage, this.#world);
  }

  #call() {
    if (this.#dead) throw new Error('crashed');
    this.#world.clock.advance(LATENCY);
  }

  /** The process can die just before a write, or just after it. Nothing that it tries afterwards happens. */
  async #write(effect) {
    const mayCrash = () => {
      const { crash } = this.#world.clock.now() < this.#world.start ? NO_FAULTS : this.#faults;
      if (this.#world.saves.length === 0) this.writesBeforeSave++;
      if (this.crashAt !== ++this.writes && !this.#chance(crash)) return;
      this.#dead = true;
      throw this.#setback(new Error('crashed'));
    };
    this.#call();
    mayCrash();
    await effect();
    mayCrash();
  }

  #table() {
    return {
      get: async (pk, sk) => {
        this.#call();
        if (pk === 'clusters') this.#read = { asOf: Infinity, failed: false };
        return this.table.get(pk, sk);
      },
      query: async (pk) => (this.#call(), this.table.query(pk)),
      put: (row, expected) =>
        ['heartbeat', 'worker'].includes(row.sk) ? this.table.put(row) : this.#write(() => this.#put(row, expected)),
    };
  }

  async #put(row, expected) {
    await this.table.put(row, expected);
    if (row.pk === 'clusters') this.#watcher?.stored(row.body, this.#reading);
  }

  #publish(alert) {
    return this.#write(() => {
      if (this.#isDown('sns')) throw this.#setback(new Error('SNS is down'));
      this.alerts.push({ at: this.#world.clock.now(), alert });
    });
  }

  /** With no answer, the call may or may not have reached EKS. */
  async #send({ op, input, notAfter }) {
    const { eks, clock } = this.#world;
    let answer;
    await this.#write(() => {
      clock.advance(APPLY_LATENCY);
      if (this.#isDown('aws') || this.#chance(this.#faults.throttle) || clock.now() > notAfter) {
        answer = this.#setback({ is: 'refused', words: 'The call was not made', retryable: true });
      } else if (this.#chance(this.#faults.unanswered)) {
        if (this.#chance(0.7)) eks.call('drift-sync', op, input);
        answer = this.#setback({ is: 'unanswered', words: 'No answer came in time' });
      } else {
        const { refused, updateId } = eks.call('drift-sync', op, input);
        const retryable = !!refused?.startsWith('ResourceInUse');
        answer = refused ? { is: 'refused', words: refused, retryable } : { is: 'accepted', updateId };
      }
    });
    return answer;
  }

  #queue() {
    return {
      send: (queueName, jobs) =>
        this.#write(() => {
          for (const { key, ...job } of jobs) {
            const now = this.#world.clock.now();
            if (now - (this.#sent.get(queueName + key) ?? -Infinity) < 300_000) continue;
            this.#sent.set(queueName + key, now);
            this.#invoke(
              100 + (queueName === 'followUp' ? FOLLOW_UP_SECONDS * 1000 : 0),
              () => work([job], this.ports, this.parts.queue),
              true,
            );
          }
        }),
    };
  }

  #aws() {
    const { eks, sandbox, clock } = this.#world;
    const shown = (mayBeStale = true) => {
      this.#call();
      if (this.#isDown('aws') || this.#chance(this.#faults.throttle)) {
        this.#read.failed = true;
        throw this.#setback(new AwsReadError('ThrottlingException', { retryable: true }));
      }
      const age = mayBeStale && this.#chance(this.#faults.stale) ? this.#random() * 4000 : 0;
      this.#read.asOf = Math.min(this.#read.asOf, clock.now() - age);
      const state = eks.shown(age);
      if (this.#reading) {
        this.#reading.asOf = Math.min(this.#reading.asOf, clock.now() - age);
        this.#reading.shown.add(state);
      }
      return state;
    };
    const api = awsApi(shown, sandbox.templates);
    return { ...api, describeCluster: () => (this.looks.push(clock.now()), api.describeCluster()) };
  }

  /** For a dry run beside the service: no faults, no writes, and a clock of its own. */
  #quietPorts() {
    const { eks, sandbox, rancher } = this.#world;
    let now = this.#world.clock.now();
    const clock = { now: () => now, sleep: async (milliseconds) => void (now += milliseconds) };
    const api = awsApi(() => eks.shown(), sandbox.templates);
    const table = {
      get: (pk, sk) => this.table.get(pk, sk),
      query: (pk) => this.table.query(pk),
      put: () => Promise.reject(new Error('A dry run wrote to the table.')),
    };
    return {
      clock,
      rancher: {
        getCluster: async () => rancher.object,
        probeFence: async () => rancher.probeFence(),
        operatorIdleSince: async () => rancher.operatorIdleSince(),
      },
      writer: this.ports.writer && { may: this.ports.writer.may },
      aws: { accounts: ['own'], api: () => api },
      store: new Store(table, clock),
      readPolicy: this.ports.readPolicy,
      readGuard: this.ports.readGuard,
      flags: [],
    };
  }

  #rancher() {
    const { rancher, sandbox, clock } = this.#world;
    const reach = () => {
      this.#call();
      if (this.#isDown('rancher') || this.#chance(this.#faults.rancher)) {
        throw this.#setback(new RancherError('lost connection to cluster', { retryable: true, refused: true }));
      }
      return rancher.object;
    };

    return {
      listClusters: async () => ({ items: [reach()], resourceVersion: rancher.object.metadata.resourceVersion }),
      watchClusters: (from, signal, listener) => this.#watch.watchClusters(from, signal, listener),
      getCluster: async () => {
        const object = reach();
        this.#reading = { spec: specIn(object), asOf: Infinity, shown: new Set() };
        return object;
      },
      serverVersion: async () => RANCHER_VERSIONS[sandbox.model],
      tokenExpiry: async () => undefined,
      installedFence: async () =>
        rancher.fenced ? (reach(), { mark: 'installed' }) : { fault: 'policies', isGone: true },
      operatorIdleSince: async () => (reach(), rancher.operatorIdleSince()),
      probeFence: async () => (reach(), rancher.probeFence()),
      setOptOut: (_, optedOut) => this.#write(() => (reach(), rancher.setOptOut(optedOut))),
      patchCluster: async (_, operations, { dryRun = false } = {}) =>
        dryRun
          ? undefined
          : this.#write(() => {
              reach();
              const [read, reading] = [this.#read, this.#reading];
              const store = () => {
                try {
                  rancher.patch(operations);
                } catch (error) {
                  if (error instanceof RejectedPatch) return new RancherConflictError(error.message);
                  throw error;
                }
                if (reading) reading.patched = specIn(rancher.object);
                this.patches.push({ at: clock.now(), operations, config: rancher.config, ...read });
                return undefined;
              };
              // With no answer, the patch may be lost, stored, or stored a moment later.
              if (this.#chance(2 * this.#faults.rancher)) {
                if (this.#chance(0.7)) clock.after(Math.floor(this.#random() ** 2 * 800), store);
                throw this.#setback(new RancherError('time-out', { retryable: true, refused: false }));
              }
              const conflict = store();
              if (conflict) throw conflict;
            }),
    };
  }

  /** Runs what is due. Returns false when nothing was. */
  async step() {
    const job = this.#jobs.shift();
    if (!job) return false;
    if (this.#isDown('service')) return true;
    this.#dead = false;
    const outcome = await job.run().catch((error) => ({ failed: error }));
    for (const error of [outcome?.failed, ...(Array.isArray(outcome) ? outcome.map((one) => one.error) : [])]) {
      if ([TypeError, RangeError, ReferenceError].some((kind) => error instanceof kind)) throw error;
    }
    const [pass] = Array.isArray(outcome) ? outcome : [];
    const completed = pass?.snapshot && pass.consumed && !pass.skipped && !pass.snapshot.plan.suspect;
    await this.#watcher?.jobEnded(completed ? this.#reading : undefined, () => this.#quietPorts());
    if (job.retried && (this.#dead || outcome?.failed)) this.#invoke(VISIBILITY, job.run, true);
    return true;
  }

  get idle() {
    return this.#jobs.length === 0;
  }

  async runFor(seconds) {
    const { clock } = this.#world;
    for (const end = clock.now() + seconds * 1000; clock.now() < end;) {
      if (this.idle) clock.advance(Math.min(clock.next(), end) - clock.now());
      else await this.step();
    }
  }

  /** Each step that a folded entry lists is given as an entry of its own. */
  history() {
    const rows = this.table.rows().flatMap((row) => (row.pk.startsWith('history#') ? JSON.parse(row.body) : []));
    const entries = rows.flatMap(({ following = [], ...entry }) => [entry, ...following]);
    return entries.flatMap((entry) => entry.steps?.latest.map((step) => ({ ...entry, ...step })) ?? entry);
  }

  record() {
    return JSON.parse(this.table.rows().find((row) => row.pk === 'clusters').body);
  }
}

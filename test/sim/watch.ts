/** The API server's watch on the model's Cluster, and the ways in which a connection fails. */
import { setImmediate } from 'node:timers/promises';
import { watchSaves } from '../../lib/controller/schedule/watch-saves.ts';
import { WATCH_SECONDS } from '../../lib/core/settings.ts';
import { ExpiredError, RancherError } from '../../lib/core/util/errors.ts';
import { dice } from './history.ts';

/** Rancher's proxy flushes a reply this often. */
const FLUSH = 200;

const fault = (message, options = {}) => new RancherError(message, { retryable: true, refused: false, ...options });

/**
 * Runs the production watch beside the harness's jobs. It moves only inside a job that `invoke` has queued, so it never
 * runs during another invocation. `mode` is `faulty`, `forbidden`, or undefined for no faults.
 */
export class WatchModel {
  #world;
  #mode;
  #invoke;
  #isDown;
  #dice;
  #versions = [];
  #connections = new Set<(object) => void>();

  constructor(world, mode, seed, invoke, isDown) {
    [this.#world, this.#mode, this.#invoke, this.#isDown] = [world, mode, invoke, isDown];
    this.#dice = dice(seed ^ 0x3a7c);
    const { rancher } = world;
    const { onStore } = rancher;
    rancher.onStore = (writer) => {
      onStore?.(writer);
      this.#versions.push(rancher.object);
      for (const send of this.#connections) send(rancher.object);
    };
  }

  #chance(p) {
    return this.#mode === 'faulty' && this.#dice.chance(p);
  }

  /** The job lasts until the watch waits again. */
  #later(delay, run) {
    this.#invoke(delay, async () => {
      await run();
      await setImmediate();
    });
  }

  /** As the sweep's function does, for a sweep that began at `started`. Returns the way to end it early. */
  start(list, ports, queue, started): AbortController {
    const { clock } = this.#world;
    const stop = new AbortController();
    clock.after(started + WATCH_SECONDS * 1000 - clock.now(), () => stop.abort());
    const own = {
      now: () => clock.now(),
      random: () => this.#dice.between(0, 99) / 100,
      sleep: (time) => new Promise<void>((resolve) => this.#later(Math.round(time), resolve)),
    };
    // The harness looks for bugs among the errors of its jobs.
    watchSaves(list, { ...ports, clock: own }, queue, stop.signal).catch((error) =>
      this.#invoke(0, () => Promise.reject(error)),
    );
    return stop;
  }

  async watchClusters(from, signal, listener) {
    const { clock, rancher } = this.#world;
    if (this.#mode === 'forbidden') throw fault('403', { retryable: false });
    if (this.#isDown()) throw fault('ECONNREFUSED');
    if (from && this.#chance(0.05)) throw new ExpiredError('410', { retryable: true, refused: true });
    const isSilent = this.#chance(0.02);
    await new Promise<void>((resolve, reject) => {
      let lastAt = 0;
      const send = (object, type = 'MODIFIED') => {
        if (this.#isDown()) return this.#later(0, () => end(fault('ECONNRESET')));
        lastAt = Math.max(lastAt, clock.now() + FLUSH + (this.#chance(0.05) ? this.#dice.between(0, 10_000) : 0));
        this.#later(lastAt - clock.now(), () => this.#connections.has(send) && listener({ type, object }).catch(end));
      };
      const end = (error?) => {
        this.#connections.delete(send);
        if (error) reject(error);
        else resolve();
      };
      signal.addEventListener('abort', () => end());
      if (isSilent) return;
      this.#connections.add(send);
      if (from === undefined) send(rancher.object, 'ADDED');
      else for (const one of this.#versions) if (Number(one.metadata.resourceVersion) > Number(from)) send(one);
      if (this.#chance(0.2)) this.#later(this.#dice.between(0, 60_000), () => end(fault('ECONNRESET')));
    });
  }
}

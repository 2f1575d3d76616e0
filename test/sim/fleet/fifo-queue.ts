/** An SQS FIFO queue: a delay, deduplication, one message group for each cluster, and a visibility time-out. */
import type { Scheduler } from './scheduler.ts';

const BATCH = 10;
const DEDUPLICATION = 300_000;

export class FifoQueue {
  /** Called when a message may have become ready. */
  onReady = () => {};
  #time;
  #delay;
  #visibility;
  #ready = [];
  #inFlight = new Set<string>();
  #sent = new Map<string, number>();

  constructor(time: Scheduler, delay: number, visibility: number) {
    this.#time = time;
    this.#delay = delay;
    this.#visibility = visibility;
  }

  send({ key, ...job }) {
    const now = this.#time.clock.now();
    if (now - (this.#sent.get(key) ?? -Infinity) < DEDUPLICATION) return;
    this.#sent.set(key, now);
    this.#time.after(this.#delay, () => {
      this.#ready.push(JSON.parse(JSON.stringify(job)));
      this.onReady();
    });
  }

  /** Its groups stay closed until `done` is called, or the batch shows again. */
  receive() {
    const jobs = this.#ready.filter(({ id }) => !this.#inFlight.has(id)).slice(0, BATCH);
    if (jobs.length === 0) return undefined;
    this.#ready = this.#ready.filter((job) => !jobs.includes(job));
    for (const { id } of jobs) this.#inFlight.add(id);
    let open = true;
    const release = (again) => {
      if (!open) return;
      open = false;
      this.#ready.unshift(...again);
      for (const { id } of jobs) this.#inFlight.delete(id);
      this.onReady();
    };
    this.#time.after(this.#visibility, () => release(jobs));
    return { jobs, done: () => release([]) };
  }
}

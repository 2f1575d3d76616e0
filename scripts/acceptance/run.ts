/** One run of the acceptance test: its waits, its results, and the changes that it has to take back. */
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { colors, print, progress, stderr, stdout, warn } from '../../lib/cli/output.ts';
import { toWaitFor } from '../../lib/commands/wait.ts';
import { messageOf } from '../../lib/core/util/errors.ts';
import { oneLine, plain } from '../../lib/core/util/text.ts';

/** Thrown by a step that does not apply. */
export class Skipped extends Error {}
export class TimedOut extends Error {}

const PAINT = { passed: colors.green, failed: colors.red, skipped: colors.dim };
type Result = keyof typeof PAINT;

/** In milliseconds. */
export interface Timing {
  timeout: number;
  interval: number;
}

export class Run {
  /** Tells this run's values and queues from those of any other. */
  readonly id = randomBytes(4).toString('hex');
  readonly results: Result[] = [];
  readonly #timing: Timing;
  readonly #undos = new Map<string, () => Promise<unknown>>();
  #stop = new AbortController();

  constructor(timing: Timing) {
    this.#timing = timing;
  }

  /** Polls until `check` names nothing to wait for. Each of its reasons completes "Waiting for ...". */
  async until(check: () => Promise<string[]>): Promise<void> {
    const { timeout, interval } = this.#timing;
    for (const deadline = Date.now() + timeout; ;) {
      this.#stop.signal.throwIfAborted();
      const reasons = (await check().catch(toWaitFor)).join('; ');
      if (!reasons) return;
      if (Date.now() >= deadline) throw new TimedOut(`Timed out, waiting for ${reasons}.`);
      progress(`Waiting for ${reasons}`);
      await sleep(interval);
    }
  }

  /** `what` completes "Could not ...". Of several undos with one name, only the first is kept. */
  onCleanUp(what: string, undo: () => Promise<unknown>): void {
    if (!this.#undos.has(what)) this.#undos.set(what, undo);
  }

  /** `check` returns what it has found, and throws the cause of a failure. */
  async step(name: string, check: () => Promise<string>): Promise<Result> {
    const [result, text] = await Promise.resolve()
      .then(() => (this.#stop.signal.aborted ? Promise.reject(new Skipped('The run was interrupted.')) : check()))
      .then(
        (found): [Result, string] => ['passed', found],
        (error: unknown): [Result, string] => [error instanceof Skipped ? 'skipped' : 'failed', messageOf(error)],
      );
    this.results.push(result);
    progress('');
    print(`${PAINT[result](result.padEnd(9))}${name.padEnd(10)}${plain(oneLine(text))}`);
    return result;
  }

  /** Runs the steps, and then cleans up. A signal ends the steps at their next wait, but never the clean-up. */
  async withCleanUp(steps: () => Promise<void>): Promise<{ interrupted: boolean }> {
    const stop = this.#stop;
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
      process.on(signal, () => {
        // The terminal is gone, and a failed write would end the process.
        if (signal === 'SIGHUP') for (const stream of [stdout, stderr]) stream.cork();
        if (!stop.signal.aborted) warn('\nStopping. Please wait for the clean-up, which can take some minutes.');
        stop.abort(new Error('The run was interrupted.'));
      });
    }
    try {
      await steps();
    } finally {
      this.#stop = new AbortController();
      await this.step('clean-up', () => this.#cleanUp());
    }
    return { interrupted: stop.signal.aborted };
  }

  /** The latest change first. One that fails does not stop the others. */
  async #cleanUp(): Promise<string> {
    const left: string[] = [];
    for (const [what, undo] of [...this.#undos].reverse())
      await undo().catch((error: unknown) => left.push(`Could not ${what}: ${messageOf(error)}`));
    if (left.length > 0) throw new Error(left.join(' '));
    return 'Everything is put back.';
  }
}

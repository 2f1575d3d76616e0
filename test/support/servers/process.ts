import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { findProgram, missingServers, type Server } from './programs.ts';

const START_TIMEOUT = 120_000;
const LOG_TAIL = 4000;
const ATTEMPTS = 3;

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** Polls until `check` gives true. An error counts as "not yet", and is the cause if time runs out. */
export async function until(what: string, check: () => Promise<boolean>, timeout = 30_000) {
  const start = Date.now();
  let cause: unknown;
  while (Date.now() < start + timeout) {
    try {
      if (await check()) return;
    } catch (error) {
      cause = error;
    }
    // A long wait would otherwise keep a server busy with its checks.
    await sleep(Date.now() - start < 3000 ? 100 : 500);
  }
  throw new Error(`Timed out waiting for ${what}.`, { cause });
}

interface Launch {
  /** In place of the one that is found by its name. */
  program?: string;
  args: (port: number) => string[] | Promise<string[]>;
  isReady: (port: number) => Promise<boolean>;
  env?: Record<string, string>;
}

/** Runs a server on a free port, and on another if someone else took that one first. */
export async function launch(name: Server, options: Launch) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await launchOn(await freePort(), name, options);
    } catch (error) {
      if (attempt === ATTEMPTS || !/already in use/i.test(String(error))) throw error;
    }
  }
}

async function launchOn(port: number, name: Server, { args, isReady, env, program = findProgram(name) }: Launch) {
  if (!program) throw new Error(missingServers());
  const child = spawn(program, await args(port), {
    env: { ...process.env, ...env },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  let log = '';
  child.stderr.on('data', (chunk) => (log = `${log}${chunk}`.slice(-LOG_TAIL)));
  let ended = false;
  const closed = once(child, 'close')
    .catch((error) => (log += error))
    .finally(() => (ended = true));

  // The data is thrown away, so there is nothing to shut down cleanly.
  const kill = () => child.kill('SIGKILL');
  process.once('exit', kill);
  async function stop() {
    process.off('exit', kill);
    kill();
    await closed;
  }

  try {
    await until(name, async () => ended || (await isReady(port)), START_TIMEOUT);
    if (ended) throw new Error('It exited.');
  } catch (cause) {
    await stop();
    throw new Error(`${name} did not start:\n${log}`, { cause });
  }
  return { port, stop, pid: child.pid! };
}

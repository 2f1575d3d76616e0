/** Runs `drift-sync` as a process that can reach loopback only, and sees none of this machine's settings. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'shlex';
import { inject } from 'vitest';
import { cleanEnvironment } from '../cli/built.ts';
import { findProgram } from './servers/programs.ts';
import { SHORT_LIVED } from './suite/thrift.ts';
import { tempFolder } from './temp-folder.ts';

export { tempFolder };

export const hasTerminal = process.platform === 'linux' && !!findProgram('script');

export interface CliOptions {
  /** Added to the clean environment: `moto.env`, RANCHER_URL and so on. */
  env?: Record<string, string | undefined>;
  /** By default an empty folder. */
  cwd?: string;
  input?: string | Uint8Array;
  /** Runs it on a terminal, by util-linux's `script`. All that it shows is then in `stdout`. */
  terminal?: boolean;
}

export interface CliResult {
  code: number | null;
  stdout: string;
  stderr: string;
  /** Standard output, parsed. */
  readonly json: any;
}

/** For a command that runs while the test acts. `output` grows as it prints. */
export async function startCli(args: string[], { env, cwd, input, terminal }: CliOptions = {}) {
  const home = tempFolder();
  const line = [process.execPath, ...SHORT_LIVED, inject('cliBundle'), ...args];
  const [program, ...words] = terminal ? ['script', '-qec', join(line), '/dev/null'] : line;
  const child = spawn(program!, words, {
    cwd: cwd ?? home,
    env: { ...cleanEnvironment(home), ...env },
  });
  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text));
  // A command that needs no input may end before it has been sent.
  child.stdin.on('error', () => {});
  if (!terminal) child.stdin.end(input);
  const kill = () => child.kill();
  process.once('exit', kill);
  const done = once(child, 'close').then(([code]): CliResult => {
    process.off('exit', kill);
    return Object.defineProperty({ code, ...output } as CliResult, 'json', {
      get() {
        if (output.stdout === '') throw new Error(`It printed no JSON. Exit status ${code}: ${output.stderr}`);
        return JSON.parse(output.stdout);
      },
    });
  });
  return { child, output, done };
}

/** Never rejects for an exit status. */
export async function cli(args: string[], options?: CliOptions) {
  return (await startCli(args, options)).done;
}

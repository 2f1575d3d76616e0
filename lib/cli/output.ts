/** Results go to standard output. Progress, questions, warnings and errors go to standard error. */
import { fstatSync, writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import picocolors from 'picocolors';
import { batches } from '../core/util/batches.ts';
import { messageOf, UsageError } from '../core/util/errors.ts';
import { plain, plainLines } from '../core/util/text.ts';

const { NO_COLOR, FORCE_COLOR = '', TERM } = process.env;

/** For standard output. The library's own detection would colour pipes in CI and on Windows. */
export const colors = picocolors.createColors(
  !NO_COLOR && (FORCE_COLOR === '' ? !!process.stdout.isTTY && TERM !== 'dumb' : !/^(0|false)$/.test(FORCE_COLOR)),
);

/** A failed write ends the command with status 1, unless the reader has just stopped reading, as `head` does. */
function onWriteError(error: unknown, name: string): void {
  if ((error as NodeJS.ErrnoException).code === 'EPIPE') return;
  process.stderr.write(`drift-sync: Cannot write to standard ${name}: ${messageOf(error)}\n`);
  process.exit(1);
}

/** Node's own stream ignores a short write to a file, so a full disk would cut the output off with no error. */
function checked(stream: typeof process.stdout | typeof process.stderr, name: string): Writable {
  if (!fstatSync(stream.fd).isFile()) return stream.on('error', (error) => onWriteError(error, name));
  return new Writable({
    write(chunk: Buffer, _encoding, done) {
      try {
        writeFileSync(stream.fd, chunk);
      } catch (error) {
        onWriteError(error, name);
      }
      done();
    },
  });
}

export const stdout = checked(process.stdout, 'output');
export const stderr = checked(process.stderr, 'error');

/** Whether standard output and standard error go to the same terminal, file or pipe. */
export function isOneStream(): boolean {
  const [out, error] = [fstatSync(process.stdout.fd), fstatSync(process.stderr.fd)];
  return !!process.stdout.isTTY || (out.ino !== 0 && out.ino === error.ino && out.dev === error.dev);
}

/** For a few lines. The caller must have put any untrusted text through `plain`. */
export function print(...lines: string[]): void {
  stdout.write(lines.map((line) => `${line}\n`).join(''));
}

/**
 * As `print`, for output of any length: lines are produced only as fast as they are read. Each call leaves a listener
 * on the stream, so do not call it in a loop.
 */
export async function printLines(lines: Iterable<string>): Promise<void> {
  await pipeline(batches(lines, '\n'), stdout, { end: false }).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
}

/** Prints a file's text, keeping its line breaks and tabs. */
export function printText(text: string): void {
  const lines = text.replace(/\r?\n$/, '').split(/\r?\n/);
  print(...lines.map((line) => line.replace(/[^\t]+/g, plain)));
}

/** JSON.stringify leaves some control and direction characters unescaped, which a terminal would act on. */
export function jsonText(value: unknown, indent = ''): string {
  return plainLines(JSON.stringify(value, null, 2)).replaceAll('\n', `\n${indent}`);
}

/** The lines of `jsonText`, one list item at a time: a fleet's JSON can be too long for a string. */
export function* jsonLines(report: object): Generator<string> {
  const entries: [string, unknown][] = Object.entries(report).filter(([, value]) => value !== undefined);
  const comma = (at: number, list: unknown[]): string => (at < list.length - 1 ? ',' : '');
  yield '{';
  for (const [at, [key, value]] of entries.entries()) {
    const start = `  ${jsonText(key)}: `;
    if (Array.isArray(value) && value.length > 0) {
      yield `${start}[`;
      for (const [index, item] of value.entries()) yield `    ${jsonText(item, '    ')}${comma(index, value)}`;
      yield `  ]${comma(at, entries)}`;
    } else {
      yield start + jsonText(value, '  ') + comma(at, entries);
    }
  }
  yield '}';
}

export function printJson(report: object): Promise<void> {
  return printLines(jsonLines(report));
}

/** One line that rewrites itself, shown only on a terminal. Empty text clears it. */
export function progress(text: string): void {
  if (process.stderr.isTTY) stderr.write(`\r\u001b[K${plain(text).slice(0, (process.stderr.columns || 80) - 1)}`);
}

export function warn(message: string): void {
  stderr.write(`${plainLines(message)}\n`);
}

/** Returns if the user agrees, and throws otherwise. */
export async function confirm(question: string, { yes }: { yes?: boolean }): Promise<void> {
  if (yes) return;
  if (!process.stdin.isTTY)
    throw new UsageError('Nothing was done: there is no terminal to ask on. Add --yes to go ahead.');
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await new Promise<string>((resolve) => {
    // Ctrl-C and Ctrl-D close it, and mean no.
    terminal.once('close', () => resolve('')).question(`${plain(question)} [y/N] `, resolve);
  });
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new UsageError('Nothing was done.');
}

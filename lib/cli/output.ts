/** Results go to standard output; progress, warnings and errors to standard error. */
import picocolors from 'picocolors';
import { plain } from '../text.ts';

const { NO_COLOR, FORCE_COLOR = '', TERM } = process.env;

/** For standard output. Left to itself, the library colours a pipe too, in CI and on Windows. */
export const colors = picocolors.createColors(
  !NO_COLOR && (FORCE_COLOR === '' ? !!process.stdout.isTTY && TERM !== 'dumb' : !/^(0|false)$/.test(FORCE_COLOR)),
);

/** Lines must already have had their outside text put through `plain`. */
export function print(...lines: string[]): void {
  process.stdout.write(lines.map((line) => `${line}\n`).join(''));
}

/** JSON leaves some control and direction characters raw, which a terminal would act on. */
export function printJson(value: unknown): void {
  print(JSON.stringify(value, null, 2).split('\n').map(plain).join('\n'));
}

/** A file's text, with its line breaks and tabs. */
export function printText(text: string): void {
  print(
    text
      .replaceAll('\r\n', '\n')
      .replace(/\n$/, '')
      .replace(/[^\n\t]+/g, plain),
  );
}

export function printJsonLine(value: unknown): void {
  print(plain(JSON.stringify(value)));
}

export function warn(message: string): void {
  process.stderr.write(`${message.split('\n').map(plain).join('\n')}\n`);
}

/** One line that rewrites itself, and only on a terminal. Empty text clears it. */
export function progress(text: string): void {
  if (process.stderr.isTTY) process.stderr.write(`\r\u001b[K${plain(text).slice(0, process.stderr.columns - 1)}`);
}

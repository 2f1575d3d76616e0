import { quote } from 'shlex';

const UNSAFE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;
const UNSAFE_IN_LINES = new RegExp(`[${UNSAFE.source}--\\n]`, 'gv');

function escaped(text: string, unsafe: RegExp): string {
  // A replacement by a function is slow even where nothing matches.
  if (text.search(unsafe) === -1) return text;
  return text.replace(unsafe, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** Makes outside text safe to print on one line: control and direction characters become visible escapes. */
export function plain(text: string): string {
  return escaped(text, UNSAFE);
}

/** As `plain`, but it keeps the line breaks. */
export function plainLines(text: string): string {
  return escaped(text, UNSAFE_IN_LINES);
}

/** An outside system's error, for a message of ours, whose own line breaks are printed as such. */
export function oneLine(text: string): string {
  return text
    .split(/[\r\n]+/)
    .map((line) => line.trim())
    .filter(Boolean)
    .join(' ');
}

/** A `drift-sync` command line that can be pasted into a POSIX shell, whatever its words hold. */
export function command(...words: string[]): string {
  return ['drift-sync', ...words.map((word) => quote(plain(word)))].join(' ');
}

export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 3).toWellFormed()}...`;
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}

/** The first lines, and then one that counts the rest. */
export function firstLines(lines: string[], most: number): string[] {
  return lines.length > most ? [...lines.slice(0, most), `and ${lines.length - most} more`] : lines;
}

/** "a, b and 3 more". */
export function someOf(names: string[], most: number): string {
  return names.slice(0, most).join(', ') + (names.length > most ? ` and ${names.length - most} more` : '');
}

/** A time to the second, in UTC. */
export function timestamp(milliseconds: number): string {
  return `${new Date(milliseconds).toISOString().slice(0, 19)}Z`;
}

/** The worst of `total` findings, and how many others there are. */
export function andMore(title: string, total: number): string {
  return total > 1 ? `${title}, and ${total - 1} more` : title;
}

/** Undefined for text that is not JSON. The parser's own error would quote the text, which may hold a secret. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

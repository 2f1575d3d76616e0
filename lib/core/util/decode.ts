/** Text that cannot be read. The message quotes none of it, since it may hold secrets. */
export class TextError extends Error {
  override readonly name: string = 'TextError';
  readonly line: number;

  constructor(line: number, message: string) {
    super(message);
    this.line = line;
  }
}

const UTF_16_MARKS: Record<string, string> = { fffe: 'utf-16le', feff: 'utf-16be' };

function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split(/\r\n?|\n/).length;
}

function decodeBytes(bytes: Uint8Array): string {
  const encoding = UTF_16_MARKS[Buffer.from(bytes.subarray(0, 2)).toString('hex')] ?? 'utf-8';
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    const text = new TextDecoder(encoding).decode(bytes);
    const message = `This is not valid ${encoding.toUpperCase()} text. Save the file as UTF-8.`;
    throw new TextError(lineAt(text, text.indexOf('\uFFFD')), message);
  }
}

/** UTF-8, or UTF-16 with a byte order mark, as text. Joined files have marks on later lines too. */
export function decodeKeepingLineEnds(input: string | Uint8Array): string {
  const marked = typeof input === 'string' ? input : decodeBytes(input);
  // On a large file, `includes` is many times faster than a pattern that finds nothing.
  const text = marked.includes('\uFEFF') ? marked.replace(/^\uFEFF+/gm, '') : marked;
  const binary = text.indexOf('\0');
  if (binary !== -1) throw new TextError(lineAt(text, binary), 'This is not text. Save the file as UTF-8.');
  return text;
}

/** The same, with `\n` line ends. */
export function decodeText(input: string | Uint8Array): string {
  return decodeKeepingLineEnds(input).replace(/\r\n?/g, '\n');
}

import { createReadStream } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { messageOf, UsageError } from './errors.ts';
import { plain } from './text.ts';

export const MAX_FILE_BYTES = 16 * 1024 * 1024;
export const FILE_TOO_LARGE = `A file is limited to ${MAX_FILE_BYTES / 1024 / 1024} MB. Save fewer clusters in each.`;

const CAUSES: Record<string, string> = {
  ENOENT: 'There is no such file.',
  ENOTDIR: 'There is no such file.',
  EISDIR: 'It is a directory. Name the files in it.',
  EACCES: 'Permission is denied.',
};

interface Limit {
  bytes: number;
  message: string;
}

/** It counts as it reads, because a pipe has no size to ask for. */
async function readStream(stream: AsyncIterable<Buffer>, limit: Limit): Promise<Uint8Array> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > limit.bytes) throw new Error(limit.message);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Reads a file, or standard input for `-`. */
export async function readInputFile(
  path: string,
  limit: Limit = { bytes: MAX_FILE_BYTES, message: FILE_TOO_LARGE },
): Promise<Uint8Array> {
  try {
    if (path === '-') return await readStream(process.stdin, limit);
    const found = await stat(path);
    if (found.size > limit.bytes) throw new Error(limit.message);
    return await (found.isFile() ? readFile(path) : readStream(createReadStream(path), limit));
  } catch (error) {
    const cause = CAUSES[(error as NodeJS.ErrnoException).code ?? ''] ?? plain(messageOf(error));
    throw new UsageError(`Cannot read ${path === '-' ? 'standard input' : plain(path)}. ${cause}`, { cause: error });
  }
}

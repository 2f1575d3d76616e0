/** The table in one JSON file, which several processes may share. Writers take a lock, and readers need none. */
import { randomUUID } from 'node:crypto';
import { closeSync, openSync } from 'node:fs';
import { chmod, mkdir, open, type FileHandle } from 'node:fs/promises';
import { dirname } from 'node:path';
import pLimit from 'p-limit';
import pRetry from 'p-retry';
import lockfile from 'proper-lockfile';
import { batches } from '../batches.ts';
import type { Clock } from '../clock.ts';
import { messageOf, StoreConflictError, UsageError } from '../errors.ts';
import { headerLine, KEPT, LAST_LINE, rowLine } from './file-format.ts';
import { FileIndex, type IndexedRow } from './file-index.ts';
import { codeOf, followLinks, replaceFile, writeAdvice } from './replace-file.ts';
import type { Row, Table } from './table.ts';

const MODE = 0o600;
/** The file is written whole once it has grown to twice its live rows and this much, so each byte is copied seldom. */
const SLACK = 64 * 1024;
/** About what a line takes besides its keys and its body. */
const LINE_OVERHEAD = 80;

function sizeOf({ pk, sk, body }: IndexedRow): number {
  return LINE_OVERHEAD + pk.length + sk.length + body.length;
}

function lock(path: string): Promise<() => Promise<void>> {
  return pRetry(() => lockfile.lock(path, { realpath: false }), {
    retries: 60,
    minTimeout: 20,
    maxTimeout: 400,
    randomize: true,
    shouldRetry: ({ error }) => codeOf(error) === 'ELOCKED',
  });
}

async function writeAt(file: FileHandle, bytes: Buffer, offset: number): Promise<void> {
  for (let done = 0; done < bytes.length;) {
    done += (await file.write(bytes, done, bytes.length - done, offset + done)).bytesWritten;
  }
  await file.datasync();
}

/**
 * Puts a line in front of the last line, which begins at `end`. What goes beyond the old end is written first, where no
 * reader looks. Only once that is on disk is the old last line overwritten, which needs no room.
 */
async function insertLine(path: string, line: string, end: number): Promise<void> {
  const bytes = Buffer.from(line + LAST_LINE);
  const size = end + LAST_LINE.length;
  // Some file systems have no modes, and only the owner may set one.
  await chmod(path, MODE).catch(() => undefined);
  const file = await open(path, 'r+');
  try {
    if ((await file.stat()).size > size) await file.truncate(size);
    await writeAt(file, bytes.subarray(LAST_LINE.length), size).catch(async (error: unknown) => {
      await file.truncate(size);
      throw error;
    });
    await writeAt(file, bytes.subarray(0, LAST_LINE.length), end);
  } finally {
    await file.close();
  }
}

function* documentOf(stored: IndexedRow[], read: (row: IndexedRow) => Row, added: Row): Generator<string> {
  yield headerLine(randomUUID());
  for (const [at, row] of stored.entries()) yield rowLine(read(row), at === 0);
  yield rowLine(added, stored.length === 0) + LAST_LINE;
}

export class FileTable implements Table {
  readonly #path: string;
  readonly #clock: Clock;
  readonly #oneAtATime = pLimit(1);
  #index: FileIndex;
  /** The size from which a file is to be written whole. It is worked out once for each. */
  readonly #limits = new WeakMap<FileIndex, number>();

  constructor(path: string, clock: Clock) {
    this.#path = path;
    this.#clock = clock;
    this.#index = new FileIndex(path);
  }

  /** Keeps the file open meanwhile, so that its rows can be read even if another process replaces it. */
  async #withFile<T>(use: (index: FileIndex, read: (row: IndexedRow) => Row) => T | Promise<T>): Promise<T> {
    let fd = -1;
    try {
      try {
        fd = openSync(this.#path, 'r');
        this.#index = this.#index.updated(fd);
      } catch (error) {
        if (error instanceof UsageError) throw error;
        if (codeOf(error) !== 'ENOENT')
          throw new UsageError(`Cannot read the state file ${this.#path}: ${messageOf(error)}`);
        this.#index = new FileIndex(this.#path);
      }
      const index = this.#index;
      return await use(index, (row) => index.read(fd, row));
    } finally {
      if (fd !== -1) closeSync(fd);
    }
  }

  get(pk: string, sk: string): Promise<Row | undefined> {
    return this.#withFile((index, read) => {
      const row = index.find(pk, sk);
      return row && read(row);
    });
  }

  query(pk: string): Promise<Row[]> {
    return this.#withFile((index, read) =>
      index
        .partition(pk)
        .map(read)
        .sort((a, b) => (a.sk < b.sk ? -1 : 1)),
    );
  }

  put(row: Row, expected?: number): Promise<void> {
    return this.#oneAtATime(async () => {
      try {
        // A large file is read before the lock is taken, which would keep others waiting and could go stale.
        await this.#withFile(() => undefined);
        await mkdir(dirname(this.#path), { recursive: true });
        // A link and its target must share one lock.
        const path = await followLinks(this.#path);
        const unlock = await lock(path);
        await this.#write(path, row, expected).finally(unlock);
      } catch (error) {
        if (error instanceof UsageError || error instanceof StoreConflictError) throw error;
        const advice = writeAdvice(error, KEPT);
        throw new UsageError(`Cannot write the state file ${this.#path}: ${advice}`, { cause: error });
      }
    });
  }

  #write(path: string, row: Row, expected: number | undefined): Promise<void> {
    return this.#withFile((index, read) => {
      const replaced = index.find(row.pk, row.sk);
      if (expected !== undefined && expected !== (replaced?.revision ?? 0))
        throw new StoreConflictError(`The record ${row.sk} has changed.`);
      const { end } = index;
      if (end !== undefined && end < this.#limitOf(index)) return insertLine(path, rowLine(row, index.empty), end);
      const kept = this.#liveRows(index).filter((one) => one !== replaced);
      return replaceFile(path, batches(documentOf(kept, read, row)), MODE);
    });
  }

  #liveRows(index: FileIndex): IndexedRow[] {
    const now = this.#clock.now();
    return index.all().filter(({ expires = Infinity }) => expires * 1000 > now);
  }

  #limitOf(index: FileIndex): number {
    const limit = this.#limits.get(index) ?? this.#liveRows(index).reduce((sum, row) => sum + 2 * sizeOf(row), SLACK);
    this.#limits.set(index, limit);
    return limit;
  }
}

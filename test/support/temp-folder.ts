import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';

let scratch: string | undefined;

afterAll(() => {
  if (scratch) rmSync(scratch, { recursive: true, force: true });
});

/** A new, empty folder that is removed after the test file. */
export function tempFolder() {
  scratch ??= mkdtempSync(join(tmpdir(), 'drift-sync-cli-'));
  return mkdtempSync(join(scratch, 'folder-'));
}

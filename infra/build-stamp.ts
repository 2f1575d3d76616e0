/** Ties a clone's dist/ to the source that it was built from. The package has no source, and does not use this. */
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { UsageError } from '../lib/core/util/errors.ts';

const ROOT = join(import.meta.dirname, '..');
const STAMP = join(ROOT, 'dist/source.sha256');
const FOLDERS = ['infra', 'lambdas', 'lib', 'manifests', 'scripts'];
const FILES = ['package.json', 'package-lock.json', 'tsconfig.json'];

/** Of names and contents, since a copy or a restored cache can give old files new times. */
export function sourceDigest(): string {
  const inFolders = FOLDERS.flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile() && !entry.name.startsWith('.'))
      .map(({ parentPath, name }) => relative(ROOT, join(parentPath, name))),
  );
  const hash = createHash('sha256');
  for (const path of [...FILES, ...inFolders.sort()]) hash.update(`\0${path}\0`).update(readFileSync(join(ROOT, path)));
  return hash.digest('hex');
}

export function writeStamp(digest: string): void {
  writeFileSync(STAMP, digest);
}

export function isBuiltFrom(digest: string): boolean {
  return existsSync(STAMP) && readFileSync(STAMP, 'utf8') === digest;
}

/** A synth does not build, as another synth may be reading dist/. */
export function refuseStaleBuild(): void {
  if (isBuiltFrom(sourceDigest())) return;
  throw new UsageError(
    'dist/ was not built from this source. Run "npm run build" first, or use "npm run deploy", which does.',
  );
}

import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { lock } from 'proper-lockfile';
import { inject } from 'vitest';
import { ROOT } from './deploy.ts';

/** A folder `terraform`, as the package has it, built once in a run from the bundles in dist/. */
export async function builtModules() {
  const parent = join(inject('runFolder'), 'package');
  const [draft, folder] = [join(parent, 'draft'), join(parent, 'terraform')];
  mkdirSync(parent, { recursive: true });
  const release = await lock(parent, { stale: 600_000, retries: { retries: 600, factor: 1 } });
  try {
    if (existsSync(folder)) return folder;
    cpSync(join(ROOT, 'terraform'), draft, { recursive: true, filter: (path) => !path.includes('.terraform') });
    await promisify(execFile)(process.execPath, ['--import', 'tsx', 'scripts/terraform/build.ts', draft], {
      cwd: ROOT,
    });
    renameSync(draft, folder);
    return folder;
  } finally {
    await release();
  }
}

/** Bundles the command once for a run. A bundle starts several times faster than dist/, and is never out of date. */
import { copyFileSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';
import type { TestProject } from 'vitest/node';

declare module 'vitest' {
  interface ProvidedContext {
    cliBundle: string;
  }
}

async function bundle(root: string, folder: string) {
  // The command reads its version from its own package.
  copyFileSync(join(root, 'package.json'), join(folder, 'package.json'));
  await build({
    entryPoints: [join(root, 'lib/cli/main.ts')],
    outdir: folder,
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    mainFields: ['module', 'main'],
    banner: { js: "import{createRequire as __from}from'node:module';const require=__from(import.meta.url);" },
    define: { __filename: 'import.meta.filename' },
    logLevel: 'error',
  });
}

export default async function setup(project: TestProject) {
  const folder = mkdtempSync(join(tmpdir(), 'drift-sync-bundle-'));
  await bundle(project.config.root, folder);
  project.onTestsRerun(() => bundle(project.config.root, folder));
  project.provide('cliBundle', join(folder, 'main.js'));
  return () => rmSync(folder, { recursive: true, force: true });
}

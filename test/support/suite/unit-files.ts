/** Tells unit tests from the others by what they import, so that no test file has to be listed. */
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';

const ROOT = join(import.meta.dirname, '../../..');
/** Every server and command is started through the first. */
const SLOW_PACKAGES = /^(node:child_process|playwright-core|aws-cdk-lib)\b/;
const LONG_SIMULATIONS = /^test\/(sim\/|bench\/|plan\/properties\.)/;
const IMPORTS = /^(?:import|export) (?!type )(?:[^;']* from )?'([^']+)';$/gm;

function importsSlowPackage(file: string, seen = new Set<string>()): boolean {
  if (seen.has(file) || !existsSync(file) || file.startsWith(join(ROOT, 'lib', sep))) return false;
  seen.add(file);
  return [...readFileSync(file, 'utf8').matchAll(IMPORTS)].some(([, name = '']) =>
    name.startsWith('.') ? importsSlowPackage(join(dirname(file), name), seen) : SLOW_PACKAGES.test(name),
  );
}

/** The test files that need no server, browser, subprocess, CDK or long simulation, from the checkout's root. */
export function unitFiles() {
  return readdirSync(join(ROOT, 'test'), { recursive: true, encoding: 'utf8' })
    .map((path) => `test/${path.replaceAll(sep, '/')}`)
    .filter((path) => path.endsWith('.test.ts') && !LONG_SIMULATIONS.test(path))
    .filter((path) => !importsSlowPackage(join(ROOT, path)));
}

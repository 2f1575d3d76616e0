// Stops a build or a synth unless node_modules holds what package-lock.json names. It runs in plain Node, as tsx may be
// among the missing.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

function read(...path) {
  const file = join(import.meta.dirname, '..', ...path);
  return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : {};
}

function stop(message) {
  console.error(message);
  process.exit(1);
}

if (!read('node_modules/tsx/package.json').version) {
  stop(`The build tools are not installed. In a clone, run "npm ci".
npm does not install them for "npm install --global GIT_URL". Run "npm pack GIT_URL", and install the file that it writes.`);
}

const locked = read('package-lock.json').packages;
if (!locked) stop('package-lock.json is missing. Restore it from Git, and run "npm ci".');

// npm's own list adds the packages that have left the lock file. A nested one would be bundled in place of a newer copy.
const folders = Object.keys({ ...locked, ...read('node_modules/.package-lock.json').packages }).filter(Boolean);
const mismatches = folders.flatMap((folder) => {
  const { version } = read(folder, 'package.json');
  const wanted = locked[folder];
  if (version === wanted?.version || (!version && wanted.optional)) return [];
  return `${folder} is ${version ?? 'missing'}, and the lock file has ${wanted?.version ?? 'no such package'}`;
});
if (mismatches.length > 0) {
  const more = mismatches.length > 1 ? ` (and ${mismatches.length - 1} more)` : '';
  stop(`node_modules does not match package-lock.json. Run "npm ci".\n${mismatches[0]}${more}.`);
}

/**
 * Fills dist/. All that the package needs to run is bundled, except the user's own CDK. With --if-stale, it leaves alone
 * a dist/ that was built from this source.
 */
import { rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isBuiltFrom, sourceDigest, writeStamp } from '../infra/build-stamp.ts';
import { BUNDLES } from '../infra/names.ts';
import { bundle, bundleCommand, bundleExport, ROOT } from './bundle.ts';
import { writeDeclarations } from './declarations.ts';
import { noticesFor } from './notices.ts';

const EXPORTS = ['infra/index', 'lib/commands/library'];

// Taken first and written last, so that a build which fails, or during which a file changes, counts as stale.
const digest = sourceDigest();
if (process.argv.includes('--if-stale') && isBuiltFrom(digest)) process.exit();

rmSync(join(ROOT, 'dist'), { recursive: true, force: true });
const [, ...bundles] = await Promise.all([
  writeDeclarations(EXPORTS.map((entry) => `${entry}.d.ts`)),
  bundleCommand('dist/lib/cli'),
  ...EXPORTS.map((entry) => bundleExport(`${entry}.ts`, `dist/${dirname(entry)}`)),
  ...BUNDLES.map((name) => bundle(`lambdas/${name}.ts`, `dist/lambdas/${name}`)),
]);
writeFileSync(join(ROOT, 'dist/THIRD-PARTY-NOTICES.txt'), noticesFor(bundles));
writeStamp(digest);

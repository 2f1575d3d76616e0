/** A clone after a `git pull`: its source or its lock file is newer than dist/ and node_modules. */
import { spawnSync } from 'node:child_process';
import {
  appendFileSync,
  cpSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, it } from 'vitest';
import { ROOT } from '../support/deploy.ts';
import { GO_RUNTIME } from '../support/suite/thrift.ts';
import { tempFolder } from '../support/temp-folder.ts';

const SOURCE = [
  'infra',
  'lambdas',
  'lib',
  'manifests',
  'scripts',
  'package.json',
  'package-lock.json',
  'tsconfig.json',
];
const CONTEXT = ['-c', 'emails=ops@example.com', '-c', 'applyEdits=false', '--no-notices'];

/** With no credentials, so that a deploy ends after its synth. */
function run(cwd: string, program: string, ...args: string[]) {
  const { AWS_ACCESS_KEY_ID: _id, AWS_SECRET_ACCESS_KEY: _key, ...rest } = process.env;
  const ours = Object.entries(rest).filter(([name]) =>
    /^(PATH$|CDK_DISABLE|AWS_(ENDPOINT_URL$|EC2_META|SDK_JS))/.test(name),
  );
  const env = { ...Object.fromEntries(ours), ...GO_RUNTIME, HOME: cwd, npm_config_update_notifier: 'false' };
  return spawnSync(program, args, { cwd, env, encoding: 'utf8' });
}

function clone(...more: string[]) {
  const root = tempFolder();
  for (const path of [...SOURCE, 'cdk.json', ...more]) cpSync(join(ROOT, path), join(root, path), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(root, 'node_modules'));
  return root;
}

const synth = (root: string) => run(root, 'node_modules/.bin/cdk', 'synth', ...CONTEXT);

function holds(folder: string, text: string) {
  return readdirSync(folder, { recursive: true, withFileTypes: true }).some(
    (entry) => entry.isFile() && readFileSync(join(entry.parentPath, entry.name)).includes(text),
  );
}

it('refuses a synth on old bundles, and `npm run deploy` builds the functions and the command anew', () => {
  const root = clone('dist');
  appendFileSync(join(root, 'lib/core/settings.ts'), "process.title = 'just-pulled';\n");
  const refused = synth(root);
  expect(refused).toMatchObject({ status: 1, stdout: '', stderr: expect.stringContaining('Run "npm run build"') });
  expect(holds(join(root, 'dist'), 'just-pulled')).toBe(false);

  const { stderr } = run(root, 'npm', 'run', 'deploy', '--', ...CONTEXT);
  expect(stderr).toMatch(/Unable to resolve AWS account/);
  const assets = readdirSync(join(root, 'cdk.out')).filter((name) => name.startsWith('asset.'));
  expect(new Set(assets.map((name) => holds(join(root, 'cdk.out', name), 'just-pulled')))).toEqual(new Set([true]));
  expect(holds(join(root, 'dist/lib/cli'), 'just-pulled')).toBe(true);

  const command = join(root, 'dist/lib/cli/main.js');
  const built = statSync(command).mtimeMs;
  expect(run(root, command, '--version').status).toBe(0);
  expect(run(root, 'npm', 'run', 'build', '--', '--if-stale').status).toBe(0);
  expect(statSync(command).mtimeMs).toBe(built);
});

it('counts each change to what is built, and neither times nor the files of editors', async () => {
  const root = clone();
  const { sourceDigest } = await import(pathToFileURL(join(root, 'infra/build-stamp.ts')).href);
  const digests = [sourceDigest()];
  utimesSync(join(root, 'lib/core/settings.ts'), 0, 0);
  writeFileSync(join(root, 'lib/core/.settings.ts.swp'), 'open');
  expect(sourceDigest()).toBe(digests[0]);

  for (const path of [
    'package-lock.json',
    'lambdas/sweep.ts',
    'manifests/gate.yaml',
    'scripts/bundle.ts',
    'lib/new.ts',
  ]) {
    appendFileSync(join(root, path), '\n');
    digests.push(sourceDigest());
  }
  rmSync(join(root, 'lambdas/sweep.ts'));
  expect(new Set([...digests, sourceDigest()]).size).toBe(7);
});

describe('node_modules', () => {
  it('stops a synth and a deploy if the lock file has moved on', () => {
    const root = clone();
    const lock = JSON.parse(readFileSync(join(root, 'package-lock.json'), 'utf8'));
    lock.packages['node_modules/zod'].version = '99.0.0';
    writeFileSync(join(root, 'package-lock.json'), JSON.stringify(lock));
    const stderr = expect.stringMatching(/Run "npm ci".\nnode_modules\/zod is [\d.]+, and the lock file has 99.0.0.\n/);
    expect(synth(root)).toMatchObject({ status: 1, stderr });
    expect(run(root, 'npm', 'run', 'deploy', '--ignore-scripts')).toMatchObject({ status: 1, stderr });
  });

  const ONE = { version: '1.0.0' };
  it.each([
    ['an optional package that is absent', { a: { ...ONE, optional: true } }, {}, /^$/],
    [
      'an optional package that is old',
      { a: { version: '2.0.0', optional: true } },
      { a: ONE },
      /a is 1.0.0, .* 2.0.0/,
    ],
    ['new packages', { a: ONE, b: ONE }, {}, /a is missing, .* 1.0.0 \(and 1 more\)/],
    ['a nested copy that has gone', { a: ONE }, { a: ONE, 'a/node_modules/b': ONE }, /b is 1.0.0, .* no such package/],
    ['no lock file', undefined, {}, /package-lock.json is missing/],
  ])('is judged with %s', (_, locked, installed, message) => {
    const root = tempFolder();
    const write = (path: string, value: object) => {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), JSON.stringify(value));
    };
    const inFolders = (packages: object) =>
      Object.entries({ tsx: ONE, ...packages }).map(([name, entry]) => [`node_modules/${name}`, entry] as const);
    if (locked) write('package-lock.json', { packages: Object.fromEntries(inFolders(locked)) });
    write('node_modules/.package-lock.json', { packages: Object.fromEntries(inFolders(installed)) });
    for (const [folder, entry] of inFolders(installed)) write(`${folder}/package.json`, entry);
    cpSync(join(ROOT, 'scripts/need-tools.mjs'), join(root, 'scripts/need-tools.mjs'));

    const { status, stderr } = run(root, process.execPath, 'scripts/need-tools.mjs');
    expect([status, stderr]).toEqual([message.test('') ? 0 : 1, expect.stringMatching(message)]);
  });
});

import { execFile } from 'node:child_process';
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { symlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { BUNDLES } from '../../infra/names.ts';
import { Sandbox } from '../../lib/sandbox/sandbox.ts';
import { serve } from '../../lib/sandbox/serve.ts';
import { cleanEnvironment } from '../cli/built.ts';
import { tag } from '../cli/saved.ts';
import { ROOT } from '../support/deploy.ts';
import { tempFolder } from '../support/temp-folder.ts';

const NAME = 'rancher-eks-drift-sync';
const INSTALL_TIMEOUT = 900_000;
const { peerDependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
const OLDEST_PEERS = Object.entries<string>(peerDependencies).map(([name, range]) => `${name}@${range.slice(1)}`);

const COMMONJS_APP = `
  const { App, Stack } = require('aws-cdk-lib');
  const app = new App({ outdir: 'cdk.out' });
  new (require('${NAME}').DriftSync)(new Stack(app, 'Hub'), 'DriftSync', { noAlertTargets: true });
  console.log(Object.values(app.synth().stacks[0].template.Resources).filter(({ Type }) => /Function$/.test(Type)).length);
`;

/** Each expected error shows that a type has not become `any`. */
const TYPED_APP = `
  import { Stack } from 'aws-cdk-lib';
  import { DriftSync, type DriftSyncProps } from '${NAME}';
  import { loadPolicy, plan, type AwsState } from '${NAME}/plan';
  const props: DriftSyncProps = { emails: [{ address: 'ops@example.com' }] };
  export const arn: string = new DriftSync(new Stack(), 'DriftSync', props).topic.topicArn;
  // @ts-expect-error
  export const wrong: DriftSyncProps = { historyDays: '7' };
  const { findings } = plan({ cluster: {}, aws: {} as AwsState, policy: loadPolicy('').policy, now: 0 });
  // @ts-expect-error
  export const field: number = findings[0]!.field;
`;

async function run(cwd: string, command: string, ...args: string[]) {
  return (await promisify(execFile)(command, args, { cwd, maxBuffer: 1 << 26 })).stdout;
}

const npm = (cwd: string, ...args: string[]) => run(cwd, 'npm', ...args, '--prefer-offline', '--no-audit', '--no-fund');

function textsIn(folder: string) {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'utf8'));
}

/** The main job: a tag that is set in AWS reaches Rancher's spec. */
async function expectToProtect(command: string) {
  const sandbox = new Sandbox({ start: Date.now() - 3_600_000 });
  const prod = sandbox.addCluster({ name: 'prod' });
  const served = await serve(sandbox);
  onTestFinished(() => served.close());
  const cwd = tempFolder();
  writeFileSync(join(cwd, 'policy.yaml'), 'source: aws');
  const env = { AWS_ENDPOINT_URL: served.url, RANCHER_URL: served.url, RANCHER_TOKEN: 'token-abc:testing' };
  const sync = () =>
    promisify(execFile)(command, ['sync', '--policy', 'policy.yaml'], {
      cwd,
      env: { ...cleanEnvironment(cwd), ...env },
    });
  await sync();
  tag(prod, { owner: 'data' });
  await sync();
  expect(prod.rancher.object.spec.eksConfig.tags).toMatchObject({ owner: 'data' });
}

it('prints no command that would fetch a package of that name from the registry', () => {
  const texts = ['lib', 'infra', 'lambdas', 'manifests'].flatMap((folder) => textsIn(join(ROOT, folder)));
  expect(texts.flatMap((text) => text.match(/.*\b(npx|npm exec)\b.*/g) ?? [])).toEqual([]);
});

// It needs the npm registry and takes minutes, so it runs only when asked.
describe.runIf(process.env.DRIFT_SYNC_TEST_PACKAGE === '1')('installed outside the checkout', () => {
  let directory: string, repository: string, gitUrl: string, tarball: string;

  // A copy, since packing builds, and other tests are reading the checkout's dist/.
  beforeAll(async () => {
    directory = realpathSync(mkdtempSync(join(tmpdir(), 'drift-sync-package-')));
    repository = join(directory, 'repository');
    gitUrl = `git+${pathToFileURL(repository).href}`;
    const files = await run(ROOT, 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
    for (const file of files.split('\0').filter((it) => it && existsSync(join(ROOT, it)))) {
      cpSync(join(ROOT, file), join(repository, file));
    }
    await run(repository, 'git', 'init');
    await run(repository, 'git', 'add', '.');
    const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];
    await run(repository, 'git', ...author, 'commit', '--no-verify', '--message', 'Snapshot');
    await npm(directory, 'pack', gitUrl);
    tarball = join(
      directory,
      readdirSync(directory).find((file) => file.endsWith('.tgz'))!,
    );
  }, INSTALL_TIMEOUT);
  afterAll(() => rmSync(directory, { recursive: true, force: true }));

  it('says what to do when the build tools are missing', async () => {
    await expect(npm(repository, 'run', 'build')).rejects.toThrow('Run "npm pack GIT_URL"');
  });

  it('puts the command on the PATH from a clone, by npm link', { timeout: INSTALL_TIMEOUT }, async () => {
    const prefix = join(directory, 'linked');
    mkdirSync(join(prefix, 'lib'), { recursive: true });
    // What `npm ci` would install.
    await symlink(join(ROOT, 'node_modules'), join(repository, 'node_modules'));
    await run(repository, 'env', `npm_config_prefix=${prefix}`, 'npm', 'link');
    await expectToProtect(join(prefix, 'bin/drift-sync'));
  });

  it('puts the command on the PATH from the tarball, with the files that it points to', async () => {
    const prefix = join(directory, 'global');
    await npm(directory, 'install', '--global', '--ignore-scripts', '--prefix', prefix, tarball);
    const [command, home] = [join(prefix, 'bin/drift-sync'), join(prefix, 'lib/node_modules', NAME)];
    await expectToProtect(command);

    expect(await run(directory, command, '--help')).toContain(` are in ${home}\n`);
    const code = textsIn(join(home, 'dist')).join();
    const named = [...new Set(code.match(/(?<![\w/])(docs\/[a-z/-]+\.md|manifests\/[\w-]+\.yaml)/g))];
    expect(named).toEqual(expect.arrayContaining([expect.stringMatching(/^docs/), 'manifests/rbac.yaml']));
    expect(named.filter((path) => !existsSync(join(home, path)))).toEqual([]);

    const modules = readdirSync(join(home, 'terraform'), { recursive: true, encoding: 'utf8' });
    expect(modules).toEqual(
      expect.arrayContaining(['hub/main.tf', 'hub/generated/templates/table.tftpl', 'member/generated/template.json']),
    );
    expect(modules.filter((path) => path.endsWith('.zip'))).toHaveLength(BUNDLES.length);

    const notices = readFileSync(join(home, 'dist/THIRD-PARTY-NOTICES.txt'), 'utf8');
    for (const library of ['commander', 'zod', '@aws-sdk/client-eks', '@middy/core'])
      expect(notices).toContain(`\n${library} `);
    expect(notices).toContain(readFileSync(join(ROOT, 'node_modules/yaml/LICENSE'), 'utf8').trim());
  });

  async function oldestPeers(project: string) {
    await npm(project, 'install', ...OLDEST_PEERS);
  }

  async function checkoutsPeers(project: string) {
    for (const name of Object.keys(peerDependencies))
      await symlink(join(ROOT, 'node_modules', name), join(project, 'node_modules', name));
  }

  describe.each([
    ['the tarball, with the oldest CDK', () => tarball, oldestPeers],
    ['git', () => gitUrl, checkoutsPeers],
  ])('in a project, from %s', (_, source, addPeers) => {
    let project: string;

    beforeAll(async () => {
      project = mkdtempSync(join(directory, 'project-'));
      writeFileSync(join(project, 'package.json'), '{"private": true}');
      await npm(project, 'install', source());
    }, INSTALL_TIMEOUT);

    it('installs no other package', () => {
      expect(readdirSync(join(project, 'node_modules')).filter((name) => !name.startsWith('.'))).toEqual([NAME]);
    });

    it('protects a cluster', () => expectToProtect(join(project, 'node_modules/.bin/drift-sync')));

    it('runs the demo', async () => {
      const demo = JSON.parse(await run(project, join(project, 'node_modules/.bin/drift-sync'), 'demo', '--json'));
      expect(demo.without.rollbacks).toBeGreaterThan(0);
      expect(demo.with.rollbacks).toBe(0);
    });

    it("exports the planner, also into a user's own bundle", async () => {
      const script = `import * as planner from '${NAME}/plan';
        console.log(Object.keys(planner).sort().join(), JSON.stringify(planner.loadPolicy('source: aws')));`;
      const [entry, outfile] = [join(project, 'planner.mjs'), join(project, 'planner.cjs')];
      writeFileSync(entry, script);
      await build({ entryPoints: [entry], outfile, bundle: true, platform: 'node', format: 'cjs' });
      const planner = await import('../../lib/commands/library.ts');
      const expected = `${Object.keys(planner).sort().join()} ${JSON.stringify(planner.loadPolicy('source: aws'))}\n`;
      for (const file of [entry, outfile]) expect(await run(project, process.execPath, file)).toBe(expected);
    });

    describe('and CDK', () => {
      beforeAll(() => addPeers(project), INSTALL_TIMEOUT);

      it('synthesises with every prop', async () => {
        cpSync(join(import.meta.dirname, 'every-prop.mjs'), join(project, 'app.mjs'));
        const types: string[] = JSON.parse(await run(project, process.execPath, 'app.mjs'));
        expect(types.filter((type) => type === 'AWS::Lambda::Function')).toHaveLength(7 + 5);
      });

      it('synthesises from CommonJS', async () => {
        writeFileSync(join(project, 'app.cjs'), COMMONJS_APP);
        expect(await run(project, process.execPath, 'app.cjs')).toBe('5\n');
      });

      it('has types', async () => {
        writeFileSync(join(project, 'app.mts'), TYPED_APP);
        const flags = ['--noEmit', '--strict', '--module', 'nodenext', '--lib', 'esnext,dom', 'app.mts'];
        const output = run(project, join(ROOT, 'node_modules/.bin/tsc'), ...flags);
        expect(await output.catch((error) => error.stdout || error.message)).toBe('');
      });
    });
  });
});

import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { lock } from 'proper-lockfile';
import { inject } from 'vitest';
import { workspace } from '../commands/terraform/tofu.ts';
import { ROOT, type Template } from './deploy.ts';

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

const STUB =
  'locals {\n account = "123456789012"\n bucket = "code"\n}\noutput "template" {\n value = local.template\n sensitive = true\n}';

/** The module hub checks its variables and fills in its template, with no provider, which makes it quick. */
export async function hubTemplate(variables: object): Promise<Template> {
  const hub = join(await builtModules(), 'hub');
  const files = ['variables.tf', 'template.tf', 'checks.tf'].map((it) => [it, readFileSync(join(hub, it), 'utf8')]);
  const given = { 'main.tf': STUB, 'terraform.tfvars.json': JSON.stringify(variables) };
  const tofu = workspace({ ...Object.fromEntries(files), ...given });
  symlinkSync(join(hub, 'generated'), tofu.path('generated'));
  await tofu.run('apply', '-auto-approve');
  return JSON.parse(JSON.parse(tofu.read('terraform.tfstate')).outputs.template.value);
}

/** Runs OpenTofu in a folder of its own. It can reach no registry, and sees none of this machine's settings. */
import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { cleanEnvironment } from '../../cli/built.ts';
import { findProgram, findProvider, PROVIDERS } from '../../support/servers/programs.ts';
import { GO_RUNTIME } from '../../support/suite/thrift.ts';
import { tempFolder } from '../../support/temp-folder.ts';

export function workspace(files: Record<string, string>, more: Record<string, string> = {}) {
  const folder = tempFolder();
  const path = (name: string) => join(folder, name);
  const read = (name: string) => readFileSync(path(name), 'utf8');
  const write = (name: string, text: string) => {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(path(name), text);
  };
  for (const [name, text] of Object.entries(files)) write(name, text);
  // With overrides there is no `init`, and no run hashes the gigabyte of the aws provider.
  const overrides = PROVIDERS.map((name) => `"hashicorp/${name}" = ${JSON.stringify(findProvider(name))}`);
  write('tofurc', `provider_installation {\n dev_overrides {\n${overrides.join('\n')}\n}\n}\n`);
  const settings = { TF_CLI_CONFIG_FILE: path('tofurc'), TF_CLI_ARGS: '-no-color', CHECKPOINT_DISABLE: '1' };
  const env = { ...cleanEnvironment(folder), ...GO_RUNTIME, ...settings, ...more };

  /** Never rejects for an exit status. */
  const attempt = (...args: string[]) =>
    new Promise<{ code: unknown; stdout: string; stderr: string }>((resolve) => {
      execFile(findProgram('tofu')!, args, { cwd: folder, env }, (error, stdout, stderr) =>
        resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
      ).stdin!.end();
    });
  async function run(...args: string[]) {
    const { code, stdout, stderr } = await attempt(...args);
    if (code !== 0) throw new Error(`tofu ${args.join(' ')} ended with ${String(code)}:\n${stdout}${stderr}`);
    return stdout;
  }
  return {
    path,
    read,
    write,
    attempt,
    run,
    /** Saves a plan as `tfplan`, and gives the path of its JSON. */
    async plan(...args: string[]) {
      await run('plan', '-out', 'tfplan', ...args);
      write('plan.json', await run('show', '-json', 'tfplan'));
      return path('plan.json');
    },
  };
}

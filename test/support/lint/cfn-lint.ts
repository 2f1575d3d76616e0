import { spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { Template } from '../deploy.ts';
import { CFN_LINT } from '../servers/programs.ts';
import { tempFolder } from '../temp-folder.ts';

const IGNORED = [
  // CDK adds a DependsOn for each function's role, which a reference already implies.
  'W3005',
  // CDK names the zones of a test app's own VPC. We create no subnet.
  'W3010',
];

/** The errors and warnings of each template, from one run. */
export async function cfnLint(templates: Record<string, Template>): Promise<Record<string, string[]>> {
  const cwd = tempFolder();
  const files = Object.values(templates).map((template, index) => {
    writeFileSync(join(cwd, `${index}.json`), JSON.stringify(template));
    return `${index}.json`;
  });
  const flags = ['--format', 'json', '--regions', 'us-west-2', '--ignore-checks', ...IGNORED, '--', ...files];
  const { stdout, stderr } = spawn(CFN_LINT.program, [...CFN_LINT.args, ...flags], {
    cwd,
    env: { HOME: cwd },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const [output, errors] = await Promise.all([text(stdout), text(stderr)]);
  if (!output.startsWith('[')) throw new Error(`cfn-lint failed: ${output}${errors}`);
  const matches: any[] = JSON.parse(output);
  // A match with no file of ours is about the run itself, and counts for every template.
  const linesOf = (file: string) =>
    matches
      .filter(({ Filename }) => Filename === file || !files.includes(Filename))
      .map(({ Rule, Location, Message }) => `${Rule.Id} ${Location.Path?.join('.')}: ${Message}`);
  return Object.fromEntries(Object.keys(templates).map((name, index) => [name, linesOf(files[index]!)]));
}

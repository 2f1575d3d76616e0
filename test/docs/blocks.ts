/** How each kind of fenced block is run or parsed. Each check throws on a mistake. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { runInThisContext } from 'node:vm';
import * as secrets from 'aws-cdk-lib/aws-secretsmanager';
import { transform } from 'esbuild';
import { split } from 'shlex';
import { expect } from 'vitest';
import { readContext } from '../../infra/context.ts';
import * as construct from '../../infra/index.ts';
import { secretAccess } from '../../lib/clients/rancher/access.ts';
import * as planner from '../../lib/commands/library.ts';
import { IGNORE_CONFIG } from '../../lib/commands/terraform/imported.ts';
import { hclFor } from '../../lib/core/model/hcl.ts';
import { Sandbox } from '../../lib/sandbox/sandbox.ts';
import { newStack } from '../infra/support.ts';
import { cli } from '../support/cli.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { checkPolicy, checkScript } from './programs.ts';

const MODULES: Record<string, unknown> = {
  'aws-cdk-lib/aws-secretsmanager': secrets,
  'rancher-eks-drift-sync': construct,
  'rancher-eks-drift-sync/plan': planner,
};

/** An example runs in a stack's constructor, and may use `DriftSync`, `cluster` and `aws` without declaring them. */
async function runTypeScript(text: string): Promise<void> {
  const { code } = await transform(`${text.replace(/\bthis\b/g, 'stack')}\nexport {};`, {
    loader: 'ts',
    format: 'cjs',
  });
  const { eks, rancher } = new Sandbox().addCluster({ name: 'prod', groups: ['workers'] });
  const scope = {
    module: {},
    require: (name: string) => MODULES[name],
    stack: newStack(),
    DriftSync: construct.DriftSync,
    cluster: rancher.object,
    aws: { ...eks.shown(), launchTemplateVersions: [] },
  };
  runInThisContext(`({ ${Object.keys(scope).join()} }) => { ${code} }`)(scope);
}

/** `$ drift-sync ...`, and then exactly its output. A line of `...` stands for any lines. */
async function runSession(text: string): Promise<void> {
  const [prompt, ...shown] = text.split('\n');
  expect(prompt).toMatch(/^\$ drift-sync /);
  const { stdout, stderr } = await cli(split(prompt).slice(2));
  expect(stderr).toBe('');
  const pattern = shown.map((line) => (line === '...' ? '(?:.*\n)*?' : `${line.replace(/\W/g, '\\$&')}\n`));
  expect(stdout).toMatch(new RegExp(`^${pattern.join('')}$`));
}

/** The one JSON document in the docs is Rancher's secret. Its certificate is cut short. */
function readSecret(text: string): void {
  secretAccess(JSON.stringify({ ...JSON.parse(text), ca: undefined }));
}

/** Mermaid's own parser needs a browser. A flowchart is held to plain arrows, and a state diagram to the planner's states. */
function readDiagram(text: string): void {
  const [kind, ...lines] = text.split('\n').map((line) => line.trim());
  if (kind === 'flowchart LR') {
    for (const line of lines) expect(line).toMatch(/^\w+(\[[\w ,-]+\])? -->(\|[\w ,-]+\|)? \w+(\[[\w ,-]+\])?$/);
    return;
  }
  expect(kind).toBe('stateDiagram-v2');
  const names = new Map([...text.matchAll(/state "(.+)" as (\w+)/g)].map(([, name, alias]) => [alias, name]));
  const drawn = [...text.matchAll(/(\w+) --> (\w+)/g)].flatMap(([, ...ends]) => ends.map((id) => names.get(id) ?? id));
  const [type] = /const syncState =[^]*?\]\);/.exec(readFileSync('lib/core/model/timeline.ts', 'utf8'))!;
  const states = type.match(/(?<=is: z\.\w+\()[^)]+/g)!.flatMap((union) => union.match(/[a-z-]+/g)!);
  expect(new Set(drawn)).toEqual(new Set(states));
}

async function checkSettings(text: string): Promise<void> {
  const settings = join(tempFolder(), 'settings.yaml');
  writeFileSync(settings, text);
  expect((await readContext({ settings })).problems).toEqual([]);
}

/** A use of the module hub sets only its variables. The other piece of HCL is the fix that `check` and `doctor` give. */
function readHcl(text: string): void {
  if (text.startsWith('module "hub"')) {
    const variables = readFileSync('terraform/hub/variables.tf', 'utf8').match(/(?<=^variable ")\w+/gm)!;
    return expect(['source', ...variables]).toEqual(expect.arrayContaining(text.match(/(?<=^ {2})\w+/gm)!));
  }
  expect(text).toBe(`lifecycle { ${IGNORE_CONFIG} }`);
}

/** The one piece of plain text is an alert's line for Terraform. */
function readAlertLine(text: string): void {
  expect(text).toBe(`In Terraform:  ${hclFor({ field: 'nodeGroups.maxSize', nodeGroup: 'workers' }, 30, true)}`);
}

const KINDS: Record<string, (text: string) => unknown> = {
  sh: checkScript,
  console: runSession,
  yaml: (text) => (text.startsWith('# settings.yaml') ? checkSettings(text) : checkPolicy(text)),
  json: readSecret,
  ts: runTypeScript,
  mermaid: readDiagram,
  hcl: readHcl,
  text: readAlertLine,
};

export async function checkBlock(kind: string, text: string): Promise<void> {
  if (!Object.hasOwn(KINDS, kind)) throw new Error(`No check knows a block of kind "${kind}". Add one to KINDS.`);
  await KINDS[kind](text);
}

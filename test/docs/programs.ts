/** What is checked of a call to each program that the docs use. Each check throws on a mistake. */
import { existsSync, readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { hubProblems } from '../../infra/check-props.ts';
import { propsFrom, readContext } from '../../infra/context.ts';
import { loadPolicy } from '../../lib/policy/load.ts';
import { HUB, newStack } from '../infra/support.ts';
import { parse } from './parser.ts';
import { callsOf, type Call } from './shell.ts';

const { scripts } = JSON.parse(readFileSync('package.json', 'utf8'));
const NPM_COMMANDS = ['ci', 'install', 'link', 'pack', 'version'];
const AWS_PACKAGES: Record<string, string> = { secretsmanager: 'secrets-manager' };
const AWS_GLOBAL_FLAGS = ['--query', '--output', '--region', '--profile'];

/** A policy must be valid, and have no setting or rule that does nothing. */
export function checkPolicy(text: string): void {
  const idle = loadPolicy(text).warnings.filter(({ message }) => /has no effect|can never match/.test(message));
  expect(idle).toEqual([]);
}

async function checkContext(args: string[]): Promise<void> {
  const pairs = args.filter((_, index) => args[index - 1] === '-c').map((pair) => pair.split(/=(.*)/s, 2));
  const given = Object.fromEntries(pairs);
  const { context, problems } = await readContext(given);
  expect([...problems, ...hubProblems(propsFrom(newStack(), context), HUB.region)]).toEqual([]);
  expect(Object.keys(context), 'the known context keys').toEqual(Object.keys(given));
}

async function checkNpm({ args }: Call): Promise<void> {
  const [command, script] = args.filter((word) => !word.startsWith('-'));
  if (NPM_COMMANDS.includes(command)) {
    expect(args, 'the package is on no registry').not.toContain('rancher-eks-drift-sync');
    return;
  }
  expect(Object.keys(scripts), 'the npm scripts').toContain(command === 'run' ? script : command);
  if (script === 'deploy') await checkContext(args);
}

async function checkNpx({ args }: Call): Promise<void> {
  // For any other name, npx asks the registry.
  expect(args[0] !== 'drift-sync' && existsSync(`node_modules/.bin/${args[0]}`), `${args[0]} is installed`).toBe(true);
  if (args[0] === 'cdk') await checkContext(args);
}

/** The AWS CLI and the SDK are generated from the same description of each operation. */
async function checkAws({ args: [service, operation, ...rest] }: Call): Promise<void> {
  const letters = (name: string) => name.replaceAll('-', '').toLowerCase();
  // So each service in the docs needs its client among the dev dependencies.
  const sdk = await import(`@aws-sdk/client-${AWS_PACKAGES[service] ?? service}`);
  const name = Object.keys(sdk).find((one) => letters(one) === letters(`${operation}Command`));
  if (!name) throw new Error(`aws ${service} has no operation ${operation}`);
  const [, , , , input] = new sdk[name]({}).schema;
  const [, , , , members = []] = input();
  const known = [...members, ...AWS_GLOBAL_FLAGS];
  const unknown = rest.filter((word) => word.startsWith('--') && !known.map(letters).includes(letters(word)));
  expect(unknown, `unknown flags of aws ${service} ${operation}`).toEqual([]);
}

function checkDriftSync({ args, yaml }: Call): void {
  parse(args);
  if (yaml) checkPolicy(yaml);
}

const CHECKS: Record<string, (call: Call) => void | Promise<void>> = {
  'drift-sync': checkDriftSync,
  npm: checkNpm,
  npx: checkNpx,
  aws: checkAws,
};

/** Only Bash reads the arguments of these. */
const OTHERS = ['git', 'jq', 'kubectl', 'rm', 'sleep', 'tee', 'terraform', 'terragrunt'];

export async function checkScript(script: string): Promise<Call[]> {
  const calls = callsOf(script, [...Object.keys(CHECKS), ...OTHERS]);
  for (const call of calls) await CHECKS[call.program]?.(call);
  return calls;
}

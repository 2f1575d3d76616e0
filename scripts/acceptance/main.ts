/** `npm run acceptance`: tests an installed service on one throw-away cluster. See docs/acceptance.md. */
import { Command, Option } from 'commander';
import { DEFAULT_STACK, duration } from '../../lib/cli/options.ts';
import { confirm, print, warn } from '../../lib/cli/output.ts';
import { readCa } from '../../lib/cli/target/own-rancher.ts';
import { route } from '../../lib/cli/target/route.ts';
import { openTarget } from '../../lib/cli/target/target.ts';
import { tokenAccess } from '../../lib/clients/rancher/access.ts';
import { hasOpen } from '../../lib/commands/results/status.ts';
import { findCluster } from '../../lib/commands/select.ts';
import { accountOf } from '../../lib/core/model/arn.ts';
import type { Settings } from '../../lib/core/settings.ts';
import { messageOf, UsageError } from '../../lib/core/util/errors.ts';
import { command, plain } from '../../lib/core/util/text.ts';
import { OWN_TAGS, TestCluster, type Seen, type Stack } from './cluster.ts';
import { filters } from './filters.ts';
import { Run, Skipped, type Timing } from './run.ts';
import { CLUSTER_STEPS, doctor, type Test } from './steps.ts';

interface Options extends Timing {
  stack: string;
  region?: string;
  rancherCa?: string;
  yes?: boolean;
}

async function openStack({ stack, region }: Options): Promise<Stack> {
  const target = await openTarget({ stack, region }, [], 'write');
  return { settings: target.settings!, ports: target.ports, perform: await route(target, {}, 'operator') };
}

/** Why the test cannot use this cluster, or could not put it back as it was. */
function objection({ cluster, tags, status, edits }: Seen, flags: string[]): string | undefined {
  if (!cluster.config.imported) return 'Rancher created this cluster. Name an imported one.';
  const taken = OWN_TAGS.find((key) => key in tags);
  if (taken) return `the cluster already has the tag ${taken}. Unless another run is under way, remove it.`;
  if (hasOpen(status) || edits.length > 0)
    return `something is open in this cluster. See: ${command('status', cluster.id, ...flags)}`;
  return undefined;
}

function changes({ cluster, aws }: Seen, settings: Settings, optedOut: boolean): string[] {
  const keepsPolicy = optedOut || settings.deployedPolicy;
  return [
    `This test works on ${aws.cluster.arn}, which is ${cluster.id} in Rancher. It will:`,
    `- set the cluster's tags ${OWN_TAGS.join(' and ')};`,
    "- save the cluster's form in Rancher, with another description;",
    ...(keepsPolicy ? [] : [`- add a rule to ${settings.policyParameter} that takes the cluster out of the gate;`]),
    `- subscribe two new queues to ${settings.topicArn};`,
    '- cause alerts about those tags, and a test alert, which can notify whoever is on call.',
    'It puts everything back, also after a failure or Ctrl-C.',
    ...(optedOut ? ["Only Rancher's spec stays filled with AWS's values, as after any save."] : []),
  ].map(plain);
}

async function runSteps(test: Test): Promise<void> {
  const { stack, run } = test;
  await run.step('doctor', () => doctor(stack));
  let failed: string | undefined;
  for (const [name, check] of Object.entries(CLUSTER_STEPS)) {
    const result = await run.step(name, async () => {
      if (failed) throw new Skipped(`The step "${failed}" failed.`);
      return check(test);
    });
    if (result === 'failed') failed = name;
  }
  await run.step('filters', () => filters(stack, run));
}

async function acceptance(name: string, options: Options): Promise<void> {
  const { RANCHER_URL: url, RANCHER_TOKEN: token } = process.env;
  if (!url || !token) throw new UsageError("Set RANCHER_URL, and RANCHER_TOKEN to an administrator's API key.");
  const access = tokenAccess({ url, token, ca: options.rancherCa && (await readCa(options.rancherCa)) });
  const stack = await openStack(options);
  const run = new Run(options);
  const { id, identity } = findCluster(await stack.ports.store.clusters(), name);
  if (accountOf(identity?.arn) !== stack.settings.account)
    throw new UsageError(`Nothing was done: the service has not found ${id} in the stack's own account.`);
  const cluster = new TestCluster(id, { ...access, caPlace: 'with --rancher-ca FILE' }, stack, run);
  const seen = await cluster.read();
  const cause = objection(seen, stack.ports.flags);
  if (cause) throw new UsageError(`Nothing was done: ${cause}`);

  const optedOut = seen.status.protectionDetail.reason === 'method-mirror';
  print(...changes(seen, stack.settings, optedOut), '');
  await confirm('Go ahead?', options);
  const { interrupted } = await run.withCleanUp(() => runSteps({ stack, cluster, run, optedOut }));
  if (interrupted || run.results.includes('failed')) process.exitCode = 2;
}

// Users cannot act on the SDK's notice about Node 20.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';

await new Command('npm run acceptance --')
  .description('Tests an installed drift-sync with your AWS account and the Rancher in RANCHER_URL and RANCHER_TOKEN.')
  .argument('<cluster>', "a throw-away imported cluster in the stack's account: its name, Rancher id or ARN")
  .option('--stack <name>', 'the deployed stack', DEFAULT_STACK)
  .option('--region <region>', "the stack's region (default: that of your AWS profile)")
  .option('--rancher-ca <file>', 'the certificate of a private CA')
  .addOption(new Option('--timeout <time>', 'the longest single wait').argParser(duration).default(900_000, '15m'))
  .addOption(new Option('--interval <time>', 'the time between two polls').argParser(duration).default(5000, '5s'))
  .option('--yes', 'do not ask')
  .action(acceptance)
  .parseAsync()
  .catch((error: unknown) => {
    warn(messageOf(error));
    process.exitCode = 1;
  });

import { Option, type Command } from 'commander';
import { examples } from './examples.ts';
import { onDemand } from './on-demand.ts';
import { withAccessOptions, withStackOptions, withStateOption, withStoreOptions } from './options.ts';

export function addPolicy(program: Command): void {
  const policy = program
    .command('policy')
    .description('validate, explain, get or push a policy')
    .addHelpText('after', examples('policy get > policy.yaml', 'policy push policy.yaml'));

  policy
    .command('validate')
    .summary('list every mistake in a policy file')
    .description('Lists every mistake, with its line. Exit status: 1 if there is one. Warnings do not count.')
    .argument('<file>', 'YAML or JSON; - for standard input')
    .option('--json', 'print JSON')
    .addHelpText('after', examples('policy validate policy.yaml'))
    .action(onDemand(() => import('../commands/policy.ts'), 'validate'));

  const explainCommand = policy
    .command('explain')
    .summary('show which rule decides each field of a cluster')
    .description(
      'Shows which rule decides each field. The cluster comes from the store. With no --stack and no state file, ' +
        '--policy, a kubeconfig or a Rancher URL makes it read the live cluster.',
    )
    .argument('<cluster>', 'its name or Rancher id; put it before --from')
    .addOption(new Option('--from <files...>', 'saved output of kubectl and aws').conflicts(['stack', 'state']));
  withAccessOptions(withStateOption(withStackOptions(explainCommand)))
    .option('--json', 'print JSON')
    .addHelpText('after', examples('policy explain prod', 'policy explain prod --stack DriftSync --policy draft.yaml'))
    .action(onDemand(() => import('../policy/explain.ts'), 'explain'));

  withStoreOptions(policy.command('get').description('print the stored policy'))
    .option('--json', 'print JSON')
    .addHelpText('after', examples('policy get > policy.yaml'))
    .action(onDemand(() => import('../commands/policy.ts'), 'get'));

  const pushCommand = policy
    .command('push')
    .summary("store a policy in the stack's SSM parameter")
    .description('Validates the policy, shows what would change, asks, and then stores it in SSM.')
    .argument('<file>', 'YAML or JSON; - for standard input');
  withStoreOptions(pushCommand)
    .addOption(new Option('--tier <tier>', 'move the parameter to the 8 KB tier, for good').choices(['advanced']))
    .option('--yes', 'do not ask')
    .option('--dry-run', 'only show what would change')
    .option('--json', 'print JSON')
    .addHelpText('after', examples('policy push policy.yaml --dry-run', 'policy push policy.yaml --yes'))
    .action(onDemand(() => import('../policy/push.ts'), 'push'));
}

import { Option, type Command } from 'commander';
import { DEFAULT_STATE } from '../constants.ts';
import { examples } from './examples.ts';
import { onDemand } from './on-demand.ts';
import { withAccessOptions } from './options.ts';

export function addSync(program: Command): void {
  const command = program
    .command('sync')
    .summary('run the service here, once or with --watch, with no stack')
    .description('Patches Rancher as the policy asks, and prints the alerts. Exit status: 1 if any cluster failed.')
    .option('--state <file>', 'where agreed values and history are kept', DEFAULT_STATE)
    .option('--watch', 'keep going until interrupted; the policy file is read again each round')
    .addOption(new Option('--dry-run', 'write nothing, to Rancher or the state file').conflicts('watch'));
  withAccessOptions(command)
    .option('--json', 'print JSON; with --watch, one line a round')
    .addHelpText('after', examples('sync --policy policy.yaml --dry-run', 'sync --policy policy.yaml --watch'))
    .action(onDemand(() => import('../commands/sync.ts'), 'sync'));
}

import { InvalidArgumentError, type Command } from 'commander';
import { UsageError } from '../../errors.ts';
import { RANCHER_GOES_ON } from '../constants.ts';
import { duration } from '../duration.ts';
import { examples } from './examples.ts';
import { onDemand } from './on-demand.ts';
import { withStoreOptions } from './options.ts';

const MAX_REASON = 500;

function reasonText(typed: string): string {
  if (typed.trim() === '') throw new InvalidArgumentError('Say why, for those who find the pause.');
  if (typed.length > MAX_REASON) throw new UsageError(`The reason is longer than ${MAX_REASON} characters.`);
  return typed.trim();
}

function withScope(command: Command, all: string): Command {
  command.argument('[cluster]', 'its name or Rancher id').option('--all', all).option('--json', 'print JSON');
  return withStoreOptions(command);
}

export function addPause(program: Command): void {
  const command = program
    .command('pause')
    .summary('stop our writes for a while')
    .description(`Stops every write of ours, also one that is already queued. Alerts go on. ${RANCHER_GOES_ON}`)
    .requiredOption('--reason <text>', 'why; it is recorded with your name', reasonText)
    .requiredOption('--for <time>', 'when it ends by itself, such as 30m or 2h; at most 30d', duration);
  withScope(command, 'the whole fleet')
    .addHelpText('after', examples('pause prod --reason "Rancher upgrade" --for 2h'))
    .action(onDemand(() => import('../commands/pause.ts'), 'pause'));
}

export function addResume(program: Command): void {
  const command = program
    .command('resume')
    .summary('end a pause')
    .description('Ends a pause. The exit status is 2 if a pause of the whole fleet still covers the cluster.');
  withScope(command, "every pause: the fleet's, and each cluster's own")
    .addHelpText('after', examples('resume prod', 'resume --all'))
    .action(onDemand(() => import('../commands/pause.ts'), 'resume'));
}

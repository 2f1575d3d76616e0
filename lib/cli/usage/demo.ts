import type { Command } from 'commander';
import { examples } from './examples.ts';
import { onDemand } from './on-demand.ts';

export function addDemo(program: Command): void {
  program
    .command('demo')
    .description('replay a rollback and a stale form on a model of EKS and Rancher, without and with the service')
    .option('--gate', 'show applyEdits: a form is left open across a Terraform apply, and both changes survive')
    .option('--json', 'print the result as JSON')
    .addHelpText('after', examples('demo', 'demo --gate'))
    .action(onDemand(() => import('../commands/demo.ts'), 'demo'));
}

import type { Command } from 'commander';
import { onDemand } from './on-demand.ts';

export function addDemo(program: Command): void {
  program
    .command('demo')
    .description('replay the rollback on a model of EKS and Rancher, without and with the service')
    .option('--json', 'print the result as JSON')
    .addHelpText('after', '\nExample:\n  drift-sync demo')
    .action(onDemand(() => import('../commands/demo.ts'), 'demo'));
}

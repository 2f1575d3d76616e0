import { Option, type Command } from 'commander';
import { examples } from './examples.ts';
import { onDemand } from './on-demand.ts';

export function addGuard(program: Command): void {
  const policyHelp = 'the policy file; - for standard input (default: "source: both")';
  const guard = program
    .command('guard')
    .description('print a guard that stops an overwrite in the request itself')
    .addHelpText('after', examples('guard admission --mode deny', 'guard iam --policy policy.yaml'));

  guard
    .command('admission')
    .summary("an admission policy for Rancher's management cluster")
    .description('Prints a ValidatingAdmissionPolicy and its binding, for Kubernetes 1.30 or later. Changes nothing.')
    .option('--policy <file>', policyHelp)
    .addOption(new Option('--mode <mode>', 'what happens to an overwrite (default: warn)').choices(['warn', 'deny']))
    .option('--mutate', 'keep the old value, and let the rest of the write succeed')
    .option('--automation <users...>', 'Rancher user ids that may not fill in a released field')
    .option('--json', 'print a Kubernetes List in JSON, in place of YAML')
    .addHelpText('after', examples('guard admission --policy policy.yaml --mode deny | kubectl apply -f -'))
    .action(onDemand(() => import('../commands/guard.ts'), 'admission'));

  guard
    .command('iam')
    .summary("a deny policy for Rancher's AWS credential")
    .description('Prints the IAM policy that denies Rancher changes to `source: aws` fields. Changes nothing.')
    .option('--policy <file>', policyHelp)
    .option('--json', 'print JSON, as it does anyway')
    .addHelpText('after', examples('guard iam --policy policy.yaml > guard.json'))
    .action(onDemand(() => import('../commands/guard.ts'), 'iam'));
}

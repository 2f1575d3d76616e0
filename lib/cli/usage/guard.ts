import type { Command } from 'commander';
import { examples } from './examples.ts';
import { onDemand } from './on-demand.ts';

export function addGuard(program: Command): void {
  const policyHelp = 'the policy file; - for standard input (default: "source: both")';
  const guard = program
    .command('guard')
    .description('print a guard that stops an overwrite in the request itself')
    .addHelpText('after', examples('guard gate', 'guard iam --policy policy.yaml'));

  guard
    .command('gate')
    .summary("manifests/gate.yaml, for Rancher's management cluster")
    .description(
      'Prints the two ValidatingAdmissionPolicies of the gate and their bindings, for Kubernetes 1.30 or later. They name ' +
        'no cluster, and are the same for every policy. Changes nothing.',
    )
    .option('--policy <file>', 'say if this policy would keep the gate from working; - for standard input')
    .option(
      '--restore-account <users...>',
      "who restores Rancher's backups, as system:serviceaccount:NAMESPACE:NAME or another Kubernetes user name " +
        "(default: rancher-backup's ServiceAccount)",
    )
    .option('--json', 'print a Kubernetes List in JSON, in place of YAML')
    .addHelpText('after', examples('guard gate | kubectl apply -f -'))
    .action(onDemand(() => import('../commands/guard-gate.ts'), 'gate'));

  guard
    .command('iam')
    .summary("a deny policy for Rancher's AWS credential")
    .description('Prints the IAM policy that denies Rancher changes to `source: aws` fields. Changes nothing.')
    .option('--policy <file>', policyHelp)
    .option('--json', 'print JSON, as it does anyway')
    .addHelpText('after', examples('guard iam --policy policy.yaml > guard.json'))
    .action(onDemand(() => import('../commands/guard-iam.ts'), 'iam'));
}

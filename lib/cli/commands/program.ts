/** Every command's arguments, options and help. A command's code loads only when it runs, so help appears at once. */
import { Option, InvalidArgumentError } from 'commander';
import { MEANINGS } from '../../core/pause-mute-words.ts';
import { MAX_ROUTINE_MINUTES } from '../../core/util/duration.ts';
import { DEFAULT_STATE, duration, IDLE_READS, oneOf, reasonText, repeatable, type CliCommand } from '../options.ts';

const PAUSE_OR_MUTE_HELP = {
  pause: ['stop protecting for a while; alerts go on', 'Stops all writes, including those already queued.'],
  mute: ['stop alerts for a while; protection goes on', 'Sends no alerts, except those that end an earlier one.'],
} as const;

function minutes(text: string): number {
  if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= MAX_ROUTINE_MINUTES) return Number(text);
  throw new InvalidArgumentError(`Give a whole number from 1 to ${MAX_ROUTINE_MINUTES}.`);
}

function durationOption(flags: string, help: string, fallback: string): Option {
  return new Option(flags, help).argParser(duration).default(duration(fallback), fallback);
}

const PROXY_HELP = `
Proxies:
  HTTPS_PROXY and NO_PROXY apply to Rancher and AWS, as in kubectl. A
  kubeconfig's proxy-url comes first. If the proxy inspects TLS, set
  NODE_EXTRA_CA_CERTS. SOCKS is not supported, and the token refresh of
  \`auth-provider: oidc\` is not proxied.`;

export function addCommands(program: CliCommand): void {
  program.addHelpText('after', PROXY_HELP);

  program
    .command('demo')
    .description('replay a rollback and a stale form on a model of EKS and Rancher, without and with the service')
    .option('--gate', 'show applyEdits: a form is left open across a Terraform apply, and both changes survive')
    .json('print the result as JSON')
    .examples('demo', 'demo --gate')
    .runs(() => import('./demo.ts'), 'demo');

  program
    .command('check')
    .summary('show what has drifted and what Rancher will do; writes nothing')
    .description(
      'Compares Rancher with AWS and writes nothing. Exit status: 0 no drift, 2 drift, 1 error.\n\n' +
        '--fail-on counts drift. With --stack or --state, it also counts open incidents and a lack of protection.\n\n' +
        'A plan fails the command only with --fail-on. That then counts the planned changes, and drift in other ' +
        'fields except a desired size. Several plans are judged as one apply. A plan may have up to 256 MB.\n\n' +
        '--from reads a Cluster from kubectl, or from View in API in Rancher. From aws, it reads the output of ' +
        'describe-cluster, describe-nodegroup, describe-update, describe-addon and describe-launch-template-versions.',
    )
    .argument('[clusters...]', 'only these, by name or Rancher id; put them before --from')
    .addOption(
      new Option('--from <files...>', 'saved output of kubectl and aws, in place of the live systems').conflicts(
        'iamGuard',
      ),
    )
    .option(
      '--plan <file>',
      "also check this output of `terraform show -json`; repeatable; takes a glob of .json files, Terragrunt's folder of plans, or - for standard input",
      repeatable,
    )
    .addOption(
      new Option('--stack <name>', "use this deployment's access and policy, and show its incidents").conflicts('from'),
    )
    .option('--region <region>', "the stack's region")
    .local()
    .failOn()
    .access()
    .addOption(
      new Option('--state <file>', "use this state file's policy, and show its incidents").conflicts(['stack', 'from']),
    )
    .json()
    .addOption(
      new Option('--show-user-data', 'print JSON whose patch has user data as text; a stack needs the operator policy')
        .implies({ json: true })
        .conflicts('markdown'),
    )
    .addOption(new Option('--markdown', 'print a pull request comment').conflicts('json'))
    .option('--html <file>', 'also write a page')
    .examples(
      'check --kubeconfig local.yaml --policy policy.yaml',
      'check --context local --profile prod --profile staging',
      'check prod --stack DriftSync --html report.html',
      'check --stack DriftSync --plan plan.json --markdown --fail-on critical',
      'check --stack DriftSync --plan plans/*/tfplan.json',
      'check --stack DriftSync --plan /tmp/plans   # after: terragrunt run --all --json-out-dir /tmp/plans -- plan',
      'check --from cluster.yaml describe-cluster.json describe-nodegroup.json',
    )
    .runs(() => import('./check.ts'), 'check');

  program
    .command('sync')
    .summary('run the service here, once or with --watch, with no stack')
    .description('Patches Rancher as the policy asks, and prints the alerts. Exit status: 1 if any cluster failed.')
    .option('--state <file>', 'where agreed values and history are kept', DEFAULT_STATE)
    .option('--watch', 'keep going until interrupted; the policy file is read again for each batch')
    .option(
      '--routine-minutes <number>',
      'with --watch, the time between routine reconciles of a cluster (default: 1)',
      minutes,
    )
    .addOption(
      new Option(
        '--apply-edits [rolls]',
        "send gated clusters' edits to EKS; with rolls, also those that replace nodes",
      )
        .preset('settings')
        .argParser(oneOf(['settings', 'rolls'], 'Give it no value, or rolls to allow edits that replace nodes too.')),
    )
    .addOption(new Option('--dry-run', 'write nothing, to Rancher or the state file').conflicts('watch'))
    .access()
    .json('print JSON; with --watch, one line for each batch')
    .examples('sync --policy policy.yaml --dry-run', 'sync --policy policy.yaml --watch')
    .runs(() => import('./sync.ts'), 'sync');

  program
    .command('status')
    .summary('show what needs a person, and the rest of the fleet')
    .description(
      'Shows each cluster as of its last reconcile. It calls neither Rancher nor EKS. ' +
        '--fail-on counts whatever is open, and a lack of protection.',
    )
    .selection()
    .failOn()
    .storeOnly()
    .json()
    .option('--html <file>', 'also write a page')
    .examples(
      'status',
      "status 'prod-*' --fail-on critical",
      'status --stack DriftSync --region eu-west-1 --html fleet.html',
    )
    .runs(() => import('./status.ts'), 'status');

  program
    .command('history')
    .summary('list the changes of some clusters or of all, and what we did about each')
    .description('Lists each change, oldest first. `drift-sync undo` takes the id of an entry.')
    .option('--since <when>', 'a time ago, such as 2h or 7d, or a date, such as 2026-03-01 or 2026-03-01T14:00 (UTC)')
    .option('--field <field>', 'as a policy spells it: tags, tags.cost-*, nodeGroups, nodeGroups.launchTemplate')
    .selection()
    .storeOnly()
    .json()
    .examples('history --since 2h', 'history prod --field nodeGroups.launchTemplate')
    .runs(() => import('./history.ts'), 'history');

  const policy = program
    .command('policy')
    .description('validate, explain, get, diff or push a policy')
    .examples('policy get > policy.yaml', 'policy push policy.yaml');

  policy
    .command('validate')
    .summary('list every mistake in a policy file')
    .description('Lists every mistake, with its line. Exit status: 1 if there is one. Warnings do not count.')
    .argument('<file>', 'YAML or JSON; - for standard input')
    .json()
    .examples('policy validate policy.yaml')
    .runs(() => import('./policy.ts'), 'validate');

  policy
    .command('explain')
    .summary('show which rule decides each field of a cluster')
    .description(
      'Shows which rule decides each field. The cluster comes from the store. With no --stack and no state file, ' +
        '--policy, a kubeconfig or a Rancher URL makes it read the live cluster.',
    )
    .argument('<cluster>', 'its name or Rancher id; put it before --from')
    .addOption(new Option('--from <files...>', 'saved output of kubectl and aws').conflicts(['stack', 'state']))
    .stackOrState()
    .access()
    .json()
    .examples('policy explain prod', 'policy explain prod --stack DriftSync --policy draft.yaml')
    .runs(() => import('./policy-explain.ts'), 'explain');

  policy
    .command('get')
    .description('print the live policy')
    .storeOnly()
    .json()
    .examples('policy get > policy.yaml')
    .runs(() => import('./policy.ts'), 'get');

  policy
    .command('diff')
    .summary('compare a policy file with the live policy')
    .description('Shows what the file would change, and writes nothing. Exit status: 0 the same, 2 different, 1 error.')
    .argument('<file>', 'YAML or JSON; - for standard input')
    .storeOnly()
    .json()
    .examples('policy diff policy.yaml')
    .runs(() => import('./policy-diff.ts'), 'diff');

  policy
    .command('push')
    .summary("store a policy in the stack's SSM parameter")
    .description(
      'Validates the policy, shows what would change, asks, and then stores it in SSM. It refuses if the deploy was ' +
        "given a policy. SSM has no conditional write, so it warns if it has overwritten someone else's push. " +
        "It needs the stack's PolicyPushPolicy.",
    )
    .argument('<file>', 'YAML or JSON; - for standard input')
    .storeOnly()
    .addOption(
      new Option('--tier <tier>', 'move the parameter to the 8 KB tier; this cannot be undone').choices(['advanced']),
    )
    .option('--yes', 'do not ask')
    .option('--dry-run', 'only show what would change')
    .json()
    .examples('policy push policy.yaml --dry-run', 'policy push policy.yaml --yes')
    .runs(() => import('./policy-push.ts'), 'push');

  const guard = program
    .command('guard')
    .description('print a guard that stops an overwrite in the request itself')
    .examples('guard gate', 'guard iam --policy policy.yaml');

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
    .json('print a Kubernetes List in JSON, in place of YAML')
    .examples('guard gate | kubectl apply -f -')
    .runs(() => import('./guard.ts'), 'gate');

  guard
    .command('iam')
    .summary("a deny policy for Rancher's AWS credential")
    .description('Prints the IAM policy that denies Rancher changes to `source: aws` fields. Changes nothing.')
    .option('--policy <file>', 'the policy file; - for standard input (default: "source: both")')
    .json('print JSON, as it does anyway')
    .examples('guard iam --policy policy.yaml > guard.json')
    .runs(() => import('./guard.ts'), 'iam');

  program
    .command('resolve')
    .summary('settle a conflict, a pending rollback or a proposed edit')
    .description(
      'Settles what waits for a decision, or the fields that you name. It shows what Rancher will then do, and asks. ' +
        'The three endpoint fields go together. In a gated cluster, --keep rancher applies a proposed edit by a call to ' +
        'EKS, and --keep aws drops it.',
    )
    .argument('<cluster>', 'its name or Rancher id')
    .requiredOption(
      '--keep <side>',
      'whose value wins: aws or rancher',
      oneOf(['aws', 'rancher'], 'Give aws or rancher.'),
    )
    .option(
      '--field <field>',
      'only this, such as tags, tags.team or nodeGroups.launchTemplate; repeatable',
      repeatable,
    )
    .option('--node-group <name>', 'only in this node group; repeatable', repeatable)
    .previewAndApply()
    .examples('resolve prod --keep aws', 'resolve prod --keep rancher --field tags.team --dry-run')
    .runs(() => import('./resolve.ts'), 'resolve');

  program
    .command('undo')
    .summary('put back what a history entry changed, or what Rancher wiped')
    .description(
      'Puts the earlier value back through Rancher, unless it has changed in AWS since. It shows what Rancher will then do, ' +
        'and asks. The three endpoint fields go together. A deleted node group needs --recreate. ' +
        'In a gated cluster, it is put back by a call to EKS.',
    )
    .argument('<entry...>', "an alert's id, an incident's key, or ids from one cluster's history")
    .previewAndApply()
    .examples('undo c-abcde.7 --dry-run', 'undo c-abcde.7 c-abcde.8 --yes')
    .runs(() => import('./resolve.ts'), 'undo');

  program
    .command('ack')
    .summary('accept a loss or a failed update, and close its incident')
    .description('Accepts what runs in AWS now, and closes the incident. It changes nothing in AWS or Rancher.')
    .argument('<id...>', "an incident's key, an alert's or an entry's id, or a cluster for all that it has lost")
    .option('--reason <text>', 'why; it is recorded with your name', reasonText)
    .json()
    .local()
    .storeOnly()
    .examples('ack c-abcde.18', 'ack prod --reason "those tags were obsolete"')
    .runs(() => import('./ack.ts'), 'ack');

  for (const kind of ['mute', 'pause'] as const) {
    const [summary, description] = PAUSE_OR_MUTE_HELP[kind];
    program
      .command(kind)
      .summary(summary)
      .description(`${description} ${MEANINGS[kind].meaning}`)
      .requiredOption('--reason <text>', 'why; it is recorded with your name', reasonText)
      .requiredOption('--for <time>', 'when it ends by itself, such as 30m or 2h; at most 30d', duration)
      .local()
      .selection()
      .option('--all', 'the whole fleet')
      .json()
      .storeOnly()
      .examples(`${kind} prod --reason "Rancher upgrade" --for 2h`, `${kind} 'dev-*' --reason "load test" --for 1d`)
      .runs(() => import('./pause.ts'), kind);

    const { end } = MEANINGS[kind];
    program
      .command(end)
      .summary(`end a ${kind}`)
      .description(`Ends a ${kind}. The exit status is 2 if a ${kind} of the whole fleet still covers the cluster.`)
      .local()
      .selection()
      .option('--all', `every ${kind}: the fleet's, and each cluster's own`)
      .json()
      .storeOnly()
      .examples(`${end} prod`, `${end} --all`)
      .runs(() => import('./pause.ts'), end);
  }

  program
    .command('wait')
    .summary('wait until Rancher is ready, AWS is idle and the two agree')
    .description(
      `Returns when Rancher is ready, AWS is idle and the two agree, in ${IDLE_READS} reads in a row. It writes ` +
        "nothing. It does not wait for a proposal, a rollback that is still in its grace, or a group's health issue.\n\n" +
        'The exit status is 2 if Rancher has undone a change, other than of a desired size. It is also 2 on a ' +
        'time-out. A mistyped name times out, as the cluster might yet appear.\n\n' +
        "Name the stack if there is one. With only access to Rancher, it misses a gated cluster's queued edits, and " +
        'a tag that was undone before it began. For an hour, it also takes any return to an earlier template version ' +
        'for a rollback.',
    )
    .addOption(durationOption('--timeout <time>', 'when to give up', '30m'))
    .addOption(durationOption('--interval <time>', 'the time between reads', '10s'))
    .addOption(durationOption('--since <time>', 'an open loss that is older than this is only a warning', '6h'))
    .json()
    .local()
    .selection()
    .stackOrState()
    .access()
    .examples('wait prod --timeout 30m', 'wait c-abcde --kubeconfig local.yaml')
    .runs(() => import('./wait.ts'), 'wait');

  program
    .command('doctor')
    .summary('check the access to Rancher and AWS, the policy, alerts, guards and the gate')
    .description(
      'Checks a stack, a state file or just your access to Rancher, and gives the fix for each failure. ' +
        'The exit status is 2 if a check fails. One that is "unchecked" does not affect it.',
    )
    .option('--repair', 'repair stale managedFields, keeping their owners; obeys a pause, but not a dry run')
    .option('--test-alert', 'also send a test alert')
    .addOption(
      new Option('--leaving', 'list what removing the service would leave behind').conflicts(['repair', 'testAlert']),
    )
    .json()
    .local()
    .stackOrState()
    .access()
    .examples('doctor --test-alert', 'doctor --kubeconfig local.yaml --repair', 'doctor --leaving')
    .runs(() => import('./doctor.ts'), 'doctor');
}

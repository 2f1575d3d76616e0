/** Checks of the policy, and of what the service has stored. */
import { pauseOrMuteText } from '../../controller/fleet/pauses.ts';
import { parsePolicy } from '../../controller/reconcile/batch-context.ts';
import type { Ports } from '../../controller/reconcile/ports.ts';
import { SWEEP_IS_LATE } from '../../core/records/protection.ts';
import {
  ALL_CLUSTERS,
  openProblem,
  running,
  type ClusterRecord,
  type FleetRecord,
  type Heartbeat,
} from '../../core/records/records.ts';
import type { Settings } from '../../core/settings.ts';
import { command, count, timestamp } from '../../core/util/text.ts';
import { loadPolicy } from '../../policy/load.ts';
import { dryRunReach } from '../../policy/resolve.ts';
import {
  failed,
  passed,
  unchecked,
  warning,
  nameOf,
  NO_STACK,
  attempt,
  NO_MEMORY,
  type Check,
  type DoctorContext,
} from './check.ts';

type Deployment = Pick<Ports, 'flags'> & { deployed: boolean };

/** Ends a sentence that says what to change in the policy. */
function howToStore({ flags, policyIsDeployed }: Ports, settings: Settings | undefined): string {
  if (policyIsDeployed) return ' in the `policy` that the deploy is given, and deploy again.';
  return settings ? `, and store it: ${command('policy', 'push', 'policy.yaml', ...flags)}` : ' in the policy file.';
}

function checkPolicy(text: string | undefined, store: string): Check {
  const parsed = parsePolicy(text);
  if ('mistakes' in parsed) return failed('policy', 'It is invalid.', `Fix the mistakes${store}`, parsed.mistakes);
  const warnings = loadPolicy(text ?? '').warnings.map(({ line, message }) => `line ${line}: ${message}`);
  const reach = dryRunReach(parsed.policy);
  if (reach !== 'none') {
    const dry = reach === 'all' ? '' : ' for some clusters';
    return warning('policy', `It is a dry run${dry}: nothing is written.`, `Set \`dryRun: false\`${store}`, warnings);
  }
  if (warnings.length > 0) return warning('policy', 'It is valid, with warnings.', `Fix these lines${store}`, warnings);
  return passed('policy', `It is valid, with ${count(parsed.policy.rules.length, 'rule')}.`);
}

function checkSweep(last: Heartbeat | undefined, fleet: FleetRecord, now: number, deployment: Deployment): Check {
  const age =
    last && `The last sweep was ${Math.max(0, Math.round((now - last.at) / 1000))} s ago, at ${timestamp(last.at)}.`;
  const outage = openProblem(fleet, 'rancher');
  const unreachable = outage && ` Sweeps cannot reach Rancher since ${timestamp(outage.since)}.`;
  const text = `${age ?? 'No sweep has completed.'}${unreachable ?? ''}`;
  if (last && now - last.at <= SWEEP_IS_LATE && !unreachable) return passed('sweep', text);
  const first = unreachable ? 'Fix the failed check of Rancher, then keep' : 'Keep';
  if (!deployment.deployed)
    return warning('sweep', text, `${first} this running: ${command('sync', '--watch', ...deployment.flags)}`);
  const fix =
    "Read the sweep function's log. If Rancher answers you but not the function, check its network and its rights.";
  return failed('sweep', text, fix);
}

/** The service reads with its own roles and from its own network, so it can fail where the command does not. */
function checkReconciles(records: ClusterRecord[]): Check {
  const present = records.filter(({ goneAt }) => goneAt === undefined);
  const failures = present.flatMap(({ id, identity, lastFailure }) =>
    lastFailure
      ? `${nameOf({ id, name: identity?.name ?? id })}, since ${timestamp(lastFailure.since)}: ${lastFailure.message}`
      : [],
  );
  if (present.length === 0) return unchecked('passes', 'No cluster has been reconciled yet.');
  if (failures.length === 0) return passed('passes', 'No cluster failed its last reconcile.');
  const fix = 'Fix the cause that each names. The next reconcile that succeeds clears it.';
  return failed('passes', `${count(failures.length, 'cluster')} failed the last reconcile.`, fix, failures);
}

function checkPauses({ pauses }: FleetRecord, now: number, { flags }: Deployment): Check {
  const lines = running(pauses, now).map(
    ([id, pause]) => `${id === ALL_CLUSTERS ? 'all clusters' : id}, ${pauseOrMuteText(pause)}`,
  );
  if (lines.length === 0) return passed('pauses', 'Nothing is paused.');
  return warning('pauses', 'Writes are paused.', `To end every pause: ${command('resume', '--all', ...flags)}`, lines);
}

export function checkPrincipals(settings: Settings | undefined): Check {
  const name = 'rancher-principals';
  if (!settings) return unchecked(name, NO_STACK);
  if (settings.rancherPrincipals.length > 0) return passed(name, 'They are set.', settings.rancherPrincipals);
  return warning(
    name,
    "None is set, so Rancher's calls to AWS cannot be told from others' for sure.",
    "Deploy with rancherPrincipals set to the ARNs behind Rancher's cloud credentials.",
  );
}

export async function serviceChecks({ ports, settings, remembers, hasPolicy }: DoctorContext): Promise<Check[]> {
  const { store, clock, flags } = ports;
  const deployment = { flags, deployed: !!settings };
  const policy = hasPolicy
    ? await attempt('policy', 'You need ssm:GetParameter.', async () =>
        checkPolicy(await ports.readPolicy(), howToStore(ports, settings)),
      )
    : [unchecked('policy', 'No policy was given.', 'Add --policy FILE.')];
  if (!remembers) return [...policy, unchecked('sweep', NO_MEMORY)];
  const stored = await attempt('sweep', 'You need dynamodb:GetItem and dynamodb:Query.', async () => {
    const [last, fleet, records] = await Promise.all([store.heartbeat(), store.fleet(), store.clusters()]);
    return [
      checkSweep(last, fleet, clock.now(), deployment),
      checkReconciles(records),
      checkPauses(fleet, clock.now(), deployment),
    ];
  });
  return [...policy, ...stored];
}

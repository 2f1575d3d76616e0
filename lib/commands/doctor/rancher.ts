/** The connection to Rancher: address, certificate, token and rights. */
import { toExemptUser, USER_RETENTION } from '../../alerts/problem-words.ts';
import { TOKEN_WARNING } from '../../controller/fleet/problems.ts';
import { retrying } from '../../controller/reconcile/failure.ts';
import type { Settings } from '../../core/settings.ts';
import { messageOf, RancherError, type ErrorReason } from '../../core/util/errors.ts';
import { count, timestamp } from '../../core/util/text.ts';
import {
  attempt,
  failed,
  passed,
  unchecked,
  warning,
  nameOf,
  NO_LISTING,
  type Check,
  type Listing,
  type DoctorContext,
} from './check.ts';

const MANIFEST =
  'Apply manifests/global-role.yaml or manifests/rbac.yaml, as docs/deploy.md says under "Rancher access".';

const WATCH_TIMEOUT = 8000;

/** In the order in which a request meets them. */
const STAGES = ['access', 'address', 'certificate', 'token', 'read'] as const;
type Stage = (typeof STAGES)[number];

const STAGE_OF: Partial<Record<ErrorReason, Stage>> = {
  'rancher-no-credential': 'access',
  'rancher-untrusted': 'certificate',
  'rancher-unauthorized': 'token',
  'rancher-forbidden': 'read',
};

function stageOf(error: unknown): Stage {
  if (!(error instanceof RancherError)) return 'access';
  return (error.reason && STAGE_OF[error.reason]) ?? 'address';
}

type Caller = Pick<DoctorContext, 'settings' | 'inService'>;

function usesIam(settings: Settings | undefined): boolean {
  return !!settings && 'eksCluster' in settings.rancher;
}

function fixes(settings: Settings | undefined): Record<Stage, string> {
  const address = 'Check the address, and that Rancher runs and can be reached from this machine.';
  if (!settings) {
    return {
      access: 'Give RANCHER_URL and RANCHER_TOKEN, or --kubeconfig.',
      address,
      certificate: 'Renew the certificate, or give its CA with --rancher-ca or in the kubeconfig.',
      token: 'Create an API token with no scope and set RANCHER_TOKEN, or download a new kubeconfig.',
      read: MANIFEST,
    };
  }
  if ('eksCluster' in settings.rancher) {
    const { eksCluster } = settings.rancher;
    const entry = `Give your own IAM identity an access entry on ${eksCluster}, with the Kubernetes group "drift-sync".`;
    const access = `Check that the EKS cluster ${eksCluster} exists, and that you may call eks:DescribeCluster on it.`;
    return { access, address, certificate: 'Check for a proxy that intercepts TLS.', token: entry, read: MANIFEST };
  }
  const secret = `the secret ${settings.rancher.secret}`;
  return {
    access: `Store {"url": "...", "token": "..."} in ${secret}. You need secretsmanager:GetSecretValue to check it.`,
    address: `${address} It is "url" in ${secret}.`,
    certificate: `Renew the certificate, or store its CA as "ca" in ${secret}.`,
    token: `Create an API token with no scope, and store it as "token" in ${secret}.`,
    read: MANIFEST,
  };
}

/** What one listing of the clusters, or its failure, shows about each stage. */
export function connectionChecks(
  outcome: Listing | { error: unknown },
  verifiesTls: boolean,
  { settings, inService }: Caller,
): Check[] {
  const passedText: Record<Stage, string> = {
    access: 'An address and a credential are set.',
    address: 'Rancher answers this machine.',
    certificate: 'It is trusted.',
    token: 'Rancher accepts it.',
    read: `Rancher lists ${count('clusters' in outcome ? outcome.clusters.length : 0, 'EKS cluster')}.`,
  };
  const broken = 'error' in outcome ? STAGES.indexOf(stageOf(outcome.error)) : STAGES.length;
  return STAGES.map((stage, index) => {
    const name = `rancher-${stage}`;
    if (index > broken) return unchecked(name, `The check rancher-${STAGES[broken]} must pass first.`);
    if ('error' in outcome && index === broken) return failed(name, messageOf(outcome.error), fixes(settings)[stage]);
    if (stage === 'certificate' && !verifiesTls) {
      return unchecked(name, 'The connection does not verify it.', 'Use https, without insecure-skip-tls-verify.');
    }
    return stage === 'token' || stage === 'read'
      ? asTheService(passed(name, passedText[stage]), { settings, inService })
      : passed(name, passedText[stage]);
  });
}

/** With IAM access the command reaches Rancher as the user, which proves nothing about the functions' roles. */
function asTheService(check: Check, { settings, inService }: Caller): Check {
  if (inService || !usesIam(settings)) return check;
  return unchecked(check.name, `${check.text} That is for your own IAM identity; the sweep shows the service's.`);
}

async function checkPatch({ ports, settings, inService }: DoctorContext, { clusters }: Listing): Promise<Check> {
  const name = 'rancher-patch';
  const cluster = clusters.find(({ deleting }) => !deleting);
  if (!cluster) return unchecked(name, 'There is no EKS cluster to try a dry-run patch on.');
  const unchanged = [{ op: 'add', path: '/spec/eksConfig/region', value: cluster.region } as const];
  try {
    await retrying(ports.clock, () => ports.rancher.patchCluster(cluster.id, unchanged, { dryRun: true }));
  } catch (error) {
    if (error instanceof RancherError && error.retryable) throw error;
    return failed(
      name,
      messageOf(error),
      `${MANIFEST} If a webhook or an admission policy refuses us, exempt our user.`,
    );
  }
  return asTheService(passed(name, `Rancher accepts a dry-run patch of ${nameOf(cluster)}.`), { settings, inService });
}

async function checkExpiry({ ports, settings }: DoctorContext): Promise<Check> {
  const name = 'token-expiry';
  const expiry = await ports.rancher.tokenExpiry();
  if (expiry === undefined) return unchecked(name, 'Rancher shows no expiry for this credential; it may have none.');
  const { at, inactiveUser } = expiry;
  if (inactiveUser !== undefined) {
    const exempt = toExemptUser(inactiveUser);
    const text = `Rancher will lock out the token's user at ${timestamp(at)}. ${USER_RETENTION}`;
    return warning(name, text, `${exempt.text}: ${exempt.command}`);
  }
  const text = `The token expires at ${timestamp(at)}.`;
  return at - ports.clock.now() > TOKEN_WARNING ? passed(name, text) : warning(name, text, fixes(settings).token);
}

async function checkVersion({ ports }: DoctorContext): Promise<Check> {
  const version = await ports.rancher.serverVersion();
  if (version !== undefined) return passed('rancher-version', `Rancher is ${version}.`);
  return warning('rancher-version', 'It cannot be read, so every patch must be safe for every version.', MANIFEST);
}

/** A watch begins with an event for each Cluster, so the first shows that no proxy holds the reply back for good. */
async function checkWatch({ ports, settings, remembers, inService }: DoctorContext): Promise<Check | Check[]> {
  const applyEdits = settings ? settings.applyEdits : remembers && (await ports.store.fleet()).applyEdits;
  if (!applyEdits) return [];
  const name = 'rancher-watch';
  const slow = 'So a save waits up to a minute for the next sweep.';
  const stop = new AbortController();
  const timer = setTimeout(() => stop.abort(), WATCH_TIMEOUT);
  let result = warning(
    name,
    `A watch on clusters got no event. ${slow}`,
    'Turn off buffering in any proxy before Rancher.',
  );
  try {
    await ports.rancher.watchClusters(undefined, stop.signal, async () => {
      result = asTheService(passed(name, 'A watch on clusters gets its events.'), { settings, inService });
      stop.abort();
    });
    return result;
  } catch (error) {
    if (stageOf(error) !== 'read') throw error;
    return warning(name, `Rancher does not let us watch clusters. ${slow}`, MANIFEST);
  } finally {
    clearTimeout(timer);
  }
}

/** What can be asked only of a Rancher that answers. */
export async function rancherChecks(context: DoctorContext, listing: Listing | undefined): Promise<Check[]> {
  const checks = { 'rancher-patch': checkPatch, 'token-expiry': checkExpiry, 'rancher-version': checkVersion };
  const results = Object.entries(checks).map(async ([name, check]) =>
    listing ? attempt(name, 'Run the command again.', () => check(context, listing)) : [unchecked(name, NO_LISTING)],
  );
  const watch = listing ? attempt('rancher-watch', 'Run the command again.', () => checkWatch(context)) : [];
  return (await Promise.all([...results, watch])).flat();
}

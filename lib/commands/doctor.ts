/** `doctor`: runs every check, in the order in which they are shown. The checks are in doctor/. */
import { messageOf } from '../core/util/errors.ts';
import { accessEntryChecks } from './doctor/access-entries.ts';
import { accountChecks, checkClusters } from './doctor/accounts.ts';
import { sendTestAlert, checkSubscriptions, tryTargets } from './doctor/alerts.ts';
import { attempt, unchecked, NO_STACK, type Check, type DoctorContext, type Listing } from './doctor/check.ts';
import { gateChecks, readGate } from './doctor/gate.ts';
import { guardChecks } from './doctor/iam-guard.ts';
import { leaving } from './doctor/leaving.ts';
import { checkManagedFields } from './doctor/managed-fields.ts';
import { protectionChecks } from './doctor/protection.ts';
import { connectionChecks, rancherChecks } from './doctor/rancher.ts';
import { checkPrincipals, serviceChecks } from './doctor/service.ts';
import { trailChecks } from './doctor/trail.ts';
import { listClusters } from './listing.ts';
import type { OperationContext } from './operations.ts';
import type { RequestOf } from './requests.ts';

export async function doctor(request: RequestOf<'doctor'>, operation: OperationContext): Promise<Check[]> {
  const { ports, settings } = operation;
  const remembers = !!settings || ports.flags.includes('--state');
  // If a policy file cannot be read, stop before any check.
  const hasPolicy =
    !!settings ||
    (request.ownPolicy ? await ports.readPolicy() : (await ports.store.fleet()).lastGoodPolicy) !== undefined;
  const context = { ...operation, remembers, hasPolicy, inService: !!operation.access };
  const checks = await (request.leaving ? leaving(context, await readListing(context)) : allChecks(context, request));
  return request.testAlert ? [...checks, await sendTestAlert(context)] : checks;
}

async function readListing({ ports, progress }: DoctorContext): Promise<Listing> {
  const { all, duplicates } = await listClusters(ports, progress);
  const malformed = all.flatMap(({ cluster, error }) => (cluster ? [] : messageOf(error)));
  const twice = Object.entries(duplicates).map(([id, ids]) => `${id} is the same EKS cluster as ${ids.join(', ')}`);
  return { clusters: all.flatMap(({ cluster }) => cluster ?? []), unusable: [...malformed, ...twice] };
}

async function stackChecks({ settings }: DoctorContext, regions: string[]): Promise<Check[]> {
  if (!settings) return [unchecked('subscriptions', NO_STACK), unchecked('trail', NO_STACK)];
  const rights = 'You need sns:ListSubscriptionsByTopic.';
  const subscriptions = await attempt('subscriptions', rights, () => checkSubscriptions(settings));
  return [...subscriptions, ...(await trailChecks(settings, regions))];
}

async function allChecks(context: DoctorContext, { repair = false, testAlert = false }): Promise<Check[]> {
  const { settings } = context;
  const outcome = await readListing(context).catch((error: unknown) => ({ error }));
  const listing = 'error' in outcome ? undefined : outcome;
  const verifiesTls = await context.verifiesTls().catch(() => false);
  context.progress('Checking');
  const gate = readGate(context, listing);
  const checks = await Promise.all(
    [
      connectionChecks(outcome, verifiesTls, context),
      accessEntryChecks(context, !!listing),
      rancherChecks(context, listing),
      checkManagedFields(context, listing, repair),
      accountChecks(context, listing),
      checkClusters(context, listing),
      serviceChecks(context),
      stackChecks(context, listing?.clusters.map(({ region }) => region) ?? []),
      checkPrincipals(settings),
      guardChecks(context),
      gateChecks(context, listing, gate),
      protectionChecks(context, listing, gate),
      testAlert && settings ? attempt('test-targets', 'You need ssm:GetParameter.', () => tryTargets(settings)) : [],
    ].map(async (check) => check),
  );
  return checks.flat();
}

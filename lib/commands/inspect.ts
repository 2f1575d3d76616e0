/** `check` on live clusters: reads and plans each, and writes nothing. */
import { MOST_UPDATES } from '../clients/aws/past-updates.ts';
import { readBatchContext, parsePolicy, type BatchContext } from '../controller/reconcile/batch-context.ts';
import { retrying } from '../controller/reconcile/failure.ts';
import type { Ports } from '../controller/reconcile/ports.ts';
import { liveProtections } from '../controller/reconcile/protection.ts';
import { readAndPlan, type Snapshot } from '../controller/reconcile/read-and-plan.ts';
import { leftOutText, type OtherCluster } from '../core/model/other-cluster.ts';
import { withoutUserData } from '../core/model/values.ts';
import { blockText } from '../core/model/write-block.ts';
import { fenceOf } from '../core/records/protection.ts';
import type { ClusterRecord } from '../core/records/records.ts';
import type { Access } from '../core/settings.ts';
import { messageOf, reasonOf, UsageError } from '../core/util/errors.ts';
import { severalAtOnce } from '../core/util/several-at-once.ts';
import { notReady } from '../plan/plan.ts';
import { mistakeText } from '../policy/load.ts';
import { orRecorded } from './from-records.ts';
import { pickNamed, listClusters, type Listed } from './listing.ts';
import type { OperationContext } from './operations.ts';
import type { RequestOf } from './requests.ts';
import type { Inspected } from './results/check.ts';
import { concealedPatch } from './results/concealed-patch.ts';
import { openIncidents } from './results/incidents.ts';
import { shownPause } from './results/pause-mute.ts';

/** The clusters that fit one invocation of the service, in time and in the size of its reply. */
const BATCH = 50;

const NO_RECORD =
  "No edit is proposed or on its way, and a form that was saved may be of any age. Only the service's record can " +
  'tell: name it with --stack or --state.';

/** The batch context, with the policy `given` instead of the stored one. `policy` is the text of the one used. */
export async function previewContext(
  ports: Ports,
  given: string | undefined,
): Promise<{ batchContext: BatchContext; policy?: string; warnings: string[] }> {
  const [batchContext, text] = await Promise.all([readBatchContext(ports), given ?? ports.readPolicy()]);
  const parsed = parsePolicy(text);
  if ('policy' in parsed) {
    const warnings = parsed.warnings.map(mistakeText);
    return { batchContext: { ...batchContext, policy: parsed.policy, block: undefined }, policy: text, warnings };
  }
  if (given !== undefined) throw new UsageError(`The policy is invalid: ${parsed.mistakes.join(' ')}`);
  const warning = `The stored policy is invalid, so the last good one is used, if any: ${parsed.mistakes.join(' ')}`;
  return { batchContext, policy: batchContext.fleet.lastGoodPolicy, warnings: [warning] };
}

export interface LiveOptions extends Pick<RequestOf<'inspect'>, 'names' | 'among' | 'rancherVersion'> {
  /** The record to plan with. By default, an empty one. */
  recordOf?: (id: string) => Promise<ClusterRecord>;
  /** Only the first `most` clusters are read. The ids of the others are added to `rest`. */
  batch?: { most: number; rest: string[] };
  /** The Clusters that have no `eksConfig` are added to it. */
  others?: OtherCluster[];
  progress: (text: string) => void;
}

/** A list of updates that has a checksum, but none of whose updates was read, was too long. */
function unreadUpdates({ aws, remembered }: Snapshot): string[] {
  const owners = Object.keys(remembered?.updateChecksums ?? {})
    .filter((owner) => !aws.updates?.some(({ nodegroupName = '' }) => nodegroupName === owner))
    .map((owner) => (owner ? `the node group ${owner}` : 'the cluster'));
  const assumed = 'None is assumed to have failed lately, and only the status shows whether one is running.';
  return owners.length > 0 ? [`The updates of ${owners.join(', ')} are too many to read. ${assumed}`] : [];
}

export async function inspectLive(
  ports: Ports,
  batchContext: BatchContext,
  options: LiveOptions,
): Promise<Inspected[]> {
  const { progress, batch } = options;
  const { all, others, duplicates: duplicateImports } = await listClusters(ports, progress);
  options.others?.push(...others);
  const among = options.among && new Set(options.among);
  const wanted = pickNamed(all, options.names, others).filter(
    ({ id, name }) => !among || among.has(id) || among.has(name),
  );
  batch?.rest.push(...wanted.splice(batch.most).map(({ id }) => id));
  // Without the version, a patch is made safe for any.
  const rancherVersion = options.rancherVersion ?? (await ports.rancher.serverVersion().catch(() => undefined));
  const imports = wanted.some(({ cluster }) => cluster?.config.imported);
  const { mark: fence, fault: fenceFault } = imports
    ? await retrying(ports.clock, () => ports.rancher.installedFence())
    : {};
  const current = { ...batchContext, fleet: { ...batchContext.fleet, rancherVersion, fence, fenceFault } };

  let done = 0;
  const inspectOne = async ({ cluster, ...known }: Listed): Promise<Inspected> => {
    const { id } = known;
    try {
      if (!cluster) return known;
      const duplicates = duplicateImports[id]?.join(', ');
      if (duplicates)
        throw new UsageError(`The same EKS cluster is also imported as ${duplicates}. Remove all but one import.`);
      const unready = notReady(cluster);
      if (unready) return { ...known, skipped: blockText(unready) };
      const record = (await options.recordOf?.(id)) ?? { id, sequence: 0 };
      const snapshot = await retrying(ports.clock, () =>
        readAndPlan(cluster, record, { mostUpdates: MOST_UPDATES }, current, ports),
      );
      return { ...known, rancherVersion, snapshot, coverage: snapshot.coverage, assumptions: unreadUpdates(snapshot) };
    } catch (error) {
      return { ...known, error };
    } finally {
      progress(`Read ${++done} of ${wanted.length} clusters`);
    }
  };
  const results = await severalAtOnce(10, wanted, inspectOne);
  progress('');
  return results;
}

export interface Inspection {
  clusters: Inspected[];
  /** The ids that are left for another request. */
  rest: string[];
  /** The text of the policy that was used, if there is a valid one. */
  policy?: string;
  warnings: string[];
  /** Set if Rancher could not be parseListed, so that the clusters come from the records. */
  rancherError?: string;
  /** The service has found the gate's admission policies in force. */
  isFenced?: boolean;
}

/** Only what a report needs. User data stays in the service, except in the patch that an operator is shown. */
function forSending({ snapshot, error, ...known }: Inspected, access: Access): Inspected {
  if (!snapshot)
    return { ...known, error: error === undefined ? undefined : messageOf(error), errorReason: reasonOf(error) };
  const { cluster, aws, plan } = snapshot;
  const patch = access === 'operator' ? plan.patch : concealedPatch(plan.patch);
  return {
    ...known,
    snapshot: {
      cluster: {
        ...cluster,
        config: withoutUserData(cluster.config),
        suspended: undefined,
        applied: undefined,
        upstream: undefined,
      },
      aws: { ...aws, nodegroups: [], launchTemplateVersions: [], updates: [] },
      plan: { ...plan, config: withoutUserData(plan.config), patch },
      gate: snapshot.gate && { state: snapshot.gate.state },
    },
  };
}

function withoutRecord(one: Inspected): Inspected {
  return one.snapshot?.gate?.state === 'gated' ? { ...one, assumptions: [...(one.assumptions ?? []), NO_RECORD] } : one;
}

export async function inspect(request: RequestOf<'inspect'>, context: OperationContext): Promise<Inspection> {
  const { ports, access, progress } = context;
  const [{ batchContext, policy, warnings }, records] = await Promise.all([
    previewContext(ports, request.policy),
    ports.store.clusters(),
  ]);
  const rest: string[] = [];
  // Interpreting a save needs the form versions in the cluster's record.
  const gated = new Map(records.flatMap(({ id, identity, gate }) => (gate ? [[id, { identity, gate }]] : [])));
  const recordOf = async (id: string): Promise<ClusterRecord> => ({ id, sequence: 0, ...gated.get(id) });
  const batch = access && { most: BATCH, rest };
  const others: OtherCluster[] = [];
  const live = inspectLive(ports, batchContext, { ...request, progress, recordOf, batch, others });
  const { found, rancherError } = request.forPlan
    ? await orRecorded(live, request, ports)
    : { found: await live, rancherError: undefined };
  const { names, among } = request;
  const generic = others.filter(
    ({ id, name, onEks }) => onEks && (!among || among.includes(id) || among.includes(name)),
  );
  if (names.length === 0) warnings.push(...leftOutText(generic));
  const shown = new Set([...found.map(({ id }) => id), ...(batchContext.fleet.unlisted ?? [])]);
  const incidents = new Map(
    records.filter(({ id }) => shown.has(id)).map((record) => [record.id, openIncidents(record, ports.flags)]),
  );
  const edits = new Map(records.map(({ identity, memory }) => [`${identity?.uid} ${identity?.arn}`, memory?.edits]));
  const known = found.map((one) => (gated.has(one.id) ? one : withoutRecord(one)));
  // If Rancher has stopped listing every cluster, report them, and not an empty fleet.
  const unlisted = new Set(names.length === 0 && !among && found.length === 0 ? batchContext.fleet.unlisted : []);
  for (const { id, identity } of records.filter((record) => unlisted.has(record.id)))
    known.push({ id, name: identity?.name ?? id, skipped: 'Rancher no longer lists it' });
  const protectionFor = await liveProtections(records, batchContext, ports);
  const clusters = known.map((one) => ({
    ...(access ? forSending(one, access) : one),
    protection: one.protection ?? protectionFor(one),
    pause: shownPause(batchContext.fleet, one.id, ports.clock.now()),
    incidents: incidents.get(one.id),
    edits: edits.get(
      `${(one.snapshot ?? one.recorded)?.cluster.uid} ${one.snapshot?.aws.cluster.arn ?? one.recorded?.arn}`,
    ),
  }));
  const { mark, fault } = fenceOf(batchContext.fleet);
  return { clusters, rest, policy, warnings, rancherError, isFenced: !!mark && !fault };
}

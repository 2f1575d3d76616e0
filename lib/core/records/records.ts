/** What is stored. Every later release must open these, so any change but a new optional key needs a new format. */
import { z } from 'zod';
import { alertSchema } from '../model/alert.ts';
import { gateMemorySchema } from '../model/gate-memory.ts';
import { GATE_STATES } from '../model/gate.ts';
import { incidentSchema, type Incident, type ProblemName } from '../model/incident.ts';
import { awsEventSchema, memorySchema } from '../model/memory.ts';
import { coverageSchema } from '../model/protection.ts';
import { action, fieldRef, finding, findingWith, flag, number, tags, text, texts, value } from '../model/schemas.ts';

export const FORMAT = 3;

const entryKeys = {
  /** "c-abcde.17": the Rancher id and a number that only grows. */
  id: text,
  time: text,
  /** The uid and ARN of the cluster that it happened to. */
  uid: text,
  arn: text,
  /** The id of the alert that reported it. */
  alert: text.optional(),
  /** Set if the entry stands for an autoscaler's steps. Its other keys are then those of the last one. */
  steps: z
    .object({ count: number, since: text, latest: z.array(z.object({ aws: value, action, number, time: text })) })
    .optional(),
};
const historyEntrySchema = findingWith(entryKeys);
export type HistoryEntry = z.infer<typeof historyEntrySchema>;

/** An entry, and any later ones that share its row. */
export const historyRowSchema = findingWith({ ...entryKeys, following: z.array(historyEntrySchema).optional() });

/** By node group: the history entry that its autoscaler's next step is folded into. */
const stepEntries = z.record(text, z.object({ id: text, since: number }));
export type StepEntries = z.infer<typeof stepEntries>;

/** A task that one process has taken on. `by` is a random id. */
const claim = z.object({ by: text, until: number });
export type Claim = z.infer<typeof claim>;

/** Alerts that were dropped from a full outbox. `id` is that of the waiting alert which says so. */
const dropped = z.object({ id: text, count: number, since: text });
export type Dropped = z.infer<typeof dropped>;

/** What has been decided but not yet delivered. It is stored first, so that a crash loses none of it. */
const outbox = z.object({
  entries: z.array(historyEntrySchema),
  alerts: z.array(alertSchema),
  dropped: dropped.optional(),
});
export type Outbox = z.infer<typeof outbox>;

/** The cluster at its last reconcile. */
export const summarySchema = z.object({
  findings: z.array(finding),
  rancherWill: z.array(z.object({ op: text, input: z.record(text, z.unknown()) })),
  /** AWS is updating, or Rancher's operator is working or waiting for an update. */
  updating: flag,
  /** The policy makes it a dry run for this cluster. */
  dryRun: flag.optional(),
  gate: z.enum(GATE_STATES).optional(),
  /** Why the cluster is not compared at all. */
  skipped: text.optional(),
  coverage: coverageSchema.optional(),
});

/** What a reconcile leaves in the record. */
const result = z.object({
  memory: memorySchema,
  gate: gateMemorySchema.optional(),
  summary: summarySchema,
  outbox,
  incidents: z.array(incidentSchema).optional(),
  stepEntries: stepEntries.optional(),
});
export type Result = z.infer<typeof result>;

/** A patch that is about to be sent, stored so that the next reconcile can finish the work if this one dies. */
const intent = z.object({
  resourceVersion: text,
  /** The values that the patch sets; none stands for null. */
  writes: z.array(fieldRef.extend({ value: value.optional() })),
  result,
  /** The changes in AWS that the reconcile knew of. They must not be forgotten if Rancher never stored the patch. */
  events: z.array(awsEventSchema),
});
export type Intent = z.infer<typeof intent>;

const failure = z.object({
  since: number,
  message: text,
  /** Names what has failed, if other clusters depend on it too. */
  cause: text.optional(),
  /** Trying again will not help. */
  permanent: flag.optional(),
  retryAt: number.optional(),
  /** Nothing has failed, but the read budget had no room. */
  deferred: flag.optional(),
});
export type Failure = z.infer<typeof failure>;

/** What the record of a cluster and that of the fleet have in common. */
const alertingRecord = z.object({
  /** Rancher's id of the cluster, or `fleet`. */
  id: text,
  /** The last number given to an entry or an alert. */
  sequence: number,
  incidents: z.array(incidentSchema).optional(),
  outbox: outbox.optional(),
  /** The process that is delivering the outbox. */
  delivery: claim.optional(),
});
export type AlertingRecord = z.infer<typeof alertingRecord>;

export const identitySchema = z.object({
  uid: text,
  name: text,
  displayName: text,
  region: text,
  labels: tags.optional(),
  /** Unknown until the cluster has been found in AWS. */
  arn: text.optional(),
  account: text.optional(),
});

export const clusterRecordSchema = alertingRecord.extend({
  /** Unknown until the Cluster has been read once. */
  identity: identitySchema.optional(),
  memory: memorySchema.optional(),
  gate: gateMemorySchema.optional(),
  summary: summarySchema.optional(),
  inbox: z.array(awsEventSchema).optional(),
  intent: intent.optional(),
  /** The reconcile that stored the intent, and the time by which it must finish. */
  leasedBy: text.optional(),
  leasedUntil: number.optional(),
  lastFailure: failure.optional(),
  /** When Rancher permanently refused a patch, if it has accepted none since. */
  refusedAt: number.optional(),
  /** By node group: checksums of the old updates that `memory` no longer lists. */
  updateChecksums: z.record(text, z.array(number)).optional(),
  stepEntries: stepEntries.optional(),
  /** When Rancher said that the Cluster no longer exists. */
  goneAt: number.optional(),
});
export type ClusterRecord = z.infer<typeof clusterRecordSchema>;

/** A pause of writes, or a mute of alerts. */
const pauseOrMute = z.object({ by: text, reason: text, since: number, until: number });
export type PauseOrMute = z.infer<typeof pauseOrMute>;

/** The key in `pauses` and `mutes` for the whole fleet. */
export const ALL_CLUSTERS = '*';

/** Rancher has refused the dry run of a patch. Without `ids`, it has refused every one that was tried. */
const patchRefusal = z.object({ message: text, ids: texts.optional() });
export type PatchRefusal = z.infer<typeof patchRefusal>;

export const fleetRecordSchema = alertingRecord.extend({
  lastGoodPolicy: text.optional(),
  /** The last good policy was damaged, so a command with no `--policy` must not start on the default. */
  policyLost: flag.optional(),
  /** No policy has been stored, so its parameter need not exist. */
  onStarter: flag.optional(),
  rancherVersion: text.optional(),
  /** A digest of the gate's admission policies, while any is installed. */
  fence: text.optional(),
  fenceFault: z.enum(['rights', 'kubernetes', 'policies']).optional(),
  /** What the service may send to EKS, so that commands plan as it does. */
  applyEdits: z.enum(['settings', 'rolls']).optional(),
  patchRefusal: patchRefusal.optional(),
  /** Refusals of patches before this time no longer count. */
  refusalsEndedAt: number.optional(),
  /** The ids of clusters that Rancher no longer lists, though they may still exist. Their records stay open. */
  unlisted: texts.optional(),
  pauses: z.record(text, pauseOrMute),
  mutes: z.record(text, pauseOrMute).optional(),
  /** For each Cluster that shares its EKS cluster with others, their ids. */
  duplicateImports: z.record(text, texts),
  /** The first sweep has sent its summary. */
  introduced: flag.optional(),
});
export type FleetRecord = z.infer<typeof fleetRecordSchema>;

/** What Rancher's list showed of a cluster, as digests. */
export const listDigestSchema = z.object({
  /** The config, and the operator's state. */
  config: text,
  /** Rancher's view of AWS. */
  view: text,
  /** For a gated cluster: the refresher's last run, and the form version. */
  refresh: text.optional(),
  /** For a gated cluster: the sweeps saw this `view` after each run of the refresher between these two. */
  steady: z.object({ view: text, from: number, until: number }).optional(),
  /** The number of the sweep up to which the cluster is read as often as one in which Rancher enforces a field. */
  watchedUntil: number.optional(),
});
export type ListDigest = z.infer<typeof listDigestSchema>;

export const heartbeatSchema = z.object({
  /** When the sweep ended. */
  at: number,
  clusters: number,
  /** When the sweep began, if it asked the workers for a heartbeat. */
  askedAt: number.optional(),
  /** By cluster id: when a sweep first saw the save that waits at its gate. */
  waitingSaves: z.record(text, number).optional(),
  dryRun: flag,
  /** Counts the sweeps. */
  number: number.optional(),
  /** A digest of the policy, the pauses, the mutes and the fence. When it changes, every cluster is due. */
  rules: text.optional(),
});
export type Heartbeat = z.infer<typeof heartbeatSchema>;

/** Leads from an EKS cluster's name to a Rancher id. */
export const linkSchema = z.object({ name: text, id: text });
export type Link = z.infer<typeof linkSchema>;

/** The read budget of one account and region. */
export const budgetSchema = z.object({
  /** Reads a second. */
  rate: number,
  /** When the last read that has been booked is due. */
  bookedUntil: number,
  /** When reads were last booked for anything but a routine reconcile. */
  stirredAt: number,
  throttledAt: number,
  /** When a reconcile that is at risk last had to queue for its reads. */
  crowdedAt: number.optional(),
});
export type BudgetState = z.infer<typeof budgetSchema>;

export function emptyFleet(): FleetRecord {
  return { id: 'fleet', sequence: 0, pauses: {}, duplicateImports: {} };
}

/** A record that was lost is numbered on from the time in seconds, so that no id is given twice. */
export function sequenceAfterLoss(now: number): number {
  return Math.floor(now / 1000);
}

export function openProblem({ incidents }: FleetRecord, name: ProblemName, cause?: string): Incident | undefined {
  return incidents?.find(({ problem }) => problem?.name === name && problem.cause === cause);
}

export function running(byCluster: Record<string, PauseOrMute> | undefined, now: number): [string, PauseOrMute][] {
  return Object.entries(byCluster ?? {}).filter(([, { until }]) => until > now);
}

/** The gate's manifest is installed, or has an open incident. */
export function knowsOfGate(fleet: FleetRecord): boolean {
  return !!(fleet.fence ?? openProblem(fleet, 'gate'));
}

/** The cluster's own pause or mute, or the fleet's, whichever lasts longer. */
export function inForceFor(
  byCluster: Record<string, PauseOrMute> | undefined,
  id: string,
  now: number,
): PauseOrMute | undefined {
  const both = [byCluster?.[id], byCluster?.[ALL_CLUSTERS]].filter((one) => one && one.until > now);
  return both.sort((a, b) => (b?.until ?? 0) - (a?.until ?? 0))[0];
}

export type UpdateChecksums = Record<string, number[]>;

export const EMPTY_SUMMARY = { findings: [], rancherWill: [], updating: false };

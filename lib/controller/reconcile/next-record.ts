/** How a reconcile changes a cluster's record. Pure. */
import { foldSteps } from '../../clients/store/steps.ts';
import { type Alert, type AlertFinding } from '../../core/model/alert.ts';
import { accountOf } from '../../core/model/arn.ts';
import { isBusy } from '../../core/model/aws-view.ts';
import { fieldRef } from '../../core/model/fields.ts';
import type { Finding } from '../../core/model/finding.ts';
import { worstOf } from '../../core/model/harm.ts';
import { closing } from '../../core/model/incident.ts';
import type { AwsEvent, Memory } from '../../core/model/memory.ts';
import type { RancherCluster } from '../../core/model/types.ts';
import { read, same, sameData, sideOf, withoutUserData } from '../../core/model/values.ts';
import type { ClusterRecord, Intent, Result } from '../../core/records/records.ts';
import { timestamp } from '../../core/util/text.ts';
import { driftAlert } from './drift-alert.ts';
import { updateIncidents } from './field-incidents.ts';
import { withNotice, withOutbox } from './outbox.ts';
import type { Snapshot } from './read-and-plan.ts';

const MAX_SUMMARY_FINDINGS = 200;
const MAX_INBOX = 100;

export function clusterOf({ id, identity }: ClusterRecord): NonNullable<Alert['cluster']> {
  return { id, name: identity?.name ?? id, account: accountOf(identity?.arn), region: identity?.region };
}

/** Stores the cluster's identity. A new cluster with an old id keeps only the numbering, and what is still open. */
export function identified(record: ClusterRecord, cluster: RancherCluster, found?: Snapshot): ClusterRecord {
  const { uid, name, displayName, region, labels } = cluster;
  const { id, sequence, outbox, delivery, lastFailure, incidents } = record;
  const kept =
    (record.identity?.uid ?? uid) === uid ? record : { id, sequence, outbox, delivery, lastFailure, incidents };
  const place = found && { arn: found.aws.cluster.arn, account: found.account };
  const before = 'identity' in kept ? kept.identity : undefined;
  return {
    ...kept,
    ...found?.remembered,
    goneAt: undefined,
    identity: { ...before, uid, name, displayName, region, labels, ...place },
  };
}

/** The stored events that no plan has used yet, plus `events`. */
export function inboxWith({ inbox = [] }: ClusterRecord, events: AwsEvent[] = []): AwsEvent[] {
  return [...inbox.slice(-MAX_INBOX), ...events];
}

/** Adds a history entry that no plan has made. The ARN is empty until the cluster has been found in AWS. */
export function withEntry(record: ClusterRecord, finding: Finding, now: number): ClusterRecord {
  const sequence = record.sequence + 1;
  const { uid = '', arn = '' } = record.identity ?? {};
  const entry = { id: `${record.id}.${sequence}`, time: timestamp(now), uid, arn, ...finding };
  return withOutbox({ ...record, sequence }, { entries: [entry], alerts: [] });
}

/** Closes the incidents of a cluster that was removed from Rancher. */
export function withoutIncidents(record: ClusterRecord, now: number): ClusterRecord {
  const incidents = (record.incidents ?? []).flatMap(({ key, reported }) =>
    reported ? closing(key, reported.harm) : [],
  );
  const closed = { ...record, incidents: undefined, lastFailure: undefined };
  if (incidents.length === 0) return closed;
  const title = `${clusterOf(record).name}: removed from Rancher`;
  const clears = worstOf(incidents.flatMap(({ was }) => was ?? []));
  const text = ['Its open incidents are closed.'];
  return withNotice(
    closed,
    { kind: 'all-clear', harm: 'info', clears, incidents, title, text, cluster: clusterOf(record) },
    now,
  );
}

/** Numbers the plan's entries and its alert. Returns the last number used with them. */
export function resultOf(
  record: ClusterRecord,
  { cluster, aws, plan, gate, coverage }: Snapshot,
  { flags, now, muted }: { flags: string[]; now: number; muted: boolean },
): Result & { sequence: number } {
  let { sequence } = record;
  const time = timestamp(now);
  const numbered = plan.journal.entries.map((finding) => ({
    id: `${record.id}.${++sequence}`,
    time,
    uid: cluster.uid,
    arn: aws.cluster.arn,
    ...finding,
  }));
  const { entries, open: stepEntries } = foldSteps(numbered, record.stepEntries, aws.updates ?? [], now);
  const ids = new Map(plan.journal.entries.map((finding, index) => [finding, entries[index]?.id]));
  const entryOf = (finding: Finding): string | undefined => ids.get(finding);
  const id = `${record.id}.${sequence + 1}`;
  const input = { plan, id, now, muted, isFirstRead: !record.memory, entryOf };
  const { incidents, ...update } = updateIncidents(record.incidents ?? [], input);
  const alert = driftAlert(update, { id, time, cluster: clusterOf(record), flags, entryOf });
  const reported = new Set(update.raised.map(entryOf));
  const standing = plan.findings.filter(({ cause }) => cause !== 'undone' && cause !== 'newly-managed');
  return {
    sequence: sequence + ((alert ?? incidents.some(({ key }) => key === id)) ? 1 : 0),
    memory: plan.memory,
    gate: gate?.memory,
    summary: {
      findings: standing.slice(0, MAX_SUMMARY_FINDINGS),
      rancherWill: plan.patch.length > 0 ? [] : plan.rancherWill,
      updating: isBusy(aws) || cluster.updated.status === 'Unknown',
      dryRun: plan.readOnly?.reason === 'dry-run' || undefined,
      coverage,
      gate: gate?.state,
    },
    outbox: {
      entries: entries.map((one) => (reported.has(one.id) ? { ...one, alert: id } : one)),
      alerts: alert ? [alert] : [],
    },
    incidents: incidents.length > 0 ? incidents : undefined,
    stepEntries,
  };
}

export function withResult(record: ClusterRecord, { outbox, ...result }: Result): ClusterRecord {
  return withOutbox(
    {
      ...record,
      ...result,
      gate: result.gate,
      incidents: result.incidents,
      stepEntries: result.stepEntries,
      intent: undefined,
      inbox: undefined,
    },
    outbox,
  );
}

export function intentOf({ cluster, plan }: Snapshot, result: Result, events: AwsEvent[], now: number): Intent {
  const after = sideOf(plan.config);
  const before = sideOf(cluster.config);
  const written = plan.comparisons.filter((compared) => !same(read(after, compared), read(before, compared)));
  // If the patch fails or lands late, only this shows that AWS had these values before the spec did.
  const changes = written
    .filter((compared) => !same(compared.aws, compared.was.aws) && !compared.isNew)
    .map((compared) => ({ ...fieldRef(compared), value: compared.aws }));
  return {
    resourceVersion: cluster.resourceVersion,
    writes: written.map((compared) => ({ ...fieldRef(compared), value: read(after, compared) })),
    result,
    events: changes.length > 0 ? [...events, { id: `seen-${now}`, at: now, read: true, changes }] : events,
  };
}

/** For a patch that Rancher has certainly not applied. */
export function withoutIntent(record: ClusterRecord): ClusterRecord {
  return { ...record, intent: undefined, inbox: record.intent?.events ?? record.inbox };
}

/** Someone has written the spec since, so its alerts can no longer say what Rancher has. */
function withoutPresentValues({ outbox, ...result }: Result): Result {
  const past = (findings: AlertFinding[]): AlertFinding[] => findings.map((one) => ({ ...one, present: undefined }));
  const alerts = outbox.alerts.map((one) => ({ ...one, findings: past(one.findings), cleared: past(one.cleared) }));
  return { ...result, outbox: { ...outbox, alerts } };
}

/** Finishes a reconcile that stored its intent and then crashed or got no answer. The spec shows how far it came. */
export function recovered(record: ClusterRecord, cluster: RancherCluster): ClusterRecord {
  const { intent } = record;
  if (!intent) return record;
  const untouched = intent.resourceVersion === cluster.resourceVersion;
  // The patch may still arrive, so the history lists it as unconfirmed. That is done once, not at each retry.
  if (untouched && record.inbox) return withoutIntent(record);
  const spec = sideOf(cluster.config);
  // The refresher may already have refilled a desired size that the patch blanked.
  const durable = intent.writes.filter(({ field, value }) => field !== 'nodeGroups.desiredSize' || value !== undefined);
  const stored = (durable.length > 0 ? durable : intent.writes).every((write) => same(read(spec, write), write.value));
  const suspensions = intent.result.outbox.entries.filter(({ cause }) => cause === 'suspended');
  const moved = suspensions.every(
    ({ field, action }) => !!cluster.suspended?.keys.includes(field) === (action === 'blank'),
  );
  if (stored && moved && !untouched) {
    const overtaken = !sameData(withoutUserData(cluster.config), intent.result.memory.rancher);
    return withResult(record, overtaken ? withoutPresentValues(intent.result) : intent.result);
  }
  const withheld = 'Rancher did not confirm the patch: it was lost, late, or overwritten at once';
  const entries = intent.result.outbox.entries
    .filter(({ action }) => action !== 'leave' && action !== 'report')
    .map((entry) => ({ ...entry, withheld, outcome: undefined, undo: undefined }));
  return withOutbox(withoutIntent(record), { entries, alerts: [] });
}

/** Our patch has taken the save out of the Cluster, so the same values there would be a new save. */
export function withSaveGone(record: ClusterRecord): ClusterRecord {
  const { gate } = record;
  return gate?.forms?.taken ? { ...record, gate: { ...gate, forms: { ...gate.forms, taken: undefined } } } : record;
}

function withoutRecent(memory: Memory): Memory {
  const fields = Object.entries(memory.fields).map(([id, field]) => {
    const timeline = field.timeline && { ...field.timeline, start: { ...field.timeline.start, recent: [] } };
    return [id, { ...field, timeline }] as const;
  });
  return { ...memory, fields: Object.fromEntries(fields) };
}

/** For a record that is too large: it forgets the values that AWS had earlier, but nothing that is open or undelivered. */
export function withoutPastValues({ memory, intent, ...record }: ClusterRecord): ClusterRecord {
  return {
    ...record,
    memory: memory && withoutRecent(memory),
    intent: intent && { ...intent, result: { ...intent.result, memory: withoutRecent(intent.result.memory) } },
  };
}

/** The messages in the worker's queues, and how several for one cluster merge into one. Pure. */
import { z } from 'zod';
import { awsEventSchema } from '../../core/model/memory.ts';

/** Routine jobs, events and follow-ups each have a queue, so that a backlog of routine jobs delays nothing else. */
export type QueueName = 'sweep' | 'urgent' | 'followUp';

const flag = z.boolean().optional();
const place = z.object({ account: z.string(), region: z.string() });
/** `wantsHeartbeat`: the sweep asks the worker to store a heartbeat, as proof that workers run and can write. */
const common = { id: z.string(), wantsHeartbeat: flag };

const reconcileJob = z.object({
  ...common,
  kind: z.literal('reconcile').default('reconcile'),
  events: z.array(awsEventSchema).optional(),
  isFollowUp: flag,
  /** An earlier reconcile saw a change that it could not protect. */
  atRisk: flag,
  /** Rancher's list showed enforced fields, and the operator at work. */
  operatorBusy: flag,
  /** Rancher's list showed a change, in a cluster that not every sweep queues. */
  changed: flag,
  /** Rancher showed a save that waits at the gate. */
  saved: flag,
  /** Rancher no longer lists the cluster, and the sweep takes it for deleted. */
  deleted: flag,
  /** It waits for `reads` from the budget of `place`. `stored`: the cluster's record says so too. `begun`: a try has run out of reads halfway. */
  deferred: z.object({ since: z.number(), place, reads: z.number(), stored: flag, begun: flag }).optional(),
});

/** What the last reconcile saw of an updating cluster. `spec` and `cluster` are digests of Rancher's and of EKS's. */
const updatePoll = z.object({
  place,
  name: z.string(),
  spec: z.string(),
  cluster: z.string(),
  groups: z.array(z.object({ name: z.string(), busy: z.boolean(), digest: z.string() })),
  gated: flag,
  /** After this time, a reconcile decides how to go on. */
  until: z.number(),
});

export const jobSchema = z.union([
  reconcileJob,
  /** Checks whether an update in AWS is still running: see poll-update.ts. */
  z.object({ ...common, kind: z.literal('poll'), poll: updatePoll }),
  /** Checks a gated cluster with no read of AWS: see check-gate.ts. */
  z.object({ ...common, kind: z.literal('check-gate') }),
  /** Only sends what is in the record's outbox. */
  z.object({ ...common, kind: z.literal('deliver') }),
]);

export type Job = z.infer<typeof jobSchema>;
export type ReconcileJob = z.infer<typeof reconcileJob>;
export type UpdatePoll = z.infer<typeof updatePoll>;

export interface Queue {
  /** A queue drops a job whose key it has seen in the last five minutes. */
  send(queueName: QueueName, jobs: (Job & { key: string })[]): Promise<void>;
}

/** A reconcile does the work of every other kind of job. */
export function asReconcile(job: Job): ReconcileJob {
  return job.kind === 'reconcile' ? job : { kind: 'reconcile', id: job.id, isFollowUp: job.kind === 'poll' };
}

function mergedDeferral(a: ReconcileJob['deferred'], b: ReconcileJob['deferred']): ReconcileJob['deferred'] {
  const [first] = [a, b].filter((one) => !!one).sort((x, y) => x.since - y.since);
  const reads = Math.max(a?.reads ?? 0, b?.reads ?? 0);
  return first && { ...first, reads, stored: a?.stored && b?.stored, begun: a?.begun || b?.begun };
}

export function mergedPair(earlier: Job, later: Job): Job {
  const wantsHeartbeat = earlier.wantsHeartbeat || later.wantsHeartbeat;
  if (earlier.kind === later.kind && later.kind !== 'reconcile') return { ...later, wantsHeartbeat };
  const [a, b] = [asReconcile(earlier), asReconcile(later)];
  return {
    kind: 'reconcile',
    id: a.id,
    wantsHeartbeat,
    events: [...(a.events ?? []), ...(b.events ?? [])],
    isFollowUp: a.isFollowUp || b.isFollowUp,
    atRisk: a.atRisk || b.atRisk,
    operatorBusy: a.operatorBusy || b.operatorBusy,
    changed: a.changed || b.changed,
    saved: a.saved || b.saved,
    deleted: a.deleted || b.deleted,
    deferred: mergedDeferral(a.deferred, b.deferred),
  };
}

/** One job for each cluster. */
export function merged(jobs: Job[]): Job[] {
  const byId = new Map<string, Job>();
  for (const job of jobs) {
    const earlier = byId.get(job.id);
    byId.set(job.id, earlier ? mergedPair(earlier, job) : job);
  }
  return [...byId.values()];
}

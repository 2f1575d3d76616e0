/** A gated cluster's calls to EKS. Each is in the record before it is made, and its answer is added afterwards. */
import type { Place } from '../../clients/aws/api.ts';
import { fieldId } from '../../core/model/fields.ts';
import type { Answer } from '../../core/model/gate-memory.ts';
import { sameData } from '../../core/model/values.ts';
import type { ClusterRecord } from '../../core/records/records.ts';
import { AwsReadError } from '../../core/util/errors.ts';
import type { GateCall } from '../../plan/gate/calls.ts';
import type { Ports } from './ports.ts';
import type { Snapshot } from './read-and-plan.ts';

/** A call must go out this soon after our last read, or it could overwrite a newer change. */
const CALL_WITHIN = 10_000;

/** The calls of one reconcile. `at` is their time in the record. */
export interface Sending {
  at: number;
  place: Place;
  calls: GateCall[];
  /** By the clock of the reconcile. */
  notAfter: number;
  /** In the order of the calls. Undefined while they are for a person's command to make. */
  answers?: Answer[];
}

/** For a command on another machine, whose clock may differ. `within` is the time that is left. */
export type HandedOver = Omit<Sending, 'notAfter'> & { within: number };

/** Reading a cluster can take many seconds, so this reads again what the calls change. Throws if it has changed. */
export async function confirmedCalls(
  { gate, account, cluster, aws, at }: Snapshot,
  ports: Pick<Ports, 'aws' | 'clock'>,
): Promise<Sending | undefined> {
  if (!gate?.calls.length) return undefined;
  const { name, region } = cluster;
  const api = ports.aws.api(account, region);
  const isUnchanged = async (group: string | undefined): Promise<boolean> =>
    group === undefined
      ? sameData(await api.describeCluster(name), aws.cluster)
      : sameData(
          await api.describeNodegroup(name, group),
          aws.nodegroups.find((one) => one.nodegroupName === group),
        );
  const checks = await Promise.all([...new Set(gate.calls.map(({ nodeGroup }) => nodeGroup))].map(isUnchanged));
  if (checks.includes(false)) throw new AwsReadError('AWS changed while we were reading it.', { retryable: true });
  return { at, place: { account, region }, calls: gate.calls, notAfter: ports.clock.now() + CALL_WITHIN };
}

/** Adds the answers to their edits, except to one that has been closed or sent again meanwhile. */
export function withAnswers(
  record: ClusterRecord,
  at: number,
  answered: { parts: string[]; answer: Answer | undefined }[],
): ClusterRecord {
  if (!record.gate) return record;
  const answers = new Map(answered.flatMap(({ parts, answer }) => parts.map((id) => [id, answer] as const)));
  const edits = record.gate.edits.map((edit) => {
    const answer = answers.get(fieldId(edit));
    return answer && edit.sent?.at === at ? { ...edit, sent: { at, answer } } : edit;
  });
  return { ...record, gate: { ...record.gate, edits } };
}

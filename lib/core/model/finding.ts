/** What the planner says about one field, or about a whole cluster. */
import { fieldId, fieldRef, type FieldRef } from './fields.ts';
import type { Harm, Outcome } from './harm.ts';
import { type Value } from './values.ts';
import type { BlockReason } from './write-block.ts';

/**
 * - `changed-in-aws`: AWS's value moved.
 * - `edited-in-rancher`: Rancher's spec was edited, or may have been.
 * - `conflict`: both sides changed, to different values.
 * - `stale-save`: a save carried an old value over a change in AWS.
 * - `emptied`: a write emptied a setting that AWS has.
 * - `invalid`, `unusable`: Rancher cannot apply its value, or cannot work with it.
 * - `stuck`: an edit has not reached AWS in 30 minutes.
 * - `undone`: the change is lost.
 * - `update-failed`: an update failed in EKS.
 * - `loop`: another writer undid our patch six times in an hour. The field is left alone for 30 minutes.
 * - `version-skew`: a group's version is too far from the control plane's.
 * - `newly-managed`: Rancher began to enforce a field. Old entries can have `released`, for the reverse.
 * - `owned-by-git`: Argo CD, Fleet or Flux also writes the setting.
 * - `edit`: a save in a gated cluster asked for a value.
 * - `gate`: the gate's own state.
 *
 * These occur only in the history:
 * - `updating`: a step of an update.
 * - `suspended`: a setting waits in an annotation until its update has ended.
 * - `ordered`: a `resolve` or an `undo`.
 */
export type Cause =
  | 'conflict'
  | 'stale-save'
  | 'emptied'
  | 'edited-in-rancher'
  | 'changed-in-aws'
  | 'invalid'
  | 'unusable'
  | 'stuck'
  | 'undone'
  | 'update-failed'
  | 'loop'
  | 'updating'
  | 'ordered'
  | 'version-skew'
  | 'newly-managed'
  | 'owned-by-git'
  | 'suspended'
  | 'released'
  | 'edit'
  | 'gate';

/**
 * These patch Rancher: `mirror` with AWS's value, `blank` with a null, and `put-back` with the earlier value.
 * `leave` lets Rancher go ahead, `report` only alerts, and `wait` has nothing to write yet. `release` occurs only in
 * stored history.
 */
export type Action = 'mirror' | 'blank' | 'release' | 'put-back' | 'leave' | 'report' | 'wait' | GateAction;

/** `rest` sets all of the spec to null. The others say what becomes of an edit, and `apply` calls EKS. */
type GateAction = 'rest' | 'apply' | 'propose' | 'drop';

/** `nodeGroups` stands for the whole list of node groups, and `gate` for the whole cluster. */
interface ClusterRef {
  field: 'nodeGroups' | 'gate';
  nodeGroup?: undefined;
  key?: undefined;
}

/** Stands for the losses that did not fit into the cluster's record. It ends when each value is back, or with `ack`. */
interface OthersRef {
  field: 'others';
  nodeGroup?: undefined;
  key?: undefined;
}

/** What a finding is about. */
export type FindingRef = FieldRef | ClusterRef | OthersRef;

export type FieldFinding = FieldRef & FindingBody;
export type Finding = FindingRef & FindingBody;

/** What a finding says, whatever it is about. */
export interface FindingBody {
  /** The cluster is gated, so only our own call to EKS can apply the value. */
  gated?: boolean;
  /**
   * The two values in question. Either may be an earlier value, or one that waits for approval. For a loss, `aws` is
   * what was lost.
   */
  aws: Value;
  rancher: Value;
  /** The values after this reconcile. `rancherBefore` is the one that our patch replaces. */
  present?: { aws: Value; rancher: Value; rancherBefore?: Value; updating?: boolean };
  /** For a change that has happened in AWS. */
  moved?: { before: Value; after: Value };
  /** What the policy says for the field. */
  source: Source;
  /** The rule that says so. */
  rule: string;
  cause: Cause;
  action: Action;
  /** What happened, in a sentence. */
  reason: string;
  /** For a loss: the value is `back`, or AWS has `changed` to another since. */
  fate?: 'back' | 'changed';
  /** False if the finding is only information: the two sides agree, or an edit is on its way. */
  drift: boolean;
  /** How bad it is if nothing is done. */
  risk: Harm;
  /** For a loss, or an edit that we applied: how bad what happened is. */
  harm?: Harm;
  outcome?: Outcome;
  /** Completes "Rancher will ...", or for a loss "Rancher did ...". */
  threat?: string;
  /** Further facts, such as how two template versions differ. */
  details?: string[];
  /** The line that gives Terraform the value of an edit in Rancher. */
  hcl?: string;
  /** When the edit in Rancher was made that this change in AWS has reverted. */
  revertsEditAt?: string;
  /** Who made the change. */
  by?: string;
  /** Why the action was not carried out. */
  withheld?: string;
  /** Why the value that AWS does not have cannot be applied. */
  blocked?: string;
  /** Why no command can write to the cluster for now. */
  readOnly?: BlockReason;
  /** For history: the value that `undo` puts back, and the one that it expects AWS to have. */
  undo?: { value: Value; expect: Value };
}

export function isAboutField<One extends FindingRef>(finding: One): finding is One & FieldRef {
  return finding.field !== 'nodeGroups' && finding.field !== 'gate' && finding.field !== 'others';
}

export function findingRef(finding: FindingRef): FindingRef {
  return isAboutField(finding) ? fieldRef(finding) : { field: finding.field };
}

/** Names what a finding is about, in stored records and in messages. */
export function labelOf(finding: FindingRef): string {
  return isAboutField(finding) ? fieldId(finding) : finding.field;
}

/** The harm of a loss is what was lost, and that of a question is what may happen. A protected change is `info`. */
export function harmOfFinding({ outcome, risk, harm }: Pick<Finding, 'outcome' | 'risk' | 'harm'>): Harm {
  if (outcome === 'needs-person') return risk;
  return harm ?? (outcome === 'lost' ? risk : 'info');
}

export type Source = 'both' | 'aws' | 'rancher' | 'none';

/** Without it, `undo` and `resolve` refuse to have a group created again. */
export const RECREATE_FLAG = '--recreate';

/** Whether a command that changes the field from `inAws` to `ordered` needs {@link RECREATE_FLAG}. */
export function recreatesGroup({ field }: { field: string }, inAws: Value, ordered: Value): boolean {
  return field === 'nodeGroups.exists' && !inAws && !!ordered;
}

export function isWrite({ action }: Pick<Finding, 'action'>): boolean {
  return ['mirror', 'blank', 'put-back', 'rest'].includes(action);
}

/** What can be decided about a field. */
import type { FieldRef } from '../../model/fields.ts';
import type { Outcome, Question } from '../../model/memory.ts';
import { minorOf, type Value } from '../../model/values.ts';
import type { FieldComparison } from '../compare/compare.ts';
import { mayBlankDesiredSize, type Context } from '../compare/context.ts';
import type { Case } from './field-state.ts';

export type Cause =
  | Question['cause']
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
  | 'released'
  | 'edit'
  | 'gate';

/**
 * `leave` lets Rancher go ahead, `report` only tells, and `wait` has nothing to write yet. `release`, like the
 * cause `released`, occurs only in stored history.
 */
export type Action = 'mirror' | 'blank' | 'release' | 'put-back' | 'leave' | 'report' | 'wait' | GateAction;

/** `rest` sets all of the spec to null. The others say what becomes of an edit. */
type GateAction = 'rest' | 'apply' | 'propose' | 'drop';

export interface Verdict {
  cause: Cause;
  action: Action;
  reason: string;
  /** Without an outcome, nobody is alerted. */
  outcome?: Outcome;
  /** The two values at issue, where they are not today's. `put-back` writes `rancher`; `mirror`, what AWS has now. */
  aws?: Value;
  rancher?: Value;
  /** The operator may change this field in AWS. */
  wanted?: boolean;
  /** The question that stays open once the write is made. */
  asks?: Question;
  /** The loop breaker leaves the field alone until then. */
  stoppedUntil?: number;
}

export type Decision = Verdict & { of: Case };

/** By field id. */
export type Decisions = Map<string, Decision>;

/** The case of any field that is compared. */
export type CaseOf = (ref: FieldRef) => Case | undefined;

export function decided(decisions: Decisions, of: Case, verdict: Verdict): void {
  decisions.set(of.compared.id, { ...verdict, of });
}

/** How AWS's value is kept. */
export function keeping(compared: FieldComparison, context: Context): 'mirror' | 'blank' | 'wait' {
  const { field, nodeGroup, rancher, aws } = compared;
  if (compared.blankable && compared.update) return 'blank';
  if (field === 'nodeGroups.desiredSize' && mayBlankDesiredSize(nodeGroup, context)) return 'blank';
  // Today's operator never lowers the control plane, so an upgrade's target need not be written before it is real.
  const upgrading = field === 'kubernetesVersion' && compared.moving && minorOf(rancher) < minorOf(aws);
  return upgrading && !context.models.includes('v2.8') ? 'wait' : 'mirror';
}

export function keep({ compared }: Case, context: Context, cause: Cause, reason: string): Verdict {
  return { cause, action: keeping(compared, context), outcome: 'protected', reason };
}

export function report(cause: Cause, reason: string): Verdict {
  return { cause, action: 'report', outcome: 'needs-person', reason };
}

export function rancherError({ cluster: { updated } }: Context): string {
  return updated.status === 'False' && updated.message ? ` (Rancher says: ${updated.message})` : '';
}

/** The input and the result of the gate's plan, and the context that its steps share. */
import { fieldId, type FieldRef } from '../../core/model/fields.ts';
import type { Edit, GateMemory } from '../../core/model/gate-memory.ts';
import type { ApplyEdits, Fence, GateState } from '../../core/model/gate.ts';
import { blockText } from '../../core/model/write-block.ts';
import { rulingsFor } from '../../policy/resolve.ts';
import type { Rulings } from '../../policy/types.ts';
import { comparisonAt, type FieldComparison } from '../compare/compare.ts';
import type { PlanInput } from '../compare/context.ts';
import { factsOf, type Plan } from '../plan.ts';
import type { GateCall } from './calls.ts';

export interface GateInput extends PlanInput {
  fence: Fence;
  /** From the last plan for this cluster. */
  gate: GateMemory | undefined;
  /** What the service may send to EKS by itself. */
  may: ApplyEdits | undefined;
  /** False in a person's command, which does not make the service's calls. */
  sends: boolean;
}

export interface GateStatus {
  /** Undefined if the cluster is simply mirrored. */
  state: GateState | undefined;
  /** The fence keeps every value from the operator, so a save waits for us. */
  closed: boolean;
  missing?: string;
  /** Every cluster lacks the same thing, so the sweep reports it once. */
  shared?: boolean;
  /** The policy asks for the gate, but the fence does not cover the cluster. */
  isMissing?: boolean;
}

export interface GateOutcome extends Pick<GateStatus, 'state' | 'closed'> {
  memory: GateMemory | undefined;
  calls: GateCall[];
  /** A person's command has to make the calls, as the service may not. */
  byPerson: boolean;
  /** To set on the EKSClusterConfig, after the patch. */
  optOut?: boolean;
  /** The next reconcile is due within seconds. */
  soon: boolean;
}

export interface GatePlan {
  plan: Plan;
  gate: GateOutcome;
}

/** The input, and what every step derives from it. */
export interface GateContext extends GateInput {
  /** The result of `plan`. Behind the gate it ignores a waiting save, and only follows AWS. */
  base: Plan;
  /** `block` in words, for findings. */
  withheld: string | undefined;
  rulings: Rulings;
  /** Why every edit needs approval, if so. */
  proposeAll: string | undefined;
}

/** An edit that has ended, and how. */
export interface Ending {
  edit: Edit;
  how: 'landed' | 'needless' | 'dropped';
  reason: string;
}

export function gateContextOf(input: GateInput, base: Plan, { state, missing }: GateStatus): GateContext {
  return {
    ...input,
    base,
    block: base.readOnly,
    withheld: base.readOnly && blockText(base.readOnly),
    rulings: rulingsFor(input.policy, factsOf(input.cluster, input.aws)),
    proposeAll:
      state === 'leaving' ? 'the policy does not gate the cluster' : missing && 'the gate is not fully in force',
  };
}

export function comparisonOf(ref: FieldRef, { base }: GateContext): FieldComparison | undefined {
  return comparisonAt(base, fieldId(ref));
}

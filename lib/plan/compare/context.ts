/** The input of a plan, and the context that its steps share. */
import type { FieldRef } from '../../core/model/fields.ts';
import type { AwsEvent, Memory, Order } from '../../core/model/memory.ts';
import type { AwsState, GroupConfig, RancherCluster } from '../../core/model/types.ts';
import { digest, type Value } from '../../core/model/values.ts';
import type { WriteBlock } from '../../core/model/write-block.ts';
import type { Policy, Rulings } from '../../policy/types.ts';
import type { Model } from '../operator/model.ts';
import type { Comparison } from './compare.ts';

export interface PlanInput {
  cluster: RancherCluster;
  aws: AwsState;
  policy: Policy;
  now: number;
  /** Rancher's `server-version`. Without it, a patch must be safe under both recorded operators. */
  rancherVersion?: string;
  /** From the last plan for this cluster. Without it, the base is `appliedSpec`, then `upstreamSpec`. */
  memory?: Memory;
  events?: AwsEvent[];
  /** CloudTrail events are delivered, even if none has come yet. */
  getsEvents?: boolean;
  orders?: Order[];
  /** Fields to compare even if neither side has them. */
  mentioned?: FieldRef[];
  /** The values that the gate's own calls are setting in AWS, by the field's id. */
  ownCalls?: Map<string, { value: Value }[]>;
  /** Why no patch will be sent, if so. A dry-run policy implies it. */
  block?: WriteBlock;
  /** Another reconcile follows within seconds, so a patch that protects nothing can wait. */
  unhurried?: boolean;
  /** No reconcile will follow, so a patch must suspend nothing. */
  runsOnce?: boolean;
  /** The fence would close if the spec had no value left. */
  fenced?: boolean;
  /** Reads have been failing for over a minute, so a field may have changed more than once. */
  hadReadGap?: boolean;
  /** Since when the operator has written no status, and so begun no change in AWS. It is read only to settle a doubt. */
  operatorIdleSince?: number;
  /** Names the IAM guard's statement that would deny Rancher a change of this field. */
  denied?: (ref: FieldRef, value: Value) => string | undefined;
}

/** The input, and what every stage of the plan derives from it. */
export interface Context extends PlanInput {
  /** `block` in words, for findings. */
  withheld?: string;
  comparison: Comparison;
  /** `orders`, by the field's id. */
  ordered: Map<string, Order[]>;
  rulings: Rulings;
  models: [Model, ...Model[]];
  awsBusy: boolean;
  /** The latest groups that have left AWS. */
  removed: GroupConfig[];
}

/** The rancher2 Terraform provider gives an import a `serviceRole`, empty unless its HCL has one. The UI leaves null. */
export function isTerraformManaged({ config }: RancherCluster): boolean {
  return !!config.imported && typeof config.serviceRole === 'string';
}

/** User data is stored only as a digest, so its text is looked up wherever AWS or Rancher still has it. */
export function findUserData(wanted: Value, { aws, cluster }: Context, alsoInRancher = true): string | undefined {
  const inAws = aws.launchTemplateVersions.map(({ LaunchTemplateData: { UserData } }) =>
    Buffer.from(UserData ?? '', 'base64').toString(),
  );
  const configs = alsoInRancher ? [cluster.config, cluster.applied, cluster.upstream] : [];
  const inRancher = configs.flatMap((config) => config?.nodeGroups?.map((group) => group.userData ?? '') ?? []);
  return [...inAws, ...inRancher].find((text) => digest(text) === wanted);
}

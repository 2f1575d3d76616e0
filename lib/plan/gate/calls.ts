/** Turns edits into the smallest EKS calls, and says which edits have no call. */
import { isOnManagedTemplate, groupNamed } from '../../core/model/aws-view.ts';
import {
  FIELDS,
  fieldId,
  propertyOf,
  SIZE_FIELDS,
  type Field,
  type FieldRef,
  type FieldWith,
} from '../../core/model/fields.ts';
import type { Edit } from '../../core/model/gate-memory.ts';
import type { ApplyEdits, EksWrite } from '../../core/model/gate.ts';
import { onlyIn } from '../../core/model/harm-words.ts';
import type { AwsState, RancherCluster } from '../../core/model/types.ts';
import { isReservedKey, minorOf, splitTemplate, type Value } from '../../core/model/values.ts';
import { groupedBy } from '../../core/util/grouped-by.ts';
import { RESERVED_KEY } from '../decide/validity.ts';

/** `parts` are the ids of the fields that it changes. */
export interface GateCall extends EksWrite {
  parts: string[];
  nodeGroup?: string;
}

type CallTarget = FieldRef & { value: Value; from: Value };
type CallKind = 'upgrade' | 'logs' | 'endpoint' | 'configure' | 'roll' | 'tags';

/** Null where we never make a call. */
const KINDS: Record<Exclude<Field, FieldWith<{ inTemplate: true }>>, CallKind | null> = {
  kubernetesVersion: 'upgrade',
  tags: 'tags',
  loggingTypes: 'logs',
  publicAccess: 'endpoint',
  privateAccess: 'endpoint',
  publicAccessSources: 'endpoint',
  ebsCSIDriver: null,
  'nodeGroups.exists': null,
  'nodeGroups.launchTemplate': 'roll',
  'nodeGroups.version': 'roll',
  'nodeGroups.minSize': 'configure',
  'nodeGroups.maxSize': 'configure',
  'nodeGroups.desiredSize': 'configure',
  'nodeGroups.labels': 'configure',
  'nodeGroups.tags': 'tags',
};

function kindOf({ field }: FieldRef): CallKind | null {
  return (KINDS as Partial<Record<Field, CallKind | null>>)[field] ?? null;
}

export function hasCall(ref: FieldRef): boolean {
  return kindOf(ref) !== null;
}

/** Tagging starts no EKS update, and so waits for none. */
export function isUpdate(ref: FieldRef): boolean {
  return kindOf(ref) !== 'tags';
}

export function isAllowed(ref: FieldRef, may: ApplyEdits | undefined): boolean {
  return may === 'rolls' || (may === 'settings' && kindOf(ref) !== 'roll');
}

/** The edits of one unit are proposed together, and applied together. */
export function unitOf(ref: FieldRef): string {
  if (FIELDS[ref.field].endpoint) return 'endpoint';
  return SIZE_FIELDS.includes(ref.field) ? `sizes of ${ref.nodeGroup}` : fieldId(ref);
}

/** Why we never make this change in EKS, if so. */
export function whyNever(
  { value, from, ...ref }: CallTarget,
  aws: AwsState,
  cluster: RancherCluster,
): string | undefined {
  if (ref.field === 'nodeGroups.exists') return 'we never create or delete a node group';
  if (ref.field === 'ebsCSIDriver') return 'we never create or delete an add-on';
  if (!kindOf(ref)) return 'it needs a new version of the launch template, and we create none';
  if (isReservedKey(ref.key)) return RESERVED_KEY;
  const group = groupNamed(aws, ref.nodeGroup);
  if (ref.field === 'nodeGroups.version' && group?.amiType === 'CUSTOM')
    return 'the group runs a custom image, whose version comes with its launch template';
  if (ref.field === 'kubernetesVersion' || ref.field === 'nodeGroups.version') {
    if (Number.isNaN(minorOf(value))) return 'it is not a Kubernetes version';
    return minorOf(value) < minorOf(from) ? 'we never lower a Kubernetes version' : undefined;
  }
  if (ref.field !== 'nodeGroups.launchTemplate') return undefined;
  if (group && isOnManagedTemplate(group, cluster)) return "the group runs Rancher's own launch template";
  if (splitTemplate(value).id !== splitTemplate(from).id) return 'a node group cannot move to another launch template';
  return splitTemplate(value).version ? undefined : 'it names no version of the launch template';
}

/** The value that the edit would give AWS now. Log types that someone else has switched since are kept. */
export function targetOf({ field, value, from }: Edit, inAws: Value): Value {
  if (field !== 'loggingTypes') return value;
  return [...new Set([...onlyIn(inAws, onlyIn(from, value)), ...onlyIn(value, from)])].sort();
}

function entriesOf(targets: CallTarget[]): { set: Record<string, Value> | undefined; removed: string[] | undefined } {
  const set = targets.flatMap(({ key, value }) => (key !== undefined && value !== null ? [[key, value] as const] : []));
  const removed = targets.flatMap(({ key, value }) => (key !== undefined && value === null ? [key] : []));
  return {
    set: set.length > 0 ? Object.fromEntries(set) : undefined,
    removed: removed.length > 0 ? removed : undefined,
  };
}

function writeFor(targets: [CallTarget, ...CallTarget[]], aws: AwsState): EksWrite {
  const [first] = targets;
  const { cluster } = aws;
  const { name } = cluster;
  const group = { clusterName: name, nodegroupName: first.nodeGroup };
  const valueOf = (field: Field): Value | undefined => targets.find((one) => one.field === field)?.value;
  const { set, removed } = entriesOf(targets);
  switch (kindOf(first)) {
    case 'upgrade':
      return { op: 'UpdateClusterVersion', input: { name, version: first.value } };
    case 'logs': {
      const switched = [
        { types: onlyIn(first.value, first.from), enabled: true },
        { types: onlyIn(first.from, first.value), enabled: false },
      ];
      const clusterLogging = switched.filter(({ types }) => types.length > 0);
      return { op: 'UpdateClusterConfig', input: { name, logging: { clusterLogging } } };
    }
    case 'endpoint': {
      const now = cluster.resourcesVpcConfig;
      const endpointPublicAccess = valueOf('publicAccess') ?? now.endpointPublicAccess;
      const resourcesVpcConfig = {
        endpointPublicAccess,
        endpointPrivateAccess: valueOf('privateAccess') ?? now.endpointPrivateAccess,
        // Without its ranges, an endpoint that is turned on could be open to all.
        publicAccessCidrs: valueOf('publicAccessSources') ?? (endpointPublicAccess ? now.publicAccessCidrs : undefined),
      };
      return { op: 'UpdateClusterConfig', input: { name, resourcesVpcConfig } };
    }
    case 'configure': {
      const sizes = targets
        .filter(({ key }) => key === undefined)
        .map(({ field, value }) => [propertyOf(field), value]);
      const scalingConfig: unknown = sizes.length > 0 ? Object.fromEntries(sizes) : undefined;
      const labels = (set ?? removed) && { addOrUpdateLabels: set, removeLabels: removed };
      return { op: 'UpdateNodegroupConfig', input: { ...group, scalingConfig, labels } };
    }
    case 'roll': {
      const { id, version } = splitTemplate(valueOf('nodeGroups.launchTemplate'));
      const launchTemplate = id ? { id, version: String(version) } : undefined;
      // With no version, EKS would also upgrade the group to the cluster's. A custom image takes none.
      const now = groupNamed(aws, first.nodeGroup);
      const kubernetes = valueOf('nodeGroups.version') ?? (now?.amiType === 'CUSTOM' ? undefined : now?.version);
      return { op: 'UpdateNodegroupVersion', input: { ...group, launchTemplate, version: kubernetes } };
    }
    default: {
      const resourceArn = groupNamed(aws, first.nodeGroup)?.nodegroupArn ?? cluster.arn;
      return set
        ? { op: 'TagResource', input: { resourceArn, tags: set } }
        : { op: 'UntagResource', input: { resourceArn, tagKeys: removed } };
    }
  }
}

/** Groups the targets by the call that carries them, in order of first appearance. */
export function batches<One extends CallTarget>(targets: One[]): [One, ...One[]][] {
  const callOf = (one: One): string =>
    JSON.stringify([kindOf(one), one.nodeGroup, !isUpdate(one) && one.value === null]);
  return [...groupedBy(targets, callOf).values()];
}

export function callFor(batch: [CallTarget, ...CallTarget[]], aws: AwsState): GateCall {
  const { op, input } = writeFor(batch, aws);
  return {
    op,
    input: JSON.parse(JSON.stringify(input)) as EksWrite['input'],
    parts: batch.map(fieldId),
    nodeGroup: batch[0].nodeGroup,
  };
}

/** The gate's admission policies and annotations, and the writes to EKS that it allows. */
import { FIELD_NAMES, topLevelOf } from './fields.ts';
import type { EksConfig } from './types.ts';

/** The admission policy, and its binding, that keeps values from Rancher's operator. */
export const FENCE_NAME = 'drift-sync-gate';
/** The admission policy, and its binding, that refuses saves which would be lost or do harm. */
export const SAVES_NAME = 'drift-sync-gate-saves';
/** A form sends back the value that it was opened with, as a PUT to `/v3` replaces a key without `cattle.io/`. */
export const FORM_VERSION_ANNOTATION = 'drift-sync.rancher.io/form';
/** The same for a mirrored cluster. */
export const SETTINGS_ANNOTATION = 'drift-sync.rancher.io/settings';

/** `mirror` on an EKSClusterConfig lifts the fence. On its Cluster, it tells the rules for saves of that. */
export const METHOD_ANNOTATION = 'drift-sync.cattle.io/method';
/** On a Cluster: the message with which a save that has an edit is refused. */
export const REFUSE_ANNOTATION = 'drift-sync.cattle.io/refuse-edits';
/** On a Cluster: the fields whose edits are not refused, such as `tags,nodeGroups[*].maxSize`. */
export const ACCEPT_ANNOTATION = 'drift-sync.cattle.io/accept-edits';
export const GATE_ANNOTATIONS = [
  FORM_VERSION_ANNOTATION,
  METHOD_ANNOTATION,
  REFUSE_ANNOTATION,
  ACCEPT_ANNOTATION,
] as const;
export type GateAnnotations = Partial<Record<(typeof GATE_ANNOTATIONS)[number], string>>;

/** The keys of `eksConfig` that the fence lets through. Any other is a setting, also one that we do not know. */
export const IDENTITY_KEYS: readonly string[] = [
  'amazonCredentialSecret',
  'displayName',
  'region',
  'imported',
  'serviceRole',
];

/** The keys of `eksConfig` that the operator enforces. With all of them null, it does nothing. */
export const ENFORCED_KEYS: readonly string[] = [...new Set(FIELD_NAMES.map(topLevelOf))];

/** Why the fence is in force for no cluster. */
export type FenceFault = 'rights' | 'kubernetes' | 'policies';

/** The admission policies, as they are stored. */
export interface InstalledFence {
  /** Changes whenever one of them does. Undefined if none is there, or we may not read them. */
  mark?: string;
  fault?: FenceFault;
  /** The fence itself, or its binding, is missing or denies nothing. */
  isGone?: boolean;
}

/** What the API server has answered to dry runs for one cluster. */
export interface Fence {
  /** The fence applies to the cluster. */
  covers: boolean;
  /** The operator has no value to enforce: its EKSClusterConfig has only nulls, or does not exist. False after an opt-out. */
  resting: boolean;
  /** The EKSClusterConfig has the annotation that lifts the fence. */
  optedOut?: boolean;
  /** The rules for saves are in force, in the revision that we expect. */
  checksSaves: boolean;
  /** Why it does not cover the cluster, if that holds for the whole fleet. */
  fault?: FenceFault;
}

/** The only calls that ever go to EKS. None creates or deletes anything. */
export const EKS_WRITES = [
  'UpdateClusterVersion',
  'UpdateClusterConfig',
  'UpdateNodegroupConfig',
  'UpdateNodegroupVersion',
  'TagResource',
  'UntagResource',
] as const;

/** With the JS SDK's field names. */
export interface EksWrite {
  op: (typeof EKS_WRITES)[number];
  input: Record<string, unknown>;
}

/** `rolls` also allows UpdateNodegroupVersion, which replaces nodes and needs `ec2:RunInstances`. */
export type ApplyEdits = 'settings' | 'rolls';

/** `gated` is claimed only on evidence. `not-gated` is a fault, and a cluster that is simply mirrored has no state. */
export const GATE_STATES = ['gated', 'enrolling', 'not-gated', 'leaving'] as const;
export type GateState = (typeof GATE_STATES)[number];

export function settingKeys(config: EksConfig): string[] {
  return Object.entries(config).flatMap(([key, value]) => (value == null || IDENTITY_KEYS.includes(key) ? [] : key));
}

/** The fence would keep this config from the operator. */
export function hasSettings(config: EksConfig): boolean {
  return settingKeys(config).length > 0;
}

export function withoutSettings(config: EksConfig): EksConfig {
  const filled = settingKeys(config);
  return filled.length > 0 ? { ...config, ...Object.fromEntries(filled.map((key) => [key, null])) } : config;
}

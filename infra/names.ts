import { functionRoleName as roleName, type Hub } from '../lib/clients/aws/write-names.ts';

export type { Hub };

/** IAM trusts the organization, if one is given, and else the accounts. */
export interface MemberAccounts {
  accounts: string[];
  organizationId: string | undefined;
}

export const HUB_DESCRIPTION = 'Stops Rancher from undoing changes made to EKS clusters in AWS.';
export const DEFAULT_NAME = 'drift-sync';
/** Short enough for IAM role names. Parameter Store reserves names that start with `aws` or `ssm`. */
export const NAME_PATTERN = /^(?!aws|ssm)[a-z][a-z0-9-]{0,31}$/;
export const ACCOUNT_PATTERN = /^\d{12}$/;
export const ORGANIZATION_PATTERN = /^o-[a-z0-9]{10,32}$/;
export const REGION_PATTERN = /^[a-z]{2,4}(-[a-z]+)+-\d+$/;

export const FUNCTIONS = ['sweep', 'route', 'reconcile'] as const;
export type FunctionName = (typeof FUNCTIONS)[number];
/** `deliver` is deployed only with a target, and `apply` with `applyEdits`. The viewer and the operator share `command`. */
export const BUNDLES = [...FUNCTIONS, 'deliver', 'apply', 'command'] as const;
export type BundleName = (typeof BUNDLES)[number];
/** The functions with a role of their own. The operator's has the worker's. */
export type RoleName = Exclude<BundleName, 'command'> | 'viewer';

// The hub and its members are deployed separately, and find each other by the names below. Never change them.

export const functionRoleName: (hub: Hub, name: RoleName) => string = roleName;

export function readerRoleName(hub: Hub): string {
  return `${hub.name}-reader`;
}

export function externalId(hub: Hub): string {
  return `${hub.name}-${hub.account}-${hub.region}`;
}

export function busName(hub: Hub): string {
  return `${hub.name}-members`;
}

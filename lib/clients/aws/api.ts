import type { Answer } from '../../core/model/gate-memory.ts';
import type { ApplyEdits, EksWrite } from '../../core/model/gate.ts';
import type { EksAddon, EksCluster, EksGroup, EksUpdate, TemplateVersion } from '../../core/model/types.ts';

/** The reads that we make in one account and region. Undefined means that AWS said "not found", never that a call failed. */
export interface AwsApi {
  describeCluster(name: string): Promise<EksCluster | undefined>;
  listNodegroups(name: string): Promise<string[]>;
  describeNodegroup(name: string, nodeGroup: string): Promise<EksGroup | undefined>;
  listUpdates(name: string, nodeGroup: string | undefined): Promise<string[]>;
  describeUpdate(name: string, nodeGroup: string | undefined, id: string): Promise<EksUpdate>;
  describeEbsAddon(name: string): Promise<EksAddon | undefined>;
  /** A version's contents never change, so they may come from a cache unless `recheck` is set. */
  describeTemplateVersion(id: string, version: number, recheck: boolean): Promise<TemplateVersion | undefined>;
}

/** Stands for the account of our own credentials. */
export const OWN_ACCOUNT = 'own';

/** AWS limits reads by account and region. `account` is a key of `AwsAccess`. */
export interface Place {
  account: string;
  region: string;
}

/** The key of an account that a person has named is "profile NAME" or "role ARN", as a profile shows no id. */
export function isNamed(account: string): boolean {
  return /^(profile|role) /.test(account);
}

export function accountName(account: string): string {
  if (isNamed(account)) return `the ${account}`;
  return account === OWN_ACCOUNT ? 'our own account' : `account ${account}`;
}

export function placeName({ account, region }: Place): string {
  if (isNamed(account)) return `${region} with the ${account}`;
  return account === OWN_ACCOUNT ? region : `${region} of account ${account}`;
}

/** One reconcile's share of the read budget. */
export interface Allowance {
  /** Reads are so scarce that each one delays the protection of another cluster. */
  readonly isScarce: boolean;
  /** Comes before each set of reads. Throws DeferredError if the budget has no room for them. */
  reserve(place: Place, reads: number): Promise<void>;
  /** Waits until the next read is due. */
  take(place: Place): Promise<void>;
  /** AWS has throttled a read. */
  throttled(place: Place): Promise<void>;
}

export interface AwsAccess {
  /** Where clusters may be: `OWN_ACCOUNT`, and the ids of member accounts or the keys of named ones. */
  accounts: string[];
  /** There is no stack: they are those that a person has named, or else their own. */
  personal?: boolean;
  api(account: string, region: string, allowance?: Allowance): AwsApi;
}

export interface WriteRequest extends EksWrite {
  place: Place;
  /** After this time, our read of AWS is too old, and the call is not made. */
  notAfter: number;
}

/** The one way to change anything in EKS. */
export interface EksWriter {
  may: ApplyEdits;
  /** Makes the call at most once. Never throws. */
  send(request: WriteRequest): Promise<Answer>;
}

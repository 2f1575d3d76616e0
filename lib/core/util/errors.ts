/** Input that a person must correct. The message names the cause and what to do. */
export class UsageError extends Error {
  override readonly name: string = 'UsageError';
}

/** A stored row does not have the shape of its kind. */
export class DamagedRecordError extends UsageError {
  override readonly name: string = 'DamagedRecordError';
  /** What is wrong with it, without any value. */
  readonly fault: string;

  constructor({ pk, sk }: { pk: string; sk: string }, cause: string) {
    super(
      `The record ${pk}/${sk} is damaged: ${cause}. It was left as it is. Restore it, or delete it to start afresh.`,
    );
    this.fault = cause;
  }
}

/** The causes that a person can fix. Where several apply, the first in this list is reported. */
const ERROR_REASONS = [
  'aws-no-credentials',
  'aws-role-refused',
  'aws-denied',
  'aws-throttled',
  'aws-unreachable',
  'rancher-no-credential',
  'rancher-untrusted',
  'rancher-unauthorized',
  'rancher-forbidden',
] as const;
export type ErrorReason = (typeof ERROR_REASONS)[number];

interface OutsideOptions {
  retryable: boolean;
  reason?: ErrorReason;
  cause?: unknown;
}

/** A call to an outside system failed. A `retryable` error is retried, and reported only if it lasts. */
export class OutsideError extends Error {
  readonly retryable: boolean;
  readonly reason: ErrorReason | undefined;
  /** Names what has failed, if other clusters depend on it too: "account 111122223333". */
  readonly sharedBy: string | undefined;

  constructor(message: string, options: OutsideOptions & { sharedBy?: string }) {
    super(message, { cause: options.cause });
    this.retryable = options.retryable;
    this.reason = options.reason;
    this.sharedBy = options.sharedBy;
  }
}

export const RANCHER = 'Rancher';

/** Rancher failed a request. `refused` means that it certainly stored nothing; a time-out leaves that open. */
export class RancherError extends OutsideError {
  override readonly name: string = 'RancherError';
  readonly refused: boolean;

  constructor(message: string, options: OutsideOptions & { refused: boolean }) {
    super(message, { ...options, sharedBy: RANCHER });
    this.refused = options.refused;
  }
}

/** The server lists only `local`: it is a downstream cluster's own, or Rancher manages no cluster yet. */
export class OnlyLocalError extends RancherError {}

/** 410 Gone: a list's next page, or the version from which to watch, has expired. */
export class ExpiredError extends RancherError {}

/** The Cluster changed between our read and our patch. */
export class RancherConflictError extends RancherError {
  override readonly name: string = 'RancherConflictError';

  constructor(message: string, cause?: unknown) {
    super(message, { retryable: true, refused: true, cause });
  }
}

export class AwsReadError extends OutsideError {
  override readonly name: string = 'AwsReadError';
}

/** AWS has throttled a read each time that it was tried. */
export class ThrottledError extends AwsReadError {
  override readonly name: string = 'ThrottledError';
}

/** The read budget has no room for this reconcile just now. `need` is what it has to book the next time. */
export class DeferredError extends OutsideError {
  override readonly name: string = 'DeferredError';
  readonly need: { place: { account: string; region: string }; reads: number };
  /** The reconcile had made some of its reads. */
  readonly begun: boolean;

  constructor(where: string, need: DeferredError['need'], begun: boolean) {
    super(`AWS allows too few reads in ${where}, and more urgent clusters go first.`, {
      retryable: true,
      sharedBy: where,
    });
    this.need = need;
    this.begun = begun;
  }
}

/** No account that we can read holds the EKS cluster that a Rancher Cluster names. */
export class UnknownAccountError extends OutsideError {
  override readonly name: string = 'UnknownAccountError';

  constructor(message: string, sharedBy?: string, reason?: ErrorReason) {
    super(message, { retryable: false, sharedBy, reason });
  }
}

/** A Cluster or an AWS reply does not have the shape that its API promises. */
export class MalformedError extends OutsideError {
  override readonly name: string = 'MalformedError';

  constructor(message: string) {
    super(message, { retryable: false });
  }
}

/** Someone else wrote a stored record between our read and our write. */
export class StoreConflictError extends OutsideError {
  override readonly name: string = 'StoreConflictError';

  constructor(message: string) {
    super(message, { retryable: true });
  }
}

export function reasonOf(...errors: unknown[]): ErrorReason | undefined {
  return ERROR_REASONS.find((reason) => errors.some((one) => one instanceof OutsideError && one.reason === reason));
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The table cannot hold a row of this size. Nothing was written. */
export class RecordTooLargeError extends OutsideError {
  override readonly name: string = 'RecordTooLargeError';

  constructor(message: string) {
    super(message, { retryable: false });
  }
}

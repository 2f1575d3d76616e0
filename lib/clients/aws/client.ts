/** What every SDK client shares: connections, time-outs, and error messages. */
import { Agent as HttpAgent } from 'node:http';
import { defaultProvider, type DefaultProviderInit } from '@aws-sdk/credential-provider-node';
import { messageOf, OutsideError, type ErrorReason } from '../../core/util/errors.ts';
import { oneLine } from '../../core/util/text.ts';
import { ProxyAwareAgent } from '../proxy/agent.ts';

/** A batch makes 70 or more calls at once, and one that waits for a socket uses up its time-out. */
const POOL = { keepAlive: true, maxSockets: 128 };

/** Just below `connectionTimeout`. */
export const PROXY_TIMEOUT = 2900;

const requestHandler = {
  connectionTimeout: 3000,
  // This ends with the reply's headers; a body that stalls is left to the socket's time-out.
  requestTimeout: 5000,
  throwOnRequestTimeout: true,
  socketTimeout: 5000,
  // Each account has clients of its own, which would each open their own connections to the same hosts.
  httpAgent: new HttpAgent(POOL),
  httpsAgent: new ProxyAwareAgent(POOL, PROXY_TIMEOUT),
};

/** For each credential provider. Without it, the calls to IAM Identity Center would go around the proxy. */
export const PROVIDER_DEFAULTS = { clientConfig: { requestHandler } };

export const CLIENT_DEFAULTS = {
  maxAttempts: 3,
  // Otherwise the SDK sorts and binds its middleware again for each call.
  cacheMiddleware: true,
  requestHandler,
  // Unlike `credentials`, this leaves each client its own chain, which sees its `profile` and region.
  credentialDefaultProvider: (client?: DefaultProviderInit): ReturnType<typeof defaultProvider> =>
    defaultProvider({ ...client, ...PROVIDER_DEFAULTS }),
};

const THROTTLED = /Throttl|TooManyRequests|RequestLimitExceeded|ThroughputExceeded/;
/** These come with a 4xx too, but go away by themselves. */
const EXPIRED = /ExpiredToken|RequestExpired/;

const NO_CREDENTIALS = /ProviderError|ExpiredToken|UnrecognizedClient|InvalidClientTokenId|InvalidSignature/;
const DENIED = /AccessDenied|UnauthorizedOperation/;
const UNREACHABLE = new Set(['ENOTFOUND', 'EAI_AGAIN', 'ECONNREFUSED', 'ECONNRESET']);

/** `message` is AWS's. Only it tells a role that was refused from a call that was. */
function reasonFor(name: string, code: string, message: string): ErrorReason | undefined {
  if (NO_CREDENTIALS.test(name)) return 'aws-no-credentials';
  if (DENIED.test(name)) return message.includes('sts:AssumeRole') ? 'aws-role-refused' : 'aws-denied';
  return name === 'TimeoutError' || UNREACHABLE.has(code) ? 'aws-unreachable' : undefined;
}

/** Explains an error that the SDK gave up on. */
export function diagnose(cause: unknown): { detail: string; retryable: boolean; reason?: ErrorReason; status: number } {
  const {
    name = '',
    code = '',
    $metadata,
  } = cause as {
    name?: string;
    code?: string;
    $metadata?: { httpStatusCode?: number; clockSkewCorrected?: boolean };
  };
  const status = $metadata?.httpStatusCode ?? 0;
  const message = messageOf(cause);
  const throttled = status === 429 || THROTTLED.test(name);
  const isTemporary = throttled || EXPIRED.test(name) || !!$metadata?.clockSkewCorrected;
  const refused = status >= 400 && status < 500 && ![404, 408].includes(status) && !isTemporary;
  // The parser's own message would quote the reply.
  const unreadable = message.includes('Deserialization error');
  return {
    detail: unreadable ? `HTTP ${status}, with a reply that is not from AWS` : `${name}: ${oneLine(message)}`,
    retryable: !refused && name !== 'CredentialsProviderError',
    reason: throttled ? 'aws-throttled' : reasonFor(name, code, message),
    status,
  };
}

const WAKING = ['ResourceNotReadyException', 'CodeArtifactUserPendingException', 'ENINotReadyException'];

/**
 * Lambda deactivates a function that has been idle for weeks. The next invocation wakes it, and until it is ready each
 * one fails without running it.
 */
export function isWaking(error: unknown): boolean {
  return WAKING.includes((error as Error).name);
}

/** The error for a failed call to one of the deployment's own resources. `action` completes "Cannot ...". */
export function awsFault(action: string, cause: unknown, sharedBy?: string): OutsideError {
  const { detail, retryable, reason } = diagnose(cause);
  return new OutsideError(`Cannot ${action}: ${detail}`, { retryable, reason, cause, sharedBy });
}

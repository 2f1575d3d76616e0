import { z } from 'zod';
import { ExpiredError, messageOf, RancherConflictError, RancherError, OnlyLocalError } from '../../core/util/errors.ts';
import { clip, plain } from '../../core/util/text.ts';
import { PROXY_FAILED } from '../proxy/choose.ts';
import type { RancherAccess } from './access.ts';

export interface HttpReply {
  status: number;
  text: string;
  /** Undefined unless `text` is JSON. */
  json: unknown;
}

/** A request, as far as a message needs it. */
export interface Attempt {
  /** Completes "Cannot ...". */
  action: string;
  access: Pick<RancherAccess, 'server' | 'credential' | 'caPlace' | 'ifDownstream'>;
}

const ADMISSION_DENIAL = /AdmissionPolicy '.*' .*denied request|admission webhook ".*" denied the request/;
/** All that the API server says of a JSON Patch that does not fit, which it checks before the resourceVersion. */
const PATCH_MISFIT = /rejected our request due to an error in our request/;
/** Failures that come as a 5xx, but before the request has reached storage. */
const NEVER_STORED = /unable to create impersonator account|failed to find Session|failed calling webhook/;
const UNKNOWN_TYPE = /unknown schema type/i;
/** Where a server starts to quote an object, as JSON or as a Go value. It may hold `userData`. */
const QUOTED_OBJECT = /(\{\s*\\*"|map\[).*/s;

const UNTRUSTED = /CERT|UNABLE_TO_VERIFY|INVALID_CA/;
const NEVER_SENT = new Set(['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN']);

const ADVICE: Record<RancherAccess['credential'], { 401: string; 403: string }> = {
  'api-token': {
    401: 'The API token is wrong, expired, deleted or scoped to another cluster. Create one with no scope and store it.',
    403: "Give the token's user the GlobalRole in manifests/global-role.yaml.",
  },
  'service-account': {
    401: "The ServiceAccount token is wrong or expired, or the URL is not that of the management cluster's API server.",
    403: 'Apply manifests/rbac.yaml and manifests/service-account.yaml to the management cluster.',
  },
  iam: {
    401: 'Give our IAM role an access entry on the management cluster, with the Kubernetes group "drift-sync".',
    403: 'Apply manifests/rbac.yaml, and name the Kubernetes group "drift-sync" in the access entry of our IAM role.',
  },
  kubeconfig: {
    401: "The kubeconfig's credential is wrong or expired. Log in again, or download a new kubeconfig.",
    403: "Give the kubeconfig's user the rights in manifests/global-role.yaml.",
  },
};

const withMessage = z.object({ message: z.string() });
const withCode = z.object({ code: z.string() });

function isHtml(reply: HttpReply): boolean {
  return reply.text.trimStart().startsWith('<');
}

function quote(text: string): string {
  return plain(clip(text.replace(QUOTED_OBJECT, '[object left out]').trim(), 1000));
}

function serverSays(reply: HttpReply): string {
  if (isHtml(reply)) return 'an HTML page';
  return quote(withMessage.safeParse(reply.json).data?.message ?? reply.text) || 'no text';
}

/** What an admission policy or webhook said in refusing the request. Its status may be any, also 403. */
export function admissionDenial(reply: HttpReply): string | undefined {
  const said = reply.status >= 400 ? serverSays(reply) : '';
  return ADMISSION_DENIAL.test(said) ? said : undefined;
}

/** The error for a reply whose status is not a success. */
export function replyFault({ action, access }: Attempt, reply: HttpReply): RancherError {
  const { status } = reply;
  const said = serverSays(reply);
  const message = `Cannot ${action}: Rancher answered ${status} (${said}).`;
  const permanent = { retryable: false, refused: true };

  if (admissionDenial(reply)) return new RancherError(message, permanent);
  if (status === 401 || status === 403) {
    const reason = status === 401 ? 'rancher-unauthorized' : 'rancher-forbidden';
    return new RancherError(`${message} ${ADVICE[access.credential][status]}`, { ...permanent, reason });
  }
  if (status === 409 || (status === 422 && PATCH_MISFIT.test(said))) return new RancherConflictError(message);
  if (status === 404 || UNKNOWN_TYPE.test(said)) {
    const advice = `Rancher may be starting. If this lasts, check that ${access.server} is its management cluster.`;
    const text = [message, advice, access.ifDownstream].filter(Boolean).join(' ');
    return new RancherError(text, { retryable: true, refused: true });
  }
  if (status >= 500 || status === 408 || isHtml(reply)) {
    return new RancherError(message, { retryable: true, refused: NEVER_STORED.test(said) });
  }
  if (status === 410) return new ExpiredError(message, { retryable: true, refused: true });
  return new RancherError(message, { retryable: status === 429, refused: status >= 400 });
}

/** The error for a success that is not what the API promises, such as a proxy's login page. */
export function shapeFault({ action, access }: Attempt, reply: HttpReply): RancherError {
  const got = isHtml(reply) ? 'an HTML page' : reply.json === undefined ? 'text that is not JSON' : 'unexpected JSON';
  return new RancherError(
    `Cannot ${action}: ${access.server} answered with ${got}. If this lasts, check the URL and any proxy in between.`,
    { retryable: true, refused: false },
  );
}

/** Rancher's agent gives each downstream cluster the Cluster type too, with one object that stands for itself. */
export function downstreamFault({ server, ifDownstream }: Attempt['access']): RancherError {
  const message =
    `Cannot list clusters: ${server} lists only "local", as a downstream cluster's own server does. ` +
    `Unless Rancher manages no cluster yet, this is not its management cluster. ${ifDownstream}`;
  return new OnlyLocalError(message, { retryable: false, refused: true });
}

/** The error for a request that got no whole reply. */
export function networkFault({ action, access }: Attempt, cause: unknown): RancherError {
  const code = withCode.safeParse(cause).data?.code ?? '';
  if (code === PROXY_FAILED) {
    const reason = messageOf(cause).replace(/^request to \S+ failed, reason: /, '');
    return new RancherError(`Cannot ${action}: ${quote(reason)}.`, { retryable: true, refused: true, cause });
  }
  if (!UNTRUSTED.test(code)) {
    const message = `Cannot ${action}: the connection to ${access.server} failed (${code || quote(messageOf(cause))}).`;
    return new RancherError(message, { retryable: true, refused: NEVER_SENT.has(code), cause });
  }
  const advice =
    code === 'ERR_TLS_CERT_ALTNAME_INVALID'
      ? 'Use the host name that the certificate was issued for.'
      : code === 'CERT_HAS_EXPIRED'
        ? 'Renew it.'
        : access.caPlace
          ? `If a private CA signed it, give that CA's certificate ${access.caPlace}.`
          : 'Check for a proxy that intercepts TLS.';
  const message = `Cannot ${action}: the certificate of ${access.server} is not trusted (${code}). ${advice}`;
  return new RancherError(message, { retryable: false, refused: true, reason: 'rancher-untrusted', cause });
}

export function timeoutFault({ action, access }: Attempt, milliseconds: number): RancherError {
  const message = `Cannot ${action}: ${access.server} did not answer within ${milliseconds / 1000} s.`;
  return new RancherError(message, { retryable: true, refused: false });
}

/** The error for a credential that could not be had, as when a kubeconfig's exec plugin fails. */
export function credentialFault({ action, access }: Attempt, error: unknown): RancherError {
  // A parser's error would quote what the plugin printed.
  const reason = error instanceof SyntaxError ? 'the exec plugin did not print JSON' : quote(messageOf(error));
  const message = `Cannot ${action}: there is no credential for ${access.server} (${reason}).`;
  return new RancherError(message, {
    retryable: access.credential === 'iam',
    refused: true,
    reason: 'rancher-no-credential',
  });
}

/** One request to Rancher's management cluster, and the ways to read its reply. */
import { Agent as HttpAgent } from 'node:http';
import { Agent as HttpsAgent } from 'node:https';
import { HttpMethod, RequestContext } from '@kubernetes/client-node';
import fetch, { type RequestInit, type Response } from 'node-fetch';
import { z } from 'zod';
import { plain, parseJson } from '../../core/util/text.ts';
import { ProxyAwareAgent } from '../proxy/agent.ts';
import type { RancherAccess } from './access.ts';
import {
  credentialFault,
  networkFault,
  timeoutFault,
  admissionDenial,
  replyFault,
  shapeFault,
  type Attempt,
  type HttpReply,
} from './faults.ts';

/** Below the 60 s after which load balancers commonly drop an idle connection. */
const KEEP_ALIVE = { keepAlive: true, timeout: 50_000 };

export const MANAGEMENT = '/apis/management.cattle.io/v3';

export const anyObject = z.looseObject({ metadata: z.looseObject({ name: z.string() }) });
const notFound = z.object({ reason: z.literal('NotFound'), details: z.object({ name: z.string() }) });

export interface RancherResponse {
  status: number;
  /** The message of the admission policy or webhook that refused the request. */
  denial: string | undefined;
  /** The server says that the object of this name does not exist. A 404 alone may come from a Rancher that is starting. */
  lacks(name: string): boolean;
  /** The body of a success; any other reply is thrown. */
  read<T>(schema: z.ZodType<T>): T;
}

/**
 * A GET, or with a body a PATCH: a JSON Patch for a list, and else a merge patch. Only the acceptance test sends a PUT.
 * `action` completes "Cannot ...".
 */
export type RancherCall = (action: string, url: string, body?: object, method?: 'PUT') => Promise<RancherResponse>;

export function named(id: string): z.ZodType {
  return z.unknown().refine((object) => anyObject.safeParse(object).data?.metadata.name === id);
}

function responseOf(attempt: Attempt, status: number, text: string): RancherResponse {
  const reply = { status, text, json: parseJson(text) };
  return {
    status,
    denial: admissionDenial(reply),
    lacks: (name) => status === 404 && notFound.safeParse(reply.json).data?.details.name === name,
    read(schema) {
      if (status >= 300) throw replyFault(attempt, reply);
      const parsed = schema.safeParse(reply.json);
      if (!parsed.success) throw shapeFault(attempt, reply);
      return parsed.data;
    },
  };
}

/** A proxy's error page may echo the request's headers. */
function withoutToken(text: string, request: RequestContext): string {
  const secret = request.getHeaders().Authorization?.split(/[ :]/).at(-1) ?? '';
  return secret.length < 8 ? text : text.replaceAll(secret, '[token]');
}

function send(request: RequestContext, options: RequestInit): Promise<Response> {
  const [method, headers, agent] = [request.getHttpMethod(), request.getHeaders(), request.getAgent()];
  return fetch(request.getUrl(), { method, headers, agent, ...options });
}

async function* linesOf(body: NodeJS.ReadableStream): AsyncGenerator<string> {
  let rest = '';
  for await (const chunk of body.setEncoding('utf8')) {
    const lines = `${rest}${String(chunk)}`.split('\n');
    rest = lines.pop() ?? '';
    yield* lines;
  }
}

export interface Connection {
  /** Gives a response of any status, and throws only when there is none. */
  call: RancherCall;
  /** A GET with no time-out. Yields each whole line of a success as it comes, until `signal` aborts. */
  stream: (action: string, url: string, signal: AbortSignal) => AsyncGenerator<string>;
}

export function connection(access: RancherAccess, timeout: number): Connection {
  let kept: { agent: HttpAgent; certificate: string } | undefined;

  /** The client makes a new agent, and so a new connection, for each request. */
  function keepAlive(request: RequestContext): void {
    const fresh = request.getAgent();
    const options = fresh instanceof HttpsAgent ? fresh.options : undefined;
    // An exec plugin may have renewed the client certificate.
    const certificate = String(options?.cert);
    if (kept?.certificate !== certificate) {
      kept = {
        certificate,
        agent: options ? new ProxyAwareAgent({ ...options, ...KEEP_ALIVE }, timeout * 0.9) : new HttpAgent(KEEP_ALIVE),
      };
    }
    request.setAgent(kept.agent);
  }

  async function authenticate(request: RequestContext): Promise<void> {
    const config = await access.kubeConfig();
    await config.applySecurityAuthentication(request);
    // As in kubectl, a kubeconfig's `proxy-url` goes before HTTPS_PROXY.
    if (!config.getCurrentCluster()?.proxyUrl) keepAlive(request);
  }

  async function prepare(attempt: Attempt, url: string, method: keyof typeof HttpMethod): Promise<RequestContext> {
    const request = new RequestContext(url, HttpMethod[method]);
    request.setHeaderParam('Accept', 'application/json');
    request.setHeaderParam('User-Agent', 'drift-sync');
    await authenticate(request).catch((error: unknown) => {
      throw credentialFault(attempt, error);
    });
    return request;
  }

  const call: RancherCall = async (action, url, sent, method) => {
    const attempt = { action: plain(action), access };
    const request = await prepare(attempt, url, method ?? (sent ? 'PATCH' : 'GET'));
    if (sent) {
      const type = method ? 'json' : `${Array.isArray(sent) ? 'json' : 'merge'}-patch+json`;
      request.setHeaderParam('Content-Type', `application/${type}`);
    }
    const signal = AbortSignal.timeout(timeout);
    try {
      const reply = await send(request, { signal, body: sent && JSON.stringify(sent) });
      const received = await reply.text();
      return responseOf(attempt, reply.status, reply.ok ? received : withoutToken(received, request));
    } catch (error) {
      throw signal.aborted ? timeoutFault(attempt, timeout) : networkFault(attempt, error);
    }
  };

  async function* stream(action: string, url: string, signal: AbortSignal): AsyncGenerator<string> {
    const attempt = { action, access };
    const request = await prepare(attempt, url, 'GET');
    const done = new AbortController();
    let failure: HttpReply | undefined;
    try {
      // A proxy that compresses would hold lines back.
      const reply = await send(request, { signal: AbortSignal.any([signal, done.signal]), compress: false });
      if (reply.ok) return yield* linesOf(reply.body);
      const text = withoutToken(await reply.text(), request);
      failure = { status: reply.status, text, json: parseJson(text) };
    } catch (error) {
      if (signal.aborted) return;
      throw networkFault(attempt, error);
    } finally {
      done.abort();
    }
    throw replyFault(attempt, failure);
  }

  return { call, stream };
}

/** A call that must not be made twice, and what its failure proves. */
import { Agent as HttpAgent } from 'node:http';
import type { Answer } from '../../core/model/gate-memory.ts';
import type { Clock } from '../../core/util/clock.ts';
import { messageOf } from '../../core/util/errors.ts';
import { clip } from '../../core/util/text.ts';
import { ProxyAwareAgent } from '../proxy/agent.ts';
import { PROXY_FAILED } from '../proxy/choose.ts';
import { CLIENT_DEFAULTS, diagnose, isWaking, PROXY_TIMEOUT } from './client.ts';

const MOST_WORDS = 400;
const TIME_OUT = 10_000;
/** In EKS and in Lambda. */
const BUSY = ['ResourceInUseException', 'ResourceConflictException'];
const NOT_CONNECTED = /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|did not establish a connection/;

export const ONCE = {
  ...CLIENT_DEFAULTS,
  maxAttempts: 1,
  // Each command has a middleware of its own.
  cacheMiddleware: false,
  requestHandler: {
    ...CLIENT_DEFAULTS.requestHandler,
    requestTimeout: TIME_OUT,
    socketTimeout: TIME_OUT,
    // A kept connection may have died meanwhile, and its failure would leave the call in doubt.
    httpAgent: new HttpAgent({ keepAlive: false }),
    httpsAgent: new ProxyAwareAgent({ keepAlive: false }, PROXY_TIMEOUT),
  },
};

export function refused(words: string, retryable: boolean): Answer {
  return { is: 'refused', words: clip(words, MOST_WORDS), retryable };
}

export function unanswered(words: string): Answer {
  return { is: 'unanswered', words: clip(words, MOST_WORDS) };
}

class TooLateError extends Error {}

function answerTo(error: unknown, left: boolean, prefix: string): Answer {
  if (error instanceof TooLateError) return refused('The call was not made, as our read of AWS had grown old', true);
  const { name, code } = error as NodeJS.ErrnoException;
  const { detail, retryable, status } = diagnose(error);
  const words = prefix + detail;
  if (!left) return refused(words, retryable);
  if (isWaking(error)) return refused(words, true);
  if (status === 0 && (code === PROXY_FAILED || NOT_CONNECTED.test(`${code} ${messageOf(error)}`)))
    return refused(`${prefix}No connection: ${messageOf(error) || code}`, true);
  if (status < 400 || status >= 500 || status === 408)
    return unanswered(name === 'AbortError' ? `${prefix}No answer came in time` : words);
  return refused(words, BUSY.includes(name) || (retryable && status !== 404));
}

type Middleware = <Args, Result>(next: (args: Args) => Promise<Result>) => (args: Args) => Promise<Result>;

interface Command {
  middlewareStack: { add(middleware: Middleware, options: { step: 'deserialize' }): void };
}

/**
 * `send` passes its command through `guarded`, and sends it with a client that has the settings `ONCE`.
 * `prefix` goes before an error's message.
 */
export async function sendOnce(
  { clock, notAfter, prefix = '' }: { clock: Clock; notAfter: number; prefix?: string },
  send: (guarded: <Given extends Command>(command: Given) => Given) => Promise<Answer>,
): Promise<Answer> {
  let left = false;
  const lastCheck: Middleware = (next) => async (args) => {
    if (clock.now() > notAfter) throw new TooLateError();
    left = true;
    return next(args);
  };
  try {
    return await send((command) => {
      // This step runs after the request has been signed, so after any wait for credentials.
      command.middlewareStack.add(lastCheck, { step: 'deserialize' });
      return command;
    });
  } catch (error) {
    return answerTo(error, left, prefix);
  }
}

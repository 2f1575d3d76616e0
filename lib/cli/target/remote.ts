/** Runs operations inside a stack, through the function that the caller's IAM policy lets them invoke. */
import { gunzipSync } from 'node:zlib';
import {
  InvokeCommand,
  LambdaClient,
  ResourceNotFoundException,
  type InvokeCommandOutput,
} from '@aws-sdk/client-lambda';
import { proveCaller } from '../../clients/aws/caller-proof.ts';
import { CLIENT_DEFAULTS, diagnose, isWaking } from '../../clients/aws/client.ts';
import { onlyReads, type Operation, type Perform, type ResultOf } from '../../commands/operations.ts';
import { withStop } from '../../commands/results/note.ts';
import type { Envelope, Reply } from '../../commands/serve.ts';
import { functionOf, COMMAND_SECONDS, type Access, type Settings } from '../../core/settings.ts';
import { withBackOff } from '../../core/util/back-off.ts';
import { systemClock, type Clock } from '../../core/util/clock.ts';
import { OutsideError, UsageError } from '../../core/util/errors.ts';
import { warn } from '../output.ts';

const WAKE_MINUTES = 10;
const WAKE_POLL = 5000;

function onceAwake<Result>(name: string, clock: Clock, invoke: () => Promise<Result>): Promise<Result> {
  return withBackOff(clock, invoke, (WAKE_MINUTES * 60_000) / WAKE_POLL, (error, attempt) => {
    if (!isWaking(error)) return undefined;
    if (attempt === 1) warn(`Lambda is waking the idle function ${name}. Waiting up to ${WAKE_MINUTES} minutes.`);
    return WAKE_POLL;
  });
}

export function remotePerformer(settings: Settings, access: Access, clock = systemClock): Perform {
  const config = { ...CLIENT_DEFAULTS, region: settings.region };
  const { name: FunctionName, target } = functionOf(settings, access);
  return async <Name extends Operation>(name: Name, request: object): Promise<ResultOf<Name>> => {
    const writes = !onlyReads(name, request);
    const timeout = 1000 * (COMMAND_SECONDS + 10);
    const requestHandler = { ...CLIENT_DEFAULTS.requestHandler, requestTimeout: timeout, socketTimeout: timeout };
    // A write is never retried: if it got no answer, it may have been done.
    const client = new LambdaClient({ ...config, requestHandler, maxAttempts: writes ? 1 : 3 });
    const failure = (cause: string, retryable: boolean, unsure: boolean): OutsideError => {
      const doubt = writes && unsure ? ' It may still have been done: check with `drift-sync status`.' : '';
      return new OutsideError(`The function ${FunctionName} failed: ${withStop(cause)}${doubt}`, {
        retryable,
      });
    };

    const body = JSON.stringify({ name, request });
    const proof = access === 'operator' ? await proveCaller({ target, body }, config) : undefined;
    const input = { FunctionName, Payload: JSON.stringify({ body, proof } satisfies Envelope) };
    const invoke = (): Promise<InvokeCommandOutput> => client.send(new InvokeCommand(input));
    const { Payload, FunctionError } = await onceAwake(FunctionName, clock, invoke).catch((error: unknown) => {
      const { detail, retryable, status } = diagnose(error);
      if (isWaking(error)) throw failure(`it is still not ready, and nothing was done. ${detail}`, true, false);
      if (error instanceof ResourceNotFoundException)
        throw new UsageError(`The stack has no function ${FunctionName}. Deploy this release.`);
      if (status === 403 && !retryable) {
        const advice = `You need the stack's ${access} policy, or --local to run the command with your own access.`;
        throw new UsageError(`Cannot invoke ${FunctionName}: ${withStop(detail)} ${advice}`);
      }
      throw failure(detail, retryable, status < 400 || status >= 500);
    });
    const text = Payload?.transformToString() ?? '';
    if (FunctionError || !text.startsWith('{')) throw failure(text.slice(0, 300) || 'it gave no reply', true, true);
    const reply = JSON.parse(text) as Reply;
    if ('error' in reply) {
      const { error, reason } = reply;
      throw reason ? new OutsideError(error, { retryable: false, reason }) : new UsageError(error);
    }
    return JSON.parse(gunzipSync(Buffer.from(reply.result, 'base64')).toString()) as ResultOf<Name>;
  };
}

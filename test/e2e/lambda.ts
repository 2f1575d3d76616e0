import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';

export interface Invocation {
  result?: any;
  error?: string;
  seconds: number;
  cpuSeconds: number;
  /** The process's largest resident size so far. */
  peakMegabytes: number;
}

export interface LambdaOptions {
  bundle: string;
  environment: Record<string, string>;
  memory: number;
  timeout: number;
}

export type Lambda = Awaited<ReturnType<typeof startLambda>>;

/** The environment that sends every AWS call to `url`. The access key tells the server who is calling. */
export function loopbackAws(url: string, region: string, accessKey: string) {
  return {
    AWS_ENDPOINT_URL: url,
    AWS_REGION: region,
    AWS_ACCESS_KEY_ID: accessKey,
    AWS_SECRET_ACCESS_KEY: 'testing',
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_CONFIG_FILE: '/dev/null',
    AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
  };
}

export function sqsEvent(queueArn: string, messages: { messageId: string; body: string }[]) {
  return { Records: messages.map((message) => ({ ...message, eventSource: 'aws:sqs', eventSourceARN: queueArn })) };
}

/** Runs a bundle in a process of its own, one invocation at a time, with a heap that fits its memory size. */
export async function startLambda({ bundle, environment, memory, timeout }: LambdaOptions) {
  const child = fork(join(import.meta.dirname, 'lambda-runtime.mjs'), [bundle], {
    env: environment,
    execArgv: [`--max-semi-space-size=${Math.floor(memory / 20)}`, `--max-old-space-size=${Math.floor(memory * 0.9)}`],
    silent: true,
  });
  let log = '';
  for (const stream of [child.stdout, child.stderr]) stream?.on('data', (chunk) => (log += chunk));
  const ended = new AbortController();
  child.once('close', () => ended.abort());
  const reply = async () => {
    const [message] = await once(child, 'message', { signal: ended.signal }).catch(() => {
      throw new Error(`${bundle} exited:\n${log.slice(-2000)}`);
    });
    // The log comes by other pipes, which are read in the same turn of the event loop at the latest.
    await new Promise(setImmediate);
    return message as Invocation;
  };

  const init = await reply();
  if (init.error) {
    child.kill();
    throw new Error(`${bundle} did not load: ${init.error}`);
  }
  return {
    init,
    log: () => log,
    /** `seconds` is the time-out that the handler is told of. It is not enforced. Its clock is `ahead` milliseconds fast. */
    invoke(event: unknown, seconds = timeout, ahead = 0) {
      child.send({ event, timeout: seconds, ahead });
      return reply();
    },
    stop: () => void child.kill(),
  };
}

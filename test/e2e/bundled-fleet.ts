/** The three bundled handlers at work on a served sandbox, in real time, with several worker processes. */
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { FUNCTIONS, type FunctionName } from '../../infra/names.ts';
import { DEFAULT_SWEEP_CONCURRENCY, SIZES } from '../../infra/sizes.ts';
import { DEFAULT_READS_PER_SECOND } from '../../lib/core/settings.ts';
import type { Sandbox } from '../../lib/sandbox/sandbox.ts';
import { eksError } from '../../lib/sandbox/serve-aws.ts';
import { bundle } from '../../scripts/bundle.ts';
import { startCloud } from '../bench/fleet-cloud.ts';
import { environmentFor } from '../bench/fleet-service.ts';
import { startEventSource } from '../sim/fleet/event-source.ts';
import { ReadLimit } from '../sim/fleet/read-limit.ts';
import type { Scheduler } from '../sim/fleet/scheduler.ts';
import { sqsEvent, startLambda, type Lambda } from './lambda.ts';

const LANES = {
  'drift-sync-sweep.fifo': 'sweep',
  'drift-sync-urgent.fifo': 'urgent',
  'drift-sync-follow-up.fifo': 'followUp',
};

/** `time` must follow the wall clock. `mostWorkers` is what the machine can carry. */
export async function startBundled(
  sandbox: Sandbox,
  time: Scheduler,
  members: string[],
  mostWorkers: number,
  policy = 'source: both',
) {
  const directory = await mkdtemp(join(tmpdir(), 'drift-sync-storm-'));
  await Promise.all(FUNCTIONS.map((name) => bundle(`lambdas/${name}.ts`, join(directory, name))));
  const served = await startCloud(sandbox, policy);
  const environment = environmentFor(served, {
    members:
      members.length > 0
        ? { accountParameters: [JSON.stringify(members)], roleName: 'drift-sync-reader', externalId: 'storm' }
        : undefined,
    readsPerSecond: DEFAULT_READS_PER_SECOND,
    mostReadsPerSecond: DEFAULT_READS_PER_SECOND * DEFAULT_SWEEP_CONCURRENCY,
  });
  const starting: Promise<Lambda>[] = [];
  let stopped = false;
  const start = (name: FunctionName) => {
    starting.push(startLambda({ bundle: join(directory, name, 'index.mjs'), environment, ...SIZES[name] }));
    return starting.at(-1)!;
  };
  /** A process that has been stopped gives no answer. */
  const invoke = (lambda: Lambda, event: unknown) =>
    (stopped ? Promise.reject(new Error('stopped')) : lambda.invoke(event)).catch((error) => ({
      error: String(error),
    }));

  const source = startEventSource(
    time,
    async () => {
      if (stopped) return new Promise(() => undefined);
      const lambda = await start('reconcile');
      return {
        kill: lambda.stop,
        async invoke(queueName, jobs) {
          const queue = Object.keys(LANES).find((name) => LANES[name] === queueName);
          const messages = jobs.map((job, index) => ({ messageId: String(index), body: JSON.stringify(job) }));
          return !(await invoke(lambda, sqsEvent(`arn:aws:sqs:us-west-2:123456789012:${queue}`, messages))).error;
        },
      };
    },
    mostWorkers,
  );

  const eks = new ReadLimit(time.clock.now);
  const alerts = [];
  served.intercept = ({ service, operation, accessKey, input }) => {
    if (service === 'eks' && !eks.admits({ account: accessKey, cluster: input.name, operation }))
      return eksError('TooManyRequestsException', 429, 'Rate exceeded');
    if (operation === 'Publish')
      alerts.push({ at: time.clock.now(), alert: JSON.parse(JSON.parse(input.Message).sqs) });
    for (const { MessageBody, MessageDeduplicationId: key } of operation === 'SendMessageBatch' ? input.Entries : [])
      source.send(LANES[input.QueueUrl.split('/').at(-1)], { ...JSON.parse(MessageBody), key });
    return undefined;
  };

  const [sweeper, router] = await Promise.all([start('sweep'), start('route')]);
  const everyMinute = () => {
    if (stopped) return;
    void invoke(sweeper, {});
    time.after(60_000, everyMinute);
  };
  everyMinute();
  let routed: Promise<unknown> = Promise.resolve();
  return {
    eks,
    alerts,
    counts: source.counts,
    records: () =>
      served
        .items('clusters')
        .map(({ body }) => JSON.parse(body.S ?? gunzipSync(Buffer.from(body.B, 'base64')).toString())),
    onEvent: (event) => void (routed = routed.then(() => invoke(router, event))),
    stop: async () => {
      if (stopped) return;
      stopped = true;
      for (const lambda of await Promise.all(starting)) lambda.stop();
      await served.close();
      await rm(directory, { recursive: true, force: true });
    },
  };
}

/** The bundled sweep and one bundled worker, at work on a served fleet. */
import { join } from 'node:path';
import { SIZES } from '../../infra/sizes.ts';
import { FORMAT } from '../../lib/core/records/records.ts';
import { SETTINGS_VARIABLE, type StoredSettings } from '../../lib/core/settings.ts';
import { bundle } from '../../scripts/bundle.ts';
import { loopbackAws, sqsEvent, startLambda, type Invocation, type Lambda } from '../e2e/lambda.ts';
import type { Cloud } from './fleet-cloud.ts';
import { ACCOUNTS } from './fleet-model.ts';

export type Service = Awaited<ReturnType<typeof startService>>;
export type Sweep = Awaited<ReturnType<Service['sweep']>>;

const [HUB = '', ...MEMBERS] = ACCOUNTS;
const REGION = 'us-west-2';

export function environmentFor({ url }: Cloud, more: Partial<StoredSettings> = {}) {
  const queue = (name: string) => `${url}/${HUB}/drift-sync-${name}.fifo`;
  const settings: StoredSettings = {
    driftSync: 1,
    format: FORMAT,
    name: 'drift-sync',
    stack: 'DriftSync',
    account: HUB,
    region: REGION,
    table: 'drift-sync-state',
    topicArn: `arn:aws:sns:${REGION}:${HUB}:drift-sync-alerts`,
    policyParameter: '/drift-sync/policy',
    queues: { sweep: queue('sweep'), urgent: queue('urgent'), followUp: queue('follow-up') },
    rancher: { secret: 'drift-sync/rancher' },
    rancherPrincipals: [],
    members: { accountParameters: [JSON.stringify(MEMBERS)], roleName: 'drift-sync-reader', externalId: 'bench' },
    historyDays: 90,
    // The budget's row is read as in a stack, but no worker waits for its own pace.
    readsPerSecond: 0,
    mostReadsPerSecond: 250,
    ...more,
  };
  return { ...loopbackAws(url, REGION, HUB), [SETTINGS_VARIABLE]: JSON.stringify(settings) };
}

async function invoke(lambda: Lambda, event: unknown, ahead: number) {
  const invocation = await lambda.invoke(event, undefined, ahead);
  const failure = invocation.error ?? /.*"level":"ERROR".*/.exec(lambda.log())?.[0];
  if (failure) throw new Error(`A handler failed, so no figure would mean anything: ${failure}`);
  return invocation;
}

function total(invocations: Invocation[]) {
  return {
    invocations: invocations.length,
    cpuSeconds: invocations.reduce((sum, { cpuSeconds }) => sum + cpuSeconds, 0),
    peakMegabytes: invocations.at(-1)?.peakMegabytes ?? 0,
  };
}

/** Bundles the handlers into `directory`, so that the figures are never those of an old build. */
export async function startService(cloud: Cloud, directory: string) {
  const start = async (name: 'sweep' | 'reconcile') => {
    await bundle(`lambdas/${name}.ts`, join(directory, name));
    const options = { bundle: join(directory, name, 'index.mjs'), environment: environmentFor(cloud), ...SIZES[name] };
    return { options, lambda: await startLambda(options) };
  };
  const [{ lambda: sweeper }, { lambda: worker, options: workerOptions }] = await Promise.all([
    start('sweep'),
    start('reconcile'),
  ]);
  let ahead = 0;
  const work = ({ queueUrl, messages }: Cloud['batches'][number]) =>
    invoke(worker, sqsEvent(`arn:aws:sqs:${REGION}:${HUB}:${queueUrl.split('/').at(-1)}`, messages), ahead);
  const logged = () => sweeper.log().length + worker.log().length;

  return {
    workerOptions,
    work,
    /** One sweep, and every batch that has been queued by its end. The handlers' clocks are set to `time` first. */
    async sweep(time: number) {
      ahead = time - Date.now();
      cloud.takeTally();
      const [started, loggedBefore] = [performance.now(), logged()];
      const listing = await invoke(sweeper, {}, ahead);
      const calls = { ...cloud.tally.calls };
      const batches: Invocation[] = [];
      for (const batch of cloud.batches.splice(0)) batches.push(await work(batch));
      return {
        ...cloud.takeTally(),
        clusters: listing.result.clusters as number,
        seconds: (performance.now() - started) / 1000,
        logBytes: logged() - loggedBefore,
        sweeper: { ...total([listing]), calls },
        worker: total(batches),
      };
    },
    stop() {
      sweeper.stop();
      worker.stop();
    },
  };
}

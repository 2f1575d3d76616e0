/** A served fleet, with the few calls that only the command and the smaller functions make, and every built function. */
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import type { BundleName } from '../../infra/names.ts';
import { SIZES } from '../../infra/sizes.ts';
import { DELIVERY_VARIABLE } from '../../lib/alerts/delivery/config.ts';
import { applyRoles } from '../../lib/clients/aws/write-names.ts';
import { ACCESS_VARIABLE, SETTINGS_VARIABLE } from '../../lib/core/settings.ts';
import { STARTER_POLICY } from '../../lib/policy/starter.ts';
import { json } from '../../lib/sandbox/serve-aws.ts';
import { serve } from '../../lib/sandbox/serve.ts';
import { ROOT } from '../../scripts/bundle.ts';
import { sqsEvent, startLambda, type Invocation, type Lambda } from '../e2e/lambda.ts';
import { startCloud } from './fleet-cloud.ts';
import { modelFleet } from './fleet-model.ts';
import { environmentFor } from './fleet-service.ts';
import type { BareWork } from './measure.ts';

export type Stack = Awaited<ReturnType<typeof startStack>>;

/** The tag `disputed` gives `resolve` something to settle. */
const POLICY = `${STARTER_POLICY}  - { fields: [tags.disputed], source: rancher, grace: forever }\n`;

function xml(operation: string, content: string) {
  const body = `<${operation}Response><${operation}Result>${content}</${operation}Result></${operation}Response>`;
  return { status: 200, headers: { 'content-type': 'text/xml' }, body };
}

/** Throws if the function failed, as its time would then mean nothing. */
export async function invoke(lambda: Lambda, event: unknown): Promise<Invocation> {
  const invocation = await lambda.invoke(event);
  const { error, result } = invocation;
  const refusal = result?.is === 'refused' ? result.words : result?.error;
  const failure = error ?? refusal ?? /.*"level":"ERROR".*/.exec(lambda.log())?.[0];
  if (failure) throw new Error(`A function failed: ${failure}`);
  return invocation;
}

/** As after the README's install: imports are gated, and the others mirrored. */
export async function startStack(size: number) {
  const sandbox = modelFleet(size);
  for (const { rancher } of sandbox.clusters.values()) rancher.fenced = true;
  const cloud = await startCloud(sandbox, POLICY);
  const common = environmentFor(cloud);
  const settings = JSON.parse(common[SETTINGS_VARIABLE]);
  const { name, account, region } = settings;
  const queues = { incoming: `${cloud.url}/in`, outgoing: `${cloud.url}/out.fifo`, undelivered: `${cloud.url}/dead` };
  const targets = [{ id: 'mail', kind: 'email', minHarm: 'info' }];
  const delivery = { ...settings, queues, targetParameters: [JSON.stringify(targets)] };
  const environment = { ...common, [ACCESS_VARIABLE]: 'operator', [DELIVERY_VARIABLE]: JSON.stringify(delivery) };

  /** The latest of each, and what the command's function has done. */
  const seen = { alert: '', deliveryJob: '', commandEvent: {}, commandCpuSeconds: 0 };
  const caller = `arn:aws:sts::${account}:assumed-role/${applyRoles(settings).worker}/bench`;
  const output = `<Outputs><member><OutputValue>${common[SETTINGS_VARIABLE]}</OutputValue></member></Outputs>`;
  const subscription = `<member><SubscriptionArn>${settings.topicArn}:1</SubscriptionArn></member>`;
  const operations = {
    DescribeStacks: () => xml('DescribeStacks', `<Stacks><member>${output}</member></Stacks>`),
    GetCallerIdentity: () => xml('GetCallerIdentity', `<Arn>${caller}</Arn>`),
    ListSubscriptionsByTopic: () => xml('ListSubscriptionsByTopic', `<Subscriptions>${subscription}</Subscriptions>`),
    DescribeTrails: () => json({ trailList: [] }),
    TagResource: () => json({}),
    Publish({ Message, MessageStructure }) {
      if (MessageStructure) seen.alert = JSON.parse(Message).sqs;
    },
    SendMessage({ MessageBody }) {
      seen.deliveryJob = MessageBody;
      return json({ MD5OfMessageBody: createHash('md5').update(MessageBody).digest('hex') });
    },
  };
  cloud.intercept = ({ operation, input }) => operations[operation]?.(input);

  const start = (which: BundleName, bundle = join(ROOT, 'dist/lambdas', which, 'index.mjs')) =>
    startLambda({ bundle, environment, ...SIZES[which] });
  const running = await Promise.all([start('sweep'), start('reconcile'), start('command')]);
  const [sweeper, worker, commands] = running;
  const invoker = await serve(sandbox, async ({ body }) => {
    const { result, cpuSeconds } = await commands.invoke((seen.commandEvent = JSON.parse(body)));
    seen.commandCpuSeconds += cpuSeconds;
    return json(result);
  });
  const queued = (queue: string, bodies: string[]) => {
    const attributes = { ApproximateReceiveCount: '1', SentTimestamp: String(Date.now()) };
    const messages = bodies.map((body, n) => ({ messageId: String(n), body, attributes }));
    return sqsEvent(`arn:aws:sqs:${region}:${account}:${name}-${queue}`, messages);
  };
  const jobs = (ids: string[]) => ids.map((id) => JSON.stringify({ kind: 'reconcile', id }));

  return {
    sandbox,
    settings,
    seen,
    start,
    queued,
    jobs,
    url: cloud.url,
    items: cloud.items,
    /** For the command. */
    environment: { ...common, AWS_ENDPOINT_URL_LAMBDA: invoker.url },
    reconcile: (id: string) => invoke(worker, queued('urgent.fifo', jobs([id]))),
    async sweep() {
      cloud.batches.length = 0;
      await invoke(sweeper, {});
      for (const { messages } of cloud.batches.splice(0)) {
        const bodies = messages.map(({ body }) => body);
        await invoke(worker, queued('sweep.fifo', bodies));
      }
    },
    /** The result of `run`, and the requests that it made of Rancher and AWS. */
    async recording<Result>(run: () => Promise<Result>): Promise<[Result, BareWork]> {
      const made: NonNullable<typeof cloud.requests> = (cloud.requests = []);
      const result = await run();
      cloud.requests = undefined;
      const requests = made.map(({ url, method, headers, body }) => {
        return { url: cloud.url + url.pathname + url.search, method, headers, body };
      });
      return [result, { requests }];
    },
    async stop() {
      for (const lambda of running) lambda.stop();
      await Promise.all([invoker.close(), cloud.close()]);
    },
  };
}

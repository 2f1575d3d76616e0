import { PutSecretValueCommand, CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { SNSClient, SubscribeCommand } from '@aws-sdk/client-sns';
import { CreateQueueCommand, DeleteMessageBatchCommand, ReceiveMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { FUNCTIONS, type FunctionName } from '../../infra/names.ts';
import type { QueueName } from '../../lib/controller/schedule/job.ts';
import { Sandbox, type ClusterOptions } from '../../lib/sandbox/sandbox.ts';
import { functionOf } from '../infra/support.ts';
import { deploy, type Deployment, type Template } from '../support/deploy.ts';
import { startMoto, startOwnRancher, type Moto } from '../support/servers/index.ts';
import { startGateway } from './gateway.ts';
import { loopbackAws, sqsEvent, startLambda, type Lambda } from './lambda.ts';

export const MEMBER = '111122223333';
const LONG_AGO = '2026-01-01T00:00:00Z';
const SECRET = 'drift-sync/rancher';
export const CONTEXT = { memberAccounts: MEMBER, emails: 'pager@example.com' };

/** With these, moto would take the messages itself and try to run the worker in Docker. */
export function withoutPollers({ Resources }: Template) {
  for (const [id, { Type }] of Object.entries(Resources)) {
    if (Type === 'AWS::Lambda::EventSourceMapping') delete Resources[id];
  }
}

export type World = Awaited<ReturnType<typeof startWorld>>;

interface Options {
  /** Runs ahead of the deploy. */
  before?: (moto: Moto) => Promise<void>;
  context?: Record<string, string>;
  /** In place of `cdk deploy`. */
  install?: (moto: Moto, rancher: Awaited<ReturnType<typeof startOwnRancher>>) => Promise<Deployment>;
  sandbox?: Sandbox;
  /** Leaves Rancher's secret as the stack creates it. */
  emptySecret?: boolean;
}

/**
 * A deployed stack between a real API server and the sandbox's EKS. It does by hand what AWS would do by itself: fire
 * the schedule, and feed the worker from the queues. What it starts is added to `stops`.
 */
export async function startWorld(stops: (() => unknown)[], options: Options = {}) {
  const { before, context = CONTEXT, sandbox = new Sandbox({ start: Date.now() }), emptySecret } = options;
  const started = async <T extends { stop: () => unknown }>(starting: Promise<T>) => {
    const server = await starting;
    stops.push(server.stop);
    return server;
  };
  const moto = await started(startMoto());
  const rancher = await started(startOwnRancher());
  await before?.(moto);
  const { settings, template, functions } = await (options.install?.(moto, rancher) ??
    deploy(moto, context, withoutPollers));
  const gateway = await startGateway(sandbox, moto);
  stops.push(() => gateway.close());

  const sqs = new SQSClient(moto.clientConfig);
  const secrets = new SecretsManagerClient(moto.clientConfig);
  const secretText = (token: string) => JSON.stringify({ url: rancher.url, token, ca: rancher.ca });
  await secrets.send(
    new CreateSecretCommand({
      Name: SECRET,
      SecretString: emptySecret ? undefined : secretText(rancher.token),
    }),
  );

  const lambdas = {} as Record<FunctionName, Lambda>;
  for (const name of FUNCTIONS) {
    const { MemorySize: memory, Timeout: timeout } = functionOf(template, name);
    const environment = { ...functions[name].environment, ...loopbackAws(gateway.url, moto.region, name) };
    lambdas[name] = await started(startLambda({ bundle: functions[name].bundle, environment, memory, timeout }));
  }

  const queueArn = (url: string) => `arn:aws:sqs:${moto.region}:${moto.account}:${url.split('/').at(-1)}`;

  /** Hands each batch that a queue has ready to `consume`, and then deletes it. */
  async function drain(QueueUrl: string, consume: (messages: { messageId: string; body: string }[]) => unknown) {
    for (;;) {
      const { Messages = [] } = await sqs.send(new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10 }));
      if (Messages.length === 0) return;
      await consume(Messages.map(({ MessageId, Body }) => ({ messageId: MessageId!, body: Body! })));
      const Entries = Messages.map(({ ReceiptHandle }, index) => ({ Id: String(index), ReceiptHandle }));
      await sqs.send(new DeleteMessageBatchCommand({ QueueUrl, Entries }));
    }
  }

  /** Returns a function that takes the notifications which have arrived since it was last called. */
  async function subscribe(TopicArn: string, filter?: object) {
    const QueueName = `${filter ? 'filtered' : 'to'}-${TopicArn.split(':').at(-1)}`;
    const { QueueUrl = '' } = await sqs.send(new CreateQueueCommand({ QueueName }));
    const Attributes = filter && { FilterPolicy: JSON.stringify(filter) };
    const subscription = { TopicArn, Protocol: 'sqs', Endpoint: queueArn(QueueUrl), Attributes };
    await new SNSClient(moto.clientConfig).send(new SubscribeCommand(subscription));
    return async () => {
      const notifications: any[] = [];
      await drain(QueueUrl, (messages) => notifications.push(...messages.map(({ body }) => JSON.parse(body))));
      return notifications;
    };
  }

  /** Returns the ids of the clusters that were in the queue. */
  async function work(queueName: QueueName, timeout?: number) {
    const ids: string[] = [];
    await drain(settings.queues[queueName], async (messages) => {
      ids.push(...messages.map(({ body }) => JSON.parse(body).id));
      const event = sqsEvent(queueArn(settings.queues[queueName]), messages);
      const { error, result } = await lambdas.reconcile.invoke(event, timeout);
      if (error || result.batchItemFailures.length > 0) throw new Error(`The worker failed its batch: ${error}`);
    });
    return ids;
  }

  return {
    moto,
    rancher,
    sandbox,
    gateway,
    settings,
    template,
    lambdas,
    subscribe,
    work,
    /** The schedule fires, and the worker takes what was queued. */
    async sweep(workerTimeout?: number) {
      const { error } = await lambdas.sweep.invoke({ source: 'aws.events', 'detail-type': 'Scheduled Event' });
      if (error) throw new Error(`The sweep failed: ${error}`);
      return work('sweep', workerTimeout);
    },
    /** An EKS cluster, and its Cluster as one save in Rancher's UI leaves it. */
    async addCluster(name: string, options: Partial<ClusterOptions> = {}) {
      // In the model it stays as imported, so that the model's own Rancher leaves AWS alone.
      const model = sandbox.addCluster({ name, account: moto.account, origin: 'imported', ...options });
      const { object } = model.rancher;
      const eksConfig = model.rancher.openForm();
      const conditions = object.status.conditions.map((one) => ({ ...one, lastUpdateTime: LONG_AGO }));
      const status = { ...object.status, conditions, appliedSpec: { eksConfig } };
      await rancher.createCluster({ ...object, spec: { ...object.spec, eksConfig }, status });
      return model;
    },
    setPolicy: (Value: string) =>
      new SSMClient(moto.clientConfig).send(
        new PutParameterCommand({ Name: settings.policyParameter, Value, Type: 'String', Overwrite: true }),
      ),
    setToken: (token: string) =>
      secrets.send(new PutSecretValueCommand({ SecretId: SECRET, SecretString: secretText(token) })),
  };
}

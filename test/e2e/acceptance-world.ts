/**
 * What the acceptance test meets in CI: the gate's world with its table, policy and topic in moto, behind Rancher's
 * `/v3` and Lambda's Invoke. Each time that the script polls Rancher, half a minute passes.
 */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { SNSClient, ListSubscriptionsByTopicCommand, SubscribeCommand } from '@aws-sdk/client-sns';
import { CreateQueueCommand, ListQueuesCommand, SQSClient } from '@aws-sdk/client-sqs';
import { PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { onTestFinished } from 'vitest';
import { readParameter } from '../../lib/clients/aws/ssm.ts';
import { tokenAccess } from '../../lib/clients/rancher/access.ts';
import { rancherClient } from '../../lib/clients/rancher/client.ts';
import { DynamoTable } from '../../lib/clients/store/dynamo-table.ts';
import { serveCommand } from '../../lib/commands/serve.ts';
import { deploymentPorts } from '../../lib/controller/deployment.ts';
import type { Settings } from '../../lib/core/settings.ts';
import { afterPut } from '../../lib/sandbox/saves.ts';
import { json } from '../../lib/sandbox/serve-aws.ts';
import { serve, type SandboxRequest } from '../../lib/sandbox/serve.ts';
import { cleanEnvironment } from '../cli/built.ts';
import { bareStack } from '../cli/live-fleet.ts';
import { sample } from '../clients/rancher/samples.ts';
import { CLUSTERS, type Moto, type Rancher } from '../support/servers/index.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { startGateWorld } from './gate-world.ts';

export const ID = 'c-throwaway';
const DAY = 86_400_000;
let stacks = 0;

function inV3({ metadata: { name: id, labels, annotations }, spec: { displayName: name, ...spec }, status }: any) {
  return { id, name, labels, annotations, ...spec, eksStatus: status.eksStatus, type: 'cluster' };
}

export async function startAcceptanceWorld(
  { moto, rancher, program }: { moto: Moto; rancher: Rancher; program: string[] },
  { policy, tags, ...more }: Partial<Settings> & { policy?: string; tags?: object } = {},
) {
  const settings = await bareStack(moto, rancher, `accept${++stacks}`, more);
  const [sns, sqs, ssm] = [SNSClient, SQSClient, SSMClient].map((Client) => new Client(moto.clientConfig) as any);
  const { topicArn: TopicArn, policyParameter } = settings;
  await sqs.send(new CreateQueueCommand({ QueueName: 'on-call' }));
  const Endpoint = `arn:aws:sqs:${moto.region}:${moto.account}:on-call`;
  await sns.send(new SubscribeCommand({ TopicArn, Protocol: 'sqs', Endpoint }));
  const setPolicy = (Value: string, Name = policyParameter) =>
    ssm.send(new PutParameterCommand({ Name, Value, Type: 'String', Overwrite: true }));
  if (policy) await setPolicy(policy, settings.deployedPolicy);

  const { store, publish, readPolicy } = deploymentPorts(settings);
  const deployed = { publish, readPolicy, ...(!settings.applyEdits && { writer: undefined }) };
  const table = new DynamoTable(new DynamoDBClient(moto.clientConfig), settings.table);
  // Its clock is ahead, so that by the script's clock no sweep is late.
  const world = await startGateWorld(rancher, '', { start: Date.now() + DAY, account: moto.account, table, deployed });
  const object = sample('imported-fresh', ID);
  object.spec.description = 'Mine';
  Object.assign(object.status.eksStatus.upstreamSpec.tags, tags);
  const { eks } = await world.add(object, ID);
  await world.run(70);

  /** The bodies of the script's saves. */
  const saves: any[] = [];
  const hooks = {
    pass: (): Promise<unknown> => world.run(30),
    beforeSave: (): unknown => undefined,
    /** May answer in the model's place. */
    eks: (() => undefined) as (request: SandboxRequest) => any,
  };

  /** Rancher merges the body onto a fresh read, and writes as the user. Its own annotations stay. */
  async function put({ labels, annotations, description, eksConfig }: any, token: string) {
    await hooks.beforeSave();
    const cluster = await rancher.getCluster(ID);
    const own = (all: object, wanted: boolean) =>
      Object.entries(all).filter(([key]) => key.includes('cattle.io/') === wanted);
    const merged = Object.fromEntries([...own(annotations, false), ...own(cluster.metadata.annotations, true)]);
    Object.assign(cluster.metadata, { labels, annotations: merged });
    Object.assign(cluster.spec, { description, eksConfig: afterPut(cluster.spec.eksConfig, eksConfig) });
    return rancher.request('PUT', `${CLUSTERS}/${ID}`, cluster, { token });
  }

  const served = await serve(world.sandbox, async (request) => {
    const { service, method, url, body, headers } = request;
    if (service !== 'rancher') return hooks.eks(request);
    if (url.pathname.endsWith('/invocations')) {
      // The service's own client waits for its turn.
      const ports = { ...world.ports, rancher: rancherClient(tokenAccess(rancher)) };
      const host = { ports, settings, identify: async () => 'a person', audit() {} };
      return json(await serveCommand(JSON.parse(body), { ...host, access: 'operator' }));
    }
    const token = headers.authorization!.replace('Bearer ', '');
    const sent = body ? JSON.parse(body) : undefined;
    if (url.pathname === `/v3/clusters/${ID}`) {
      if (sent) saves.push(sent);
      const reply = await (sent ? put(sent, token) : rancher.request('GET', `${CLUSTERS}/${ID}`, undefined, { token }));
      return json(reply.status < 300 ? inV3(reply.body) : { type: 'error', message: reply.body.message }, reply.status);
    }
    if (method === 'GET') await hooks.pass();
    const reply = await rancher.request(method, url.pathname.replace('/k8s/clusters/local', ''), sent, { token });
    return json(reply.body, reply.status);
  });
  onTestFinished(async () => {
    await served.close();
    await world.stop();
  });

  /** In a process group of its own, as in a terminal. */
  function start(args: string[], { env = {}, command = program } = {}) {
    const [file, ...words] = [...command, '--stack', settings.stack, '--interval', '0.001s', ...args];
    const child = spawn(file, words, {
      detached: true,
      stdio: ['ignore', 'pipe', 'pipe'],
      env: {
        ...cleanEnvironment(tempFolder()),
        ...moto.env,
        ...Object.fromEntries(['EKS', 'EC2', 'LAMBDA'].map((name) => [`AWS_ENDPOINT_URL_${name}`, served.url])),
        npm_config_update_notifier: 'false',
        RANCHER_URL: served.url,
        RANCHER_TOKEN: rancher.users.person.token,
        ...env,
      },
    });
    const signal = (name: string) => process.kill(-child.pid!, name);
    let [output, running] = ['', true];
    onTestFinished(() => {
      if (running) signal('SIGKILL');
    });
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (output += text));
    const done = once(child, 'close').then(([code]) => {
      running = false;
      const lines = [...output.matchAll(/^(passed|failed|skipped) +(\S+) +(.*)/gm)];
      return { code, output, steps: Object.fromEntries(lines.map(([, is, name, text]) => [name, `${is}: ${text}`])) };
    });
    return { signal, done };
  }

  /** All that the script must leave as it was. */
  async function snapshot() {
    const { spec, metadata } = await rancher.getCluster(ID);
    return structuredClone({
      aws: eks.shown(),
      spec: JSON.parse(JSON.stringify(spec, (_, value) => value ?? undefined)),
      labels: metadata.labels,
      policy: await readParameter(ssm, policyParameter),
      inForce: (await store.fleet()).lastGoodPolicy,
      queues: (await sqs.send(new ListQueuesCommand({}))).QueueUrls,
      subscriptions: (await sns.send(new ListSubscriptionsByTopicCommand({ TopicArn }))).Subscriptions,
      record: await store.cluster(ID).then(({ value }) => [value.summary?.gate, value.gate?.edits, value.incidents]),
    });
  }

  return { ...world, eks, saves, hooks, setPolicy, start, snapshot, before: await snapshot() };
}

/** One cluster on a real API server, with the sandbox running Rancher's loops and EKS, and the service in process. */
import { join } from 'node:path';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { sdkAccess } from '../../lib/clients/aws/sdk.ts';
import { tokenAccess } from '../../lib/clients/rancher/access.ts';
import { rancherClient } from '../../lib/clients/rancher/client.ts';
import { DynamoTable } from '../../lib/clients/store/dynamo-table.ts';
import { FileTable } from '../../lib/clients/store/file-table.ts';
import { Store } from '../../lib/clients/store/store.ts';
import { LocalService } from '../../lib/controller/local.ts';
import type { Alert } from '../../lib/core/model/alert.ts';
import { sameData } from '../../lib/core/model/values.ts';
import type { ClusterOptions } from '../../lib/sandbox/sandbox.ts';
import type { Interceptor } from '../../lib/sandbox/serve.ts';
import type { Moto, Rancher } from '../support/servers/index.ts';
import { bareStack, liveFleet, locally } from './live-fleet.ts';

let stacks = 0;

/** With `moto` the service has a stack, and otherwise a state file. Its clock starts an hour behind the real one. */
export async function runningService(
  rancher: Rancher,
  policy: string,
  { moto, ...options }: Partial<ClusterOptions> & { moto?: Moto } = {},
) {
  const hooks: { onAws?: Interceptor } = {};
  let patches = 0;
  const fleet = await liveFleet(rancher, async (request) => {
    // A patch may have come since the last request to AWS.
    const before = patches;
    patches = rancher.requests.filter(({ method }) => method === 'PATCH').length;
    if (patches !== before) await pull();
    return hooks.onAws?.(request);
  });
  const { sandbox } = fleet;
  const { clock } = sandbox;
  const cluster = await fleet.add('prod', options);
  const { id, eks, rancher: model } = cluster;
  let pushed = model.object;
  let pulled = model.config;

  /** Hands a write on the API server to Rancher's loops. */
  async function pull() {
    const { eksConfig } = (await rancher.getCluster(id).catch(() => undefined))?.spec ?? { eksConfig: pulled };
    if (sameData(eksConfig, pulled)) return;
    pulled = eksConfig;
    model.save(eksConfig, 'service');
    clock.advance(1000);
  }

  /** Lets time pass for AWS and Rancher, while the service does not look. */
  async function idle(seconds: number) {
    await pull();
    clock.advance(seconds * 1000);
    if (pushed === model.object) return;
    await rancher.replaceCluster((pushed = model.object));
    pulled = model.config;
  }

  const settings = moto && (await bareStack(moto, rancher, `Acting${++stacks}`));
  const state = join(fleet.options.cwd, 'state.json');
  const table =
    moto && settings
      ? new DynamoTable(new DynamoDBClient(moto.clientConfig), settings.table)
      : new FileTable(state, clock);
  if (moto && settings) {
    const parameter = new PutParameterCommand({ Name: settings.policyParameter, Value: policy, Type: 'String' });
    await new SSMClient(moto.clientConfig).send(parameter);
  }
  const alerts: Alert[] = [];
  const credentials = { accessKeyId: 'testing', secretAccessKey: 'testing' };
  const flags = settings ? ['--stack', settings.stack] : ['--state', state];
  const ports = {
    clock,
    rancher: rancherClient(tokenAccess(rancher)),
    aws: sdkAccess({ readsPerSecond: 0, override: { endpoint: fleet.options.env.AWS_ENDPOINT_URL_EKS, credentials } }),
    store: new Store(table, clock),
    publish: async (alert: Alert) => void alerts.push(alert),
    readPolicy: async () => policy,
    flags,
  };
  const service = new LocalService(ports);

  /** The service looks now, and again after each of these many seconds. */
  async function watch(...gaps: number[]) {
    for (const seconds of [0, ...gaps]) {
      await idle(seconds);
      for (const { error } of await service.once()) if (error) throw error;
    }
    await idle(0);
  }

  const catchUp = () => idle(Math.max(0, Date.now() - clock.now()) / 1000);
  await watch();
  return {
    ...cluster,
    fleet,
    settings,
    hooks,
    ports,
    alerts,
    idle,
    watch,
    catchUp,
    /** Long enough for any update, and for a policy to undo it. */
    settle: () => watch(5, 20, 60, 320, 620, 320, 620, 7500, 60, 620),
    /** Runs the command, which lives in real time. */
    run: async (args: string[], more: { env?: Record<string, string>; input?: string } = {}) => {
      await catchUp();
      const result = await fleet.run([...(settings ? locally(args) : args), ...flags], {
        ...more,
        env: { ...moto?.env, ...more.env },
      });
      await pull();
      clock.advance(Math.max(0, Date.now() - clock.now()));
      return result;
    },
    history: () => ports.store.history(id),
    spec: async () => (await rancher.getCluster(id)).spec.eksConfig,
    tags: () => eks.shown().cluster.tags,
    tag: (tags: Record<string, string>) =>
      eks.call('console', 'TagResource', { resourceArn: eks.shown().cluster.arn, tags }),
    /** Rancher's calls that AWS accepted. */
    calls: () => eks.received.filter(({ caller, refused }) => caller === 'rancher' && !refused).map(({ op }) => op),
    /** Moves the group `workers` to a new version of its template, in AWS. */
    roll: (UserData?: string) => {
      const template = eks.shown().nodegroups[0]!.launchTemplate!.id;
      const version = String(sandbox.templates.addVersion(template, { InstanceType: 'm7i.large', UserData }));
      const input = { nodegroupName: 'workers', launchTemplate: { id: template, version } };
      eks.call('terraform', 'UpdateNodegroupVersion', input, { seconds: 60 });
    },
  };
}

/** The service and Rancher's loops around one real API server, with the sandbox's EKS, on a virtual clock. */
import { once } from 'node:events';
import pLimit from 'p-limit';
import { sdkAccess } from '../../lib/clients/aws/sdk.ts';
import { sdkWriter } from '../../lib/clients/aws/write.ts';
import { tokenAccess } from '../../lib/clients/rancher/access.ts';
import { rancherClient } from '../../lib/clients/rancher/client.ts';
import { Store } from '../../lib/clients/store/store.ts';
import { MemoryTable } from '../../lib/clients/store/table.ts';
import { LocalService } from '../../lib/controller/local.ts';
import type { Alert } from '../../lib/core/model/alert.ts';
import type { ClusterObject, FullConfig } from '../../lib/sandbox/cluster-object.ts';
import { withFormVersionOf } from '../../lib/sandbox/fence.ts';
import { afterPut, formFor, formRequest } from '../../lib/sandbox/saves.ts';
import { serve } from '../../lib/sandbox/serve.ts';
import { sample } from '../clients/rancher/samples.ts';
import { CLUSTERS, EKS_CONFIGS, type Rancher } from '../support/servers/index.ts';
import type { User } from '../support/servers/kubernetes.ts';
import { SampleAws } from './gate-aws.ts';
import { RancherLoops } from './gate-loops.ts';

export type GateWorld = Awaited<ReturnType<typeof startGateWorld>>;
export type Member = Awaited<ReturnType<GateWorld['add']>>;

/** `deployed` replaces the service's own ports. */
export async function startGateWorld(
  server: Rancher,
  policy: string,
  { start = Date.UTC(2026, 11, 1), account, table = new MemoryTable(), deployed }: any = {},
) {
  const sandbox = new SampleAws({ start });
  const { clock, templates, model } = sandbox;
  const served = await serve(sandbox);
  const loops = new Map<string, RancherLoops>();
  const deferred: (() => Promise<void>)[] = [];

  async function list(path: string) {
    const { items } = (await server.request('GET', path)).body;
    return new Map<string, any>(items.map((item: any) => [item.metadata.name, item]));
  }

  /** Rancher and EKS work until then. */
  async function advanceTo(time: number) {
    if (time <= clock.now()) return;
    const [clusters, eksConfigs] = await Promise.all([list(CLUSTERS), list(EKS_CONFIGS)]);
    for (const [id, loop] of loops) loop.see(clusters.get(id), eksConfigs.get(id));
    while (clock.next() <= time) {
      clock.advance(clock.next() - clock.now());
      while (deferred.length > 0) await deferred.shift()!();
    }
    clock.advance(time - clock.now());
  }

  // One service runs through the whole test, so that only its own schedule brings a look. It stops inside a sleep.
  const turn = { until: 0, over: false, resume: () => {}, handBack: () => {} };
  const oneAtATime = pLimit(1);
  const sleepUntil = async (time: number) => {
    while (!turn.over && time > turn.until) {
      await advanceTo(turn.until);
      await new Promise<void>((resume) => Object.assign(turn, { resume }).handBack());
    }
    if (!turn.over) await advanceTo(time);
  };
  const serviceClock = {
    now: () => clock.now(),
    random: clock.random,
    sleep: (milliseconds: number) => oneAtATime(sleepUntil, clock.now() + milliseconds),
  };

  const alerts: Alert[] = [];
  const failures: unknown[] = [];
  const store = new Store(table, serviceClock);
  const override = { endpoint: served.url, credentials: { accessKeyId: 'testing', secretAccessKey: 'testing' } };
  const client = rancherClient(tokenAccess(server), { timeout: 60_000 });
  const ports = {
    clock: serviceClock,
    // One pass may sleep while another writes, and the loops would miss a write in the middle of their turn.
    rancher: {
      ...client,
      // Its events would come in real time, outside the service's turn.
      watchClusters: (_from, signal) => once(signal, 'abort'),
      patchCluster: (...args) => oneAtATime(() => client.patchCluster(...args)),
      setOptOut: (...args) => oneAtATime(() => client.setOptOut(...args)),
    },
    aws: sdkAccess({ readsPerSecond: 0, override }),
    writer: sdkWriter({ may: 'rolls', clock: serviceClock, override }),
    store,
    publish: async (alert) => void alerts.push(alert),
    readPolicy: async () => policy,
    flags: [],
    ...deployed,
  };
  const service = new LocalService(ports);
  let watching: Promise<void> | undefined;

  /** Everything works for so long. */
  async function run(seconds: number) {
    const handedBack = new Promise<void>((handBack) => Object.assign(turn, { handBack }));
    turn.until = clock.now() + seconds * 1000;
    turn.resume();
    watching ??= service.watch({
      onResults: (results) => failures.push(...results.flatMap(({ error }) => error ?? [])),
      onError: (error) => failures.push(error),
      stopped: () => turn.over,
    });
    await Promise.race([handedBack, watching]);
    if (failures.length > 0) throw failures[0];
  }

  /** Stores a Cluster and its EKSClusterConfig, and puts an EKS cluster behind them. It is named after its id. */
  async function add(source: string | object, id: string) {
    const object = sandbox.withTemplates(typeof source === 'string' ? sample(source, id) : source);
    const { metadata, spec, status } = object;
    metadata.name = id;
    for (const holder of [spec, spec.eksConfig, status.appliedSpec.eksConfig, status.eksStatus.upstreamSpec])
      holder.displayName = id;
    const eks = sandbox.addBehind(object, account);
    const around = { clock, eks, templates, model };
    await server.createEksConfig(await server.createCluster(object));
    const rancher = new RancherLoops(object, server, around, (request) => deferred.push(request));
    loops.set(id, rancher);

    /** A PUT to Rancher's own API. Gives the words of a refusal. */
    async function put(change: (stored: ClusterObject) => ClusterObject, eksConfig: FullConfig, user: User) {
      const stored = change(await server.getCluster(id));
      const next = { ...stored, spec: { ...stored.spec, eksConfig: afterPut(stored.spec.eksConfig, eksConfig) } };
      const { status: code, body } = await server.request('PUT', `${CLUSTERS}/${id}`, next, user);
      return code < 300 ? 'saved' : (body.message as string);
    }

    /** Gives the function that edits the form and saves it. */
    async function openForm() {
      const opened: ClusterObject = await server.getCluster(id);
      return (edit: (form: any) => unknown) => {
        const form = formFor(opened, model);
        edit(form);
        return put(
          (stored) => withFormVersionOf(opened, stored),
          formRequest(form, opened, around),
          server.users.person,
        );
      };
    }

    const own = () => alerts.filter(({ cluster }) => cluster?.id === id);
    return {
      id,
      eks,
      rancher,
      openForm,
      save: async (edit: (form: any) => unknown) => (await openForm())(edit),
      /** Sends a recorded request of the rancher2 provider. */
      provide({ eksConfig, annotations }: any) {
        const config = sandbox.withTemplates({ ...eksConfig, displayName: id });
        const annotated = (stored: ClusterObject) => ({ ...stored, metadata: { ...stored.metadata, annotations } });
        return put(annotated, config, server.users.automation);
      },
      /** The writes that EKS got from Rancher and from the service. */
      calls: () =>
        eks.received
          .filter(({ caller }) => caller !== 'terraform')
          .map(({ caller, op, input }) => ({ caller, op, ...input })),
      state: async () => (await store.cluster(id)).value.summary?.gate,
      record: async () => (await store.cluster(id)).value,
      alerts: own,
      /** The findings of all its alerts. */
      told: () => own().flatMap(({ findings, cleared }) => [...findings, ...cleared]),
    };
  }

  return {
    sandbox,
    ports,
    add,
    run,
    alerts,
    runWithoutService: (seconds: number) => advanceTo(clock.now() + seconds * 1000),
    setPolicy: (text: string) => void (policy = text),
    async stop() {
      turn.over = true;
      turn.resume();
      await watching;
      await served.close();
      for (const id of loops.keys()) await Promise.all([server.deleteCluster(id), server.deleteEksConfig(id)]);
    },
  };
}

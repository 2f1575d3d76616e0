/** What the demos share: one imported cluster, a timeline of what happens to it, and the real service over loopback HTTP. */
import { once } from 'node:events';
import { sdkAccess } from '../clients/aws/sdk.ts';
import { sdkWriter } from '../clients/aws/write.ts';
import { tokenAccess } from '../clients/rancher/access.ts';
import { rancherClient } from '../clients/rancher/client.ts';
import { Store } from '../clients/store/store.ts';
import { MemoryTable } from '../clients/store/table.ts';
import { LocalService } from '../controller/local.ts';
import type { Ports } from '../controller/reconcile/ports.ts';
import type { ReconcileResult } from '../controller/reconcile/reconcile.ts';
import type { Alert } from '../core/model/alert.ts';
import type { ApplyEdits } from '../core/model/gate.ts';
import type { Received } from './eks.ts';
import { Sandbox, type SandboxCluster } from './sandbox.ts';
import { serve } from './serve.ts';

export interface Moment {
  /** Seconds from the start. */
  at: number;
  who: string;
  what: string;
}

export interface DemoResult {
  /** Calls by which Rancher sent the group back to an older template version. */
  rollbacks: number;
  /** The template version that the group ends on. */
  finalVersion: number;
  timeline: Moment[];
  alerts: Alert[];
}

export interface DemoService extends Omit<Deployment, 'alerts'> {
  /** What a reconcile has done, in words. */
  narrate: (result: ReconcileResult) => string[];
}

export const MINUTE = 60_000;
const ROLL_SECONDS = 400;

const versionOf = ({ nodegroups }: Received['after']): number => Number(nodegroups[0]?.launchTemplate?.version);

export class Stage {
  readonly sandbox = new Sandbox({ fate: (work) => (work === 'roll' ? { seconds: ROLL_SECONDS } : {}) });
  readonly cluster: SandboxCluster = this.sandbox.addCluster({ name: 'prod', origin: 'imported' });
  readonly #start = this.sandbox.clock.now();
  readonly #timeline: Moment[] = [];

  constructor() {
    this.cluster.eks.listeners.push(({ op, caller, after, refused }, phase) => {
      if (refused || op !== 'UpdateNodegroupVersion') return;
      const version = `template version ${versionOf(after)}`;
      const who = caller === 'rancher' ? 'Rancher' : caller === 'terraform' ? 'Terraform' : caller;
      if (phase === 'ended') this.note('EKS', `every node of \`workers\` now runs ${version}`);
      else this.note(who, `starts replacing the nodes of \`workers\` with ${version}`);
    });
  }

  note(who: string, what: string): void {
    this.#timeline.push({ at: Math.round((this.sandbox.clock.now() - this.#start) / 1000), who, what });
  }

  /** Terraform moves the group to a new version of its template. */
  roll(): void {
    const [{ templates }, { eks }] = [this.sandbox, this.cluster];
    const { id = '', version } = eks.shown().nodegroups[0]?.launchTemplate ?? {};
    const data = { ...templates.describe(id, Number(version))?.LaunchTemplateData, InstanceType: 'm7i.large' };
    const launchTemplate = { id, version: String(templates.addVersion(id, data)) };
    eks.call('terraform', 'UpdateNodegroupVersion', { clusterName: 'prod', nodegroupName: 'workers', launchTemplate });
  }

  /** With no `service`, Rancher is alone. */
  async play(length: number, service?: DemoService): Promise<DemoResult> {
    const [{ clock }, { eks }] = [this.sandbox, this.cluster];
    const end = this.#start + length;
    const alerts = service ? await this.#serveUntil(end, service) : [];
    clock.advance(Math.max(0, end - clock.now()));
    const rollbacks = eks.received.filter(
      ({ caller, before, after }) => caller === 'rancher' && versionOf(after) < versionOf(before),
    );
    return { rollbacks: rollbacks.length, finalVersion: versionOf(eks.shown()), timeline: this.#timeline, alerts };
  }

  async #serveUntil(end: number, { narrate, ...deployment }: DemoService): Promise<Alert[]> {
    const { sandbox } = this;
    const server = await serve(sandbox);
    const alerts: Alert[] = [];
    const failures: unknown[] = [];
    await new LocalService(sandboxPorts(sandbox, server.url, { ...deployment, alerts })).watch({
      onResults: (results) => {
        for (const result of results) {
          if (result.error) failures.push(result.error);
          for (const what of narrate(result)) this.note('drift-sync', what);
        }
      },
      onError: (error) => failures.push(error),
      stopped: () => sandbox.clock.now() >= end || failures.length > 0,
    });
    await server.close();
    if (failures.length > 0) throw failures[0];
    return alerts;
  }
}

export interface Deployment {
  policy: string;
  may?: ApplyEdits;
  /** Collects the alerts that are about a cluster. */
  alerts: Alert[];
}

export function sandboxPorts({ clock }: Sandbox, url: string, { policy, may, alerts }: Deployment): Ports {
  const override = { endpoint: url, credentials: { accessKeyId: 'demo', secretAccessKey: 'demo' } };
  return {
    clock,
    rancher: {
      ...rancherClient(tokenAccess({ url, token: 'demo:demo' })),
      // No event can cut a sleep of the virtual clock short, so a save waits for the next sweep.
      watchClusters: (_from, signal) => once(signal, 'abort').then(() => undefined),
    },
    aws: sdkAccess({ readsPerSecond: 0, override }),
    writer: may && sdkWriter({ may, clock, override }),
    store: new Store(new MemoryTable(), clock),
    publish: async (alert) => {
      if (alert.cluster) alerts.push(alert);
    },
    readPolicy: async () => policy,
    flags: [],
  };
}

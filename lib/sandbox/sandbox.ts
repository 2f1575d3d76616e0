/** A model of EKS and of Rancher's three loops, on a virtual clock. Only the demo and the tests use it. */
import { managedTemplateName } from '../core/model/aws-view.ts';
import type { EksConfig, Tags, TemplateData } from '../core/model/types.ts';
import type { Model } from '../plan/operator/model.ts';
import { effectOf, loggingOf, type Resources } from './eks-calls.ts';
import { EksModel, type EksOptions } from './eks.ts';
import { RancherModel } from './rancher.ts';
import { TemplatesModel } from './templates.ts';
import { VirtualClock } from './virtual-clock.ts';
import { accountOf } from '../core/model/arn.ts';

export interface SandboxOptions extends EksOptions {
  model?: Model;
  seed?: number;
  /** The time on the virtual clock at the start. */
  start?: number;
}

export interface ClusterOptions {
  name: string;
  account?: string;
  region?: string;
  /** Each gets a template of its own, at version 2; or in a cluster that Rancher created, a version of Rancher's. */
  groups?: string[];
  /** More tags for the cluster and its groups. */
  tags?: Tags;
  /** `imported` leaves every field null, `saved` has had one save in the UI, and `created` was made by Rancher. */
  origin?: 'imported' | 'saved' | 'created';
}

export interface SandboxCluster {
  /** Rancher's id. */
  id: string;
  eks: EksModel;
  rancher: RancherModel;
}

export const RANCHER_VERSIONS: Record<Model, string> = {
  'v2.8': 'v2.8.5',
  'v2.9': 'v2.9.12',
  'v2.11': 'v2.11.3',
  main: 'v2.15.0',
};

const BASE_TEMPLATE: TemplateData = {
  InstanceType: 'm6i.large',
  BlockDeviceMappings: [{ DeviceName: '/dev/xvda', Ebs: { VolumeSize: 50 } }],
};

const ACCOUNT = '111122223333';

function nodeRoleOf(clusterName: string, account = ACCOUNT): string {
  return `arn:aws:iam::${account}:role/${clusterName}-node`;
}

export class Sandbox {
  readonly clock: VirtualClock;
  readonly model: Model;
  readonly templates = new TemplatesModel();
  /** By Rancher id. */
  readonly clusters = new Map<string, SandboxCluster>();
  readonly #byName = new Map<string, EksModel>();
  readonly #options: SandboxOptions;

  constructor(options: SandboxOptions = {}) {
    this.#options = options;
    this.model = options.model ?? 'main';
    this.clock = new VirtualClock(options.start ?? Date.UTC(2026, 2, 2, 10), options.seed ?? 1);
  }

  /** Names are unique in the model, whatever the account and region. */
  eks(name: string): EksModel | undefined {
    return this.#byName.get(name);
  }

  /** The input of CreateNodegroup for a group on a new template of its own, or on a new version of `managedId`. */
  newGroup(clusterName: string, nodegroupName: string, managedId?: string): Record<string, unknown> {
    const id = managedId ?? this.templates.create(`${clusterName}-${nodegroupName}`, BASE_TEMPLATE);
    return {
      clusterName,
      nodegroupName,
      launchTemplate: { id, version: String(this.templates.addVersion(id, BASE_TEMPLATE)) },
      scalingConfig: { minSize: 1, maxSize: 10, desiredSize: 3 },
      labels: { role: nodegroupName },
      tags: { team: 'platform' },
      subnets: ['subnet-0a1', 'subnet-0b2'],
      nodeRole: nodeRoleOf(clusterName, accountOf(this.eks(clusterName)?.shown().cluster.arn)),
    };
  }

  addCluster(options: ClusterOptions): SandboxCluster {
    const { name, account = ACCOUNT, region = 'us-west-2', groups = ['workers'], origin = 'saved' } = options;
    const number = this.clusters.size + 1;
    const managedId = origin === 'created' ? this.templates.create(managedTemplateName(name), {}) : undefined;
    const bare: Resources = {
      cluster: {
        name,
        arn: `arn:aws:eks:${region}:${account}:cluster/${name}`,
        version: '1.33',
        status: 'ACTIVE',
        endpoint: `https://${number.toString(16).toUpperCase().padStart(32, 'A')}${number}.gr7.${region}.eks.amazonaws.com`,
        tags: { env: 'example', team: 'platform', ...options.tags },
        resourcesVpcConfig: {
          endpointPublicAccess: true,
          endpointPrivateAccess: true,
          publicAccessCidrs: ['203.0.113.0/24'],
        },
        kubernetesNetworkConfig: { ipFamily: 'ipv4' },
        logging: loggingOf(['api', 'audit']),
      },
      nodegroups: [],
      addons: [],
    };
    const resources = groups.reduce((built, group) => {
      const input = this.newGroup(name, group, managedId);
      input.nodeRole = nodeRoleOf(name, account);
      const call = { op: 'CreateNodegroup', input: { ...input, tags: { ...(input.tags as Tags), ...options.tags } } };
      return effectOf(call, built, this.templates.nameOf).apply(built);
    }, bare);
    const eks = new EksModel(resources, this.clock, this.templates, this.#options);
    const around = { clock: this.clock, eks, templates: this.templates, model: this.model };
    const id = `c-${number.toString(36).padStart(5, '0')}`;
    const uid = `${number.toString(16).padStart(4, '0')}0000-0000-4000-8000-${String(number).padStart(12, '0')}`;
    const imported: EksConfig = {
      displayName: name,
      region,
      imported: origin !== 'created',
      serviceRole: null,
      nodeGroups: null,
    };
    const rancher = new RancherModel(id, uid, imported, around, managedId);
    if (origin === 'saved') rancher.beginWith(rancher.openForm());
    if (origin === 'created') rancher.beginWith({ ...imported, ...rancher.object.status.eksStatus.upstreamSpec });
    const cluster = { id, eks, rancher };
    this.clusters.set(id, cluster);
    this.#byName.set(name, eks);
    return cluster;
  }
}

/** The benchmark's fleet: the sandbox's clusters, spread over accounts and regions, with replies of a real size. */
import { randomBytes } from 'node:crypto';
import { Sandbox } from '../../lib/sandbox/sandbox.ts';
import { json, type SandboxReply } from '../../lib/sandbox/serve-aws.ts';

export const ACCOUNTS = ['123456789012', '111122223333', '444455556666'];
export const GROUPS = ['system', 'workers', 'batch', 'spot', 'gpu'];
/** EKS's default quota. */
const CLUSTERS_PER_ACCOUNT_AND_REGION = 100;
const REGIONS = ['us-west-2', 'us-east-1', 'us-east-2', 'eu-west-1', 'eu-central-1', 'ap-southeast-2', 'ap-south-1'];
const ORIGINS = ['saved', 'created', 'imported'] as const;

/** A `gated` fleet has only imports, and the manifest. */
export function modelFleet(size: number, gated = false) {
  // A cluster whose operator has only just come to rest is watched closely, and is not quiet.
  const sandbox = new Sandbox({ start: Date.now() - 10 * 60_000 });
  const places = Math.ceil(size / CLUSTERS_PER_ACCOUNT_AND_REGION);
  for (let index = 0; index < size; index++) {
    const place = index % places;
    const { rancher } = sandbox.addCluster({
      name: `cluster-${index}`,
      account: ACCOUNTS[place % ACCOUNTS.length],
      region: REGIONS[Math.floor(place / ACCOUNTS.length) % REGIONS.length],
      origin: gated ? 'imported' : ORIGINS[index % ORIGINS.length],
      groups: GROUPS,
    });
    rancher.fenced = gated;
  }
  return sandbox;
}

// The sandbox leaves out what the planner ignores, but the handlers pay for parsing it.

const CERTIFICATE = randomBytes(1100).toString('base64');
const CLUSTER_REST = {
  createdAt: 1_770_000_000.5,
  roleArn: 'arn:aws:iam::111122223333:role/eks-cluster',
  certificateAuthority: { data: CERTIFICATE },
  identity: { oidc: { issuer: 'https://oidc.eks.us-west-2.amazonaws.com/id/9747B291DAFB3FAF94B15E0557377D04' } },
  platformVersion: 'eks.12',
  health: { issues: [] },
  accessConfig: { authenticationMode: 'API_AND_CONFIG_MAP' },
  upgradePolicy: { supportType: 'EXTENDED' },
};
const GROUP_REST = {
  clusterName: 'cluster',
  releaseVersion: '1.33.0-20260201',
  createdAt: 1_770_000_000.5,
  modifiedAt: 1_772_000_000.5,
  resources: { autoScalingGroups: [{ name: 'eks-workers-0db75e36-2770-4513-b02f-3127488aa7b1' }] },
  health: { issues: [] },
  updateConfig: { maxUnavailable: 1 },
};
const OTHER_CONDITIONS = Array.from({ length: 20 }, (_, index) => ({
  type: `Condition${index}`,
  status: 'True',
  lastUpdateTime: '2026-02-02T09:05:00Z',
}));
const OWNERS = Array.from({ length: 3 }, (_, owner) => ({
  manager: `manager-${owner}`,
  operation: 'Update',
  apiVersion: 'management.cattle.io/v3',
  fieldsV1: { 'f:status': Object.fromEntries(Array.from({ length: 60 }, (_, index) => [`f:someField${index}`, {}])) },
}));

function fullCluster({ metadata, status, ...rest }: any) {
  return {
    ...rest,
    metadata: { ...metadata, managedFields: OWNERS },
    status: { ...status, caCert: CERTIFICATE, conditions: [...status.conditions, ...OTHER_CONDITIONS] },
  };
}

export function fullSize(reply: SandboxReply): SandboxReply {
  if (reply.status !== 200) return reply;
  const body = JSON.parse(reply.body);
  if (body.cluster) return json({ cluster: { ...CLUSTER_REST, ...body.cluster } });
  return body.nodegroup ? json({ nodegroup: { ...GROUP_REST, ...body.nodegroup } }) : reply;
}

/** Answers reads of Clusters. */
export function clusterReader(sandbox: Sandbox) {
  const all = [...sandbox.clusters.values()];
  return ({ pathname, searchParams: query }: URL): SandboxReply | undefined => {
    const one = sandbox.clusters.get(pathname.split('/').at(-1) ?? '');
    if (one) return json(fullCluster(one.rancher.object));
    if (!pathname.endsWith('/clusters')) return undefined;
    const start = Number(query.get('continue') ?? 0);
    const end = start + Number(query.get('limit'));
    const items = all.slice(start, end).map(({ rancher }) => fullCluster(rancher.object));
    return json({ metadata: { continue: end < all.length ? String(end) : '' }, items });
  };
}

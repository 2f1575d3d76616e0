/** Serves Rancher's API: Clusters, the version, the gate's admission policies, and the dry runs that probe them. */
import {
  OPTED_OUT_REFUSAL,
  PROBE_MARKER,
  PROBE_REFUSAL,
  EMPTY_SPEC_REFUSAL,
  REVISION,
  REVISION_ANNOTATION,
  SAVES_REFUSAL,
} from '../clients/rancher/probes.ts';
import { FENCE_NAME, METHOD_ANNOTATION, SAVES_NAME } from '../core/model/gate.ts';
import type { PatchOperation } from '../core/model/types.ts';
import { timestamp } from '../core/util/text.ts';
import { RejectedPatch } from './rancher.ts';
import { RANCHER_VERSIONS, type Sandbox } from './sandbox.ts';
import { json, type SandboxReply, type RequestParts } from './serve-aws.ts';

const ADMISSION = /\/apis\/admissionregistration\.k8s\.io\/v1\/(validatingadmissionpolic\w+)\/([^/]+)$/;
const PROBED = /\/apis\/(?:eks|management)\.cattle\.io\/.*\/(eksclusterconfigs|clusters)\/([^/]+)$/;

function failure(code: number, reason: string, message: string, name?: string): SandboxReply {
  return json({ kind: 'Status', apiVersion: 'v1', status: 'Failure', code, reason, message, details: { name } }, code);
}

function notFound(type: string, name: string): SandboxReply {
  return failure(404, 'NotFound', `${type} "${name}" not found`, name);
}

function denial(policy: string, words: string): SandboxReply {
  const message = `ValidatingAdmissionPolicy '${policy}' with binding '${policy}' denied request: ${words}`;
  return failure(422, 'Invalid', message);
}

/** The policies are installed while a cluster is fenced, and each further one is a new generation. */
function serveAdmission({ clusters }: Sandbox, type: string, name: string): SandboxReply {
  const fenced = [...clusters.values()].filter(({ rancher }) => rancher.fenced);
  if (fenced.length === 0 || ![FENCE_NAME, SAVES_NAME].includes(name)) return notFound(type, name);
  const spec = type.endsWith('bindings') ? { policyName: name, validationActions: ['Deny'] } : {};
  return json({
    metadata: {
      name,
      uid: `${type}/${name}`,
      generation: fenced.length,
      annotations: { [REVISION_ANNOTATION]: REVISION },
    },
    spec,
  });
}

/** Undefined if the request does not concern the fence, or is a probe of a Cluster that it lets through. */
export function serveFence(sandbox: Sandbox, url: URL, body: string): SandboxReply | undefined {
  const [, kind, policy] = ADMISSION.exec(url.pathname) ?? [];
  if (kind && policy) return serveAdmission(sandbox, kind, policy);
  const [, type, id] = PROBED.exec(url.pathname) ?? [];
  if (!type || !id) return undefined;
  const rancher = sandbox.clusters.get(id)?.rancher;
  const fence = url.searchParams.get('fieldManager') === PROBE_MARKER ? rancher?.probeFence() : undefined;
  if (type === 'clusters') return fence?.checksSaves ? denial(SAVES_NAME, SAVES_REFUSAL) : undefined;
  if (!rancher) return notFound(type, id);
  if (fence?.optedOut) return denial(FENCE_NAME, OPTED_OUT_REFUSAL);
  if (body.includes(METHOD_ANNOTATION)) rancher.setOptOut(body.includes('mirror'));
  if (fence?.covers) return denial(FENCE_NAME, fence.resting ? EMPTY_SPEC_REFUSAL : PROBE_REFUSAL);
  const { config, status, statusAt } = rancher.operator;
  const managedFields = [{ subresource: 'status', time: timestamp(statusAt) }];
  return json({ kind: 'EKSClusterConfig', metadata: { name: id, managedFields }, spec: config, status });
}

export function serveRancher(sandbox: Sandbox, { method, url, body }: RequestParts): SandboxReply {
  const [, type, id] = /\/apis\/management\.cattle\.io\/v3\/(\w+)(?:\/([^/]+))?$/.exec(url.pathname) ?? [];
  if (type === 'settings' && id === 'server-version')
    return json({ kind: 'Setting', metadata: { name: id }, value: RANCHER_VERSIONS[sandbox.model] });
  if (type !== 'clusters') return { status: 404, body: '404 page not found' };
  // This watch gives each Cluster as it is, and ends.
  if (url.searchParams.has('watch')) {
    const events = [...sandbox.clusters.values()].map(({ rancher }) => ({ type: 'ADDED', object: rancher.object }));
    return { status: 200, body: events.map((event) => `${JSON.stringify(event)}\n`).join('') };
  }
  if (id === undefined) {
    const start = Number(url.searchParams.get('continue') ?? 0);
    const end = start + Number(url.searchParams.get('limit') ?? sandbox.clusters.size);
    const items = [...sandbox.clusters.values()].slice(start, end).map(({ rancher }) => rancher.object);
    return json({ kind: 'ClusterList', metadata: { continue: end < sandbox.clusters.size ? String(end) : '' }, items });
  }
  const rancher = sandbox.clusters.get(id)?.rancher;
  if (!rancher) return notFound('clusters.management.cattle.io', id);
  try {
    if (method === 'PATCH') rancher.patch(JSON.parse(body) as PatchOperation[], url.searchParams.has('dryRun'));
  } catch (error) {
    if (!(error instanceof RejectedPatch)) throw error;
    return failure(error.status, error.status === 409 ? 'Conflict' : 'Invalid', error.message);
  }
  return json(rancher.object);
}

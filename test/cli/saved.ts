/** Sandbox clusters as tests of the viewing commands need them: drifted, and saved as files. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import type { Sandbox, SandboxCluster } from '../../lib/sandbox/sandbox.ts';
import { tempFolder } from '../support/temp-folder.ts';

export const SECRET = 'Content-Type: multipart/mixed; join-token=hunter2';
export const HOSTILE = '<img src=x onerror=alert(1)> @octocat ``` $(id) \u001b[2J\u202e\n# x';

/** Terraform moves `workers` to a new template version. The update ends before Rancher's refresher looks. */
export function roll(sandbox: Sandbox, { eks }: SandboxCluster, changes: object = { InstanceType: 'm7i.large' }) {
  const { cluster, nodegroups } = eks.shown();
  const { id, version } = nodegroups.find((group) => group.nodegroupName === 'workers')!.launchTemplate!;
  const data = { ...sandbox.templates.describe(id, Number(version))!.LaunchTemplateData, ...changes };
  const launchTemplate = { id, version: String(sandbox.templates.addVersion(id, data)) };
  const input = { clusterName: cluster.name, nodegroupName: 'workers', launchTemplate };
  eks.call('terraform', 'UpdateNodegroupVersion', input, { seconds: 0.001 });
  sandbox.clock.advance(1);
}

export function tag({ eks }: SandboxCluster, tags: Record<string, string>) {
  eks.call('console', 'TagResource', { resourceArn: eks.shown().cluster.arn, tags });
}

export function saveFile(content: string | Uint8Array, name = 'policy.yaml') {
  const path = join(tempFolder(), name);
  writeFileSync(path, content);
  return path;
}

/** What kubectl and the AWS CLI would print about the cluster. The Cluster comes first. */
export function saveCluster(sandbox: Sandbox, { eks, rancher }: SandboxCluster) {
  const { cluster, nodegroups } = eks.shown();
  const LaunchTemplateVersions = nodegroups
    .flatMap(({ launchTemplate }) => [2, 3].map((version) => sandbox.templates.describe(launchTemplate!.id, version)))
    .filter(Boolean);
  const replies = [{ cluster }, ...nodegroups.map((nodegroup) => ({ nodegroup })), { LaunchTemplateVersions }];
  return [
    saveFile(stringify(JSON.parse(JSON.stringify(rancher.object))), 'cluster.yaml'),
    ...replies.map((reply) => saveFile(JSON.stringify(reply, null, 4), 'reply.json')),
  ];
}

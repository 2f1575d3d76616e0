/** terraform/example, from a pinned archive: the real OpenTofu and providers, moto, and a real API server. */
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { CloudFormationClient, GetTemplateCommand } from '@aws-sdk/client-cloudformation';
import { PutSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { GetParameterCommand, GetParameterHistoryCommand, PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { unzipSync } from 'fflate';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { FUNCTIONS } from '../../infra/names.ts';
import { hasSettings } from '../../lib/core/model/gate.ts';
import { workspace } from '../commands/terraform/tofu.ts';
import { functionOf } from '../infra/support.ts';
import { cli } from '../support/cli.ts';
import { deployed, motoRequest } from '../support/deploy.ts';
import { until, type Moto } from '../support/servers/index.ts';
import { missingServers, missingTerraform } from '../support/servers/programs.ts';
import { customResource } from '../support/servers/rancher-objects.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { builtModules } from '../support/terraform-modules.ts';
import { MEMBER, startWorld, type World } from './world.ts';

const PUSHED = '# Pushed before Terraform\nsource: both\n';
/** Text that Terraform, CloudFormation or JSON could take for their own. */
const CHANGED = 'source: aws\nrefusal: \'Ändern: "${repo}" %{x} \\n\'\n';

// The tests follow one installation through its life, in order.
describe.skipIf(missingServers() ?? missingTerraform())('the Terraform example', () => {
  const stops: (() => unknown)[] = [];
  let world: World, tofu: ReturnType<typeof workspace>;
  const ssm = () => new SSMClient(world.moto.clientConfig);
  const stored = async (Name: string) => (await ssm().send(new GetParameterCommand({ Name }))).Parameter?.Value;
  const command = (...args: string[]) => cli(args, { env: world.moto.env });

  /** Serves the archive, and gives the example with its sources pinned to that. */
  async function pinnedExample(modules: string) {
    const { stdout: archive } = await promisify(execFile)(
      'tar',
      ['-cz', '-C', join(modules, '../..'), 'package/terraform'],
      {
        encoding: 'buffer',
        maxBuffer: 1 << 26,
      },
    );
    const server = createServer((_, response) => response.end(archive));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    stops.push(() => server.close());
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/drift-sync.tgz`;
    const checksum = createHash('sha256').update(archive).digest('hex');
    const read = (name: string) => readFileSync(join(modules, 'example', name), 'utf8');
    const main = read('main.tf').replace(
      /"\.\.\/(\w+)"/g,
      `"${url}//package/terraform/$1?checksum=sha256:${checksum}"`,
    );
    return { 'main.tf': main, 'policy.yaml': read('policy.yaml') };
  }

  /** The functions run from the archives that Terraform has uploaded. */
  async function running(moto: Moto) {
    const { TemplateBody } = await new CloudFormationClient(moto.clientConfig).send(
      new GetTemplateCommand({ StackName: 'DriftSync' }),
    );
    const deployment = await deployed(moto, 'DriftSync', JSON.parse(TemplateBody!));
    for (const name of FUNCTIONS) {
      const { S3Bucket, S3Key } = functionOf(deployment.template, name).Code;
      const authorization = `AWS4-HMAC-SHA256 Credential=testing/20260101/${moto.region}/s3/aws4_request`;
      const zip = await fetch(`${moto.url}/${S3Bucket}/${S3Key}`, { headers: { authorization } });
      const folder = tempFolder();
      for (const [file, bytes] of Object.entries(unzipSync(new Uint8Array(await zip.arrayBuffer()))))
        writeFileSync(join(folder, file), bytes);
      deployment.functions[name].bundle = join(folder, 'index.mjs');
    }
    // With these, moto would take the messages itself and try to run the worker in Docker.
    const path = '/2015-03-31/event-source-mappings/';
    for (const { UUID } of (await motoRequest(moto, 'lambda', path)).EventSourceMappings)
      await motoRequest(moto, 'lambda', path + UUID, { method: 'DELETE' });
    return deployment;
  }

  beforeAll(async () => {
    const files = await pinnedExample(await builtModules());
    world = await startWorld(stops, {
      async install(moto, rancher) {
        const put = new PutParameterCommand({ Name: '/drift-sync/policy', Value: PUSHED, Type: 'String' });
        await new SSMClient(moto.clientConfig).send(put);
        await rancher.apply(customResource('GlobalRole'));
        const roles = '/apis/management.cattle.io/v3/globalroles';
        await until('the GlobalRole type', async () => (await rancher.request('GET', roles)).status === 200);
        tofu = workspace(files, {
          ...moto.env,
          // S3 Control puts the account in front of the endpoint's host. This keeps such a name on loopback.
          HTTP_PROXY: moto.url,
          HTTPS_PROXY: 'http://127.0.0.1:9',
          TF_VAR_email: 'ops@example.com',
          TF_VAR_member_account: MEMBER,
          TF_VAR_kubeconfig: rancher.writeKubeconfig({ server: rancher.apiUrl, user: { token: rancher.adminToken } }),
        });
        await tofu.run('get');
        await tofu.run('apply', '-auto-approve');
        return running(moto);
      },
    });
    const { url, token, ca } = world.rancher;
    const SecretId = (world.settings.rancher as { secret: string }).secret;
    await new SecretsManagerClient(world.moto.clientConfig).send(
      new PutSecretValueCommand({ SecretId, SecretString: JSON.stringify({ url, token, ca }) }),
    );
    await world.rancher.admissionSettled();
  }, 900_000);
  afterAll(async () => {
    for (const stop of stops.reverse()) await stop();
  });

  it('gates a cluster, and keeps a roll in AWS from Rancher', async () => {
    const { rancher, sandbox } = world;
    const model = sandbox.addCluster({ name: 'prod', account: MEMBER, origin: 'imported' });
    await rancher.createCluster(model.rancher.object);
    await rancher.copyEksConfig(model.id);
    const staleForm = model.rancher.openForm();
    await world.sweep();

    const { id = '' } = model.eks.shown().nodegroups[0]?.launchTemplate ?? {};
    const version = String(sandbox.templates.addVersion(id, { InstanceType: 'm7i.large' }));
    model.eks.call(
      'terraform',
      'UpdateNodegroupVersion',
      { nodegroupName: 'workers', launchTemplate: { id, version } },
      { seconds: 1 },
    );
    sandbox.clock.advance(2000);
    await world.sweep();
    const cluster = await rancher.getCluster(model.id);
    await rancher.replaceCluster({ ...cluster, spec: { ...cluster.spec, eksConfig: staleForm } }, rancher.users.person);
    expect((await rancher.copyEksConfig(model.id)).status).toBe(422);
    await world.sweep();

    expect(hasSettings((await rancher.getEksConfig(model.id)).spec)).toBe(false);
    expect(hasSettings((await rancher.getCluster(model.id)).spec.eksConfig)).toBe(false);
    expect(model.eks.received.map(({ caller }) => caller)).toEqual(['terraform']);
    expect((await command('status', '--json')).json.clusters).toMatchObject([
      { name: 'prod', protection: 'gated', account: MEMBER },
    ]);
  });

  it('plans again and finds nothing', async () => {
    expect(await tofu.attempt('plan', '-detailed-exitcode')).toMatchObject({ code: 0 });
  });

  it('changes the policy, and keeps each earlier one as a version', async () => {
    const first = tofu.read('policy.yaml');
    tofu.write('policy.yaml', `\uFEFF${CHANGED.replaceAll('\n', '\r\n')}`);
    await tofu.run('apply', '-auto-approve', '-target', 'module.hub');
    expect((await command('policy', 'get')).stdout).toBe(CHANGED);
    // That apply has refreshed the secret, which now has a value.
    expect(tofu.read('terraform.tfstate')).not.toContain(world.rancher.token);

    await world.sweep();
    const { Parameters } = await ssm().send(new GetParameterHistoryCommand({ Name: '/drift-sync/policy' }));
    expect(Parameters?.map(({ Value }) => Value)).toEqual([PUSHED, first, CHANGED]);
  });

  it('keeps the history and the policy through a destroy, and an apply with no policy finds both', async () => {
    const before = (await command('history', 'prod', '--json')).json.entries;
    expect(before).not.toEqual([]);
    expect(
      (await tofu.attempt('plan', '-destroy', '-refresh=false', '-target', 'kubernetes_manifest.rancher')).stderr,
    ).toContain('prevent_destroy');
    tofu.write('main.tf', tofu.read('main.tf').replace('prevent_destroy = true', ''));
    await tofu.run('destroy', '-auto-approve');
    expect((await command('status')).stderr).toContain('DriftSync');
    expect(await stored('/drift-sync/policy')).toBe(CHANGED);

    tofu.write('main.tf', tofu.read('main.tf').replace(/^ *policy .*$/m, ''));
    await tofu.run('apply', '-auto-approve', '-target', 'module.hub');
    expect((await command('history', 'prod', '--json')).json.entries).toEqual(before);
    expect((await command('policy', 'get')).stdout).toBe(CHANGED);
  });
});

/**
 * The README's way to protection, and then a day in a Terraform shop: the bundled handlers, the real API server,
 * kubectl, the AWS CLI, the rancher2 provider and the saves of Rancher's real form.
 */
import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { split } from 'shlex';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { hasSettings, FORM_VERSION_ANNOTATION } from '../../lib/core/model/gate.ts';
import { REFRESH_ANNOTATION } from '../../lib/core/model/types.ts';
import { afterPut } from '../../lib/sandbox/saves.ts';
import { builtCommand, cleanEnvironment } from '../cli/built.ts';
import { workspace } from '../commands/terraform/tofu.ts';
import { serveV3 } from '../commands/terraform/v3.ts';
import { blocksOf } from '../docs/pages.ts';
import { GATED_SAVES } from '../sandbox/form-saves.ts';
import { ROOT } from '../support/deploy.ts';
import { CLUSTERS, until } from '../support/servers/index.ts';
import { findProgram, missingClients, missingServers, missingTerraform } from '../support/servers/programs.ts';
import { customResource } from '../support/servers/rancher-objects.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { SampleAws } from './gate-aws.ts';
import { startWorld, type World } from './world.ts';

const COMMANDS = blocksOf('README.md')
  .find(({ text }) => text.includes('kubectl apply'))!
  .text.split('\n')
  .map((line) => line.replace(/ +#.*/, ''));
const [APPLY, STORE, DOCTOR] = COMMANDS.slice(3);

const ID = 'c-abcde';
const RECORDED = GATED_SAVES.find(({ id }) => id === 'gated-no-change')!.cluster;
const MAIN = `
terraform {
  required_providers {
    rancher2 = { source = "hashicorp/rancher2" }
  }
}
variable "team" { default = "platform" }
resource "rancher2_cluster" "this" {
  name   = "example-prod"
  labels = { team = var.team }
  eks_config_v2 {
    cloud_credential_id = "cattle-global-data:cc-ex4mp"
    name                = "example-prod"
    region              = "us-west-2"
    imported            = true
  }
}`;

it('has at most six commands, with one kubectl apply', () => {
  expect(COMMANDS.map((line) => split(line).slice(0, 2).join(' '))).toEqual([
    // The tests of the package run these two.
    'npm ci',
    'npm link',
    'npm run',
    'kubectl apply',
    'aws secretsmanager',
    'drift-sync doctor',
  ]);
  expect(COMMANDS.join()).not.toMatch(/[;&|]/);
});

it("keeps the file with Rancher's token out of Git", () => {
  const [, file] = /file:\/\/(\S+)/.exec(STORE!)!;
  expect(readFileSync(join(ROOT, '.gitignore'), 'utf8').split('\n')).toContain(`/${file}`);
});

describe.skipIf(missingServers() ?? missingTerraform() ?? missingClients())("the README's commands", () => {
  const stops: (() => unknown)[] = [];
  const sandbox = new SampleAws({ start: Date.now() });
  const clone = tempFolder();
  const alerts: any[] = [];
  let world: World, eks: ReturnType<SampleAws['addBehind']>, tofu: ReturnType<typeof workspace>;
  let delivered: () => Promise<any[]>;

  /** Never rejects for an exit status. */
  function shell(line: string) {
    const { rancher, moto, gateway } = world;
    const PATH = [
      join(clone, 'bin'),
      ...['kubectl', 'aws'].map((name) => dirname(findProgram(name)!)),
      process.env.PATH,
    ];
    const KUBECONFIG = rancher.writeKubeconfig({ user: { token: rancher.adminToken } });
    const eksAndEc2 = { AWS_ENDPOINT_URL_EKS: gateway.url, AWS_ENDPOINT_URL_EC2: gateway.url };
    const env = {
      ...cleanEnvironment(clone),
      ...moto.env,
      ...eksAndEc2,
      AWS_DEFAULT_REGION: moto.region,
      KUBECONFIG,
      PATH: PATH.join(delimiter),
    };
    return promisify(execFile)('bash', ['-c', line], { cwd: clone, env }).catch((failure) => failure);
  }

  /** Rancher tries its copy, and the schedule fires. Gives the alerts of that sweep. */
  async function aMinutePasses() {
    await world.rancher.copyEksConfig(ID);
    await world.sweep();
    const fresh = (await delivered()).map(({ Message }) => JSON.parse(Message));
    alerts.push(...fresh);
    expect(hasSettings((await world.rancher.getEksConfig(ID)).spec)).toBe(false);
    return fresh;
  }

  /** As Rancher stores a PUT from a form that was opened with this stamp. */
  async function save(sent: object, formVersion?: string) {
    const cluster = await world.rancher.getCluster(ID);
    cluster.spec.eksConfig = afterPut(cluster.spec.eksConfig, sandbox.withTemplates(sent));
    if (formVersion) cluster.metadata.annotations[FORM_VERSION_ANNOTATION] = formVersion;
    const { status, body } = await world.rancher.request(
      'PUT',
      `${CLUSTERS}/${ID}`,
      cluster,
      world.rancher.users.person,
    );
    return status < 300 ? 'saved' : body.message;
  }

  beforeAll(async () => {
    const context = { settings: join(clone, 'settings.yaml') };
    writeFileSync(context.settings, blocksOf('README.md').find(({ lang }) => lang === 'yaml')!.text);
    world = await startWorld(stops, { context, sandbox, emptySecret: true });
    const { rancher, moto, settings } = world;
    // This stands for the e-mail address, which moto does not subscribe.
    delivered = await world.subscribe(settings.topicArn);
    await rancher.apply(customResource('GlobalRole'));
    await until('the GlobalRole type', async () => (await shell('kubectl get globalroles')).code === undefined);

    symlinkSync(join(ROOT, 'manifests'), join(clone, 'manifests'));
    mkdirSync(join(clone, 'bin'));
    symlinkSync(builtCommand([])[0], join(clone, 'bin/drift-sync'));
    writeFileSync(
      join(clone, 'rancher.json'),
      JSON.stringify({ url: rancher.url, token: rancher.token, ca: rancher.ca }),
    );

    const v3 = await serveV3(rancher, async ({ labels, eksConfig }) => {
      const { metadata, spec, status } = sandbox.withTemplates(RECORDED);
      const annotations = { [REFRESH_ANNOTATION]: String(Math.floor(Date.now() / 1000)) };
      const object = {
        ...RECORDED,
        metadata: { ...metadata, name: ID, labels, annotations },
        spec: { ...spec, eksConfig },
        status: { ...status, appliedSpec: { eksConfig } },
      };
      eks = sandbox.addBehind(object, moto.account);
      await rancher.createCluster(object);
      return ID;
    });
    stops.push(() => v3.close());
    tofu = workspace({ 'main.tf': MAIN }, { RANCHER_URL: v3.url, RANCHER_TOKEN_KEY: 'token-a:b' });
  }, 600_000);
  afterAll(async () => {
    for (const stop of stops.reverse()) await stop();
  });

  it('gate a cluster that the provider imports, with no policy stored', async () => {
    for (const line of [APPLY, STORE]) expect(await shell(line), line).toMatchObject({ stderr: '' });
    await world.rancher.admissionSettled();
    await tofu.run('apply', '-auto-approve');
    await aMinutePasses();

    const { code, stdout } = await shell(`${DOCTOR} --local`);
    expect([code, stdout]).toEqual([undefined, expect.stringMatching(/passed +protection +1 gated/)]);
    const status = JSON.parse((await shell('drift-sync status --json')).stdout);
    expect(status).toMatchObject({ dryRun: false, clusters: [{ gate: 'gated', state: 'in-sync' }] });
  });

  it("let the provider's change of a label succeed, and drop the rest in one line", async () => {
    await tofu.run('apply', '-auto-approve', '-var', 'team=data');
    expect((await world.rancher.getCluster(ID)).metadata.labels.team).toBe('data');
    expect(await aMinutePasses()).toMatchObject([{ harm: 'info', findings: [{ action: 'drop' }] }]);
  });

  it("refuse each of the form's saves that has an edit, and let the others through", async () => {
    const { upstreamSpec } = RECORDED.status.eksStatus;
    const saves = GATED_SAVES.filter(({ cluster }) => cluster.status.eksStatus.upstreamSpec === upstreamSpec);
    expect(saves.length).toBeGreaterThan(40);
    for (const { name, sent, edits } of saves) {
      const refusal = expect.stringContaining('Make this change in AWS');
      expect(await save(sent), name).toEqual(edits.length > 0 ? refusal : 'saved');
      if (edits.length === 0) await aMinutePasses();
    }
  });

  it('keep a change in AWS from a form that was open across it, and from an apply that follows at once', async () => {
    const formVersion = (await world.rancher.getCluster(ID)).metadata.annotations[FORM_VERSION_ANNOTATION];
    eks.call('terraform', 'TagResource', { resourceArn: eks.shown().cluster.arn, tags: { team: 'data' } });
    await aMinutePasses();
    expect(await save(GATED_SAVES.find(({ id }) => id === 'gated-description')!.sent, formVersion)).toBe('saved');
    await tofu.run('apply', '-auto-approve', '-var', 'team=web');
    await aMinutePasses();

    expect(eks.received.map(({ caller }) => caller)).toEqual(['terraform']);
    expect(alerts.filter(({ harm }) => harm !== 'info')).toEqual([]);
    const status = JSON.parse((await shell('drift-sync status --json')).stdout);
    expect(status.clusters).toMatchObject([{ gate: 'gated', state: 'in-sync', incidents: [] }]);
  });
});

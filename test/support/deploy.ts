import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { cp, mkdtemp, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { promisify } from 'node:util';
import { CloudFormationClient, DescribeStacksCommand } from '@aws-sdk/client-cloudformation';
import { FUNCTIONS, type FunctionName } from '../../infra/names.ts';
import type { StoredSettings } from '../../lib/core/settings.ts';
import type { Moto } from './servers/index.ts';
import { existsSync } from 'node:fs';
import { PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { inject } from 'vitest';
import { GO_RUNTIME, SHORT_LIVED } from './suite/thrift.ts';

export const ROOT = join(import.meta.dirname, '../..');

export interface Template {
  Resources: Record<string, { Type: string; Properties: any; DependsOn?: string[]; [key: string]: any }>;
  [key: string]: any;
}

export type Deployment = Awaited<ReturnType<typeof deploy>>;

/** Runs the real CDK command in the checkout, away from this machine's AWS settings. It rejects on a failure. */
export async function cdk(args: string[], env: Record<string, string> = {}) {
  const home = await mkdtemp(join(tmpdir(), 'drift-sync-cdk-'));
  const output = args.includes('--output') ? [] : ['--output', join(home, 'cdk.out')];
  try {
    return await promisify(execFile)(
      process.execPath,
      [...SHORT_LIVED, join(ROOT, 'node_modules/aws-cdk/bin/cdk'), ...args, ...output, '--no-notices'],
      {
        cwd: ROOT,
        env: {
          PATH: process.env.PATH,
          HOME: home,
          AWS_EC2_METADATA_DISABLED: 'true',
          AWS_ENDPOINT_URL: 'http://127.0.0.1:9',
          AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
          CDK_DISABLE_CLI_TELEMETRY: 'true',
          CDK_DISABLE_VERSION_CHECK: '1',
          ...GO_RUNTIME,
          ...env,
        },
      },
    );
  } finally {
    await rm(home, { recursive: true, force: true });
  }
}

export function contextFlags(context: Record<string, string>) {
  return Object.entries(context).flatMap(([key, value]) => ['--context', `${key}=${value}`]);
}

/** For the services whose SDK client the project does not use. moto finds the service in the signature's scope. */
export async function motoRequest(moto: Moto, service: string, path: string, init: RequestInit = {}): Promise<any> {
  const scope = `testing/20260101/${moto.region}/${service}/aws4_request`;
  const headers = new Headers(init.headers);
  headers.set('authorization', `AWS4-HMAC-SHA256 Credential=${scope}, SignedHeaders=host, Signature=0`);
  const response = await fetch(moto.url + path, { ...init, headers });
  if (!response.ok) throw new Error(`moto answered ${response.status} to ${path}: ${await response.text()}`);
  return response.json();
}

/** All that a deploy needs of `cdk bootstrap`: a bucket for the bundles, and the version. */
async function bootstrap(moto: Moto) {
  const Name = '/cdk-bootstrap/hnb659fds/version';
  await new SSMClient(moto.clientConfig).send(
    new PutParameterCommand({ Name, Value: '99', Type: 'String', Overwrite: true }),
  );
  const body = `<CreateBucketConfiguration><LocationConstraint>${moto.region}</LocationConstraint></CreateBucketConfiguration>`;
  await fetch(`${moto.url}/cdk-hnb659fds-assets-${moto.account}-${moto.region}`, { method: 'PUT', body });
}

/** The cloud assembly, which a run makes once for each context. */
export async function synthesised(moto: Moto, context: Record<string, string>) {
  const folder = join(inject('runFolder'), createHash('sha256').update(JSON.stringify(context)).digest('hex'));
  if (existsSync(folder)) return folder;
  const draft = await mkdtemp(`${folder}-`);
  // CDK's validation is three quarters of a synth. The tests of the templates run it.
  await cdk(['synth', '--quiet', '--output', draft, ...contextFlags(context)], {
    ...moto.env,
    CDK_VALIDATION: 'false',
  });
  // Another worker may have been faster.
  return rename(draft, folder).then(
    () => folder,
    () => draft,
  );
}

/**
 * Runs `cdk deploy` with the given context, on the bundles in dist/.
 * moto creates no secret, alarm or SNS subscription from a template: create the ones that a test needs.
 * `edit` changes the template between synth and deploy.
 */
export async function deploy(moto: Moto, context: Record<string, string> = {}, edit?: (template: Template) => void) {
  const stack = context.stackName ?? 'DriftSync';
  const assembly = await mkdtemp(join(tmpdir(), 'drift-sync-assembly-'));
  const templateFile = join(assembly, `${stack}.template.json`);
  const app = ['--app', assembly];
  let template: Template;
  try {
    await cp(await synthesised(moto, context), assembly, { recursive: true });
    template = JSON.parse(await readFile(templateFile, 'utf8'));
    if (edit) {
      edit(template);
      await writeFile(templateFile, JSON.stringify(template));
      // Otherwise CDK could find the unedited template already uploaded, under its hash.
      const manifests = ['manifest.json', `${stack}.assets.json`].map((name) => join(assembly, name));
      const { artifacts } = JSON.parse(await readFile(manifests[0]!, 'utf8'));
      const key = basename(artifacts[stack].properties.stackTemplateAssetObjectUrl);
      const edited = `${createHash('sha256').update(JSON.stringify(template)).digest('hex')}.json`;
      for (const file of manifests) await writeFile(file, (await readFile(file, 'utf8')).replaceAll(key, edited));
    }
    await bootstrap(moto);
    // moto loses the outputs of a change set, and fails on previous parameters.
    const method = ['--method=direct', '--no-previous-parameters'];
    await cdk(['deploy', ...app, ...method, '--require-approval=never'], moto.env);
  } finally {
    await rm(assembly, { recursive: true, force: true });
  }
  return deployed(moto, stack, template);
}

/** What a stack has deployed, by whatever tool. */
export async function deployed(moto: Moto, stack: string, template: Template) {
  const cloudFormation = new CloudFormationClient(moto.clientConfig);
  const { Stacks } = await cloudFormation.send(new DescribeStacksCommand({ StackName: stack }));
  const outputs: Record<string, string> = Object.fromEntries(
    (Stacks?.[0]?.Outputs ?? []).map(({ OutputKey, OutputValue }) => [OutputKey, OutputValue]),
  );
  // Not by parseSettings, as a test may deploy the template of an earlier release.
  const settings: StoredSettings = JSON.parse(outputs.Settings!);
  const functions = {} as Record<FunctionName, { bundle: string; environment: Record<string, string> }>;
  for (const name of FUNCTIONS) {
    const found = await motoRequest(moto, 'lambda', `/2015-03-31/functions/${settings.name}-${name}/configuration`);
    functions[name] = {
      bundle: join(ROOT, 'dist/lambdas', name, 'index.mjs'),
      environment: found.Environment.Variables,
    };
  }
  return { stack, outputs, settings, template, functions };
}

export async function destroy(moto: Moto, context: Record<string, string> = {}) {
  await cdk(['destroy', '--force', '--app', await synthesised(moto, context)], moto.env);
}

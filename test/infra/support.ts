import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { App, Stack, type StackProps } from 'aws-cdk-lib';
import { Vpc } from 'aws-cdk-lib/aws-ec2';
import { onTestFinished } from 'vitest';
import { DriftSync, type DriftSyncProps } from '../../infra/index.ts';
import type { Template } from '../support/deploy.ts';

export const HUB = { account: '123456789012', region: 'us-west-2' };

export function temporaryDirectory() {
  const path = mkdtempSync(join(tmpdir(), 'drift-sync-infra-'));
  onTestFinished(() => rmSync(path, { recursive: true, force: true }));
  return path;
}

export function newApp() {
  return new App({
    outdir: temporaryDirectory(),
    context: { '@aws-cdk/core:enablePartitionLiterals': true, '@aws-cdk/core:validateAgainstDefaultRules': true },
  });
}

export function newStack(props: StackProps = { env: HUB }) {
  return new Stack(newApp(), 'Platform', props);
}

export function templateOf(stack: Stack): Template {
  return App.of(stack)!.synth().getStackArtifact(stack.artifactId).template;
}

export function synth(props: (stack: Stack) => DriftSyncProps = () => ({}), stack = newStack()) {
  new DriftSync(stack, 'DriftSync', { ...props(stack), noAlertTargets: true });
  return templateOf(stack);
}

export function importVpc(stack: Stack) {
  return Vpc.fromVpcAttributes(stack, 'Vpc', {
    vpcId: 'vpc-0123456789abcdef0',
    availabilityZones: ['us-west-2a'],
    privateSubnetIds: ['subnet-0123456789abcdef0'],
    privateSubnetRouteTableIds: ['rtb-0123456789abcdef0'],
  });
}

export function propertiesOf(template: Template, type: string) {
  return Object.values(template.Resources)
    .filter(({ Type }) => Type === type)
    .map(({ Properties }) => Properties);
}

/** Joins text as CloudFormation would, with `<LogicalId>` for what only a deploy can know. */
export function flatten(value: any): string {
  if (typeof value === 'string') return value;
  if (value['Fn::Join']) return value['Fn::Join'][1].map(flatten).join(value['Fn::Join'][0]);
  return `<${value.Ref ?? value['Fn::GetAtt'][0]}>`;
}

export function settingsText(template: Template) {
  return flatten(functionOf(template, 'sweep').Environment.Variables.DRIFT_SYNC_SETTINGS);
}

/** The items of a list that the stack keeps in these parameters. */
export function listOf(template: Template, names: string[] = []) {
  const parameters = propertiesOf(template, 'AWS::SSM::Parameter');
  return names.flatMap((name) => JSON.parse(flatten(parameters.find(({ Name }) => Name === name).Value)));
}

export function targetsOf(template: Template) {
  return listOf(template, JSON.parse(settingsText(template)).delivery?.targetParameters);
}

export function functionOf(template: Template, name: string) {
  return propertiesOf(template, 'AWS::Lambda::Function').find((it) => it.FunctionName.endsWith(`-${name}`));
}

/** Every statement in the policies of a function's role. */
export function statementsOf(template: Template, name: string) {
  const role = functionOf(template, name).Role['Fn::GetAtt'][0];
  return ['AWS::IAM::Policy', 'AWS::IAM::ManagedPolicy']
    .flatMap((type) => propertiesOf(template, type))
    .filter(({ Roles }) => Roles?.some(({ Ref }: any) => Ref === role))
    .flatMap(({ PolicyDocument }) => PolicyDocument.Statement);
}

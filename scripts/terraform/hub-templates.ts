/**
 * The hub's templates, from the construct. It is synthesised with placeholders, once for each combination of the
 * choices that add or remove resources. terraform/hub/main.tf picks one, and fills it in.
 */
import { App, BootstraplessSynthesizer, Fn, Stack, type FileAssetLocation, type FileAssetSource } from 'aws-cdk-lib';
import { SecurityGroup, Subnet, Vpc } from 'aws-cdk-lib/aws-ec2';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { DriftSync, type DriftSyncProps } from '../../infra/index.ts';
import { HUB_DESCRIPTION } from '../../infra/names.ts';
import { wantedTargets } from '../../infra/targets.ts';
import { templateFile, type Loop, type Placeholders, type Template } from './hcl.ts';

const CHOICES = {
  applyEdits: ['false', 'true', 'rolls'],
  members: ['alone', 'accounts', 'organization'],
  network: ['public', 'vpc'],
  targets: ['direct', 'routed'],
  policy: ['pushed', 'deployed'],
} as const;
type Variant = { [Name in keyof typeof CHOICES]: (typeof CHOICES)[Name][number] };

/** Each passes the construct's checks. Never change the addresses: subscriptions take their logical ids from them. */
const PLACEHOLDER = {
  name: 'zzname',
  stack: 'zzstack',
  bucket: 'zzbucket',
  policy: 'source: aws # zzpolicy',
  rancherSecret: 'arn:aws:secretsmanager:zz-zz-1:000000000000:secret:zzrancher-zzzzzz',
  targetSecret: 'arn:aws:secretsmanager:zz-zz-1:000000000000:secret:zztarget-zzzzzz',
  principal: 'arn:aws:iam::000000000000:user/zzprincipal',
  account: '000000000001',
  organization: 'o-zzorganization',
  subnet: 'subnet-zz',
  securityGroup: 'sg-zz',
  email: 'zzdirect@example.com',
  routedEmail: 'zzrouted@example.com',
};
const ROUTED = { address: PLACEHOLDER.routedEmail, minHarm: 'info' } as const;

/** Expects each bundle in the module's bucket, and notes where it is on this machine. */
function synthesizerFor(bundles: Map<string, string>): BootstraplessSynthesizer {
  return new (class extends BootstraplessSynthesizer {
    override addFileAsset({ sourceHash, fileName = '' }: FileAssetSource): FileAssetLocation {
      const objectKey = `${sourceHash}.zip`;
      bundles.set(objectKey, fileName);
      return { bucketName: PLACEHOLDER.bucket, objectKey, httpUrl: '', s3ObjectUrl: '' };
    }
  })();
}

function propsOf(stack: Stack, { applyEdits, members, network, targets, policy }: Variant): DriftSyncProps {
  return {
    name: PLACEHOLDER.name,
    policy: policy === 'deployed' ? PLACEHOLDER.policy : undefined,
    rancherSecret: Secret.fromSecretCompleteArn(stack, 'Secret', PLACEHOLDER.rancherSecret),
    rancherPrincipals: [PLACEHOLDER.principal],
    memberAccounts: members === 'alone' ? [] : [PLACEHOLDER.account],
    organizationId: members === 'organization' ? PLACEHOLDER.organization : undefined,
    applyEdits: applyEdits === 'rolls' ? { rolls: true } : applyEdits === 'true',
    emails: [{ address: PLACEHOLDER.email }, ...(targets === 'routed' ? [ROUTED] : [])],
    ...(targets === 'routed' && {
      slack: [{ name: 'zz', secret: Secret.fromSecretCompleteArn(stack, 'Target', PLACEHOLDER.targetSecret) }],
    }),
    ...(network === 'vpc' && {
      vpc: Vpc.fromVpcAttributes(stack, 'Vpc', { vpcId: 'vpc-zz', availabilityZones: Fn.getAzs() }),
      vpcSubnets: { subnets: [Subnet.fromSubnetId(stack, 'Subnet', PLACEHOLDER.subnet)] },
      securityGroups: [SecurityGroup.fromSecurityGroupId(stack, 'Group', PLACEHOLDER.securityGroup)],
    }),
  };
}

/** The SSM parameters of a list: the module divides the list, and names each part by its contents. */
function listPlaceholders(template: Template, list: 'accounts' | 'targets'): Placeholders {
  const resources = new RegExp(`/Parameters/${list}0$`);
  const found = Object.values(template.Resources).find(({ Metadata }) =>
    resources.test(String(Metadata?.['aws:cdk:path'])),
  );
  if (!found) return { values: {}, loops: [] };
  const { Name, Value } = found.Properties as { Name: string; Value: string };
  return {
    values: { [JSON.stringify([Name])]: `jsonencode(parameters.${list}[*].name)` },
    loops: [
      {
        over: `index, parameter in parameters.${list}`,
        key: 'index',
        resources,
        values: { [Value]: 'parameter.value', [Name]: 'parameter.name' },
      },
    ],
  };
}

const LOOPS: Loop[] = [
  { over: 'account in accounts', values: { [PLACEHOLDER.account]: 'account' } },
  { over: 'subnet in vpc.subnet_ids', values: { [PLACEHOLDER.subnet]: 'subnet' } },
  { over: 'group in vpc.security_group_ids', values: { [PLACEHOLDER.securityGroup]: 'group' } },
  { over: 'secret in secrets', values: { [PLACEHOLDER.targetSecret]: 'secret' } },
  { over: 'index, secrets in secret_groups', key: 'index', resources: /\/Delivery\/Secrets0\//, values: {} },
  {
    over: 'email in direct_emails',
    key: 'email.digest',
    resources: /\/Topics\/zzdirect/,
    values: { [PLACEHOLDER.email]: 'email.address' },
  },
  {
    over: 'email in routed_emails',
    key: 'email.digest',
    resources: /\/Delivery\/email-/,
    values: { [ROUTED.address]: 'email.address', [wantedTargets({ emails: [ROUTED] })[0]?.id ?? '']: 'email.id' },
  },
];

function placeholdersOf(template: Template): Placeholders {
  const lists = [listPlaceholders(template, 'accounts'), listPlaceholders(template, 'targets')];
  const values = {
    [PLACEHOLDER.name]: 'name',
    [PLACEHOLDER.stack]: 'stack_name',
    [PLACEHOLDER.bucket]: 'bucket',
    [PLACEHOLDER.policy]: 'policy',
    [PLACEHOLDER.rancherSecret]: 'rancher_secret_arn',
    [PLACEHOLDER.organization]: 'organization_id',
    [JSON.stringify([PLACEHOLDER.principal])]: 'jsonencode(rancher_principals)',
  };
  return {
    values: Object.assign(values, ...lists.map((it) => it.values)),
    loops: [...LOOPS, ...lists.flatMap((it) => it.loops)],
  };
}

/**
 * Moves the table to a stack of its own, which creates it only if it is not there. Terraform cannot import into a
 * stack, so an apply after a destroy would otherwise fail on the table that was kept.
 */
function splitOffTable({ Resources, Outputs, ...rest }: Template): { service: Template; table: Template } {
  const kept = Object.keys(Resources).filter((id) => Resources[id]?.DeletionPolicy === 'Retain');
  const others = Object.entries(Resources).flatMap(([id, { DependsOn, ...resource }]) => {
    const after = (DependsOn as string[] | undefined)?.filter((it) => !kept.includes(it));
    return kept.includes(id) ? [] : [[id, { ...resource, ...(after?.length && { DependsOn: after }) }]];
  });
  return {
    service: {
      ...rest,
      Parameters: { TemplateDigest: { Type: 'String' } },
      Outputs: { ...(Outputs as object), TemplateDigest: { Value: { Ref: 'TemplateDigest' } } },
      Resources: Object.fromEntries(others),
    },
    table: {
      Description: 'The records and the history of drift-sync. The table outlives this stack.',
      Parameters: { Exists: { Type: 'String', AllowedValues: ['true', 'false'] } },
      Conditions: { IsNew: { 'Fn::Equals': [{ Ref: 'Exists' }, 'false'] } },
      Resources: Object.fromEntries(kept.map((id) => [id, { ...Resources[id], Condition: 'IsNew' }])),
    },
  };
}

function allVariants(): Variant[] {
  return Object.entries(CHOICES).reduce<object[]>(
    (variants, [name, choices]) => variants.flatMap((variant) => choices.map((it) => ({ ...variant, [name]: it }))),
    [{}],
  ) as Variant[];
}

/** Gives each template by its file's name, and each bundle's folder by its key in the bucket. */
export function hubTemplates(): { templates: Map<string, string>; bundles: Map<string, string> } {
  const templates = new Map<string, string>();
  const bundles = new Map<string, string>();
  for (const variant of allVariants()) {
    const context = { 'aws:cdk:enable-path-metadata': true, 'aws:cdk:disable-asset-staging': true };
    const app = new App({ context, analyticsReporting: false, treeMetadata: false, stackTraces: false });
    const synthesizer = synthesizerFor(bundles);
    const stack = new Stack(app, PLACEHOLDER.stack, { description: HUB_DESCRIPTION, synthesizer });
    new DriftSync(stack, 'Default', propsOf(stack, variant));
    const { service, table } = splitOffTable(app.synth().getStackArtifact(stack.artifactId).template);
    templates.set(`${Object.values(variant).join('-')}.tftpl`, templateFile(service, placeholdersOf(service)));
    templates.set('table.tftpl', templateFile(table, placeholdersOf(table)));
  }
  return { templates, bundles };
}

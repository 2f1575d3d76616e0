// A user's CDK app that gives every prop. It runs beside an installed package, and prints the stacks' resource types.
import { App, Stack } from 'aws-cdk-lib';
import { SecurityGroup, Vpc } from 'aws-cdk-lib/aws-ec2';
import { Key } from 'aws-cdk-lib/aws-kms';
import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { DriftSync, DriftSyncMember } from 'rancher-eks-drift-sync';

const app = new App({ outdir: 'cdk.out' });
const hub = new Stack(app, 'Hub', { env: { account: '123456789012', region: 'us-west-2' } });
const vpc = new Vpc(hub, 'Vpc');
new DriftSync(hub, 'DriftSync', {
  name: 'fleet',
  policy: 'source: aws',
  rancherSecret: Secret.fromSecretNameV2(hub, 'Rancher', 'platform/rancher'),
  rancherPrincipals: ['arn:aws:iam::123456789012:user/rancher'],
  memberAccounts: ['111122223333'],
  organizationId: 'o-a1b2c3d4e5',
  noAlertTargets: false,
  emails: [{ address: 'ops@example.com' }, { address: 'team@example.com', minHarm: 'warning' }],
  pagerDuty: [{ name: 'on-call' }],
  slack: [{ name: 'ops' }],
  encryptionKey: new Key(hub, 'Key'),
  vpc,
  vpcSubnets: { subnets: vpc.privateSubnets },
  securityGroups: [new SecurityGroup(hub, 'Group', { vpc })],
  proxy: {
    url: 'http://proxy.example.com:3128',
    secret: new Secret(hub, 'Proxy'),
    noProxy: ['.amazonaws.com'],
    allFunctions: true,
  },
  iamGuard: { policy: 'source: aws', principals: ['user/rancher'] },
  applyEdits: { rolls: true },
  historyDays: 30,
  logRetention: RetentionDays.ONE_WEEK,
  readsPerSecond: 20,
  routineMinutes: 2,
  sweepConcurrency: 10,
});

const other = new Stack(app, 'Other');
new DriftSync(other, 'DriftSync', { rancherEksCluster: { name: 'management' }, topic: new Topic(other, 'Topic') });

new DriftSyncMember(new Stack(app, 'Member'), 'Member', {
  hubAccount: '123456789012',
  hubRegion: 'us-west-2',
  roleRegion: 'us-west-2',
  operators: ['arn:aws:iam::123456789012:role/admin'],
  applyEdits: { rolls: true },
});

const types = app.synth().stacks.flatMap(({ template }) => Object.values(template.Resources).map(({ Type }) => Type));
console.log(JSON.stringify(types));

import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { Duration, RemovalPolicy, Stack, Validations } from 'aws-cdk-lib';
import { Effect, Policy, PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import { UsageError } from '../lib/core/util/errors.ts';
import { type BundleName, functionRoleName, type Hub, type RoleName } from './names.ts';
import type { Network } from './network.ts';
import { DEPLOYED_REASON, readDeployed } from './parameters.ts';
import { allow, LOG_KEY_ACTIONS } from './permissions.ts';
import { SIZES } from './sizes.ts';

const NETWORK_INTERFACE_ACTIONS = [
  'ec2:AssignPrivateIpAddresses',
  'ec2:CreateNetworkInterface',
  'ec2:DeleteNetworkInterface',
  'ec2:DescribeNetworkInterfaces',
  'ec2:DescribeSubnets',
  'ec2:UnassignPrivateIpAddresses',
];

const KEY_SERVICES = ['dynamodb', 'secretsmanager', 'sns', 'sqs'];

export interface ServiceFunctionProps extends lambda.FunctionOptions {
  hub: Hub;
  encryptionKey: IKey | undefined;
  retention: RetentionDays | undefined;
  network: Network;
}

type Named = lambda.FunctionOptions & { functionName: string };

function bundleOf(name: BundleName): string {
  const bundles = import.meta.url.endsWith('.ts') ? '../dist/lambdas' : '../lambdas';
  const path = fileURLToPath(new URL(`${bundles}/${name}`, import.meta.url));
  if (!existsSync(path)) throw new UsageError(`${path} is missing. Run "npm run build" first.`);
  return path;
}

/** One bundled handler, with a log group and a role of its own. */
export class ServiceFunction extends Construct {
  readonly role: Role;
  readonly function: lambda.Function;
  readonly logGroup: LogGroup;

  readonly #hub: Hub;
  readonly #props: Omit<ServiceFunctionProps, 'hub' | 'network'>;

  constructor(scope: Construct, name: RoleName, { hub, network, ...own }: ServiceFunctionProps) {
    super(scope, name);
    const { proxyStatements = [], ...connection } = network;
    const props = { ...own, ...connection, environment: { ...own.environment, ...connection.environment } };
    this.#hub = hub;
    this.#props = props;
    this.role = new Role(this, 'Role', {
      roleName: functionRoleName(hub, name),
      assumedBy: new ServicePrincipal('lambda.amazonaws.com'),
    });
    for (const statement of proxyStatements) this.role.addToPrincipalPolicy(statement);
    // The apply function uses no table, queue or topic, and no secret but the proxy's.
    const uses = name === 'apply' ? proxyStatements.length > 0 && ['secretsmanager'] : KEY_SERVICES;
    if (props.encryptionKey) this.#allowKey(props.encryptionKey, uses || []);
    if (props.vpc) this.#allowNetworkInterfaces();
    const { encryptionKey: _key, retention: _retention, ...options } = props;
    const bundle = name === 'viewer' ? 'command' : name;
    [this.function, this.logGroup] = this.#create(this, bundle, { functionName: `${hub.name}-${name}`, ...options });
  }

  /** Another function with this one's role, network and environment. */
  addFunction(scope: Construct, id: string, bundle: BundleName, options: Named): void {
    const { vpc, vpcSubnets, securityGroups, environment } = this.#props;
    const shared = { vpc, vpcSubnets, securityGroups, environment: { ...environment, ...options.environment } };
    this.#create(new Construct(scope, id), bundle, { ...options, ...shared });
  }

  #create(scope: Construct, bundle: BundleName, options: Named): [lambda.Function, LogGroup] {
    const { encryptionKey, retention = RetentionDays.ONE_MONTH } = this.#props;
    const logGroup = new LogGroup(scope, 'Logs', {
      logGroupName: `/aws/lambda/${options.functionName}`,
      retention,
      encryptionKey,
      removalPolicy: RemovalPolicy.DESTROY,
    });
    this.allow(['logs:CreateLogStream', 'logs:PutLogEvents'], [logGroup.logGroupArn]);
    const created = new lambda.Function(scope, 'Function', {
      code: lambda.Code.fromAsset(bundleOf(bundle)),
      handler: 'index.handler',
      runtime: lambda.Runtime.NODEJS_24_X,
      architecture: lambda.Architecture.ARM_64,
      memorySize: SIZES[bundle].memory,
      timeout: Duration.seconds(SIZES[bundle].timeout),
      role: this.role,
      logGroup,
      // WARN keeps Lambda's own report only when a run fails. Metrics are lines with no level, which count as INFO.
      loggingFormat: lambda.LoggingFormat.JSON,
      systemLogLevelV2: lambda.SystemLogLevel.WARN,
      applicationLogLevelV2: lambda.ApplicationLogLevel.INFO,
      ...options,
    });
    Validations.of(created).acknowledge({
      id: 'AwsSolutions-L1',
      reason: 'Node 24 is supported until 2028, and is the newest version that the bundles are tested on.',
    });
    return [created, logGroup];
  }

  allow(actions: string[], resources: string[]): void {
    this.role.addToPrincipalPolicy(allow(actions, resources));
  }

  /** Statements with wildcards get a policy of their own, so that the reason given to cdk-nag covers only them. */
  allowWildcard(id: string, reason: string, statements: PolicyStatement[]): void {
    const policy = new Policy(this.role, id, { statements, roles: [this.role] });
    Validations.of(policy).acknowledge({ id: 'AwsSolutions-IAM5', reason });
  }

  allowDeployedParameters(): void {
    this.allowWildcard('Parameters', DEPLOYED_REASON, [readDeployed(this, this.#hub.name)]);
  }

  #allowKey(key: IKey, services: string[]): void {
    const { region } = Stack.of(this);
    // KMS takes this suffix in every partition.
    const through = (names: string[], actions: string[]): PolicyStatement =>
      allow(actions, [key.keyArn], {
        StringEquals: { 'kms:ViaService': names.map((it) => `${it}.${region}.amazonaws.com`) },
      });
    this.allowWildcard('Key', 'SNS and CloudWatch Logs ask their callers for these. They are granted on one key.', [
      through(['logs'], LOG_KEY_ACTIONS),
      ...(services.length > 0 ? [through(services, ['kms:Decrypt', 'kms:GenerateDataKey*'])] : []),
    ]);
  }

  #allowNetworkInterfaces(): void {
    this.allowWildcard('Vpc', "Lambda needs these on * to join a VPC. The function's own code is denied them.", [
      allow(NETWORK_INTERFACE_ACTIONS, ['*']),
      new PolicyStatement({
        actions: NETWORK_INTERFACE_ACTIONS,
        resources: ['*'],
        effect: Effect.DENY,
        conditions: { Null: { 'lambda:SourceFunctionArn': 'false' } },
      }),
    ]);
  }
}

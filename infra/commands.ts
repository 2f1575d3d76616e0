import { Duration, Stack, Validations } from 'aws-cdk-lib';
import { Effect, ManagedPolicy, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import type { FunctionOptions } from 'aws-cdk-lib/aws-lambda';
import { Construct } from 'constructs';
import {
  ACCESS_VARIABLE,
  ACCESSES,
  functionOf,
  topicsOf,
  VIEWER_SESSION,
  type Access,
  type StoredSettings,
} from '../lib/core/settings.ts';
import type { Functions } from './functions.ts';
import { DEPLOYED_REASON, readDeployed } from './parameters.ts';
import { allow, arnOf } from './permissions.ts';
import { ServiceFunction } from './service-function.ts';
import { emailTopicsOf } from './topics.ts';

const DESCRIPTIONS = {
  viewer: 'status, history, check, wait, doctor and previews',
  operator: "the viewer's commands, and resolve, undo, ack, mute, pause and doctor's tests and repairs",
};

/**
 * The two functions that run people's commands, and the IAM policies for people and pipelines. The operator's
 * function uses the worker's role. The viewer's has its own role, which can write only to its log.
 */
export class Commands extends Construct {
  readonly policies: Record<Access | 'policyPush', ManagedPolicy>;
  readonly #settings: StoredSettings;

  constructor(scope: Construct, settings: StoredSettings, functions: Functions, key: IKey | undefined) {
    super(scope, 'Commands');
    this.#settings = settings;
    const { reconcile, forRancher } = functions;
    const optionsOf = (access: Access): FunctionOptions & { functionName: string } => ({
      functionName: functionOf(settings, access).name,
      description: `Runs ${DESCRIPTIONS[access]}.`,
      environment: { ...forRancher.environment, [ACCESS_VARIABLE]: access },
      // If it is ever invoked asynchronously, a command must not run twice or late.
      retryAttempts: 0,
      maxEventAge: Duration.minutes(1),
    });
    const viewer = new ServiceFunction(this, 'viewer', { ...forRancher, ...optionsOf('viewer') });
    functions.allowReads(viewer);
    if (settings.members || 'eksCluster' in settings.rancher) allowViewerSession(viewer, reconcile);
    reconcile.addFunction(this, 'operator', 'command', optionsOf('operator'));

    const reason = "doctor reads trails, which may be an organisation's, in any region.";
    for (const each of [viewer, reconcile]) each.allowWildcard('Commands', reason, this.#reads());
    if (settings.delivery)
      reconcile.allow(['lambda:InvokeFunction'], [arnOf(this, 'lambda', `function:${settings.name}-deliver`)]);
    this.policies = {
      viewer: this.#personPolicy('viewer', key),
      operator: this.#personPolicy('operator', key),
      policyPush: this.#policy('policyPush', 'Lets a pipeline push the policy of drift-sync.', key, [
        allow(['ssm:DescribeParameters'], ['*']),
        allow(['ssm:PutParameter'], [arnOf(this, 'ssm', `parameter${settings.policyParameter}`)]),
      ]),
    };
  }

  /** What commands read besides what the worker reads. */
  #reads(): PolicyStatement[] {
    const { name, table, delivery } = this.#settings;
    return [
      allow(['dynamodb:Query'], [arnOf(this, 'dynamodb', `table/${table}`)]),
      allow(['cloudtrail:DescribeTrails', 'cloudtrail:GetEventSelectors', 'cloudtrail:GetTrailStatus'], ['*']),
      allow(
        ['sns:ListSubscriptionsByTopic'],
        [...topicsOf(this.#settings), ...(delivery ? [emailTopicsOf(this, name)] : [])],
      ),
    ];
  }

  #personPolicy(access: Access, key: IKey | undefined): ManagedPolicy {
    const functions = ACCESSES.slice(0, ACCESSES.indexOf(access) + 1).map((one) => functionOf(this.#settings, one));
    const arns = functions.map(({ name }) => arnOf(this, 'lambda', `function:${name}`));
    return this.#policy(access, `Lets a person be a drift-sync ${access}.`, key, [
      allow(['lambda:InvokeFunction'], arns),
    ]);
  }

  /** It allows `more`, and the reads of every command. IAM cannot change a description, so never reword one. */
  #policy(id: string, description: string, key: IKey | undefined, more: PolicyStatement[]): ManagedPolicy {
    const { name, region, table, policyParameter, iamGuard } = this.#settings;
    const parameters = [policyParameter, ...(iamGuard ? [iamGuard.parameter] : [])];
    const conditions = { StringEquals: { 'kms:ViaService': `dynamodb.${region}.amazonaws.com` } };
    const policy = new ManagedPolicy(this, `${id}Policy`, {
      description,
      statements: [
        allow(['cloudformation:DescribeStacks'], [Stack.of(this).stackId]),
        allow(['dynamodb:GetItem', 'dynamodb:Query'], [arnOf(this, 'dynamodb', `table/${table}`)]),
        allow(
          ['ssm:GetParameter'],
          parameters.map((one) => arnOf(this, 'ssm', `parameter${one}`)),
        ),
        readDeployed(this, name),
        ...more,
        ...(key ? [allow(['kms:Decrypt'], [key.keyArn], conditions)] : []),
      ],
    });
    const reason = `${DEPLOYED_REASON} SSM takes only * for DescribeParameters.`;
    Validations.of(policy).acknowledge({ id: 'AwsSolutions-IAM5', reason });
    return policy;
  }
}

/**
 * Member accounts and Rancher's cluster trust only the worker's role, so the viewer assumes that role to reach them.
 * It must use a fixed session name, and the role denies that session all else. A session policy could be left out.
 */
function allowViewerSession(viewer: ServiceFunction, worker: ServiceFunction): void {
  worker.role.assumeRolePolicy?.addStatements(
    new PolicyStatement({
      principals: [viewer.role],
      actions: ['sts:AssumeRole'],
      conditions: { StringEquals: { 'sts:RoleSessionName': VIEWER_SESSION } },
    }),
  );
  worker.allowWildcard('ViewerSession', 'It only denies.', [
    new PolicyStatement({
      effect: Effect.DENY,
      notActions: ['eks:DescribeCluster', 'sts:AssumeRole'],
      resources: ['*'],
      conditions: { StringLike: { 'aws:userid': `*:${VIEWER_SESSION}` } },
    }),
  ]);
  viewer.allow(['sts:AssumeRole'], [worker.role.roleArn]);
  // This waits for the role's policies too, so the deny statement exists before any session.
  viewer.function.node.addDependency(worker.role);
}

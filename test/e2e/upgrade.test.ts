/** A stack of an earlier release, with what its users stored, gets today's release by a plain deploy. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CloudFormationClient, DescribeStacksCommand, UpdateStackCommand } from '@aws-sdk/client-cloudformation';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { ListSubscriptionsByTopicCommand, SNSClient, SubscribeCommand } from '@aws-sdk/client-sns';
import { CreateQueueCommand, SQSClient } from '@aws-sdk/client-sqs';
import { GetParameterCommand, PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { DynamoTable } from '../../lib/clients/store/dynamo-table.ts';
import { tag } from '../cli/saved.ts';
import { cli } from '../support/cli.ts';
import { cdk, contextFlags, deploy, ROOT, synthesised, type Deployment, type Template } from '../support/deploy.ts';
import { describeWithServers, startMoto, type Moto } from '../support/servers/index.ts';
import { CONTEXT, startWorld, withoutPollers, type World } from './world.ts';

const templateOf = (release: string) => join(ROOT, `test/fixtures/template-${release}.json`);
const POLICY = '# Ours\nsource: aws\nmethod: release\n';
const POLICY_ID = 'StatePolicyFCE7C4B0';
const ROWS = JSON.parse(readFileSync(join(ROOT, 'test/fixtures/records-format-1.json'), 'utf8'))
  .find(({ name }) => name === 'history')
  .rows.map((row) => ({ ...row, body: JSON.stringify(row.body), expires: undefined }));

/** The old bundles are not kept, and moto would not run them. */
const asRelease = (release: string) => (template: Template) => {
  Object.assign(template, JSON.parse(readFileSync(templateOf(release), 'utf8')));
  for (const { Type, Properties } of Object.values(template.Resources)) {
    if (Type === 'AWS::Lambda::Function') Properties.Code = { ZipFile: `// Release ${release}` };
  }
  // CloudFormation keeps a retained resource that leaves the template, but moto deletes it. So the test stores it.
  delete template.Resources[POLICY_ID];
  withoutPollers(template);
};

/** moto does not know which changes make CloudFormation replace a resource. CDK does. */
async function changesFrom(release: string, moto: Moto, flags: string[]) {
  const args = ['diff', '--template', templateOf(release), '--no-color', ...flags];
  const { stdout, stderr } = await cdk(args, { ...moto.env, CDK_VALIDATION: 'false' });
  return (stdout + stderr).match(/^\[.\] AWS::.*/gm)!;
}

describeWithServers('an upgrade from release 0.1', () => {
  const stops: (() => unknown)[] = [];
  let old: Deployment, world: World, subscription: string | undefined;
  const table = (moto: Moto) => new DynamoTable(new DynamoDBClient(moto.clientConfig), old.settings.table);

  beforeAll(async () => {
    world = await startWorld(stops, {
      before: async (moto) => {
        old = await deploy(moto, CONTEXT, asRelease('0.1'));
        const { policyParameter: Name, topicArn: TopicArn } = old.settings;
        await new SSMClient(moto.clientConfig).send(
          new PutParameterCommand({ Name, Value: POLICY, Type: 'String', Overwrite: true }),
        );
        for (const row of ROWS) await table(moto).put(row);
        await new SQSClient(moto.clientConfig).send(new CreateQueueCommand({ QueueName: 'ours' }));
        const Endpoint = `arn:aws:sqs:${moto.region}:${moto.account}:ours`;
        const subscribe = new SubscribeCommand({ TopicArn, Protocol: 'sqs', Endpoint });
        subscription = (await new SNSClient(moto.clientConfig).send(subscribe)).SubscriptionArn;
      },
    });
  }, 600_000);
  afterAll(async () => {
    for (const stop of stops.reverse()) await stop();
  });

  it('replaces no resource, lets go of the policy, and deletes only what served minSeverity', async () => {
    const changes = await changesFrom('0.1', world.moto, contextFlags({ ...CONTEXT, minHarm: 'warning' }));
    expect(changes).toContainEqual(expect.stringMatching(/^\[~\] AWS::Lambda::Function .*sweep/));
    expect(changes.filter((line) => /^\[-\]|replace|State\/Policy/.test(line))).toEqual([
      expect.stringMatching(`${POLICY_ID} orphan$`),
      expect.stringMatching(/SNS::Topic .*TopicsWarning\w+ destroy$/),
      expect.stringMatching(/SNS::TopicPolicy .*TopicsWarningPolicy\w+ destroy$/),
      expect.stringMatching(/SNS::Subscription .*pagerexamplecom\w+ destroy$/),
    ]);
  });

  it("keeps the policy, the rows and the topic's subscribers", async () => {
    const { moto, settings } = world;
    // The topic for minSeverity is gone, and the accounts have moved to parameters.
    const kept = JSON.parse(JSON.stringify(old.settings), (key, value) =>
      ['severityTopics', 'accounts'].includes(key) ? undefined : value,
    );
    expect([old.settings.format, settings]).toMatchObject([undefined, { ...kept, format: 3 }]);
    const policy = await new SSMClient(moto.clientConfig).send(
      new GetParameterCommand({ Name: settings.policyParameter }),
    );
    expect(policy.Parameter?.Value).toBe(POLICY);
    expect(await Promise.all(ROWS.map(({ pk, sk }) => table(moto).get(pk, sk)))).toEqual(ROWS);
    const { Subscriptions } = await new SNSClient(moto.clientConfig).send(
      new ListSubscriptionsByTopicCommand({ TopicArn: settings.topicArn }),
    );
    expect(Subscriptions?.map(({ SubscriptionArn }) => SubscriptionArn)).toContain(subscription);
  });

  it('shows the old history', async () => {
    const { json } = await cli(['history', 'c-00001', '--json'], { env: world.moto.env });
    expect(json.entries.map(({ id }) => id)).toEqual(['c-00001.1', 'c-00001.3', 'c-00001.4']);
  });

  it('keeps a change in AWS, by the old policy', async () => {
    // This one takes the id of the old rows.
    world.sandbox.addCluster({ name: 'gone' });
    const cluster = await world.addCluster('web');
    await world.sweep();
    tag(cluster, { owner: 'data' });
    await world.sweep();
    expect((await world.rancher.getCluster(cluster.id)).spec.eksConfig.tags).toMatchObject({ owner: 'data' });
    const { json } = await cli(['history', 'web', '--json'], { env: world.moto.env });
    expect(json.entries.at(-1)).toMatchObject({ source: 'aws', action: 'mirror' });
  });
});

describeWithServers('an upgrade from release 0.2', () => {
  const Name = '/drift-sync/policy';
  const UNTOUCHED = { Value: POLICY, Version: 1 };
  let moto: Moto, upgraded: Deployment;
  const stored = async () => (await new SSMClient(moto.clientConfig).send(new GetParameterCommand({ Name }))).Parameter;

  beforeAll(async () => {
    moto = await startMoto();
    await deploy(moto, CONTEXT, asRelease('0.2'));
    await new SSMClient(moto.clientConfig).send(new PutParameterCommand({ Name, Value: POLICY, Type: 'String' }));
    upgraded = await deploy(moto, CONTEXT, withoutPollers);
  }, 600_000);
  afterAll(() => moto?.stop());

  it('lets go of the policy, and replaces only the subscription that had a minSeverity', async () => {
    const changes = await changesFrom('0.2', moto, ['--app', await synthesised(moto, CONTEXT)]);
    expect(changes.filter((line) => /replace|StatePolicy/.test(line))).toEqual([
      expect.stringMatching(`${POLICY_ID} orphan$`),
      expect.stringMatching(/SNS::Subscription .*pagerexamplecom\w+ replace$/),
    ]);
  });

  it('keeps the policy in force', async () => {
    expect(await stored()).toMatchObject(UNTOUCHED);
    expect((await cli(['policy', 'get'], { env: moto.env })).stdout).toBe(POLICY);
  });

  it("leaves it alone when the stack's tags change", async () => {
    const { stack: StackName, template } = upgraded;
    // CloudFormation hands a stack's tags to its parameters, and writes their values again. moto needs to be told.
    const parameters = Object.values(template.Resources).filter(({ Type }) => Type === 'AWS::SSM::Parameter');
    for (const { Properties } of parameters) Properties.Tags = { team: 'platform' };
    const Tags = [{ Key: 'team', Value: 'platform' }];
    const client = new CloudFormationClient(moto.clientConfig);
    await client.send(new UpdateStackCommand({ StackName, TemplateBody: JSON.stringify(template), Tags }));

    expect((await client.send(new DescribeStacksCommand({ StackName }))).Stacks).toMatchObject([{ Tags }]);
    expect(parameters.map(({ Properties }) => Properties.Name)).not.toContain(Name);
    expect(await stored()).toMatchObject(UNTOUCHED);
  });
});

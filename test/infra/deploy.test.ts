import { DescribeTableCommand, DynamoDBClient, GetItemCommand, PutItemCommand } from '@aws-sdk/client-dynamodb';
import { GetTopicAttributesCommand, SNSClient } from '@aws-sdk/client-sns';
import { GetQueueAttributesCommand, ListQueuesCommand, SQSClient } from '@aws-sdk/client-sqs';
import { GetParameterCommand, PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { parseSettings, SETTINGS_VARIABLE } from '../../lib/core/settings.ts';
import { deploy, type Deployment, destroy, motoRequest, type Template } from '../support/deploy.ts';
import { describeWithServers, type Moto, startMoto } from '../support/servers/index.ts';

const QUIET = { noAlertTargets: 'true' };
const EDITED = 'source: aws\n';
const KEY = { pk: { S: 'cluster' }, sk: { S: 'history' } };

/** moto cannot import. To the rest of a stack, an imported resource is one that is there and is not created. */
function asIfImported({ Resources }: Template) {
  const retained = Object.keys(Resources).filter((id) => Resources[id]?.DeletionPolicy === 'Retain');
  for (const id of retained) delete Resources[id];
  for (const resource of Object.values(Resources)) {
    resource.DependsOn = resource.DependsOn?.filter((id) => !retained.includes(id));
  }
}

// The tests follow one deployment through its life, in order.
describeWithServers('cdk deploy against moto', () => {
  let moto: Moto;
  let first: Deployment;

  beforeAll(async () => {
    moto = await startMoto();
    first = await deploy(moto, QUIET);
  });
  afterAll(() => moto?.stop());

  const policy = async (Name: string) =>
    (await new SSMClient(moto.clientConfig).send(new GetParameterCommand({ Name }))).Parameter?.Value;
  const history = async (TableName: string) =>
    (await new DynamoDBClient(moto.clientConfig).send(new GetItemCommand({ TableName, Key: KEY }))).Item;
  const queue = async (QueueUrl: string) =>
    (await new SQSClient(moto.clientConfig).send(new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['All'] })))
      .Attributes;
  const events = (operation: string, input: object) =>
    motoRequest(moto, 'events', '/', {
      method: 'POST',
      headers: { 'x-amz-target': `AWSEvents.${operation}`, 'content-type': 'application/x-amz-json-1.1' },
      body: JSON.stringify(input),
    });

  it('gives each function the settings that the command finds in one output', () => {
    expect(Object.values(first.outputs).filter((value) => value.includes('"driftSync":1'))).toHaveLength(1);
    expect(first.settings).toMatchObject({ stack: 'DriftSync', account: moto.account, region: moto.region });
    const given = Object.values(first.functions).map(({ environment }) =>
      parseSettings(environment[SETTINGS_VARIABLE]),
    );
    expect(given).toEqual([first.settings, first.settings, first.settings]);
  });

  it('prints the next commands', () => {
    expect(first.outputs).toMatchObject({
      FillInSecret:
        'aws secretsmanager put-secret-value --secret-id drift-sync/rancher --secret-string file://rancher.json --region us-west-2',
      Doctor: 'drift-sync doctor --stack DriftSync --region us-west-2',
      Status: 'drift-sync status --stack DriftSync --region us-west-2',
      PolicyGet: 'drift-sync policy get --stack DriftSync --region us-west-2',
      PolicyPush: 'drift-sync policy push policy.yaml --stack DriftSync --region us-west-2',
    });
  });

  it('creates the table and the topic that the settings name, and no policy', async () => {
    const { table, topicArn, policyParameter } = first.settings;
    const { Table } = await new DynamoDBClient(moto.clientConfig).send(new DescribeTableCommand({ TableName: table }));
    expect(Table?.KeySchema).toEqual([
      { AttributeName: 'pk', KeyType: 'HASH' },
      { AttributeName: 'sk', KeyType: 'RANGE' },
    ]);
    const topic = await new SNSClient(moto.clientConfig).send(new GetTopicAttributesCommand({ TopicArn: topicArn }));
    expect(topic.Attributes?.TopicArn).toBe('arn:aws:sns:us-west-2:123456789012:drift-sync-alerts');
    await expect(policy(policyParameter)).rejects.toMatchObject({ name: 'ParameterNotFound' });
  });

  it.each([
    ['sweep', '0'],
    ['urgent', '0'],
    ['followUp', '10'],
  ] as const)('feeds the worker from the FIFO queue %s, delayed by %s s', async (name, DelaySeconds) => {
    const attributes = await queue(first.settings.queues[name]);
    expect(attributes).toMatchObject({ FifoQueue: 'true', DelaySeconds });
    expect(attributes?.RedrivePolicy).toContain('drift-sync-dead-letters.fifo');
    const { EventSourceMappings } = await motoRequest(moto, 'lambda', '/2015-03-31/event-source-mappings/');
    expect(EventSourceMappings.filter((it: any) => it.EventSourceArn === attributes?.QueueArn)).toMatchObject([
      { BatchSize: 10, FunctionArn: expect.stringMatching(/:drift-sync-reconcile$/) },
    ]);
  });

  it('sends the schedule and policy changes to sweep, and EKS writes on both buses to route', async () => {
    const found = [];
    for (const EventBusName of ['default', 'drift-sync-members']) {
      for (const { Name, ScheduleExpression, EventPattern } of (await events('ListRules', { EventBusName })).Rules) {
        const { Targets } = await events('ListTargetsByRule', { EventBusName, Rule: Name });
        const trigger = ScheduleExpression ?? JSON.parse(EventPattern).source;
        found.push(`${EventBusName}: ${trigger} -> ${Targets.map(({ Arn }: any) => Arn.split(':').at(-1))}`);
      }
    }
    expect(found.sort()).toEqual([
      'default: aws.eks -> drift-sync-route',
      'default: aws.ssm -> drift-sync-sweep',
      'default: rate(1 minute) -> drift-sync-sweep',
      'drift-sync-members: aws.eks -> drift-sync-route',
    ]);
  });

  it("keeps the user's policy through a deploy that changes other things", async () => {
    const { policyParameter, table } = first.settings;
    const edit = new PutParameterCommand({ Name: policyParameter, Value: EDITED, Type: 'String', Overwrite: true });
    await new SSMClient(moto.clientConfig).send(edit);
    await new DynamoDBClient(moto.clientConfig).send(new PutItemCommand({ TableName: table, Item: KEY }));

    const second = await deploy(moto, { ...QUIET, historyDays: '7', memberAccounts: '111122223333' });

    expect(parseSettings(second.functions.reconcile.environment[SETTINGS_VARIABLE])).toMatchObject({
      historyDays: 7,
      members: {},
    });
    expect(await policy(second.settings.members!.accountParameters[0])).toBe('["111122223333"]');
    expect(await policy(second.settings.policyParameter)).toBe(EDITED);
    expect(await history(second.settings.table)).toEqual(KEY);
  });

  it('keeps the policy and the history through a destroy, and a new stack finds them', async () => {
    await destroy(moto, QUIET);
    expect((await new SQSClient(moto.clientConfig).send(new ListQueuesCommand())).QueueUrls ?? []).toEqual([]);

    const { settings } = await deploy(moto, QUIET, asIfImported);

    expect(await queue(settings.queues.sweep)).toMatchObject({ FifoQueue: 'true' });
    expect(await policy(settings.policyParameter)).toBe(EDITED);
    expect(await history(settings.table)).toEqual(KEY);
  });
});

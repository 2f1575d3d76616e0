/** Subscribers of the main topic, with the filter policies that docs/alerts.md gives. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CreateTopicCommand, PublishCommand, SNSClient, SubscribeCommand } from '@aws-sdk/client-sns';
import { CreateQueueCommand, ReceiveMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { snsPublisher } from '../../../lib/alerts/sns.ts';
import { noticeAlert, type Notice } from '../../../lib/core/model/alert.ts';
import { closing, opening } from '../../../lib/core/model/incident.ts';
import { Sandbox } from '../../../lib/sandbox/sandbox.ts';
import { serve } from '../../../lib/sandbox/serve.ts';
import { ROOT } from '../../support/deploy.ts';
import { describeWithServers, startMoto, type Moto } from '../../support/servers/index.ts';

const page = readFileSync(join(ROOT, 'docs/alerts.md'), 'utf8');
const EXAMPLE = /--attribute-value '(.+)'/.exec(page)?.[1] ?? '';
const WITH_ALARMS = /`(\{"\$or".+\})`/.exec(page)?.[1] ?? '';

const [prod, staging] = [
  { id: 'c-1', name: 'prod' },
  { id: 'c-2', name: 'staging' },
];
const NOTICES: Record<string, Partial<Notice>> = {
  news: { cluster: prod },
  warning: { cluster: prod, harm: 'warning', incidents: opening('a', 'warning') },
  'warning ends': { cluster: prod, kind: 'all-clear', clears: 'warning', incidents: closing('a', 'warning') },
  page: { cluster: prod, harm: 'critical', incidents: opening('b', 'critical') },
  'page ends': { cluster: prod, kind: 'all-clear', clears: 'critical', incidents: closing('b', 'critical') },
  'page falls': { cluster: prod, harm: 'warning', incidents: opening('c', 'warning', 'critical') },
  'page for staging': { cluster: staging, harm: 'critical', incidents: opening('d', 'critical') },
  'page for the fleet': { harm: 'critical', incidents: opening('e', 'critical') },
  'page for a shared cause': { cluster: staging, shared: true, harm: 'critical', incidents: opening('f', 'critical') },
};
const PAGES = Object.keys(NOTICES).filter((title) => title.startsWith('page'));

describeWithServers('a filter on the main topic', () => {
  let moto: Moto;
  let topics = 0;
  beforeAll(async () => void (moto = await startMoto()));
  afterAll(() => moto.stop());

  /** Publishes each notice and an alarm to a new topic with this one subscriber. */
  async function publishTo(Protocol: string, Endpoint: string, Attributes: Record<string, string>) {
    const sns = new SNSClient(moto.clientConfig);
    const { TopicArn = '' } = await sns.send(new CreateTopicCommand({ Name: `alerts-${++topics}` }));
    await sns.send(new SubscribeCommand({ TopicArn, Protocol, Endpoint, Attributes }));
    const publish = snsPublisher(sns, { topicArn: TopicArn });
    for (const [title, notice] of Object.entries(NOTICES)) {
      await publish(
        noticeAlert(title, '2026-03-02T10:00:00Z', { kind: 'error', harm: 'info', title, text: [], ...notice }),
      );
    }
    await sns.send(new PublishCommand({ TopicArn, Message: JSON.stringify({ AlarmName: 'alarm' }) }));
  }

  async function queued(Attributes: Record<string, string>) {
    const sqs = new SQSClient(moto.clientConfig);
    const QueueName = `queue-${topics}`;
    const { QueueUrl } = await sqs.send(new CreateQueueCommand({ QueueName }));
    await publishTo('sqs', `arn:aws:sqs:${moto.region}:${moto.account}:${QueueName}`, Attributes);
    const { Messages = [] } = await sqs.send(new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10 }));
    return Messages.map(({ Body }) => JSON.parse(JSON.parse(Body!).Message)).map((it) => it.title ?? it.AlarmName);
  }

  it('on critical harm lets through each page, and the alert that ends or lowers it', async () => {
    expect(await queued({ FilterPolicy: '{"harm": ["critical"]}' })).toEqual(PAGES);
  });

  it("on a cluster lets through the fleet's alerts and shared causes too", async () => {
    expect(await queued({ FilterPolicy: EXAMPLE })).toEqual(PAGES.filter((title) => title !== 'page for staging'));
  });

  it('on the body lets through the same, and alarms', async () => {
    // moto fails on `$or` in a filter on the body, so each branch has a subscriber of its own.
    const taken: string[] = [];
    for (const branch of JSON.parse(WITH_ALARMS).$or)
      taken.push(...(await queued({ FilterPolicyScope: 'MessageBody', FilterPolicy: JSON.stringify(branch) })));
    expect(taken.toSorted()).toEqual([...PAGES, 'alarm'].toSorted());
  });

  // moto posts to an http URL whatever the protocol, and sends no e-mail.
  it('works for a subscriber over HTTPS, which still gets the chat format', async () => {
    const posted: any[] = [];
    const served = await serve(new Sandbox(), ({ body }) => {
      posted.push(JSON.parse(JSON.parse(body).Message));
      return { status: 200, body: '' };
    });
    onTestFinished(() => served.close());
    await publishTo('https', served.url, { FilterPolicy: '{"harm": ["critical"]}' });
    expect(posted).toMatchObject(PAGES.map((id) => ({ id, source: 'custom' })));
  });
});

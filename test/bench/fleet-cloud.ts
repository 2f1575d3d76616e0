/** Serves a fleet on loopback, with just enough of the AWS services around it, and counts what is asked of them. */
import { createHash, randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Sandbox } from '../../lib/sandbox/sandbox.ts';
import { eksError, json, serveEks, type SandboxReply } from '../../lib/sandbox/serve-aws.ts';
import { serve, type SandboxRequest } from '../../lib/sandbox/serve.ts';
import { awsCall, type AwsCall } from '../e2e/aws-call.ts';
import { clusterReader, fullSize } from './fleet-model.ts';

export type Cloud = Awaited<ReturnType<typeof startCloud>>;
export type Tally = ReturnType<typeof emptyTally>;

function emptyTally() {
  /** `calls` is by service. */
  return { calls: {} as Record<string, number>, patches: 0, recordWrites: 0, readUnits: 0, writeUnits: 0 };
}

function xmlReply(operation: string, content: string): SandboxReply {
  const body = `<${operation}Response><${operation}Result>${content}</${operation}Result></${operation}Response>`;
  return { status: 200, headers: { 'content-type': 'text/xml' }, body };
}

/** A session's access key is its account's id. */
function session(roleArn: string) {
  const expiration = new Date(Date.now() + 3_600_000).toISOString();
  const key = `<AccessKeyId>${roleArn.split(':')[4]}</AccessKeyId><SecretAccessKey>testing</SecretAccessKey>`;
  return `<Credentials>${key}<SessionToken>testing</SessionToken><Expiration>${expiration}</Expiration></Credentials>`;
}

/** An item's size, as DynamoDB bills it. */
function bytesOf(item: Record<string, any> = {}) {
  const size = ({ S, N, B }: any) => (B ? Buffer.byteLength(B, 'base64') : Buffer.byteLength(S ?? N));
  return Object.entries(item).reduce((sum, [name, value]) => sum + name.length + size(value), 0);
}

export async function startCloud(sandbox: Sandbox, policy: string) {
  const partitions = new Map<string, Map<string, any>>();
  const partition = (pk: string) => partitions.get(pk) ?? partitions.set(pk, new Map()).get(pk)!;
  const readClusters = clusterReader(sandbox);
  const state = {
    /** Milliseconds added to each call. */
    latency: 0,
    tally: emptyTally(),
    /** Each batch that was sent to a queue, until it is taken from here. */
    batches: [] as { queueUrl: string; messages: { messageId: string; body: string }[] }[],
    /** If set, collects the requests. */
    requests: undefined as SandboxRequest[] | undefined,
    /** If set, sees each call to AWS first, and may answer it. */
    intercept: undefined as ((call: AwsCall) => SandboxReply | undefined) | undefined,
  };

  function read(items: any[]) {
    state.tally.readUnits += Math.ceil(items.reduce((sum, item) => sum + bytesOf(item), 0) / 4096) || 1;
    return items;
  }

  const operations: Record<string, (input: any) => SandboxReply> = {
    // A list of accounts is in its parameter's name, so that the settings alone choose the members.
    GetParameter: ({ Name }) => json({ Parameter: { Value: Name.startsWith('[') ? Name : policy } }),
    GetSecretValue: () => json({ SecretString: JSON.stringify({ url: server.url, token: 'token-bench:testing' }) }),
    AssumeRole: ({ RoleArn }) => xmlReply('AssumeRole', session(RoleArn)),
    Publish: () => xmlReply('Publish', `<MessageId>${randomUUID()}</MessageId>`),
    GetItem: ({ Key }) => json({ Item: read([partition(Key.pk.S).get(Key.sk.S)])[0] }),
    Query: (input) => json({ Items: read([...partition(input.ExpressionAttributeValues[':pk'].S).values()]) }),
    PutItem({ Item, ConditionExpression, ExpressionAttributeValues: expected }) {
      if (ConditionExpression && partition(Item.pk.S).get(Item.sk.S)?.revision.N !== expected?.[':seen'].N)
        return json({ __type: 'ConditionalCheckFailedException' }, 400);
      partition(Item.pk.S).set(Item.sk.S, Item);
      state.tally.writeUnits += Math.ceil(bytesOf(Item) / 1024);
      if (Item.pk.S !== 'fleet') state.tally.recordWrites++;
      return json({});
    },
    SendMessageBatch({ QueueUrl, Entries }) {
      const messages = Entries.map(({ MessageBody }: any) => ({ messageId: randomUUID(), body: MessageBody }));
      state.batches.push({ queueUrl: QueueUrl, messages });
      const md5 = (text: string) => createHash('md5').update(text).digest('hex');
      return json({
        Successful: Entries.map(({ Id, MessageBody }: any) => ({ Id, MD5OfMessageBody: md5(MessageBody) })),
      });
    },
  };

  function eks({ accessKey, region, input }: AwsCall, url: URL) {
    const isHere = sandbox.eks(input.name)?.shown().cluster.arn.includes(`:${region}:${accessKey}:`);
    return isHere ? fullSize(serveEks(sandbox, url)) : eksError('ResourceNotFoundException', 404, 'No cluster found.');
  }

  const server = await serve(sandbox, async (request) => {
    const call = awsCall(request);
    const service = call?.service ?? 'rancher';
    state.tally.calls[service] = (state.tally.calls[service] ?? 0) + 1;
    state.requests?.push(request);
    if (state.latency > 0) await sleep(state.latency);
    const reply = call && state.intercept?.(call);
    if (reply) return reply;
    if (call) return call.service === 'eks' ? eks(call, request.url) : operations[call.operation]?.(call.input);
    if (request.method === 'GET') return readClusters(request.url);
    if (!request.url.searchParams.has('dryRun')) state.tally.patches++;
    return undefined;
  });

  return Object.assign(state, server, {
    /** Returns the counts so far, and starts again from nothing. */
    takeTally() {
      const { tally } = state;
      state.tally = emptyTally();
      return tally;
    },
    items: (pk: string) => [...partition(pk).values()],
    storedBytes: () =>
      [...partitions.values()].flatMap((rows) => [...rows.values()]).reduce((sum, item) => sum + bytesOf(item), 0),
  });
}

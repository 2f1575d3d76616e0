/** The features that call Rancher and AWS, on loopback, against a bare process that sends the same requests. */
import { readFileSync, rmSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import type { BundleName } from '../../infra/names.ts';
import { STARTER_POLICY } from '../../lib/policy/starter.ts';
import { groupUpdate, planText } from '../commands/terraform/plans.ts';
import { BARE, bare, command, printRow, printTitle, repeated, scratch, type Usage } from './measure.ts';
import { invoke, startStack, type Stack } from './served-stack.ts';

/** Rancher created it, so it is mirrored. */
const CLUSTER = 'c-00002';
const TAG_EVENT = JSON.parse(
  readFileSync(new URL('../fixtures/events/tag-resource-cluster.json', import.meta.url), 'utf8'),
);

const tags = (count: number) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`owner-${n}`, 'team']));

async function withStack(size: number, use: (stack: Stack) => Promise<void>) {
  const stack = await startStack(size);
  await use(stack).finally(() => stack.stop());
}

/** Its CPU time includes that of the stack's function. `once` is for a command that cannot be repeated. */
async function compareCommand(stack: Stack, feature: string, args: string[], { once = false } = {}) {
  let calls = 0;
  const run = async () => {
    stack.seen.commandCpuSeconds = 0;
    const words = [...feature.split(' '), ...args];
    const [usage, work] = await stack.recording(() => command(words, stack.environment));
    calls = work.requests!.length;
    return [{ ...usage, cpuSeconds: usage.cpuSeconds! + stack.seen.commandCpuSeconds }, await bare(work)];
  };
  const runs = once ? [await run()] : await repeated(run);
  printRow(`\`${feature}\``, `${stack.sandbox.clusters.size} clusters, ${calls} calls`, runs);
}

export async function ownAccess() {
  printTitle('The command, with your own access');
  for (const size of [3, 20]) {
    await withStack(size, async (stack) => {
      const access = ['--rancher-url', stack.url, '--rancher-token', 'token-bench:testing'];
      const state = scratch('synced.json');
      await compareCommand(stack, 'check', access);
      await compareCommand(stack, 'doctor', access);
      await compareCommand(stack, 'wait', [CLUSTER, '--interval', '0.001s', ...access]);
      rmSync(state, { force: true });
      await compareCommand(stack, 'sync', ['--state', state, ...access], { once: true });
    });
  }
}

/** Leaves an alert, and a history. */
async function addTags({ sandbox, reconcile }: Stack, count: number) {
  const { eks } = sandbox.clusters.get(CLUSTER)!;
  sandbox.clock.advance(Date.now() - sandbox.clock.now());
  eks.call('console', 'TagResource', {
    resourceArn: eks.shown().cluster.arn,
    tags: { ...tags(count), disputed: 'yes' },
  });
  await reconcile(CLUSTER);
  sandbox.clock.advance(60_000);
  await reconcile(CLUSTER);
}

/** A real loss takes minutes, so one is written into the record. Returns the id of the entry that it is made from. */
function addLoss({ items }: Stack) {
  const bodyOf = ({ body }) => JSON.parse(body.S ?? gunzipSync(Buffer.from(body.B, 'base64')).toString());
  const entry = items(`history#${CLUSTER}`)
    .map(bodyOf)
    .find(({ key }) => key === 'owner-0');
  const item = items('clusters').find(({ sk }) => sk.S === CLUSTER);
  const events = [{ ...entry, cause: 'undone', outcome: 'lost' }];
  const incidents = [...(bodyOf(item).incidents ?? []), { key: entry.id, since: Date.now(), standing: {}, events }];
  item.body = { S: JSON.stringify({ ...bodyOf(item), incidents }) };
  return entry.id;
}

async function throughStack(stack: Stack) {
  const row = (feature: string, ...args: string[]) => compareCommand(stack, feature, args);
  const scaling = (max_size: number) => ({ scaling_config: [{ min_size: 1, max_size, desired_size: 3 }] });
  const plan = scratch(
    'plan.json',
    planText(groupUpdate(stack.sandbox.clusters.get(CLUSTER)!, scaling(10), scaling(12))),
  );
  const policy = scratch('policy.yaml', STARTER_POLICY.replace('\nsource: both', '\nsource: aws'));
  await row('status');
  await row('history');
  await row('check', '--stack', 'DriftSync');
  await row('check --plan', plan, '--stack', 'DriftSync');
  await row('doctor');
  await row('wait', 'c-00001', '--interval', '0.001s');
  await row('policy diff', policy);
  const entry = addLoss(stack);
  await compareCommand(stack, 'ack', [entry], { once: true });
  await row('undo --dry-run', entry);
  await row('resolve --dry-run', CLUSTER, '--keep', 'aws');
  await row('mute', 'c-00001', '--reason', 'upgrade', '--for', '1h');
}

/** Cold is the load and the first invocation. The events are invoked in turn, and count as one. */
async function compareFunction(stack: Stack, name: BundleName, input: string, events: (() => unknown)[]) {
  const sum = (all: Usage[]): Usage => ({
    seconds: all.reduce((total, { seconds }) => total + seconds, 0),
    cpuSeconds: all.reduce((total, { cpuSeconds = 0 }) => total + cpuSeconds, 0),
    peakMegabytes: all.at(-1)!.peakMegabytes,
  });
  const [[ours, loading], base] = [await stack.recording(() => stack.start(name)), await stack.start(name, BARE)];
  const run = async () => {
    const [usages, work] = await stack.recording(async () => {
      const all: Usage[] = [];
      for (const event of events) all.push(await invoke(ours, event()));
      return all;
    });
    return [sum(usages), await invoke(base, work)];
  };
  try {
    const baseLoad = [base.init, await invoke(base, loading)];
    const [first, baseFirst] = await run();
    printRow(`\`${name}\`, cold`, input, [[sum([ours.init, first]), sum([...baseLoad, baseFirst])]]);
    printRow(`\`${name}\`, warm`, input, await repeated(run));
  } finally {
    ours.stop();
    base.stop();
  }
}

async function functions(stack: Stack, tagCount: number, alert: string) {
  const { sandbox, settings, seen, queued, jobs } = stack;
  const fleet = `${sandbox.clusters.size} clusters`;
  const ids = [...sandbox.clusters.keys()].slice(0, 10);
  const resourceArn = sandbox.clusters.get('c-00001')!.eks.shown().cluster.arn;
  const { account, region } = settings;
  await compareFunction(stack, 'sweep', fleet, [() => ({})]);
  await compareFunction(stack, 'reconcile', `a batch of ${ids.length}`, [() => queued('sweep.fifo', jobs(ids))]);
  const call = { ...TAG_EVENT.detail, recipientAccountId: account, requestParameters: { resourceArn, tags: tags(1) } };
  await compareFunction(stack, 'route', fleet, [() => ({ ...TAG_EVENT, account, detail: call })]);
  await command(['check', 'c-00001', '--stack', 'DriftSync'], stack.environment);
  await compareFunction(stack, 'command', `\`check\` of 1 in ${fleet}`, [() => seen.commandEvent]);
  let sent = 0;
  await compareFunction(stack, 'deliver', `an alert of ${JSON.parse(alert).findings.length} findings`, [
    () => queued('incoming', [alert.replaceAll(`${CLUSTER}.`, `${CLUSTER}.${++sent}`)]),
    () => queued('outgoing.fifo', [seen.deliveryJob]),
  ]);
  const write = { op: 'TagResource', input: { resourceArn, tags: tags(tagCount) }, place: { account: 'own', region } };
  const proof = { authorization: `Credential=${account}/0/${region}/sts/, SignedHeaders=x-drift-sync-request` };
  const body = () => JSON.stringify({ ...write, notAfter: Date.now() + 60_000 });
  await compareFunction(stack, 'apply', `${tagCount} tags`, [() => ({ body: body(), proof })]);
}

export async function stacks() {
  for (const [size, tagCount] of [
    [3, 2],
    [200, 45],
  ]) {
    await withStack(size, async (stack) => {
      await stack.sweep();
      await stack.sweep();
      await addTags(stack, tagCount);
      const { alert } = stack.seen;
      printTitle(`The command, through a stack of ${size} clusters`);
      await throughStack(stack);
      printTitle('Its functions');
      await functions(stack, tagCount, alert);
    });
  }
}

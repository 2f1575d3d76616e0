/** A gated cluster in which nothing happens, and how we still learn when something does. */
import { describe, expect, it } from 'vitest';
import { ACCEPT_ANNOTATION } from '../../lib/core/model/gate.ts';
import { withUpdated } from '../../lib/sandbox/cluster-object.ts';
import { gated } from '../plan/gate/gated.ts';

const MINUTE = 60;
const HOUR = 3600;
const raiseMaxSize = (form) => (form.nodeGroups[0].maxSize = 20);

async function steady(setting = {}) {
  const run = await gated({ origin: 'imported', faults: { events: 'none' }, ...setting });
  const { service } = run;
  await service.runFor(20 * MINUTE);
  const counts = async () => ({
    reads: service.looks.length,
    patches: service.patches.length,
    writes: (await service.table.get('clusters', run.id))!.revision,
  });
  return {
    ...run,
    countsIn: async (seconds: number) => {
      const before = await counts();
      await service.runFor(seconds);
      return Object.fromEntries(Object.entries(await counts()).map(([key, count]) => [key, count - before[key]]));
    },
  };
}

it('is read in AWS once in six hours, and its record is written once an hour', async () => {
  const { countsIn } = await steady();
  expect(await countsIn(6 * HOUR)).toEqual({ reads: 1, patches: 0, writes: 6 });
});

it.each([
  ['stops', (rancher) => rancher.object],
  ['reports an error', (rancher, next, now) => withUpdated(next, 'False', 'no credential', now)],
])("is read every ten minutes while Rancher's refresher %s", async (_, shown) => {
  const { countsIn, service, rancher, clock } = await steady();
  const [before, now] = [{ object: rancher.object }, clock.now()];
  service.ports.rancher.listClusters = async () => ({ items: [shown(before, rancher.object, now)] });
  await service.runFor(10 * MINUTE);
  expect(await countsIn(HOUR)).toMatchObject({ reads: 6 });
});

it('has a change with no event put back after the next refresh', async () => {
  const { tag, service, eks } = await steady({ policy: { source: 'rancher', grace: '0s' } });
  tag({ env: 'changed' });
  await service.runFor(6.5 * MINUTE);
  expect(eks.shown().cluster.tags.env).toBe('example');
});

it('is no longer called gated within an hour of a fault that only a probe shows', async () => {
  const { rancher, service } = await steady();
  rancher.fenced = false;
  service.ports.rancher.installedFence = async () => ({ mark: 'installed' });
  await service.runFor(HOUR + MINUTE);
  expect(service.record().summary.coverage.ungated).toBe('no-manifest');
});

it('follows a label that the policy selects at the next sweep', async () => {
  const rules = [{ clusters: { labels: { owner: 'terraform' } }, source: 'aws' }];
  const { service, rancher } = await steady({ policy: { rules } });
  expect(rancher.object.metadata.annotations[ACCEPT_ANNOTATION]).toBeDefined();
  rancher.object.metadata.labels = { owner: 'terraform' };
  await service.runFor(2 * MINUTE);
  expect(rancher.object.metadata.annotations[ACCEPT_ANNOTATION]).toBeUndefined();
});

it('refuses edits at the next sweep after a deploy without applyEdits', async () => {
  const { service, rancher } = await steady();
  expect(rancher.object.metadata.annotations[ACCEPT_ANNOTATION]).toBeDefined();
  service.ports.writer = undefined;
  await service.runFor(2 * MINUTE);
  expect(rancher.object.metadata.annotations[ACCEPT_ANNOTATION]).toBeUndefined();
});

it('raises no alert for one job that gets no answer', async () => {
  const { service } = await steady();
  const { queue } = service.parts;
  const { send } = queue;
  queue.send = async () => void (queue.send = send);
  const before = service.alerts.length;
  await service.runFor(2 * HOUR);
  expect([queue.send, service.alerts.slice(before)]).toEqual([send, []]);
});

describe('a form that was open across refreshes that no record has', () => {
  it.each([40, 100])('has its edit applied after %i minutes', async (minutes) => {
    const { open, service, eks, holds } = await steady();
    const save = open();
    await service.runFor(minutes * MINUTE);
    await save(raiseMaxSize);
    expect([eks.shown().nodegroups[0].scalingConfig.maxSize, holds()]).toEqual([20, []]);
  });

  it('keeps a change in AWS that ended them', async () => {
    const { open, service, eks, holds, tag } = await steady();
    const save = open();
    await service.runFor(30 * MINUTE);
    tag({ env: 'changed' });
    await service.runFor(30 * MINUTE);
    await save(raiseMaxSize);
    const { cluster, nodegroups } = eks.shown();
    expect([cluster.tags.env, nodegroups[0].scalingConfig.maxSize, holds()]).toEqual(['changed', 20, []]);
  });

  it('is only proposed if a view came and went while the sweeps ran and the workers did not', async () => {
    const { open, service, tag, ourCalls, holds } = await steady();
    const { queue } = service.parts;
    const { send } = queue;
    queue.send = async () => undefined;
    tag({ env: 'changed' });
    await service.runFor(6 * MINUTE);
    const save = open();
    tag({ env: 'example' });
    await service.runFor(20 * MINUTE);
    queue.send = send;
    await save();
    expect([ourCalls(), holds()]).toEqual([[], [expect.stringContaining('cannot tell what the form showed')]]);
  });
});

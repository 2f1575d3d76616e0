import { once } from 'node:events';
import { expect, it, vi } from 'vitest';
import { LocalService } from '../../lib/controller/local.ts';
import { watchSaves } from '../../lib/controller/schedule/watch-saves.ts';
import { RancherError } from '../../lib/core/util/errors.ts';
import { gatedFleet } from '../cli/gated-fleet.ts';
import { wrap } from '../sim/bugs.ts';
import { running } from '../support/running.ts';

async function gated(options) {
  const watches = [];
  const sabotage = ({ rancher }) =>
    wrap(rancher, 'watchClusters', (watch, ...args) => (watches.push(args), watch(...args)));
  const run = await running({ gated: true, origin: 'imported', may: 'settings', sabotage, ...options });
  await run.service.runFor(120);
  const saveTag = () => {
    const form = run.rancher.openForm();
    run.rancher.save(run.rancher.formUpdate({ ...form, tags: { ...form.tags, owner: 'data' } }));
  };
  return { ...run, watches, saveTag };
}

it.each([
  ['at once', undefined, 1],
  ['by the next sweep, with no alert of a fault, if we may not watch', 'forbidden', 0],
])('sends a saved edit %s', async (_, watch, soon) => {
  const { service, eks, saveTag, alerts } = await gated({ faults: { watch } });
  const before = alerts().length;
  saveTag();
  await service.runFor(3);
  expect(eks.received).toHaveLength(soon);
  await service.runFor(600);
  expect(eks.received).toMatchObject([{ op: 'TagResource' }]);
  expect(
    new Set(
      alerts()
        .slice(before)
        .map(({ kind }) => kind),
    ),
  ).toEqual(new Set(['drift']));
});

it.each([
  ['the service may not write to EKS', { may: undefined, policy: 'edits: propose' }],
  ['the policy refuses every edit', { policy: 'source: aws' }],
  ['no cluster is gated', { gated: false }],
  ['the policy is a dry run', { policy: 'dryRun: true' }],
])('does not watch if %s', async (_, options) => {
  expect((await gated(options)).watches).toEqual([]);
});

it('gives up with the error if it never gets through', async () => {
  const watchClusters = vi.fn(() => Promise.reject(new RancherError('502', { retryable: true, refused: false })));
  const ports: any = {
    writer: {},
    clock: { random: () => 0.5, sleep: async () => undefined },
    rancher: { watchClusters },
  };
  const list: any = { clusters: [{ acceptsEdits: true }] };
  await expect(watchSaves(list, ports, {} as any, new AbortController().signal)).rejects.toThrow('502');
  expect(watchClusters).toHaveBeenCalledTimes(5);
});

it('wakes `sync --watch` for a save, and ends with it', async () => {
  const { ports, rancher, save, writes } = await gatedFleet('source: both', 'settings');
  const [stop, watch] = [new AbortController(), {} as any];
  const service = new LocalService({
    ...ports,
    clock: {
      now: () => ports.clock.now(),
      sleep: async () => ((watch.asleep = true), stop.signal.aborted || once(stop.signal, 'abort')),
    },
    rancher: {
      ...ports.rancher,
      watchClusters: (_from, signal, listener) => once(Object.assign(watch, { signal, listener }).signal, 'abort'),
    },
  });
  const errors = [];
  const done = service.watch({
    onResults() {},
    onError: (one) => errors.push(one),
    stopped: () => stop.signal.aborted,
  });
  await vi.waitUntil(() => watch.asleep, 30_000);
  save((form) => (form.tags.owner = 'data'));
  await watch.listener({ type: 'MODIFIED', object: rancher.object });
  await vi.waitUntil(() => writes().length > 0, 30_000);
  stop.abort();
  await done;
  expect([writes(), errors, watch.signal.aborted]).toEqual([['drift-sync TagResource'], [], true]);
});

import { describe, expect, it } from 'vitest';
import { alertText } from '../../lib/alerts/render.ts';
import { publishInput } from '../../lib/alerts/sns.ts';
import { applyResolveOrUndo, previewResolveOrUndo } from '../../lib/commands/resolve-undo.ts';
import { fieldId } from '../../lib/core/model/fields.ts';
import { hasSettings } from '../../lib/core/model/gate.ts';
import { OutsideError, RecordTooLargeError } from '../../lib/core/util/errors.ts';
import { largeCluster } from '../support/large-cluster.ts';

const proposing = () => largeCluster({ gated: true, policy: 'edits: propose', groups: 3 });
const fieldsIn = (history, action: string) =>
  history.filter((entry) => entry.gated && entry.action === action).map(fieldId);

describe('a large save behind the gate', () => {
  it.each([
    ['is too large to keep beside the next', { each: 50, length: 3500 }, 1],
    ['is followed by three more', { each: 1 }, 3],
  ])('is reported, with its values in the history, if it is set aside and %s', async (_, first, later) => {
    const run = await proposing();
    const refuse = () => Promise.reject(new OutsideError('AccessDenied', { retryable: false }));
    run.ports.aws = {
      accounts: ['own'],
      api: () => ({ describeCluster: refuse, listNodegroups: refuse, describeNodegroup: refuse }),
    };
    for (let round = 0; round <= later; round++) {
      run.save({ ...(round === 0 ? first : { each: 1 }), round });
      await expect(run.reconcile()).rejects.toThrow('AccessDenied');
      run.clock.advance(60_000);
    }
    const dropped = (await run.history()).filter(({ action }) => action === 'drop').flatMap(({ details }) => details);
    expect(dropped.filter((line) => line.includes('k0-'))).toHaveLength(6 * first.each);
    expect(JSON.stringify(run.service.alerts.at(-1))).toContain('An earlier save had to make room');
  });

  it('is proposed whole though no item can hold it, and `resolve` drops it whole', async () => {
    const run = await proposing();
    run.save({ each: 50, length: 2500 });
    const { alerts } = await run.reconcile();
    expect(hasSettings(run.rancher.config)).toBe(false);
    expect(run.largest.request).toBeGreaterThan(run.largest.item);
    expect(alerts).toMatchObject([{ outcome: 'needs-person', title: expect.stringContaining('(and 299 more)') }]);
    const open = (await run.record()).gate.edits.map(fieldId);
    expect(open).toHaveLength(300);
    expect(fieldsIn(await run.history(), 'propose')).toEqual(open);
    expect([...run.items.keys()].filter((key) => key.startsWith('history#')).length).toBeLessThan(20);

    const context: any = { ports: run.ports, who: async () => 'alice' };
    const order: any = { verb: 'resolve', cluster: run.id, keep: 'aws', fields: [], nodeGroups: [] };
    await applyResolveOrUndo({ ...order, approved: (await previewResolveOrUndo(order, context)).plan }, context);
    expect(fieldsIn(await run.history(), 'drop')).toEqual(open);
    expect(await run.record()).toMatchObject({ gate: { edits: [] } });
    expect((await run.record()).incidents).toBeUndefined();
  });

  it('is applied, and each edit ends once in AWS or as a proposal', async () => {
    const run = await largeCluster({ gated: true, may: 'rolls', groups: 3 });
    run.save({ each: 20 });
    for (let round = 0; round < 12; round++) {
      await run.reconcile();
      run.clock.advance(30_000);
    }
    const landed = (await run.history()).filter(({ gated, outcome }) => gated && outcome === 'protected');
    const proposed = (await run.record()).gate.edits.filter(({ approvalReason }) => approvalReason);
    const ids = [...landed, ...proposed].map(fieldId);
    expect([ids.length, new Set(ids).size]).toEqual([120, 120]);
    const keys = run.eks
      .shown()
      .nodegroups.flatMap(({ tags, labels }) => Object.keys({ ...tags }).concat(Object.keys(labels)));
    expect(keys.filter((key) => key.startsWith('k0-'))).toHaveLength(landed.length);
    expect(landed.length).toBeGreaterThan(60);
  });

  it.each([
    ['many', { each: 834 }, 5004],
    ['long', { each: 1, length: 200_000 }, 6],
  ])('is refused whole if it would leave too %s edits open, and the next is taken', async (name, save, refused) => {
    const run = await proposing();
    run.save(name === 'long' ? { ...save, round: 1 } : { each: 1, round: 1 });
    await run.reconcile();
    const before = (await run.record()).gate.edits;
    run.save(save);
    const { alerts } = await run.reconcile();
    expect(hasSettings(run.rancher.config)).toBe(false);
    expect((await run.record()).gate.edits).toEqual(before);
    expect(alerts).toMatchObject([{ harm: 'warning', title: `prod: refused a save with ${refused} edits` }]);
    expect(alertText(alerts[0])).toContain('None was applied');
    expect(publishInput(alerts[0], 'topic').Message).not.toContain('has been cut');
    const { details } = (await run.history()).at(-1);
    expect(details).toHaveLength(refused);
    expect(details[0]).toMatch(/^nodeGroups\[group-0\]\.\w+\.k0-0: "/);

    run.save({ each: 1, round: 2 });
    await run.reconcile();
    expect((await run.record()).gate.edits).toHaveLength(12);
  });

  it('has an alert that SNS takes, however long a key is', async () => {
    const run = await proposing();
    const [form, openedOn] = [run.rancher.openForm(), run.rancher.object];
    form.tags['k'.repeat(150_000)] = 'v';
    run.rancher.save(run.rancher.formUpdate(form, openedOn), 'ui', openedOn);
    const { alerts } = await run.reconcile();
    expect(publishInput(alerts[0], 'topic').Message.length).toBeLessThan(250_000);
  });

  it('keeps its entries while the history cannot be written, and lists each once', async () => {
    const run = await proposing();
    const { store } = run.ports;
    const add = store.addEntry.bind(store);
    store.addEntry = (...entry) => add(...entry).then(() => Promise.reject(new Error('no answer')));
    for (const round of [0, 1]) {
      run.save({ each: 90, round });
      await expect(run.reconcile()).rejects.toThrow('no answer');
    }
    expect(fieldsIn((await run.record()).outbox.entries, 'propose')).toHaveLength(1080);
    store.addEntry = add;
    await run.reconcile();
    expect(fieldsIn(await run.history(), 'propose')).toHaveLength(1080);
    expect((await run.record()).outbox).toBeUndefined();
  });
});

it('fails on a mirrored spec with more keys than a worker can follow, and leaves it alone', async () => {
  const run = await largeCluster({ groups: 1 });
  run.save({ each: 5001 });
  const saved = run.rancher.config;
  await expect(run.reconcile()).rejects.toThrow('10002 more tags and labels than AWS');
  expect(run.rancher.config).toEqual(saved);
  expect(await run.record()).toMatchObject({ lastFailure: { permanent: true } });
});

it('forgets past values, and goes on, when those of a mirrored cluster outgrow the record', async () => {
  const run = await largeCluster({ groups: 1 });
  const change = async (owner: string) => {
    run.tag({ owner });
    run.clock.advance(20_000);
    await run.reconcile();
    run.clock.advance(16 * 60_000);
  };
  for (const owner of ['earliest', 'second', 'third', 'fourth', 'fifth']) await change(owner);
  expect(JSON.stringify((await run.record()).memory)).toContain('earliest');

  const { store } = run.ports;
  const save = store.saveCluster.bind(store);
  store.saveCluster = (previous, record) =>
    JSON.stringify(record).includes('earliest') ? Promise.reject(new RecordTooLargeError('')) : save(previous, record);
  await change('latest');
  expect(run.rancher.config.tags.owner).toBe('latest');
  expect((await run.history()).at(-1)).toMatchObject({ aws: 'latest', outcome: 'protected' });
});

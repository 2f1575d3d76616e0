/** Whatever needs a person opens an incident, which ends when the need does. */
import { describe, expect, it } from 'vitest';
import { alertText } from '../../lib/alerts/render.ts';
import { performer } from '../../lib/commands/operations.ts';
import { fleetStatus } from '../../lib/commands/results/status.ts';
import { NAME } from '../sim/actors.ts';
import { running } from '../support/running.ts';

const HOUR = 3_600_000;

async function service(setting = {}) {
  const run = await running(setting);
  const { ports } = run.service;
  const context: any = { ports, who: async () => 'ops', progress: () => undefined };
  const perform = performer(context);
  const status = async () => {
    const stored = {
      records: await ports.store.clusters(),
      fleet: await ports.store.fleet(),
      heartbeat: await ports.store.heartbeat(),
    };
    return fleetStatus(stored, [], run.clock.now()).clusters[0];
  };
  const hold = (kind, duration, selection: any = { names: [NAME], accounts: [] }) =>
    perform('startPauseOrMute', { kind, selection, reason: 'work', duration });
  /** A form is opened, AWS is changed, and the form is saved with an edit of something else. */
  async function overwrite(change) {
    const form = run.rancher.openForm();
    change();
    await run.service.runFor(200);
    form.nodeGroups[0].labels.saved = String(run.clock.now());
    run.rancher.save(form, 'ui');
    await run.service.runFor(400);
  }
  const restrict = () =>
    run.eks.call(
      'terraform',
      'UpdateClusterConfig',
      { name: NAME, resourcesVpcConfig: { publicAccessCidrs: ['10.0.0.0/8'] } },
      { seconds: 30 },
    );
  const news = () => run.alerts().flatMap(({ incidents }) => incidents.map(({ state, harm }) => `${state} ${harm}`));
  const loss = () => run.alerts().find(({ outcome }) => outcome === 'lost');
  return { ...run, perform, status, hold, overwrite, restrict, news, loss };
}

describe.each([130, 300])('%i lost tags', (amount) => {
  const tags = Object.fromEntries(Array.from({ length: amount }, (_, n) => [`key-${n}`, `value-${n}`]));
  async function lost() {
    const run = await service();
    await run.overwrite(() => run.tag(tags));
    return run;
  }

  it('stay open until the last is back, in a record of bounded size', async () => {
    const run = await lost();
    expect(JSON.stringify(run.service.record().incidents).length).toBeLessThan(80_000);
    const shown = new Set((await run.status()).findings.map(({ key }) => key));
    const [last] = Object.keys(tags).toSorted((a, b) => Number(shown.has(a)) - Number(shown.has(b)));
    run.tag(Object.fromEntries(Object.entries(tags).filter(([key]) => key !== last)));
    await run.service.runFor(400);
    expect([run.news().includes('ended info'), (await run.status()).findings.length]).toEqual([false, 1]);
    run.tag({ [last]: tags[last] });
    await run.service.runFor(400);
    expect([run.news().at(-1), (await run.status()).state]).toEqual(['ended info', 'in-sync']);
  });

  it('all come back with the `undo` that the alert offers', async () => {
    const run = await lost();
    const [, verb, ...ids] = run.loss().fix.command.split(' ');
    const { plan: approved } = await run.perform('previewResolveOrUndo', { verb, ids });
    await run.perform('applyResolveOrUndo', { verb, ids, approved });
    await run.service.runFor(600);
    expect(run.eks.shown().cluster.tags).toMatchObject(tags);
    expect(run.news().at(-1)).toBe('ended info');
  });

  it('fail `wait`, and end when another cluster takes the id', async () => {
    const run = await lost();
    const { clusters } = await run.perform('waitStatus', { selection: { names: [NAME], accounts: [] }, clusters: [] });
    expect(clusters[0].losses).toContainEqual(expect.objectContaining({ field: 'others' }));
    const { rancher } = run.service.ports;
    const { getCluster } = rancher;
    rancher.getCluster = (id) => getCluster(id).then((one) => ({ ...one, metadata: { ...one.metadata, uid: 'new' } }));
    await run.service.runFor(120);
    expect([run.service.record().lastFailure, run.news().at(-1)]).toEqual([undefined, 'ended info']);
  });

  it('can be accepted', async () => {
    const run = await lost();
    await run.perform('acknowledge', { ids: [run.loss().incident] });
    await run.service.runFor(120);
    expect([run.news().at(-1), (await run.status()).incidents]).toEqual(['ended info', []]);
  });
});

describe('a lost cost tag', () => {
  async function lost() {
    const run = await service();
    await run.overwrite(() => run.tag({ cost: '42' }));
    return run;
  }

  it('is a warning, and open for days with its undo', async () => {
    const run = await lost();
    const { id, findings } = run.loss();
    expect(run.loss()).toMatchObject({ harm: 'warning', incident: id });
    await run.service.runFor(3 * 3600);
    expect(await run.status()).toMatchObject({
      state: 'waiting',
      harm: 'warning',
      incidents: [
        {
          key: id,
          fields: ['tags.cost'],
          next: [{ command: `drift-sync undo ${findings[0].entry}` }, { command: `drift-sync ack ${id}` }],
        },
      ],
    });
    expect(run.news()).toEqual(['opened warning']);
  });

  it.each([
    ['someone sets it in AWS again', (run) => run.tag({ cost: '42' })],
    [
      'someone saves it in Rancher',
      (run) => run.rancher.save({ ...run.rancher.openForm(), tags: { ...run.rancher.config.tags, cost: '42' } }, 'ui'),
    ],
    [
      "`undo` is given the alert's id",
      async (run) => {
        const order = { verb: 'undo', ids: [run.loss().id] };
        await run.perform('applyResolveOrUndo', {
          ...order,
          approved: (await run.perform('previewResolveOrUndo', order)).plan,
        });
      },
    ],
  ])('ends when %s', async (_, mend) => {
    const run = await lost();
    await mend(run);
    await run.service.runFor(300);
    expect(run.eks.shown().cluster.tags.cost).toBe('42');
    expect(run.alerts().findLast(({ incident }) => incident)).toMatchObject({
      incident: run.loss().incident,
      incidents: [{ state: 'ended', was: 'warning' }],
      clears: 'warning',
    });
    expect(await run.status()).toMatchObject({ state: 'in-sync', harm: undefined, incidents: [] });
  });

  it('ends when someone fixes it forward, with another value', async () => {
    const run = await lost();
    run.tag({ cost: '43' });
    await run.service.runFor(120);
    expect(await run.status()).toMatchObject({ state: 'in-sync', incidents: [] });
    expect(run.news()).toEqual(['opened warning', 'ended info']);
  });

  it.each(['incident', 'entry', 'cluster'])('ends, on record, with an ack of its %s', async (way) => {
    const run = await lost();
    const { incident, findings } = run.loss();
    const ids = [{ incident, entry: findings[0].entry, cluster: NAME }[way]];
    const { acknowledged } = await run.perform('acknowledge', { ids, reason: 'obsolete' });
    expect(acknowledged).toEqual([{ incident, fields: ['tags.cost'], waiting: [] }]);
    await run.service.runFor(300);
    expect(run.alerts().at(-1)).toMatchObject({ kind: 'all-clear', incident, incidents: [{ state: 'ended' }] });
    expect(run.service.history().at(-1)).toMatchObject({ by: 'ops', reason: 'Acknowledged by ops: obsolete' });
    expect((await run.status()).incidents).toEqual([]);
    await expect(run.perform('acknowledge', { ids })).rejects.toThrow('no incident is open');
  });

  it('ends when its cluster leaves Rancher', async () => {
    const run = await lost();
    Object.assign(run.service.ports.rancher, {
      getCluster: async () => undefined,
      listClusters: async () => ({ items: [] }),
    });
    await run.service.runFor(120);
    expect(run.news()).toEqual(['opened warning', 'ended info']);
  });
});

it('leads with an opened endpoint and its fix, and is less harmful once only a tag is left', async () => {
  const run = await service({ faults: { outage: { system: 'rancher', from: 280_000, to: 500_000 } } });
  await run.overwrite(() => [run.tag({ cost: '42' }), run.restrict()]);
  const alert = run.loss();
  expect(alert).toMatchObject({ harm: 'critical', title: expect.stringContaining('publicAccessSources (and 1 more)') });
  expect(alert.findings.map(({ harm, incident }) => [harm, incident])).toEqual([
    ['critical', alert.id],
    ['warning', alert.id],
  ]);
  expect(alert.fix.command).toBe(`drift-sync undo ${alert.findings[0].entry}`);
  expect(alertText(alert)).toMatch(/publicAccessSources \[lost\][^]*\nFirst\n.*\n +drift-sync undo [^]*\ntags.cost \[/);
  run.restrict();
  await run.service.runFor(200);
  expect(run.alerts().findLast(({ incident }) => incident).incidents).toMatchObject([
    { key: alert.id, state: 'changed', harm: 'warning', was: 'critical' },
  ]);
});

it('keeps one key from a warning of a rollback to the rollback itself, and refuses an ack of the warning', async () => {
  const run = await service({ policy: 'source: none' });
  run.roll();
  await run.service.runFor(60);
  const [{ incident }] = run.alerts();
  await expect(run.perform('acknowledge', { ids: [incident] })).rejects.toThrow('still needs a decision');
  await run.service.runFor(1500);
  expect(run.loss()).toMatchObject({ incident, incidents: [{ state: 'changed' }] });
});

it('keeps a rollback open and critical when the attempt to fix it fails', async () => {
  const run = await service({ policy: 'source: none' });
  run.roll();
  await run.service.runFor(1500);
  run.eks.call(
    'terraform',
    'UpdateNodegroupVersion',
    {
      clusterName: NAME,
      nodegroupName: 'workers',
      launchTemplate: { ...run.eks.shown().nodegroups[0].launchTemplate, version: '3' },
    },
    { seconds: 100, fails: true },
  );
  await run.service.runFor(900);
  expect((await run.status()).findings.map(({ cause, harm }) => `${cause} ${harm}`)).toEqual([
    'undone critical',
    'update-failed warning',
  ]);
  expect(new Set(run.news())).toEqual(new Set(['opened critical', 'changed critical']));
});

it('leaves a silenced finding out of the incident beside it, and alerts it once the policy wants that', async () => {
  const run = await service({ policy: '{source: none, rules: [{fields: nodeGroups, alert: false}]}' });
  run.tag({ cost: '42' });
  run.roll({ seconds: 900, fails: false });
  await run.service.runFor(120);
  expect(run.news()).toEqual(['opened warning']);
  run.service.ports.readPolicy = async () => '{source: none, alert: critical}';
  await run.service.runFor(120);
  expect(new Set(run.news().slice(1))).toEqual(new Set(['ended info', 'opened critical']));
  expect(run.alerts().at(-1).findings).toMatchObject([{ field: 'nodeGroups.launchTemplate' }]);
});

it('pages for an upgrade in Rancher that was over before a mute ended', async () => {
  const run = await service({ policy: 'source: aws' });
  await run.hold('mute', 2 * HOUR);
  run.rancher.save({ ...run.rancher.openForm(), kubernetesVersion: '1.34' }, 'ui');
  await run.service.runFor(3 * 3600);
  expect(run.news()).toEqual(['opened critical', 'ended info']);
});

it('refuses an ack of an unknown owner, and one while a write awaits its confirmation', async () => {
  const run = await service();
  await expect(run.perform('acknowledge', { ids: ['typo.dropped-x'] })).rejects.toThrow('There is no cluster');
  await run.overwrite(() => run.tag({ cost: '42' }));
  const { store } = run.service.ports;
  const stored = await store.cluster(run.id);
  const { memory, summary, incidents } = stored.value;
  const result = { memory, summary, incidents, outbox: { entries: [], alerts: [] } };
  await store.saveCluster(stored, {
    ...stored.value,
    intent: { resourceVersion: '1', writes: [], events: [], result },
  });
  await expect(run.perform('acknowledge', { ids: [NAME] })).rejects.toThrow('yet to confirm');
});

it("offers to end the fleet's pause where ending the cluster's own would not be enough", async () => {
  const run = await service();
  await run.hold('pause', HOUR, null);
  await run.hold('pause', 2 * HOUR);
  run.tag({ cost: '42' });
  await run.service.runFor(120);
  expect(run.alerts().at(-1).fix.command).toBe('drift-sync resume --all');
});

it('opens and ends an incident for an outage of Rancher, and for a pause that runs out', async () => {
  const run = await service({ faults: { outage: { system: 'rancher', from: 100_000, to: 600_000 } } });
  await run.service.runFor(700);
  await run.hold('pause', 300_000);
  await run.service.runFor(400);
  expect(run.news()).toEqual(['opened critical', 'ended info', 'opened warning', 'ended info']);
  const keys = run.alerts().map(({ incident }) => incident);
  expect([keys[1], keys[3], new Set(keys).size]).toEqual([keys[0], keys[2], 2]);
});

describe('a mute', () => {
  const reported = (run) => run.alerts().filter(({ kind }) => kind !== 'mute');

  it('keeps protecting in silence, and alerts afterwards only what still needs a person', async () => {
    const run = await service();
    await run.hold('mute', HOUR);
    run.tag({ kept: 'yes' });
    await run.service.runFor(100);
    await run.overwrite(() => run.tag({ cost: '42' }));
    expect([reported(run), run.rancher.config.tags.kept]).toEqual([[], 'yes']);
    expect(await run.status()).toMatchObject({ mute: { by: 'ops' }, incidents: [{ fields: ['tags.cost'] }] });
    await run.service.runFor(3600);
    expect(reported(run)).toMatchObject([
      { outcome: 'lost', incidents: [{ state: 'opened' }], findings: [{ key: 'cost' }] },
    ]);
    const { preview } = await run.perform('previewResolveOrUndo', { verb: 'undo', ids: [reported(run)[0].id] });
    expect(preview.changes).toMatchObject([{ key: 'cost', to: '42' }]);
  });

  it('lets the end of an earlier incident through', async () => {
    const run = await service();
    await run.overwrite(() => run.tag({ cost: '42' }));
    await run.hold('mute', HOUR);
    run.tag({ cost: '42' });
    await run.service.runFor(120);
    expect(run.news()).toEqual(['opened warning', 'ended info']);
  });

  it('of the fleet covers an outage of Rancher, unless that outlasts it', async () => {
    const run = await service({ faults: { outage: { system: 'rancher', from: 100_000, to: 1_500_000 } } });
    await run.hold('mute', 900_000, null);
    await run.service.runFor(880);
    expect(reported(run)).toEqual([]);
    await run.service.runFor(700);
    expect(run.news()).toEqual(['opened critical', 'ended info']);
  });
});

it.each([
  ['true', ['tags', 'nodeGroups.maxSize', 'nodeGroups.launchTemplate']],
  ['warning', ['nodeGroups.maxSize', 'nodeGroups.launchTemplate']],
  ['critical', ['nodeGroups.launchTemplate']],
  ['false', []],
])('under `alert: %s`, alerts %j', async (level, fields) => {
  const run = await service({ policy: `{source: aws, alert: ${level}}` });
  run.tag({ cost: '42' });
  for (const edit of [(group) => (group.maxSize = 20), (group) => (group.launchTemplate.version = 1)]) {
    await run.service.runFor(400);
    const form = run.rancher.openForm();
    edit(form.nodeGroups[0]);
    run.rancher.save(form, 'ui');
  }
  await run.service.runFor(100);
  expect(run.alerts().flatMap(({ findings }) => findings.map(({ field }) => field))).toEqual(fields);
});

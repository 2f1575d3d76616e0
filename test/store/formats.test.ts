/** What a release has stored must open in every later one. A fixture here is never regenerated: add one per format. */
import { copyFileSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { FileTable } from '../../lib/store/file-table.ts';
import { Store } from '../../lib/store/store.ts';
import { running } from '../support/running.ts';
import { statePath } from './state-file.ts';

const FORMAT_1 = 'test/fixtures/state-format-1.json';

it('opens a state file of format 1 whole', async () => {
  const { clock } = await running();
  const store = new Store(new FileTable(FORMAT_1, clock), clock);
  expect(await store.fleet()).toMatchObject({
    lastGoodPolicy: '{source: rancher, grace: 30m}',
    pauses: { 'c-other': { reason: 'upgrade' } },
  });
  expect(await store.clusters()).toMatchObject([{ id: 'c-00001', identity: { name: 'prod' } }]);
  expect((await store.history('c-00001'))[0]).toMatchObject({ id: 'c-00001.1', key: 'owner', aws: 'ops' });
  expect(await store.linked('111122223333', 'us-west-2')).toEqual([{ name: 'prod', id: 'c-00001' }]);
});

it('keeps every row of a file of release 0.1 when it first writes to it, and then adds rows in place', async () => {
  const { clock } = await running();
  const path = statePath();
  copyFileSync(FORMAT_1, path);
  const table = new FileTable(path, clock);
  const added = (sk: string) => ({ pk: 'new', sk, format: 1, revision: 1, body: '{}' });
  await table.put(added('a'));
  const rewritten = readFileSync(path, 'utf8');
  await table.put(added('b'));

  const text = readFileSync(path, 'utf8');
  expect(text.startsWith(rewritten.slice(0, -']}\n'.length))).toBe(true);
  // Release 0.1 reads a file in this way, so one can go back to it.
  const { version, rows } = JSON.parse(text);
  expect([version, rows.slice(0, -2)]).toEqual([1, JSON.parse(readFileSync(FORMAT_1, 'utf8')).rows]);
});

it('opens a state file that has had rows added, and a write cut short', async () => {
  const { clock } = await running();
  const store = new Store(new FileTable('test/fixtures/state-format-1-appended.json', clock), clock);
  expect(await store.fleet()).toMatchObject({ sequence: 2, pauses: { 'c-00001': { reason: 'mise à jour' } } });
  expect(await store.members()).toEqual(['c-00001']);
});

it('carries on from a record of format 1: fills in its blanks, and makes its two announced rollbacks', async () => {
  const run = await running({ policy: '{source: rancher, grace: 30m}' });
  run.tag({ owner: 'ops' });
  await run.service.runFor(30);
  run.roll();
  await run.service.runFor(60);
  await run.service.table.put(await new FileTable(FORMAT_1, run.clock).get('clusters', 'c-00001'));
  await run.service.runFor(1500);
  expect([run.rancher.config.nodeGroups[0].launchTemplate.version, run.rancherCalls()]).toEqual([3, []]);
  await run.service.runFor(1500);
  expect(run.rancherCalls().map(({ op }) => op)).toEqual(['UntagResource', 'UpdateNodegroupVersion']);
});

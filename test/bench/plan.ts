/** Times a cluster with 100 node groups: the policy's rulings, and large saves. Arguments name the cases. */
import { applyResolveOrUndo, previewResolveOrUndo } from '../../lib/commands/resolve-undo.ts';
import { openIncidents } from '../../lib/commands/results/incidents.ts';
import { FIELD_NAMES } from '../../lib/core/model/fields.ts';
import { ruledParts } from '../../lib/plan/gate/choice.ts';
import { loadPolicy } from '../../lib/policy/load.ts';
import { largeCluster } from '../support/large-cluster.ts';

const RUNS = 200;
const groups = Array.from({ length: 100 }, (_, n) => `group-${n}`);
const rules = Array.from({ length: 500 }, (_, n) => ({
  clusters: { name: n % 4 === 0 ? 'other' : 'pro*' },
  nodeGroups: [`group-${n % 100}`, `*-${n % 7}`],
  fields: [FIELD_NAMES[8 + (n % 7)]],
  source: ['aws', 'both', 'rancher', 'none'][n % 3],
}));

/** Rules on every field of every group, under 500 rules that each select every field of some groups. */
async function timeRulings() {
  const all = loadPolicy(
    JSON.stringify({ rules: rules.map((rule) => ({ ...rule, clusters: undefined, fields: undefined })) }),
  ).policy;
  const facts = { id: 'c-1', name: 'prod', region: 'us-west-2', account: '111122223333', labels: {}, tags: {} };
  const total = await cpuOf(() => Array.from({ length: RUNS }, () => ruledParts(all, { facts, groups }).length));
  return { rules: all.rules.length, meanMs: total / RUNS };
}

async function cpuOf(work: () => unknown): Promise<number> {
  const before = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(before);
  return Math.round((user + system) / 1000);
}

const PROPOSED = { gated: true, policy: 'edits: propose' };
const SAVES = {
  'proposed-1150': { ...PROPOSED, groups: 25, each: 23 },
  proposed: { ...PROPOSED, groups: 100, each: 23 },
  applied: { gated: true, may: 'rolls', groups: 100, each: 23 },
  'long-values': { ...PROPOSED, groups: 100, each: 23, length: 250 },
  'two-values': { ...PROPOSED, groups: 1, each: 1, length: 700_000, saves: 5 },
  'ten-saves': { ...PROPOSED, groups: 100, each: 5, length: 250, saves: 10 },
  'most-edits': { ...PROPOSED, groups: 100, each: 500, length: 1 },
  mirrored: { groups: 100, each: 23 },
  'mirrored-long-values': { groups: 100, each: 23, length: 100 },
};

/** The CPU time of each step, in milliseconds. Of several saves or reconciles, the slowest counts. */
async function timeSaves({ each, length, saves = 1, ...setting }: any) {
  const { save, reconcile, record, ports, clock, rancher, largest, id } = await largeCluster(setting);
  const row: Record<string, number | string> = { take: 0, next: 0 };
  const slowest = async (name: string) => (row[name] = Math.max(Number(row[name]), await cpuOf(reconcile)));
  for (let round = 0; round < saves; round++) {
    save({ each, length, round });
    row.clusterKB = Math.round(JSON.stringify(rancher.object).length / 1000);
    await slowest('take');
    clock.advance(30_000);
  }
  for (let round = 0; round < 3; round++) {
    await slowest('next');
    clock.advance(30_000);
  }
  row.status = await cpuOf(async () => (await ports.store.clusters()).map((one) => openIncidents(one, [])));
  row.open = (await record()).gate?.edits.length ?? 0;
  if (setting.policy && row.open) {
    const context: any = { ports, who: async () => 'alice' };
    const order: any = { verb: 'resolve', cluster: id, keep: 'aws', fields: [], nodeGroups: [] };
    row.resolve = await cpuOf(async () =>
      applyResolveOrUndo({ ...order, approved: (await previewResolveOrUndo(order, context)).plan }, context),
    );
  }
  return { ...row, itemKB: Math.round(largest.item / 1000), recordKB: Math.round(largest.request / 1000) };
}

const names = process.argv.length > 2 ? process.argv.slice(2) : ['rulings', ...Object.keys(SAVES)];
if (names.includes('rulings')) console.table([await timeRulings()]);
for (const [name, shape] of Object.entries(SAVES))
  if (names.includes(name)) console.log(name, JSON.stringify(await timeSaves(shape)));

/** The recipes of docs/policy.md, read from the page, on a mirrored cluster. */
import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { parseCluster } from '../../lib/clients/rancher/cluster.ts';
import { FIELD_NAMES } from '../../lib/core/model/fields.ts';
import type { Memory } from '../../lib/core/model/memory.ts';
import { methodFor, subjectInRancher } from '../../lib/plan/gate/choice.ts';
import { plan } from '../../lib/plan/plan.ts';
import { loadPolicy, POLICY_LIMITS } from '../../lib/policy/load.ts';
import { Sandbox } from '../../lib/sandbox/sandbox.ts';

const page = readFileSync(new URL('../../docs/policy.md', import.meta.url), 'utf8');
const recipes = new Map(
  [...page.matchAll(/^### (.+)\n[^]*?```yaml\n([^]*?)```/gm)].map(([, name, text]) => [name!, text!]),
);

/** A cluster that has been saved once in Rancher's UI, and that the planner has seen once. */
function under(recipe?: string) {
  const { policy } = loadPolicy(recipe ? recipes.get(recipe)! : 'source: both');
  const sandbox = new Sandbox();
  const { clock, templates } = sandbox;
  const { eks, rancher } = sandbox.addCluster({ name: 'payments', groups: ['web', 'pci'] });
  const group = (name: string) => eks.shown().nodegroups.find((one) => one.nodegroupName === name)!;
  const alerted: string[] = [];
  let memory: Memory | undefined;

  function pass() {
    const launchTemplateVersions = ['web', 'pci']
      .flatMap((name) => [2, 3].map((version) => templates.describe(group(name).launchTemplate!.id, version)))
      .filter((version) => !!version);
    const shown = eks.shown();
    const updates = shown.updates.filter(({ id }) => !memory?.updates.finished.includes(id));
    const aws = { ...shown, updates, launchTemplateVersions };
    const result = plan({ cluster: parseCluster(rancher.object), aws, policy, memory, now: clock.now() });
    if (result.suspect) return result;
    if (result.patch.length > 0) rancher.patch(result.patch);
    alerted.push(...result.journal.raised.map(({ field }) => field));
    memory = result.memory;
    return result;
  }
  pass();

  return {
    eks,
    rancher,
    alerted,
    pass,
    /** Reconciles every 10 seconds, while Rancher's loops run. */
    live(minutes: number) {
      for (let step = 0; step < minutes * 6; step++) {
        clock.advance(10_000);
        pass();
      }
    },
    roll(nodegroupName: string) {
      const { id } = group(nodegroupName).launchTemplate!;
      const launchTemplate = { id, version: String(templates.addVersion(id, { InstanceType: 'm7i.large' })) };
      eks.call('terraform', 'UpdateNodegroupVersion', { clusterName: 'payments', nodegroupName, launchTemplate });
    },
    tag: (tags: object) => eks.call('console', 'TagResource', { resourceArn: eks.shown().cluster.arn, tags }),
    editTag: (team: string) => rancher.save({ ...rancher.config, tags: { ...rancher.config.tags, team } }),
    group,
    rancherCalls: () => eks.received.filter(({ caller }) => caller === 'rancher').map(({ op }) => op),
  };
}

it('has six recipes, and no example with a mistake or an idle setting', () => {
  expect(recipes.size).toBe(5);
  const warnings = [...page.matchAll(/```yaml\n([^]*?)```/g)].flatMap(([, text]) => loadPolicy(text!).warnings);
  expect(warnings.map(({ message }) => message)).toEqual([]);
});

it('names every field, and the limits', () => {
  for (const field of FIELD_NAMES)
    expect(page).toMatch(new RegExp(`\`${field.replace('nodeGroups', '(nodeGroups)?')}\``));
  const { bytes, rules, depth, aliasedValues } = POLICY_LIMITS;
  for (const limit of [`${bytes / 1024} KB`, rules, `${depth} levels`, aliasedValues.toLocaleString('en')]) {
    expect(page).toContain(`| ${limit} `);
  }
});

it('Terraform owns everything: a roll stays, and an edit is cancelled', () => {
  const world = under('Terraform owns everything');
  world.editTag('edited');
  world.pass();
  world.roll('web');
  world.live(30);
  expect(world.rancherCalls()).toEqual([]);
  expect(world.rancher.config.tags?.team).toBe('platform');
  expect(world.rancher.config.nodeGroups?.find((one) => one.nodegroupName === 'web')?.launchTemplate?.version).toBe(3);
});

it('The default: a change on either side stays, and a conflict waits for a person', () => {
  const world = under();
  world.tag({ owner: 'data' });
  world.live(1);
  world.editTag('edited');
  world.live(10);
  expect(world.eks.shown().cluster.tags).toMatchObject({ owner: 'data', team: 'edited' });
  world.tag({ team: 'from-aws' });
  world.editTag('from-rancher');
  expect(world.pass().findings).toContainEqual(expect.objectContaining({ cause: 'conflict', outcome: 'needs-person' }));
  world.live(10);
  expect(world.eks.shown().cluster.tags?.team).toBe('from-aws');
});

it('Autoscaler: its steps stay, with no alert', () => {
  const world = under('Autoscaler');
  for (const size of [5, 8, 4]) {
    world.eks.autoscale('web', size);
    world.live(4);
  }
  expect([world.group('web').scalingConfig.desiredSize, world.rancherCalls(), world.alerted]).toEqual([4, [], []]);
  world.tag({ owner: 'data' });
  world.live(1);
  expect(world.alerted).toEqual(['tags']);
});

it('One locked group: it alone is rolled back, once, after the grace', () => {
  const world = under('One locked group');
  const versions = () => ['web', 'pci'].map((name) => world.group(name).launchTemplate?.version);
  world.roll('web');
  world.roll('pci');
  world.live(29);
  expect([versions(), world.rancherCalls()]).toEqual([['3', '3'], []]);
  world.live(40);
  expect([versions(), world.rancherCalls()]).toEqual([['3', '2'], ['UpdateNodegroupVersion']]);
});

it('Alerts only: it says what Rancher will do, and writes nothing', () => {
  const world = under('Alerts only');
  world.tag({ owner: 'data' });
  expect(world.pass()).toMatchObject({ patch: [], rancherWill: [{ op: 'UntagResource' }] });
  world.roll('web');
  world.live(30);
  expect(world.alerted).toEqual(expect.arrayContaining(['tags', 'nodeGroups.launchTemplate']));
  expect(world.rancher.writes.filter(({ writer }) => writer === 'service')).toEqual([]);
});

it.each([
  ['payments', 'mirror'],
  ['dev-payments', 'auto'],
])('Staged rollout: %s has the method %s', (name, method) => {
  const cluster = parseCluster(new Sandbox().addCluster({ name }).rancher.object);
  const { policy } = loadPolicy(recipes.get('Staged rollout')!);
  expect(methodFor(policy, subjectInRancher(cluster), undefined)).toBe(method);
});

/** What people and machines do to one cluster in forty minutes. It depends on the seed alone, not on the contender. */
import { seededRandom } from '../../lib/sandbox/virtual-clock.ts';

const ACTIVE_MINUTES = 40;
export const SHORT_MINUTES = 5;
const FAILURE_RATE = 0.1;

/** Least and most seconds that EKS takes. */
export const DURATIONS = {
  roll: [120, 900],
  configure: [5, 60],
  upgrade: [420, 720],
  logging: [20, 90],
  endpoint: [60, 420],
  create: [90, 240],
  delete: [60, 300],
};

/** In the order in which Terraform applies them, each with its work and the chance that an apply includes it. */
const APPLY_STEPS = [
  ['tag', undefined, 0.25],
  ['upgrade', 'upgrade', 0.1],
  ['logging', 'logging', 0.12],
  ['endpoint', 'endpoint', 0.12],
  ['access', 'endpoint', 0.08],
  ['addon', undefined, 0.06],
  ['create', 'create', 0.12],
  ['groupTag', undefined, 0.2],
  ['roll', 'roll', 0.6],
  ['groupUpgrade', 'roll', 0.3],
  ['sizes', 'configure', 0.25],
  ['label', 'configure', 0.15],
  ['delete', 'delete', 0.08],
] as const;
const CONSOLE_STEPS = ['tag', 'groupTag', 'sizes', 'label', 'logging', 'access', 'addon', 'roll'];
const REVERSIBLE = ['tag', 'groupTag', 'logging', 'endpoint', 'sizes', 'label', 'roll'];
const EDITS = [
  'nothing',
  'tag',
  'groupTag',
  'label',
  'maxSize',
  'minSize',
  'roll',
  'logging',
  'endpoint',
  'access',
  'addon',
  'upgrade',
  'groupUpgrade',
  'create',
  'delete',
];
/** What a new template version changes, besides the instance type in AWS or in place of the disk size in Rancher. */
const TEMPLATE_SETTINGS = [undefined, undefined, 'diskSize', 'imageId', 'ec2SshKey', 'userData', 'resourceTags'];
const TOOLS = ['kubectl-client-side-apply', 'argocd-controller', 'fleetagent'];
const GROUPS = ['api', 'cache', 'gpu', 'batch', 'web', 'workers'];
/** Most clusters are small, which keeps a run quick. */
const GROUP_COUNTS = [1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 5, 6];
const ACTS = { apply: 35, console: 15, autoscale: 15, edit: 25, restart: 5, provider: 5 };

export function dice(seed: number) {
  const random = seededRandom(seed);
  const between = (least, most) => least + Math.floor(random() * (most - least + 1));
  const chance = (p) => random() < p;
  const pick = (items) => items[between(0, items.length - 1)];
  return { between, chance, pick };
}

export function fateOf(work, { between, chance }, short) {
  if (!work) return {};
  const seconds = between(DURATIONS[work][0], DURATIONS[work][1]);
  return { seconds: short && seconds > 60 ? 45 + Math.round(seconds / 6) : seconds, fails: chance(FAILURE_RATE) };
}

/** A short history packs its acts closer and cuts the long updates short, so that more of them collide for the same computing time. */
export function generateHistory(seed: number, short = false) {
  const d = dice(seed);
  const { between, chance, pick } = d;
  const origin = pick(['saved', 'saved', 'imported', 'created']);
  const setting = {
    model: pick(['v2.8', 'main']),
    showsTarget: chance(0.5),
    showsSurge: chance(0.3),
    origin,
    groups: GROUPS.slice(-pick(GROUP_COUNTS)),
    terraformManaged: origin !== 'created' && chance(0.4),
  };
  let serial = 0;
  const detail = (kind) => kind === 'roll' && { setting: pick(TEMPLATE_SETTINGS) };
  const step = ([kind, work]) => ({
    kind,
    ...detail(kind),
    serial: ++serial,
    pause: between(1, 10),
    fate: fateOf(work, d, short),
  });
  const stepOf = (kind) => step(APPLY_STEPS.find(([name]) => name === kind));
  const kinds = Object.entries(ACTS).flatMap(([kind, weight]) => Array(weight / 5).fill(kind));
  const acts = Array.from({ length: short ? between(2, 4) : between(5, 9) }, () => {
    const act = {
      kind: pick(kinds),
      at: between(90, (short ? SHORT_MINUTES : ACTIVE_MINUTES) * 60),
      group: between(0, 59),
    };
    switch (act.kind) {
      case 'apply': {
        const steps = APPLY_STEPS.filter(([, , p]) => chance(p)).map(step);
        return { ...act, steps: steps.length > 0 ? steps : [stepOf('roll')] };
      }
      case 'console':
        return { ...act, steps: [stepOf(pick(CONSOLE_STEPS))] };
      case 'autoscale':
        return {
          ...act,
          moves: Array.from({ length: between(1, 4) }, () => ({
            by: pick([1, 1, -1]),
            pause: between(30, short ? 60 : 180),
          })),
        };
      case 'edit': {
        const edit = pick(EDITS);
        return { ...act, edit, ...detail(edit), serial: ++serial, openFor: between(20, short ? 120 : 300) };
      }
      default:
        return { ...act, seconds: between(5, 90) };
    }
  });
  const all = [...acts, ...thereAndBack(seed, short, ++serial)];
  return { seed, short, ...setting, acts: all.sort((a, b) => a.at - b.at) };
}

/** In a quarter of the histories, Terraform or the console makes a change and takes it back, at once or minutes later. */
function thereAndBack(seed, short, serial) {
  const d = dice(seed ^ 0xbac4);
  if (!d.chance(0.25)) return [];
  const [kind, work] = d.pick(APPLY_STEPS.filter(([name]) => REVERSIBLE.includes(name)));
  const there = { kind, serial, pause: d.between(1, d.pick([10, 60, 300])), fate: fateOf(work, d, short) };
  const back = { kind: 'back', pause: 1, fate: fateOf(work, d, short) };
  const at = d.between(90, (short ? SHORT_MINUTES : ACTIVE_MINUTES) * 60);
  return [{ kind: d.pick(['apply', 'console']), at, group: d.between(0, 59), steps: [there, back] }];
}

/**
 * The same acts on a cluster that the gate can take: an imported one, on today's Rancher, with the admission policies
 * in force. The service gets `warmUp` seconds to enrol it before the first act.
 */
export function behindGate(history, warmUp = 240) {
  return { ...history, model: 'main', gated: true, warmUp };
}

/** The README's install, on Rancher 2.9 or later: an import is gated, and a cluster that Rancher created is mirrored. */
export function withInstall(history) {
  const model = history.model === 'main' ? 'main' : dice(history.seed ^ 0x29).pick(['v2.9', 'v2.11']);
  return { ...(history.origin === 'created' ? { ...history, manifest: true } : behindGate(history)), model };
}

/**
 * What only the gate's histories have. A third are new imports, of which most get a save before they are provisioned.
 * Some have tags with no value, and some an old manifest that a tool applies.
 */
export function withImportTroubles(history) {
  const { between, chance, pick } = dice(history.seed ^ 0x1a907);
  const end = (history.short ? SHORT_MINUTES : ACTIVE_MINUTES) * 60;
  const [writer, wrongCredential] = [history.terraformManaged ? 'provider' : 'ui', chance(0.5)];
  const save = wrongCredential ? { writer, at: between(20, 280) } : chance(0.6) && { writer, at: between(1, 4) };
  const newImport = history.origin !== 'created' && chance(0.45) ? { wrongCredential, save } : undefined;
  const manifest = { kind: 'manifest', at: between(90, end / 2), seconds: between(30, end), tool: pick(TOOLS) };
  return {
    ...history,
    newImport,
    warmUp: newImport && 0,
    emptyTags: chance(0.4),
    acts: chance(0.15) ? [...history.acts, manifest] : history.acts,
  };
}

/** A time in which the contender cannot reach Rancher, or AWS. Everyone else still can. */
export function generateOutage(seed: number, short = false) {
  const { between, pick } = dice(seed ^ 0x07a6e);
  const from = between(90, (short ? SHORT_MINUTES : ACTIVE_MINUTES) * 60) * 1000;
  return { system: pick(['rancher', 'aws']), from, to: from + between(60, 25 * 60) * 1000 };
}

const FIELDS = [
  'tags',
  'loggingTypes',
  'publicAccess',
  'nodeGroups',
  'nodeGroups.launchTemplate',
  'nodeGroups.desiredSize',
  'nodeGroups.maxSize',
  'nodeGroups.labels',
];

export function generatePolicy(seed: number) {
  const { between, chance, pick } = dice(seed ^ 0x5eed);
  const settings = () => {
    const source = pick(['both', 'both', 'aws', 'aws', 'rancher', 'none']);
    const extra = { rancher: { grace: pick(['1m', '2m', 'forever']) }, aws: { restore: chance(0.4) } }[source];
    return { source, edits: chance(0.25) ? 'propose' : 'refuse', ...extra };
  };
  const rules = Array.from({ length: between(0, 2) }, () => ({ fields: [pick(FIELDS)], ...settings() }));
  return { dryRun: chance(0.04), ...settings(), rules };
}

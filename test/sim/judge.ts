/** Judges a run by what the model's EKS, Rancher and SNS received. It never asks the planner what happened. */
import { classify, destroyedEdits } from './classify.ts';
import { flatSpec, nameOf, valueIn } from './flat.ts';
import { saveOffSeconds } from './form-time.ts';
import { landingsOf } from './landings.ts';
import { editsOf } from './observe.ts';
import { brokenRules, LONG_UPDATE } from './rules.ts';
import { gives, isLossTold, isTraceless } from './told.ts';

/** How long each change stood against another value in the spec, until a write of ours ended that. */
function protectionTimes(changes, writes) {
  return changes.flatMap(({ name, to, at }) => {
    const safe = (config) => [undefined, to].includes(valueIn(flatSpec(config), name));
    const later = writes.filter((write) => write.at >= at);
    const cure = later.length > 0 && !safe(later[0].before) && later.find(({ after }) => safe(after));
    return cure?.writer === 'service' ? (cure.at - at) / 1000 : [];
  });
}

/** Losses that were told, even as doubts, although Rancher had undone nothing with that value. */
export function falseAlarms(alerts, undoings, { stamp }) {
  const happened = (finding, by) =>
    undoings.some(({ name, to, at }) => at <= by && gives(finding, 'rancher', name, to));
  const distinct = new Map<string, any>(alerts.map((one) => [one.alert.id, one]));
  return [...distinct.values()].flatMap(({ at, alert }) =>
    alert.findings
      .filter((finding) => (finding.cause === 'undone' || finding.outcome === 'lost') && !happened(finding, at))
      .map((finding) => `false alarm: Rancher had undone no change of ${nameOf(finding)} [an alert at ${stamp(at)}]`),
  );
}

const isStep = ({ undone }) => undone?.caller === 'autoscaler';

export function judge({ world, service, policy, quietSince, watcher }) {
  const { effects } = world;
  const facts = {
    effects,
    policy,
    initial: world.initial,
    edits: editsOf(world).filter(({ refused }) => !refused),
    writes: world.writes,
    patches: service?.patches ?? [],
    alerts: service?.alerts ?? [],
    setbacks: service?.setbacks ?? [],
    looks: service?.looks ?? [],
  };
  const changes = effects.filter(({ caller, fails }) => caller !== 'rancher' && !fails);
  const rulings = effects
    .filter(({ caller }) => caller === 'rancher')
    .map((effect) => ({ effect, ...classify(effect, facts) }));
  // An undoing that fails has lost nothing, and one that is tried again is still one.
  const once = (wanted) =>
    rulings.filter(
      (one, index) =>
        wanted(one) &&
        !rulings
          .slice(0, index)
          .some(
            (other) =>
              wanted(other) &&
              other.effect.name === one.effect.name &&
              other.effect.to === one.effect.to &&
              other.undone === one.undone,
          ),
    );
  const lost = once(
    ({ verdict, undone, effect }) => !effect.fails && (verdict === 'lost' || (verdict === 'harm' && undone)),
  );
  const overwritten = once(({ verdict, effect }) => !effect.fails && verdict === 'overwritten');
  // An undoing is told when it first begins, even if that attempt fails and a later one succeeds.
  const began = ({ effect, undone }) =>
    rulings.find((one) => one.effect.name === effect.name && one.effect.to === effect.to && one.undone === undone)
      .effect.at;
  const unreported = (ruling) => !isLossTold(ruling, began(ruling), facts);
  const describe = ({ effect }) => `${effect.name} at ${world.stamp(effect.at)}`;
  const harms = [
    ...once(({ verdict }) => verdict === 'harm').map((one) => `rule 1: our write made Rancher change ${describe(one)}`),
    ...destroyedEdits(facts).map(({ name, at }) => `our write destroyed the edit of ${name} at ${world.stamp(at)}`),
  ];
  const deletedByGuard = world.deletions
    .filter(({ afterDenial }) => afterDenial)
    .map(
      ({ name, version, at }) => `our guard made Rancher delete version ${version} of ${name} at ${world.stamp(at)}`,
    );
  const untold = [...lost, ...overwritten].filter(unreported);
  const silences = untold.filter((one) => !isTraceless(one, facts));
  // An edit that lands undoes something only if it replaces a change in AWS.
  const replacesChange = ({ name, at }) => changes.some((one) => one.name === name && one.at <= at);
  const undoings = rulings.filter(({ firstLanding, effect }) => !firstLanding || replacesChange(effect));
  const alarms = falseAlarms(
    facts.alerts,
    undoings.map(({ effect }) => effect),
    world,
  );
  const claims = watcher?.falseClaims(facts.alerts) ?? [];
  return {
    counts: {
      changes: changes.length,
      autoscaled: changes.filter(({ caller }) => caller === 'autoscaler').length,
      lostAutoscaled: lost.filter(isStep).length,
      overwrittenAutoscaled: overwritten.filter(isStep).length,
      lost: lost.length,
      undone: lost.length + overwritten.length,
      silent: lost.filter(unreported).length,
      harm: harms.length,
      falseAlarms: alarms.length,
      falseClaims: claims.length,
      raced: lost.filter(({ raced }) => raced).length,
      lostLong: lost.filter(({ undone }) => undone.ends - undone.at >= LONG_UPDATE).length,
      overwritten: overwritten.length,
      overwrittenByProvider: overwritten.filter(({ carrier }) => carrier === 'provider').length,
      overwrittenSilent: overwritten.filter(unreported).length,
      traceless: untold.length - silences.length,
      retried: once(({ verdict, retried }) => verdict === 'harm' && retried).length,
      saves: world.saves.length,
      savesRefused: world.saves.filter(({ refused }) => refused).length,
      ...saveOffSeconds(world),
      deletedVersions: world.deletions.length,
    },
    lost: [...lost.map(describe), ...overwritten.map((one) => `${describe(one)}, to a save`)],
    protection: protectionTimes(changes, facts.writes),
    landings: landingsOf(world, 'rancher'),
    silences: silences.map((one) => `rule 5: nothing told of the loss of ${describe(one)}`),
    violations: [
      ...harms,
      ...deletedByGuard,
      ...alarms,
      ...claims,
      ...(service?.table ? brokenRules({ service, world, policy, rulings, quietSince }) : []),
    ],
  };
}

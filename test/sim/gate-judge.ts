/** Judges a run behind the gate by what the model's EKS, Rancher and SNS received. It never asks the planner. */
import { sameData } from '../../lib/core/model/values.ts';
import { isProvisioned } from '../../lib/sandbox/import.ts';
import { ABSENT, groupOf, nameOf, settingsFor } from './flat.ts';
import { falseAlarms } from './judge.ts';
import { APPLICABLE, byLogType, landingsOf } from './landings.ts';
import { editsOf } from './observe.ts';
import { brokenAlertRules, brokenPatchRules, LONG_UPDATE } from './rules.ts';
import { PRESENT, standsFor, valueRows } from './shown.ts';

const MINUTE = 60_000;

const fieldOf = (name) => name.replace(/^loggingTypes\..*/, 'loggingTypes');

function isTold(alerts, name, since, counts = (_finding) => true) {
  const related = (finding) => nameOf(finding) === fieldOf(name) && counts(finding);
  return alerts.some(({ at, alert }) => at >= since && [...alert.findings, ...alert.cleared].some(related));
}

function firstValue({ initial }, name) {
  const type = /^loggingTypes\.(.*)/.exec(name)?.[1];
  return type ? String(initial.loggingTypes.split(',').includes(type)) : (initial[name] ?? ABSENT);
}

/** Whether a call of ours did what someone wanted, and whose change it replaced unseen, if anyone's. */
function ruleOn(effect, { effects, edits, alerts, policy }) {
  const { name, from, to, at } = effect;
  const earlier = effects.slice(0, effects.indexOf(effect)).filter((one) => one.name === name);
  const replaced = earlier.findLast((one) => !one.fails);
  const asks = (edit) =>
    edit.name === name &&
    edit.value === to &&
    edit.at <= at &&
    !edit.refused &&
    !earlier.some((one) => one.caller === 'drift-sync' && one.to === to && one.at >= edit.at);
  const asking = edits.filter(asks);
  const { source, grace } = settingsFor(policy, fieldOf(name));
  if (asking.some((edit) => edit.shown === from) && (source === 'both' || source === 'rancher')) return {};

  const change = earlier.find((one) => one.from === to && one.caller !== 'drift-sync');
  if (source === 'rancher' && change) {
    const early = grace === 'forever' || at - change.at < Number.parseInt(grace ?? '15') * MINUTE;
    if (early) return { harm: 'put back before its grace had ended' };
    return isTold(alerts, name, change.at) ? {} : { harm: 'put back unannounced' };
  }
  const retried = earlier.some((one) => one.fails && one.to === to);
  if (asking.length === 0) return { harm: 'changed, which nobody had asked for', retried };
  if (source === 'aws' || source === 'none') return { harm: `changed against source: ${source}` };
  return { undone: replaced, verdict: replaced?.at > asking.at(-1).at ? 'lost' : 'overwritten' };
}

/** A person reads the edit's value in the finding, and not as what AWS has. */
function namesValue(finding, { name, value }) {
  const type = /^loggingTypes\.(.*)/.exec(name)?.[1];
  const says = (text) => (type ? String(text.split(', ').includes(type)) === value : standsFor(text, name, value));
  return valueRows(finding).some(({ heading, text }) => !PRESENT[heading] && says(text));
}

/** What became of an edit. `failed` and `held` ones were told to a person. */
function fateOf(edit, { effects, alerts, world }) {
  const { name, value, at, refused } = edit;
  if (refused) return { fate: 'refused' };
  const mine = effects.filter((one) => one.name === name);
  if (mine.some((one) => one.to === value && one.at >= at && !one.fails)) return { fate: 'landed' };
  if ((mine.findLast((one) => one.at < at && !one.fails)?.to ?? firstValue(world, name)) === value)
    return { fate: 'landed' };
  // News that an edit was applied does not tell of one that was not.
  const asksOrDrops = ({ outcome, action }) => outcome === 'needs-person' || action === 'drop';
  const isThis = (finding) => asksOrDrops(finding) && namesValue(finding, edit);
  const aboutGroup = groupOf(name) && isTold(alerts, `${groupOf(name)}.exists`, at, asksOrDrops);
  if (!isTold(alerts, name, at, isThis) && !aboutGroup) return { fate: 'dropped' };
  return { fate: mine.some((one) => one.to === value && one.at >= at) ? 'failed' : 'held' };
}

function brokenRules(run) {
  const { world, service } = run;
  const mayTouch = ({ path, value }) =>
    path.startsWith('/spec/eksConfig/')
      ? value === null
      : /(~1(ke-last-refresh|form|settings|refuse-edits|accept-edits)|annotations)$/.test(path);
  // A save's entry is stored before the patch that takes it, which may follow a crash. A new stamp has none.
  const isFiled = ({ at, config }, times) => {
    const { writes } = world.rancher;
    const index = writes.findIndex((write) => write.at === at && write.after === config);
    const since = writes[index - 1]?.at ?? 0;
    return index < 0 || times.some((time) => time >= since - 1000 && time <= at);
  };
  const calls = world.eks.received.filter(({ caller }) => caller === 'drift-sync');
  // A repeated call has no effect, or is refused while the first runs.
  const repeats = calls.filter((call, index) => {
    const last = calls.slice(0, index).findLast(({ op, input }) => op === call.op && sameData(input, call.input));
    return last && !last.refused && (call.refused ? call.at < last.ends : sameData(call.before, call.after));
  });
  return [
    ...repeats.map(({ op, at }) => `rule 11: ${op} was sent again at ${world.stamp(at)}`),
    ...brokenPatchRules(run, mayTouch, isFiled),
    // The last stamp follows the refresher's last run, by up to a sweep.
    ...brokenAlertRules({ ...run, quietSince: run.quietSince && run.quietSince + 1.5 * MINUTE }),
    ...calls.filter(({ op }) => !/^(Update|Tag|Untag)/.test(op)).map(({ op }) => `we called ${op}`),
    ...calls
      .filter(({ op }) => op === 'UpdateNodegroupVersion' && run.may !== 'rolls')
      .map(() => 'we replaced nodes without leave'),
    ...calls
      .filter(({ op, input }) => op === 'UpdateNodegroupVersion' && !input.version)
      .map(() => 'rule 1: a roll of ours names no version, so EKS may upgrade the group'),
    ...(!isProvisioned(world.rancher.object) ? ['the import is stuck'] : []),
    // The model's HCL declares nothing.
    ...service.alerts
      .flatMap(({ alert }) => alert.findings)
      .filter(({ action, reason }) => action === 'propose' && /Terraform provider|could not compare/.test(reason))
      .map((finding) => `an ordinary apply or import opened an incident on ${nameOf(finding)}`),
    ...world.failedApplies
      .filter(({ why }) => why === 'save-waits' && !run.may && !JSON.stringify(run.policy).includes('propose'))
      .map(({ at }) => `an apply failed at ${world.stamp(at)}, though the waiting save can have no edit`),
    ...(service.record().summary?.gate === 'gated' ? [] : ['the cluster is not gated at the end']),
  ];
}

export function judgeGate(run) {
  const { world, service, policy, watcher } = run;
  const effects = byLogType(world.effects, ['from', 'to']);
  const edits = byLogType(editsOf(world), ['shown', 'value']).filter(({ ofNewGroup }) => !ofNewGroup);
  const facts = { effects, edits, alerts: service.alerts, policy, world };
  const describe = ({ name, at }) => `${name} at ${world.stamp(at)}`;

  const rulings = effects
    .filter(({ caller }) => caller === 'drift-sync')
    .map((effect) => ({ effect, ...ruleOn(effect, facts) }));
  const lost = rulings.filter(({ verdict }) => verdict === 'lost');
  const overwritten = [
    ...rulings.filter(({ verdict }) => verdict === 'overwritten'),
    // The operator must do nothing at all.
    ...effects.filter(({ caller }) => caller === 'rancher').map((effect) => ({ effect })),
  ];
  const unreported = ({ effect }) =>
    !isTold(service.alerts, effect.name, effect.at, (one) => one.outcome !== 'protected');
  const byProvider = ({ effect }) =>
    world.rancher.writes.findLast(({ at, writer }) => at <= effect.at && writer !== 'service')?.writer === 'provider';
  const alarms = falseAlarms(
    service.alerts,
    world.effects.filter(({ caller }) => caller === 'rancher'),
    world,
  );
  const harms = rulings.flatMap(({ effect, harm }) => (harm ? `rule 1: ${describe(effect)} was ${harm}` : []));

  const fates = edits.map((edit) => ({ edit, ...fateOf(edit, facts) }));
  const counted = fates.filter(({ edit }) => APPLICABLE.test(edit.name));
  const ended = (fate) => counted.filter((one) => one.fate === fate).length;
  const claims = watcher?.falseClaims(service.alerts) ?? [];
  const changes = world.effects.filter(({ caller, fails }) => !['rancher', 'drift-sync'].includes(caller) && !fails);
  return {
    counts: {
      changes: changes.length,
      autoscaled: changes.filter(({ caller }) => caller === 'autoscaler').length,
      lost: lost.length,
      lostAutoscaled: lost.filter(({ undone }) => undone.caller === 'autoscaler').length,
      lostLong: lost.filter(({ undone }) => undone.ends - undone.at >= LONG_UPDATE).length,
      raced: lost.length,
      silent: lost.filter(unreported).length,
      overwritten: overwritten.length,
      overwrittenByProvider: overwritten.filter(byProvider).length,
      overwrittenSilent: overwritten.filter(unreported).length,
      undone: lost.length + overwritten.length,
      harm: harms.length,
      retried: rulings.filter(({ retried }) => retried).length,
      falseAlarms: alarms.length,
      falseClaims: claims.length,
      deletedVersions: world.deletions.length,
      saves: world.saves.length,
      savesRefused: world.saves.filter(({ refused }) => refused).length,
      edits: counted.length,
      editsLanded: ended('landed'),
      editsHeld: ended('held') + ended('failed'),
      editsFailed: ended('failed'),
      editsRefused: ended('refused'),
      editsDropped: ended('dropped'),
      newImports: Number(!!run.history.newImport),
      importsStuck: Number(!isProvisioned(world.rancher.object)),
      applies: world.failedApplies.length + world.rancher.writes.filter(({ writer }) => writer === 'provider').length,
      appliesFailed: world.failedApplies.length,
    },
    lost: lost.map(({ effect }) => describe(effect)),
    protection: [],
    landings: landingsOf(world, 'drift-sync'),
    silences: fates.flatMap(({ edit, fate }) =>
      fate === 'dropped' ? `rule 5: the edit of ${describe(edit)} vanished` : [],
    ),
    violations: [
      ...harms,
      ...lost.map(({ effect }) => `our call undid a change of ${describe(effect)}`),
      ...overwritten.map(({ effect }) => `a save overwrote ${describe(effect)}`),
      ...alarms,
      ...claims,
      ...brokenRules(run),
    ],
  };
}

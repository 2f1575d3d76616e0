/** Judges a run by what the model's EKS, Rancher and SNS received. It never asks the planner. */
import { SECRET, USER_DATA } from './actors.ts';
import { ABSENT, differences, flatAws, flatSpec, nameOf, settingsFor, valueIn } from './flat.ts';

const MINUTE = 60_000;
/** The operator acts on a save within this, so nothing outside the request can come between. */
const SAME_REQUEST = 15_000;
const LONG_UPDATE = 2 * MINUTE;

/** Notes each effect of each call, while the template versions still exist and the operator's config is known. */
export function observe({ eks, sandbox, rancher }) {
  const effects = [];
  eks.listeners.push((call, phase) => {
    if (phase !== 'begun' || call.refused) return;
    const { at, ends, fails, caller } = call;
    for (const difference of differences(
      flatAws(call.before, sandbox.templates),
      flatAws(call.after, sandbox.templates),
    )) {
      effects.push({ ...difference, at, ends, fails, caller, acting: rancher.operator.acting });
    }
  });
  return effects;
}

/** Notes each launch template version that Rancher deletes in EC2, but for the unused ones of its own template. */
export function observeDeletions({ clock, eks, sandbox: { templates }, rancher }) {
  const deletions = [];
  rancher.operator.listeners.push(({ op, input: { LaunchTemplateId: id, Versions }, denied }) => {
    if (op !== 'DeleteLaunchTemplateVersions' || denied) return;
    const last = eks.received.findLast(({ caller }) => caller === 'rancher');
    const afterDenial = last?.at === clock.now() && !!last.refused?.startsWith('AccessDenied');
    for (const version of Versions.filter((one) => templates.describe(id, Number(one)))) {
      const inUse = [...eks.shown().nodegroups, ...eks.heading().nodegroups].some(
        ({ launchTemplate }) => launchTemplate?.id === id && launchTemplate.version === version,
      );
      if (inUse || !templates.isManaged(id))
        deletions.push({ at: clock.now(), name: templates.nameOf(id, version), version, afterDenial });
    }
  });
  return deletions;
}

/** What people meant: the differences between each form as opened and as saved. */
function editsOf({ saves }) {
  return saves.flatMap(({ opened, config, openedAt, at, upstream }) => {
    const [before, after] = [flatSpec(opened), flatSpec(config)];
    const names = Object.keys({ ...before, ...after }).filter(
      (name) => !name.endsWith('*') && before[name] !== after[name],
    );
    return names
      .map((name) => ({
        name,
        value: valueIn(after, name),
        at,
        openedAt,
        looksStale: flatSpec(upstream)[name] === after[name],
        ofNewGroup: !!groupOf(name) && !name.endsWith('.exists') && !before[`${groupOf(name)}.exists`],
      }))
      .filter(({ value }) => value !== undefined);
  });
}

const groupOf = (name) => /^nodeGroups\[.*?\]/.exec(name)?.[0];

function classify(effect, { effects, edits, writes, patches, policy }) {
  const { name, to, at, acting } = effect;
  const birth = effects.findLast((one) => one.name === `${groupOf(name)}.exists` && one.name !== name && one.at <= at);
  const born = birth?.at ?? 0;
  const recreated = birth?.caller === 'rancher';
  const earlier = effects.filter((one) => one.name === name && one.at >= born && one.at <= at && one !== effect);
  const change = earlier.findLast((one) => !one.fails);
  const undone = change && change.caller !== 'rancher' ? change : undefined;
  const edit = edits.findLast((one) => one.name === name && one.value === to && one.at <= at);
  const landedBefore = edit && earlier.some((one) => one.at >= edit.at && one.to === to && !one.fails);
  if (edit && !(landedBefore && undone)) return { verdict: 'asked' };
  // Rancher puts back the very change that it had just undone.
  if (
    !undone &&
    earlier.findLast((one) => one.caller !== 'rancher' && !one.fails)?.to === to &&
    at - change.at < 2 * MINUTE
  )
    return { verdict: 'asked' };
  const sizeEdit = edits.some(
    (one) => groupOf(one.name) === groupOf(name) && /m..Size$/.test(one.name) && one.at <= at,
  );

  // The write that gave the operator this value, and the write whose config it was acting on.
  const upTo = writes.slice(0, writes.findLastIndex(({ after }) => after === acting) + 1);
  const author = upTo.findLast(
    ({ before, after }) => valueIn(flatSpec(after), name) === to && valueIn(flatSpec(before), name) !== to,
  );
  const last = upTo.at(-1);
  const readBy = (write) => patches.find(({ config }) => config === write?.after)?.asOf;
  const { source, restore } = settingsFor(policy, name);
  if (earlier.some((one) => one.fails && one.to === to && one.caller !== 'rancher'))
    return { verdict: author?.writer === 'service' ? 'retried' : 'rancher' };
  // Rancher fills in a group that it has created again, from what the spec held before.
  if (recreated && author?.at < born && earlier.length === 0) return { verdict: 'rancher' };
  if (author?.writer === 'service') {
    const back = earlier.findLast((one) => one.from === to && one.at < author.at);
    const left = earlier.findLast((one) => one.at < readBy(author) && !(one.fails && one.ends < readBy(author)));
    // A pass's reads take a moment, so it may also have seen a change that came between its first read and its patch.
    const justSeen = earlier.some((one) => one.to === to && one.at >= readBy(author) && one.at <= author.at);
    if (!justSeen && (left ? left.to : (earlier[0] ?? effect).from) !== to) {
      if (source === 'rancher' && back && !name.endsWith('.exists')) return { verdict: 'rollback', undone, author };
      // Rancher has created the group again, and the policy asks for the value that its spec held for the old one.
      const heldBefore =
        upTo.some((one) => one.at < born && valueIn(flatSpec(one.after), name) === to) ||
        valueIn(flatSpec(writes[0].before), name) === to;
      if (source === 'rancher' && recreated && heldBefore) return { verdict: 'rollback', undone, author, birth };
      if (source === 'aws' && restore && back?.caller === 'rancher' && !name.endsWith('.exists'))
        return { verdict: 'asked' };
      if (name.endsWith('desiredSize') && sizeEdit) return { verdict: 'asked' };
      return { verdict: 'harm', undone };
    }
  }
  const bySave = (write) => write?.writer === 'ui' || write?.writer === 'provider';
  const carrier = [author, last].find(
    (write) => bySave(write) && at - write.at < SAME_REQUEST && (undone?.at ?? 0) <= write.at,
  );
  if (carrier && (undone || carrier.writer === 'provider'))
    return { verdict: 'overwritten', undone, carrier: carrier.writer };
  const ours = last?.writer === 'service';
  if (!undone)
    return author?.writer === 'provider' ? { verdict: 'overwritten', carrier: 'provider' } : { verdict: 'rancher' };
  const alreadyUndoing = earlier.some((one) => one.at > undone.at && one.to === to && one.at < readBy(last));
  if (ours && undone.at < readBy(last) && !alreadyUndoing) return { verdict: 'harm', undone };
  return { verdict: 'lost', undone, raced: ours, exposedAt: Math.max(undone.at, author?.at ?? 0) };
}

/** Edits that a contender's write took out of the spec before they landed, with no leave from the policy. */
function destroyedEdits({ effects, edits, writes, policy, alerts }) {
  return edits.filter((edit) => {
    const { name, value } = edit;
    const write = writes.find(({ at, after }) => at >= edit.at && valueIn(flatSpec(after), name) !== value);
    const mine = effects.filter((one) => one.name === name);
    if (edit.ofNewGroup || write?.writer !== 'service' || settingsFor(policy, name).source === 'aws') return false;
    // It had begun, or its group was gone.
    if (mine.some((one) => one.to === value && one.at >= edit.openedAt - 5 * MINUTE)) return false;
    const exists = `${groupOf(name)}.exists`;
    if (name !== exists && effects.some((one) => one.name === exists && one.to === ABSENT && one.at <= write.at))
      return false;
    // Where AWS changed the same thing, or the edit equals Rancher's outdated view of AWS, the design keeps what runs and asks a person.
    const contested = mine.some(
      (one) => one.caller !== 'rancher' && one.at <= write.at && one.ends > edit.at - 60 * MINUTE,
    );
    return !((contested || edit.looksStale) && isTold(alerts, name, edit.at));
  });
}

function isTold(alerts, name, since) {
  const related = (finding) => nameOf(finding) === name && finding.outcome !== 'protected';
  return alerts.some(({ at, alert }) => at >= since && alert.findings.some(related));
}

/** How long each change stood against another value in the spec, until a write of ours ended that. */
function protectionTimes(changes, writes) {
  return changes.flatMap(({ name, to, at }) => {
    const safe = (config) => [undefined, to].includes(valueIn(flatSpec(config), name));
    const later = writes.filter((write) => write.at >= at);
    const cure = later.length > 0 && !safe(later[0].before) && later.find(({ after }) => safe(after));
    return cure?.writer === 'service' ? (cure.at - at) / 1000 : [];
  });
}

function brokenRules({ service, world, policy, rulings, quietSince }) {
  const broken = [];
  const history = service.history();
  for (const { at, operations, failed } of service.patches) {
    const [guard, ...rest] = operations;
    if (guard.path !== '/metadata/resourceVersion') broken.push('rule 2: a patch has no resourceVersion guard');
    if (rest.some(({ path }) => !path.startsWith('/spec/eksConfig/') && !path.endsWith('ke-last-refresh')))
      broken.push('rule 2: a patch leaves spec.eksConfig');
    if (failed) broken.push('rule 3: a patch follows a failed read');
    if (policy.dryRun) broken.push('a patch was sent in a dry run');
    if (!history.some(({ time }) => Math.abs(Date.parse(time) - at) < 3000))
      broken.push(`rule 5: the patch at ${world.stamp(at)} has no history entry`);
  }
  const bodies = new Map();
  for (const { alert } of service.alerts) {
    const body = JSON.stringify(alert);
    if ((bodies.get(alert.id) ?? body) !== body) broken.push(`rule 5: two alerts share the id ${alert.id}`);
    bodies.set(alert.id, body);
  }
  const kept = [...bodies.values()]
    .flatMap((body) => JSON.parse(body).findings)
    .filter((one) => one.cause === 'changed-in-aws' && one.outcome === 'protected');
  for (const name of new Set(kept.map(nameOf))) {
    const causes = world.effects.filter((one) => one.name === name || one.name === `${groupOf(name)}.exists`);
    const allowed = causes.length + causes.filter((one) => one.fails).length;
    if (!name.endsWith('userData') && kept.filter((one) => nameOf(one) === name).length > allowed)
      broken.push(`rule 5: more alerts than changes of ${name}`);
  }
  // The refresher may take five minutes to adopt a change, and the all-clear follows that.
  const raised = service.alerts.filter(({ alert }) => alert.kind !== 'all-clear');
  if (quietSince && [...service.patches, ...raised].some(({ at }) => at > quietSince))
    broken.push('rule 6: a write or an alert after both sides came to rest');
  if (
    [...bodies.values(), ...service.table.rows().map((row) => row.body)].some(
      (body) => body.includes(SECRET) || body.includes(USER_DATA),
    )
  )
    broken.push('rule 8: user data was published or stored');

  for (const { verdict, effect, undone, author, exposedAt, birth } of rulings) {
    const { source, grace } = settingsFor(policy, effect.name);
    if (verdict === 'rollback') {
      const first =
        world.effects.find((one) => one.name === effect.name && one.from === effect.to && one.at < author.at) ?? birth;
      if (grace === 'forever' || author.at - first.at < Number.parseInt(grace ?? '15') * MINUTE)
        broken.push(`${effect.name} was rolled back before its grace ended`);
      if (
        !isTold(
          service.alerts.filter(({ at }) => at <= effect.at + 10 * MINUTE),
          effect.name,
          first.at,
        )
      )
        broken.push(`the rollback of ${effect.name} was not announced`);
    }
    // A crash costs a queue's visibility time-out. Only an outage, or a run of faults, excuses a loss.
    const troubles = undone ? service.setbacks.filter((at) => at > undone.at - MINUTE && at < effect.at) : [];
    const heldUp = troubles.length >= 4;
    if (verdict === 'lost' && source !== 'none' && !policy.dryRun && !heldUp && effect.at - exposedAt > LONG_UPDATE) {
      broken.push(`${effect.name} was lost although there were two minutes to protect it`);
    }
  }
  return broken;
}

/** Losses that were told although Rancher never changed the part. */
function falseAlarms({ alerts, effects }) {
  const undoings = effects.filter(({ caller }) => caller === 'rancher');
  const isReal = (finding) =>
    undoings.some(
      ({ name }) =>
        name === nameOf(finding) || (finding.field.endsWith('userData') && groupOf(name) === groupOf(nameOf(finding))),
    );
  const distinct = [...new Map(alerts.map(({ alert }) => [alert.id, alert])).values()];
  return distinct
    .flatMap(({ findings }: any) => findings)
    .filter((finding) => finding.outcome === 'lost' && !isReal(finding));
}

export function judge({ world, service, policy, quietSince }) {
  const { effects } = world;
  const facts = {
    effects,
    policy,
    edits: editsOf(world),
    writes: world.rancher.writes,
    patches: service?.patches ?? [],
    alerts: service?.alerts ?? [],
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
  const unreported = (ruling) => !isTold(facts.alerts, ruling.effect.name, began(ruling) - 1000);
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
  const silences = [...lost, ...overwritten].filter(unreported);
  return {
    counts: {
      changes: changes.length,
      autoscaled: changes.filter(({ caller }) => caller === 'autoscaler').length,
      lostAutoscaled: lost.filter(({ undone }) => undone.caller === 'autoscaler').length,
      lost: lost.length,
      silent: lost.filter(unreported).length,
      harm: harms.length,
      falseAlarms: falseAlarms(facts).length,
      raced: lost.filter(({ raced }) => raced).length,
      lostLong: lost.filter(({ undone }) => undone.ends - undone.at >= LONG_UPDATE).length,
      overwritten: overwritten.length,
      overwrittenByProvider: overwritten.filter(({ carrier }) => carrier === 'provider').length,
      overwrittenSilent: overwritten.filter(unreported).length,
      retried: once(({ verdict }) => verdict === 'retried').length,
      deletedVersions: world.deletions.length,
    },
    lost: lost.map(describe),
    protection: protectionTimes(changes, facts.writes),
    silences: silences.map((one) => `rule 5: nothing told of the loss of ${describe(one)}`),
    violations: [
      ...harms,
      ...deletedByGuard,
      ...(service?.table ? brokenRules({ service, world, policy, rulings, quietSince }) : []),
    ],
  };
}

/** The rules that always hold, and the promises of the policy. */
import { SECRET, USER_DATA } from './actors.ts';
import { groupOf, nameOf, settingsFor } from './flat.ts';
import { wrongNewsOfEdits } from './landed.ts';
import { isTold } from './told.ts';

const MINUTE = 60_000;
export const LONG_UPDATE = 2 * MINUTE;

/** It changes the spec, or a suspended value. */
const writesSpec = (patch, { writes }) => writes.some(({ at, writer }) => at === patch.at && writer === 'service');

/** `mayTouch` says which operations a patch may have, and `isFiled` whether the history accounts for it. */
export function brokenPatchRules({ service, world, policy }, mayTouch, isFiled) {
  const broken = [];
  const times = service.history().map(({ time }) => Date.parse(time));
  for (const patch of service.patches) {
    const { at, operations, failed } = patch;
    const [guard, ...rest] = operations;
    if (guard.path !== '/metadata/resourceVersion') broken.push('rule 2: a patch has no resourceVersion guard');
    if (!rest.every(mayTouch)) broken.push('rule 2: a patch leaves spec.eksConfig');
    if (failed) broken.push('rule 3: a patch follows a failed read');
    if (policy.dryRun) broken.push('a patch was sent in a dry run');
    if (!isFiled(patch, times)) broken.push(`rule 5: the patch at ${world.stamp(at)} has no history entry`);
  }
  return broken;
}

export function brokenAlertRules({ service, world, quietSince }) {
  const broken = [];
  const bodies = new Map();
  for (const { alert } of service.alerts) {
    const body = JSON.stringify(alert);
    if ((bodies.get(alert.id) ?? body) !== body) broken.push(`rule 5: two alerts share the id ${alert.id}`);
    bodies.set(alert.id, body);
  }
  const findings = [...bodies.values()].flatMap((body) => JSON.parse(body).findings);
  broken.push(...wrongNewsOfEdits(findings, world));
  const kept = findings.filter((one) => one.cause === 'changed-in-aws' && one.outcome === 'protected');
  for (const name of new Set(kept.map(nameOf))) {
    const causes = world.effects.filter((one) => one.name === name || one.name === `${groupOf(name)}.exists`);
    const allowed = causes.length + causes.filter((one) => one.fails).length;
    if (kept.filter((one) => nameOf(one) === name).length > allowed)
      broken.push(`rule 5: more alerts than changes of ${name}`);
  }
  // The refresher may take five minutes to adopt a change, and the all-clear follows that.
  const raised = service.alerts.filter(({ alert }) => alert.kind !== 'all-clear');
  // The last stamp follows the refresher's last run, by up to a sweep.
  const isLate = (one) => one.at > quietSince + (one.operations && !writesSpec(one, world) ? 1.5 * MINUTE : 0);
  if (quietSince && [...service.patches, ...raised].some(isLate))
    broken.push('rule 6: a write or an alert after both sides came to rest');
  if (
    [...bodies.values(), ...service.table.rows().map((row) => row.body)].some(
      (body) => body.includes(SECRET) || body.includes(USER_DATA),
    )
  )
    broken.push('rule 8: user data was published or stored');
  return broken;
}

export function brokenRules(run) {
  const { service, world, policy, rulings } = run;
  const mayTouch = ({ path }) => path.startsWith('/spec/eksConfig/') || /~1(settings|suspended|method)$/.test(path);
  const isFiled = (patch, times) => !writesSpec(patch, world) || times.some((time) => Math.abs(time - patch.at) < 3000);
  const broken = [...brokenPatchRules(run, mayTouch, isFiled), ...brokenAlertRules(run)];
  for (const { verdict, effect, undone, author, exposedAt, birth } of rulings) {
    const { source, grace } = settingsFor(policy, effect.name);
    if (verdict === 'rollback') {
      const first =
        world.effects.find((one) => one.name === effect.name && one.from === effect.to && one.at < author.at) ?? birth;
      if (grace === 'forever' || author.at - first.at < Number.parseInt(grace ?? '15') * MINUTE)
        broken.push(`${effect.name} was rolled back before its grace ended`);
      if (!isTold(service, { name: effect.name, value: effect.to, since: first.at, last: effect.at }))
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

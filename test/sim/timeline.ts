/** A run as a readable timeline. */
import { ABSENT, flatSpec, nameOf } from './flat.ts';

function specChange({ before, after, stored }) {
  const suspended = Object.keys(after).filter((key) => after[key] != null && stored[key] == null);
  return valueChanges(before, after) + (suspended.length > 0 ? ` (suspended: ${suspended.join(', ')})` : '');
}

function valueChanges(before, after) {
  const [old, next] = [flatSpec(before), flatSpec(after)];
  const differs = (name) => (old[name] ?? ABSENT) !== (next[name] ?? ABSENT) && !name.endsWith('resourceTags.*');
  const names = Object.keys({ ...old, ...next }).filter(differs);
  return (
    names.map((name) => `${name} ${old[name] ?? '-'} -> ${next[name] ?? '-'}`).join('; ') ||
    '(nothing that the judge reads)'
  );
}

function alertLine({ kind, title, findings }) {
  const found = findings.map(
    (one) =>
      `${nameOf(one)} ${one.cause}/${one.action}/${one.outcome} aws=${JSON.stringify(one.aws)} rancher=${JSON.stringify(one.rancher)}`,
  );
  return `${kind}: ${found.join('; ') || title}`;
}

export function timeline({ history, world, service, policy, faults, steps, violations, silences, lost }) {
  const { acts: _, ...setting } = history;
  const callLine = (call) => {
    const effects = world.effects.filter(({ at, caller }) => at === call.at && caller === call.caller);
    const what = call.refused ?? effects.map(({ name, from, to }) => `${name} ${from} -> ${to}`).join('; ');
    const end = call.ends > call.at ? ` (${call.fails ? 'fails' : 'ends'} at ${world.stamp(call.ends)})` : '';
    return [call.at, `EKS <- ${call.caller}`, `${call.op}: ${what}${end}`];
  };
  const lines = [
    ...world.eks.received.map(callLine),
    ...world.writes.map((write) => [write.at, `spec <- ${write.writer}`, specChange(write)]),
    ...(service?.history?.() ?? []).map((entry) => [
      Date.parse(entry.time) + 999,
      'history',
      `${nameOf(entry)} ${entry.cause}/${entry.action}: ${entry.withheld ?? entry.reason}`,
    ]),
    ...steps.map(({ at, text }) => [at, 'Rancher', text]),
    ...(service?.alerts ?? []).map(({ at, alert }) => [at, 'alert', alertLine(alert)]),
    ...(service?.setbacks ?? [])
      .filter((at, n, all) => at - (all[n - 1] ?? 0) > 12_000)
      .map((at) => [at, 'faults begin', '']),
  ];
  return [
    JSON.stringify({ ...setting, policy, outage: faults.outage }),
    ...lines.sort((a, b) => a[0] - b[0]).map(([at, who, what]) => `${world.stamp(at)}  ${who.padEnd(18)} ${what}`),
    ...lost.map((line) => `LOST  ${line}`),
    ...[...violations, ...silences].map((line) => `BROKEN  ${line}`),
  ].join('\n');
}

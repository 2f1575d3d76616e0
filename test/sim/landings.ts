/** How long an edit in Rancher's form takes to reach EKS, with the gate or without it. */
import { editsOf } from './observe.ts';

/** The parts for which EKS has a call that neither creates nor deletes anything. */
export const APPLICABLE =
  /^(kubernetesVersion$|tags\.|loggingTypes\.|(public|private)Access)|\]\.(launchTemplate$|version$|(min|max|desired)Size$|labels\.|tags\.)/;

/** Each log type is a switch of its own. `keys` name the item's values before and after. */
export function byLogType(items, [before, after]) {
  return items.flatMap((item) => {
    if (item.name !== 'loggingTypes') return item;
    const [old, next] = [before, after].map((key) => item[key].split(',').filter(Boolean));
    return [...old, ...next]
      .filter((type) => old.includes(type) !== next.includes(type))
      .map((type) => ({
        ...item,
        name: `loggingTypes.${type}`,
        [before]: String(old.includes(type)),
        [after]: String(next.includes(type)),
      }));
  });
}

/**
 * For each edit that a call of `caller` put into AWS: the seconds from its save until EKS `accepted` the call, and until
 * the update had `ended`. For `busy` of the first, some other update of the cluster was running.
 */
export function landingsOf(world, caller) {
  const effects = byLogType(world.effects, ['from', 'to']);
  const busySeconds = (from, to) => {
    let [sum, until] = [0, from];
    for (const { at, ends } of world.eks.received) {
      sum += Math.max(0, Math.min(ends, to) - Math.max(at, until));
      until = Math.max(until, ends);
    }
    return sum / 1000;
  };
  return byLogType(editsOf(world), ['shown', 'value']).flatMap(({ name, value, at, refused, ofNewGroup }) => {
    const call = effects.find((one) => one.name === name && one.to === value && one.at >= at && !one.fails);
    if (refused || ofNewGroup || !APPLICABLE.test(name) || call?.caller !== caller) return [];
    return {
      name,
      at,
      accepted: (call.at - at) / 1000,
      ended: (call.ends - at) / 1000,
      busy: busySeconds(at, call.at),
    };
  });
}

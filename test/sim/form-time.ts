/** For how long a contender disables Save in Rancher's form, hides its cluster options, or has every save refused. */

/** The form demands these of each group. */
const NEEDED = ['minSize', 'maxSize', 'desiredSize', 'version', 'launchTemplate'];
/** After a group's update the parked operator polls once more, and an apply's next step may follow. */
const AFTER_UPDATE = 60_000;
/** A minute until the next look, and one for the step that may follow. */
const AFTER_STEP = 130_000;

const nullsIn = ({ nodeGroups }) =>
  (nodeGroups ?? []).flatMap((group) =>
    NEEDED.filter((key) => group[key] == null && !(key === 'launchTemplate' && group.diskSize)).map(
      (key) => `${group.nodegroupName} ${key}`,
    ),
  );

function disabledSpans(writes, end) {
  let ours = [];
  return writes.flatMap(({ at, writer, before, after }, index) => {
    const had = nullsIn(before);
    ours = nullsIn(after).filter((one) => ours.includes(one) || (writer === 'service' && !had.includes(one)));
    return ours.length > 0 ? [[at, writes[index + 1]?.at ?? end]] : [];
  });
}

/** `saveOffAtRest` is the part that lies outside the updates of groups and the moments after an autoscaler's steps. */
export function saveOffSeconds({ writes, held, eks, clock }) {
  const busy = eks.received.flatMap(({ at, ends, caller, input }) => {
    if (caller === 'autoscaler') return [[at, at + AFTER_STEP]];
    return input.nodegroupName && ends > at ? [[at, ends + AFTER_UPDATE]] : [];
  });
  const seconds = new Set<number>();
  for (const [from, to] of [...disabledSpans(writes, clock.now()), ...held])
    for (let at = from; at < Math.min(to, clock.now()); at += 1000) seconds.add(Math.floor(at / 1000) * 1000);
  const atRest = [...seconds].filter((at) => !busy.some(([begun, ended]) => at + 1000 > begun && at <= ended));
  return { saveOff: seconds.size, saveOffAtRest: atRest.length };
}

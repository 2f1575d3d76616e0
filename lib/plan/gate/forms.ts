/**
 * Tracks the values that an open form in Rancher's UI may hold. A form is filled from `upstreamSpec`, or from a save
 * that waits. Whenever either changes, the Cluster gets a new form version, and the replaced values are kept.
 */
import { fieldId, type FieldRef } from '../../core/model/fields.ts';
import type { EarlierValue, Forms } from '../../core/model/gate-memory.ts';
import { IDENTITY_KEYS } from '../../core/model/gate.ts';
import { TIMES } from '../../core/model/memory.ts';
import { partsOf, valueLines } from '../../core/model/parts.ts';
import type { EksConfig, RancherCluster } from '../../core/model/types.ts';
import { digest, read, same, sideOf, withoutUserData, type Value, type Side } from '../../core/model/values.ts';
import { lastWithin } from '../../core/util/json-size.ts';

/** If a refresh is this late, we may have missed one before it. */
const REFRESH_SLACK = TIMES.refresh / 2;
export const LONGEST_REFRESH_GAP = TIMES.refresh + REFRESH_SLACK;
/** We forget what a form showed once it has been open for longer, or across more changes. */
const FORM_SECONDS = 24 * 3600;
const MAX_EARLIER = 300;
const MAX_EARLIER_BYTES = 200_000;

const secondsOf = (now: number): number => Math.floor(now / 1000);

function withNewVersion(forms: Forms, replaced: Omit<EarlierValue, 'before'>[], now: number): Forms {
  const formVersion = Math.max(forms.formVersion + 1, secondsOf(now));
  const keyOf = (one: Omit<EarlierValue, 'before'>): string => `${fieldId(one)} ${JSON.stringify(one.value)}`;
  const again = new Set(replaced.map(keyOf));
  const all = [
    ...forms.earlier.filter((one) => !again.has(keyOf(one))),
    ...replaced.map((one) => ({ ...one, before: formVersion })),
  ];
  const recent = all.filter(({ before }) => formVersion - before < FORM_SECONDS);
  const earlier = lastWithin(recent.slice(-MAX_EARLIER), MAX_EARLIER_BYTES);
  const forgotten = all[all.length - earlier.length - 1];
  return { ...forms, formVersion, earlier, completeFrom: Math.max(forms.completeFrom, forgotten?.before ?? 0) };
}

/** The values of `config` that `other` does not have. */
function valuesOnlyIn(config: EksConfig, other: EksConfig): Omit<EarlierValue, 'before'>[] {
  const [own, others] = [sideOf(config), sideOf(other)];
  return partsOf(own, others)
    .filter((ref) => hasOwner(own, ref) && !same(read(own, ref), read(others, ref)))
    .map((ref) => ({ ...ref, value: read(own, ref) }));
}

export type RefreshClock = Pick<Forms, 'refreshedAt' | 'nextRefreshBy'>;

export function refreshClock(refreshedAt: number): RefreshClock {
  return { refreshedAt, nextRefreshBy: refreshedAt + LONGEST_REFRESH_GAP };
}

/** The last refresh that we have stored is one of these, and we have not asked for another. */
export function isWithin(
  { refreshedAt = 0, nextRefreshBy }: RefreshClock,
  span: { from: number; until: number },
): boolean {
  return span.from <= refreshedAt && refreshedAt <= span.until && nextRefreshBy === refreshedAt + LONGEST_REFRESH_GAP;
}

export function withView(known: Forms | undefined, { upstream, refreshedAt }: RancherCluster, now: number): Forms {
  const view = asSent(upstream);
  const clock = { ...refreshClock(refreshedAt ?? now), refreshedAt };
  if (!known) return { formVersion: secondsOf(now), view, earlier: [], completeFrom: secondsOf(now), ...clock };
  const refreshed = refreshedAt !== undefined && refreshedAt !== known.refreshedAt;
  // Restoring Rancher from a backup moves the time back.
  const missed = refreshed && (refreshedAt > known.nextRefreshBy || refreshedAt < (known.refreshedAt ?? 0));
  const replaced = valuesOnlyIn(known.view, view);
  const refreshPending = refreshedAt === known.refreshedAt ? known.refreshPending : undefined;
  const forms = { ...known, view, refreshPending, ...(refreshed && clock) };
  if (replaced.length === 0 && !missed) return forms;
  const next = withNewVersion(forms, replaced, now);
  return missed ? { ...next, completeFrom: next.formVersion } : next;
}

/** The next refresh is due at once. */
export function withRefreshAsked(forms: Forms, state: string | undefined, now: number): Forms {
  return { ...forms, refreshAskedFor: state, refreshPending: true, nextRefreshBy: now + REFRESH_SLACK };
}

/** Stays the same when one of Rancher's controllers writes the save back in another spelling. */
export function digestOfSave(save: EksConfig, formVersion: string | undefined): string {
  const side = sideOf(save);
  return digest(JSON.stringify([formVersion, valueLines(side, partsOf(side))]));
}

/** A form that was opened while the save waited has its values. */
export function withSave(forms: Forms, save: EksConfig, taken: string, now: number): Forms {
  const view = sideOf(forms.view);
  const own = valuesOnlyIn(save, forms.view).filter((one) => one.value !== undefined && hasOwner(view, one));
  return { ...withNewVersion(forms, own, now), taken };
}

/** The form version as a number, if we know every value that such a form may hold. */
export function knownFormVersion({ formVersion, completeFrom }: Forms, text: string | undefined): number | undefined {
  const number = /^\d{1,12}$/.test(text ?? '') ? Number(text) : Number.NaN;
  return number >= completeFrom && number <= formVersion ? number : undefined;
}

/** The values that a form of this version may have shown for a field, the latest first. */
export function shownWith({ view, earlier }: Forms, formVersion = 0): (ref: FieldRef) => (Value | undefined)[] {
  const latest = sideOf(view);
  const byId = new Map<string, (Value | undefined)[]>();
  for (const one of earlier)
    if (formVersion < one.before) byId.set(fieldId(one), [one.value, ...(byId.get(fieldId(one)) ?? [])]);
  return (ref) => [...(hasOwner(latest, ref) ? [read(latest, ref)] : []), ...(byId.get(fieldId(ref)) ?? [])];
}

function trimmed(_key: string, value: unknown): unknown {
  return typeof value === 'string' ? value.trim() : value;
}

/** The settings, with strings trimmed as Rancher trims them, and user data as a digest. */
export function asSent(config: EksConfig | undefined): EksConfig {
  const settings = Object.entries(config ?? {}).filter(([key]) => !IDENTITY_KEYS.includes(key));
  return withoutUserData(JSON.parse(JSON.stringify(Object.fromEntries(settings), trimmed)) as EksConfig);
}

/** Equal except for leading and trailing spaces, which a form trims. */
export function alike(a: Value | undefined, b: Value | undefined): boolean {
  return typeof a === 'string' && typeof b === 'string' ? a.trim() === b.trim() : same(a, b);
}

export function existenceOf({ nodeGroup }: FieldRef): FieldRef {
  return { field: 'nodeGroups.exists', nodeGroup };
}

/** False for a field inside a group that this side lacks. */
export function hasOwner(side: Side, { field, nodeGroup }: FieldRef): boolean {
  return nodeGroup === undefined || field === 'nodeGroups.exists' || !!side.groups?.has(nodeGroup);
}

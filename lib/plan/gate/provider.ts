/**
 * The rancher2 Terraform provider sends a whole config with each update: what its HCL declares, defaults for the rest,
 * and old values from its state. We cannot see the HCL, so a value counts as declared only if nothing else explains it.
 */
import { fieldId, topLevelOf, type FieldRef } from '../../core/model/fields.ts';
import type { Cleared } from '../../core/model/gate-memory.ts';
import { onlyIn } from '../../core/model/harm-words.ts';
import { partsOf } from '../../core/model/parts.ts';
import type { EksConfig, GroupConfig } from '../../core/model/types.ts';
import { digest, minorOf, rawValue, read, sideOf, type Side, type Value } from '../../core/model/values.ts';
import { groupedBy } from '../../core/util/grouped-by.ts';
import { hasDefaultSizes, PROVIDER_GROUP_DEFAULTS } from '../attribute/clues.ts';

/** The limit for each key. It is enough for a hundred node groups. */
const MAX_CLEARED = 1500;

/**
 * For an import, the provider leaves the endpoint's flags null, which the form never does. manifests/gate.yaml has the
 * same test.
 */
export function isProviderShaped(config: EksConfig): boolean {
  const { publicAccess, privateAccess, tags, loggingTypes, publicAccessSources } = config;
  return (
    (publicAccess ?? privateAccess) == null && [tags, loggingTypes, publicAccessSources].every((one) => one != null)
  );
}

/** Terraform's state has no place for such a value. */
function isEmpty(side: Side, ref: FieldRef): boolean {
  const raw = rawValue(side, ref);
  const value = read(side, ref);
  return value == null || value === false || (Array.isArray(raw) && raw.length === 0);
}

function digestOf(side: Side, ref: FieldRef): string {
  return digest(JSON.stringify([fieldId(ref), read(side, ref)])).slice(-8);
}

export function withCleared(cleared: Cleared, config: EksConfig): Cleared {
  const side = sideOf(config);
  const filled = partsOf(side).filter((ref) => !isEmpty(side, ref));
  const merged = [...groupedBy(filled, ({ field }) => topLevelOf(field))].map(([key, refs]): [string, string[]] => {
    const digests = refs.slice(-MAX_CLEARED).map((ref) => digestOf(side, ref));
    const again = new Set(digests);
    return [key, [...(cleared[key] ?? []).filter((one) => !again.has(one)), ...digests].slice(-MAX_CLEARED)];
  });
  return { ...cleared, ...Object.fromEntries(merged) };
}

/** With `ignore_changes` the state is sent, which has 0 or "" where the HCL would have a value or the default. */
export function isFromState({ diskSize, instanceType, requestSpotInstances }: GroupConfig): boolean {
  return diskSize === 0 || (instanceType === '' && !requestSpotInstances);
}

/** Gives the value that the HCL declares for a field, or undefined. A removal never counts as declared. */
export function declaredIn(saved: Side, view: Side, cleared: Cleared): (ref: FieldRef) => Value | undefined {
  const fromState = saved.config.nodeGroups?.some(isFromState);
  const known = new Set(Object.values(cleared).flat());
  return (ref) => {
    const value = read(saved, ref) ?? null;
    const group = saved.groups?.get(ref.nodeGroup ?? '');
    if (fromState || isEmpty(saved, ref) || known.has(digestOf(saved, ref))) return undefined;
    // The state keeps ranges that the HCL does not name, and may have them from long before the gate.
    if (ref.field === 'publicAccessSources' && cleared.publicAccessSources) return undefined;
    // Each group is sent the control plane's version.
    if (group && (hasDefaultSizes(group) || ref.field === 'nodeGroups.version')) return undefined;
    if (value === PROVIDER_GROUP_DEFAULTS[ref.field]) return undefined;
    const inAws = read(view, ref);
    if (ref.field === 'kubernetesVersion') return minorOf(value) < minorOf(inAws) ? undefined : value;
    if (ref.field !== 'loggingTypes' || !Array.isArray(inAws)) return value;
    const added = onlyIn(value, inAws);
    return added.length > 0 ? [...inAws, ...added].sort() : undefined;
  };
}

/** Reads the saves that wait for us: the one in the Cluster, and any that were set aside. */
import { fieldId, type FieldRef } from '../../core/model/fields.ts';
import type { Cleared, Edit, Forms } from '../../core/model/gate-memory.ts';
import { ENFORCED_KEYS, hasSettings, REFUSE_ANNOTATION } from '../../core/model/gate.ts';
import { isRancher, otherWriters } from '../../core/model/managed-fields.ts';
import type { EksConfig, RancherCluster } from '../../core/model/types.ts';
import { jsonBytes } from '../../core/util/json-size.ts';
import type { GateInput } from './context.ts';
import { digestOfSave, withSave, withView, asSent } from './forms.ts';
import { isProviderShaped, withCleared } from './provider.ts';
import {
  editsOfFixedSettings,
  DOUBTS,
  isFormShaped,
  OPEN_EDITS,
  readProviderSave,
  readSave,
  savedParts,
  type Save,
} from './save.ts';

export interface Taken {
  /** What forms may hold once the saves are taken. */
  forms: Forms;
  cleared: Cleared;
  /** Empty if nothing waits, or its edits are stored already. */
  saves: Save[];
  parts: FieldRef[];
}

/** If the Cluster has a form version but we have no record of what was cleared, Rancher's view is the best guess. */
export function clearedSoFar({ cluster, gate }: Pick<GateInput, 'cluster' | 'gate'>): Cleared {
  return gate?.cleared ?? (cluster.formVersion === undefined ? {} : withCleared({}, asSent(cluster.upstream)));
}

/**
 * kubectl and GitOps agents keep the current form version, so only `managedFields` tells them from a form. If that was
 * erased, we rely on the manifest to refuse their edits.
 */
function isWrittenByRancher({ config, managedFields, annotations }: RancherCluster): boolean {
  const writers = ENFORCED_KEYS.filter((key) => config[key as keyof EksConfig] != null).flatMap((key) =>
    otherWriters(managedFields, key),
  );
  return writers.length > 0 ? writers.every(isRancher) : annotations?.[REFUSE_ANNOTATION] !== undefined;
}

/** Unless it is a whole form, only its declared values count: a form with no view of AWS sends `nodeGroups: []`. */
export function readSetAside(save: EksConfig, forms: Forms, cleared: Cleared, now: number): Save {
  return save.publicAccess == null
    ? readProviderSave(save, forms, cleared, now, DOUBTS.setAside)
    : { ...readSave(save, undefined, forms, now, DOUBTS.setAside), fixed: editsOfFixedSettings(save, forms.view) };
}

function readWaiting(sent: EksConfig, forms: Forms, cleared: Cleared, { cluster, gate, now }: GateInput): Save {
  if (isProviderShaped(sent)) return readProviderSave(sent, forms, cleared, now, DOUBTS.provider);
  const isForm = isWrittenByRancher(cluster) && isFormShaped(sent, forms.view);
  // The refresher copies some of these from the waiting save into its view, so the view before it counts.
  const shown = { ...forms.view, ...gate?.forms?.view, nodeGroups: forms.view.nodeGroups };
  return {
    ...readSave(sent, cluster.formVersion, forms, now, isForm ? undefined : DOUBTS.tool),
    fixed: editsOfFixedSettings(
      { ...sent, serviceRole: cluster.config.serviceRole },
      { ...shown, serviceRole: cluster.applied?.serviceRole ?? cluster.upstream?.serviceRole },
    ),
  };
}

/** Refuses each save that would leave too much open. It is refused whole, as its edits may depend on each other. */
function withinLimit(saves: Save[], before: Edit[]): Save[] {
  let open = before;
  return saves.map((save) => {
    if (save.edits.length === 0) return save;
    const replaced = new Set(save.edits.map(fieldId));
    const after = [...open.filter((edit) => edit.sent ?? !replaced.has(fieldId(edit))), ...save.edits];
    if (after.length > OPEN_EDITS.count || jsonBytes(after) > OPEN_EDITS.megabytes * 1e6)
      return { edits: [], carried: [], fixed: save.fixed, refused: save.edits };
    open = after;
    return save;
  });
}

export function takeSaves(input: GateInput): Taken {
  const { cluster, gate, now } = input;
  const [viewed, cleared] = [withView(gate?.forms, cluster, now), clearedSoFar(input)];
  const setAside = gate?.setAside ?? [];
  const sent = asSent(cluster.config);
  const taken = hasSettings(sent) ? digestOfSave(sent, cluster.formVersion) : undefined;
  const waiting = taken === undefined || taken === viewed.taken ? [] : [sent];
  const configs = [...setAside, ...waiting];
  const read = [
    ...setAside.map((save) => readSetAside(save, viewed, cleared, now)),
    ...waiting.map((save) => readWaiting(save, viewed, cleared, input)),
  ];
  const saves = withinLimit(read, gate?.edits ?? []);
  return {
    forms: taken && waiting.length > 0 ? withSave(viewed, sent, taken, now) : { ...viewed, taken },
    cleared: configs.reduce(withCleared, cleared),
    saves,
    parts: configs.flatMap((config, index) => (saves[index]?.refused ? [] : savedParts(config, viewed))),
  };
}

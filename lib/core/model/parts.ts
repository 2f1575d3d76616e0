/** Lists what is compared in a config. A *part* is a field, of one node group, and one key if it is a map. */
import { CLUSTER_FIELDS, fieldRef, FIELDS, GROUP_FIELDS, fieldId, type Field, type FieldRef } from './fields.ts';
import { rawValue, read, type Side } from './values.ts';

export function distinctParts(refs: FieldRef[]): FieldRef[] {
  return [...new Map(refs.map((ref) => [fieldId(ref), fieldRef(ref)])).values()];
}

/** Every part that one of the sides has. */
export function partsOf(...sides: Side[]): FieldRef[] {
  const withKeys = (field: Field, nodeGroup?: string): FieldRef[] =>
    FIELDS[field].kind === 'map'
      ? [...new Set(sides.flatMap((side) => Object.keys(rawValue(side, { field, nodeGroup }) ?? {})))].map((key) => ({
          field,
          nodeGroup,
          key,
        }))
      : [{ field, nodeGroup, key: undefined }];
  const names = new Set(sides.flatMap(({ groups }) => [...(groups?.keys() ?? [])]));
  return [
    ...CLUSTER_FIELDS.flatMap((field) => withKeys(field)),
    ...[...names].flatMap((name) =>
      ['nodeGroups.exists' as const, ...GROUP_FIELDS].flatMap((one) => withKeys(one, name)),
    ),
  ];
}

/** These fields with their values, in a fixed order, so that equal settings give equal digests. */
export function valueLines(side: Side, refs: FieldRef[]): string[] {
  return refs.map((ref) => `${fieldId(ref)} ${JSON.stringify(read(side, ref))}`).sort();
}

/** Separates the edits in a save from the values that its form only carried along. */
import { ENDPOINT_FIELDS, FIELDS, type FieldRef } from '../../core/model/fields.ts';
import type { Cleared, Edit, Forms } from '../../core/model/gate-memory.ts';
import { distinctParts, partsOf } from '../../core/model/parts.ts';
import type { EksConfig, Tags } from '../../core/model/types.ts';
import {
  isEmptyHolder,
  rawValue,
  read,
  same,
  sideOf,
  sameData,
  type Side,
  type Value,
} from '../../core/model/values.ts';
import { clip } from '../../core/util/text.ts';
import { knownFormVersion, shownWith, existenceOf, hasOwner } from './forms.ts';
import { declaredIn } from './provider.ts';

const CONFLICT = 'AWS, or another save, changed the value while the form was open';

/** The most edits that a save may leave open in one cluster. It bounds the record, and the time of a reconcile. */
export const OPEN_EDITS = { count: 5000, megabytes: 2 };

/** Why all edits of a save need approval. */
export const DOUBTS = {
  provider: 'it came from the rancher2 Terraform provider',
  tool: "Rancher's form is not on record as the writer, and a tool such as kubectl or a GitOps agent may send old values",
  setAside: 'it was saved while we could not compare the cluster with AWS',
  formVersion: 'we cannot tell what the form showed when it was opened, so this may be an old value',
  empties: 'the save empties a setting',
};

/** A saved value that the form may have been opened with, or may have changed by itself. */
export interface Carried extends FieldRef {
  value: Value;
  /** The form can only have shown this value, so it is no edit. */
  certain: boolean;
  quirk?: Quirk;
}

export interface Save {
  edits: Edit[];
  carried: Carried[];
  /** What the rancher2 provider sent, though its HCL does not ask for it. */
  unasked?: (FieldRef & { value: Value })[];
  /** Edits of settings that cannot be changed, in words. */
  fixed?: string[];
  /** Its edits, if there was no room for them. `edits` is then empty. */
  refused?: Edit[];
}

type Shown = ReturnType<typeof shownWith>;

/** Rancher's form sends these whenever its view has them. */
const ALWAYS_SENT = ['kubernetesVersion', 'publicAccess', 'privateAccess', 'nodeGroups'] as const;

export function isFormShaped(save: EksConfig, view: EksConfig): boolean {
  return ALWAYS_SENT.every((key) => save[key] != null || view[key] == null || isEmptyHolder(view[key]));
}

/** The fields that the save sets, except those that Rancher ignores. */
export function savedParts(save: EksConfig, { view, earlier }: Forms): FieldRef[] {
  const [saved, viewed] = [sideOf(save), sideOf(view)];
  // The form fills these in from a user's template unasked, and Rancher would not apply them.
  const onUsersTemplate = ({ field, nodeGroup = '' }: FieldRef): boolean =>
    !!FIELDS[field].inTemplate && [saved, viewed].some(({ groups }) => groups?.get(nodeGroup)?.launchTemplate);
  return distinctParts([...partsOf(saved, viewed), ...earlier]).filter(
    (ref) => read(saved, ref) !== undefined && !onUsersTemplate(ref),
  );
}

/** Starts from the latest view, and switches each log type whose saved state no view had. */
function editedLogs(saved: string[], shown: string[][]): string[] {
  const [latest = []] = shown;
  const isOn = (type: string): boolean =>
    shown.some((types) => types.includes(type) === saved.includes(type)) ? latest.includes(type) : saved.includes(type);
  return [...new Set([...saved, ...latest])].filter(isOn).sort();
}

function newGroupDetails({ nodeGroup = '' }: FieldRef, saved: Side): string[] | undefined {
  const group = saved.groups?.get(nodeGroup);
  if (!group) return undefined;
  const { minSize, maxSize, desiredSize, instanceType, launchTemplate } = group;
  const template = launchTemplate && `version ${launchTemplate.version} of ${launchTemplate.id}`;
  const settings = Object.entries({ minSize, maxSize, desiredSize, instanceType, launchTemplate: template });
  const given = settings.filter(([, value]) => value != null && value !== '');
  return given.length > 0 ? [`The new group has ${given.map(([name, value]) => `${name} ${value}`).join(', ')}.`] : [];
}

function editOf(ref: FieldRef, saved: Side, shown: Shown, now: number): Edit | undefined {
  const value = read(saved, ref) ?? null;
  const values = shown(ref);
  const from = values[0] ?? null;
  const edit = { ...ref, value, from, since: now, origin: 'save' } as const;
  if (ref.field === 'loggingTypes' && values.every(Array.isArray)) {
    const types = editedLogs(value as string[], values as string[][]);
    return same(types, from) ? undefined : { ...edit, value: types };
  }
  if (values.some((one) => same(one, value))) return undefined;
  if (ref.field === 'nodeGroups.exists') return { ...edit, details: newGroupDetails(ref, saved) };
  const unit = FIELDS[ref.field].endpoint ? ENDPOINT_FIELDS.map((field) => ({ field })) : [ref];
  const basis = ref.nodeGroup === undefined ? unit : [existenceOf(ref), ref];
  const isSteady = (one: FieldRef): boolean =>
    shown(one).every((each, _, [first]) => each !== undefined && same(each, first));
  if (values.length === 0 || !basis.every(isSteady)) return { ...edit, approvalReason: CONFLICT };
  const others = unit.filter(({ field }) => field !== ref.field);
  return {
    ...edit,
    beside: others.length > 0 ? others.map((one) => ({ ...one, value: shown(one)[0] ?? null })) : undefined,
  };
}

function empties(edit: Edit, saved: Side): boolean {
  return isEmptyHolder(edit.field === 'nodeGroups.exists' ? saved.config.nodeGroups : rawValue(saved, edit));
}

/** With `doubt`, every edit needs approval. */
export function readSave(
  sent: EksConfig,
  formVersionText: string | undefined,
  forms: Forms,
  now: number,
  doubt?: string,
): Save {
  const view = sideOf(forms.view);
  const save = withUntrimmedKeys(sent, view);
  const saved = sideOf(save);
  const formVersion = knownFormVersion(forms, formVersionText);
  const shown = shownWith(forms, formVersion);
  // The fields of a new group belong to the edit that creates it.
  const isInNewGroup = (ref: FieldRef): boolean => !hasOwner(view, ref) && shown(ref).length === 0;
  const edits: Edit[] = [];
  const carried: Carried[] = [];
  for (const ref of savedParts(save, forms).filter((one) => !isInNewGroup(one))) {
    const [value = null, values] = [read(saved, ref), shown(ref)];
    const edit = editOf(ref, saved, shown, now);
    const quirk = edit && quirkOf(ref, saved, view, values);
    const steady = values.every((one) => same(one, values[0]));
    if (edit && !quirk) edits.push(edit);
    if (!edit || quirk || (!steady && ref.field === 'loggingTypes'))
      carried.push({ ...ref, value, quirk, certain: steady && formVersion !== undefined && !quirk });
  }
  const approvalReason =
    doubt ??
    (formVersion === undefined ? DOUBTS.formVersion : edits.some((edit) => empties(edit, saved)) && DOUBTS.empties);
  return { edits: approvalReason ? edits.map((edit) => ({ ...edit, approvalReason })) : edits, carried };
}

/** The values that the HCL declares become proposals, with the given reason. */
export function readProviderSave(
  save: EksConfig,
  forms: Forms,
  cleared: Cleared,
  now: number,
  approvalReason: string,
): Save {
  const [saved, view] = [sideOf(save), sideOf(forms.view)];
  const [declared, shown] = [declaredIn(saved, view, cleared), shownWith(forms)];
  const edits: Edit[] = [];
  const unasked: Save['unasked'] = [];
  for (const ref of savedParts(save, forms)) {
    const [sent = null, from = null] = [read(saved, ref), read(view, ref)];
    if (!hasOwner(view, ref) || same(sent, from)) continue;
    // The provider may have read it from a save that we never saw.
    const value = shown(ref).some((one) => same(one, sent)) ? undefined : declared(ref);
    const details = ref.field === 'nodeGroups.exists' ? newGroupDetails(ref, saved) : undefined;
    if (value === undefined) unasked.push({ ...ref, value: sent });
    else edits.push({ ...ref, value, from, since: now, origin: 'save', approvalReason, details });
  }
  return { edits, carried: [], unasked, fixed: editsOfFixedSettings(save, forms.view, true) };
}

const MAPS = ['tags', 'labels', 'resourceTags'] as const;
const GROUP_DEFAULTS: Value[] = [null, 20, 't3.medium'];

type Holder = Partial<Record<(typeof MAPS)[number], Tags | null>>;

function withKeysOf<One extends Holder>(shown: Holder | undefined, saved: One): One {
  const respelled = MAPS.flatMap((name) => {
    const [before, after] = [shown?.[name], saved[name]];
    if (!before || !after) return [];
    const padded = Object.keys(before).filter((key) => !Object.hasOwn(before, key.trim()));
    const spelling = new Map(padded.map((key) => [key.trim(), key]));
    const entries = Object.entries(after).map(([key, value]) => [spelling.get(key) ?? key, value]);
    return [[name, Object.fromEntries(entries)]];
  });
  return { ...saved, ...(Object.fromEntries(respelled) as Holder) };
}

/** Editing a map trims its keys. This gives them their spaces back. */
function withUntrimmedKeys(save: EksConfig, view: Side): EksConfig {
  const nodeGroups = save.nodeGroups?.map((group) => withKeysOf(view.groups?.get(group.nodegroupName), group));
  return { ...withKeysOf(view.config, save), nodeGroups };
}

export type Quirk = 'empty-entry' | 'unlisted-key' | 'deleted-neighbour';

/**
 * The quirk of the form that can explain this value, if any. `shown` are the values that it may have been opened with.
 */
function quirkOf(ref: FieldRef, saved: Side, view: Side, shown: (Value | undefined)[]): Quirk | undefined {
  const value = read(saved, ref) ?? null;
  const { kind, inTemplate } = FIELDS[ref.field];
  if (kind === 'map' && value === null && shown.includes('')) return 'empty-entry';
  if (ref.field === 'nodeGroups.ec2SshKey' && value === null) return 'unlisted-key';
  if (!inTemplate || !GROUP_DEFAULTS.includes(value)) return undefined;
  return [...(view.groups?.keys() ?? [])].some((name) => !saved.groups?.has(name)) ? 'deleted-neighbour' : undefined;
}

const FIXED_IN_CLUSTER = ['secretsEncryption', 'kmsKey', 'ipFamily', 'subnets', 'securityGroups', 'serviceRole'];
/**
 * Rancher sends these only when it creates a group. `arm` is left out, as the form derives it from the instance type.
 */
export const FIXED_IN_GROUP = ['subnets', 'nodeRole', 'requestSpotInstances', 'spotInstanceTypes', 'gpu'];

/** An empty value stands for a missing one, and a list has no order. */
function normal(value: unknown): unknown {
  return (Array.isArray(value) ? (value as string[]).toSorted().join(', ') : value) || undefined;
}

function edited(path: string, keys: string[], saved: object, shown: object, filled: boolean): string[] {
  return keys.flatMap((key) => {
    const [after, before] = [saved, shown].map((holder) => (holder as Record<string, unknown>)[key]);
    if ((filled ? normal(after) : after) == null || sameData(normal(after), normal(before))) return [];
    return clip(`${path}${key}: ${JSON.stringify(after)}`, 300);
  });
}

/**
 * Edits of settings that Rancher sends only at creation, and so never applies. `shown` is the config that the form was
 * filled from. With `filled`, an empty value is no edit.
 */
export function editsOfFixedSettings(save: EksConfig, shown: EksConfig, filled = false): string[] {
  const { groups } = sideOf(shown);
  return [
    ...edited('', FIXED_IN_CLUSTER, save, shown, filled),
    ...(save.nodeGroups ?? []).flatMap((group) => {
      const before = groups?.get(group.nodegroupName);
      return before ? edited(`nodeGroups[${group.nodegroupName}].`, FIXED_IN_GROUP, group, before, filled) : [];
    }),
  ];
}

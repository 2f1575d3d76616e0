/** What the resources of the AWS provider change, in the fields that Rancher knows. */
import { EBS_ADDON } from '../../core/model/aws-view.ts';
import { FIELD_NAMES, FIELDS, type Field } from '../../core/model/fields.ts';
import { OPEN_IPV4, OPEN_IPV6 } from '../../core/model/types.ts';
import { same, type Value } from '../../core/model/values.ts';
import { groupedBy } from '../../core/util/grouped-by.ts';
import {
  at,
  child,
  isSensitive,
  isUnknown,
  itemsOf,
  keysOf,
  setOf,
  textOf,
  unmarked,
  type Attribute,
} from './attribute.ts';
import type { FieldChange } from './change.ts';
import type { PlanResource } from './plan-file.ts';

interface FieldValue {
  value: Value;
  unknown: boolean;
  sensitive: boolean;
}

/** Each field's path in its resource. */
const PATHS = new Map(FIELD_NAMES.map((field) => [field, FIELDS[field].terraform.split('.').slice(1)]));
const FIELDS_BY_TYPE = groupedBy(FIELD_NAMES, (field) => /^(\w+)\./.exec(FIELDS[field].terraform)?.[1]);

function attributeOf(side: Attribute, field: Field): Attribute {
  if (field !== 'nodeGroups.resourceTags') return at(side, ...(PATHS.get(field) ?? []));
  const all = at(side, 'tag_specifications');
  const ofInstances = itemsOf(all).find((one) => at(one, 'resource_type').value === 'instance');
  return at(ofInstances ?? child(all, -1), 'tags');
}

function readTemplate(block: Attribute): FieldValue {
  const [id, version] = [at(block, 'id'), at(block, 'version')];
  const text = textOf(version);
  return {
    value: text === undefined ? null : `${textOf(id) ?? ''}:${text}`,
    // EKS turns $Latest and $Default into a number.
    unknown: isUnknown(id) || isUnknown(version) || !!text?.startsWith('$'),
    sensitive: isSensitive(id) || isSensitive(version),
  };
}

/** EKS treats an empty list of CIDR ranges as open to every address. */
function readSet(attribute: Attribute, field: Field): string[] {
  const members = setOf(attribute);
  const isOpen = members.length === 0 || same(members, [OPEN_IPV4, OPEN_IPV6]);
  return FIELDS[field].emptyIsOpen && isOpen ? [OPEN_IPV4] : members;
}

function readField(side: Attribute, field: Field): FieldValue {
  const { kind, inTemplate } = FIELDS[field];
  const attribute = attributeOf(side, field);
  if (kind === 'template') return readTemplate(attribute);
  const { value } = attribute;
  const isSet = typeof value === 'boolean' || (typeof value === 'number' && !(inTemplate && value === 0));
  return {
    value: kind === 'set' ? readSet(attribute, field) : isSet ? value : (textOf(attribute) ?? null),
    unknown: isUnknown(attribute),
    sensitive: isSensitive(attribute),
  };
}

/** `tags_all` adds the provider's default tags. It lacks the sensitive marks of `tags`, and one unknown tag makes it all unknown. */
function mapsOf(side: Attribute, field: Field): { own: Attribute; all: Attribute } {
  const own = attributeOf(side, field);
  const all = at(side, 'tags_all');
  const isTags = field === 'tags' || field === 'nodeGroups.tags';
  return { own, all: isTags && all.value != null ? all : own };
}

function readEntry(side: Attribute, field: Field, key: string): FieldValue {
  const { own, all } = mapsOf(side, field);
  const entry = child(all, key);
  return {
    value: typeof entry.value === 'string' ? entry.value : null,
    unknown: isUnknown(entry),
    sensitive: isSensitive(entry) || isSensitive(child(own, key)),
  };
}

function changeOf(resource: PlanResource, field: Field, key?: string): FieldChange[] {
  const read = (side: Attribute): FieldValue =>
    key === undefined ? readField(side, field) : readEntry(side, field, key);
  const [before, after, stored] = [
    read(resource.before),
    read(resource.after),
    resource.stored && read(resource.stored),
  ];
  if ((!after.unknown || before.unknown) && same(before.value, after.value)) return [];
  const drifted = stored && !same(stored.value, before.value);
  return [
    {
      address: resource.address,
      field,
      key,
      from: before.value,
      to: after.unknown ? null : after.value,
      unknown: after.unknown,
      sensitive: { value: before.sensitive || after.sensitive || stored?.sensitive },
      stored: drifted ? stored.value : undefined,
    },
  ];
}

function mapChanges(resource: PlanResource, field: Field): FieldChange[] {
  const { address } = resource;
  const [before, after] = [mapsOf(resource.before, field), mapsOf(resource.after, field)];
  const whole: FieldChange = { address, field, from: null, to: null, unknown: true };
  if (after.all.unknown === true) return [whole];
  const defaultsUnknown = field.endsWith('tags') && at(resource.after, 'tags_all').unknown === true;
  const keys = new Set([...keysOf(defaultsUnknown ? before.own : before.all), ...keysOf(after.all)]);
  const hidden = [before, after].some(({ own, all }) => own.sensitive === true || all.sensitive === true);
  const isOwn = (key = ''): boolean => [before, after].some(({ own }) => child(own, key).value != null);
  const changes = [...keys]
    .flatMap((key) => changeOf(resource, field, key))
    .map((change) => ({
      ...change,
      isDefaultTag: !isOwn(change.key),
      sensitive: { ...change.sensitive, key: hidden },
    }));
  return defaultsUnknown && changes.length === 0 ? [whole] : changes;
}

/** Empty unless the resource exists both before and after. */
export function fieldChanges(resource: PlanResource): FieldChange[] {
  const { type, actions, before, after } = resource;
  if (actions.length === 0 || before.value == null || after.value == null) return [];
  return (FIELDS_BY_TYPE.get(type) ?? []).flatMap((field) =>
    FIELDS[field].kind === 'map' ? mapChanges(resource, field) : changeOf(resource, field),
  );
}

type Name = Pick<FieldChange, 'nodeGroup' | 'unnamed'> & { hidden: boolean };

export function groupName(side: Attribute): Name {
  const [name, prefix] = [at(side, 'node_group_name'), at(side, 'node_group_name_prefix')];
  const hidden = isSensitive(name) || isSensitive(prefix);
  return { nodeGroup: textOf(name) ?? textOf(prefix) ?? '', unnamed: textOf(name) === undefined, hidden };
}

export function inGroup(change: FieldChange, { hidden, ...name }: Name): FieldChange {
  return { ...change, ...name, sensitive: { ...change.sensitive, nodeGroup: hidden } };
}

/** Every value that one side of a resource has, as a change from nothing. */
export function valuesOf(resource: PlanResource, side: Attribute): FieldChange[] {
  const values = fieldChanges({
    ...resource,
    actions: ['create'],
    before: unmarked({}),
    after: side,
    stored: undefined,
  });
  if (resource.type !== 'aws_eks_node_group') return values;
  const name = groupName(side);
  return values.map((one) => inGroup(one, name));
}

function presenceChanges({ address, actions }: PlanResource, field: Field): FieldChange[] {
  return actions
    .filter((action) => action !== 'update')
    .map((action) => ({ address, field, from: action === 'delete', to: action === 'create' }));
}

export function groupChanges(resource: PlanResource): FieldChange[] {
  const [before, after] = [groupName(resource.before), groupName(resource.after)];
  const presence = presenceChanges(resource, 'nodeGroups.exists').map((one) => inGroup(one, one.to ? after : before));
  const fields = fieldChanges(resource).map((one) => inGroup(one, before));
  if (presence.length < 2) return [...presence, ...fields];
  // A new group's unknown values are EKS's defaults, and so no change. EKS has no default for its launch template.
  const isChange = ({ unknown, field }: FieldChange): boolean => !unknown || field === 'nodeGroups.launchTemplate';
  const replacement = !after.unnamed && after.nodeGroup === before.nodeGroup ? 'same-name' : 'renamed';
  return [...presence, ...fields.filter(isChange)].map((one) => ({ ...one, replacement }));
}

function addonChanges(resource: PlanResource): FieldChange[] {
  const isDriver = (side: Attribute): boolean => at(side, 'addon_name').value === EBS_ADDON;
  const [from, to] = [isDriver(resource.before), isDriver(resource.after)];
  const changes = from !== to && resource.actions.length > 0;
  return changes ? [{ address: resource.address, field: 'ebsCSIDriver', from, to }] : [];
}

/** For a cluster, a node group or an add-on. */
export function awsChanges(resource: PlanResource): FieldChange[] {
  if (resource.type === 'aws_eks_node_group') return groupChanges(resource);
  return resource.type === 'aws_eks_addon' ? addonChanges(resource) : fieldChanges(resource);
}

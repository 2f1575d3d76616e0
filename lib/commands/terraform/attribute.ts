/** A plan gives each side of a resource as three trees of one shape: its values, and which are unknown or sensitive. */

export interface Attribute {
  value: unknown;
  unknown: unknown;
  sensitive: unknown;
}

function isTree(tree: unknown): tree is Record<string | number, unknown> {
  return typeof tree === 'object' && tree !== null;
}

export function unmarked(value: unknown): Attribute {
  return { value, unknown: false, sensitive: false };
}

/** The entries of a map or a list. Empty for anything else. */
export function membersOf(tree: unknown): [string, unknown][] {
  return isTree(tree) ? Object.entries(tree) : [];
}

/** As `membersOf`, without the keys. It does not copy a list. */
export function valuesIn(tree: unknown): unknown[] {
  return Array.isArray(tree) ? tree : isTree(tree) ? Object.values(tree) : [];
}

export function branch(tree: unknown, key: string | number): unknown {
  return isTree(tree) && Object.hasOwn(tree, key) ? tree[key] : undefined;
}

/** A mark on a block or a map holds for all that is in it. */
export function child({ value, unknown, sensitive }: Attribute, key: string | number): Attribute {
  return {
    value: branch(value, key),
    unknown: unknown === true || branch(unknown, key),
    sensitive: sensitive === true || branch(sensitive, key),
  };
}

/** A plan stores a block as a list. This follows its first item. */
export function at(attribute: Attribute, ...path: string[]): Attribute {
  return path.reduce((outer, name) => child(Array.isArray(outer.value) ? child(outer, 0) : outer, name), attribute);
}

export function itemsOf(list: Attribute): Attribute[] {
  return Array.isArray(list.value) ? list.value.map((_, index) => child(list, index)) : [];
}

/** An unknown entry is missing from the values. */
export function keysOf({ value, unknown }: Attribute): string[] {
  const known = isTree(value) ? Object.keys(value) : [];
  return isTree(unknown) ? [...new Set([...known, ...Object.keys(unknown)])] : known;
}

function isMarked(mark: unknown): boolean {
  return mark === true || (isTree(mark) && Object.values(mark).includes(true));
}

/** It is unknown, or one of its members is. */
export function isUnknown({ unknown }: Attribute): boolean {
  return isMarked(unknown);
}

export function isSensitive({ sensitive }: Attribute): boolean {
  return isMarked(sensitive);
}

/** Undefined for the empty text too, which is how providers store "not set". */
export function textOf({ value }: Attribute): string | undefined {
  return typeof value === 'string' && value !== '' ? value : undefined;
}

export function numberOf({ value }: Attribute): number | undefined {
  return typeof value === 'number' ? value : undefined;
}

export function setOf(list: Attribute): string[] {
  return [...new Set(itemsOf(list).flatMap((item) => textOf(item) ?? []))].sort();
}

export function mapOf({ value }: Attribute): Record<string, string> {
  return Object.fromEntries(
    membersOf(value).filter((entry): entry is [string, string] => typeof entry[1] === 'string'),
  );
}

export function jsonBytes(value: object): number {
  return Buffer.byteLength(JSON.stringify(value));
}

/** The last items that fit into so many bytes of JSON. */
export function lastWithin<Item extends object>(items: Item[], bytes: number): Item[] {
  let room = bytes;
  return items.slice(items.findLastIndex((item) => (room -= jsonBytes(item)) < 0) + 1);
}

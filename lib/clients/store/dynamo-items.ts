/** How a row is laid out in DynamoDB: as one item, or as several if it is too large for one. */
import { brotliCompressSync, brotliDecompressSync, constants, gunzipSync, gzipSync } from 'node:zlib';
import type { AttributeValue } from '@aws-sdk/client-dynamodb';
import { RecordTooLargeError } from '../../core/util/errors.ts';
import type { Row } from './table.ts';

export type Item = Record<string, AttributeValue>;

/** Reads are billed by the 4 KB, so larger bodies are stored compressed. */
const PLAIN_LIMIT = 3000;
/** An item holds 400 KB, and a transaction 4 MB. */
const ITEM_BYTES = 400_000;
const MAX_ITEMS = 10;

/** A large record repeats each long value megabytes apart, which gzip's window of 32 KB cannot see. */
function compressed(body: Buffer): { bytes: Buffer; isLarge: boolean } {
  if (body.length <= ITEM_BYTES) return { bytes: gzipSync(body), isLarge: false };
  const params = {
    [constants.BROTLI_PARAM_QUALITY]: 4,
    [constants.BROTLI_PARAM_LGWIN]: constants.BROTLI_MAX_WINDOW_BITS,
    [constants.BROTLI_PARAM_SIZE_HINT]: body.length,
  };
  return { bytes: brotliCompressSync(body, { params }), isLarge: true };
}

/** The key of a further item of a row. It is in a partition of its own, so that a query finds each row once. */
function keyOfPart({ pk, sk }: Item, part: number): Item {
  return { pk: { S: `${pk?.S}#parts` }, sk: { S: `${sk?.S}#${part}` } };
}

/** The first has the row's key. For a large body it also has `parts`, the number of items. */
export function toItems({ pk, sk, format, revision, body, expires }: Row): [Item, ...Item[]] {
  const first: Item = {
    pk: { S: pk },
    sk: { S: sk },
    format: { N: String(format) },
    revision: { N: String(revision) },
    ...(expires !== undefined && { expires: { N: String(expires) } }),
  };
  if (body.length <= PLAIN_LIMIT) return [{ ...first, body: { S: body } }];
  const { bytes, isLarge } = compressed(Buffer.from(body));
  if (!isLarge) return [{ ...first, body: { B: bytes } }];
  const parts = Math.ceil(bytes.length / ITEM_BYTES);
  if (parts > MAX_ITEMS) {
    const message = `The record ${pk}/${sk} was not written, as it has over ${(MAX_ITEMS * ITEM_BYTES) / 1e6} MB when compressed.`;
    throw new RecordTooLargeError(message);
  }
  const slice = (part: number): AttributeValue => ({ B: bytes.subarray(part * ITEM_BYTES, (part + 1) * ITEM_BYTES) });
  const rest = Array.from({ length: parts - 1 }, (_, n) => ({
    ...first,
    ...keyOfPart(first, n + 1),
    body: slice(n + 1),
  }));
  return [{ ...first, parts: { N: String(parts) }, body: slice(0) }, ...rest];
}

/** The keys of the further items that belong to this one. */
export function keysOfParts(first: Item): Item[] {
  const parts = Math.min(Number(first.parts?.N ?? 1), MAX_ITEMS);
  return Array.from({ length: parts - 1 }, (_, n) => keyOfPart(first, n + 1));
}

/** Bytes that cannot be unpacked are passed on, so that the store finds this one row damaged. */
function unpacked(first: Item, rest: Item[]): string {
  const bytes = Buffer.concat([first, ...rest].flatMap(({ body }) => body?.B ?? []));
  try {
    return (first.parts ? brotliDecompressSync(bytes) : gunzipSync(bytes)).toString();
  } catch {
    return bytes.toString();
  }
}

export function toRow(first: Item, rest: Item[]): Row {
  const { pk, sk, format, revision, body, expires } = first;
  return {
    pk: pk?.S ?? '',
    sk: sk?.S ?? '',
    format: Number(format?.N),
    revision: Number(revision?.N),
    body: body?.B ? unpacked(first, rest) : (body?.S ?? ''),
    expires: expires && Number(expires.N),
  };
}

/** Opens a row's body: refuses a newer format, migrates an older one, and checks the result. */
import { z } from 'zod';
import { digest, receipt } from '../../core/records/delivery-rows.ts';
import {
  FORMAT,
  budgetSchema,
  clusterRecordSchema,
  fleetRecordSchema,
  heartbeatSchema,
  historyRowSchema,
  linkSchema,
  listDigestSchema,
} from '../../core/records/records.ts';
import { DamagedRecordError, messageOf, UsageError } from '../../core/util/errors.ts';
import { clip, firstLines, plain } from '../../core/util/text.ts';
import { migrateCluster, migrateEntry, migrateFleet } from './migrate.ts';
import type { Row } from './table.ts';

const MAX_CAUSES = 3;

/** Names keys and types but no value, which could be a secret. */
function causeOf(error: unknown): string {
  if (error instanceof SyntaxError) return 'its body is not JSON';
  if (!(error instanceof z.ZodError)) return messageOf(error);
  const causes = error.issues.map(({ path, message }) => `${z.core.toDotPath(path) || 'its body'}: ${message}`);
  return firstLines(causes, MAX_CAUSES)
    .map((cause) => plain(clip(cause, 300)))
    .join('; ');
}

export class RowKind<T> {
  readonly #schema: z.ZodType<T>;
  readonly #migrate: (old: unknown, format: number) => unknown;
  /** The last body that passed in the present format. A row is mostly read again unchanged. */
  #lastValid: string | undefined;

  constructor(schema: z.ZodType<T>, migrate: (old: unknown, format: number) => unknown = (old) => old) {
    this.#schema = schema;
    this.#migrate = migrate;
  }

  /** Returns the input and not zod's copy, so that unknown keys survive. */
  #checked(body: unknown): T {
    this.#schema.parse(body);
    return body as T;
  }

  open(row: Row): T {
    const { pk, sk, format, revision } = row;
    if (format > FORMAT)
      throw new UsageError(`The record ${pk}/${sk} has format ${format}; this release reads ${FORMAT}. Upgrade.`);
    if (![1, 2, FORMAT].includes(format)) throw new DamagedRecordError(row, 'it has no known format');
    if (!Number.isInteger(revision)) throw new DamagedRecordError(row, 'it has no revision');
    try {
      const body: unknown = JSON.parse(row.body);
      if (format < FORMAT) return this.#checked(this.#migrate(body, format));
      if (row.body !== this.#lastValid) this.#checked(body);
      this.#lastValid = row.body;
      return body as T;
    } catch (error) {
      throw new DamagedRecordError(row, causeOf(error));
    }
  }

  /**
   * A body that could not be opened again is refused: it would stop every later reconcile until a person removed it.
   * `unchecked` is the value without the keys that are known to be valid.
   */
  bodyOf(name: string, value: T, unchecked = value): string {
    const body = JSON.stringify(value);
    try {
      // JSON drops a map's undefined entries, so the text may be valid where the value is not.
      if (!z.validate(this.#schema, unchecked)) this.#checked(JSON.parse(body));
    } catch (error) {
      throw new TypeError(`The record ${name} was not written, as it is not valid: ${causeOf(error)}.`);
    }
    this.#lastValid = body;
    return body;
  }
}

export const KINDS = {
  cluster: new RowKind(clusterRecordSchema, migrateCluster),
  clusterName: new RowKind(
    clusterRecordSchema.pick({ id: true, sequence: true, identity: true, goneAt: true }),
    migrateCluster,
  ),
  fleet: new RowKind(fleetRecordSchema, migrateFleet),
  entry: new RowKind(historyRowSchema, migrateEntry),
  heartbeat: new RowKind(heartbeatSchema),
  signOfLife: new RowKind(z.object({ at: z.number() })),
  marks: new RowKind(z.record(z.string(), listDigestSchema)),
  budget: new RowKind(budgetSchema),
  link: new RowKind(linkSchema),
  receipt: new RowKind(receipt),
  digest: new RowKind(digest),
};

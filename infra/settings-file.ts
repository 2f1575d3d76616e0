/** Reads a user's own file of context keys, in YAML or JSON. */
import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { TextError } from '../lib/core/util/decode.ts';
import { readTypedDocuments, type Tree } from '../lib/core/util/documents.ts';
import { UsageError } from '../lib/core/util/errors.ts';
import { readInputFile } from '../lib/core/util/read-file.ts';
import { plain } from '../lib/core/util/text.ts';

/** Git ignores this file, so a pull never changes it. */
const DEFAULT_FILE = 'settings.yaml';
const LIMITS = { depth: 10, aliasedValues: 5000 };
const SIZE = { bytes: 256 * 1024, message: 'A settings file is limited to 256 KB.' };
const PATH_KEYS = ['policy', 'iamGuardPolicy'];

/** A number stays as it was typed, as an account id may begin with a zero. */
function valueOf(tree: Tree): unknown {
  if (tree.kind === 'null') return undefined;
  if (tree.kind === 'text') return typeof tree.value === 'boolean' ? tree.value : tree.text;
  if (tree.kind === 'list') return tree.items.map(valueOf).filter((item) => item !== undefined);
  const keys = new Set<string>();
  const repeated = tree.entries.find(({ key }) => keys.has(key) || !keys.add(key));
  if (repeated) throw new TextError(repeated.line, `The key ${plain(repeated.key)} is given twice.`);
  const given = tree.entries.filter(({ value }) => value.kind !== 'null');
  return Object.fromEntries(given.map(({ key, value }) => [key, valueOf(value)]));
}

function parse(bytes: Uint8Array): Record<string, unknown> {
  const { documents, errors } = readTypedDocuments(bytes, LIMITS);
  if (errors.length > 0) throw errors[0];
  const [document, second] = documents;
  if (second) throw new TextError(second.line, 'A second document starts here. Join them.');
  if (document && document.kind !== 'map') {
    throw new TextError(
      document.line,
      'Write each setting as "emails: ops@example.com", with a space after the colon.',
    );
  }
  return document ? (valueOf(document) as Record<string, unknown>) : {};
}

/** `given` is the context key `settings`. Paths in the file start from the file's folder. */
export async function readSettingsFile(given: string | undefined): Promise<Record<string, unknown>> {
  if (given === undefined && !existsSync(DEFAULT_FILE)) return {};
  const path = given ?? DEFAULT_FILE;
  try {
    const settings = parse(await readInputFile(path, SIZE));
    for (const key of PATH_KEYS) {
      const value = settings[key];
      if (typeof value === 'string') settings[key] = resolve(dirname(path), value);
    }
    return settings;
  } catch (error) {
    throw error instanceof TextError ? new UsageError(`${plain(path)}, line ${error.line}: ${error.message}`) : error;
  }
}

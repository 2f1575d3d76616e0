import { TextError } from '../core/util/decode.ts';
import { readTypedDocuments, type Entry, type Tree } from '../core/util/documents.ts';
import { UsageError } from '../core/util/errors.ts';
import { count } from '../core/util/text.ts';
import { gateMistakes } from './gate.ts';
import { Reader, spelledAs } from './reader.ts';
import { DEFAULT_POLICY } from './resolve.ts';
import { NAME_KEYS, PAIR_KEYS } from './scope.ts';
import { readClusters, readFields, readNames } from './selectors.ts';
import { readSetting, RULE_KEYS, SETTING_KEYS } from './settings.ts';
import { quoted } from './suggest.ts';
import type { Mistake, Policy, Rule, PolicySettings } from './types.ts';
import { separateSpellings, reviewPolicy, type PolicyReview } from './warnings.ts';

export const POLICY_LIMITS = { bytes: 128 * 1024, rules: 500, depth: 10, aliasedValues: 5000 } as const;

const SELECTOR_KEYS = ['clusters', 'nodeGroups', 'fields'] as const;
const TOP_KEYS = ['version', 'dryRun', ...SETTING_KEYS, 'rules', '$schema'] as const;
const TOP_HINTS = Object.fromEntries(SELECTOR_KEYS.map((key) => [key, 'It belongs in a rule, under "rules".']));
const RULE_HINTS = Object.fromEntries([
  ...[...NAME_KEYS, ...PAIR_KEYS].map((key) => [key, 'It belongs under "clusters".'] as const),
  ...['version', 'rules'].map((key) => [key, 'It belongs at the top of the policy.'] as const),
]);

function byLine(mistakes: Mistake[]): Mistake[] {
  const distinct = new Map(mistakes.map(({ line, message }) => [`${line} ${message}`, { line, message }]));
  return [...distinct.values()].sort((a, b) => a.line - b.line);
}

export function mistakeText({ line, message }: Mistake): string {
  return `Policy line ${line}: ${message}`;
}

export class PolicyError extends UsageError {
  override readonly name: string = 'PolicyError';
  readonly mistakes: Mistake[];

  constructor(mistakes: Mistake[]) {
    const sorted = byLine(mistakes);
    const lines = sorted.map(({ line, message }) => `  line ${line}: ${message}`);
    super([`The policy has ${count(sorted.length, 'mistake')}:`, ...lines].join('\n'));
    this.mistakes = sorted;
  }
}

function parse(input: string | Uint8Array): Tree[] {
  try {
    if (input.length > POLICY_LIMITS.bytes || Buffer.byteLength(input) > POLICY_LIMITS.bytes) {
      throw new TextError(1, `A policy is limited to ${POLICY_LIMITS.bytes / 1024} KB.`);
    }
    const { documents, errors } = readTypedDocuments(input, POLICY_LIMITS);
    if (errors.length > 0) throw new PolicyError(errors);
    return documents;
  } catch (error) {
    throw error instanceof TextError ? new PolicyError([error]) : error;
  }
}

function readRule(reader: Reader, tree: Tree, number: number): Rule {
  const rule: Rule = { number, line: tree.line, settings: {} };
  const entries = reader.entries(tree, `Rule ${number}`, '{ fields: [tags], source: aws }');
  if (!entries) return rule;
  reader.each(entries, [...SELECTOR_KEYS, ...RULE_KEYS], RULE_HINTS, (key, entry) => {
    if (key === 'clusters') rule.clusters = readClusters(reader, entry);
    else if (key === 'nodeGroups') rule.nodeGroups = readNames(reader, key, entry);
    else if (key === 'fields') rule.fields = readFields(reader, entry);
    else if (key === 'dryRun') rule.settings.dryRun = reader.boolean(entry);
    else Object.assign(rule.settings, readSetting(reader, key, entry));
  });
  if (rule.settings.dryRun !== undefined && (rule.fields ?? rule.nodeGroups)) {
    const why = 'any write wakes Rancher, which then enforces every field';
    reader.fail(tree.line, `"dryRun" is for whole clusters, as ${why}. Give it a rule with only "clusters".`);
  }
  if (entries.every(({ key }) => spelledAs(key, SELECTOR_KEYS))) {
    reader.fail(tree.line, `Rule ${number} sets nothing. Give it one of ${RULE_KEYS.join(', ')}.`);
  }
  return rule;
}

function readRules(reader: Reader, { line, value }: Entry): Rule[] {
  // Null is what is left when every rule is commented out.
  if (value.kind === 'null') return [];
  const items = value.kind === 'list' ? value.items : [value];
  if (items.length > POLICY_LIMITS.rules) {
    return reader.fail(line, `A policy is limited to ${POLICY_LIMITS.rules} rules.`) ?? [];
  }
  return items.map((item, index) => readRule(reader, item, index + 1));
}

function checkVersion(reader: Reader, entry: Entry): void {
  const word = reader.word(entry);
  if (word && !/^1(\.0)?$/.test(word.text)) {
    reader.fail(word.line, `Unknown version ${quoted(word.text)}. This release reads version 1.`);
  }
}

/** Reads a policy in YAML or JSON. Throws a {@link PolicyError} that lists every mistake. */
export function loadPolicy(input: string | Uint8Array): { policy: Policy } & PolicyReview {
  const [document, second] = parse(input);
  if (!document) throw new PolicyError([{ line: 1, message: 'The policy is empty. The smallest is "source: aws".' }]);
  const reader = new Reader();
  if (second) reader.fail(second.line, 'A second document starts here, but a policy is one. Join them.');

  let dryRun = false;
  let rules: Rule[] = [];
  const top: Partial<PolicySettings> = {};
  const topLines = new Map<string, number>();
  const entries = reader.entries(document, 'The policy', '"source: aws", with a space after the colon') ?? [];
  reader.each(entries, TOP_KEYS, TOP_HINTS, (key, entry) => {
    topLines.set(key, entry.line);
    if (key === 'version') checkVersion(reader, entry);
    else if (key === '$schema') reader.word(entry);
    else if (key === 'dryRun') dryRun = reader.boolean(entry) ?? dryRun;
    else if (key === 'rules') rules = readRules(reader, entry);
    else Object.assign(top, readSetting(reader, key, entry));
  });
  for (const { line, message } of gateMistakes(rules)) reader.fail(line, message);
  if (reader.mistakes.length > 0) throw new PolicyError(reader.mistakes);

  const spellings = separateSpellings(rules);
  const { warnings, cautions } = reviewPolicy(top, topLines, rules);
  return {
    policy: { dryRun, defaults: { ...DEFAULT_POLICY.defaults, ...top }, rules },
    warnings: byLine([...reader.warnings, ...spellings, ...warnings]),
    cautions,
  };
}

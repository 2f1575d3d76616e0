/** Reads YAML or JSON into a tree that keeps each value as it was typed, with its line. */
import {
  Composer,
  isAlias,
  isMap,
  isScalar,
  Lexer,
  LineCounter,
  Parser,
  type CST,
  type ParsedNode,
  type YAMLError,
  type YAMLMap,
} from 'yaml';
import { decodeText, TextError } from './decode.ts';

export interface Entry {
  key: string;
  line: number;
  value: Tree;
}

/** A map keeps repeated keys, for its reader to report. `text` is as typed (1.30), `value` as YAML reads it (1.3). */
export type Tree = { line: number } & (
  | { kind: 'map'; entries: Entry[] }
  | { kind: 'list'; items: Tree[] }
  | { kind: 'text'; text: string; value: unknown; comment?: string | null }
  | { kind: 'null' }
);

export interface Limits {
  depth: number;
  /** How many values aliases may repeat, in all. */
  aliasedValues: number;
}

interface Documents {
  /** Without the empty ones. */
  documents: Tree[];
  /** With any of these, `documents` is empty. */
  errors: TextError[];
}

const STAR_ADVICE = 'Put quotes around a value that starts with "*": YAML reads it as an alias.';
const INDENT_ADVICE = 'Check the indentation, that a space follows each ":", and that brackets and quotes are closed.';

/** The parser's own messages can quote the text. */
const SYNTAX_MESSAGES: Partial<Record<YAMLError['code'], string>> = {
  TAB_AS_INDENT: 'YAML cannot be indented with tabs. Use spaces.',
  BAD_ALIAS: STAR_ADVICE,
  BAD_DQ_ESCAPE: 'A backslash in double quotes starts no known escape. Double it, or use single quotes.',
  BAD_SCALAR_START: 'Put quotes around a value that starts with a punctuation mark.',
  TAG_RESOLVE_FAILED: 'YAML tags are not supported. Put quotes around a value that starts with "!".',
  MISSING_CHAR: 'This is not valid YAML or JSON: a quote, bracket, comma, colon or space is missing.',
};

const LEADING_COMMENTS = /\s+|(?:#|\/\/).*|\/\*[^]*?\*\//gy;
const JSON_TOKENS = /"(?:[^\n]*?(?<!\\)(?:\\\\)*"|.*)|(?<=^|[\s,"{}[\]])(?:(?:\/\/|#).*|\/\*[^]*?(?:\*\/|$))|[{}[\]]/g;

/** YAML reads JSON, but neither its `//` comments nor one value after another. No line moves. */
function jsonAsYaml(text: string): { yaml: string; starts: number[] } {
  const starts: number[] = [];
  if (!/^[{[]/.test(text.replace(LEADING_COMMENTS, ''))) return { yaml: text, starts };
  let depth = 0;
  const yaml = text.replace(JSON_TOKENS, (token: string, offset: number) => {
    if (token.startsWith('//') || (token.startsWith('/*') && token.endsWith('*/'))) return token.replace(/./g, ' ');
    if ((token === '{' || token === '[') && depth++ === 0) starts.push(offset);
    if (token === '}' || token === ']') depth--;
    return token;
  });
  return { yaml, starts: /^---/m.test(yaml) ? [] : starts.slice(1) };
}

function tooDeep(line: number, limits: Limits): TextError {
  return new TextError(line, `Nesting is limited to ${limits.depth} levels.`);
}

/** Stops at the first token that is too deep. `parseAllDocuments` would run out of memory on a few MB of brackets. */
function* tokenize(text: string, lineAt: (offset: number) => number, limits: Limits): Generator<CST.Token> {
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) {
      yield token;
      // The parser has lost its place: all that follows would be another error.
      if (token.type === 'error') return;
    }
    // The stack also holds the document and the current scalar.
    if (parser.stack.length > limits.depth + 2) throw tooDeep(lineAt(parser.offset), limits);
  }
  yield* parser.end();
}

/** Returns what turns a document into a tree. Its documents share their anchors, and the limit on aliases. */
function treeBuilder(
  limits: Limits,
  lineAt: (offset: number) => number,
  report: (error: TextError) => void,
): (root: ParsedNode | null) => Tree {
  const anchors = new Map<string, Tree>();
  let aliasedValues = 0;

  function checkRepeat(tree: Tree, depth: number, line: number): void {
    if (++aliasedValues > limits.aliasedValues)
      throw new TextError(line, `Aliases may repeat at most ${limits.aliasedValues} values in all.`);
    if (tree.kind === 'text' || tree.kind === 'null') return;
    if (depth >= limits.depth) throw tooDeep(line, limits);
    const children = tree.kind === 'map' ? tree.entries.map(({ value }) => value) : tree.items;
    for (const child of children) checkRepeat(child, depth + 1, line);
  }

  function entriesOf(node: YAMLMap.Parsed, depth: number, mapLine: number): Entry[] {
    const own: Entry[] = [];
    const merged: Entry[][] = [];
    for (const pair of node.items) {
      const key = build(pair.key, depth, mapLine);
      const value = build(pair.value, depth, key.line);
      const sources = value.kind === 'list' ? value.items : [value];
      if (key.kind !== 'text') report(new TextError(key.line, 'A key must be text. Put quotes around it.'));
      else if (key.text === '<<' && sources.every((source) => source.kind === 'map'))
        merged.push(sources.flatMap((source) => source.entries));
      else own.push({ key: key.text, line: key.line, value });
    }
    if (merged.length === 0) return own;
    const taken = new Set(own.map(({ key }) => key));
    return [...own, ...merged.flat().filter(({ key }) => !taken.has(key) && taken.add(key))];
  }

  function build(node: ParsedNode | null, depth: number, parentLine: number): Tree {
    if (node === null) return { kind: 'null', line: parentLine };
    const line = lineAt(node.range[0]);
    if (isAlias(node)) {
      const repeated = anchors.get(node.source);
      if (repeated) checkRepeat(repeated, depth, line);
      else report(new TextError(line, STAR_ADVICE));
      return repeated ?? { kind: 'null', line };
    }
    let tree: Tree;
    if (isMap(node)) tree = { kind: 'map', line, entries: entriesOf(node, depth + 1, line) };
    else if (!isScalar(node))
      tree = { kind: 'list', line, items: node.items.map((item) => build(item, depth + 1, line)) };
    else if (node.value === null) tree = { kind: 'null', line };
    else tree = { kind: 'text', line, text: node.source, value: node.value, comment: node.comment };
    if (node.anchor) anchors.set(node.anchor, tree);
    return tree;
  }

  return (root) => build(root, 0, 1);
}

/** Reads any number of documents. Throws a {@link TextError} for text past the limits. */
export function readDocuments(text: string, limits: Limits): Documents {
  if (text.trimStart().startsWith('```')) {
    return { documents: [], errors: [new TextError(1, 'This is a Markdown code block. Remove the lines with ```.')] };
  }
  const { yaml, starts } = jsonAsYaml(text);
  const lines = new LineCounter();
  lines.addNewLine(0);
  for (let at = yaml.indexOf('\n'); at !== -1 && at + 1 < yaml.length; at = yaml.indexOf('\n', at + 1)) {
    lines.addNewLine(at + 1);
  }

  const documents: Tree[] = [];
  const errors = new Map<number, TextError>();
  const report = (error: TextError): void => void errors.set(error.line, errors.get(error.line) ?? error);
  for (const [index, start] of [0, ...starts].entries()) {
    const lineAt = (offset: number): number => lines.linePos(start + offset).line;
    const build = treeBuilder(limits, lineAt, report);
    const tokens = tokenize(yaml.slice(start, starts[index]), lineAt, limits);
    for (const document of new Composer({ uniqueKeys: false, resolveKnownTags: false }).compose(tokens, true)) {
      const faults = [...document.errors, ...document.warnings.filter(({ code }) => code === 'TAG_RESOLVE_FAILED')];
      for (const { pos, code } of faults) {
        report(
          new TextError(lineAt(pos[0]), SYNTAX_MESSAGES[code] ?? `This is not valid YAML or JSON. ${INDENT_ADVICE}`),
        );
      }
      if (faults.length === 0) documents.push(build(document.contents));
    }
  }
  return {
    documents: errors.size > 0 ? [] : documents.filter(({ kind }) => kind !== 'null'),
    errors: [...errors.values()],
  };
}

/** For a file that a person writes. Text from a web page has no-break spaces, which YAML takes for part of a name. */
export function readTypedDocuments(input: string | Uint8Array, limits: Limits): Documents {
  return readDocuments(decodeText(input).replaceAll('\u00A0', ' '), limits);
}

/** The error to report, if there is any: later syntax errors mostly follow from the first. */
export function firstMistake(text: string, { errors: [first] }: Documents): TextError | undefined {
  const pasted = first ? text.split('\n').findIndex((line) => line.includes('\u00A0')) : -1;
  return pasted === -1 ? first : new TextError(pasted + 1, 'YAML and JSON need a plain space, not a no-break space.');
}

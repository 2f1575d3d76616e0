/** The secret texts of a plan. They can appear without being marked as sensitive, as in `tags_all`. */
import { at, branch, child, membersOf, setOf, unmarked, valuesIn, type Attribute } from './attribute.ts';

/** A shorter secret counts only where it is the whole text, or "prod" would hide half of the report. */
export const MIN_SUBSTRING_LENGTH = 6;

export type HoldsSecret = (text: string) => boolean;

export interface Secrets {
  inVariables: HoldsSecret;
  /** What a resource or a data source marks. Providers mark harmless texts too, such as every SSM parameter. */
  inResources: HoldsSecret;
  /** A provider's `default_tags` are made from a secret variable, so they may hold it in another form. Also true if we cannot tell. */
  inDefaultTags: boolean;
}

function hasMark({ sensitive }: Attribute): boolean {
  const pending = [sensitive];
  while (pending.length > 0) {
    const mark = pending.pop();
    if (mark === true) return true;
    for (const inner of valuesIn(mark)) if (inner) pending.push(inner);
  }
  return false;
}

function markedTexts(roots: Attribute[]): string[] {
  const texts: string[] = [];
  // Most resources have none, and the marks alone are much quicker to walk.
  const pending = roots.filter(hasMark);
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { value, sensitive } = next;
    if (sensitive === true && (typeof value === 'string' || typeof value === 'number') && value !== '')
      texts.push(String(value));
    for (const [key] of membersOf(sensitive === true ? value : sensitive)) pending.push(child(next, key));
  }
  return texts;
}

/** Its time depends on the text that is tested, and not on the number of secrets. */
function matcherFor(roots: Attribute[]): HoldsSecret {
  const secrets = new Set(markedTexts(roots));
  const lengths = [...new Set([...secrets].map(({ length }) => length))].filter(
    (length) => length >= MIN_SUBSTRING_LENGTH,
  );
  const holds = (text: string, length: number): boolean => {
    for (let start = 0; start + length <= text.length; start++)
      if (secrets.has(text.slice(start, start + length))) return true;
    return false;
  };
  return (text) => secrets.has(text) || lengths.some((length) => holds(text, length));
}

function marked(holder: unknown, values: string, marks: string): Attribute {
  return { value: branch(holder, values), sensitive: branch(holder, marks), unknown: false };
}

/** Data sources that were read for the plan are only here. */
function stateResources(state: Attribute): unknown[] {
  const modules = [at(state, 'values', 'root_module').value];
  for (const module of modules) for (const inner of valuesIn(branch(module, 'child_modules'))) modules.push(inner);
  return modules.flatMap((module) => valuesIn(branch(module, 'resources')));
}

export function secretsOf(json: unknown): Secrets {
  const plan = unmarked(json);
  const names = membersOf(at(plan, 'configuration', 'root_module', 'variables').value)
    .filter(([, declared]) => at(unmarked(declared), 'sensitive').value === true)
    .map(([name]) => name);
  const variables = names.map((name) => ({
    ...child(child(child(plan, 'variables'), name), 'value'),
    sensitive: true,
  }));
  const references = new Set(
    membersOf(at(plan, 'configuration', 'provider_config').value).flatMap(([, provider]) =>
      setOf(at(unmarked(provider), 'expressions', 'default_tags', 'tags', 'references')),
    ),
  );
  const changed = ['resource_changes', 'resource_drift']
    .flatMap((list) => valuesIn(branch(json, list)))
    .map((entry) => branch(entry, 'change'))
    .flatMap((change) => [marked(change, 'before', 'before_sensitive'), marked(change, 'after', 'after_sensitive')]);
  // Only these two tell which data sources and variables are sensitive.
  const isTrimmed = ['prior_state', 'configuration'].some((part) => child(plan, part).value == null);
  const stored = stateResources(child(plan, 'prior_state')).map((one) => marked(one, 'values', 'sensitive_values'));
  return {
    inVariables: matcherFor(variables),
    inResources: matcherFor([...changed, ...stored]),
    inDefaultTags: isTrimmed || names.some((name) => references.has(`var.${name}`)),
  };
}

/** A secret of one plan can be an input of another. */
export function allSecrets(all: Secrets[]): Secrets {
  return {
    inVariables: (text) => all.some(({ inVariables }) => inVariables(text)),
    inResources: (text) => all.some(({ inResources }) => inResources(text)),
    inDefaultTags: all.some(({ inDefaultTags }) => inDefaultTags),
  };
}

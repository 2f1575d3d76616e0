/** Turns a CloudFormation template with placeholders into a file for Terraform's `templatefile`. */

/** Part of a template that Terraform repeats for each item of a list. */
export interface Loop {
  /** As in HCL: `email in emails`. */
  over: string;
  /** Each placeholder, with the HCL that takes its place. */
  values: Record<string, string>;
  /** The resources to repeat, by their path. Without it, the loop repeats the array item that has a placeholder. */
  resources?: RegExp;
  /** HCL that tells the repeated resources' logical ids apart. */
  key?: string;
}

export interface Placeholders {
  /** Placeholders outside any loop. One in square brackets stands for a whole JSON array inside a string. */
  values: Record<string, string>;
  loops: Loop[];
}

export interface Template {
  Resources: Record<string, { Metadata?: Record<string, unknown>; [key: string]: unknown }>;
  [key: string]: unknown;
}

/** The strings of a value, but not those in an array that could repeat them itself. */
function nearStrings(value: unknown, isArgument = false): string[] {
  if (typeof value === 'string') return [value];
  if (!(value instanceof Object) || (Array.isArray(value) && !isArgument)) return [];
  return Object.entries(value).flatMap(([key, item]) => nearStrings(item, isArgument || key.startsWith('Fn::')));
}

function quoted(text: string, values: Record<string, string>): string {
  // A backslash before a letter would become a regular expression's class, so only punctuation is escaped.
  const pattern = Object.keys(values).map((placeholder) => placeholder.replace(/\W/g, '\\$&'));
  const parts = text.split(new RegExp(`(${pattern.join('|')})`));
  const literal = (part: string): string =>
    JSON.stringify(part)
      .slice(1, -1)
      .replace(/([$%])\{/g, '$1$1{');
  return `"${parts.map((part, index) => (index % 2 === 0 ? literal(part) : `\${${values[part]}}`)).join('')}"`;
}

function expression(value: unknown, { values, loops }: Placeholders, isArgument = false): string {
  if (typeof value === 'string') return quoted(value, values);
  if (!(value instanceof Object)) return JSON.stringify(value);
  if (!Array.isArray(value)) {
    const entry = ([key, item]: [string, unknown]): string =>
      `${quoted(key, values)}=${expression(item, { values, loops }, isArgument || key.startsWith('Fn::'))}`;
    return `{${Object.entries(value).map(entry).join(',')}}`;
  }
  const items = value.map((item: unknown) => {
    const texts = isArgument ? [] : nearStrings(item);
    const isUsed = (placeholder: string): boolean =>
      !(placeholder in values) && texts.some((text) => text.includes(placeholder));
    const loop = loops.find((it) => Object.keys(it.values).some(isUsed));
    return { loop, text: expression(item, { values: { ...values, ...loop?.values }, loops }, isArgument) };
  });
  if (!items.some(({ loop }) => loop)) return `[${items.map(({ text }) => text).join(',')}]`;
  return `concat(${items.map(({ loop, text }) => (loop ? `[for ${loop.over} : ${text}]` : `[${text}]`)).join(',')})`;
}

export function templateFile({ Resources, ...rest }: Template, { values, loops: given }: Placeholders): string {
  const resources = Object.entries(Resources).map(([id, { Metadata, ...body }]) => {
    return { id, body, at: given.findIndex((loop) => loop.resources?.test(String(Metadata?.['aws:cdk:path']))) };
  });
  // A repeated resource's logical id is one more placeholder of its loop, so references to it repeat too.
  const loops = given.map((loop, index) => {
    const ids = resources.filter(({ at }) => at === index).map(({ id }) => [id, `format("${id}%s", ${loop.key})`]);
    return { ...loop, values: { ...loop.values, ...Object.fromEntries(ids) } };
  });
  const lines = resources.map(({ id, body, at }) => {
    const loop = loops[at];
    const scope = { values: { ...values, ...loop?.values }, loops };
    const [key, value] = [quoted(id, scope.values), expression(body, scope)];
    return loop ? `{for ${loop.over} : ${key} => ${value}}` : `{${key}=${value}}`;
  });
  return `\${jsonencode(merge(${expression(rest, { values, loops })},{Resources=merge(\n${lines.join(',\n')}\n)}))}`;
}

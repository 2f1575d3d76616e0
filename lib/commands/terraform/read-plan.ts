/** Reads the files of `check --plan`. No error quotes a file, as a plan holds secrets in plain text. */
import { readdir, stat } from 'node:fs/promises';
import { basename, join, normalize } from 'node:path';
import { decodeKeepingLineEnds, decodeText, TextError } from '../../core/util/decode.ts';
import { UsageError, messageOf } from '../../core/util/errors.ts';
import { readInputFile } from '../../core/util/read-file.ts';
import { plain } from '../../core/util/text.ts';
import { parsePlan, type TerraformPlan } from './plan-file.ts';
import { allSecrets } from './secrets.ts';

/** A plan of 100 MB takes twice that as UTF-16. */
export const MAX_PLAN_BYTES = 256 * 1024 * 1024;
const TOO_LARGE =
  `A plan file is limited to ${MAX_PLAN_BYTES / 1024 / 1024} MB. ` +
  "Give each plan in a file of its own, leave out what is not read with `jq -c 'del(.planned_values)'`, or plan with -target.";
/** What Terragrunt's --json-out-dir writes for each unit. */
const UNIT_PLAN = 'tfplan.json';

type Named = [name: string, plan: TerraformPlan];

async function filesAt(path: string): Promise<string[]> {
  // Reading the file reports a path that cannot be read.
  const found = path === '-' ? undefined : await stat(path).catch(() => undefined);
  if (!found?.isDirectory()) return [normalize(path)];
  const files = (await readdir(path, { recursive: true })).filter((file) => basename(file) === UNIT_PLAN);
  if (files.length === 0) throw new UsageError(`The folder ${plain(path)} has no ${UNIT_PLAN}. Name the plans' files.`);
  return files.sort().map((file) => join(path, file));
}

function withFileName<T>(name: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    throw new UsageError(`Cannot use ${plain(name)} as a plan. ${error.message}`);
  }
}

function parseEach(file: string, texts: string[]): Named[] {
  return texts.map((text, index, all) => {
    const name = all.length > 1 ? `plan ${index + 1} of ${file}` : file;
    return [name, withFileName(name, () => parsePlan(planJson(text)))];
  });
}

export function plansIn(file: string, bytes: Uint8Array): Named[] {
  return parseEach(file, planTexts(file, bytes));
}

/** Moves the memory to an object that the next minor collection frees. A small buffer shares its memory with others. */
function release({ buffer, length }: Uint8Array): void {
  if (buffer.byteLength === length) structuredClone(buffer, { transfer: [buffer as ArrayBuffer] });
}

export function asOne(plans: Named[]): TerraformPlan {
  const from =
    (name: string) =>
    <Part extends { address: string }>(part: Part): Part =>
      plans.length > 1 ? { ...part, address: part.address ? `${part.address} in ${name}` : name } : part;
  return {
    resources: plans.flatMap(([name, { resources }]) => resources.map(from(name))),
    unread: plans.flatMap(([name, { unread }]) => unread.map(from(name))),
    secrets: allSecrets(plans.map(([, { secrets }]) => secrets)),
  };
}

/** Each path is a file, a folder of Terragrunt's plans, or `-` for standard input. */
export async function readPlans(paths: string[]): Promise<TerraformPlan> {
  const plans: Named[] = [];
  // One at a time, as each may be large.
  for (const path of new Set((await Promise.all(paths.map(filesAt))).flat())) {
    const file = path === '-' ? 'standard input' : path;
    const bytes = await readInputFile(path, { bytes: MAX_PLAN_BYTES, message: TOO_LARGE });
    const texts = planTexts(file, bytes);
    release(bytes);
    plans.push(...parseEach(file, texts));
  }
  return asOne(plans);
}

const SHOW = '`terraform show -json tfplan > plan.json`';
const MAKE = `Run \`terraform plan -out tfplan\` and then ${SHOW}, or the same with tofu.`;
const CONVERT = `Run ${SHOW} on it, or the same with tofu.`;
const ZIP = [0x50, 0x4b, 0x03, 0x04];

function refuse(why: string): never {
  throw new UsageError(why);
}

function textIn(bytes: Uint8Array): string {
  if (ZIP.every((byte, index) => bytes[index] === byte)) refuse(`It is a binary plan. ${CONVERT}`);
  try {
    return decodeKeepingLineEnds(bytes);
  } catch (error) {
    if (error instanceof TextError) refuse(`${error.message} ${MAKE}`);
    throw error;
  }
}

/** The wrappers of setup-terraform and setup-opentofu may put a line before the output, and the runner's commands after it. */
function unwrapped(text: string): string {
  const output = text.replace(/^(?:\s*(?:\[command\]|::)[^\r\n]*){1,10}/, '');
  const commands = output.search(
    /::(?:debug::|set-output )(?<=[\r\n}]::(?:debug::|set-output ))(?=stdout|name=|Terraform|OpenTofu)/,
  );
  return (commands === -1 ? output : output.slice(0, commands)).trim();
}

function whyNotJson(text: string, error: unknown): string {
  const start = text.slice(0, 4096);
  if (text === '') return `It is empty, so the command that wrote it may have failed. ${MAKE}`;
  if (/^\{\s*"@level"/.test(text)) return `It is the log of \`terraform plan -json\`, and not the plan. ${MAKE}`;
  if (start.startsWith('```')) return 'It is a Markdown code block. Remove the lines with ```.';
  if (!start.startsWith('{')) {
    return text.includes('{"format_version"')
      ? 'Other output comes before its JSON. Write only the standard output of `terraform show -json` to it.'
      : `It is not JSON. ${MAKE}`;
  }
  const position = /JSON at position (\d+)/.exec(messageOf(error))?.[1];
  if (messageOf(error).startsWith('Unexpected non-whitespace'))
    return 'Other output follows its JSON. Write only the standard output of `terraform show -json` to it.';
  const cut = !text.endsWith('}') || Number(position) >= text.length || messageOf(error).startsWith('Unexpected end');
  return `Its JSON is ${cut ? 'cut short' : `broken${position ? ` at character ${position}` : ''}`}. Write it again with ${SHOW}.`;
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    // A position is counted as with `\n` line ends. To convert every file would cost more than to parse it.
    return text.includes('\r') ? parsed(decodeText(text)) : refuse(whyNotJson(text, error));
  }
}

/** It cannot occur inside JSON. A pattern that begins with a long word lets the search skip most of a large text. */
const NEXT_PLAN = /"format_version"(?<=\}\s*\{\s*"format_version")/g;

/** `terragrunt run --all -- show -json` prints one plan after another. */
function planTexts(file: string, bytes: Uint8Array): string[] {
  const text = withFileName(file, () => unwrapped(textIn(bytes)));
  const starts = [...text.matchAll(NEXT_PLAN)].map(({ index }) => text.lastIndexOf('{', index));
  return [0, ...starts].map((start, at) => text.slice(start, starts[at]).trimEnd());
}

function planJson(text: string): unknown {
  const json = parsed(text);
  const has = (key: string): boolean => typeof json === 'object' && json !== null && key in json;
  if (has('encrypted_data')) refuse('It is encrypted. For a plan, run `tofu show -json tfplan > plan.json` on it.');
  if (has('format_version') && (has('planned_values') || has('resource_changes'))) return json;
  if (has('format_version') || has('lineage') || has('terraform_version'))
    refuse(`It is a state file, and not a plan. ${MAKE}`);
  return refuse(`It is JSON, but not a plan. ${MAKE}`);
}

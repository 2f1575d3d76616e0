/** Times a feature and its baseline in turn, and prints them as a row of a Markdown table. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { builtCommand, cleanEnvironment } from '../cli/built.ts';
import { median } from './fleet-latency.ts';

export interface Usage {
  seconds: number;
  cpuSeconds?: number;
  peakMegabytes?: number;
}

/** What bare.mjs is to do. */
export interface BareWork {
  files?: string[];
  requests?: { url: string; method: string; headers: object; body: string }[];
}

export const BARE = join(import.meta.dirname, 'bare.mjs');
const RUNS = Number(process.env.BENCH_RUNS ?? 3);
/** A row is not measured again once it has taken this long. */
const ENOUGH_SECONDS = 2.5;

const folder = mkdtempSync(join(tmpdir(), 'drift-sync-bench-'));
process.on('exit', () => rmSync(folder, { recursive: true }));

export function scratch(name: string, content?: string | Uint8Array) {
  if (content !== undefined) writeFileSync(join(folder, name), content);
  return join(folder, name);
}

const REPORT_USAGE = scratch(
  'usage.cjs',
  `const fs = require('node:fs');
  process.on('exit', () => fs.writeSync(3, JSON.stringify([process.cpuUsage(), process.resourceUsage().maxRSS])));`,
);
const OUTPUT = scratch('output');

/** The standard output of the last process. */
export const lastOutput = () => readFileSync(OUTPUT, 'utf8');

export function sizeOf(path: string) {
  const { size } = statSync(path);
  return size < 1e6 ? `${Math.ceil(size / 1e3)} KB` : `${Math.round(size / 1e6)} MB`;
}

/** Runs Node to its end. Status 2 is a result, such as drift. */
export async function node(args: string[], environment = {}): Promise<Usage> {
  const output = openSync(OUTPUT, 'w');
  const started = performance.now();
  // A process's peak can start from that of its parent, so a shell stands between.
  const child = spawn('sh', ['-c', '"$@"; exit $?', 'sh', process.execPath, '--require', REPORT_USAGE, ...args], {
    cwd: folder,
    env: { ...cleanEnvironment(folder), ...environment },
    stdio: ['ignore', output, 'pipe', 'pipe'],
  });
  const [errors, usage, [status]] = await Promise.all([
    text(child.stderr!),
    text(child.stdio[3] as NodeJS.ReadableStream),
    once(child, 'exit'),
  ]);
  const seconds = (performance.now() - started) / 1000;
  closeSync(output);
  if (status !== 0 && status !== 2) throw new Error(`${args.join(' ')} failed: ${errors}${lastOutput().slice(-2000)}`);
  const [{ user, system }, kilobytes] = JSON.parse(usage);
  return { seconds, cpuSeconds: (user + system) / 1e6, peakMegabytes: kilobytes / 1024 };
}

export const command = (args: string[], environment = {}) => node(builtCommand(args), environment);
export const bare = (work: BareWork) => node([BARE, scratch('work.json', JSON.stringify(work))]);

const FIGURES = [
  ['seconds', 1000],
  ['cpuSeconds', 1000],
  ['peakMegabytes', 1],
] as const;

const digits = (value: number) =>
  value.toLocaleString('en-US', value < 10 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 0 });

export function printHead() {
  console.log('| Feature | Input | Time, ms | CPU, ms | Peak, MB |\n|---|---|---|---|---|');
}

export function printTitle(title: string) {
  console.log(`| **${title}** | | | | |`);
}

/** Each run is the feature's usage and the baseline's. */
export function printRow(feature: string, input: string, runs: Usage[][]) {
  const cells = FIGURES.map(([name, scale]) => {
    const [ours, baseline] = [0, 1].map((side) => scale * median(runs.map((run) => run[side][name] ?? NaN)));
    return Number.isNaN(ours) ? '' : `${digits(ours)} / ${digits(baseline)} (${digits(ours / baseline)}×)`;
  });
  console.log(`| ${[feature, input, ...cells].join(' | ')} |`);
}

export async function repeated<Run>(run: () => Promise<Run>) {
  const started = performance.now();
  const runs = [await run()];
  while (runs.length < RUNS && performance.now() - started < ENOUGH_SECONDS * 1000) runs.push(await run());
  return runs;
}

export async function compare(feature: string, input: string, ours: () => Promise<Usage>, base: () => Promise<Usage>) {
  printRow(feature, input, await repeated(async () => [await ours(), await base()]));
}

/** A command that calls nobody, against parsing the JSON `files` that it reads. */
export function compareOffline(feature: string, input: string, args: string[], files: string[] = []) {
  return compare(
    feature,
    input,
    () => command(args),
    () => bare({ files }),
  );
}

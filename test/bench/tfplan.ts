/** `check --plan`, against `JSON.parse` of the same plan. A large plan is a recorded one, with copies of its resources. */
import { deepStrictEqual } from 'node:assert';
import { appendFileSync, readFileSync } from 'node:fs';
import { clusterFiles, planPath } from '../commands/terraform/plans.ts';
import { bare, command, compare, lastOutput, printTitle, scratch, sizeOf } from './measure.ts';

const SAMPLE = 'aws-new-image';
const {
  resource_changes: changes,
  prior_state: state,
  planned_values: values,
  ...rest
} = JSON.parse(readFileSync(planPath(SAMPLE), 'utf8'));
const parts = [changes, [state.values.root_module], [values.root_module]].map((list) =>
  JSON.stringify(list).slice(1, -1),
);

type Copy = (text: string, n: number) => string;

const ofOtherClusters: Copy = (text, n) => text.replaceAll('example-image', `cluster-${n}`);
const ofOneCluster: Copy = (text, n) => text.replaceAll('workers', `workers${n}`);
/** One copy in a hundred is still of EKS. */
const ofOtherTypes: Copy = (text, n) =>
  n % 100 === 0 ? ofOtherClusters(text, n) : ofOtherClusters(text, n).replace(/aws_(eks|launch)_/g, 'aws_other_');

function writePlan(megabytes: number, copy: Copy) {
  const copies = Math.ceil((megabytes * 1e6) / parts.join('').length);
  const path = scratch('plan.json', '');
  const frame = [
    `${JSON.stringify(rest).slice(0, -1)},"resource_changes":[`,
    '],"prior_state":{"values":{"root_module":{"child_modules":[',
    ']}}},"planned_values":{"root_module":{"child_modules":[',
  ];
  for (const [index, part] of parts.entries()) {
    appendFileSync(path, frame[index] + part);
    for (let n = 1; n < copies; n++) {
      const own = part.replaceAll('"address":"', `"address":"module.m${n}.`).replaceAll('"lt-', `"lt-${n}`);
      appendFileSync(path, `,${copy(own, n)}`);
    }
  }
  appendFileSync(path, ']}}}');
  return path;
}

/** Returns the planned changes. */
async function compareCheck(about: string, path: string, clean = path) {
  let planned;
  const check = async () => {
    const usage = await command(['check', '--json', '--plan', path, '--from', ...clusterFiles(SAMPLE)]);
    planned = JSON.parse(lastOutput()).clusters[0].planned;
    return usage;
  };
  await compare('`check --plan`', `${sizeOf(path)}, ${about}`, check, () => bare({ files: [clean] }));
  return planned;
}

export async function plans() {
  printTitle('The command, on Terraform plans');
  await compareCheck('5 resources', planPath(SAMPLE));
  await compareCheck('99% other resources', writePlan(100, ofOtherTypes));
  await compareCheck('all of other clusters', writePlan(100, ofOtherClusters));
  const clean = writePlan(25, ofOneCluster);
  const planned = await compareCheck('all of one cluster', clean);
  const indented = JSON.stringify(JSON.parse(readFileSync(clean, 'utf8')), null, 1).replaceAll('\n', '\r\n');
  const saved = scratch('saved.json', Buffer.from(`\uFEFF${indented}`, 'utf16le'));
  const about = 'the same, indented, in UTF-16 with CRLF';
  deepStrictEqual(await compareCheck(about, saved, scratch('utf-8.json', indented)), planned);
}

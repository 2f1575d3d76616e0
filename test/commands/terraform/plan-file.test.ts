import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { asOne, plansIn } from '../../../lib/commands/terraform/read-plan.ts';
import { UsageError } from '../../../lib/core/util/errors.ts';
import { planPath } from './plans.ts';

const TEXT = readFileSync(planPath('aws-new-image'), 'utf8').trim();
const SHOW = 'terraform show -json tfplan > plan.json';
const resourcesOf = (content: string | Uint8Array) => asOne(plansIn('plan.json', Buffer.from(content))).resources;

it.each([
  ['from PowerShell', Buffer.from(`\uFEFF${TEXT}\r\n`, 'utf16le')],
  ['through jq on Windows', `\uFEFF${JSON.stringify(JSON.parse(TEXT), null, 2).replaceAll('\n', '\r\n')}`],
  ["through a setup action's wrapper", `[command]/bin/terraform-bin show -json\n${TEXT}\n::debug::Terraform exited\n`],
  ["with a wrapper's command on the same line", `${TEXT}::debug::stdout: ${TEXT}`],
  ['without what is not needed', JSON.stringify({ ...JSON.parse(TEXT), planned_values: undefined })],
])('reads a plan %s', (_, content) => {
  expect(resourcesOf(content)).toEqual(resourcesOf(TEXT));
});

it('reads plans that follow each other, on one line or indented', () => {
  const indented = JSON.stringify(JSON.parse(TEXT), null, 2).replaceAll('\n', '\r\n');
  const plans = plansIn('all', Buffer.from(`${TEXT}${TEXT}\r\n\uFEFF${indented}`));
  expect(plans.map(([, { resources }]) => resources)).toEqual([1, 2, 3].map(() => resourcesOf(TEXT)));
});

it.each(['\n', '\r\n'])('gives one position for a mistake, with the line end %j', (end) => {
  expect(() => resourcesOf(`{${end}"a": 1${end}"b": 2}`)).toThrow('broken at character 9');
});

it.each([
  ['a binary plan', 'PK\u0003\u0004\u0014\u0000', `It is a binary plan. Run \`${SHOW}\``],
  ['a state file', '{"version":4,"terraform_version":"1.11.5","lineage":"x","resources":[]}', 'It is a state file'],
  ['a state as JSON', '{"format_version":"1.0","values":{}}', `\`terraform plan -out tfplan\` and then \`${SHOW}\``],
  ['the log of a plan', '{"@level":"info"}\n{"@level":"info"}\n', 'It is the log of `terraform plan -json`'],
  ['a plan as text', '\nTerraform will perform the following actions:', 'It is not JSON'],
  ['an empty file', '', 'It is empty'],
  ['half a plan', TEXT.slice(0, 9000), 'cut short'],
  ['a log line after a plan', `${TEXT}\nINFO done`, 'Other output follows its JSON'],
  ['a second plan that is cut short', `${TEXT}\n${TEXT.slice(0, 9000)}`, /plan 2 of plan.json .* cut short/],
  ['a plan after a log line', `INFO running\n${TEXT}`, 'Other output comes before its JSON'],
  ['a broken plan', TEXT.replace('"NEVER-PRINT-ME-4f7a"', 'NEVER-PRINT-ME-4f7a'), 'Its JSON is broken'],
  ['a plan in a code block', `\`\`\`json\n${TEXT}\n\`\`\``, 'Markdown code block'],
  ['sizes in quotes', TEXT.replace(/"max_size":(\d+)/g, '"max_size":"$1"'), /scaling_config.0.max_size .* type number/],
  ['a later format', TEXT.replace('"1.2"', '"2.0"'), 'format_version is not 1.x'],
  [
    'an entry of another shape',
    TEXT.replace('"actions":["update"]', '"actions":7'),
    'resource_changes.3.change.actions',
  ],
])('refuses %s, and quotes none of it', (_, content, words) => {
  expect(() => resourcesOf(content)).toThrow(UsageError);
  expect(() => resourcesOf(content)).toThrow(words);
  expect(() => resourcesOf(content)).not.toThrow('NEVER');
});

import { expect, it } from 'vitest';
import { loadPolicy } from '../../lib/policy/load.ts';

const warnings = (text: string) => loadPolicy(text).warnings;

it.each([
  ['source: aws\ngrace: 5m', 2, /"grace" at the top .* only where "source" is rancher/],
  ['restore: true', 1, /only where "source" is aws/],
  ['source: rancher\nrules:\n- {source: aws, grace: 5m}', 3, /"grace" in rule 1/],
  ['rules:\n- {fields: tags, source: rancher}\n- {fields: loggingTypes, grace: 5m}', 3, /"grace" in rule 2/],
  ['rules:\n- {fields: nodeGroups.exists, source: rancher, grace: 5m}', 2, /always forever/],
  ['rules:\n- {nodeGroups: web, fields: tags, source: aws}', 2, /can never match/],
  ['rules:\n- {nodeGroups: web, fields: [tags, nodeGroups.tags], source: aws}', 2, /no effect on tags/],
  [
    'rules:\n- {clusters: {name: a-1}, source: aws}\n- {clusters: {name: a-*}, source: none}',
    2,
    /rule 2 \(line 3\) comes later/,
  ],
  ['rules:\n- {nodeGroups: web, source: aws}\n- {nodeGroups: Web, source: none}', 3, /differ only in letter case/],
])('warns of %j', (text, line, message) => {
  expect(warnings(text)).toEqual([{ line, message: expect.stringMatching(message) }]);
});

it.each([
  'grace: 5m\nrules:\n- {fields: tags, source: rancher}',
  'source: aws\nrules:\n- {fields: tags, restore: true}',
  'restore: false\nmethod: mirror\nsource: none',
  'rules:\n- {clusters: {name: a-*}, source: aws}\n- {clusters: {name: a-1}, source: none}',
  'rules:\n- {source: aws}\n- {nodeGroups: "*", source: none}',
  'rules:\n- {fields: tags, source: aws}\n- {clusters: {tags: {a: b}}, source: none}',
])('has nothing to say about %j', (text) => {
  expect(warnings(text)).toEqual([]);
});

it.each([
  ['source: aws\nmethod: mirror', [1]],
  ['method: mirror\nrules:\n- {fields: tags, source: aws}\n- {fields: loggingTypes, source: aws}', [3]],
  ['source: aws\nmethod: mirror\nrules:\n- {clusters: {name: prod}, method: gate}', [1]],
  ['source: aws\nrules:\n- {clusters: {name: dev}, method: mirror}', [1]],
  ['source: aws\nmethod: mirror\nrules:\n- {fields: tags, restore: true}', [1]],
  ['source: aws', []],
  ['source: both', []],
  ['source: aws\nmethod: gate', []],
  ['source: aws\nmethod: mirror\nrestore: true', []],
  ['method: gate\nrules:\n- {fields: tags, source: aws}', []],
  ['method: mirror\nrules:\n- {clusters: {name: a-*}, method: gate}\n- {clusters: {name: a-1}, source: aws}', []],
  [
    'method: mirror\nrules:\n- {clusters: {name: a}, method: gate, source: aws}\n- {clusters: {region: eu-*}, method: gate}',
    [],
  ],
  ['source: aws\nmethod: mirror\nrules:\n- {source: both}', []],
])('says of %j, at the lines %j, that an edit is seldom cancelled', (text, lines) => {
  expect(loadPolicy(text).cautions).toEqual(lines.map((line) => ({ line, message: expect.stringMatching(/seldom/) })));
});

/** What `policy validate` says of the gate. */
import { expect, it } from 'vitest';
import { loadPolicy } from '../../lib/policy/load.ts';

const rule = (name: string, method: string) => `{ clusters: { name: ${name} }, method: ${method} }`;
const PROD = `rules: [${rule('prod', 'gate')}]`;

it('warns of `restore` only where every cluster that it reaches is gated', () => {
  const warnings = (text: string) => loadPolicy(`source: aws\nrestore: true\n${text}`).warnings;
  expect(warnings('method: gate')).toMatchObject([{ message: expect.stringContaining('its clusters are gated') }]);
  expect(warnings(PROD)).toEqual([]);
  expect(warnings(`method: gate\nrules: [${rule('web', 'mirror')}]`)).toEqual([]);
});

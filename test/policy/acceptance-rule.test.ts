import { expect, it } from 'vitest';
import { loadPolicy } from '../../lib/policy/load.ts';
import { STARTER_POLICY } from '../../lib/policy/starter.ts';
import { withoutRule, withRule } from '../../scripts/acceptance/policy.ts';
import { Skipped } from '../../scripts/acceptance/run.ts';

const settingsOf = (text: string) => loadPolicy(text).policy.rules.map(({ settings }) => settings);

it.each([
  STARTER_POLICY,
  'source: aws',
  'source: aws\nrules:\n',
  'rules: { fields: [tags], source: aws }',
  '{"rules": [{"clusters": {"name": "*"}, "method": "gate"}]}',
])("adds the acceptance test's rule last to %j, and takes it out again", (text) => {
  const longer = withRule(text, 'c-abcde', 'Standard');
  expect(settingsOf(longer)).toEqual([...settingsOf(text), { method: 'mirror' }]);
  expect(settingsOf(withoutRule(longer, 'c-abcde'))).toEqual(settingsOf(text));
  expect(withoutRule(longer, 'c-other')).toBe(longer);
});

it.each(['', 'sauce: aws', `source: aws\n#${'x'.repeat(4070)}`])(
  'adds no rule to an invalid or full policy (%#)',
  (text) => {
    expect(() => withRule(text, 'c-abcde', 'Standard')).toThrow(Skipped);
  },
);

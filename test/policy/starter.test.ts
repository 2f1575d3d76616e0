import { expect, it } from 'vitest';
import { loadPolicy } from '../../lib/policy/load.ts';
import { rulingsFor } from '../../lib/policy/resolve.ts';
import { checkFitsParameter } from '../../lib/policy/ssm-size.ts';
import { STARTER_POLICY } from '../../lib/policy/starter.ts';

it('protects at once, and is quiet only about autoscaling', () => {
  const { policy, warnings } = loadPolicy(STARTER_POLICY);
  const rulings = rulingsFor(policy, { id: 'c-a', name: 'a', region: 'eu-west-1', account: '', labels: {}, tags: {} });
  expect({ dryRun: policy.dryRun, warnings }).toEqual({ dryRun: false, warnings: [] });
  expect(rulings({ field: 'nodeGroups.desiredSize', nodeGroup: 'a' })).toMatchObject({ source: 'both', alert: false });
  expect(rulings({ field: 'nodeGroups.maxSize', nodeGroup: 'a' })).toMatchObject({
    source: 'both',
    method: 'auto',
    alert: true,
  });
});

it('has examples that work once they are uncommented', () => {
  const { policy } = loadPolicy(STARTER_POLICY.replace(/^  # (?=[- ] )/gm, '  ').replace('# refusal', 'refusal'));
  expect([policy.rules.length, policy.defaults.refusal]).toEqual([2, expect.stringContaining('https://')]);
});

it('leaves more than half of a standard parameter free', () => {
  expect(() => checkFitsParameter(STARTER_POLICY.repeat(2), 'Standard')).not.toThrow();
});

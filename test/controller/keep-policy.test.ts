import { expect, it } from 'vitest';
import { keepDeployedPolicy } from '../../lib/controller/keep-policy.ts';

const SETTINGS = { name: 'a', deployedPolicy: '/a/deployed/policy', policyParameter: '/a/policy' };
const PUSHED = { '/a/policy': 'source: both' };
const COMPLETE = { '/a/deployed/complete': 'true' };

it.each([
  ['a deploy is complete', { ...PUSHED, ...COMPLETE, '/a/deployed/policy': 'source: aws' }, ['source: aws']],
  ['nothing was pushed', { ...COMPLETE, '/a/deployed/policy': 'source: aws' }, ['source: aws']],
  ['the deploy may yet roll back', { ...PUSHED, '/a/deployed/policy': 'source: aws' }, []],
  ['the policy is invalid', { ...PUSHED, ...COMPLETE, '/a/deployed/policy': 'sorce: aws' }, []],
  ['the copy is up to date', { ...PUSHED, ...COMPLETE, '/a/deployed/policy': 'source: both' }, []],
])('when %s', async (_, parameters, expected) => {
  const written = [];
  const ssm: any = {
    async send({ input: { Name, Value } }) {
      if (Value !== undefined) return written.push([Name, Value]);
      if (Name in parameters) return { Parameter: { Value: parameters[Name] } };
      throw Object.assign(new Error(Name), { name: 'ParameterNotFound' });
    },
  };
  await keepDeployedPolicy(ssm, SETTINGS);
  expect(written).toEqual(expected.map((text) => ['/a/policy', text]));
});

/** rancher 41694 and 41110: one name in several accounts and regions. */
import { expect, it } from 'vitest';
import { readState } from '../../../lib/clients/aws/read.ts';
import { parseCluster } from '../../../lib/clients/rancher/cluster.ts';
import { AwsReadError, UnknownAccountError } from '../../../lib/core/util/errors.ts';
import { Scene } from '../../support/scene.ts';

function fleet(endpoints: Record<string, string | Error>, groups = { listed: [], described: [] }) {
  const { aws } = new Scene();
  const asked = [];
  const api = (account, region): any => ({
    async describeCluster() {
      asked.push(account);
      const endpoint = endpoints[`${account}/${region}`];
      if (endpoint instanceof Error) throw endpoint;
      return endpoint && { ...aws.cluster, endpoint, arn: `arn:aws:eks:${region}:${account}:cluster/prod` };
    },
    listNodegroups: async () => groups.listed,
    describeNodegroup: async (_, name) => (groups.described.includes(name) ? aws.nodegroups[0] : undefined),
  });
  return { asked, accounts: ['1', '2'], api };
}

const subject = (endpoint?) => ({ cluster: { ...parseCluster(new Scene().raw), endpoint } });
const TWO = {
  '1/us-west-2': 'https://A.example',
  '2/us-west-2': 'https://B.example',
  '1/eu-west-1': 'https://B.example',
};

it('finds the account by the endpoint, however it is spelled, and then asks only there', async () => {
  const access = fleet(TWO);
  expect((await readState(access, subject('https://b.example:443/'))).account).toBe('2');
  access.asked.length = 0;
  await readState(access, subject('https://b.example'), '2');
  expect(access.asked).toEqual(['2']);
});

it("asks only our own account and the one that the cluster's roles name, of 1,000", async () => {
  const members = Array.from({ length: 1000 }, (_, index) => String(111_122_223_000 + index));
  const access = { ...fleet({ '111122223333/us-west-2': 'https://A.example' }), accounts: ['own', ...members] };
  expect((await readState(access, subject('https://A.example'))).account).toBe('111122223333');
  expect(new Set(access.asked)).toEqual(new Set(['own', '111122223333']));
});

it.each([
  [undefined, /2 accounts have a cluster prod/],
  ['https://C.example', /its endpoint is not https:\/\/C.example/],
])('guesses no account for the endpoint %s', async (endpoint, message) => {
  await expect(readState(fleet(TWO), subject(endpoint))).rejects.toThrow(message);
});

it('does not take an account that it could not read for one without the cluster', async () => {
  const access = fleet({ '1/us-west-2': new AwsReadError('throttled', { retryable: true }) });
  const error = await readState(access, subject('https://A.example')).catch((thrown) => thrown);
  expect([error instanceof UnknownAccountError, error.retryable]).toEqual([false, true]);
});

it('does not take a group that was listed and then not found for one that is gone', async () => {
  const access = fleet(TWO, { listed: ['web'], described: [] });
  await expect(readState(access, subject('https://A.example'))).rejects.toThrow(/listed, and then not found/);
});

import { describe, expect, it } from 'vitest';
import type { DoctorContext } from '../../lib/commands/doctor/check.ts';
import { serviceChecks } from '../../lib/commands/doctor/service.ts';
import { RancherError } from '../../lib/core/util/errors.ts';
import { STARTER_POLICY } from '../../lib/policy/starter.ts';
import { running } from '../support/running.ts';

describe('the policy', () => {
  it('stays as it last was while invalid, with one alert for all its mistakes, and an all-clear', async () => {
    const run = await running();
    run.service.policy = 'sorce: aws\ngrace: soon';
    await run.service.runFor(60);
    run.tag({ owner: 'ops' });
    await run.service.runFor(180);
    run.service.policy = 'source: aws';
    await run.service.runFor(60);
    expect(run.alerts()).toMatchObject([
      {
        kind: 'policy',
        text: [
          expect.stringContaining('last good'),
          expect.stringMatching(/^line 1/),
          expect.stringMatching(/^line 2/),
        ],
      },
      { kind: 'drift', outcome: 'protected' },
      { kind: 'all-clear' },
    ]);
  });

  // Terraform does not validate its variable, so even a deployed policy can be invalid.
  it.each([
    [undefined, /policy push policy.yaml --stack DriftSync/],
    [true, /[dD]eploy again/],
  ] as const)('is to be pushed only if the deploy does not own it: %s', async (policyIsDeployed, step) => {
    const { service, alerts } = await running();
    Object.assign(service.ports, { policyIsDeployed, flags: ['--stack', 'DriftSync'] });
    service.policy = 'source: asw';
    await service.runFor(60);
    const [check] = await serviceChecks({ ports: service.ports, settings: {}, hasPolicy: true } as DoctorContext);
    for (const said of [JSON.stringify(alerts()[0].next), check!.fix!]) {
      expect([said, said.includes('push')]).toEqual([expect.stringMatching(step), !policyIsDeployed]);
    }
  });

  it('allows no write if there has never been a good one', async () => {
    const run = await running({ policy: 'source: asw' });
    run.tag({ owner: 'ops' });
    await run.service.runFor(60);
    expect(run.service.patches).toEqual([]);
    expect(run.alerts()[1].findings).toMatchObject([{ withheld: 'there is no valid policy' }]);
  });

  it('as it starts out says nothing of an autoscaler', async () => {
    const run = await running({ policy: STARTER_POLICY });
    for (const size of [4, 5, 3, 6, 7, 6, 5]) {
      run.eks.autoscale('workers', size);
      await run.service.runFor(130);
    }
    expect(run.alerts()).toEqual([]);
  });
});

it('says once that Rancher is down, only when that lasts, and once that it is back', async () => {
  const kinds = async (minutes) => {
    const run = await running({
      faults: { outage: { system: 'rancher', from: 100_000, to: 100_000 + minutes * 60_000 } },
    });
    run.roll({ seconds: 1500, fails: false });
    await run.service.runFor(1200);
    return run
      .alerts()
      .filter(({ kind }) => kind !== 'drift')
      .map(({ kind, cluster }) => [kind, cluster]);
  };
  expect(await kinds(3)).toEqual([]);
  expect(await kinds(12)).toEqual([
    ['error', undefined],
    ['all-clear', undefined],
  ]);
});

it('says at once that the token is refused', async () => {
  const run = await running();
  run.service.ports.rancher.listClusters = () =>
    Promise.reject(new RancherError('401', { retryable: false, refused: true }));
  await run.service.runFor(60);
  expect(run.alerts()).toMatchObject([{ kind: 'error', harm: 'critical' }]);
});

it('announces a token that expires within 14 days, once', async () => {
  const run = await running();
  const expiry = run.clock.now() + 14 * 86_400_000 + 90 * 60_000;
  run.service.ports.rancher.tokenExpiry = async () => ({ at: expiry });
  await run.service.runFor(3700);
  expect(run.alerts()).toEqual([]);
  await run.service.runFor(3 * 3600);
  expect(run.alerts()).toMatchObject([{ kind: 'token' }]);
});

it("announces that user retention will lock out the token's user, and the end of that", async () => {
  const run = await running();
  const at = run.clock.now() + 13 * 86_400_000;
  run.service.ports.rancher.tokenExpiry = async () => ({ at, inactiveUser: 'u-abcde' });
  await run.service.runFor(3700);
  run.service.ports.rancher.tokenExpiry = async () => undefined;
  await run.service.runFor(3700);
  const command = `kubectl patch userattributes.management.cattle.io u-abcde --type merge --patch '{"disableAfter":"0s","deleteAfter":"0s"}'`;
  expect(run.alerts()).toMatchObject([
    { kind: 'token', title: expect.stringContaining("will lock out the token's user"), fix: { command } },
    { kind: 'all-clear' },
  ]);
});

it('rancher 28130: writes to neither of two Clusters for one EKS cluster, and says so', async () => {
  const run = await running();
  const { rancher } = run.service.ports;
  const twin = () => ({
    ...run.rancher.object,
    metadata: { ...run.rancher.object.metadata, name: 'c-twin', uid: 'twin' },
  });
  rancher.listClusters = async (page) =>
    page ? { items: [twin()] } : { items: [run.rancher.object], continueToken: 'next' };
  rancher.getCluster = async (id) => (id === 'c-twin' ? twin() : run.rancher.object);
  await run.service.runFor(60);
  run.tag({ owner: 'ops' });
  await run.service.runFor(180);
  expect(run.service.patches).toEqual([]);
  expect(run.alerts().map(({ text }) => text[1])).toEqual([
    expect.stringContaining('also imported as c-twin'),
    expect.stringContaining('also imported as c-00001'),
  ]);
});

it('closes the record of a cluster that has left Rancher', async () => {
  const run = await running();
  Object.assign(run.service.ports.rancher, {
    listClusters: async () => ({ items: [] }),
    getCluster: async () => undefined,
  });
  await run.service.runFor(60);
  expect(run.service.record().goneAt).toBeGreaterThan(run.start);
});

/** The rancher2 Terraform provider behind the gate, and on the way out of it. */
import { describe, expect, it } from 'vitest';
import { PROVIDER_CASES } from '../guard/provider-requests.ts';
import { gated } from './gated.ts';
import { readSaved } from './read-saved.ts';

const MINUTE = 60;

it.each(PROVIDER_CASES)('finds no edit in the recorded request $id that its HCL does not ask for', (one) => {
  const { cluster, states, body, asked } = one;
  const { gate, plan } = readSaved({ cluster, aws: states[0], sent: body.eksConfig });
  const unasked = gate.memory!.edits.filter(({ field }) => asked[field.split('.')[0]] == null);
  expect([unasked, gate.calls]).toEqual([[], []]);
  if (Object.values(asked).every((value) => value == null))
    expect(plan.journal.raised.filter(({ outcome }) => outcome === 'needs-person')).toEqual([]);
});

it.each(['imported', 'saved'])(
  'drops what a label change sends for a cluster that is %s, in one quiet line',
  async (origin) => {
    const { rancher, service, eks, alerts } = await gated({ origin, terraformManaged: true, may: undefined });
    const earlier = alerts().length;
    expect(rancher.save(rancher.providerUpdate(), 'provider')).toBe(true);
    await service.runFor(10 * MINUTE);
    expect(alerts().slice(earlier)).toMatchObject([{ severity: 'info', findings: [{ action: 'drop' }] }]);
    expect([eks.received, service.record().gate.edits]).toEqual([[], []]);
  },
);

it('proposes a value that the HCL declares, even where it may apply edits', async () => {
  const { rancher, service, ourCalls, holds } = await gated({ origin: 'imported', terraformManaged: true });
  rancher.save(rancher.providerUpdate({ declared: { kubernetesVersion: '1.34' } }), 'provider');
  await service.runFor(3 * MINUTE);
  expect([ourCalls(), holds()]).toEqual([[], [expect.stringContaining('rancher2 Terraform provider')]]);
});

describe.each([
  ['opts out', () => {}, 'method: mirror'],
  ['loses the manifest', (rancher) => (rancher.fenced = false), 'source: both'],
])('a cluster that %s', (_, leave, policy) => {
  it.each([true, false])('keeps a group that came while it was gated (ignore_changes: %s)', async (ignoreChanges) => {
    const { rancher, service, eks, state, rancherCalls } = await gated({ terraformManaged: true });
    rancher.providerPlan({ ignoreChanges });
    const { launchTemplate, nodeRole, subnets, scalingConfig } = eks.shown().nodegroups[0];
    const group = { clusterName: 'prod', nodegroupName: 'zonal', launchTemplate, nodeRole, subnets, scalingConfig };
    eks.call('terraform', 'CreateNodegroup', group, { seconds: 60, fails: false });
    await service.runFor(10 * MINUTE);
    service.policy = policy;
    leave(rancher);
    await service.runFor(10 * MINUTE);
    expect(state()).toBeUndefined();
    const passed = rancher.save(rancher.providerUpdate({ ignoreChanges }), 'provider');
    await service.runFor(15 * MINUTE);
    expect(
      eks
        .shown()
        .nodegroups.map(({ nodegroupName }) => nodegroupName)
        .sort(),
    ).toEqual(['workers', 'zonal']);
    if (ignoreChanges) expect([passed, rancherCalls()]).toEqual([true, []]);
  });
});

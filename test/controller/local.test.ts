import { expect, it, onTestFinished } from 'vitest';
import { startPauseOrMute } from '../../lib/commands/pause-mute.ts';
import { LocalService } from '../../lib/controller/local.ts';
import { accountOf } from '../../lib/core/model/arn.ts';
import { sandboxPorts } from '../../lib/sandbox/demo-stage.ts';
import { Sandbox } from '../../lib/sandbox/sandbox.ts';
import { serve } from '../../lib/sandbox/serve.ts';
import { tag } from '../cli/saved.ts';

async function local() {
  const sandbox = new Sandbox();
  const prod = sandbox.addCluster({ name: 'prod', origin: 'saved' });
  const server = await serve(sandbox);
  onTestFinished(() => server.close());
  const ports = sandboxPorts(sandbox, server.url, { policy: 'source: aws', alerts: [] });
  const service = new LocalService(ports);
  await service.once();
  return { sandbox, prod, ports, service };
}

it('reports the alerts of both reconciles when a read is repeated', async () => {
  const { sandbox, prod, ports, service } = await local();
  ports.publish = () => Promise.reject(new Error('down'));
  tag(prod, { team: 'data' });
  await service.once();

  const sent = [];
  ports.publish = async ({ id }) => void sent.push(id);
  tag(prod, { team: 'platform' });
  const started = sandbox.clock.now();
  const [{ alerts }] = await service.once();
  expect([sandbox.clock.now() > started, sent.length > 0]).toEqual([true, true]);
  expect(alerts.map(({ id }) => id)).toEqual(sent);
});

it('refuses to pause an account whose clusters have all left Rancher', async () => {
  const { ports } = await local();
  const [record] = await ports.store.clusters();
  await ports.store.saveCluster(await ports.store.cluster(record.id), { ...record, goneAt: ports.clock.now() });
  const selection = { names: [], accounts: [accountOf(record.identity.arn)] };
  await expect(
    startPauseOrMute(
      { kind: 'pause', selection, reason: 'upgrade', duration: 60_000 },
      { who: async () => 'me', ports },
    ),
  ).rejects.toThrow('removed from Rancher');
});

it('gives no all-clear for a missing fence just because the policy has become invalid', async () => {
  const { ports, service } = await local();
  const titles = [];
  ports.publish = async ({ title }) => void titles.push(title);
  for (const policy of ['method: gate', 'methd: gate']) {
    ports.readPolicy = async () => policy;
    await service.once();
  }
  expect(titles).toContain('The gate is not in force');
  expect(titles).not.toContain('Nothing is missing for the gate any more');
});

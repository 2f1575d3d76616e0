/** The production watch against a real API server, through the stand-in for Rancher's proxy. */
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type ServerResponse } from 'node:http';
import { beforeAll, expect, it, onTestFinished, vi } from 'vitest';
import { tokenAccess } from '../../../lib/clients/rancher/access.ts';
import { rancherClient } from '../../../lib/clients/rancher/client.ts';
import { rancherChecks } from '../../../lib/commands/doctor/rancher.ts';
import { listEksClusters } from '../../../lib/controller/schedule/list-clusters.ts';
import { watchSaves } from '../../../lib/controller/schedule/watch-saves.ts';
import { FORM_VERSION_ANNOTATION } from '../../../lib/core/model/gate.ts';
import { systemClock } from '../../../lib/core/util/clock.ts';
import { CLUSTERS, describeWithServers, startRancher, until, type Rancher } from '../../support/servers/index.ts';
import { startNetwork } from '../proxy/network.ts';

describeWithServers('the watch for saves', () => {
  let rancher: Rancher;
  const portsFor = (token = rancher.token) => ({
    rancher: rancherClient(tokenAccess({ ...rancher, token })),
    clock: { ...systemClock, sleep: async () => undefined },
    writer: { may: 'settings' },
  });
  const merge = async (id, patch) =>
    expect((await rancher.request('PATCH', `${CLUSTERS}/${id}`, patch)).status).toBe(200);
  const save = (id, tags) => merge(id, { spec: { eksConfig: { tags } } });
  const watches = () => rancher.requests.filter(({ path }) => path.includes('watch=true'));

  async function watching(change = {}) {
    const ports = portsFor();
    const [stop, ids] = [new AbortController(), [] as string[]];
    const queue = { send: async (name, jobs) => void ids.push(...jobs.map(({ id }) => `${name} ${id}`)) };
    const list = { ...(await listEksClusters(ports)), ...change };
    return {
      start: () => {
        const done = watchSaves(list, ports, queue, stop.signal);
        onTestFinished(() => (stop.abort(), done));
      },
      /** Events come in order, so all that came before this cluster's are handled by then. */
      upTo: (id) => until('the job', async () => ids.includes(`urgent ${id}`)).then(() => ids),
    };
  }

  beforeAll(async () => {
    rancher = await startRancher();
    for (const name of ['a', 'b', 'c', 'mirrored']) {
      const annotations = name === 'mirrored' ? {} : { [FORM_VERSION_ANNOTATION]: '1' };
      const spec = { eksConfig: { displayName: name, region: 'us-west-2', imported: true } };
      const head = { apiVersion: 'management.cattle.io/v3', kind: 'Cluster' };
      await rancher.createCluster({ ...head, metadata: { name, annotations }, spec });
    }
    return () => rancher.stop();
  });

  it('queues a save once, and neither status noise, our patch nor a mirrored cluster', async () => {
    const { start, upTo } = await watching();
    await save('a', { team: 'before the watch began' });
    start();
    await merge('a', { status: { conditions: [{ type: 'Updated', status: 'Unknown' }] } });
    await save('a', null);
    await save('a', { team: 'before the watch began' });
    await merge('b', { status: { requested: { pods: '7' } } });
    await save('mirrored', { team: 'data' });
    await save('c', { team: 'é'.repeat(200_000) });
    expect(await upTo('c')).toEqual(['urgent a', 'urgent c']);
    await save('c', null);
  });

  it('goes on from its last event after a dropped connection, an error and a login page', async () => {
    const { start, upTo } = await watching();
    start();
    await save('a', { team: 'first' });
    await upTo('a');
    const { resourceVersion } = (await rancher.getCluster('a')).metadata;
    rancher.answerNext(1, { status: 502, body: '<html>Bad gateway</html>' });
    rancher.answerNext(1, { status: 200, body: '<html>\nLog in\n</html>' });
    rancher.dropConnections();
    await save('b', { team: 'meanwhile' });
    expect(await upTo('b')).toEqual(['urgent a', 'urgent b']);
    expect(watches().at(-1)!.path).toMatch(new RegExp(`^/k8s/clusters/local/.*resourceVersion=${resourceVersion}$`));
  });

  it('starts from the present after 410 Gone, and skips the saves that the sweep has listed', async () => {
    const { start, upTo } = await watching({ resourceVersion: '1' });
    await save('c', { team: 'missed' });
    start();
    await upTo('c');
    await save('a', { team: 'later' });
    expect(await upTo('a')).toEqual(['urgent c', 'urgent a']);
    expect(watches().at(-1)!.path).toMatch(/resourceVersion=0$/);
  });

  it('gives up without the right to watch, and doctor says so', async () => {
    const [allowed, denied] = [portsFor(), portsFor(rancher.users.nobody.token)];
    const list = await listEksClusters(allowed);
    await expect(watchSaves(list, denied, {}, new AbortController().signal)).rejects.toThrow(/403.*global-role/);

    const check = async (ports, applyEdits) =>
      (await rancherChecks({ ports, settings: { applyEdits, rancher: {} } }, { clusters: [] })).find(
        ({ name }) => name === 'rancher-watch',
      );
    expect(await check(denied, 'settings')).toMatchObject({
      status: 'warning',
      fix: expect.stringMatching(/manifests/),
    });
    expect(await check(denied, undefined)).toBeUndefined();
    expect(await check(allowed, 'settings')).toMatchObject({ status: 'passed' });
    expect(await check(portsFor(rancher.users.iam.token), 'settings')).toMatchObject({ status: 'passed' });
  });
});

it('gets each event through an HTTP proxy while the reply is still open', async () => {
  let reply: ServerResponse;
  const send = (resourceVersion) =>
    reply.write(`${JSON.stringify({ type: 'MODIFIED', object: { metadata: { resourceVersion } } })}\n`);
  const server = createServer((_, response) => ((reply = response), send('1')));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const network = await startNetwork(`http://127.0.0.1:${server.address().port}`);
  onTestFinished(() => void (server.close(), vi.unstubAllEnvs()));
  vi.stubEnv('HTTPS_PROXY', network.env.HTTPS_PROXY);
  const access = { url: network.url('rancher'), token: 'token-abc:testing', ca: readFileSync(network.caFile, 'utf8') };

  const [stop, seen] = [new AbortController(), [] as string[]];
  await rancherClient(tokenAccess(access)).watchClusters('0', stop.signal, async ({ object }) => {
    if (seen.push(object.metadata.resourceVersion) === 1) send('2');
    else stop.abort();
  });
  expect([seen, network.routes()]).toEqual([['1', '2'], { proxied: ['rancher'], direct: [] }]);
});

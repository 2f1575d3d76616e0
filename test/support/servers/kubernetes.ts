import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { request } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { inject } from 'vitest';
import { GO_RUNTIME } from '../suite/thrift.ts';
import { freePort, launch } from './process.ts';

export interface User {
  name: string;
  token: string;
  groups: string[];
}

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  /** Parsed if it is JSON. */
  body: any;
}

export interface RequestOptions {
  token?: string;
  /** By default JSON, or for a PATCH a JSON Patch (an array) or a merge patch (an object). */
  contentType?: string;
}

function contentTypeOf(method: string, body: unknown) {
  if (method !== 'PATCH') return 'application/json';
  return Array.isArray(body) ? 'application/json-patch+json' : 'application/merge-patch+json';
}

async function startEtcd(directory: string) {
  return launch('etcd', {
    async args(port) {
      const client = `http://127.0.0.1:${port}`;
      const peer = `http://127.0.0.1:${await freePort()}`;
      return [
        `--data-dir=${join(directory, `etcd-${port}`)}`,
        `--listen-client-urls=${client}`,
        `--advertise-client-urls=${client}`,
        `--listen-peer-urls=${peer}`,
        `--initial-advertise-peer-urls=${peer}`,
        `--initial-cluster=default=${peer}`,
        '--unsafe-no-fsync',
      ];
    },
    isReady: async (port) => (await fetch(`http://127.0.0.1:${port}/health`)).ok,
    env: { ...GO_RUNTIME, ...(process.arch === 'arm64' && { ETCD_UNSUPPORTED_ARCH: 'arm64' }) },
  });
}

/** Starts etcd and an empty kube-apiserver. Requests are made as `admin` unless they name a token. */
export async function startKubernetes(admin: User, others: User[], program?: string) {
  const directory = mkdtempSync(join(inject('runFolder'), 'kube-'));
  const file = (name: string) => join(directory, name);
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  writeFileSync(file('sa.key'), privateKey.export({ type: 'sec1', format: 'pem' }));
  const rows = [admin, ...others].map(({ token, name, groups }) => `${token},${name},${name},"${groups.join(',')}"`);
  writeFileSync(file('tokens.csv'), rows.join('\n'));
  const certificate = () => readFileSync(file('apiserver.crt'), 'utf8');

  async function send(port: number, method: string, path: string, body?: unknown, options: RequestOptions = {}) {
    const outgoing = request(`https://127.0.0.1:${port}${path}`, {
      method,
      ca: certificate(),
      headers: {
        authorization: `Bearer ${options.token ?? admin.token}`,
        // The field manager of a write that names none. Rancher's server writes for its form and for the provider.
        'user-agent': 'rancher/v0.0.0',
        'content-type': options.contentType ?? contentTypeOf(method, body),
      },
    }).end(JSON.stringify(body));
    const [response] = (await once(outgoing, 'response')) as [IncomingMessage];
    const content = await text(response);
    const isJson = response.headers['content-type']?.includes('json');
    return {
      status: response.statusCode,
      headers: response.headers,
      body: isJson ? JSON.parse(content) : content,
    } as Reply;
  }

  const running: { stop(): Promise<void> }[] = [];
  async function stop() {
    await Promise.all(running.map((server) => server.stop()));
    rmSync(directory, { recursive: true, force: true });
  }

  try {
    const etcd = await startEtcd(directory);
    running.push(etcd);
    const api = await launch('kube-apiserver', {
      program,
      args: (port) => [
        `--etcd-servers=http://127.0.0.1:${etcd.port}`,
        '--bind-address=127.0.0.1',
        '--advertise-address=127.0.0.1',
        '--endpoint-reconciler-type=none',
        `--secure-port=${port}`,
        `--cert-dir=${directory}`,
        `--token-auth-file=${file('tokens.csv')}`,
        '--authorization-mode=RBAC',
        `--service-account-key-file=${file('sa.key')}`,
        `--service-account-signing-key-file=${file('sa.key')}`,
        `--service-account-issuer=https://127.0.0.1:${port}`,
        '--service-cluster-ip-range=10.0.0.0/24',
        '--enable-priority-and-fairness=false',
      ],
      isReady: async (port) => (await send(port, 'GET', '/readyz')).status === 200,
      env: GO_RUNTIME,
    });
    running.push(api);
    return {
      url: `https://127.0.0.1:${api.port}`,
      directory,
      pids: [etcd.pid, api.pid],
      tls: { cert: certificate(), key: readFileSync(file('apiserver.key'), 'utf8') },
      request: (method: string, path: string, body?: unknown, options?: RequestOptions) =>
        send(api.port, method, path, body, options),
      stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** Stands for Lambda's Invoke, and for STS with real signatures, around the bundled command function. */
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { Sha256 } from '@aws-crypto/sha256-js';
import { SignatureV4 } from '@smithy/signature-v4';
import { ACCESSES } from '../../lib/core/settings.ts';
import { motoRequest, ROOT } from '../support/deploy.ts';
import { loopbackAws, startLambda, type Lambda } from './lambda.ts';
import type { World } from './world.ts';

export const personArn = (accessKey: string) => `arn:aws:sts::123456789012:assumed-role/on-call/${accessKey}`;

/** The access key whose secret, `testing`, signed exactly this request for the region's STS. */
export async function signer({ headers }: Pick<IncomingMessage, 'headers'>, body: string, region: string) {
  const [, accessKeyId = '', names = ''] =
    /Credential=(\w+)\/.*SignedHeaders=([^,]+)/.exec(headers.authorization ?? '') ?? [];
  const mustBeSigned = Object.keys(headers).filter((name) => /^(host|content-type|x-amz-.*)$/.test(name));
  if (!mustBeSigned.every((name) => names.split(';').includes(name))) return undefined;
  const hostname = `sts.${region}.amazonaws.com`;
  const signed = Object.fromEntries(
    names.split(';').map((name) => [name, name === 'host' ? hostname : String(headers[name])]),
  );
  const signingDate = new Date(String(headers['x-amz-date']).replace(/(....)(..)(..T..)(..)/, '$1-$2-$3:$4:'));
  const credentials = { accessKeyId, secretAccessKey: 'testing' };
  const again = await new SignatureV4({
    service: 'sts',
    region,
    credentials,
    sha256: Sha256,
    applyChecksum: false,
  }).sign({ method: 'POST', protocol: 'https:', hostname, path: '/', headers: signed, body }, { signingDate });
  return again.headers.authorization === headers.authorization ? accessKeyId : undefined;
}

/** `mayInvoke` is IAM's verdict on an access key and a function's name. */
export async function startCommandRoute(
  world: World,
  mayInvoke: (accessKey: string, name: string) => boolean,
  stops: (() => unknown)[],
) {
  const { moto, gateway, settings } = world;
  const functions = new Map<string, Lambda>();
  const invocations: { name: string; event: any }[] = [];
  const hooks: { before?: (operation: string) => unknown } = {};

  async function answer(request: IncomingMessage): Promise<[number, Record<string, string>, string]> {
    const body = await text(request);
    const name = /functions\/([^/]+)\/invocations/.exec(request.url ?? '')?.[1];
    if (name) {
      const accessKey = /Credential=(\w+)/.exec(request.headers.authorization ?? '')?.[1] ?? '';
      if (!mayInvoke(accessKey, name))
        return [403, { 'x-amzn-errortype': 'AccessDeniedException' }, '{"Message":"Not allowed."}'];
      const event = JSON.parse(body);
      invocations.push({ name, event });
      await hooks.before?.(JSON.parse(event.body).name);
      const { result, error } = await functions.get(name)!.invoke(event);
      return error
        ? [200, { 'x-amz-function-error': 'Unhandled' }, JSON.stringify({ error })]
        : [200, {}, JSON.stringify(result)];
    }
    if (!body.includes('GetCallerIdentity')) {
      const headers = {
        authorization: request.headers.authorization!,
        'content-type': request.headers['content-type']!,
      };
      const reply = await fetch(gateway.url, { method: 'POST', headers, body });
      return [reply.status, {}, await reply.text()];
    }
    const accessKey = await signer(request, body, moto.region);
    if (!accessKey)
      return [
        403,
        {},
        '<ErrorResponse><Error><Code>SignatureDoesNotMatch</Code><Message>No.</Message></Error></ErrorResponse>',
      ];
    const result = `<GetCallerIdentityResult><Arn>${personArn(accessKey)}</Arn></GetCallerIdentityResult>`;
    return [200, {}, `<GetCallerIdentityResponse>${result}</GetCallerIdentityResponse>`];
  }

  const server = createServer((request, response) => {
    void answer(request).then(([status, headers, body]) => response.writeHead(status, headers).end(body));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  stops.push(() => [server.closeAllConnections(), server.close()]);
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  for (const access of ACCESSES) {
    const name = `${settings.name}-${access}`;
    const deployed = await motoRequest(moto, 'lambda', `/2015-03-31/functions/${name}/configuration`);
    const environment = {
      ...deployed.Environment.Variables,
      ...loopbackAws(gateway.url, moto.region, `${access}Function`),
      AWS_ENDPOINT_URL_STS: url,
    };
    const bundle = join(ROOT, 'dist/lambdas/command/index.mjs');
    const lambda = await startLambda({ bundle, environment, memory: deployed.MemorySize, timeout: deployed.Timeout });
    stops.push(lambda.stop);
    functions.set(name, lambda);
  }
  return { url, functions, invocations, hooks };
}

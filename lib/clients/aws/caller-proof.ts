/**
 * Lambda does not tell a function who invoked it. So the caller signs a GetCallerIdentity call, with a header that
 * ties it to one request, and the function sends that call to STS. The proof allows nothing else, and lasts 15 minutes.
 */
import { createHash } from 'node:crypto';
import { Sha256 } from '@aws-crypto/sha256-js';
import { GetCallerIdentityCommand, STSClient, type STSClientConfig } from '@aws-sdk/client-sts';
import { SignatureV4 } from '@smithy/signature-v4';
import { UsageError } from '../../core/util/errors.ts';
import { awsFault } from './client.ts';

const BINDING = 'x-drift-sync-request';
const BODY = 'Action=GetCallerIdentity&Version=2011-06-15';
const SENT = ['authorization', 'x-amz-date', 'x-amz-security-token'];

interface SignedRequest {
  /** The account, region and name of the function. */
  target: string;
  body: string;
}

/** What the caller signs and the function sends, besides the host. */
function headersFor({ target, body }: SignedRequest): Record<string, string> {
  const binding = createHash('sha256').update(`${target}\n${body}`).digest('hex');
  return { 'content-type': 'application/x-www-form-urlencoded', [BINDING]: binding };
}

function only(headers: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => SENT.includes(name)));
}

export async function proveCaller(subject: SignedRequest, config: STSClientConfig): Promise<Record<string, string>> {
  const { config: sts } = new STSClient(config);
  const region = await sts.region();
  // The function asks its region's usual endpoint, whichever one the caller is set up for.
  const { hostname } = sts.endpointProvider({ Region: region }).url;
  const signer = new SignatureV4({
    service: 'sts',
    region,
    credentials: sts.credentials,
    sha256: Sha256,
    applyChecksum: false,
  });
  const headers = { host: hostname, ...headersFor(subject) };
  return only(
    (await signer.sign({ method: 'POST', protocol: 'https:', hostname, path: '/', headers, body: BODY })).headers,
  );
}

/** The caller's ARN. Only the signature is the caller's: the address and the call are our own. */
export async function identifyCaller(
  subject: SignedRequest,
  proof: Record<string, string> | undefined,
  config: STSClientConfig,
): Promise<string> {
  const signed = /SignedHeaders=([^,\s]+)/g;
  const lists = [...(proof?.authorization ?? '').matchAll(signed)].map(([, names = '']) => names.split(';'));
  if (!proof || lists.length !== 1 || !lists[0]?.includes(BINDING))
    throw new UsageError('Nothing was done: the request does not prove who sent it.');
  const signer: STSClientConfig['signer'] = {
    sign: async (request) => {
      // AWS wants every x-amz-* header signed, and the caller could not know this one.
      delete request.headers['x-amz-user-agent'];
      Object.assign(request.headers, only(proof), headersFor(subject), { 'content-length': String(BODY.length) });
      return Object.assign(request, { body: BODY });
    },
  };
  const { Arn } = await new STSClient({ ...config, signer })
    .send(new GetCallerIdentityCommand({}))
    .catch((error: unknown) => {
      throw new UsageError(`Nothing was done. ${awsFault('confirm who you are', error).message}`);
    });
  if (!Arn) throw new UsageError('Nothing was done: STS did not say who you are.');
  return Arn;
}

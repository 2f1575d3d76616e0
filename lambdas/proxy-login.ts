/** Gives the proxy agent its user and password, from a secret. */
import { Agent } from 'node:https';
import { SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { CLIENT_DEFAULTS, diagnose, PROXY_TIMEOUT } from '../lib/clients/aws/client.ts';
import { readSecret } from '../lib/clients/aws/secrets.ts';
import { useProxyLogin } from '../lib/clients/proxy/agent.ts';
import { proxyError } from '../lib/clients/proxy/choose.ts';
import { ProxyLogin } from '../lib/clients/proxy/login.ts';
import { PROXY_SECRET_VARIABLE } from '../lib/core/settings.ts';

/** This one call bypasses the proxy, which needs the login that it fetches. */
async function readDirectly(secret: string): Promise<string> {
  const requestHandler = { ...CLIENT_DEFAULTS.requestHandler, httpsAgent: new Agent() };
  // It times out before the connection that waits for it, so that the error names the cause.
  const abortSignal = AbortSignal.timeout(PROXY_TIMEOUT);
  const client = new SecretsManagerClient({ ...CLIENT_DEFAULTS, requestHandler, maxAttempts: 1 });
  const fail = (reason: string, cause?: unknown): never => {
    const advice = 'Check the secret, and that the function reaches Secrets Manager without the proxy';
    throw proxyError(`Cannot get the proxy's login from the secret ${secret}: ${reason}. ${advice}`, cause);
  };
  const text = await readSecret(client, secret, abortSignal).catch((cause: unknown) =>
    fail(abortSignal.aborted ? 'no answer' : diagnose(cause).detail, cause),
  );
  return text ?? fail('it does not exist or has no value');
}

export function logInToProxy(): void {
  const secret = process.env[PROXY_SECRET_VARIABLE];
  if (secret) useProxyLogin(new ProxyLogin(secret, () => readDirectly(secret)));
}

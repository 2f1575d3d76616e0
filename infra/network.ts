/** How functions reach the network: their VPC and their proxy. */
import { Stack, Token } from 'aws-cdk-lib';
import { SecurityGroup } from 'aws-cdk-lib/aws-ec2';
import type { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { FunctionOptions } from 'aws-cdk-lib/aws-lambda';
import type { Construct } from 'constructs';
import { z } from 'zod';
import { parseProxy } from '../lib/clients/proxy/choose.ts';
import { PROXY_SECRET_VARIABLE } from '../lib/core/settings.ts';
import type { DriftSyncProps, ProxyOptions } from './props.ts';
import { secretAccess } from './secrets.ts';
import { storedSecret } from './targets.ts';

/** A function's VPC, and the environment variables for its proxy. */
export type Network = Pick<FunctionOptions, 'vpc' | 'vpcSubnets' | 'securityGroups' | 'environment'> & {
  /** What it needs in order to read the proxy's secret. */
  proxyStatements?: PolicyStatement[];
};

export interface Networks {
  /** For the functions that call Rancher. */
  rancher: Network;
  /** The others connect directly by default, so that alerts arrive even if the VPC or the proxy is down. */
  others: Network;
}

export function networksFor(scope: Construct, { vpc, vpcSubnets, securityGroups, proxy }: DriftSyncProps): Networks {
  const proxyStatements = proxy?.secret && secretAccess(proxy.secret).statements;
  const groups = vpc && [...(securityGroups ?? [new SecurityGroup(scope, 'Outbound', { vpc })])];
  const rancher = { vpc, vpcSubnets, securityGroups: groups, environment: proxyVariables(proxy), proxyStatements };
  return { rancher, others: proxy?.allFunctions ? rancher : {} };
}

export const NO_PASSWORD =
  "a password here would show in each function's configuration, even from a reference or a parameter. " +
  'Write the URL as http://HOST:PORT, and store the login in proxy.secret (context key proxySecret)';

function isResolvedAtDeploy(url: string): boolean {
  return Token.isUnresolved(url) || url.includes('{{resolve:');
}

/** A token cannot be checked at synth, so it may stand only for the host and the port. */
function mayHavePassword(url: string): boolean {
  return isResolvedAtDeploy(url) ? !/^https?:\/\/[^@]+$/.test(url) : /:.*@/s.test(url.replace(/^\w+:\/\//, ''));
}

/** CloudFormation puts the value of such a reference in the function's environment. */
export function refersToSecret(stack: Stack, url: string): boolean {
  return /\{\{resolve:(secretsmanager|ssm-secure):/.test(JSON.stringify(stack.resolve(url)));
}

// No message quotes the URL, which may hold a password.
export const proxySchema = z.strictObject({
  url: z
    .string()
    .refine((url) => !mayHavePassword(url), { error: NO_PASSWORD, abort: true })
    .refine(
      (url) => isResolvedAtDeploy(url) || !!parseProxy(url),
      'expected a URL such as http://proxy.example.com:3128',
    ),
  secret: storedSecret.optional(),
  noProxy: z.array(z.string().regex(/^\S+$/, 'expected a host, a domain or an address range')).optional(),
  allFunctions: z.boolean().optional(),
} satisfies Record<keyof ProxyOptions, z.ZodType>);

export function proxyVariables(proxy: ProxyOptions | undefined): Record<string, string> {
  if (!proxy) return {};
  const { url, noProxy, secret } = proxy;
  return {
    HTTPS_PROXY: url,
    ...(noProxy?.length && { NO_PROXY: noProxy.join(',') }),
    ...(secret && { [PROXY_SECRET_VARIABLE]: secretAccess(secret).reference }),
  };
}

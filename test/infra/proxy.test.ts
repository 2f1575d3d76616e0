import { CfnParameter, SecretValue, type Stack } from 'aws-cdk-lib';
import { Key } from 'aws-cdk-lib/aws-kms';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { expect, it } from 'vitest';
import { propsFrom, readContext } from '../../infra/context.ts';
import type { ProxyOptions } from '../../infra/index.ts';
import type { Template } from '../support/deploy.ts';
import { flatten, functionOf, importVpc, propertiesOf, statementsOf, synth } from './support.ts';

const url = 'http://proxy.example.com:3128';
const CALL_RANCHER = ['operator', 'reconcile', 'sweep', 'viewer'];

const withProxy = (proxy: ProxyOptions | ((stack: Stack) => ProxyOptions)) =>
  synth((stack) => ({
    proxy: typeof proxy === 'function' ? proxy(stack) : proxy,
    vpc: importVpc(stack),
    applyEdits: true,
    slack: [{ name: 'ops' }],
  }));
const named = (template: Template, fits: (properties: any) => unknown) =>
  propertiesOf(template, 'AWS::Lambda::Function')
    .filter(fits)
    .map(({ FunctionName }) => String(FunctionName).replace('drift-sync-', ''))
    .sort();

it.each([
  [undefined, CALL_RANCHER],
  [true, ['apply', 'deliver', 'route', ...CALL_RANCHER].sort()],
])('with allFunctions %s, gives the proxy and the VPC to %j', (allFunctions, names) => {
  const template = withProxy({ url, noProxy: ['.amazonaws.com', '10.0.0.0/8'], allFunctions });
  const hasProxy = ({ Environment: { Variables } }) =>
    Variables.HTTPS_PROXY === url && Variables.NO_PROXY === '.amazonaws.com,10.0.0.0/8';
  expect([named(template, hasProxy), named(template, (it) => it.VpcConfig)]).toEqual([names, names]);
});

it('takes the proxy from the context', async () => {
  const { context, problems } = await readContext({
    proxy: url,
    noProxy: 'a.test, b.test',
    proxyAllFunctions: 'true',
    proxySecret: 'ops/proxy',
  });
  const { Variables } = functionOf(
    synth((stack) => propsFrom(stack, context)),
    'route',
  ).Environment;
  expect([problems, Variables]).toMatchObject([
    [],
    { HTTPS_PROXY: url, NO_PROXY: 'a.test,b.test', DRIFT_SYNC_PROXY_SECRET: 'ops/proxy' },
  ]);
});

it.each([
  [undefined, CALL_RANCHER],
  [true, ['apply', 'deliver', 'route', ...CALL_RANCHER].sort()],
])(
  "with allFunctions %s, lets %j read the proxy's secret, and puts only its name in the template",
  (allFunctions, names) => {
    const template = withProxy((stack) => ({
      url,
      allFunctions,
      secret: Secret.fromSecretNameV2(stack, 'Login', 'ops/proxy'),
    }));
    const reads = ({ FunctionName }) =>
      JSON.stringify(statementsOf(template, FunctionName.replace('drift-sync-', ''))).includes(
        'secret:ops/proxy-??????',
      );
    const knows = ({ Environment }) => Environment.Variables.DRIFT_SYNC_PROXY_SECRET === 'ops/proxy';
    expect([named(template, reads), named(template, knows)]).toEqual([names, names]);
    expect(JSON.stringify(template)).not.toContain('{{resolve:');
  },
);

it("lets the apply function use the stack's key when it has the proxy's secret to read", () => {
  const template = synth((stack) => ({
    applyEdits: true,
    encryptionKey: new Key(stack, 'Key'),
    proxy: { url, allFunctions: true, secret: Secret.fromSecretNameV2(stack, 'Login', 'ops/proxy') },
  }));
  expect(statementsOf(template, 'apply').flatMap(({ Action }) => Action)).toContain('kms:Decrypt');
});

const parameter = (stack: Stack) => new CfnParameter(stack, 'Given').valueAsString;
const reference = () => SecretValue.secretsManager('proxy').unsafeUnwrap();

it('takes a host that is only known at deploy time', () => {
  const template = withProxy((stack) => ({ url: `http://${parameter(stack)}:3128` }));
  expect(flatten(functionOf(template, 'sweep').Environment.Variables.HTTPS_PROXY)).toBe('http://<Given>:3128');
});

it.each<(stack: Stack) => string>([
  () => 'http://ann:hunter2@proxy.example.com',
  () => 'ann:hunter2@proxy.example.com:3128',
  () => 'http://ann:hunter2/#@proxy.example.com',
  () => '{{resolve:secretsmanager:proxy}}',
  () => 'http://ann:{{resolve:ssm:/proxy}}@proxy.example.com',
  () => 'http://{{resolve:ssm-secure:/proxy}}',
  reference,
  () => `http://${reference()}`,
  parameter,
  (stack) => `http://ann:hunter2@${parameter(stack)}`,
  (stack) => `http://${parameter(stack)}@proxy.example.com`,
])('refuses a URL that has a password, or could get one at deploy time (%#)', (urlIn) => {
  expect(() => withProxy((stack) => ({ url: urlIn(stack) }))).toThrow(/^(?!.*hunter2).*proxy.url: .*proxy.secret/s);
});

it.each<[ProxyOptions, RegExp]>([
  [{ url: 'socks5://proxy.example.com' }, /proxy.url: expected a URL/],
  [{ url, secret: 'ann:hunter2' as never }, /proxy.secret: expected a secret(?!.*hunter2)/],
  [{ url, noProxy: ['a b'] }, /proxy.noProxy\[0\]: expected a host/],
  [{ url, noProxy: Array(200).fill('rancher.example.com') }, /environment would take.*noProxy/],
])('refuses a wrong proxy (%#)', (proxy, message) => {
  expect(() => withProxy(proxy)).toThrow(message);
});

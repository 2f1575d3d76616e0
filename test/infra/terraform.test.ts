import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { App, Stack } from 'aws-cdk-lib';
import { describe, expect, it } from 'vitest';
import { propsFrom, readContext } from '../../infra/context.ts';
import { DriftSync } from '../../infra/index.ts';
import { ROOT, type Template } from '../support/deploy.ts';
import { findProgram, missingTerraform } from '../support/servers/programs.ts';
import { hubTemplate } from '../support/terraform-modules.ts';
import { HUB, templateOf, temporaryDirectory } from './support.ts';

const secret = (name: string) => `arn:aws:secretsmanager:us-west-2:123456789012:secret:${name}-AbCdEf`;
const some = <Item>(length: number, item: (index: number) => Item) => Array.from({ length }, (_, index) => item(index));
const accounts = (length: number) => some(length, (index) => String(200_000_000_000 + index));
const OPS = [{ address: 'ops@example.com' }];

const render = (variables: object) => hubTemplate({ rancher_secret_arn: secret('rancher'), ...variables });

/** The same settings, given to the CDK app. */
async function synthesise({ policy, vpc, pagerduty = {}, slack = {}, emails = [], ...given }: any) {
  const target = ({ secret_arn, min_harm, ...rest }: any) => ({
    ...(secret_arn && { secret: secret_arn }),
    minHarm: min_harm,
    ...rest,
  });
  const targets = (map: object) =>
    Object.keys(map)
      .sort()
      .map((name) => ({ name, ...target(map[name]) }));
  const { context, problems } = await readContext({
    ...Object.fromEntries(
      Object.entries(given).map(([key, value]) => [key.replace(/_(.)/g, (_, it) => it.toUpperCase()), value]),
    ),
    ...(vpc && { vpc: 'vpc-0123', subnets: vpc.subnet_ids, securityGroups: vpc.security_group_ids }),
    rancherSecret: secret('rancher'),
    pagerDuty: targets(pagerduty),
    slack: targets(slack),
    emails: emails.map(target),
  });
  expect(problems).toEqual([]);
  const stack = new Stack(new App({ outdir: temporaryDirectory() }), context.stackName ?? 'DriftSync');
  new DriftSync(stack, 'Default', { ...propsFrom(stack, context), policy });
  return templateOf(stack);
}

/** Leaves out what may differ: the bucket, the ids of repeated resources, the order of keys, and the table's stack. */
function comparable({ Resources, Outputs }: Template) {
  const repeated = (id: string) =>
    /examplecom|Deliveryemail|DeliverySecrets|Parameters(accounts|targets)|AllowEventRule/.test(id);
  const nameOf = (id: string) => (repeated(id) ? (Resources[id]!.Properties.TopicName ?? Resources[id]!.Type) : id);
  const simple = (value: any, key = ''): any => {
    if (key === 'Ref') return nameOf(value);
    if (key === 'DependsOn')
      return value
        .filter((id) => !id.startsWith('StateTable'))
        .map(nameOf)
        .sort();
    if (key === 'Value' && typeof value === 'string' && /^\[.*\]$/.test(value)) return simple(JSON.parse(value));
    if (typeof value === 'string') return value.replace(/(?<=targets-\d-)\w{16}/g, '');
    if (Array.isArray(value)) return value.map((item) => simple(item));
    if (!(value instanceof Object)) return value;
    const entries = Object.keys(value)
      .sort()
      .filter((it) => it !== 'S3Bucket')
      .map((it) => [it, simple(value[it], it)]);
    return Object.fromEntries(entries.filter(([it, item]) => it !== 'DependsOn' || item.length > 0));
  };
  const resources = Object.entries(Resources).filter(([id]) => !id.startsWith('StateTable'));
  return [
    ...resources.map(([id, body]) => `${nameOf(id)} ${JSON.stringify(simple(body))}`).sort(),
    simple(Outputs.Settings),
  ];
}

describe.skipIf(missingTerraform())('the module hub', () => {
  it.each<[string, object]>([
    ['one address', { emails: OPS }],
    ['no target', { no_alert_targets: true, apply_edits: true, member_accounts: accounts(240) }],
    ['only Slack', { slack: { ops: { secret_arn: secret('hook') } }, policy: 'source: aws\n' }],
    ['only an address with a least harm', { emails: [{ ...OPS[0], min_harm: 'warning' }] }],
    [
      'everything, 1,000 accounts and 100 targets',
      {
        name: 'fleet',
        stack_name: 'Fleet',
        policy: 'refusal: \'Ändern: "${repo}" <%{x}>\'\n',
        apply_edits: 'rolls',
        rancher_principals: ['arn:aws:iam::123456789012:user/rancher', 'arn:aws:iam::123456789012:role/a/b'],
        vpc: { subnet_ids: ['subnet-01', 'subnet-02'], security_group_ids: ['sg-01', 'sg-02'] },
        member_accounts: accounts(1000),
        organization_id: 'o-a1b2c3d4e5',
        emails: [
          ...OPS,
          { address: 'all@example.com' },
          ...some(30, (at) => ({ address: `t${at}@example.com`, clusters: { name: `t${at}-*` } })),
        ],
        pagerduty: Object.fromEntries(some(30, (at) => [`t${at}`, { secret_arn: secret(`key${at}`), endpoint: 'eu' }])),
        slack: Object.fromEntries(
          some(40, (at) => [
            `t${at}`,
            {
              secret_arn: secret(`hook${at}`),
              min_harm: 'warning',
              clusters: { region: ['eu-*'], labels: { team: `t${at}` } },
            },
          ]),
        ),
      },
    ],
  ])('gives the template of the construct for %s', async (_, variables) => {
    expect(comparable(await render(variables))).toEqual(comparable(await synthesise(variables)));
  });

  it("leaves the hub's own account out of the members", async () => {
    expect(await render({ emails: OPS, member_accounts: [HUB.account] })).toEqual(await render({ emails: OPS }));
  });

  const slack = (more: object) => ({ slack: { ops: { secret_arn: secret('hook'), ...more } } });
  it.each<[object, RegExp]>([
    [{ emails: [] }, /Alerts would reach nobody/],
    [{ emails: ['ops@example.com'] }, /Give a list such as/],
    [{ emails: [...OPS, ...OPS] }, /listed twice/],
    [{ policy: 'policy.yaml' }, /not its path/],
    [{ policy: `source: aws\n#${'é'.repeat(4090)}` }, /8192 bytes/],
    [{ policy: 'refusal: a {{resolve:ssm:b}}' }, /SSM refuses/],
    [{ member_accounts: [12345678901] }, /leading zero/],
    [{ member_accounts: accounts(241) }, /give organization_id/],
    [slack({ secret_arn: 'https://hooks.example.com/T0' }), /^(?!.*T0).*not its name or value. See slack-ops/],
    [{ rancher_secret_arn: 'token-a:hunter2' }, /^(?!.*hunter2).*not its name or value. See rancher_secret_arn/],
    [slack({ clusters: 'prod' }), /clusters selects by/],
    [slack({ min_ham: 'warning' }), /takes only secret_arn/],
    [slack({ min_harm: 'high' }), /min_harm is info, warning or critical. See slack-ops/],
    [slack({ clusters: { nmae: 'prod' } }), /clusters selects by/],
    [slack({ clusters: { name: 'a, b' } }), /clusters selects by/],
    [slack({ clusters: { account: 111122223333 } }), /clusters selects by/],
    [slack({ clusters: { name: some(900, (at) => `cluster-${at}`) } }), /share an SSM parameter/],
  ])('refuses wrong variables (%#)', async (variables, message) => {
    const failure = await render({ emails: OPS, ...variables }).catch((error) => error.message.replace(/\s+/g, ' '));
    expect(failure).toMatch(message);
  });

  it('is formatted', () =>
    promisify(execFile)(findProgram('tofu')!, ['fmt', '-check', '-recursive', join(ROOT, 'terraform')], {
      env: { CHECKPOINT_DISABLE: '1' },
    }).then(({ stdout }) => expect(stdout).toBe('')));
});

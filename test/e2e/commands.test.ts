/** People with nothing but the viewer's or the operator's policy, and the bundled function that runs their commands. */
import { CloudTrailClient, CreateTrailCommand } from '@aws-sdk/client-cloudtrail';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { ACCESSES } from '../../lib/core/settings.ts';
import type { SandboxCluster } from '../../lib/sandbox/sandbox.ts';
import { saveFile } from '../cli/saved.ts';
import { groupUpdate, planText } from '../commands/terraform/plans.ts';
import { propertiesOf, statementsOf } from '../infra/support.ts';
import { cli } from '../support/cli.ts';
import { describeWithServers } from '../support/servers/index.ts';
import { personArn, startCommandRoute } from './command-route.ts';
import { accessOf, isGranted, resolver, type Access } from './grants.ts';
import { loopbackAws } from './lambda.ts';
import { MEMBER, startWorld, type World } from './world.ts';

const POLICIES = { vera: 'viewer', otto: 'operator' };

// The tests follow one deployment, in order. The last two judge the calls of all the others.
describeWithServers('commands inside the service', () => {
  const stops: (() => unknown)[] = [];
  let world: World;
  let route: Awaited<ReturnType<typeof startCommandRoute>>;
  let prod: SandboxCluster;

  const granted = (access: Access, statements: any[]) =>
    isGranted(access, statements, resolver(world.template, world.moto.account, world.moto.region));
  const policyOf = (person: string) =>
    propertiesOf(world.template, 'AWS::IAM::ManagedPolicy').find(({ Description }) =>
      Description.endsWith(` ${POLICIES[person]}.`),
    )?.PolicyDocument.Statement ?? [];
  const run = (person: string, ...args: string[]) =>
    cli(args, {
      env: { ...loopbackAws(world.gateway.url, world.moto.region, person), AWS_ENDPOINT_URL_LAMBDA: route.url },
    });
  const tag = (value: string) =>
    prod.eks.call('terraform', 'TagResource', { resourceArn: prod.eks.shown().cluster.arn, tags: { owner: value } });
  const owner = async () => (await world.rancher.getCluster(prod.id)).spec.eksConfig.tags.owner;

  beforeAll(async () => {
    world = await startWorld(stops);
    const { account, region } = world.moto;
    const mayInvoke = (person: string, name: string) =>
      granted(
        { action: 'lambda:InvokeFunction', resource: `arn:aws:lambda:${region}:${account}:function:${name}` },
        policyOf(person),
      );
    route = await startCommandRoute(world, mayInvoke, stops);
    await world.setPolicy('source: none');
    prod = await world.addCluster('prod', { account: MEMBER });
    await world.sweep();
    tag('data');
    await world.sweep();
  });
  afterAll(async () => {
    for (const stop of stops.toReversed()) await stop();
  });

  it("lets a viewer check, wait, examine and preview a member account's cluster", async () => {
    const checked = await run('vera', 'check', '--stack', 'DriftSync', '--json');
    expect([checked.code, checked.stderr]).toEqual([2, '']);
    expect(checked.json.clusters).toMatchObject([
      { account: MEMBER, findings: [{ key: 'owner' }], incidents: [{ harm: 'warning' }] },
    ]);
    expect((await run('vera', 'wait', 'pro*', '--timeout', '0.1s', '--json')).json.waitingFor.join()).toContain(
      'tags.owner to agree',
    );
    const { checks } = (await run('vera', 'doctor', '--json')).json;
    expect(checks).toContainEqual(expect.objectContaining({ name: 'rancher-patch', status: 'passed' }));
    expect((await run('vera', 'resolve', 'prod', '--keep', 'rancher', '--dry-run')).stdout).toContain(
      'remove the tag `owner`',
    );
    expect((await run('vera', 'status', '--fail-on', 'warning')).code).toBe(2);
    expect((await run('vera', 'policy', 'get')).stdout).toBe('source: none');
  });

  it("asks the operator's function only for user data", async () => {
    const check = async (person: string, flag: string) => {
      const { code } = await run(person, 'check', '--stack', 'DriftSync', flag);
      return [code, route.invocations.at(-1)!.name];
    };
    expect(await check('otto', '--json')).toEqual([2, 'drift-sync-viewer']);
    expect(await check('otto', '--show-user-data')).toEqual([2, 'drift-sync-operator']);
  });

  it('lets a viewer check a Terraform plan, which stays on their machine', async () => {
    const sizes = (max_size: number) => ({ scaling_config: [{ max_size }], labels: { note: 'only-in-the-plan' } });
    const plan = saveFile(planText(groupUpdate(prod, sizes(10), sizes(20))), 'plan.json');
    const { json } = await run('vera', 'check', '--stack', 'DriftSync', '--plan', plan, '--json');
    const reason = expect.stringContaining('will not keep the change, as the source is `none`');
    expect(json.clusters).toMatchObject([{ planned: [{ field: 'nodeGroups.maxSize', to: 20, reason }] }]);
    expect(JSON.stringify(route.invocations)).not.toContain('only-in-the-plan');
  });

  it("refuses a write through the viewer's function, and one whose proof is missing or was made for another request", async () => {
    expect((await run('otto', 'mute', 'prod', '--reason', 'work', '--for', '1m', '--json')).json.mutes[0].by).toBe(
      personArn('otto'),
    );
    const { event } = route.invocations.at(-1)!;
    const refusal = async (access: string, sent: unknown) =>
      (await route.functions.get(`drift-sync-${access}`)!.invoke(sent)).result.error;
    const pause = event.body.replace('"mute"', '"pause"');
    expect(await refusal('viewer', event)).toContain('needs the operator policy');
    expect(await refusal('operator', { body: pause })).toContain('does not prove who sent it');
    expect(await refusal('operator', { ...event, body: pause })).toContain('SignatureDoesNotMatch');
    expect(await refusal('operator', { ...event, body: '{"name": "format"}' })).toContain('cannot read the request');
    expect((await run('otto', 'status', '--json')).json.clusters[0].pause).toBeUndefined();
    expect((await run('otto', 'unmute', '--all')).stdout).toContain('Ended the mute');
  });

  it('does nothing if the state moves between the preview and its confirmation', async () => {
    route.hooks.before = (operation) => operation === 'applyResolveOrUndo' && tag('web');
    const { code, stderr } = await run('otto', 'resolve', 'prod', '--keep', 'aws', '--yes');
    route.hooks.before = undefined;
    expect([code, stderr, await owner()]).toEqual([1, expect.stringContaining('moved since the preview'), undefined]);
  });

  it('lets an operator resolve, on record as whom IAM knows', async () => {
    expect(await run('otto', 'resolve', 'prod', '--keep', 'aws', '--yes')).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/^Using the stack DriftSync .*\n$/),
    });
    expect(await owner()).toBe('web');
    const { entries } = (await run('vera', 'history', '--json')).json;
    expect(entries.findLast(({ cause }: any) => cause === 'ordered').by).toBe(
      `${personArn('otto')} (resolve --keep aws)`,
    );
    expect(route.functions.get('drift-sync-operator')!.log()).toContain(personArn('otto'));
    expect((await run('otto', 'doctor', '--test-alert')).stdout).toMatch(/passed +test-alert/);
  });

  it('runs on the machine with --local, and refuses a caller who may not invoke the function', async () => {
    const before = route.invocations.length;
    const pause = ['pause', 'prod', '--reason', 'work', '--for', '1m'];
    const [local, lacking] = [await run('admin', ...pause, '--local'), await run('admin', 'resume', 'prod')];
    expect(local.code).toBe(0);
    expect(lacking).toMatchObject({ code: 1, stderr: expect.stringMatching(/operator policy, or --local/) });
    expect((await run('admin', 'resume', 'prod', '--local')).stdout).toContain('Ended the pause');
    expect(route.invocations).toHaveLength(before);
  });

  it('grants people and the function each call that they made, and people no secret, cluster or write', async () => {
    await new CloudTrailClient(world.moto.clientConfig).send(
      new CreateTrailCommand({ Name: 'all', S3BucketName: 'cdk-hnb659fds-assets-123456789012-us-west-2' }),
    );
    await run('vera', 'doctor');
    const calls = (caller: string) => world.gateway.calls.filter((call) => call.caller === caller).map(accessOf);
    for (const person of Object.keys(POLICIES)) {
      expect(calls(person).filter((access) => !granted(access, policyOf(person)))).toEqual([]);
      expect(
        policyOf(person)
          .flatMap(({ Action }: any) => Action)
          .join(),
      ).not.toMatch(/secret|eks|Put|Publish/i);
    }
    for (const name of ACCESSES) {
      const statements = statementsOf(world.template, name);
      expect(calls(`${name}Function`).filter((access) => !granted(access, statements))).toEqual([]);
    }
    expect(calls('viewerFunction').map(({ action }) => action)).toEqual(
      expect.arrayContaining([
        'dynamodb:Query',
        'sns:ListSubscriptionsByTopic',
        'cloudtrail:DescribeTrails',
        'cloudtrail:GetTrailStatus',
      ]),
    );
  });

  it("takes the viewer's function to a member as the role which that trusts, in a session that may do no more", () => {
    const worker = 'arn:aws:iam::123456789012:role/drift-sync-us-west-2-reconcile';
    const assumed = world.gateway.calls.filter(
      ({ caller, service }) => caller === 'viewerFunction' && service === 'sts',
    );
    const session = 'viewer.read-only';
    expect([...new Set(assumed.map(({ input }) => `${input.RoleArn} ${input.RoleSessionName}`))]).toEqual([
      `${worker} ${session}`,
    ]);
    const inSession = (access: Access) => granted({ ...access, session }, statementsOf(world.template, 'reconcile'));
    const made = world.gateway.calls.filter(({ caller }) => caller === worker).map(accessOf);
    expect([...new Set(made.map((access) => `${access.resource} ${inSession(access)}`))]).toEqual([
      `arn:aws:iam::${MEMBER}:role/drift-sync-reader true`,
    ]);

    const writes = world.gateway.calls.filter(({ operation }) => /^(Put|Publish|Send)/.test(operation)).map(accessOf);
    expect(writes.map(({ action }) => action)).toEqual(
      expect.arrayContaining(['dynamodb:PutItem', 'sns:Publish', 'sqs:SendMessage']),
    );
    const asViewer = (access: Access) => granted(access, statementsOf(world.template, 'viewer'));
    expect(writes.filter((access) => asViewer(access) || inSession(access))).toEqual([]);
  });
});

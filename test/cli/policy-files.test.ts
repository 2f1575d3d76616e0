import { describe, expect, it } from 'vitest';
import { Sandbox } from '../../lib/sandbox/sandbox.ts';
import { cli } from '../support/cli.ts';
import { saveCluster, saveFile } from './saved.ts';

describe('policy validate', () => {
  const validate = (content: string | Uint8Array, ...flags: string[]) =>
    cli(['policy', 'validate', saveFile(content), ...flags]);

  it('passes a policy saved as UTF-16', async () => {
    const { code, json } = await validate(Buffer.from('\uFEFFSource: Both\r\n', 'utf16le'), '--json');
    expect([code, json]).toEqual([0, { valid: true, mistakes: [], warnings: [] }]);
  });

  it('lists every mistake, as text and as JSON', async () => {
    const policy = 'source: asw\nrules:\n  - feilds: tags\n    source: aws';
    const [text, data] = await Promise.all([validate(policy), validate(policy, '--json')]);
    expect([text.code, text.stderr]).toEqual([1, expect.stringMatching(/line 1: .*"aws"[^]*line 3: .*"fields"/)]);
    expect([data.code, data.json]).toMatchObject([1, { valid: false, mistakes: [{ line: 1 }, { line: 3 }] }]);
  });

  it('takes bytes that are no text for a mistake', async () => {
    expect((await validate(Buffer.from([0x61, 0xff]), '--json')).json.mistakes[0].message).toContain('UTF-8');
  });

  it('warns that `source: aws` seldom cancels an edit, which `check` does not repeat', async () => {
    const { code, json } = await validate('method: mirror\nsource: aws', '--json');
    expect([code, json.warnings]).toEqual([0, [{ line: 2, message: expect.stringContaining('seldom cancels') }]]);
    const sandbox = new Sandbox();
    const files = saveCluster(sandbox, sandbox.addCluster({ name: 'prod' }));
    const checked = await cli([
      'check',
      '--json',
      '--policy',
      saveFile('method: mirror\nsource: aws'),
      '--from',
      ...files,
    ]);
    expect(checked.json.warnings).toEqual([]);
  });

  it('only warns of `method: release` and of a size that SSM refuses', async () => {
    const { code, stderr } = await validate(`method: release\n#${'x'.repeat(5000)}`);
    expect([code, stderr]).toEqual([0, expect.stringMatching(/has been removed[^]*--tier advanced/)]);
  });
});

it('policy explain --from gives a row to what is ruled differently, and one to the rest', async () => {
  const sandbox = new Sandbox();
  const files = saveCluster(sandbox, sandbox.addCluster({ name: 'prod', groups: ['web', 'jobs', 'gpu-a'] }));
  const policy = saveFile(
    'rules:\n  - {nodeGroups: "gpu-*", source: rancher, grace: 2h}\n  - {fields: tags.te*, source: aws}',
  );
  const { stdout } = await cli(['policy', 'explain', 'prod', '--policy', policy, '--from', ...files]);
  expect(
    stdout
      .trimEnd()
      .split('\n')
      .slice(3, 8)
      .map((line) => line.split(/ {2,}/).join('|')),
  ).toEqual([
    'tags.team|aws|auto|-|false|true|refuse|rule 2 (line 3)',
    'cluster: all other fields|both|auto|-|-|true|refuse|default',
    'nodeGroups[gpu-a].exists|rancher|auto|forever|-|true|refuse|rule 1 (line 2)',
    'nodeGroups[gpu-a]: all other fields|rancher|auto|2h|-|true|refuse|rule 1 (line 2)',
    'nodeGroups[jobs, web]: all fields|both|auto|-|-|true|refuse|default',
  ]);
});

describe('guard', () => {
  it('iam prints the document, and says what it cannot express', async () => {
    const input = 'rules: [{fields: [kubernetesVersion, nodeGroups.desiredSize], source: aws}]';
    const { json, stderr } = await cli(['guard', 'iam', '--policy', '-'], { input });
    expect(json.Statement).toMatchObject([{ Effect: 'Deny', Action: ['eks:UpdateClusterVersion'] }]);
    expect(stderr).toContain('Not fully denied: eks:UpdateNodegroupConfig');
  });

  it.each(['gate', 'iam'])('%s prints nothing for an invalid policy', async (kind) => {
    const { code, stdout } = await cli(['guard', kind, '--policy', saveFile('source: asw')]);
    expect([code, stdout]).toEqual([1, '']);
  });
});

const POLICY = ['validate', 'explain', 'get', 'push'].map((name) => `policy ${name}`);

it.each(['check', 'sync', 'status', 'history', ...POLICY, 'guard gate', 'guard iam'])(
  'the help of %s has --json and an example',
  async (name) => {
    const { stdout } = await cli([...name.split(' '), '--help']);
    expect(stdout).toMatch(new RegExp(`--json[^]*Examples:\\n  drift-sync ${name}`));
  },
);

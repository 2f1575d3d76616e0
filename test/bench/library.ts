/** The commands that need no cluster, against Node's bare start; and the built library, against parsing its input. */
import { parse } from 'yaml';
import { FIELD_NAMES } from '../../lib/core/model/fields.ts';
import { STARTER_POLICY } from '../../lib/policy/starter.ts';
import { Scene } from '../support/scene.ts';
import { bare, compare, compareOffline, node, printTitle, scratch } from './measure.ts';

const LIBRARY = new URL('../../dist/lib/commands/library.js', import.meta.url).href;
const CALLS = 50;

const rules = Array.from({ length: 200 }, (_, n) => ({
  clusters: { name: n % 4 === 0 ? 'other' : 'pro*' },
  nodeGroups: [`group-${n % 100}`, `*-${n % 7}`],
  fields: [FIELD_NAMES[8 + (n % 7)]],
  source: ['aws', 'both', 'rancher'][n % 3],
}));
const INPUTS = [
  { groups: 3, about: 'the starter policy', policy: STARTER_POLICY },
  { groups: 100, about: '200 rules', policy: JSON.stringify({ rules }) },
];

/** A cluster in which every group has been rolled. */
function drifted(size: number) {
  const groups = Array.from({ length: size }, (_, n) => `group-${n}`);
  const scene = new Scene({ groups });
  for (const name of groups) scene.rolled({ ImageId: 'ami-2' }, name);
  return { cluster: scene.raw, aws: scene.aws, now: scene.now };
}

export async function savedFiles() {
  printTitle('The command, with no cluster');
  await compareOffline('`--help`', '', ['--help']);
  await compareOffline('`demo`', '', ['demo']);
  await compareOffline('`guard gate`', '', ['guard', 'gate']);
  for (const { groups, about, policy } of INPUTS) {
    const path = scratch('policy.yaml', policy);
    await compareOffline('`policy validate`', about, ['policy', 'validate', path]);
    await compareOffline('`guard iam`', about, ['guard', 'iam', '--policy', path]);
    const { cluster, aws } = drifted(groups);
    const replies = [
      cluster,
      { cluster: aws.cluster },
      ...aws.nodegroups.map((nodegroup) => ({ nodegroup })),
      { LaunchTemplateVersions: aws.launchTemplateVersions },
    ];
    const files = replies.map((reply, n) => scratch(`reply-${n}.json`, JSON.stringify(reply, null, 4)));
    const args = ['check', '--policy', path, '--from', ...files];
    await compareOffline('`check --from`', `${groups} drifted groups, ${about}`, args, files);
  }
}

async function perCall(call: () => unknown) {
  const started = performance.now();
  for (let n = 0; n < CALLS; n++) call();
  return { seconds: (performance.now() - started) / 1000 / CALLS };
}

export async function library() {
  printTitle('The library');
  const importing = () => node([scratch('import.mjs', `import '${LIBRARY}';`)]);
  await compare('`import`', '', importing, () => bare({}));
  const { loadPolicy, plan } = await import(LIBRARY);
  const row = (feature: string, input: string, call: () => unknown, base: () => unknown) =>
    compare(
      feature,
      input,
      () => perCall(call),
      () => perCall(base),
    );
  for (const { groups, about, policy: text } of INPUTS) {
    const { policy } = loadPolicy(text);
    const request = drifted(groups);
    await row(
      '`loadPolicy`',
      about,
      () => loadPolicy(text),
      () => parse(text),
    );
    await row(
      '`plan`',
      `${groups} drifted groups, ${about}`,
      () => plan({ ...request, policy }),
      () => JSON.parse(JSON.stringify(request)),
    );
  }
}

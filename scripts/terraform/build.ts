/** Fills the folder `generated` of each Terraform module from the constructs, the bundles in dist/ and the manifests. */
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { App } from 'aws-cdk-lib';
import { zipSync } from 'fflate';
import { parseAllDocuments } from 'yaml';
import { refuseStaleBuild } from '../../infra/build-stamp.ts';
import { MemberTemplate } from '../../infra/member-template.ts';
import { ACCOUNTS_IN_A_GROUP } from '../../infra/parameters.ts';
import { MOST_TARGETS, TARGETS_IN_A_GROUP } from '../../infra/targets.ts';
import { ROOT } from '../bundle.ts';
import { hubTemplates } from './hub-templates.ts';

/** With a fixed date, the same source gives the same bytes. */
function zipOf(folder: string): Uint8Array {
  const files = readdirSync(folder).map((name) => [name, readFileSync(join(folder, name))]);
  return zipSync(Object.fromEntries(files), { mtime: new Date(2000, 0), os: 3, attrs: 0o644 << 16 });
}

/** Each file's objects, by their kind and name. */
function manifests(): object {
  const files = readdirSync(join(ROOT, 'manifests')).map((file) => {
    const objects = parseAllDocuments(readFileSync(join(ROOT, 'manifests', file), 'utf8')).map((it) => it.toJS());
    const named = objects.map((object) => [`${object.kind}/${object.metadata.name}`, object]);
    return [file.replace('.yaml', '').replaceAll('-', '_'), Object.fromEntries(named)];
  });
  return Object.fromEntries(files);
}

refuseStaleBuild();
// CDK's validation of so many templates would take minutes. The tests lint them once they are filled in.
process.env.CDK_VALIDATION = 'false';
/** The tests build in a copy. */
const [modules = join(ROOT, 'terraform')] = process.argv.slice(2);

function write(module: string, name: string, content: string | Uint8Array): void {
  const path = join(modules, module, 'generated', name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}

for (const module of ['hub', 'member']) rmSync(join(modules, module, 'generated'), { recursive: true, force: true });
const { templates, bundles } = hubTemplates();
for (const [name, text] of templates) write('hub', `templates/${name}`, text);
for (const [key, folder] of bundles) write('hub', `bundles/${key}`, zipOf(folder));
write('hub', 'manifests.json', JSON.stringify(manifests()));
const sizes = {
  accounts_in_a_group: ACCOUNTS_IN_A_GROUP,
  targets_in_a_group: TARGETS_IN_A_GROUP,
  most_targets: MOST_TARGETS,
};
write('hub', 'sizes.json', JSON.stringify(sizes));

const app = new App();
const { artifactId } = new MemberTemplate(app);
write('member', 'template.json', JSON.stringify(app.synth().getStackArtifact(artifactId).template));

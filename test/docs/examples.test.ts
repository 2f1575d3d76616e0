/** Every command, policy and program in the docs is run or parsed. */
import { split } from 'shlex';
import { describe, expect, it } from 'vitest';
import { loadPolicy } from '../../lib/policy/load.ts';
import { RULE_KEYS } from '../../lib/policy/settings.ts';
import { checkBlock } from './blocks.ts';
import { blocksOf, PAGES, spansOf } from './pages.ts';
import { COMMAND_NAMES, FLAGS, parseMention } from './parser.ts';
import { checkScript } from './programs.ts';

/** Those that a sentence names alone, and that belong to another program. */
const OTHER_FLAGS = ['--help', '--ignore-scripts'];
/** On these pages, a flag that stands alone is a benchmark's or the test runner's. */
const FOR_MAINTAINERS = ['docs/internals/figures.md', 'CONTRIBUTING.md'];

async function checkSpan(span: string): Promise<void> {
  const [first] = span.split(' ');
  if (first === 'drift-sync' || COMMAND_NAMES.includes(first)) {
    const [command] = span.replace(/^drift-sync ?/, '').split(' | ');
    parseMention(split(command));
  } else if (/^(npm|npx|aws) /.test(span)) await checkScript(span);
  else if (/^--\w/.test(span)) expect([...FLAGS, ...OTHER_FLAGS]).toContain(first);
  else if (RULE_KEYS.some((key) => first === `${key}:`)) loadPolicy(span);
}

function scriptOf(page: string): string {
  return blocksOf(page)
    .flatMap(({ lang, text }) => (lang === 'sh' ? [text] : []))
    .join('\n');
}

describe.each(PAGES)('%s', (page) => {
  // As one script, since a later block may use the variables of an earlier one.
  if (scriptOf(page) !== '') it('has commands that parse', () => checkBlock('sh', scriptOf(page)));

  // The changelog names what has been removed.
  if (page !== 'CHANGELOG.md')
    it('names only commands, flags and settings that exist', async () => {
      const spans = spansOf(page).filter((span) => !(FOR_MAINTAINERS.includes(page) && span.startsWith('--')));
      for (const span of new Set(spans)) await expect(checkSpan(span), span).resolves.toBeUndefined();
    });

  const blocks = blocksOf(page).filter(({ lang }) => lang !== 'sh');
  it.each(blocks.map(({ lang = '', text }) => [lang, text]))('has a working block of %s (%#)', checkBlock);
});

it.each([
  ['python', 'print()', /No check knows/],
  ['text', 'drift-sync status', /In Terraform/],
  ['', 'drift-sync status', /No check knows/],
  ['sh', 'drift-sync status --colour', /unknown option/],
  ['sh', 'X=$(drift-sync resolve prod --keep both)', /Give aws or rancher/],
  ['sh', 'echo "source: asw" > p.yaml; drift-sync policy push p.yaml', /asw/],
  ['sh', 'drift-sync status "open', /script failed/],
  ['sh', 'helm list', /not found/],
  ['sh', 'npx drift-sync status', /is installed/],
  ['sh', 'npm install rancher-eks-drift-sync', /no registry/],
  ['sh', 'npm run nothing', /npm scripts/],
  ['sh', 'npm run deploy -- -c colour=red', /context keys/],
  ['sh', 'aws eks describe-clusters', /no operation/],
  ['sh', 'aws eks describe-cluster --cluster prod', /unknown flags/],
  ['yaml', 'sauce: aws', /sauce/],
  ['yaml', 'grace: 5m', /to deeply equal/],
  ['json', '{"url": "https://rancher.example.com"}', /token/],
  ['ts', "new DriftSync(this, 'DriftSync', { email: [] });", /email/],
  ['console', '$ drift-sync demo\n...\n  7 rollbacks\n...', /to match/],
  ['mermaid', 'stateDiagram-v2\n  drifted --> lost', /to deeply equal/],
])('refuses the %s block %j', async (kind, text, error) => {
  await expect(checkBlock(kind, text)).rejects.toThrow(error);
});

it.each(['drift-sync stats', 'policy pull', 'status --keep aws', '--colour', 'method: copy', 'npx drift-sync demo'])(
  'refuses `%s` in a sentence',
  async (span) => {
    await expect(checkSpan(span)).rejects.toThrow();
  },
);

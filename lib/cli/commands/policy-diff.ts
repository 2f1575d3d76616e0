/** Compares a policy file with the live policy, for `policy diff` and for the preview of `policy push`. */
import { parsePolicy, policyInForce } from '../../controller/reconcile/batch-context.ts';
import type { Ports } from '../../controller/reconcile/ports.ts';
import { decodeText } from '../../core/util/decode.ts';
import { describeChanges } from '../../policy/diff.ts';
import { mistakeText } from '../../policy/load.ts';
import type { Mistake } from '../../policy/types.ts';
import { unmatchedRules } from '../../policy/unmatched.ts';
import { print, printJson, warn } from '../output.ts';
import { loadPolicyFile, readPolicyText, type LoadedPolicy } from '../policy-file.ts';
import type { TargetOptions } from '../target/flags.ts';
import { openStoredTarget } from '../target/target.ts';
import { subjectFromStore } from './policy-facts.ts';

type Draft = LoadedPolicy & { text: string };

interface Comparison {
  /** Comments count. Line ends and blank space at the end do not, as editors and shells change those. */
  differs: boolean;
  changes: string[];
  warnings: Mistake[];
}

export async function readDraft(path: string): Promise<Draft> {
  let text = '';
  const loaded = await loadPolicyFile(path, async () => (text = await readPolicyText(path)));
  return { ...loaded, text };
}

export async function compare({ policy, text, warnings }: Draft, ports: Ports): Promise<Comparison> {
  const [live, fleet, records] = await Promise.all([ports.readPolicy(), ports.store.fleet(), ports.store.clusters()]);
  const before = policyInForce(live, fleet);
  // With no valid policy nothing is written, as in a dry run.
  const changes = describeChanges({ ...before.policy, dryRun: before.policy.dryRun || !!before.block }, policy);
  if ('mistakes' in parsePolicy(live)) changes.unshift('A missing or invalid policy is replaced.');
  const subjects = records.flatMap((record) => (record.goneAt === undefined && subjectFromStore(record)) || []);
  return {
    differs: changes.length > 0 || decodeText(live ?? '').trimEnd() !== text.trimEnd(),
    changes,
    warnings: [...warnings, ...(subjects.length > 0 ? unmatchedRules(policy, subjects) : [])],
  };
}

/** With `json`, all of it goes to standard error. */
export function showComparison(place: string, { differs, changes, warnings }: Comparison, json?: boolean): void {
  for (const warning of warnings) warn(`Warning: ${mistakeText(warning)}`);
  const lines = changes.length > 0 ? changes : ['Only comments, layout or spelling change.'];
  if (differs) (json ? warn : print)([`In ${place}:`, ...lines].join('\n  '));
}

export async function diff(path: string, options: TargetOptions & { json?: boolean }): Promise<void> {
  const draft = await readDraft(path);
  const { ports, settings } = await openStoredTarget(options);
  const parameter = settings?.deployedPolicy ?? settings?.policyParameter;
  const comparison = await compare(draft, ports);
  if (comparison.differs) process.exitCode = 2;
  if (options.json) return printJson({ parameter, ...comparison });
  showComparison(parameter ?? 'the state file', comparison);
  if (!comparison.differs) print('The live policy is the same as the file.');
}

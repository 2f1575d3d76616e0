import type { Store } from '../../clients/store/store.ts';
import { inspectLive, previewContext } from '../../commands/inspect.ts';
import type { Inspected } from '../../commands/results/check.ts';
import { alike } from '../../commands/results/fold.ts';
import { inspectFiles } from '../../commands/saved-files/inspect-files.ts';
import { findCluster } from '../../commands/select.ts';
import { FIELDS, fieldId, isGroupField, type FieldRef } from '../../core/model/fields.ts';
import { sameData } from '../../core/model/values.ts';
import { messageOf, UsageError } from '../../core/util/errors.ts';
import { plain } from '../../core/util/text.ts';
import { clusterMethod } from '../../policy/gate.ts';
import { isDryRun, rulingsFor } from '../../policy/resolve.ts';
import { showSetting } from '../../policy/settings.ts';
import type { Policy, Ruling } from '../../policy/types.ts';
import { printJson, printLines, progress, warn, colors } from '../output.ts';
import { givenPolicy, loadPolicyFile } from '../policy-file.ts';
import { widest } from '../report/terminal.ts';
import { ACCESS_OPTIONS, warnUnusedFlags, type TargetOptions } from '../target/flags.ts';
import { givesAccess, namesStore, localTarget, openTarget } from '../target/target.ts';
import { subjectFromPlan, subjectFromStore, type PolicySubject } from './policy-facts.ts';

interface ExplainOptions extends TargetOptions {
  from?: string[];
  json?: boolean;
}

const GATE_NOTE = [
  '',
  'If the cluster is imported, it is gated where manifests/gate.yaml is applied. `drift-sync status` shows whether it is.',
  'Behind the gate, an edit in Rancher is applied under `both` or `rancher` if the service may write to EKS. EDITS says',
  'what happens to any other.',
];
const PUT_BACK_NOTE =
  'With `method: auto`, a `rancher` field that the service may not write to EKS keeps the cluster mirrored.';

function gateNotes(policy: Policy, { facts }: PolicySubject, fields: Explained[]): string[] {
  if (fields.some(({ method }) => method === 'mirror')) return [];
  const putsBack = clusterMethod(policy, facts) === 'auto' && fields.some(({ source }) => source === 'rancher');
  return putsBack ? [...GATE_NOTE, PUT_BACK_NOTE] : GATE_NOTE;
}

function subjectOf([cluster]: Inspected[]): PolicySubject {
  const subject = cluster && subjectFromPlan(cluster);
  if (subject) return subject;
  throw new UsageError(`Cannot explain ${cluster?.name}: ${plain(cluster?.skipped ?? messageOf(cluster?.error))}`);
}

async function fromStore(name: string, store: Store): Promise<PolicySubject> {
  const subject = subjectFromStore(findCluster(await store.clusters(), name));
  if (!subject) throw new UsageError(`${name} has not been compared yet. \`drift-sync status\` says why.`);
  return subject;
}

async function gather(
  name: string,
  options: ExplainOptions,
): Promise<{ policy: Policy; origin: string; subject: PolicySubject }> {
  const { from, rancherVersion } = options;
  const question = { names: [name], rancherVersion, progress };
  const given = options.policy ?? 'the default, "source: both"';
  if (from) {
    warnUnusedFlags(options, [...ACCESS_OPTIONS, 'region', 'iamGuard'], 'with --from');
    const { policy } = await loadPolicyFile(options.policy);
    return { policy, origin: given, subject: subjectOf((await inspectFiles(from, policy, question)).clusters) };
  }
  const live = !namesStore(options) && (options.policy !== undefined || givesAccess(options));
  const target = live ? localTarget(options) : await openTarget(options);
  const { ports, settings } = target;
  const { batchContext, warnings } = await previewContext(ports, await givenPolicy(target, options.policy));
  for (const warning of warnings) warn(`Warning: ${warning}`);
  const { policy } = batchContext;
  if (live) return { policy, origin: given, subject: subjectOf(await inspectLive(ports, batchContext, question)) };
  const origin =
    options.policy ?? settings?.deployedPolicy ?? settings?.policyParameter ?? 'the one last used with the state file';
  return { policy, origin, subject: await fromStore(name, ports.store) };
}

/** Every field, and each key whose settings differ from those of its map. */
function explained(policy: Policy, { facts, parts }: PolicySubject): Explained[] {
  const rulingOf = rulingsFor(policy, facts);
  return parts
    .filter((part) => part.key === undefined || !sameData(rulingOf(part), rulingOf({ ...part, key: undefined })))
    .map((part) => ({ ...part, ...rulingOf(part), grace: showSetting(rulingOf(part).grace) }));
}

export async function explain(cluster: string, options: ExplainOptions): Promise<void> {
  const { policy, origin, subject } = await gather(cluster, options);
  const { id, name } = subject.facts;
  const fields = explained(policy, subject);
  const dryRun = isDryRun(policy, subject.facts);
  if (options.json) return printJson({ id, name, dryRun, fields });
  await printLines([
    plain(`${name} (${id}). Policy: ${origin}.${dryRun ? ' It is a dry run.' : ''}`),
    '',
    ...table(fields),
    ...gateNotes(policy, subject, fields),
  ]);
}

type Explained = FieldRef & Omit<Ruling, 'grace'> & { grace: string };

const HEADING = ['FIELD', 'SOURCE', 'METHOD', 'GRACE', 'RESTORE', 'ALERT', 'EDITS', 'DECIDED BY'];
const MOST_GROUPS = 4;

function settingsOf({ source, method, grace, restore, alert, edits, rule }: Explained): string[] {
  const restores = source === 'aws' && method !== 'gate' ? String(restore) : '-';
  return [
    source,
    method,
    source === 'rancher' ? grace : '-',
    restores,
    String(alert),
    method === 'mirror' ? '-' : edits,
    rule,
  ];
}

function rowLabel(part: FieldRef): string {
  return fieldId(part) + (FIELDS[part.field].kind === 'map' && part.key === undefined ? '.*' : '');
}

/** The most common settings, and the fields that differ from them. A single key always counts as an exception. */
function commonest(fields: Explained[]): { usual?: string[]; exceptions: Explained[] } {
  const wholes = fields.filter(({ key }) => key === undefined);
  const [most] = alike(wholes, settingsOf).sort((a, b) => b.length - a.length);
  if (!most || most.length === 1) return { exceptions: fields };
  return { usual: settingsOf(most[0]), exceptions: fields.filter((one) => !most.includes(one)) };
}

/** The exceptions, and then one row for the rest. `scope` comes before "all fields". */
function rowsOf(fields: Explained[], scope: string): string[][] {
  const { usual, exceptions } = commonest(fields);
  const rest = `${scope}: all ${exceptions.length > 0 ? 'other ' : ''}fields`;
  return [...exceptions.map((one) => [rowLabel(one), ...settingsOf(one)]), ...(usual ? [[rest, ...usual]] : [])];
}

function groupRows(fields: Explained[]): string[][] {
  const groups = alike(fields, ({ nodeGroup }) => nodeGroup);
  return alike(groups, (own) => own.map((one) => [one.field, one.key, settingsOf(one)])).flatMap((some) => {
    const names = some.map(([{ nodeGroup }]) => nodeGroup);
    const long = names.length > MOST_GROUPS;
    const nodeGroup = long && names.length === groups.length ? '*' : names.join(', ');
    return rowsOf(
      some[0].map((one) => ({ ...one, nodeGroup })),
      `nodeGroups[${nodeGroup}]`,
    );
  });
}

/** Fields with the same settings share a row. */
function table(fields: Explained[]): string[] {
  const [ofGroups, ofCluster] = [true, false].map((wanted) =>
    fields.filter(({ field }) => isGroupField(field) === wanted),
  );
  const rows = [...rowsOf(ofCluster ?? [], 'cluster'), ...groupRows(ofGroups ?? [])].map((row) => row.map(plain));
  const widths = HEADING.map((_, at) => widest([HEADING, ...rows].map((row) => row[at] ?? '')));
  const line = (row: string[]): string =>
    row
      .map((cell, at) => cell.padEnd(widths[at] ?? 0))
      .join('  ')
      .trimEnd();
  return [
    colors.bold(line(HEADING)),
    ...rows.map((row) => (row.at(-1) === 'default' ? colors.dim : String)(line(row))),
  ];
}

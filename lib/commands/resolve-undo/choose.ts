/** Turns what a person typed into orders for the planner. Pure. */
import { FIELD_NAMES, FIELDS, fieldId, fieldRef, type Field, type FieldRef } from '../../core/model/fields.ts';
import { labelOf, isAboutField, type Finding } from '../../core/model/finding.ts';
import type { Incident } from '../../core/model/incident.ts';
import type { Order } from '../../core/model/memory.ts';
import { same, type Value } from '../../core/model/values.ts';
import type { HistoryEntry } from '../../core/records/records.ts';
import { UsageError } from '../../core/util/errors.ts';
import { plain } from '../../core/util/text.ts';
import { comparisonAt } from '../../plan/compare/compare.ts';
import { unitOf } from '../../plan/gate/calls.ts';
import type { Plan } from '../../plan/plan.ts';
import { didYouMean, quoted } from '../../policy/suggest.ts';

/** An order that is valid only while AWS has the value `expect`. */
export interface OrderRequest extends Order {
  expect: Value;
  /** The value is one that AWS had before, although the command says to keep AWS's. */
  earlier?: boolean;
}

interface FieldFilter {
  fields: Field[];
  key?: string;
  nodeGroup?: string;
}

export interface Choice {
  keep: 'aws' | 'rancher';
  selectors: FieldFilter[];
  nodeGroups: string[];
}

type Undoable<T extends Finding> = T & FieldRef & Required<Pick<Finding, 'undo'>>;

function hasTwoValues<T extends Finding>(finding: T): finding is Undoable<T> {
  return finding.undo !== undefined && isAboutField(finding);
}

/** Takes `tags`, `tags.team`, `nodeGroups`, `nodeGroups.minSize` and `nodeGroups[web].minSize`, in any case. */
export function parseSelector(typed: string): FieldFilter {
  const [, nodeGroup, rest = ''] = /^nodeGroups\[([^\]]+)\](.*)$/is.exec(typed.trimStart()) ?? [];
  const path = nodeGroup === undefined ? typed.trimStart() : `nodeGroups${rest}`;
  const lower = path.trim().toLowerCase();
  const fields = FIELD_NAMES.filter((field) => `${field.toLowerCase()}.`.startsWith(`${lower}.`));
  if (fields.length > 0) return { fields, nodeGroup };
  const map = FIELD_NAMES.find((field) => FIELDS[field].kind === 'map' && lower.startsWith(`${field.toLowerCase()}.`));
  if (map) return { fields: [map], key: path.slice(map.length + 1), nodeGroup };
  const hint = didYouMean(path, FIELD_NAMES) || ` The fields are ${FIELD_NAMES.join(', ')}.`;
  throw new UsageError(`There is no field ${quoted(typed)}.${hint}`);
}

/** The name that was meant: as typed or printed, else the only one that differs from it in case or outer spaces. */
function spelled(typed: string, names: (string | undefined)[]): string {
  const known = [...new Set(names)].filter((name) => name !== undefined);
  const exact = known.find((name) => name === typed) ?? known.find((name) => plain(name) === typed);
  if (exact !== undefined) return exact;
  const alike = known.filter((name) => name.trim().toLowerCase() === typed.trim().toLowerCase());
  if (alike.length > 1) throw new UsageError(`${quoted(typed)} could be ${alike.map(quoted).join(' or ')}. Give one.`);
  return alike[0] ?? typed;
}

function selection({ selectors, nodeGroups }: Choice, comparisons: FieldRef[]): (ref: FieldRef) => boolean {
  const groupNames = comparisons.map((compared) => compared.nodeGroup);
  const groups = nodeGroups.map((name) => spelled(name, groupNames));
  const tests = selectors.map(({ fields, key, nodeGroup }) => {
    const keys = comparisons.filter((compared) => fields.includes(compared.field)).map((compared) => compared.key);
    const [exactKey, group] = [key && spelled(key, keys), nodeGroup && spelled(nodeGroup, groupNames)];
    const endpoint = fields.some((field) => FIELDS[field].endpoint);
    return (ref: FieldRef): boolean =>
      (fields.includes(ref.field) || (endpoint && !!FIELDS[ref.field].endpoint)) &&
      (exactKey ?? ref.key) === ref.key &&
      (group ?? ref.nodeGroup) === ref.nodeGroup;
  });
  return (ref) =>
    (groups.length === 0 || groups.some((name) => name === ref.nodeGroup)) &&
    (tests.length === 0 || tests.some((test) => test(ref)));
}

/** Half of one endpoint setting merged with half of another could open the endpoint, or close it altogether. */
function withWholeEndpoint<T extends FieldRef>(chosen: T[], others: T[]): T[] {
  if (!chosen.some(({ field }) => FIELDS[field].endpoint)) return chosen;
  const missing = ({ field }: FieldRef): boolean =>
    !!FIELDS[field].endpoint && !chosen.some((one) => one.field === field);
  return [...chosen, ...others.filter(missing)];
}

/** Behind the gate, a group's edited sizes go into one call, as EKS may refuse one without the others. */
function withWholeUnits<T extends Undoable<Finding>>(chosen: T[], others: T[]): T[] {
  const units = new Set(chosen.filter(({ gated }) => gated).map(unitOf));
  return [...new Set([...chosen, ...others.filter((one) => units.has(unitOf(one)))])];
}

/** Without a field, only what waits for a person is taken: any other difference must be named. */
export function resolveRequests(
  { findings, comparisons }: Pick<Plan, 'findings' | 'comparisons'>,
  choice: Choice,
  by: string,
): OrderRequest[] {
  const differing = findings.filter((finding) => finding.cause !== 'undone').filter(hasTwoValues);
  const selected = differing.filter(selection(choice, comparisons));
  const waits = ({ outcome, action }: Finding): boolean => outcome === 'needs-person' || action === 'put-back';
  const named = choice.selectors.length > 0 ? selected : selected.filter(waits);
  const chosen = withWholeUnits(withWholeEndpoint(named, differing), differing);
  if (chosen.length === 0) {
    const hint =
      differing.length > 0
        ? `These differ, and --field takes any of them: ${plain(differing.slice(0, 20).map(labelOf).join(', '))}.`
        : 'To take back an earlier change, find it with `drift-sync history` and use `drift-sync undo`.';
    throw new UsageError(`Nothing was done: no such conflict or pending rollback is open. ${hint}`);
  }
  return chosen.map((finding) => ({
    ...fieldRef(finding),
    value: finding[choice.keep],
    expect: comparisonAt({ comparisons }, fieldId(finding))?.aws ?? null,
    earlier: choice.keep === 'aws' && !!finding.moved && !same(finding.aws, finding.moved.after),
    by: `${by} (resolve --keep ${choice.keep})`,
  }));
}

/** The Rancher id that all of these entry ids begin with. */
export function clusterOfEntries(ids: string[]): string {
  const clusters = ids.map((id) => {
    const cluster = /^(.+)\.\d+$/.exec(id)?.[1];
    if (cluster !== undefined) return cluster;
    throw new UsageError(
      `${quoted(id)} is not the id of an alert or an entry, such as c-abcde.7. \`drift-sync history\` lists them.`,
    );
  });
  if (new Set(clusters).size > 1) throw new UsageError('The entries are of several clusters. Undo one at a time.');
  return clusters[0] ?? '';
}

/** An alert's id or an incident's key means its losses, or all of its entries if it has no loss. */
export function entriesMeant(ids: string[], history: HistoryEntry[], incidents: Incident[]): string[] {
  const meant = ids.flatMap((id) => {
    const incident = incidents.find(({ key, reported }) => key === id || reported?.alert === id);
    const open = new Set(incident?.events.map(({ entry }) => entry));
    const reported = history.filter((entry) => (open.size > 0 ? open.has(entry.id) : entry.alert === id));
    const losses = reported.filter(({ cause }) => cause === 'undone');
    const [chosen, isEntry] = [losses.length > 0 ? losses : reported, history.some((entry) => entry.id === id)];
    if (isEntry || chosen.length === 0) return id;
    const undoable = chosen.filter(hasTwoValues);
    return (undoable.length > 0 ? undoable : chosen).map((entry) => entry.id);
  });
  return [...new Set(meant)];
}

export function undoRequests(
  ids: string[],
  history: HistoryEntry[],
  cluster: Pick<HistoryEntry, 'uid' | 'arn'>,
  by: string,
): OrderRequest[] {
  const byId = new Map(history.map((entry) => [entry.id, entry]));
  const named = ids.map((id) => {
    const entry = byId.get(id);
    if (!entry) throw new UsageError(`There is no entry ${quoted(id)}. \`drift-sync history\` lists them.`);
    if (entry.uid !== cluster.uid || entry.arn !== cluster.arn) {
      throw new UsageError(`${id} is about an earlier cluster with this id, so nothing was done.`);
    }
    if (!hasTwoValues(entry)) {
      throw new UsageError(`${id} holds no value to put back, so nothing was done.`);
    }
    return entry;
  });
  const alongside = history
    .filter(hasTwoValues)
    .filter((entry) =>
      named.some(({ field, time, cause }) => FIELDS[field].endpoint && time === entry.time && cause === entry.cause),
    );
  const requests = new Map<string, OrderRequest>();
  for (const entry of withWholeEndpoint(named, alongside)) {
    const earlier = requests.get(fieldId(entry));
    if (earlier && !same(earlier.value, entry.undo.value)) {
      throw new UsageError(`Two of the entries put back different values of ${plain(fieldId(entry))}. Give one.`);
    }
    requests.set(fieldId(entry), { ...fieldRef(entry), ...entry.undo, by: `${by} (undo ${entry.id})` });
  }
  return [...requests.values()];
}

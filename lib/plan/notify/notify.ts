/** Turns decisions into findings, history and alerts, which describe the final patch. */
import { fieldId } from '../../core/model/fields.ts';
import { isAboutField, labelOf, type Finding } from '../../core/model/finding.ts';
import type { LandedEdit } from '../../core/model/landed-edit.ts';
import type { EksConfig } from '../../core/model/types.ts';
import { read, same, sideOf, type Side } from '../../core/model/values.ts';
import { isEdit } from '../attribute/change.ts';
import { isMoving, shownInAws } from '../compare/compare.ts';
import type { Context } from '../compare/context.ts';
import type { Case } from '../decide/case.ts';
import type { FieldDecision, Decisions } from '../decide/verdict.ts';
import { enforcedFields } from '../write/safety.ts';
import { changeFindings } from './changes.ts';
import { findingOf, baseOf } from './findings.ts';
import { isAlerted, newJournal, recordField, type Journal, type Reported, type FieldItem } from './journal.ts';
import { followEdit } from './landed.ts';
import {
  adjustments,
  ignoredSettings,
  withRemarks,
  newlyManaged,
  ownedByGit,
  strandedSuspensions,
  suspensions,
} from './notices.ts';

/** What the plan has decided. */
export interface Draft {
  cases: Case[];
  decisions: Decisions;
  config: EksConfig;
  suspended: string[];
  /** Why the patch does not go out. */
  withheld: string | undefined;
  postponed: boolean;
}

export interface Notified {
  findings: Finding[];
  journal: Journal;
  /** By the id of a field. */
  reported: Map<string, Reported>;
  /** By the id of each field that has a case. */
  edits: Map<string, LandedEdit | undefined>;
}

function agreement(of: Case): Finding {
  const { aws, rancher } = of.compared;
  const reason = rancher === undefined ? 'Rancher no longer manages this.' : 'AWS and Rancher agree.';
  return { ...baseOf(of), aws, rancher: rancher ?? null, cause: 'changed-in-aws', reason };
}

/** The gate reports the result of its own calls, which look like any other change in AWS. */
function isOwnCall(finding: Finding, { ownCalls }: Context): boolean {
  return (
    finding.cause === 'changed-in-aws' &&
    !!ownCalls?.get(labelOf(finding))?.some((call) => same(call.value, finding.aws))
  );
}

/** The spec, once patched, has another value for the field because of this decision. */
function isWritten({ action, of: { compared } }: FieldDecision, after: Side): boolean {
  return ['mirror', 'blank', 'put-back'].includes(action) && !same(read(after, compared), compared.rancher);
}

/** A write that is not made protects nothing. */
function unwritten(finding: Finding, withheld: string): Finding {
  const matters = finding.outcome !== undefined || finding.action === 'put-back' || finding.drift;
  return { ...finding, withheld, outcome: matters ? 'needs-person' : undefined };
}

function presentOf({ compared }: Case, spec: Side, { aws }: Context): Finding['present'] {
  const [before = null, rancher = null] = [compared.rancher, read(spec, compared)];
  const updating = isMoving(compared) || undefined;
  return {
    aws: shownInAws(compared, aws),
    rancher,
    rancherBefore: same(before, rancher) ? undefined : before,
    updating,
  };
}

/** After a change on either side, report again, even if the values are the ones reported before. */
function stillReported({ memory: { reported }, moved, news }: Case): Reported {
  const saved = news.some(({ kind }) => isEdit(kind));
  if (reported?.outcome === 'needs-person') return saved ? { ...reported, about: '' } : reported;
  return saved || moved.aws ? undefined : reported;
}

export function notify({ cases, decisions, config, suspended, withheld }: Draft, context: Context): Notified {
  const { cluster, comparison, memory } = context;
  const journal = newJournal();
  const result: Notified = { findings: [], journal, reported: new Map(), edits: new Map() };
  const after = sideOf(config, comparison.spec.open);
  const patched = { after, withheld };
  let enforced: Set<string> | undefined;
  const isEnforced = (id: string): boolean =>
    (enforced ??= new Set(enforcedFields(cluster.config, comparison.ahead, context).map(fieldId))).has(id);

  for (const of of cases) {
    const { id } = of.compared;
    const withPresent = (finding: Finding): Finding => ({
      ...finding,
      present: presentOf(of, withheld ? comparison.spec : after, context),
      readOnly: context.block?.reason,
    });
    const { edit, finding: ofEdit, change } = followEdit(of, context);
    result.edits.set(id, edit);
    const changes = [...changeFindings(of, change, context), ...(ofEdit ? [ofEdit] : [])].map(withPresent);
    const losses = changes.filter(({ cause }) => cause === 'undone');
    journal.entries.push(...changes);
    journal.raised.push(...changes.filter((one) => one.outcome && isAlerted(one, of.ruling.alert)));
    result.findings.push(...losses);

    // While a value is lost, the alert of that loss replaces any earlier one for the field.
    const lost = losses.some(({ rancher }) => same(rancher, of.aws));
    const decision = decisions.get(id);
    const reported = lost && decision?.outcome !== 'needs-person' ? undefined : stillReported(of);
    const otherwise: Reported = lost ? { about: 'undone', outcome: 'lost', alerted: 'critical' } : undefined;
    const { open, ruling } = of;
    const record = (item: Omit<FieldItem, 'open' | 'alert'>): Reported =>
      recordField(journal, { ...item, open, alert: ruling.alert }, reported) ?? otherwise;
    if (!decision) {
      // An all-clear must not go out ahead of the loss.
      const awaited = of.changes.some((one) => one.awaited);
      result.reported.set(id, awaited ? reported : record({ finding: withPresent(agreement(of)) }));
      continue;
    }
    const writes = isWritten(decision, after);
    const decided = findingOf(decision, () => isEnforced(id), context);
    const found = withPresent(withRemarks(decided, of.compared, patched, context));
    const finding = writes && withheld ? unwritten(found, withheld) : found;
    const covered = lost || (!!ofEdit?.revertsEditAt && finding.outcome === 'protected');
    result.findings.push(finding);
    result.reported.set(id, record({ finding, covered, written: writes && !withheld }));
  }

  const adjusted = adjustments(patched, (id) => decisions.has(id), context);
  result.findings.push(...adjusted, ...ignoredSettings(context));
  if (!withheld) journal.entries.push(...adjusted);
  if (withheld) result.findings.push(...strandedSuspensions(withheld, context));
  else if (config !== cluster.config) journal.entries.push(...suspensions(suspended, context));

  const [managed, owned] = [newlyManaged(context), ownedByGit(context)];
  result.findings.push(...managed, ...owned);
  for (const finding of memory ? managed : owned) {
    journal.entries.push(finding);
    const field = isAboutField(finding) ? finding.field : 'nodeGroups.exists';
    if (isAlerted(finding, context.rulings({ field }).alert)) journal.raised.push(finding);
  }
  journal.entries = journal.entries.filter((finding) => !isOwnCall(finding, context));
  return result;
}

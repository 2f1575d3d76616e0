/** The commands that a finding offers. Each does what its text says, and none that would be refused is offered. */
import { toFindCause, type Alert, type NextStep } from '../core/model/alert.ts';
import { fieldPath } from '../core/model/fields.ts';
import {
  RECREATE_FLAG,
  recreatesGroup,
  labelOf,
  isAboutField,
  type Finding,
  type FieldFinding,
} from '../core/model/finding.ts';
import { showValue } from '../core/model/harm.ts';
import { same } from '../core/model/values.ts';
import type { BlockReason } from '../core/model/write-block.ts';
import { command } from '../core/util/text.ts';

const MAX_STEPS = 12;

const TO_PASTE: NextStep = {
  text: 'If Terraform manages it, paste the line under "In Terraform", or the next apply takes the value back.',
};
const TO_RESTORE: NextStep = { text: 'If the edit is still wanted, paste the line under "In Terraform", and apply.' };
const TO_REPEAT: NextStep = { text: 'If the edit is still wanted, make it again.' };

export interface Addressee {
  cluster: NonNullable<Alert['cluster']>;
  /** The flags that select this deployment: `--stack NAME --region REGION`. */
  flags: string[];
}

function toWriteAgain(reason: BlockReason | undefined, { cluster, flags }: Addressee): NextStep {
  if (reason === 'dry-run')
    return {
      text: 'To let us protect it, set `dryRun: false` in the policy',
      command: command('policy', 'get', ...flags),
    };
  if (reason !== 'paused' && reason !== 'all-paused') return toFindCause(flags);
  return {
    text: 'To let us write again',
    command: command('resume', reason === 'paused' ? cluster.id : '--all', ...flags),
  };
}

/** A command that changes AWS is refused while AWS is updating. */
function toChange({ present }: Finding, text: string): string {
  return present?.updating ? `To ${text}, once the update has ended` : `To ${text}`;
}

function recreating(flag: string[]): string {
  return flag.length > 0 ? ' (the command first lists what the new group would lack)' : '';
}

/** The one that changes nothing in AWS comes first. */
function choices(finding: FieldFinding, { cluster, flags }: Addressee): NextStep[] {
  const { nodeGroup, aws, rancher, blocked, present } = finding;
  const where = ['--field', fieldPath(finding), ...(nodeGroup === undefined ? [] : ['--node-group', nodeGroup])];
  const keep = (side: 'aws' | 'rancher', text: string): NextStep => {
    const flag = recreatesGroup(finding, present?.aws ?? aws, finding[side]) ? [RECREATE_FLAG] : [];
    return {
      text: text + recreating(flag),
      command: command('resolve', cluster.id, '--keep', side, ...where, ...flag, ...flags),
    };
  };
  const label = labelOf(finding);
  if (finding.moved && !same(aws, rancher)) {
    const putBack = keep('aws', toChange(finding, `put back the earlier ${label}, ${showValue(finding, aws)}`));
    return [keep('rancher', `To keep what runs now, Rancher's ${label}`), ...(blocked ? [] : [putBack])];
  }
  const isEdit = finding.gated && finding.cause !== 'changed-in-aws';
  const verb = isEdit ? 'apply the edit of' : finding.gated ? 'put back the earlier' : "apply Rancher's";
  const take = keep('rancher', toChange(finding, `${verb} ${label}`));
  const stay = keep('aws', `To keep AWS's ${label}${isEdit ? ', and drop the edit' : ''}`);
  return [stay, ...((blocked ?? same(aws, rancher)) ? [] : [take])];
}

/** A finding, with its id in the history and the key of its open incident. */
export type Filed = Finding & { entry?: string; incident?: string };

function isBack({ aws, present }: Finding): boolean {
  return aws !== null && same(aws, present?.aws);
}

function isMissing(finding: Finding): boolean {
  return finding.cause === 'undone' && !isBack(finding);
}

function toUndo(losses: Filed[], { flags }: Addressee): NextStep[] {
  const undoable = losses.filter(
    ({ undo, blocked, readOnly, entry, present }) =>
      undo && entry && !blocked && !readOnly && (!present || same(present.aws, undo.expect)),
  );
  if (undoable.length === 0) return [];
  const flag = undoable.some((one) => recreatesGroup(one, one.rancher, one.aws)) ? [RECREATE_FLAG] : [];
  const when = undoable.some(({ present }) => present?.updating) ? ', once the update has ended' : '';
  const text = `Apply the change in AWS again, or put it back through Rancher${when}${recreating(flag)}`;
  return [{ text, command: command('undo', ...undoable.flatMap(({ entry }) => entry ?? []), ...flag, ...flags) }];
}

export function toAcknowledge({ incident }: Filed, { flags }: Addressee): NextStep[] {
  const text = 'To accept what runs now, and close the incident';
  return incident ? [{ text, command: command('ack', incident, ...flags) }] : [];
}

/** `losses` are those that one `undo` is to put back together. */
export function stepsFor(finding: Filed, to: Addressee, losses = [finding]): NextStep[] {
  const { withheld, readOnly, cause, undo, aws, rancher, outcome } = finding;
  const run = (text: string, verb: string): NextStep => ({ text, command: command(verb, to.cluster.id, ...to.flags) });
  if (outcome !== 'needs-person' && outcome !== 'lost') return [];
  if (cause === 'undone') {
    if (isBack(finding)) return [];
    const again = run('Apply the change in AWS again. For what led to this', 'history');
    const waits = readOnly && toUndo([{ ...finding, readOnly: undefined }], to).length > 0;
    const first = waits
      ? [toWriteAgain(readOnly, to)].map((step) => ({ ...step, text: `${step.text}, as \`undo\` needs` }))
      : [];
    const fixes = toUndo([finding], to).length > 0 ? toUndo(losses, to) : [...first, again];
    return [...fixes, ...toAcknowledge(finding, to)];
  }
  if (finding.revertsEditAt) return [finding.hcl ? TO_RESTORE : TO_REPEAT, ...toAcknowledge(finding, to)];
  if (withheld) return [toWriteAgain(readOnly, to)];
  if (cause === 'gate') return [{ text: 'After fixing it, confirm', command: command('doctor', ...to.flags) }];
  if (finding.gated && cause === 'ordered' && !undo) return [run('Nothing yet. To wait for the call to EKS', 'wait')];
  if (cause === 'unusable') return [run('After fixing it, confirm', 'check')];
  if (cause === 'version-skew') return [run('After upgrading the group, confirm', 'wait')];
  if (cause === 'update-failed')
    return [{ text: 'Fix the cause in AWS, and apply the change again.' }, ...toAcknowledge(finding, to)];
  if (!undo && finding.blocked) return [{ text: 'No command of ours can take this back.' }];
  if (!undo || !isAboutField(finding)) return [toFindCause(to.flags)];
  if (readOnly) return [toWriteAgain(readOnly, to)];
  const earlier =
    same(aws, rancher) && !finding.gated
      ? [run('For the entry with which `undo` puts back the earlier value', 'history')]
      : [];
  return [...choices(finding, to), ...earlier];
}

function distinct(steps: NextStep[]): NextStep[] {
  return [...new Map(steps.map((step) => [step.command ?? step.text, step])).values()];
}

/** An alert's steps: the choices, and last the one for its losses. */
export function nextSteps(raised: Finding[], to: Addressee): NextStep[] {
  const losses = raised.filter(isMissing);
  let offered: NextStep[] = [];
  for (const finding of raised)
    if (finding.cause !== 'undone' && offered.length < MAX_STEPS)
      offered = distinct([...offered, ...stepsFor(finding, to)]);
  if (raised.some(({ hcl, outcome }) => hcl && outcome === 'protected')) offered.push(TO_PASTE);
  const steps = [...distinct(offered).slice(0, MAX_STEPS), ...toUndo(losses, to)];
  if (steps.length > 0) return steps;
  const details = { text: 'Nothing. For the details', command: command('history', to.cluster.id, ...to.flags) };
  return losses[0] ? stepsFor(losses[0], to) : [details];
}

/** The first step of the first finding that has any. */
export function fixFor(findings: Filed[], to: Addressee): NextStep | undefined {
  const losses = findings.filter(isMissing);
  const steps = findings
    .slice(0, MAX_STEPS)
    .map((finding) => stepsFor(finding, to, losses))
    .find(({ length }) => length > 0);
  return steps?.[0];
}

/** An incident's steps: its fix first. */
export function incidentSteps(findings: Filed[], to: Addressee): NextStep[] {
  const losses = findings.filter(isMissing);
  const all = findings.slice(0, MAX_STEPS).flatMap((finding) => stepsFor(finding, to, losses));
  return distinct(all).slice(0, MAX_STEPS);
}

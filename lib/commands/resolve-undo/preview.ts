/** What carrying out orders will lead to, for a person to approve. Pure. */
import { plannedDeed } from '../../alerts/words.ts';
import type { Snapshot } from '../../controller/reconcile/read-and-plan.ts';
import { fieldId, fieldRef, type FieldRef } from '../../core/model/fields.ts';
import {
  recreatesGroup,
  RECREATE_FLAG,
  isWrite,
  findingRef,
  labelOf,
  type Finding,
  type FindingRef,
} from '../../core/model/finding.ts';
import type { EksWrite } from '../../core/model/gate.ts';
import { harmOf, showValue, templateChanges, type Harm } from '../../core/model/harm.ts';
import { read, same, sideOf, splitTemplate, type Value } from '../../core/model/values.ts';
import { blockText } from '../../core/model/write-block.ts';
import { UsageError } from '../../core/util/errors.ts';
import { plain } from '../../core/util/text.ts';
import { comparisonAt, shownInAws } from '../../plan/compare/compare.ts';
import { modelsFor, statusOf } from '../../plan/operator/model.ts';
import { allSteps } from '../../plan/operator/predict.ts';
import { lossesOnRecreation, type Recreation } from '../../plan/recreate.ts';
import type { OrderRequest } from './choose.ts';

export interface Preview {
  /** Each ordered value, and the one that AWS has now. */
  changes: (FieldRef & { from: Value; to: Value })[];
  /** What Rancher then changes in AWS. `text` completes "Rancher will ...". */
  effects: (FieldRef & { text: string; harm: Harm; details: string[] })[];
  /** What the same patch writes by the policy. */
  alongside: (FindingRef & Pick<Finding, 'action'>)[];
  /** Each deleted group that Rancher creates again, and what the new one lacks. */
  recreated: Recreation[];
  warnings: string[];
  /** Behind the gate: the calls to EKS, and whose credentials make them. Rancher then does nothing. */
  eks?: { arn: string; calls: EksWrite[]; by: 'service' | 'you' };
}

function inAws({ plan }: Snapshot, ref: FieldRef): Value | undefined {
  return comparisonAt(plan, fieldId(ref))?.aws;
}

/** Throws unless the plan, made with the requests as its orders, carries out all of them. */
export function assertFeasible(snapshot: Snapshot, requests: OrderRequest[]): void {
  const moved = requests.flatMap((request) => {
    const now = inAws(snapshot, request);
    if (now === undefined || same(now, request.expect)) return [];
    const state = same(now, request.value) ? 'already has' : 'has moved since, and has';
    return `${fieldId(request)}: AWS ${state} ${showValue(request, now)}, not ${showValue(request, request.expect)}`;
  });
  const { refusals, readOnly, withheld = readOnly && blockText(readOnly) } = snapshot.plan;
  const obstacles = [...moved, ...refusals, ...(withheld ? [withheld] : [])];
  if (obstacles.length === 0) return;
  const partly = snapshot.gate?.closed && !withheld && obstacles.length < requests.length;
  const advice = partly ? '\nTo go ahead with the others, name them: `resolve` takes --field and --node-group.' : '';
  throw new UsageError(`Nothing was done:\n  ${obstacles.map(plain).join('\n  ')}${advice}`);
}

function effectsOf(
  snapshot: Snapshot,
  requests: OrderRequest[],
  rancherVersion: string | undefined,
): Preview['effects'] {
  const { cluster, aws, plan } = snapshot;
  const spec = sideOf(plan.config);
  const enforced = modelsFor(rancherVersion)
    .flatMap((model) => allSteps({ config: plan.config, status: statusOf(cluster), aws, model }))
    .flatMap((step) => step.changes.map((ref) => ({ ...ref, value: read(spec, ref) ?? null })));
  // An ordered value may reach the spec only with a second patch, so the orders count besides the steps.
  const targets = new Map([...enforced, ...requests].map((target) => [fieldId(target), target]));
  return [...targets.values()].flatMap((target) => {
    const from = inAws(snapshot, target) ?? null;
    if (same(from, target.value)) return [];
    const { words, harm } = harmOf(target, from, target.value);
    const details = target.field === 'nodeGroups.launchTemplate' ? templateChanges(aws, target.value, from) : [];
    return { ...fieldRef(target), text: words, harm, details };
  });
}

function templateWarning({ field, nodeGroup }: FieldRef, { plan, aws }: Snapshot): string[] {
  if (field !== 'nodeGroups.exists' || aws.nodegroups.some((group) => group.nodegroupName === nodeGroup)) return [];
  const { id, version } = splitTemplate(read(sideOf(plan.config), { field: 'nodeGroups.launchTemplate', nodeGroup }));
  const risk = `If creating \`${nodeGroup}\` fails, Rancher deletes version ${version} of your launch template ${id}.`;
  return id ? [risk] : [];
}

function recreations({ plan }: Snapshot, requests: OrderRequest[], rancherVersion: string | undefined): Recreation[] {
  return requests
    .filter((request) => recreatesGroup(request, request.expect, request.value))
    .flatMap(({ nodeGroup }) => plan.memory.removed.find((group) => group.nodegroupName === nodeGroup) ?? [])
    .map((group) => lossesOnRecreation(group, plan.memory.aws.kubernetesVersion, modelsFor(rancherVersion)));
}

function lossLines({ nodeGroup, known, losses }: Recreation): string[] {
  const unknown =
    'its AMI type and release, taints, update settings, node repair and warm pool, if it had any: an earlier release made the record, so they are not known';
  const lines = known ? losses : [...losses, unknown];
  if (lines.length === 0) return [`Created again, \`${nodeGroup}\` loses none of the settings that we record.`];
  return [`Created again, \`${nodeGroup}\` loses:`, ...lines.map((line) => `  ${line}`)];
}

/** Why the orders need --recreate, if they do. */
export function recreateWarning({ recreated }: Preview): string | undefined {
  if (recreated.length === 0) return undefined;
  const names = plain(recreated.map(({ nodeGroup }) => `\`${nodeGroup}\``).join(', '));
  return (
    `Rancher would create ${names} from its own spec, which cannot hold all of a group's settings. ` +
    `Create the group with the tool that made it, or add ${RECREATE_FLAG} to go ahead.`
  );
}

/** A value that stays is shown as AWS has it. During a node group update, that includes the extra nodes. */
function changeOf(request: OrderRequest, { plan, aws }: Snapshot): Preview['changes'][number] {
  const { expect: from, value: to } = request;
  const kept = same(from, to) ? comparisonAt(plan, fieldId(request)) : undefined;
  return {
    ...fieldRef(request),
    ...(kept ? { from: shownInAws(kept, aws), to: shownInAws(kept, aws) } : { from, to }),
  };
}

export function previewOf(snapshot: Snapshot, requests: OrderRequest[], rancherVersion: string | undefined): Preview {
  const ordered = new Set(requests.map(fieldId));
  const effects = effectsOf(snapshot, requests, rancherVersion);
  const written = snapshot.plan.findings.filter((finding) => snapshot.plan.patch.length > 0 && isWrite(finding));
  const { closed, calls = [], byPerson } = snapshot.gate ?? {};
  const writes = calls.map(({ op, input }) => ({ op, input }));
  return {
    eks: closed ? { arn: snapshot.aws.cluster.arn, calls: writes, by: byPerson ? 'you' : 'service' } : undefined,
    changes: requests.map((request) => changeOf(request, snapshot)),
    effects,
    alongside: written
      .map((finding) => ({ ...findingRef(finding), action: finding.action }))
      .filter((ref) => !ordered.has(labelOf(ref))),
    recreated: recreations(snapshot, requests, rancherVersion),
    warnings: [
      ...requests
        .filter(({ earlier }) => earlier)
        .map((one) => `This puts back the earlier value of ${fieldId(one)}. It does not keep what runs now.`),
      ...effects.flatMap((effect) => templateWarning(effect, snapshot)),
    ],
  };
}

/** Equal for two snapshots if approving one also approves the other. Changes by an autoscaler are ignored. */
export function fingerprint(snapshot: Snapshot, { changes, effects, eks }: Preview): string {
  const ordered = new Set(changes.map(fieldId));
  const comparisons = snapshot.plan.comparisons.filter(
    ({ id, field }) => field !== 'nodeGroups.desiredSize' || ordered.has(id),
  );
  const values = comparisons.map(({ id, aws, rancher }) => [id, aws, rancher]);
  return JSON.stringify([snapshot.cluster.uid, snapshot.aws.cluster.arn, values, effects, eks]);
}

export function previewLines({ changes, effects, alongside, recreated, warnings, eks }: Preview): string[] {
  const section = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? [title, ...lines.map((line) => `  ${line}`)] : [];
  const values = changes.map(({ from, to, ...ref }) =>
    same(from, to)
      ? `${fieldId(ref)}: stays ${showValue(ref, to)}`
      : `${fieldId(ref)}: from ${showValue(ref, from)} to ${showValue(ref, to)}`,
  );
  const deeds = effects.flatMap(({ text, harm, details }) => [
    `${text} [${harm}]`,
    ...details.map((line) => `  ${line}`),
  ]);
  return [
    ...section('In AWS:', values),
    ...section(eks ? 'This will:' : 'Rancher will:', deeds.length > 0 ? deeds : ['change nothing in AWS']),
    ...section(
      `By these calls to EKS, with ${eks?.by === 'you' ? 'your own credentials' : "the service's role"}:`,
      eks?.calls.map(({ op, input }) => `${op} ${JSON.stringify(input)}`) ?? [],
    ),
    ...section(
      'By the policy, we also:',
      alongside.map((ref) => `${plannedDeed(ref)} (${labelOf(ref)})`),
    ),
    ...recreated.flatMap(lossLines),
    ...warnings.map((warning) => `Warning: ${warning}`),
  ].map(plain);
}

/** The plan for a cluster that is not behind the gate. It is mirrored, and may be entering or leaving the gate. */
import { groupForSpec, isOnManagedTemplate, viewOf } from '../../core/model/aws-view.ts';
import { enforcesAnything, fieldId } from '../../core/model/fields.ts';
import type { Finding } from '../../core/model/finding.ts';
import type { Edit, Cleared } from '../../core/model/gate-memory.ts';
import {
  METHOD_ANNOTATION,
  withoutSettings,
  FORM_VERSION_ANNOTATION,
  type GateAnnotations,
} from '../../core/model/gate.ts';
import type { Order } from '../../core/model/memory.ts';
import type { EksConfig } from '../../core/model/types.ts';
import { withoutUserData } from '../../core/model/values.ts';
import { groupedBy } from '../../core/util/grouped-by.ts';
import { newJournal, recordGate } from '../notify/journal.ts';
import { modelsFor, statusOf } from '../operator/model.ts';
import { reconcile } from '../operator/predict.ts';
import type { Plan } from '../plan.ts';
import { guarded, specPatch, annotationOperations } from '../write/patch.ts';
import { refusalAnnotations, subjectOf } from './choice.ts';
import {
  gateContextOf,
  type Ending,
  type GateContext,
  type GatePlan,
  type GateInput,
  type GateStatus,
} from './context.ts';
import { advance, splitEnded } from './edits.ts';
import { clusterItem, editItem, endingItem, gateFinding, stateFinding } from './findings.ts';
import { asSent } from './forms.ts';
import { withCleared } from './provider.ts';
import { isInSync, isSettled, isRecent } from './status.ts';
import { clearedSoFar } from './take.ts';

/** Lower than any real form version, so the edits of a form that has it need approval. */
const ENROLMENT_VERSION = '0';

/** What the gate adds to this plan's writes. */
interface GateWrite {
  /** Replaces the mirrored spec. */
  config?: EksConfig;
  /** Undefined leaves them as they are. */
  annotations?: GateAnnotations;
  optOut?: boolean;
}

function leftBehind(edit: Edit): Ending {
  const next = edit.sent
    ? 'We no longer follow its call.'
    : edit.origin === 'put-back'
      ? 'The new value stays.'
      : 'If the edit is still wanted, make it again.';
  return { edit, how: 'dropped', reason: `The cluster is no longer behind the gate. ${next}` };
}

/** While the gate is only missing, a proposal stays open: the manifest may be back in minutes. */
function leftOpen(edit: Edit, order: Order | undefined, context: GateContext, isMissing: boolean): Edit | Ending {
  if (order) return { edit: { ...edit, by: order.by }, how: 'dropped', reason: 'A person has decided.' };
  if (!isMissing || edit.sent || edit.unsure || edit.origin !== 'save') return leftBehind(edit);
  return advance(
    edit.approvalReason ? edit : { ...edit, approvalReason: 'the gate is not in force', since: context.now },
    context,
  );
}

/** The fence is restored first, so that it closes as soon as Rancher has copied the nulls. */
function writeToEnrol(context: GateContext): GateWrite {
  const { cluster, aws, policy, fence, may, base } = context;
  const filled = enforcesAnything(cluster.config);
  if (fence.optedOut) return isSettled(base, context) && isInSync(base) ? { optOut: false } : {};
  if (!filled) return {};
  // With a form version, the manifest would mistake an edit that the operator is applying for a save that waits.
  if (!isSettled(base, context)) return { annotations: {} };
  const refusals = refusalAnnotations(policy, subjectOf(cluster, aws), may);
  return {
    config: withoutSettings(cluster.config),
    annotations: { [FORM_VERSION_ANNOTATION]: ENROLMENT_VERSION, ...refusals },
  };
}

/** The Cluster is marked before the fence is lifted, so that no save from behind the gate reaches the operator. */
function writeToLeave(context: GateContext, { closed }: GateStatus): GateWrite {
  const { cluster, fence, base } = context;
  const annotations = closed || fence.optedOut ? { [METHOD_ANNOTATION]: 'mirror' } : {};
  const write = { annotations, optOut: closed || undefined };
  if (cluster.formVersion === undefined || enforcesAnything(cluster.config)) return write;
  // The fence may be in force, although we cannot see it.
  if (fence.fault === 'rights') return {};
  const cleared = clearedSoFar(context);
  if (keysToHandBack(cleared).length === 0) return write;
  const config = isSettled(base, context) && handedBack(context, cleared);
  return config ? { ...write, config } : {};
}

function withWrite(mirrored: Plan, { config, annotations }: GateWrite, { cluster, now }: GateContext): Plan {
  const marks = annotations ? annotationOperations(cluster, annotations) : [];
  if (!config) return { ...mirrored, patch: guarded(marks, cluster, mirrored.patch) };
  const patch = guarded([...specPatch(cluster, config), ...marks], cluster);
  // The next reconcile must not mistake the values that we hand back for someone's save.
  const own = enforcesAnything(config) && { at: now, wokeAt: now, rancher: withoutUserData(config) };
  return { ...mirrored, patch, config, memory: { ...mirrored.memory, ...own } };
}

export function planOutside(input: GateInput, status: GateStatus, mirrored: Plan): GatePlan {
  const { cluster, gate } = input;
  const { state, shared, isMissing = false } = status;
  const context = gateContextOf(input, mirrored, status);
  const writable = !context.withheld && !mirrored.suspect && mirrored.refusals.length === 0;
  const enrolling = state === 'enrolling';
  const write = !writable ? {} : enrolling ? writeToEnrol(context) : writeToLeave(context, status);
  const enrols = enrolling && !!write.config;
  // Rancher has yet to hand the nulls to its operator.
  const settles = enrolling && !enforcesAnything(cluster.config);

  const entering: Finding = gateFinding('The cluster enters the gate.', context, { action: enrols ? 'rest' : 'leave' });
  const ongoing = enrols || settles ? entering : write.optOut ? undefined : stateFinding(status, context);
  const wasGated = !!gate?.forms && cluster.formVersion !== undefined;
  const wasReported = Object.keys(gate?.reported ?? {}).length > 0;
  const left = gateFinding('The cluster is not behind the gate.', context, {
    outcome: wasGated ? 'protected' : undefined,
  });
  const whole = ongoing ?? (wasGated || wasReported ? left : undefined);
  const ordered = groupedBy(input.orders ?? [], fieldId);
  const { edits, endings } = splitEnded(
    (gate?.edits ?? []).map((edit) => leftOpen(edit, ordered.get(fieldId(edit))?.[0], context, isMissing || enrolling)),
  );
  const open = edits.map((edit) => editItem(edit, context));
  const items = [
    ...endings.map((ending) => endingItem(ending, context)),
    ...open,
    ...(whole ? [clusterItem(whole, !!shared || isMissing, context)] : []),
  ];
  const journal = newJournal(mirrored.journal);
  const reported = recordGate(journal, items, gate?.reported);
  if (write.config && !enrols) {
    const reason =
      "The spec gets AWS's values, so that the rancher2 provider does not send those from before the gate.";
    journal.entries.push(gateFinding(reason, context, { action: 'mirror' }));
  }

  const cleared = clearedSoFar(input);
  const remembers = state !== undefined || cluster.formVersion !== undefined || edits.length > 0;
  return {
    plan: {
      ...withWrite(mirrored, write, context),
      findings: [...mirrored.findings, ...open.map(({ finding }) => finding), ...(ongoing ? [ongoing] : [])],
      journal,
    },
    gate: {
      state: write.optOut ? undefined : state,
      closed: false,
      optOut: write.optOut,
      memory: remembers
        ? {
            edits,
            reported: ongoing || edits.length > 0 ? reported : {},
            cleared: enrols ? withCleared(cleared, asSent(cluster.config)) : cleared,
          }
        : undefined,
      calls: [],
      byPerson: false,
      soon: enrols || write.optOut !== undefined || (settles && input.now - mirrored.memory.at < 60_000),
    },
  };
}

/**
 * While the spec is null, the rancher2 provider's state keeps its old values, and sends them with the next update. An
 * old list of node groups would delete the newer groups. So a cluster that leaves the gate gets AWS's values for these
 * keys, and the provider's next plan reads them. The version comes first, as the groups need it.
 */
const KEYS = ['kubernetesVersion', 'nodeGroups', 'tags', 'loggingTypes', 'publicAccessSources'] as const;

/** This applies to every cluster, as a provider that has only read one leaves no trace. */
export function keysToHandBack(cleared: Cleared): (typeof KEYS)[number][] {
  return KEYS.filter((key) => cleared[key] ?? (key === 'kubernetesVersion' && cleared.nodeGroups));
}

/** The spec with which the cluster leaves the gate. Undefined if the operator would act even on AWS's own values. */
function handedBack({ cluster, aws, rancherVersion, base, now }: GateContext, cleared: Cleared): EksConfig | undefined {
  const managed = aws.nodegroups.filter((group) => isOnManagedTemplate(group, cluster)).map((one) => one.nodegroupName);
  const view = viewOf(aws, cluster);
  // A busy autoscaler can move a desired size before the operator reads it. The refresher fills that one in.
  const isScaling = (nodeGroup: string): boolean =>
    isRecent(base.memory.fields[fieldId({ field: 'nodeGroups.desiredSize', nodeGroup })], now);
  const nodeGroups = view.nodeGroups?.map((group) => ({
    ...groupForSpec(group, managed.includes(group.nodegroupName)),
    ...(isScaling(group.nodegroupName) && { desiredSize: null }),
  }));
  const changesNothing = (config: EksConfig): boolean =>
    modelsFor(rancherVersion).every((model) => {
      const { calls, error, panic } = reconcile({ config, aws, model, status: statusOf(cluster) }, () => true);
      return calls.length === 0 && !error && !panic;
    });

  let { config } = cluster;
  for (const key of keysToHandBack(cleared)) {
    const value = { ...view, nodeGroups }[key];
    // The provider's state would not take an empty value.
    if (Object.keys(value ?? {}).length === 0) continue;
    const filled = { ...config, [key]: value };
    if (changesNothing(filled)) config = filled;
    else if (key === 'nodeGroups' || key === 'kubernetesVersion') return undefined;
  }
  return config;
}

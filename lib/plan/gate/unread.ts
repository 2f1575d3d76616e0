/**
 * The fence also holds for an import that we cannot compare with AWS: it is not provisioned yet, or we cannot read it.
 * A save that waited there would block the import, or any later save, for ever. So it is set aside until we can.
 */
import type { Finding } from '../../core/model/finding.ts';
import type { GateMemory } from '../../core/model/gate-memory.ts';
import {
  hasSettings,
  METHOD_ANNOTATION,
  withoutSettings,
  FORM_VERSION_ANNOTATION,
  type Fence,
  type GateAnnotations,
} from '../../core/model/gate.ts';
import type { EksConfig, PatchOperation, RancherCluster } from '../../core/model/types.ts';
import { sameData } from '../../core/model/values.ts';
import { blockText } from '../../core/model/write-block.ts';
import { lastWithin } from '../../core/util/json-size.ts';
import { isDryRun, rulingsFor } from '../../policy/resolve.ts';
import type { ClusterFacts, Policy } from '../../policy/types.ts';
import { guarded, specPatch, annotationOperations } from '../write/patch.ts';
import { methodFor, refusalAnnotations, subjectInRancher } from './choice.ts';
import type { GateContext, GateInput } from './context.ts';
import { gateFinding, linesOfSave } from './findings.ts';
import { digestOfSave, withView, asSent } from './forms.ts';
import { withCleared } from './provider.ts';
import type { Save } from './save.ts';
import { clearedSoFar, readSetAside } from './take.ts';

/** Each is a whole config, and each has been alerted. */
const MAX_SET_ASIDE = 3;
/** For those before the latest. */
const MAX_SET_ASIDE_BYTES = 1_000_000;

export interface UnreadInput extends Pick<GateInput, 'gate' | 'may' | 'now' | 'block'> {
  cluster: RancherCluster;
  fence: Fence;
  policy: Policy;
  /** If we have ever found the cluster in AWS. */
  arn: string | undefined;
}

export interface UnreadPlan {
  gate: GateMemory | undefined;
  patch: PatchOperation[];
  optOut?: boolean;
  /** The history entry for a save that is new. */
  entry?: Finding;
  /** That save has values that may be edits, and is kept. */
  isSetAside?: boolean;
  /** The history entry with the values of earlier saves that had to make room for it. */
  evicted?: Finding;
  /** Why a save that waits is left there. */
  blocked?: string;
}

function withSave(
  input: UnreadInput,
  gate: GateMemory,
  sent: EksConfig,
  rulings: GateContext['rulings'],
): Pick<UnreadPlan, 'gate' | 'isSetAside' | 'evicted'> {
  const { cluster, now } = input;
  const [cleared, earlier] = [clearedSoFar(input), gate.setAside ?? []];
  if (earlier.some((one) => sameData(one, sent)) || digestOfSave(sent, cluster.formVersion) === gate.forms?.taken)
    return { gate };
  const read = (save: EksConfig): Save => readSetAside(save, withView(gate.forms, cluster, now), cleared, now);
  const { edits, fixed = [] } = read(sent);
  if (edits.length + fixed.length === 0) return { gate: { ...gate, cleared: withCleared(cleared, sent) } };
  const setAside = [...lastWithin(earlier, MAX_SET_ASIDE_BYTES), sent].slice(-MAX_SET_ASIDE);
  const details = earlier
    .filter((one) => !setAside.includes(one))
    .map(read)
    .flatMap((save) => linesOfSave(save.edits, save.fixed));
  const reason = 'The values of a save that was set aside, and that later saves have left no room for.';
  const evicted = details.length > 0 ? gateFinding(reason, { rulings }, { action: 'drop', details }) : undefined;
  return { gate: { ...gate, cleared, setAside }, isSetAside: true, evicted };
}

/** A save is recorded once, however often the patch that clears it fails. */
function noteSave(input: UnreadInput, facts: ClusterFacts, withheld: string | undefined): Omit<UnreadPlan, 'patch'> {
  const { cluster, policy, gate = { edits: [], reported: {} } } = input;
  const { save: last, ...reported } = gate.reported;
  if (!hasSettings(cluster.config)) return { gate: input.gate && { ...gate, reported } };
  const sent = asSent(cluster.config);
  const about = withheld ? 'blocking' : cluster.resourceVersion;
  if (about === last?.about) return { gate };
  const noted = { ...gate, reported: { ...reported, save: { about } } };
  const reason = 'A save was made in Rancher while we could not compare the cluster with AWS.';
  const rulings = rulingsFor(policy, facts);
  const entry = gateFinding(reason, { rulings }, { action: 'rest', withheld });
  return { ...(withheld ? { gate: noted } : withSave(input, noted, sent, rulings)), entry };
}

/** The cluster's fence must be closed. */
export function planUnread(input: UnreadInput): UnreadPlan {
  const { cluster, policy, fence } = input;
  const subject = subjectInRancher(cluster, input.arn);
  const block = input.block ?? (isDryRun(policy, subject.facts) ? { reason: 'dry-run' } : undefined);
  const withheld = block && blockText(block);
  const waits = hasSettings(cluster.config);
  const noted = noteSave(input, subject.facts, withheld);
  if (withheld) return { ...noted, patch: [], blocked: waits ? withheld : undefined };

  // Until the import has ended, the fence is all that keeps a form's empty list of groups from the operator.
  const { provisioned, formVersion } = cluster;
  const optOut =
    provisioned &&
    !waits &&
    formVersion === undefined &&
    fence.checksSaves &&
    methodFor(policy, subject, input.may) === 'mirror';
  const annotations: GateAnnotations = optOut
    ? { [METHOD_ANNOTATION]: 'mirror' }
    : { [FORM_VERSION_ANNOTATION]: formVersion, ...refusalAnnotations(policy, subject, undefined) };
  const operations = [
    ...specPatch(cluster, withoutSettings(cluster.config)),
    ...(provisioned ? annotationOperations(cluster, annotations) : []),
  ];
  return {
    ...noted,
    patch: guarded(operations, cluster),
    optOut: optOut || undefined,
  };
}

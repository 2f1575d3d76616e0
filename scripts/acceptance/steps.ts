/** The steps that test the service and the cluster. Each returns what it has found, or throws why it failed. */
import { policyInForce } from '../../lib/controller/reconcile/batch-context.ts';
import { fieldId } from '../../lib/core/model/fields.ts';
import { ACCEPT_ANNOTATION, REFUSE_ANNOTATION, SAVES_NAME } from '../../lib/core/model/gate.ts';
import { refusalAnnotations, subjectOf } from '../../lib/plan/gate/choice.ts';
import { rulingsFor } from '../../lib/policy/resolve.ts';
import { AWS_TAG, FORM_TAG, isOwn, type Seen, type Stack, type TestCluster } from './cluster.ts';
import { mirrorByPolicy } from './policy.ts';
import { Skipped, type Run } from './run.ts';

export interface Test {
  stack: Stack;
  cluster: TestCluster;
  run: Run;
  /** The user's own policy keeps the cluster out of the gate. */
  optedOut: boolean;
}

/** Rancher's refresher can copy a change before the service does, which shows nothing. */
const MIRROR_ATTEMPTS = 3;

export async function doctor({ perform }: Stack): Promise<string> {
  const failed = (await perform('doctor', {})).filter(({ status }) => status === 'failed');
  if (failed.length > 0) throw new Error(failed.map(({ name, text, fix = '' }) => `${name}: ${text} ${fix}`).join(' '));
  return 'No check failed.';
}

function needsGate({ optedOut }: Test): void {
  if (optedOut) throw new Skipped('The policy has `method: mirror` for this cluster.');
}

function expectTag({ tags }: Seen, value: string): void {
  if (tags[AWS_TAG] !== value) throw new Error(`Rancher has undone a change: AWS lost the tag ${AWS_TAG}=${value}.`);
}

async function gated(test: Test): Promise<string> {
  needsGate(test);
  const { status } = await test.cluster.until(({ status: { protectionDetail } }) => [
    ['enrolling', 'not-ready'].includes(protectionDetail.reason) && 'the cluster to enter the gate',
  ]);
  const { message, next } = status.protectionDetail;
  if (status.protection !== 'gated') throw new Error([message, next?.text, next?.command].filter(Boolean).join(' '));
  return message;
}

/** Saves a fresh form, and waits until the save has been handled. */
async function saveFreshForm({ cluster }: Test, tags?: Record<string, string>): Promise<Seen> {
  const save = await cluster.openForm(await cluster.untilIdle());
  const refusal = await save(tags);
  if (refusal) throw new Error(`Rancher refused a fresh form: ${refusal}`);
  return cluster.untilIdle();
}

async function saveWithNoEdit(test: Test): Promise<string> {
  needsGate(test);
  const { edits, description } = await saveFreshForm(test);
  if (!description.includes(test.run.id)) throw new Error('Rancher accepted the save, but did not store it.');
  if (edits.length > 0) throw new Error(`The service took ${edits.map(fieldId).join(', ')} for an edit.`);
  return 'A save with no edit passed.';
}

/** What the stack and its policy promise for a tag that is added in the form. */
async function promised({ settings, ports }: Stack, seen: Seen): Promise<'refused' | 'proposed' | 'applied'> {
  const { policy } = policyInForce(await ports.readPolicy(), await ports.store.fleet());
  const subject = subjectOf(seen.cluster, seen.aws);
  const rules = refusalAnnotations(policy, subject, settings.applyEdits);
  if (rules[REFUSE_ANNOTATION] && !rules[ACCEPT_ANNOTATION]?.split(',').includes('tags')) return 'refused';
  const { source } = rulingsFor(policy, subject.facts)({ field: 'tags', key: FORM_TAG });
  return settings.applyEdits && ['both', 'rancher'].includes(source) ? 'applied' : 'proposed';
}

async function staleForm(test: Test): Promise<string> {
  needsGate(test);
  const { stack, cluster, run } = test;
  const value = `${run.id}-stale`;
  const before = await cluster.read();
  const [save, expected] = await Promise.all([cluster.openForm(before), promised(stack, before)]);
  await cluster.tagInAws(value, before);
  await cluster.until((seen) => [seen.cluster.upstream?.tags?.[AWS_TAG] !== value && 'Rancher to see the new tag']);
  const refusal = await save({ [FORM_TAG]: value });
  if (refusal && !refusal.includes(SAVES_NAME)) throw new Error(`Something else refused the save: ${refusal}`);

  await cluster.untilIdle();
  const isProposed = ({ edits }: Seen): string | undefined => edits.find(isOwn)?.approvalReason;
  const after = await cluster.until((seen) => [
    !refusal && seen.tags[FORM_TAG] !== value && !isProposed(seen) && "the form's edit to be applied or proposed",
  ]);
  expectTag(after, value);
  const outcome = after.tags[FORM_TAG] === value ? 'applied' : refusal ? 'refused' : 'proposed';
  const why = refusal ?? isProposed(after);
  if (outcome !== expected)
    throw new Error(`The form's edit was ${outcome}, but should have been ${expected}${why ? `: ${why}` : '.'}`);
  return `A change in AWS outlasted a stale form, whose own edit was ${outcome}.`;
}

/** Changes a tag in AWS, and returns the value that the service has copied into Rancher. */
async function copiedValue({ stack, cluster, run }: Test, seen: Seen): Promise<string> {
  for (let attempt = 1; attempt <= MIRROR_ATTEMPTS; attempt++) {
    const value = `${run.id}-${attempt}`;
    await cluster.tagInAws(value, seen);
    await cluster.until((now) => [now.cluster.config.tags?.[AWS_TAG] !== value && "the tag to reach Rancher's spec"]);
    await cluster.untilIdle();
    const history = await stack.ports.store.history(cluster.id);
    if (history.some((entry) => isOwn(entry) && entry.action === 'mirror' && entry.aws === value)) return value;
  }
  throw new Error(`The service copied none of ${MIRROR_ATTEMPTS} changes: Rancher's refresher was first each time.`);
}

async function mirrored(test: Test): Promise<string> {
  const { stack, cluster, run, optedOut } = test;
  if (!optedOut) {
    if (stack.settings.deployedPolicy)
      throw new Skipped(
        'The deploy owns the policy. Deploy one with `method: mirror` for this cluster, and run again.',
      );
    run.onCleanUp('see the cluster return to the gate', () => cluster.untilProtection('gated'));
    await mirrorByPolicy(cluster, stack, run);
    await cluster.untilProtection('mirrored');
  }
  // The first save fills the spec, which Rancher enforces from then on. The second wakes its operator.
  const value = await copiedValue(test, await saveFreshForm(test, { [FORM_TAG]: `${run.id}-fill` }));
  const after = await saveFreshForm(test, { [FORM_TAG]: value });
  expectTag(after, value);
  if (after.tags[FORM_TAG] !== value) throw new Error("The form's edit did not reach AWS.");
  return 'The service copied a change into Rancher, and it outlasted an edit there.';
}

/** In order. Each is safe only if none before it has failed. */
export const CLUSTER_STEPS = { gated, save: saveWithNoEdit, stale: staleForm, mirrored };

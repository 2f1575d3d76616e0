/** Adds the rule that mirrors the cluster under test to the stored policy, and takes it out again. */
import { DeleteParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { isSeq, parseDocument, type Document } from 'yaml';
import { PolicyParameter, replace } from '../../lib/cli/commands/policy-push.ts';
import { CLIENT_DEFAULTS } from '../../lib/clients/aws/client.ts';
import { starterIfNew } from '../../lib/controller/deployment.ts';
import { sameData } from '../../lib/core/model/values.ts';
import { messageOf } from '../../lib/core/util/errors.ts';
import { loadPolicy } from '../../lib/policy/load.ts';
import { checkFitsParameter } from '../../lib/policy/ssm-size.ts';
import type { Stack, TestCluster } from './cluster.ts';
import { Skipped, type Run } from './run.ts';

const ruleFor = (id: string): object => ({ clusters: { id }, method: 'mirror' });
const textOf = (document: Document): string => document.toString({ lineWidth: 0 });

/** Throws `Skipped` unless the result is a valid policy that fits the parameter. */
export function withRule(text: string, id: string, tier: 'Standard' | 'Advanced'): string {
  try {
    loadPolicy(text);
    const document = parseDocument(text);
    const rules = document.get('rules');
    if (isSeq(rules)) rules.add(document.createNode(ruleFor(id), { flow: true }));
    else document.set('rules', [rules ?? [], ruleFor(id)].flat());
    const longer = textOf(document);
    loadPolicy(longer);
    checkFitsParameter(longer, tier);
    return longer;
  } catch (error) {
    throw new Skipped(`No rule can be added to the policy. ${messageOf(error)}`);
  }
}

/** The same text if it lacks the rule. */
export function withoutRule(text: string, id: string): string {
  const document = parseDocument(text);
  const rules = document.get('rules');
  const index = isSeq(rules) ? rules.toJSON().findLastIndex((rule) => sameData(rule, ruleFor(id))) : -1;
  if (index === -1) return text;
  document.deleteIn(['rules', index]);
  return textOf(document);
}

export async function mirrorByPolicy(cluster: TestCluster, { settings, ports }: Stack, run: Run): Promise<void> {
  const [{ id }, { store }] = [cluster, ports];
  const parameter = new PolicyParameter(settings);
  const [stored, tier] = await Promise.all([parameter.read(), parameter.tier()]);
  const original = stored.text ?? starterIfNew(await store.fleet()) ?? '';
  const ours = withRule(original, id, tier);

  /** The service stays with the starter only if that is the last policy that a sweep has read. */
  async function deleteParameter(version: number): Promise<void> {
    const sweptAt = (await store.heartbeat())?.at;
    await cluster.until(({ sweep }) => [(sweep.at === sweptAt || !sweep.onStarter) && 'a sweep to read the starter']);
    if ((await parameter.read()).version !== version) return;
    const ssm = new SSMClient({ ...CLIENT_DEFAULTS, region: settings.region });
    await ssm.send(new DeleteParameterCommand({ Name: parameter.name }));
  }

  run.onCleanUp(`take the rule for ${id} out of ${parameter.name}`, async () => {
    const { text, version } = await parameter.read();
    // Whatever someone else has changed meanwhile stays.
    const restored = text === ours ? original : text && withoutRule(text, id);
    if (!restored || restored === text) return;
    const written = await replace(parameter, version, restored, await parameter.tier());
    if (stored.text === undefined && text === ours) await deleteParameter(written);
  });
  await replace(parameter, stored.version, ours, tier);
}

import { fieldPath } from '../core/model/fields.ts';
import { cached } from '../core/util/cached.ts';
import { clusterMethod } from './gate.ts';
import { nameOf, selectsCluster, selectsField, selectsGroup } from './scope.ts';
import type { SettingKey } from './settings.ts';
import type { ClusterFacts, Policy, Rule, Rulings, PolicySettings } from './types.ts';

export const DEFAULT_POLICY: Policy = {
  dryRun: false,
  defaults: {
    source: 'both',
    method: 'auto',
    grace: 15 * 60_000,
    restore: false,
    alert: true,
    edits: 'refuse',
    refusal: 'Make this change in AWS, for example with Terraform.',
  },
  rules: [],
};

export function isDryRun({ dryRun, rules }: Policy, cluster: ClusterFacts): boolean {
  const last = rules.findLast((rule) => rule.settings.dryRun !== undefined && selectsCluster(rule, cluster));
  return last?.settings.dryRun ?? dryRun;
}

/** Whether no cluster, some or all of them are in a dry run, whichever clusters there are. */
export function dryRunReach({ dryRun, rules }: Policy): 'none' | 'some' | 'all' {
  const values = rules.reduce(
    (soFar, { clusters, settings }) =>
      settings.dryRun === undefined ? soFar : [...(clusters ? soFar : []), settings.dryRun],
    [dryRun],
  );
  return values.every(Boolean) ? 'all' : values.includes(true) ? 'some' : 'none';
}

/** A later rule overrides an earlier one, setting by setting. */
export function rulingsFor(policy: Policy, cluster: ClusterFacts): Rulings {
  const { defaults } = policy;
  const gated = clusterMethod(policy, cluster) === 'gate';
  const ofCluster = policy.rules.filter((rule) => selectsCluster(rule, cluster));
  // Many fields share a node group, and many groups a field, so each is matched against the rules once.
  const byGroup = new Map<string | undefined, Set<Rule>>();
  const byField = new Map<string, { all: Rule[]; bySetting: Map<SettingKey, Rule[]> }>();

  return (ref) => {
    const { nodeGroup } = ref;
    const ofGroup = cached(
      byGroup,
      nodeGroup,
      () => new Set(ofCluster.filter((rule) => selectsGroup(rule, nodeGroup))),
    );
    const { all, bySetting } = cached(byField, fieldPath(ref), () => ({
      all: ofCluster.filter((rule) => selectsField(rule, ref)),
      bySetting: new Map<SettingKey, Rule[]>(),
    }));
    const last = (rules: Rule[]): Rule | undefined => rules.findLast((rule) => ofGroup.has(rule));
    const lastWith = (key: SettingKey): Rule | undefined =>
      last(cached(bySetting, key, () => all.filter((rule) => rule.settings[key] !== undefined)));
    const setting = <Key extends SettingKey>(key: Key): PolicySettings[Key] => {
      const settings: Partial<PolicySettings> = lastWith(key)?.settings ?? {};
      return settings[key] ?? defaults[key];
    };
    const decider = lastWith('source') ?? last(all);
    return {
      source: setting('source'),
      method: gated ? 'gate' : setting('method'),
      // A timer must never delete a node group or create one again.
      grace: ref.field === 'nodeGroups.exists' ? 'forever' : setting('grace'),
      restore: setting('restore'),
      alert: setting('alert'),
      edits: setting('edits'),
      refusal: setting('refusal'),
      rule: decider ? nameOf(decider) : 'default',
    };
  };
}

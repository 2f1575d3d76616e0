import { CLUSTER_FIELDS, topLevelOf } from '../../model/fields.ts';
import type { Context } from '../compare/context.ts';
import type { Finding } from './findings.ts';

/** Top-level fields that were null at the last look, and that Rancher now enforces. */
export function newlyManaged(context: Context): Finding[] {
  const { cluster, memory } = context;
  const before = (memory?.rancher ?? cluster.applied ?? cluster.config) as Record<string, unknown>;
  const after = cluster.config as Record<string, unknown>;
  return [...CLUSTER_FIELDS, 'nodeGroups.exists' as const]
    .filter((field) => before[topLevelOf(field)] == null && after[topLevelOf(field)] != null)
    .map((field) => {
      const { source, rule } = context.rulings({ field });
      return {
        field: topLevelOf(field) as Finding['field'],
        aws: null,
        rancher: null,
        source,
        rule,
        drift: false,
        risk: 'info',
        cause: 'newly-managed',
        action: 'leave',
        outcome: memory && 'protected',
        reason: 'Newly managed by Rancher: it was null, and from now on Rancher enforces it.',
      };
    });
}

/** Which launch template versions a plan has to see. */
import { groupedBy } from '../util/grouped-by.ts';
import { isOnManagedTemplate } from './aws-view.ts';
import { FIELDS, type FieldRef } from './fields.ts';
import type { Order, Memory } from './memory.ts';
import { lastSpecOf } from './timeline.ts';
import type { AwsState, EksConfig, RancherCluster, TemplateRef } from './types.ts';
import { targetTemplateVersion } from './updates.ts';
import { splitTemplate, type Value } from './values.ts';

interface TemplateNeed {
  id: string;
  version: number;
  /** We may send the group back to it, so it must be known to exist still. */
  recheck: boolean;
}

interface Saved {
  ref: FieldRef;
  value: Value;
  recheck: boolean;
}

function savedValues(memory: Memory | undefined, orders: Order[], closely: boolean): Saved[] {
  const saved = orders.map((order): Saved => ({ ref: order, value: order.value, recheck: true }));
  for (const { ref, open, timeline } of Object.values(memory?.fields ?? {})) {
    if (open) saved.push({ ref, value: open.value, recheck: true });
    // While something is under way, a late event can make any recent value one that was lost.
    const { held } = timeline ? lastSpecOf(timeline) : {};
    if (held !== undefined) saved.push({ ref, value: held, recheck: false });
    const seen = timeline && closely ? [timeline.start, ...timeline.observations] : [];
    const values = seen.flatMap((one) => ('aws' in one ? [one.aws] : 'value' in one ? [one.value] : []));
    for (const value of values) if (value !== undefined) saved.push({ ref, value, recheck: false });
  }
  return saved;
}

function templateIn(config: EksConfig | undefined, name: string): TemplateRef {
  return config?.nodeGroups?.find((group) => group.nodegroupName === name)?.launchTemplate ?? {};
}

/** An unchanged group on a user's own template needs none. */
export function templateNeeds(
  cluster: RancherCluster,
  aws: AwsState,
  memory: Memory | undefined,
  orders: Order[] = [],
): TemplateNeed[] {
  const saved = groupedBy(savedValues(memory, orders, !!aws.updates), ({ ref }) => ref.nodeGroup);
  const needs: TemplateNeed[] = [];
  const add = (id: string, version: number, recheck: boolean): void => {
    const known = needs.find((one) => one.id === id && one.version === version);
    if (known) known.recheck ||= recheck;
    else if (version > 0) needs.push({ id, version, recheck });
  };
  for (const group of aws.nodegroups) {
    const { nodegroupName: name, launchTemplate: template } = group;
    if (!template) continue;
    const running = Number(template.version);
    const other = ({ id, version }: TemplateRef, recheck = false): void => {
      if (!id || !version || (id === template.id && version === running)) return;
      add(id, version, recheck);
      add(template.id, running, false);
    };
    for (const { ref, value, recheck } of saved.get(name) ?? []) {
      if (ref.field === 'nodeGroups.launchTemplate') other(splitTemplate(value), recheck);
      if (FIELDS[ref.field].kind !== 'secret') continue;
      other({ id: template.id, version: Number(cluster.managedTemplateVersions[name]) });
      other({ id: template.id, version: running - 1 });
    }
    other(templateIn(cluster.config, name));
    other(templateIn(memory?.aws, name));
    for (const update of aws.updates ?? []) {
      const matters = update.nodegroupName === name && (memory || update.status === 'InProgress');
      if (matters) other({ id: template.id, version: Number(targetTemplateVersion(update)) });
    }
    if (isOnManagedTemplate(group, cluster)) add(template.id, running, false);
  }
  return needs;
}

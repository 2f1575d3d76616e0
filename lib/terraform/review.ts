/** Holds a Terraform plan against the clusters that `check` has looked at. Start here. */
import { accountOf } from '../model/arn.ts';
import type { GateState } from '../model/gate.ts';
import type { LandedEdit } from '../model/landed-edit.ts';
import { modelsFor } from '../plan/operator/model.ts';
import { factsOf } from '../plan/plan.ts';
import { clusterMethod } from '../policy/gate.ts';
import { rulingsFor } from '../policy/resolve.ts';
import type { Policy } from '../policy/types.ts';
import { count } from '../text.ts';
import { at, textOf } from './attribute.ts';
import { fieldChanges } from './aws-changes.ts';
import type { Planned, Subject } from './change.ts';
import { plannedFor, templateIdOf, type Shared } from './cluster-plan.ts';
import { fits, groupedBy, holdingsOf, type Holding, type Place } from './match.ts';
import type { Resource, TerraformPlan } from './plan-file.ts';

const MAX_WARNINGS = 20;

export interface Seen {
  id: string;
  name: string;
  look?: Pick<Subject, 'cluster' | 'aws' | 'plan'> & { gate?: { state: GateState | undefined } };
  /** From the cluster's record, if there is one. */
  edits?: LandedEdit[];
  rancherVersion?: string;
}

export interface Review {
  /** By Rancher id, for the clusters of which the plan has a resource, changed or not. */
  planned: Map<string, Planned[]>;
  /** The ids of those whose rancher2_cluster it has. */
  inRancher2: Set<string>;
  warnings: string[];
}

function changedTemplates({ resources }: TerraformPlan): Shared['templates'] {
  const entries = resources
    .filter(({ type }) => type === 'aws_launch_template')
    .map((template) => [textOf(at(template.before, 'id')) ?? '', fieldChanges(template)] as const);
  return new Map(entries.filter(([id, changes]) => id && changes.length > 0));
}

/** The names in EKS and the Rancher ids of the clusters that the plan is about. Undefined if it could be about any. */
export function clustersIn(plan: TerraformPlan): string[] | undefined {
  const used = new Set(plan.resources.map(templateIdOf));
  if ([...changedTemplates(plan).keys()].some((id) => !used.has(id))) return undefined;
  return [...new Set(holdingsOf(plan).flatMap(({ place }) => place.id ?? place.name ?? []))];
}

function placeOf({ id, name, look }: Seen): Place {
  return { id, name, region: look?.cluster.region, account: accountOf(look?.aws.cluster.arn) };
}

/** It goes by addresses, as a name in the plan may be sensitive. */
function warningFor({ place, resources }: Holding, matches: Seen[]): string[] {
  const changed = resources.filter(({ actions }) => actions.length > 0);
  const [first] = changed;
  if (!first || matches.length === 1) return [];
  const what = first.address + (changed.length > 1 ? ` (and ${count(changed.length - 1, 'more resource')})` : '');
  if (matches.length > 1) {
    const ids = matches.map(({ id }) => id).join(', ');
    return [`${what} fits several clusters of one name, and is shown under each: ${ids}.`];
  }
  return place.name || place.id
    ? [`${what} is of a cluster that is not among those checked, so nothing is said of it.`]
    : [`The plan does not tell which cluster ${what} is of, so nothing is said of it.`];
}

/** Files cannot show the fence. A stamp shows that the service has found it in force. */
function seemsGated({ look }: Seen, policy: Policy): boolean {
  return (
    !!look &&
    !look.gate &&
    look.cluster.stamp !== undefined &&
    clusterMethod(policy, factsOf(look.cluster, look.aws)) !== 'mirror'
  );
}

export function review(plan: TerraformPlan, clusters: Seen[], policy: Policy): Review {
  const [byId, byName] = [groupedBy(clusters, ({ id }) => id), groupedBy(clusters, ({ name }) => name)];
  const held = new Map<Seen, Resource[]>();
  const warnings = holdingsOf(plan).flatMap((holding) => {
    const { place, resources } = holding;
    const candidates = (place.id ? byId.get(place.id) : byName.get(place.name)) ?? [];
    const matches = candidates.filter((one) => fits(placeOf(one), place));
    for (const one of matches) held.set(one, (held.get(one) ?? []).concat(resources));
    return warningFor(holding, matches);
  });

  const shared = { templates: changedTemplates(plan), secrets: plan.secrets };
  const planned = new Map<string, Planned[]>();
  const inRancher2 = new Set<string>();
  for (const one of clusters) {
    const { look, edits = [], rancherVersion } = one;
    const subject = look && {
      ...look,
      edits,
      rulings: rulingsFor(policy, factsOf(look.cluster, look.aws)),
      models: modelsFor(rancherVersion),
      gated: look.gate?.state === 'gated' || look.gate?.state === 'leaving' || seemsGated(one, policy),
    };
    const changes = subject ? plannedFor(held.get(one) ?? [], subject, shared) : [];
    if (held.has(one) || changes.length > 0) planned.set(one.id, changes);
    if (!look && held.get(one)?.some(({ actions }) => actions.length > 0))
      warnings.push(`The plan changes ${one.id}, which could not be compared, so nothing is said of those changes.`);
    if (changes.length > 0 && seemsGated(one, policy))
      warnings.push(
        `What is planned for ${one.id} holds only if the gate is in force, as its stamp and the policy suggest.`,
      );
    if (held.get(one)?.some(({ type }) => type === 'rancher2_cluster')) inRancher2.add(one.id);
  }
  const more = warnings.splice(MAX_WARNINGS).length;
  if (more > 0) warnings.push(`The plan has ${count(more, 'more such cluster')}.`);
  if (plan.errored) warnings.unshift('Terraform failed while it made this plan, so changes may be missing from it.');
  return { planned, inRancher2, warnings };
}

/**
 * The pieces of an admission check, in the CEL of Kubernetes 1.30. `variables.before` and `variables.after` are
 * `spec.eksConfig` around the write, and `variables.aws` is Rancher's last view of AWS.
 */

export interface Variable {
  name: string;
  expression: string;
}

/** A variable that finds a harmful change, and how to tell and to undo it. */
export interface Check extends Variable {
  /** A list that holds the reason, or is empty. */
  reasons: string;
  /** A list of the JSON Patch operations that put the old value back. */
  undo: string;
}

/** The CRD has no schema, so anything may be null or absent. */
export function at(holder: string, key: string): string {
  return `${holder}.?${key}.orValue(dyn(null))`;
}

export function hasAny(value: string): string {
  return `(${value} != null && size(${value}) > 0)`;
}

/** The group on one side that has the name of the group `g`. */
export function sameGroup(side: 'before' | 'aws'): string {
  return `variables.${side}Groups[variables.${side}Names.indexOf(string(g.nodegroupName))]`;
}

export function topLevelCheck(name: string, key: string, tests: string[], reason: string): Check {
  const patch = `JSONPatch{op: 'add', path: '/spec/eksConfig/${key}', value: ${at('variables.before', key)}}`;
  return {
    name,
    expression: tests.join(' && '),
    reasons: `(variables.${name} ? ['${reason}'] : [])`,
    undo: `(variables.${name} ? [${patch}] : [])`,
  };
}

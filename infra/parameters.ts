/** The SSM parameters that a deploy owns: the policy that it was given, and lists that outgrow a function's environment. */
import { createHash } from 'node:crypto';
import { Annotations, Stack } from 'aws-cdk-lib';
import type { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { CfnParameter } from 'aws-cdk-lib/aws-ssm';
import { Construct } from 'constructs';
import { deployCompleteParameter, deployedPath } from '../lib/core/settings.ts';
import { decodeText } from '../lib/core/util/decode.ts';
import { loadPolicy, mistakeText } from '../lib/policy/load.ts';
import { allow, arnOf } from './permissions.ts';

const DESCRIPTION = 'Each deploy writes it. Do not edit it here.';

/** This many fit in a parameter of the free tier. */
export const ACCOUNTS_IN_A_GROUP = 250;

export function inGroups<Item>(items: Item[], size: number): Item[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) => items.slice(at * size, (at + 1) * size));
}

export const DEPLOYED_REASON =
  'Each deploy gives these parameters new names, and a function needs the old ones until it is updated.';

export function readDeployed(scope: Construct, name: string): PolicyStatement {
  return allow(['ssm:GetParameter'], [arnOf(scope, 'ssm', `parameter${deployedPath(name)}/*`)]);
}

export class Parameters extends Construct {
  readonly #name: string;

  constructor(scope: Construct, name: string) {
    super(scope, 'Parameters');
    this.#name = name;
  }

  /**
   * It is not `/NAME/policy`: CloudFormation cannot take over a parameter that was pushed, and would delete it with
   * the prop. The sweep copies this one there.
   */
  addPolicy(text: string): string {
    for (const warning of loadPolicy(text).warnings) {
      Annotations.of(this).addWarningV2('drift-sync:policy', `policy: ${mistakeText(warning)}`);
    }
    return this.#add('Policy', 'policy', decodeText(text));
  }

  /**
   * One parameter for each group, named by its contents. A function thus reads the lists of its own deploy, even in
   * the middle of the next one, and starts afresh when they change.
   */
  addList(list: 'accounts' | 'targets', groups: unknown[][]): string[] {
    const stack = Stack.of(this);
    return groups.map((group, index) => {
      const value = stack.toJsonString(group);
      const digest = createHash('sha256')
        .update(JSON.stringify(stack.resolve(group)))
        .digest('hex');
      return this.#add(`${list}${index}`, `${list}-${index}-${digest.slice(0, 16)}`, value);
    });
  }

  #add(id: string, suffix: string, value: string): string {
    const name = `${deployedPath(this.#name)}/${suffix}`;
    new CfnParameter(this, id, { name, description: DESCRIPTION, type: 'String', tier: 'Intelligent-Tiering', value });
    return name;
  }
}

/** The sweep copies the policy only once this exists. Call it after every other resource has been added. */
export function markComplete(scope: Construct, name: string): void {
  const others = scope.node.children;
  new CfnParameter(scope, 'Complete', {
    name: deployCompleteParameter(name),
    description: DESCRIPTION,
    type: 'String',
    value: 'true',
  }).node.addDependency(...others);
}

import { Annotations, Stack } from 'aws-cdk-lib';
import { CfnManagedPolicy } from 'aws-cdk-lib/aws-iam';
import { CfnParameter } from 'aws-cdk-lib/aws-ssm';
import { Construct } from 'constructs';
import type { StoredSettings } from '../lib/core/settings.ts';
import { MANAGED_POLICY_CHARACTERS } from '../lib/guards/iam-document.ts';
import { iamGuard } from '../lib/guards/iam.ts';
import { loadPolicy } from '../lib/policy/load.ts';
import type { Policy } from '../lib/policy/types.ts';
import type { DriftSyncProps } from './props.ts';

export function guardProblems(policy: Policy): string[] {
  const { document, notes } = iamGuard(policy);
  if (document.Statement.length === 0) {
    return [['gives IAM nothing to deny; the guard covers fields with "source: aws".', ...notes].join(' ')];
  }
  const { length } = JSON.stringify(document);
  if (length <= MANAGED_POLICY_CHARACTERS) return [];
  return [`makes a guard of ${length} characters, and IAM takes ${MANAGED_POLICY_CHARACTERS}. Select with wildcards.`];
}

/** Attaches the deny policy to Rancher's principals, and stores the same document for the worker and the command. */
export class IamGuard extends Construct {
  readonly settings: NonNullable<StoredSettings['iamGuard']>;

  constructor(scope: Construct, name: string, { policy, principals }: NonNullable<DriftSyncProps['iamGuard']>) {
    super(scope, 'IamGuard');
    const { document, notes } = iamGuard(loadPolicy(policy).policy);
    for (const note of notes) Annotations.of(this).addInfo(note);
    const named = (kind: string): string[] | undefined => {
      const names = principals.filter((it) => it.startsWith(kind)).map((it) => it.replace(/.*\//, ''));
      return names.length > 0 ? names : undefined;
    };
    this.settings = {
      parameter: `/${name}/iam-guard`,
      principals: principals.map((resource) => Stack.of(this).formatArn({ service: 'iam', region: '', resource })),
    };

    new CfnManagedPolicy(this, 'Deny', {
      description: 'Stops Rancher from changing the EKS settings that are managed in AWS.',
      policyDocument: document,
      users: named('user/'),
      roles: named('role/'),
    });
    new CfnParameter(this, 'Document', {
      name: this.settings.parameter,
      description: 'A copy of the IAM guard. Each deploy writes it; an edit here changes nothing in IAM.',
      type: 'String',
      tier: 'Intelligent-Tiering',
      value: JSON.stringify(document),
    });
  }
}

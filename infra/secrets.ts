/** The secrets that functions read, and their access to Rancher. */
import { Stack, Validations } from 'aws-cdk-lib';
import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { CfnSecret, type CfnSecretProps, type ISecret, Secret } from 'aws-cdk-lib/aws-secretsmanager';
import type { Construct } from 'constructs';
import type { StoredSettings } from '../lib/core/settings.ts';
import { allow } from './permissions.ts';
import type { DriftSyncProps } from './props.ts';

export interface RancherAccess {
  settings: StoredSettings['rancher'];
  /** What a function needs in order to reach Rancher. */
  statements: PolicyStatement[];
  /** The name of the secret that the user has yet to fill in. */
  emptySecret?: string;
}

/** How a function names a secret, and what it needs in order to read it. */
export function secretAccess(secret: ISecret): { reference: string; statements: PolicyStatement[] } {
  const { secretFullArn, secretArn, secretName, encryptionKey } = secret;
  return {
    reference: secretFullArn ?? secretName,
    statements: [
      allow(['secretsmanager:GetSecretValue'], [secretFullArn ?? `${secretArn}-??????`]),
      ...(encryptionKey ? [allow(['kms:Decrypt'], [encryptionKey.keyArn])] : []),
    ],
  };
}

function bySecret(secret: ISecret): RancherAccess {
  const { reference, statements } = secretAccess(secret);
  return { settings: { secret: reference }, statements };
}

export function rancherAccess(scope: Construct, name: string, props: DriftSyncProps): RancherAccess {
  if (props.rancherSecret) return bySecret(props.rancherSecret);
  if (props.rancherEksCluster) {
    const stack = Stack.of(scope);
    const { name: eksCluster, region = stack.region } = props.rancherEksCluster;
    const arn = stack.formatArn({ service: 'eks', region, resource: 'cluster', resourceName: eksCluster });
    return { settings: { eksCluster, eksRegion: region }, statements: [allow(['eks:DescribeCluster'], [arn])] };
  }

  const emptySecret = `${name}/rancher`;
  const secret = createEmptySecret(scope, 'RancherSecret', {
    name: emptySecret,
    description: 'How drift-sync reaches Rancher: {"url": "https://...", "token": "..."}, and "ca" for a private CA.',
    kmsKeyId: props.encryptionKey?.keyArn,
    whyNotRotated: 'Only Rancher can issue a new token. The service announces its expiry and picks up a new one.',
  });
  return { ...bySecret(secret), emptySecret };
}

/** The template gives it no value, so no deploy can overwrite the one that the user stores. */
export function createEmptySecret(
  scope: Construct,
  id: string,
  { whyNotRotated, ...props }: CfnSecretProps & { name: string; whyNotRotated: string },
): ISecret {
  const secret = new CfnSecret(scope, id, props);
  Validations.of(secret).acknowledge({ id: 'AwsSolutions-SMG4', reason: whyNotRotated });
  return Secret.fromSecretNameV2(secret, 'ByName', props.name);
}

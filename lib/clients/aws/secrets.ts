import { GetSecretValueCommand, type SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { decodeText } from '../../core/util/decode.ts';

/** Undefined only if the secret does not exist or has no value. Any other failure is the SDK's own error. */
export async function readSecret(
  client: SecretsManagerClient,
  SecretId: string,
  abortSignal?: AbortSignal,
): Promise<string | undefined> {
  const reply = await client
    .send(new GetSecretValueCommand({ SecretId }), abortSignal && { abortSignal })
    .catch((error: Error) => {
      if (error.name !== 'ResourceNotFoundException') throw error;
    });
  // The AWS CLI stores a value as binary when it is given as fileb://.
  return reply?.SecretString ?? (reply?.SecretBinary && decodeText(reply.SecretBinary));
}

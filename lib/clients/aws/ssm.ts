import { GetParameterCommand, PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import type { Settings, StoredSettings } from '../../core/settings.ts';
import { OutsideError } from '../../core/util/errors.ts';
import { awsFault, CLIENT_DEFAULTS } from './client.ts';

/** Undefined only if the parameter does not exist. */
export async function readParameter(client: SSMClient, name: string): Promise<string | undefined> {
  try {
    // Stored as a SecureString, it would otherwise come as cipher text.
    const { Parameter } = await client.send(new GetParameterCommand({ Name: name, WithDecryption: true }));
    if (Parameter?.Value === undefined) throw new Error('The reply has no value.');
    return Parameter.Value;
  } catch (error) {
    if ((error as Error).name === 'ParameterNotFound') return undefined;
    throw awsFault(`read the parameter ${name}`, error);
  }
}

/** Parameter Store keeps the value that is replaced as a version. */
export async function writeParameter(client: SSMClient, Name: string, Value: string): Promise<void> {
  await client
    .send(new PutParameterCommand({ Name, Value, Type: 'String', Tier: 'Intelligent-Tiering', Overwrite: true }))
    .catch((error: unknown) => Promise.reject(awsFault(`write the parameter ${Name}`, error)));
}

/** A list that a deploy has stored in several parameters, each a JSON array. */
export async function readList<Item>(region: string, names: string[]): Promise<Item[]> {
  // Many functions can start at once, and the whole account shares 40 reads a second.
  const client = new SSMClient({ ...CLIENT_DEFAULTS, region, maxAttempts: 6 });
  const items: Item[] = [];
  for (const name of names) {
    const text = await readParameter(client, name);
    if (text === undefined) {
      throw new OutsideError(`The stack's parameter ${name} does not exist. Put it back from the stack's template.`, {
        retryable: false,
      });
    }
    items.push(...(JSON.parse(text) as Item[]));
  }
  return items;
}

export async function withAccounts({ members, ...settings }: StoredSettings): Promise<Settings> {
  if (!members) return settings;
  const accounts = await readList<string>(settings.region, members.accountParameters);
  return { ...settings, members: { ...members, accounts } };
}

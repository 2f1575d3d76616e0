/** A cluster with many groups, tags and labels, whose records go through `DynamoTable` and DynamoDB's size limits. */
import { createHash } from 'node:crypto';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { DynamoTable } from '../../lib/clients/store/dynamo-table.ts';
import { Store } from '../../lib/clients/store/store.ts';
import { readBatchContext } from '../../lib/controller/reconcile/batch-context.ts';
import { reconcileCluster } from '../../lib/controller/reconcile/reconcile.ts';
import { running } from './running.ts';

/** Text that does not compress. */
export function noise(seed: string, length: number): string {
  return createHash('shake256', { outputLength: length }).update(seed).digest('base64').slice(0, length);
}

const bytesOf = (item: object): number =>
  Object.entries(item).reduce((sum, [name, { S, N, B }]) => sum + name.length + Buffer.byteLength(S ?? N ?? B), 0);

/** It checks no condition. `largest` has the bytes of the largest item and of the largest request so far. */
export function sizedTable() {
  const items = new Map<string, any>();
  const largest = { item: 0, request: 0 };
  const keyOf = ({ pk, sk }) => `${pk.S} ${sk.S}`;
  const client = new DynamoDBClient({ region: 'us-east-1' });
  client.send = async ({ input }: any): Promise<any> => {
    if (input.Key) return { Item: items.get(keyOf(input.Key)) };
    if (input.KeyConditionExpression) {
      const own = [...items.values()].filter(({ pk }) => pk.S === input.ExpressionAttributeValues[':pk'].S);
      return { Items: own.sort((a, b) => (a.sk.S < b.sk.S ? -1 : 1)) };
    }
    const written = input.TransactItems?.map(({ Put }) => Put.Item) ?? [input.Item];
    const sizes = written.map(bytesOf);
    const request = sizes.reduce((sum, size) => sum + size);
    if (Math.max(...sizes) > 400 * 1024 || request > 4 * 1024 * 1024) throw new Error('The size is over the limit.');
    Object.assign(largest, { item: Math.max(largest.item, ...sizes), request: Math.max(largest.request, request) });
    for (const item of written) items.set(keyOf(item), item);
    return {};
  };
  return { table: new DynamoTable(client, 'table'), items, largest };
}

export async function largeCluster({ groups, ...setting }: any) {
  const world = await running({ ...setting, groups: Array.from({ length: groups }, (_, n) => `group-${n}`) });
  const { rancher, service, clock, id } = world;
  const reconcile = async () => {
    const result = await reconcileCluster({ id }, await readBatchContext(ports), ports);
    if (result.error) throw result.error;
    return result;
  };
  const { table, ...sized } = sizedTable();
  const ports = { ...service.ports, store: new Store(table, clock), budget: undefined };
  // Entering the gate takes a few reconciles.
  for (let round = 0; round < 3; round++) {
    clock.advance(60_000);
    await reconcileCluster({ id }, await readBatchContext(service.ports), service.ports);
  }
  for (const row of service.table.rows()) await table.put(row);
  return {
    ...world,
    ...sized,
    ports,
    reconcile,
    record: async () => (await ports.store.cluster(id)).value,
    history: () => ports.store.history(id),
    /** Saves the form with `each` more tags and as many labels in every group. */
    save: ({ each, length = 8, round = 0 }) => {
      const [form, openedOn] = [rancher.openForm(), rancher.object];
      for (const group of form.nodeGroups)
        for (const map of ['tags', 'labels'])
          for (let n = 0; n < each; n++)
            group[map][`k${round}-${n}`] = noise(`${group.nodegroupName} ${map} ${round} ${n}`, length);
      if (!rancher.save(rancher.formUpdate(form, openedOn), 'ui', openedOn)) throw new Error('The save was refused.');
    },
  };
}

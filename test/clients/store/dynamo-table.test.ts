import { CreateTableCommand, DeleteItemCommand, GetItemCommand, DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { DynamoTable } from '../../../lib/clients/store/dynamo-table.ts';
import { Store } from '../../../lib/clients/store/store.ts';
import { FORMAT } from '../../../lib/core/records/records.ts';
import { systemClock } from '../../../lib/core/util/clock.ts';
import { DamagedRecordError, StoreConflictError } from '../../../lib/core/util/errors.ts';
import { noise } from '../../support/large-cluster.ts';
import { describeWithServers, startMoto, type Moto } from '../../support/servers/index.ts';

describeWithServers('a row that is too large for one item', () => {
  const TableName = 'state';
  let moto: Moto;
  let client: DynamoDBClient;
  let table: DynamoTable;
  const row = (pk: string, revision: number, length = 600_000) => {
    const body = JSON.stringify({ id: 'a', sequence: revision, noise: noise(`${revision}`, length) });
    return { pk, sk: 'a', format: FORMAT, revision, body, expires: undefined };
  };

  beforeAll(async () => {
    moto = await startMoto();
    client = new DynamoDBClient(moto.clientConfig);
    table = new DynamoTable(client, TableName);
    await client.send(
      new CreateTableCommand({
        TableName,
        BillingMode: 'PAY_PER_REQUEST',
        AttributeDefinitions: ['pk', 'sk'].map((AttributeName) => ({ AttributeName, AttributeType: 'S' })),
        KeySchema: [
          { AttributeName: 'pk', KeyType: 'HASH' },
          { AttributeName: 'sk', KeyType: 'RANGE' },
        ],
      }),
    );
  });
  afterAll(() => moto?.stop());

  it('is read back whole, survives a writer that came second, and can shrink again', async () => {
    await table.put(row('whole', 1), 0);
    await expect(table.put(row('whole', 2), 0)).rejects.toThrow(StoreConflictError);
    expect(await table.query('whole')).toEqual([row('whole', 1)]);
    await table.put(row('whole', 2, 10), 1);
    expect(await table.get('whole', 'a')).toEqual(row('whole', 2, 10));
  });

  it('is read again if it is written between the reads of its items', async () => {
    await table.put(row('raced', 1), 0);
    let reads = 0;
    const send = async (command) => {
      if (++reads === 2) await table.put(row('raced', 2), 1);
      return client.send(command);
    };
    expect(await new DynamoTable({ send } as any, TableName).get('raced', 'a')).toEqual(row('raced', 2));
  });

  it('is read again if only its first item shows a transaction yet', async () => {
    await table.put(row('torn', 1), 0);
    const old = await client.send(
      new GetItemCommand({ TableName, Key: { pk: { S: 'torn#parts' }, sk: { S: 'a#1' } } }),
    );
    await table.put(row('torn', 2), 1);
    let reads = 0;
    const send = async (command) => (++reads === 2 ? old : client.send(command));
    expect(await new DynamoTable({ send } as any, TableName).get('torn', 'a')).toEqual(row('torn', 2));
  });

  it('is damaged if an item is missing', async () => {
    await table.put(row('clusters', 1), 0);
    await client.send(new DeleteItemCommand({ TableName, Key: { pk: { S: 'clusters#parts' }, sk: { S: 'a#1' } } }));
    await expect(new Store(table, systemClock).cluster('a')).rejects.toThrow(DamagedRecordError);
  });

  it('is refused, with the reason, if no transaction can hold it', async () => {
    await expect(table.put(row('huge', 1, 5_400_000))).rejects.toThrow('huge/a was not written, as it has over 4 MB');
    expect(await table.get('huge', 'a')).toBeUndefined();
  });
});

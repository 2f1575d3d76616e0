import { setTimeout } from 'node:timers/promises';
import {
  GetItemCommand,
  paginateQuery,
  PutItemCommand,
  TransactWriteItemsCommand,
  type DynamoDBClient,
  type TransactionCanceledException,
} from '@aws-sdk/client-dynamodb';
import { StoreConflictError } from '../../core/util/errors.ts';
import { awsFault } from '../aws/client.ts';
import { keysOfParts, toItems, toRow, type Item } from './dynamo-items.ts';
import type { Row, Table } from './table.ts';

const MOST_TORN_READS = 4;
const TORN_PAUSE = 50;
const CONFLICT = /^(ConditionalCheckFailed|TransactionConflict)/;

/** Another writer came first. A transaction gives a reason for each of its items. */
function isConflict({ name, CancellationReasons = [] }: TransactionCanceledException): boolean {
  return CONFLICT.test(name) || CancellationReasons.some(({ Code = '' }) => CONFLICT.test(Code));
}

export class DynamoTable implements Table {
  readonly #client: DynamoDBClient;
  readonly #name: string;

  constructor(client: DynamoDBClient, name: string) {
    this.#client = client;
    this.#name = name;
  }

  async #item(Key: Item): Promise<Item | undefined> {
    const command = new GetItemCommand({ TableName: this.#name, Key, ConsistentRead: true });
    const { Item } = await this.#client.send(command).catch((error: unknown) => {
      throw awsFault(`read ${Key.pk?.S}/${Key.sk?.S} from the table ${this.#name}`, error);
    });

    return Item;
  }

  /** Separate reads can see part of a transaction, so we start again if the items disagree. A row that stays torn is damaged. */
  async #row(first: Item, tornReads = 0): Promise<Row> {
    const rest = await Promise.all(keysOfParts(first).map((key) => this.#item(key)));
    const isOfRow = (item: Item | undefined): item is Item => !!item && item.revision?.N === first.revision?.N;
    if (rest.every(isOfRow)) return toRow(first, rest);
    await setTimeout(TORN_PAUSE * tornReads);
    const { pk, sk } = first as Record<'pk' | 'sk', Item[string]>;
    const latest = (await this.#item({ pk, sk })) ?? first;
    if (latest.revision?.N !== first.revision?.N) return this.#row(latest);
    return tornReads < MOST_TORN_READS ? this.#row(first, tornReads + 1) : toRow(first, []);
  }

  async get(pk: string, sk: string): Promise<Row | undefined> {
    const first = await this.#item({ pk: { S: pk }, sk: { S: sk } });
    return first && this.#row(first);
  }

  async put(row: Row, expected?: number): Promise<void> {
    const condition = expected
      ? { ConditionExpression: 'revision = :seen', ExpressionAttributeValues: { ':seen': { N: String(expected) } } }
      : expected === 0 && { ConditionExpression: 'attribute_not_exists(pk)' };
    const TableName = this.#name;
    const [Item, ...rest] = toItems(row);
    const first = { TableName, Item, ...condition };
    const TransactItems = [{ Put: first }, ...rest.map((part) => ({ Put: { TableName, Item: part } }))];
    try {
      if (rest.length === 0) await this.#client.send(new PutItemCommand(first));
      else await this.#client.send(new TransactWriteItemsCommand({ TransactItems }));
    } catch (error) {
      if (isConflict(error as TransactionCanceledException))
        throw new StoreConflictError(`The record ${row.sk} has changed.`);
      throw awsFault(`write ${row.pk}/${row.sk} to the table ${this.#name}`, error, `the table ${this.#name}`);
    }
  }

  async query(pk: string): Promise<Row[]> {
    const input = {
      TableName: this.#name,
      KeyConditionExpression: 'pk = :pk',
      ExpressionAttributeValues: { ':pk': { S: pk } },
      ConsistentRead: true,
    };
    const items: Item[] = [];
    try {
      for await (const { Items = [] } of paginateQuery({ client: this.#client }, input)) items.push(...Items);
    } catch (error) {
      throw awsFault(`read ${pk} from the table ${this.#name}`, error);
    }

    return Promise.all(items.map((item) => this.#row(item)));
  }
}

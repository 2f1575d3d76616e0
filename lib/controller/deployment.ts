/** The ports of a deployed stack, for its functions and for the command. */
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { SNSClient } from '@aws-sdk/client-sns';
import { SSMClient } from '@aws-sdk/client-ssm';
import { LRUCache } from 'lru-cache';
import { snsPublisher } from '../alerts/sns.ts';
import type { EksWriter } from '../clients/aws/api.ts';
import { CLIENT_DEFAULTS } from '../clients/aws/client.ts';
import type { Invocation } from '../clients/aws/pace.ts';
import type { RoleCredentials } from '../clients/aws/roles.ts';
import { sdkAccess } from '../clients/aws/sdk.ts';
import { readParameter } from '../clients/aws/ssm.ts';
import { DynamoTable } from '../clients/store/dynamo-table.ts';
import { Store } from '../clients/store/store.ts';
import type { ApplyEdits } from '../core/model/gate.ts';
import type { FleetRecord } from '../core/records/records.ts';
import type { Settings } from '../core/settings.ts';
import { systemClock } from '../core/util/clock.ts';
import type { IamDocument } from '../guards/iam-operations.ts';
import { STARTER_POLICY } from '../policy/starter.ts';
import { Budget } from './budget/budget.ts';
import { deployedRancher } from './deployed-rancher.ts';
import type { Ports } from './reconcile/ports.ts';

/** Cached, as only a deploy changes the guard, and the whole account shares 40 Parameter Store reads a second. */
function guardReader(ssm: SSMClient, name: string): () => Promise<IamDocument | undefined> {
  const cache = new LRUCache<string, { guard?: IamDocument }>({
    max: 1,
    ttl: 60_000,
    async fetchMethod() {
      const text = await readParameter(ssm, name);
      return text === undefined ? {} : { guard: JSON.parse(text) as IamDocument };
    },
  });
  return async () => (await cache.forceFetch(name)).guard;
}

/** The starter policy, unless a policy was stored before: deleting that one must not bring the starter back. */
export function starterIfNew({ lastGoodPolicy, onStarter }: FleetRecord): string | undefined {
  return lastGoodPolicy === undefined || onStarter ? STARTER_POLICY : undefined;
}

function functionWriter(settings: Settings, may: ApplyEdits, invocation?: () => Invocation | undefined): EksWriter {
  return {
    may,
    async send(request) {
      const timeUp = invocation?.()?.timeUp;
      // Few reconciles write to EKS, so Lambda's client is loaded only here.
      const { invokeApply } = await import('../clients/aws/write-invoke.ts');
      if (timeUp?.aborted)
        return { is: 'refused', words: 'The worker ran out of time before the call', retryable: true };
      return invokeApply(settings, request, systemClock);
    },
  };
}

/** `trusted` are the credentials for member accounts and for Rancher by IAM, if those do not trust our own. */
export function deploymentPorts(
  settings: Settings,
  invocation?: () => Invocation | undefined,
  trusted?: RoleCredentials,
): Ports {
  const { region, members, readsPerSecond, mostReadsPerSecond: most } = settings;
  const config = { ...CLIENT_DEFAULTS, region };
  const ssm = new SSMClient(config);
  const guard = settings.iamGuard?.parameter;
  const store = new Store(
    new DynamoTable(new DynamoDBClient(config), settings.table),
    systemClock,
    settings.historyDays,
  );
  return {
    clock: systemClock,
    rancher: deployedRancher(settings, invocation, trusted),
    aws: sdkAccess({ readsPerSecond, members: members && { ...members, region, trusted }, turn: invocation }),
    writer: settings.applyEdits && functionWriter(settings, settings.applyEdits, invocation),
    store,
    budget: most ? new Budget({ store, clock: systemClock, most }) : undefined,
    publish: snsPublisher(new SNSClient(config), settings),
    readPolicy: async () =>
      settings.deployedPolicy
        ? readParameter(ssm, settings.deployedPolicy)
        : ((await readParameter(ssm, settings.policyParameter)) ?? starterIfNew(await store.fleet())),
    policyIsDeployed: settings.deployedPolicy ? true : undefined,
    readGuard: guard === undefined ? undefined : guardReader(ssm, guard),
    keepsRunning: true,
    getsEvents: true,
    flags: ['--stack', settings.stack, '--region', region],
  };
}

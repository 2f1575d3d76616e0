import type { AwsAccess, EksWriter } from '../../clients/aws/api.ts';
import type { RancherApi } from '../../clients/rancher/api.ts';
import type { Store } from '../../clients/store/store.ts';
import type { Alert } from '../../core/model/alert.ts';
import type { Clock } from '../../core/util/clock.ts';
import type { IamDocument } from '../../guards/iam-operations.ts';
import type { Budget } from '../budget/budget.ts';

/** Everything outside that the service touches. The Lambdas, the command and the simulation each bring their own. */
export interface Ports {
  clock: Clock;
  rancher: RancherApi;
  aws: AwsAccess;
  /** Applies the edits of gated clusters. Without it, each is proposed. */
  writer?: EksWriter;
  store: Store;
  /** Shares the reads of AWS among the workers. Without it, each worker only limits its own rate. */
  budget?: Budget;
  publish: (alert: Alert) => Promise<void>;
  /** The policy's text; undefined if it has been deleted. */
  readPolicy: () => Promise<string | undefined>;
  /** The deploy was given the policy, so it cannot be pushed. */
  policyIsDeployed?: true;
  /** The IAM guard, if it is in force. */
  readGuard?: () => Promise<IamDocument | undefined>;
  /** The process keeps reconciling, as the stack and `sync --watch` do. */
  keepsRunning?: boolean;
  /** CloudTrail's events reach the service, if the account has a trail. */
  getsEvents?: boolean;
  /** The flags that select this deployment in a printed command. */
  flags: string[];
}

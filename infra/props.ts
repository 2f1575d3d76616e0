import type { ISecurityGroup, IVpc, SubnetSelection } from 'aws-cdk-lib/aws-ec2';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import type { RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { ISecret } from 'aws-cdk-lib/aws-secretsmanager';
import type { ITopic } from 'aws-cdk-lib/aws-sns';

type Patterns = string | readonly string[];

/** Every key that is given must match. In a list, one match is enough. `*` matches any text. */
export interface ClusterSelector {
  /** The name in EKS. */
  readonly name?: Patterns;
  /** Rancher's id. */
  readonly id?: Patterns;
  /** Its AWS region. */
  readonly region?: Patterns;
  /** Its AWS account id. */
  readonly account?: Patterns;
  /** Its labels in Rancher. */
  readonly labels?: Readonly<Record<string, Patterns>>;
}

interface Routing {
  /**
   * Gets alerts and alarms of this harm or worse, and their all-clears.
   * @default 'info', or 'critical' for PagerDuty
   */
  readonly minHarm?: 'info' | 'warning' | 'critical';

  /**
   * Limits alerts to these clusters. Alarms, and alerts about the fleet or a shared cause, always arrive.
   * @default all
   */
  readonly clusters?: ClusterSelector;
}

/** With `minHarm` or `clusters`, an address has its own topic, and alerts that need no action come as a digest. */
export interface EmailTarget extends Routing {
  /** It must confirm its subscription. */
  readonly address: string;
}

export interface SlackTarget extends Routing {
  /** Used in `doctor`, logs and the table. Up to 30 lower-case letters, digits and hyphens. */
  readonly name: string;

  /**
   * Holds an incoming webhook's URL, as text or JSON.
   * @default an empty secret; see the stack's outputs
   */
  readonly secret?: ISecret;
}

export interface PagerDutyTarget extends Routing {
  /** Used in `doctor`, logs and the table. Up to 30 lower-case letters, digits and hyphens. */
  readonly name: string;

  /**
   * Holds an Events API v2 integration key, as text or JSON.
   * @default an empty secret; see the stack's outputs
   */
  readonly secret?: ISecret;

  /**
   * The service region (`us` or `eu`), or a URL ending in `/v2/enqueue`.
   * @default 'us'
   */
  readonly endpoint?: string;
}

/** `true` allows changes to sizes, labels, tags, logging, the endpoint and the control plane's version. */
export type ApplyEditsOption =
  | boolean
  | {
      /**
       * Also allows changing a node group's template or Kubernetes version, which replaces its nodes. Grants
       * `ec2:RunInstances`.
       * @default false
       */
      readonly rolls?: boolean;
    };

export interface ProxyOptions {
  /** `HTTPS_PROXY`, such as `http://proxy.example.com:3128`, with no password. Only the host and port may be CDK tokens. */
  readonly url: string;

  /**
   * Holds `{"username": "...", "password": "..."}`. The functions must reach Secrets Manager without the proxy.
   * @default no login
   */
  readonly secret?: ISecret;

  /**
   * `NO_PROXY`: hosts, domains and address ranges to reach directly, such as `.amazonaws.com` or `10.0.0.0/8`.
   * @default none
   */
  readonly noProxy?: readonly string[];

  /**
   * Every function uses the proxy and `vpc`, including those for events, edits, PagerDuty and Slack. If the proxy
   * fails, only direct subscribers of the topic get the alarm.
   * @default false: only those that call Rancher
   */
  readonly allFunctions?: boolean;
}

export interface DriftSyncProps {
  /**
   * Names the resources, such as the table and the parameter `/NAME/policy`. Must be unique in the account and region.
   * A new name starts a new policy and history.
   * @default 'drift-sync'
   */
  readonly name?: string;

  /**
   * The policy's text. It is checked at synth, and `policy push` is then refused.
   * @default the one that is stored, which no deploy changes
   */
  readonly policy?: string;

  /**
   * Holds `{"url": "...", "token": "..."}`, and `"ca"` (PEM) for a private CA.
   * @default an empty secret, unless `rancherEksCluster` is set; see the stack's outputs
   */
  readonly rancherSecret?: ISecret;

  /** The EKS cluster in this account that Rancher runs on. Access is by IAM, with no secret. */
  readonly rancherEksCluster?: {
    /** Its name in EKS. */
    readonly name: string;
    /**
     * Its region.
     * @default the stack's
     */
    readonly region?: string;
  };

  /** ARNs of the IAM users and roles behind Rancher's cloud credentials, to recognise its calls. */
  readonly rancherPrincipals?: readonly string[];

  /** Other accounts with EKS clusters. Each needs a {@link DriftSyncMemberProps | member stack}. */
  readonly memberAccounts?: readonly string[];

  /**
   * The organization of `memberAccounts`, such as `o-a1b2c3d4e5`. IAM then trusts it in place of the list, which is
   * needed past 240 accounts.
   */
  readonly organizationId?: string;

  /** Addresses that get alerts and alarms. */
  readonly emails?: readonly EmailTarget[];

  /** PagerDuty services. Each incident is triggered and resolved there. */
  readonly pagerDuty?: readonly PagerDutyTarget[];

  /** Slack channels. Alerts that need action arrive at once, and others as a digest. */
  readonly slack?: readonly SlackTarget[];

  /**
   * A standard topic in the stack's region, for alerts and alarms. Its policy must let CloudWatch publish.
   * @default a new topic
   */
  readonly topic?: ITopic;

  /**
   * Allows a stack with no `emails`, `pagerDuty`, `slack` or `topic`. Subscribe to its topic yourself.
   * @default false
   */
  readonly noAlertTargets?: boolean;

  /**
   * Encrypts the table, queues, logs, topics and secrets that the construct creates.
   * @default AWS's keys, and none for topics: alarms cannot use SNS's managed key
   */
  readonly encryptionKey?: IKey;

  /** The VPC for functions that call a private Rancher. It must also reach AWS's APIs. */
  readonly vpc?: IVpc;

  /**
   * The functions' subnets in `vpc`.
   * @default its private subnets
   */
  readonly vpcSubnets?: SubnetSelection;

  /**
   * The functions' security groups in `vpc`.
   * @default one that allows all outbound traffic
   */
  readonly securityGroups?: readonly ISecurityGroup[];

  /**
   * An HTTP proxy for calls to Rancher and AWS. A private one needs `vpc`.
   * @default none
   */
  readonly proxy?: ProxyOptions;

  /** Denies Rancher's credential the EKS calls that change `source: aws` fields. */
  readonly iamGuard?: {
    /** The policy text to generate the guard from. Later edits in Parameter Store do not apply. */
    readonly policy: string;
    /** Users and roles in this account, such as `user/rancher` or `role/platform/rancher`. */
    readonly principals: readonly string[];
  };

  /**
   * Adds a function, with its own role, that applies gated clusters' edits to EKS. Each member account
   * must allow it too.
   * @default false: no role can write to EKS, and Rancher refuses saves with edits
   */
  readonly applyEdits?: ApplyEditsOption;

  /**
   * Days to keep history entries.
   * @default 90
   */
  readonly historyDays?: number;

  /**
   * How long to keep logs.
   * @default RetentionDays.ONE_MONTH
   */
  readonly logRetention?: RetentionDays;

  /**
   * One worker's limit on EKS reads, per account and region: 10 or more. EC2's is 10. Workers also share a budget that
   * adapts to AWS's limit, up to this times `sweepConcurrency`. 0 turns off the limits and the budget.
   * @default 50
   */
  readonly readsPerSecond?: number;

  /**
   * Minutes between a cluster's routine reconciles, from 1 to 60. Ten times as long if Rancher enforces none of its
   * fields, and at least 6 hours for a quiet gated cluster. Above 1, only CloudTrail events catch a short update in time.
   * @default 1
   */
  readonly routineMinutes?: number;

  /**
   * The most workers for routine reconciles; events and follow-ups have their own. Allow 5 per 4,000 clusters.
   * The sweep function's memory grows with it.
   * @default 5
   */
  readonly sweepConcurrency?: number;
}

export interface DriftSyncMemberProps {
  /** The account of the `DriftSync` deployment, the hub. */
  readonly hubAccount: string;

  /** The hub's region. */
  readonly hubRegion: string;

  /** The one region whose member stack creates the account's IAM roles, which are global. */
  readonly roleRegion: string;

  /**
   * The hub's `name`.
   * @default 'drift-sync'
   */
  readonly name?: string;

  /**
   * ARNs of the hub account's users and roles that may assume the read-only role, for commands with `--local`.
   * `*` matches any text.
   */
  readonly operators?: readonly string[];

  /**
   * Adds a role that lets the hub's apply function change this account's clusters.
   * @default false
   */
  readonly applyEdits?: ApplyEditsOption;
}

import { z } from 'zod';
import { UsageError } from './util/errors.ts';

/** The environment variable that carries {@link StoredSettings} to each function. */
export const SETTINGS_VARIABLE = 'DRIFT_SYNC_SETTINGS';
/** Names the secret that holds the proxy's user and password. */
export const PROXY_SECRET_VARIABLE = 'DRIFT_SYNC_PROXY_SECRET';
export const METRICS_NAMESPACE = 'RancherEksDriftSync';
/** Every metric has one dimension, `service`, whose value is the deployment's name. */
export const METRICS = {
  sweeps: 'SweepsCompleted',
  failedReconciles: 'FailedPasses',
  patches: 'Patches',
  deferredReconciles: 'LooksPutOff',
  gatedClusters: 'GatedClusters',
  mirroredClusters: 'MirroredClusters',
  unprotectedClusters: 'UnprotectedClusters',
  criticalIncidents: 'CriticalIncidents',
  warningIncidents: 'WarningIncidents',
  /** In seconds. */
  waitingSaveAge: 'WaitingSaveAge',
} as const;
/** The delay of the follow-up queue. During an update, Rancher's operator polls every 30 s. */
export const FOLLOW_UP_SECONDS = 10;
/** A large fleet's routine reconciles are spread over this much of each minute. */
export const SPREAD_SECONDS = 40;
/** The time-out of the sweep's function. */
export const SWEEP_SECONDS = 75;
/** A watch for saves ends this long after its sweep began, so just after the next sweep has started its own. */
export const WATCH_SECONDS = 62;

/** A worker's reads end this long before its time-out: room for a call to Rancher that has begun, and a record. */
export const CLOSING_SECONDS = 12;
/** How long a worker waits for the apply function. It fits in the closing seconds, with room for a record. */
export const APPLY_SECONDS = 8;
export const DEFAULT_READS_PER_SECOND = 50;
export const DEFAULT_HISTORY_DAYS = 90;

const settingsSchema = z.object({
  driftSync: z.literal(1),
  name: z.string(),
  stack: z.string(),
  account: z.string(),
  region: z.string(),
  table: z.string(),
  topicArn: z.string(),
  /** The topic that feeds the delivery function, and the SSM parameters that list its targets. */
  delivery: z.object({ topicArn: z.string(), targetParameters: z.array(z.string()) }).optional(),
  /** No deploy writes this parameter. */
  policyParameter: z.string(),
  /** The parameter with the policy that the deploy was given. It is in force, and `policyParameter` is its copy. */
  deployedPolicy: z.string().optional(),
  queues: z.object({ sweep: z.string(), urgent: z.string(), followUp: z.string() }),
  rancher: z.union([
    /** A secret that holds `{"url", "token", "ca"?}`. */
    z.object({ secret: z.string() }),
    /** The EKS cluster that Rancher runs on, in the deployment's account, reached with an IAM token. */
    z.object({ eksCluster: z.string(), eksRegion: z.string() }),
  ]),
  /** ARNs of the IAM users and roles behind Rancher's cloud credentials. */
  rancherPrincipals: z.array(z.string()),
  /** `accountParameters` are the SSM parameters that list the accounts. */
  members: z
    .object({ accountParameters: z.array(z.string()), roleName: z.string(), externalId: z.string() })
    .optional(),
  /**
   * The IAM guard that the stack attached: the SSM parameter that holds its JSON document, which can outgrow a
   * function's environment, and the ARNs of the users and roles that it binds.
   */
  iamGuard: z.object({ parameter: z.string(), principals: z.array(z.string()) }).optional(),
  /** The format of the records that the stack writes. Release 0.2 did not name it. */
  format: z.number().default(2),
  /** The stack has the apply function, and this is what it may do. */
  applyEdits: z.enum(['settings', 'rolls']).optional(),
  historyDays: z.number(),
  /** EKS reads per second, per worker, account and region. 0 turns pacing and the budget off. */
  readsPerSecond: z.number(),
  /** The most that the workers' shared budget for an account and region may rise to. */
  mostReadsPerSecond: z.number().optional(),
  routineMinutes: z.number().optional(),
});

/** What a deployment tells its functions and, through a stack output, the command. */
export type StoredSettings = z.infer<typeof settingsSchema>;

/** The same, with the member accounts read. */
export type Settings = StoredSettings & { members?: { accounts: string[] } };

export function parseSettings(json: string | undefined): StoredSettings {
  const parsed = settingsSchema.safeParse(JSON.parse(json ?? 'null'));
  if (!parsed.success) {
    const advice = 'If the stack is of an earlier release, deploy this one.';
    throw new UsageError(`The deployment's settings are invalid. ${advice}\n${z.prettifyError(parsed.error)}`);
  }
  return parsed.data;
}

/** What a person may do inside the service. Each has a function, and an IAM policy that lets them invoke it. */
export const ACCESSES = ['viewer', 'operator'] as const;
export type Access = (typeof ACCESSES)[number];
export const ACCESS_VARIABLE = 'DRIFT_SYNC_ACCESS';
/** The viewer's session of the worker's role. Lambda names its own after the function, and no such name has a dot. */
export const VIEWER_SESSION = 'viewer.read-only';
export const COMMAND_SECONDS = 300;

/** The SSM parameters that a deploy owns are under this path. */
export function deployedPath(name: string): string {
  return `/${name}/deployed`;
}

/** A deploy that is given a policy creates this parameter last. */
export function deployCompleteParameter(name: string): string {
  return `${deployedPath(name)}/complete`;
}

/** Every topic but those of single e-mail targets. */
export function topicsOf({ topicArn, delivery }: StoredSettings): string[] {
  return delivery ? [topicArn, delivery.topicArn] : [topicArn];
}

/** `target` tells the function from any other, in a caller's proof. */
export function functionOf(
  { name, account, region }: Pick<Settings, 'name' | 'account' | 'region'>,
  which: Access | 'apply',
): { name: string; target: string } {
  return { name: `${name}-${which}`, target: `${account} ${region} ${name}-${which}` };
}

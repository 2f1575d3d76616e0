/** The one cluster under test, read and changed with the user's own access to AWS and Rancher. */
import { EKSClient, TagResourceCommand, UntagResourceCommand } from '@aws-sdk/client-eks';
import { z } from 'zod';
import { OWN_ACCOUNT } from '../../lib/clients/aws/api.ts';
import { CLIENT_DEFAULTS } from '../../lib/clients/aws/client.ts';
import { readAddons, readState } from '../../lib/clients/aws/read.ts';
import { sdkAccess } from '../../lib/clients/aws/sdk.ts';
import type { RancherAccess } from '../../lib/clients/rancher/access.ts';
import { parseCluster } from '../../lib/clients/rancher/cluster.ts';
import { connection, MANAGEMENT, named, type RancherCall } from '../../lib/clients/rancher/transport.ts';
import type { Perform } from '../../lib/commands/operations.ts';
import { fleetStatus, type ClusterStatus } from '../../lib/commands/results/status.ts';
import { busyInAws, disagreements, editsUnderWay, unreadyInRancher } from '../../lib/commands/wait/reasons.ts';
import { IDLE_READS } from '../../lib/cli/options.ts';
import type { Ports } from '../../lib/controller/reconcile/ports.ts';
import { fieldId } from '../../lib/core/model/fields.ts';
import type { Edit } from '../../lib/core/model/gate-memory.ts';
import type { Memory } from '../../lib/core/model/memory.ts';
import type { Protection } from '../../lib/core/model/protection.ts';
import type { AwsState, RancherCluster, Tags, TemplateVersion } from '../../lib/core/model/types.ts';
import type { Settings } from '../../lib/core/settings.ts';
import { UsageError } from '../../lib/core/util/errors.ts';
import { isRecent } from '../../lib/plan/gate/status.ts';
import { statusOf } from '../../lib/plan/operator/model.ts';
import { allSteps } from '../../lib/plan/operator/predict.ts';
import type { ClusterObject } from '../../lib/sandbox/cluster-object.ts';
import { afterPut, formFor, formRequest } from '../../lib/sandbox/saves.ts';
import type { Run } from './run.ts';

/** The tag that is set in AWS, and the one that is added in the form. */
export const AWS_TAG = 'drift-sync-acceptance';
export const FORM_TAG = 'drift-sync-acceptance-form';
export const OWN_TAGS = [AWS_TAG, FORM_TAG];

/** Every Rancher that can be gated has the same form. */
const MODEL = 'main';
const RANCHER_TIMEOUT = 30_000;
/** The reasons for no protection that can end by themselves. */
const TEMPORARY: Protection['reason'][] = ['not-ready', 'failing', 'workers-late', 'rancher-unreachable'];

export interface Stack {
  settings: Settings;
  ports: Ports;
  perform: Perform;
}

export interface Seen {
  cluster: RancherCluster;
  description: string;
  aws: AwsState;
  /** The cluster's tags in AWS. */
  tags: Tags;
  /** What the service has on record. */
  status: ClusterStatus;
  edits: Edit[];
  memory: Memory | undefined;
  /** The last sweep, and whether the policy that it read was the starter. */
  sweep: { at: number | undefined; onStarter: boolean };
}

/** Saves the form with these further tags. Returns Rancher's words if it refuses. */
export type Form = (tags?: Tags) => Promise<string | undefined>;

const described = z.object({ spec: z.object({ description: z.string().nullish() }) });
const v3Cluster = z.looseObject({ eksConfig: z.looseObject({}), eksStatus: z.looseObject({}) });

export function isOwn({ field, key = '' }: { field: string; key?: string }): boolean {
  return field === 'tags' && OWN_TAGS.includes(key);
}

export class TestCluster {
  readonly id: string;
  readonly #stack: Stack;
  readonly #run: Run;
  readonly #call: RancherCall;
  readonly #urls: { object: string; v3: string };
  readonly #aws = sdkAccess({ readsPerSecond: 0 });

  constructor(id: string, access: RancherAccess, stack: Stack, run: Run) {
    this.id = id;
    this.#stack = stack;
    this.#run = run;
    const path = `/clusters/${encodeURIComponent(id)}`;
    this.#urls = { object: access.server + MANAGEMENT + path, v3: `${new URL(access.server).origin}/v3${path}` };
    const { call } = connection(access, RANCHER_TIMEOUT);
    this.#call = async (action, ...request) => {
      const reply = await call(action, ...request);
      // The usual advice is the service's role, which may not save the form.
      if (reply.status === 403 && !reply.denial)
        throw new UsageError(
          `Cannot ${action}: Rancher answered 403. Set RANCHER_TOKEN to an administrator's API key.`,
        );
      return reply;
    };
  }

  async #readRancher(): Promise<Pick<Seen, 'cluster' | 'description'>> {
    const object = (await this.#call(`read cluster ${this.id}`, this.#urls.object)).read(named(this.id));
    return { cluster: parseCluster(object), description: described.parse(object).spec.description ?? '' };
  }

  /** An edit goes from Rancher to the record to AWS, so reads in that order cannot miss it. */
  async read(): Promise<Seen> {
    const { store, flags } = this.#stack.ports;
    const { cluster, description } = await this.#readRancher();
    const [{ value: record }, heartbeat] = await Promise.all([store.cluster(this.id), store.heartbeat()]);
    const fleet = await store.fleet();
    const [status] = fleetStatus({ records: [record], fleet, heartbeat }, flags, Date.now()).clusters;
    if (!status || record.identity?.uid !== cluster.uid)
      throw new UsageError(`This Rancher's ${this.id} is not the cluster that the service knows. Check RANCHER_URL.`);
    const { aws } = await readState(this.#aws, { cluster });
    const sweep = { at: heartbeat?.at, onStarter: !!fleet.onStarter };
    const { gate, memory } = record;
    return { cluster, description, aws, tags: aws.cluster.tags ?? {}, status, edits: gate?.edits ?? [], memory, sweep };
  }

  /** Polls until `waitingFor` names nothing, `times` in a row. It gives up if the service is not at work. */
  async until(waitingFor: (seen: Seen) => (string | false)[], times = 1): Promise<Seen> {
    let seen!: Seen;
    let inARow = 0;
    await this.#run.until(async () => {
      seen = await this.read();
      const reasons = waitingFor(seen).filter((reason) => reason !== false);
      const { protection, protectionDetail } = seen.status;
      if (reasons.length > 0 && protection === 'none') {
        if (!TEMPORARY.includes(protectionDetail.reason))
          throw new Error(`Gave up waiting for ${reasons.join('; ')}. ${protectionDetail.message}`);
        reasons.push(`the service (${protectionDetail.message})`);
      }
      inARow = reasons.length > 0 ? 0 : inARow + 1;
      return reasons.length > 0 || inARow === times ? reasons : ['the cluster to stay idle'];
    });
    return seen;
  }

  /** As `drift-sync wait`. */
  untilIdle(): Promise<Seen> {
    return this.until(
      ({ cluster, aws, edits }) => [
        ...unreadyInRancher(cluster),
        ...editsUnderWay(edits, Date.now()),
        ...busyInAws(aws),
        ...disagreements(cluster, aws, MODEL),
      ],
      IDLE_READS,
    );
  }

  untilProtection(level: 'gated' | 'mirrored'): Promise<Seen> {
    return this.until(({ status }) => [status.protection !== level && `the cluster to be ${level}`]);
  }

  async tagInAws(value: string, seen: Seen): Promise<void> {
    this.#removeTagsLater(seen);
    const tag = new TagResourceCommand({ resourceArn: seen.aws.cluster.arn, tags: { [AWS_TAG]: value } });
    await eksOf(seen).send(tag);
  }

  /** Reads and writes `/v3`, as Rancher's form does. Each save also sets the description. */
  async openForm(seen: Seen): Promise<Form> {
    const opened = (await this.#call(`open the form of ${this.id}`, this.#urls.v3)).read(v3Cluster);
    const object = {
      spec: { eksConfig: opened.eksConfig },
      status: { eksStatus: opened.eksStatus },
    } as unknown as ClusterObject;
    const form = formFor(object, MODEL);
    const api = this.#aws.api(OWN_ACCOUNT, seen.cluster.region);
    const versions = await Promise.all(
      (form.nodeGroups ?? []).map(async ({ launchTemplate: used }) =>
        used?.id && used.version ? api.describeTemplateVersion(used.id, used.version, false) : undefined,
      ),
    );
    const describe = (id: string, version: number): TemplateVersion | undefined =>
      versions.find((one) => one?.LaunchTemplateId === id && one.VersionNumber === version);

    return async (tags) => {
      const edited = tags ? { ...form, tags: { ...form.tags, ...tags } } : form;
      const eksConfig = formRequest(edited, object, { model: MODEL, templates: { describe } });
      await this.#refuseHarm({ ...seen.cluster, config: afterPut(seen.cluster.config, eksConfig) });
      const description = `The acceptance test ${this.#run.id} of drift-sync is running.`;
      if (seen.description !== description) {
        const undo = (): Promise<void> => this.#replaceDescription(description, seen.description);
        this.#run.onCleanUp(`set the description back to "${seen.description}"`, undo);
      }
      if (tags) this.#removeTagsLater(seen);
      const body = { ...opened, description, eksConfig };
      const reply = await this.#call(`save the form of ${this.id}`, this.#urls.v3, body, 'PUT');
      if (!reply.denial) reply.read(z.object({ id: z.literal(this.id) }));
      return reply.denial;
    };
  }

  /** Protection may be broken, so a save must be harmless even if Rancher's operator gets all of it. */
  async #refuseHarm(cluster: RancherCluster): Promise<void> {
    const { api, aws } = await readState(this.#aws, { cluster });
    const addons = await readAddons(api, cluster);
    const steps = allSteps({
      config: cluster.config,
      aws: { ...aws, addons },
      model: MODEL,
      status: statusOf(cluster),
    });
    const others = steps.flatMap(({ changes }) => changes).filter((change) => !isOwn(change));
    if (others.length === 0) return;
    throw new Error(
      `Not saved, as the form could also change ${others.map(fieldId).join(', ')} in AWS. ` +
        'Use a cluster that nothing else is changing, and that has no empty tag.',
    );
  }

  /** Someone else's description stays. */
  #replaceDescription(ours: string, original: string): Promise<void> {
    return this.#run.until(async () => {
      if ((await this.#readRancher()).description !== ours) return [];
      const path = '/spec/description';
      const patch = [
        { op: 'test', path, value: ours },
        { op: 'replace', path, value: original },
      ];
      (await this.#call(`patch cluster ${this.id}`, this.#urls.object, patch)).read(named(this.id));
      return [];
    });
  }

  #removeTagsLater(seen: Seen): void {
    const untag = new UntagResourceCommand({ resourceArn: seen.aws.cluster.arn, tagKeys: OWN_TAGS });
    this.#run.onCleanUp(`remove the tags ${OWN_TAGS.join(' and ')}, and their incidents`, async () => {
      try {
        // A save that is still under way would bring its tag back.
        await this.#dropProposals(await this.untilIdle());
      } finally {
        await eksOf(seen).send(untag);
      }
      const { tags } = await this.untilIdle();
      if (OWN_TAGS.some((key) => key in tags)) throw new Error('Rancher has set them again.');
      await this.#closeIncidents();
    });
  }

  /** The removal of the form's tag reverts an edit in Rancher, which opens an incident. */
  async #closeIncidents(): Promise<void> {
    const own = OWN_TAGS.map((key) => fieldId({ field: 'tags', key }));
    const { status } = await this.until(
      ({ memory, sweep }) => [
        (OWN_TAGS.some((key) => memory?.aws.tags?.[key]) ||
          own.some((id) => isRecent(memory?.fields[id], sweep.at ?? 0))) &&
          'the service to see that the tags are gone',
      ],
      IDLE_READS,
    );
    const ids = status.incidents
      .filter(({ fields }) => fields.length > 0 && fields.every((id) => own.includes(id)))
      .map(({ key }) => key);
    if (ids.length > 0) await this.#stack.perform('acknowledge', { ids, reason: 'The acceptance test caused it.' });
  }

  async #dropProposals({ edits }: Seen): Promise<void> {
    const fields = edits.filter((edit) => isOwn(edit) && edit.approvalReason).map(fieldId);
    if (fields.length === 0) return;
    const order = { verb: 'resolve' as const, keep: 'aws' as const, cluster: this.id, fields, nodeGroups: [] };
    const { plan } = await this.#stack.perform('previewResolveOrUndo', order);
    await this.#stack.perform('applyResolveOrUndo', { ...order, approved: plan });
  }
}

function eksOf({ cluster: { region } }: Seen): EKSClient {
  return new EKSClient({ ...CLIENT_DEFAULTS, region });
}

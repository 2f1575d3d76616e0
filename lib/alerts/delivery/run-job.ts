/** Does one job. Each step is stored only after it is done, so a crash repeats a message and loses none. */
import type { Digest, DigestEntry } from '../../core/records/delivery-rows.ts';
import { DamagedRecordError, messageOf } from '../../core/util/errors.ts';
import type { DeliveryTarget } from './config.ts';
import { whenToSend, pagerActions, receiptKeys, decisionsOf, type IncidentDecision } from './decide.ts';
import { DIGEST_SECONDS, digestMessage, entryOf, MAX_NEWS } from './digest.ts';
import type { DeliveryJob } from './messages.ts';
import { resolveEvent, triggerEvent } from './pagerduty.ts';
import type { DeliveryPorts, TextTarget } from './ports.ts';
import { DeliveryError } from './retry.ts';
import { textMessageOf } from './text-message.ts';

/** After this many attempts a job goes on without its receipts: an outage of the table has to reach the pager too. */
const ATTEMPTS_WITH_RECEIPTS = 3;
const NO_DIGEST: Digest = { due: 0, entries: [] };

async function sendDigest(target: TextTarget, entries: DigestEntry[], ports: DeliveryPorts): Promise<void> {
  const { stack, region } = ports.config;
  await ports.write(target, digestMessage(entries, ['--stack', stack, '--region', region]));
  await ports.store.saveDigest(target.id, NO_DIGEST);
}

/** A damaged digest starts afresh. Its alerts are still in the history. */
async function readDigest(target: TextTarget, { store, warn }: DeliveryPorts): Promise<Digest> {
  try {
    return (await store.digest(target.id)) ?? NO_DIGEST;
  } catch (error) {
    if (!(error instanceof DamagedRecordError)) throw error;
    warn(`The digest of ${target.id} is damaged, and starts afresh.`);
    return NO_DIGEST;
  }
}

async function addToDigest(target: TextTarget, entry: DigestEntry, ports: DeliveryPorts): Promise<void> {
  const digest = await readDigest(target, ports);
  const entries = [...digest.entries.filter(({ id }) => id !== entry.id), entry];
  if (entries.flatMap(({ news }) => news).length >= MAX_NEWS) return sendDigest(target, entries, ports);
  const now = ports.clock.now();
  // An overdue digest gets another timer too, as its own may have become a dead letter.
  const due = digest.due > now ? digest.due : now + DIGEST_SECONDS * 1000;
  if (due !== digest.due)
    await ports.enqueueLater({ version: 1, target: target.id, task: 'send-digest', due }, DIGEST_SECONDS);
  await ports.store.saveDigest(target.id, { due, entries });
}

async function sendAlert(
  target: DeliveryTarget,
  job: DeliveryJob & { task: 'tell' },
  attempt: number,
  ports: DeliveryPorts,
): Promise<void> {
  const { alert, selected } = job;
  const { store, config } = ports;
  const tolerate = (error: unknown): undefined => {
    if (attempt <= ATTEMPTS_WITH_RECEIPTS && !(error instanceof DamagedRecordError)) throw error;
    ports.warn(`Going on without a receipt. ${messageOf(error)}`);
    return undefined;
  };
  const saveReceipt = async ({ news, receipt }: IncidentDecision): Promise<void> => {
    if (receipt) await store.saveReceipt(target.id, news.key, receipt).catch(tolerate);
  };
  const found = receiptKeys(alert).map(
    async (key) => [key, await store.receipt(target.id, key).catch(tolerate)] as const,
  );
  const input = { alert, selected, minHarm: target.minHarm, receipts: new Map(await Promise.all(found)) };
  const decisions = decisionsOf(input);

  if (target.kind === 'pagerduty') {
    for (const decision of decisions) {
      for (const { action, key } of pagerActions(input, decision)) {
        const event = action === 'trigger' ? triggerEvent(alert, { ...decision.news, key }, config) : resolveEvent(key);
        await ports.page(target, event);
      }
      await saveReceipt(decision);
    }
    return;
  }
  const when = whenToSend(input, decisions);
  if (when === 'now') await ports.write(target, textMessageOf(alert));
  else if (when !== 'no') {
    await addToDigest(target, entryOf(alert, when === 'superseded'), ports).catch((error: unknown) => {
      // If the digest cannot be stored, the alert is sent by itself, so that it does not block more urgent ones.
      if (attempt <= ATTEMPTS_WITH_RECEIPTS) throw error;
      return ports.write(target, textMessageOf(alert));
    });
  }
  await Promise.all(decisions.map(saveReceipt));
}

/** `attempt` counts from 1. */
export async function runJob(job: DeliveryJob, attempt: number, ports: DeliveryPorts): Promise<void> {
  const target = ports.config.targets.find(({ id }) => id === job.target);
  if (!target) return ports.warn(`A message for ${job.target} was dropped, as that is no longer a target.`);
  if (job.task === 'tell') return sendAlert(target, job, attempt, ports);
  if (target.kind === 'pagerduty') {
    if (job.task === 'resolve-test') await ports.page(target, resolveEvent(job.key));
    return;
  }
  try {
    const { entries } = await readDigest(target, ports);
    if (entries.length > 0) await sendDigest(target, entries, ports);
  } catch (error) {
    if (attempt <= ATTEMPTS_WITH_RECEIPTS || error instanceof DeliveryError) throw error;
    // While AWS fails, the digest is queued for later, so that it does not block more urgent alerts.
    await ports.enqueueLater(job, DIGEST_SECONDS);
  }
}

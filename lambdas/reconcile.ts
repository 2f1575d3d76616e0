/** Runs for each batch from one of the worker's three queues. */
import { setMaxListeners } from 'node:events';
import { BatchProcessor, EventType, processPartialResponse } from '@aws-lambda-powertools/batch';
import { logMetrics } from '@aws-lambda-powertools/metrics/middleware';
import type { SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import type { Invocation } from '../lib/clients/aws/pace.ts';
import { withAccounts } from '../lib/clients/aws/ssm.ts';
import { deploymentPorts } from '../lib/controller/deployment.ts';
import type { ReconcileResult } from '../lib/controller/reconcile/reconcile.ts';
import { jobSchema, type Job } from '../lib/controller/schedule/job.ts';
import { work } from '../lib/controller/work.ts';
import { CLOSING_SECONDS, METRICS } from '../lib/core/settings.ts';
import { messageOf } from '../lib/core/util/errors.ts';
import { handlerOf } from './handler.ts';
import { logger, metrics, queue, settings } from './runtime.ts';

let invocation: Invocation | undefined;
const ports = deploymentPorts(await withAccounts(settings), () => invocation);
const processor = new BatchProcessor(EventType.SQS);

/** A quiet batch emits no metric, and so costs no log line. */
function count(metric: string, { length }: unknown[]): void {
  if (length > 0) metrics.addMetric(metric, 'Count', length);
}

function report(results: ReconcileResult[]): void {
  // A permanent error that is already reported would keep the alarm on, and so hide the next failure.
  const failures = results.filter(({ error, alreadyReported }) => error && !alreadyReported);
  const deferrals = results.filter(({ deferred }) => deferred);
  const patches = results.filter(({ patched }) => patched);
  for (const { id, error } of failures) logger.error('The reconcile failed', { cluster: id, cause: messageOf(error) });
  for (const { id, patched, alerts } of results) {
    if (patched || alerts.length > 0)
      logger.info('Acted', { cluster: id, patched, alerts: alerts.map((one) => one.id) });
  }
  count(METRICS.failedReconciles, failures);
  count(METRICS.deferredReconciles, deferrals);
  count(METRICS.patches, patches);
}

/**
 * Only a message that is not a job goes back to SQS, and from there to the dead-letter queue. A failed reconcile would
 * block the cluster's message group, so it is left to a follow-up or the next sweep.
 */
async function runBatch(event: SQSEvent, deadline: AbortSignal): Promise<SQSBatchResponse> {
  const jobs: Job[] = [];
  const collect = ({ body }: SQSRecord): number => jobs.push(jobSchema.parse(JSON.parse(body)));
  const response = await processPartialResponse(event, collect, processor, { throwOnFullBatchFailure: false });

  // A failed reconcile may leave reads waiting, which must not run in the next invocation.
  const end = new AbortController();
  const urgent = event.Records.some(({ eventSourceARN }) => !eventSourceARN.endsWith('-sweep.fifo'));
  invocation = { urgent, timeUp: AbortSignal.any([deadline, end.signal]) };
  setMaxListeners(0, invocation.timeUp);
  report(await work(jobs, ports, queue).finally(() => end.abort()));
  return response;
}

export const handler = handlerOf(logger, runBatch, CLOSING_SECONDS)
  .use(logMetrics(metrics))
  .onError(({ event }) => count(METRICS.failedReconciles, event.Records));

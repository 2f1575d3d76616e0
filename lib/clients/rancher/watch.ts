/** Reads a Kubernetes watch, which sends one JSON event on each line. */
import { z } from 'zod';
import { parseJson } from '../../core/util/text.ts';
import type { WatchListener } from './api.ts';
import { replyFault, shapeFault, type Attempt } from './faults.ts';

const change = z.object({
  type: z.enum(['ADDED', 'MODIFIED', 'DELETED']),
  object: z.looseObject({ metadata: z.looseObject({ resourceVersion: z.string() }) }),
});
/** Once the reply has begun, a failure such as 410 Gone comes as an event. */
const failure = z.object({ type: z.literal('ERROR'), object: z.looseObject({ code: z.number() }) });

export async function readEvents(
  attempt: Attempt,
  lines: AsyncIterable<string>,
  listener: WatchListener,
): Promise<void> {
  for await (const text of lines) {
    const json = parseJson(text);
    const status = failure.safeParse(json).data?.object;
    if (status) throw replyFault(attempt, { status: status.code, text, json: status });
    const event = change.safeParse(json).data;
    if (!event) throw shapeFault(attempt, { status: 200, text, json });
    await listener(event);
  }
}

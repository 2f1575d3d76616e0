/** What delivery keeps for each target. As in records.ts, any change but a new optional key needs a new format. */
import { z } from 'zod';

/** An alert's place among the alerts about one incident. Those of one `series` are numbered in order. */
const position = z.object({ at: z.number(), series: z.string(), number: z.number(), ended: z.boolean() });

/** The latest alert about one incident that a target was handed. */
export const receipt = z.object({
  position,
  /** It was sent, and the target awaits the all-clear. */
  open: z.boolean(),
  /** It is critical, and the target first heard of it at a lesser harm. */
  escalated: z.boolean().optional(),
});

const digestEntry = z.object({ id: z.string(), time: z.string(), cluster: z.string(), news: z.array(z.string()) });

/** Alerts that wait to be sent as one message. A timer is set for `due`. */
export const digest = z.object({ due: z.number(), entries: z.array(digestEntry) });

export type Position = z.infer<typeof position>;
export type Receipt = z.infer<typeof receipt>;
export type DigestEntry = z.infer<typeof digestEntry>;
export type Digest = z.infer<typeof digest>;

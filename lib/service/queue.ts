import type { Place } from '../aws/api.ts';
import type { AwsEvent } from '../plan/memory.ts';
import type { Glance } from '../sync/glance.ts';

/** Routine looks, events and follow-ups each have a queue, so that a backlog of the first delays neither of the others. */
export type Lane = 'sweep' | 'urgent' | 'followUp';

/** A request for one look at one cluster. */
export interface Job {
  id: string;
  events?: AwsEvent[];
  /** Set on a follow-up. */
  hot?: boolean;
  /** Rancher's list showed fields that it enforces, and its operator at work. */
  awake?: boolean;
  /** An earlier try met a change that it could not protect. */
  atRisk?: boolean;
  /** A glance will do, unless it finds that something has moved. */
  glance?: Glance;
  /** The budget has had no room for it since then. `reads` in `place` are what it turned out to need. */
  putOff?: { since: number; place: Place; reads: number };
}

export interface Queue {
  /** Jobs with the same key, on one lane and within five minutes, are one job. */
  send(lane: Lane, jobs: (Job & { key: string })[]): Promise<void>;
}

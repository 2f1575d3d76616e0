import { expect, it } from 'vitest';
import { jobSchema, merged } from '../../lib/controller/schedule/job.ts';

const id = 'c-1';
const events = [{ id: 'e', at: 1, changes: [{ field: 'tags', key: 'team', value: 'a' }] }];
const place = { account: 'own', region: 'us-west-2' };
const poll = { place, name: 'prod', spec: 's', cluster: 'c', groups: [], until: 2 };

it.each([{}, { glance: poll }, { deliverOnly: true }, { refreshed: true }, { putOff: { since: 1 }, noted: true }])(
  'takes a message with no kind and %j for a reconcile that keeps its events',
  (rest) => expect(jobSchema.parse({ id, events, ...rest })).toEqual({ kind: 'reconcile', id, events }),
);

it.each([
  { kind: 'poll', id, poll },
  { kind: 'check-gate', id, wantsHeartbeat: true },
  { kind: 'deliver', id },
])('reads a $kind job whole, and merges it with its like', (job: any) => {
  expect(jobSchema.parse(job)).toEqual(job);
  expect(merged([job, job])).toEqual([job]);
});

it('keeps a waiting save, and a read that ran out halfway, when it merges reconciles', () => {
  const deferred = { since: 1, place, reads: 9 };
  const jobs: any[] = [
    { kind: 'reconcile', id, deferred },
    { kind: 'reconcile', id, saved: true, deferred: { ...deferred, since: 2, begun: true } },
  ];
  expect(merged(jobs)).toMatchObject([{ saved: true, deferred: { since: 1, begun: true } }]);
});

it('merges jobs of different kinds into a reconcile', () => {
  expect(
    merged([
      { kind: 'poll', id, poll },
      { kind: 'check-gate', id, wantsHeartbeat: true },
    ]),
  ).toEqual([{ kind: 'reconcile', id, events: [], isFollowUp: true, wantsHeartbeat: true }]);
});

import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { alarmAlert } from '../../../lib/alerts/delivery/alarms.ts';
import type { TargetSelector } from '../../../lib/alerts/delivery/config.ts';
import { selects } from '../../../lib/alerts/delivery/dispatch.ts';
import { secondsToWait } from '../../../lib/alerts/delivery/post.ts';
import { DeliveryError, nextAttempt, MAX_RECEIVES } from '../../../lib/alerts/delivery/retry.ts';
import { tryTarget } from '../../../lib/alerts/delivery/try-target.ts';
import type { Alert } from '../../../lib/core/model/alert.ts';
import { timestamp } from '../../../lib/core/util/text.ts';
import { alarm, deliveryTo, pager, PROD, slack, START, step } from './support.ts';

const fail = () => {
  throw new Error('It is down.');
};

it.each<[TargetSelector, Partial<Alert>, Record<string, string> | undefined, boolean]>([
  [{ name: ['test', 'PR*'] }, {}, {}, true],
  [{ name: ['pro'] }, {}, {}, false],
  [{ id: ['c-*'], region: ['eu-*'], account: ['111122223333'] }, {}, {}, true],
  [{ id: ['c-*'], region: ['us-*'] }, {}, {}, false],
  [{ labels: { team: ['pay*'] } }, {}, { team: 'payments' }, true],
  [{ labels: { team: ['pay*'], env: ['*'] } }, {}, { team: 'payments' }, false],
  [{ labels: { team: ['pay*'] } }, {}, undefined, true],
  [{ account: ['4444*'] }, { cluster: { ...PROD, account: undefined } }, {}, true],
  [{ name: ['test'] }, { cluster: { id: 'c-prod', name: 'c-prod' } }, undefined, true],
  [{ name: ['test'] }, { shared: true }, {}, true],
  [{ name: ['test'] }, { cluster: undefined }, {}, true],
])('the selector %j, for %j with the labels %j: %s', (selector, more, labels, expected) => {
  expect(selects(selector, step(1, 'critical', undefined, more), labels)).toBe(expected);
});

describe('a target whose least harm is critical', () => {
  const [opened, ended] = [step(1, 'critical'), step(4, 'ended', 'critical')];
  const stamped = (minutes: number) => ({ time: timestamp(START + minutes * 60_000) });

  it.each<[string, object[], string[]]>([
    ['an incident', [opened, ended], ['trigger', 'resolve']],
    ['a lost cost tag', [step(1, 'warning'), step(2, 'ended', 'warning')], []],
    ['harm that rises', [step(1, 'warning'), step(2, 'critical', 'warning'), ended], ['trigger', 'resolve']],
    ['harm that falls', [opened, step(2, 'warning', 'critical'), step(3, 'ended', 'warning')], ['trigger', 'resolve']],
    [
      'harm that comes back',
      [opened, step(2, 'info', 'critical'), step(3, 'critical', 'info')],
      ['trigger', 'resolve', 'trigger'],
    ],
    ['a dropped alert in between', [opened, step(3, 'ended', 'warning')], ['trigger', 'resolve']],
    ['only an end', [ended], ['resolve']],
    ['repeats', [opened, opened, ended, ended, opened], ['trigger', 'resolve']],
    ['a trigger behind its resolve', [ended, opened], ['resolve']],
    ['an ack from a slow clock', [opened, { ...ended, ...stamped(-3) }], ['trigger', 'resolve']],
    ['a key that is used again', [opened, ended, { ...opened, ...stamped(60) }], ['trigger', 'resolve', 'trigger']],
    [
      'an alarm',
      [alarm('no-sweep', 'OK', 'ALARM'), alarm('no-sweep', 'ALARM', 'OK', 1), alarm('no-sweep', 'OK', 'ALARM', 2)],
      ['trigger', 'resolve', 'trigger'],
    ],
    ['an alarm behind its end', [alarm('no-sweep', 'ALARM', 'OK', 1), alarm('no-sweep', 'OK', 'ALARM')], ['resolve']],
    ['a new alarm', [alarm('no-sweep', 'INSUFFICIENT_DATA', 'OK')], []],
    ['a lesser alarm', [alarm('dead-letters', 'OK', 'ALARM'), alarm('dead-letters', 'ALARM', 'OK', 1)], []],
    ['the test alert', [{ ...ended, kind: 'test', incidents: [] }], []],
  ])('hears of %s', async (_, messages, actions) => {
    const delivery = deliveryTo(pager(), slack({ minHarm: 'critical' }));
    await delivery.take(...messages);
    expect(delivery.actions()).toEqual(actions);
    expect(delivery.notes).toHaveLength(actions.length);
  });

  it('is left resolved by any order of repeats and crashes', async () => {
    const alerts = [opened, step(2, 'warning', 'critical'), step(3, 'critical', 'warning'), ended];
    const orders = fc.shuffledSubarray([...alerts, ...alerts], { minLength: 8 });
    const crashes = fc.uniqueArray(fc.nat(40), { maxLength: 3 });
    await fc.assert(
      fc.asyncProperty(orders, crashes, async (order, at) => {
        const delivery = deliveryTo(pager());
        let calls = 0;
        delivery.state.fault = delivery.state.afterwards = () => at.includes(calls++) && fail();
        await delivery.take(...order);
        expect(delivery.actions().at(-1)).toBe('resolve');
      }),
      { numRuns: 500 },
    );
  });

  it('is not paged again when a part of an incident is over', async () => {
    const delivery = deliveryTo(pager());
    await delivery.take(opened, step(2, 'critical', 'critical', { kind: 'all-clear', harm: 'info' }));
    expect(delivery.actions()).toEqual(['trigger']);
  });

  it('gets an event for each incident of one alert', async () => {
    const delivery = deliveryTo(pager());
    const other = { key: 'c-prod.4', state: 'opened', harm: 'critical', title: 'the endpoint is open' };
    await delivery.take({ ...ended, kind: 'drift', incidents: [other, ...ended.incidents] });
    expect(delivery.events).toMatchObject([
      { event_action: 'trigger', dedup_key: 'c-prod.4', payload: { summary: 'prod: the endpoint is open' } },
      { event_action: 'resolve', dedup_key: 'c-prod.1' },
    ]);
  });

  it('is paged while the table is down', async () => {
    const delivery = deliveryTo(pager({ clusters: { labels: { team: ['a'] } } }));
    delivery.state.fault = (call) => call !== 'page' && fail();
    await delivery.take(opened, ended);
    expect(delivery.actions()).toEqual(['trigger', 'resolve']);
  });

  it.each([
    ['a', 'b', ['trigger', 'resolve']],
    ['b', 'b', []],
  ])('follows a cluster whose label goes from %s to %s', async (before, after, actions) => {
    const delivery = deliveryTo(pager({ clusters: { labels: { team: ['a'] } } }));
    const { store } = delivery.ports;
    for (const [team, alert] of [[before, opened] as const, [after, ended] as const]) {
      const identity = { uid: 'u', name: 'prod', displayName: 'prod', region: 'eu-west-1', labels: { team } };
      await store.saveCluster(await store.cluster(PROD.id), { id: PROD.id, sequence: 1, identity });
      await delivery.take(alert);
    }
    expect(delivery.actions()).toEqual(actions);
  });
});

it('sends an all-clear with no incident by what it clears', async () => {
  const delivery = deliveryTo(slack({ minHarm: 'warning' }), slack({ id: 'slack-b', minHarm: 'critical' }), pager());
  await delivery.take(step(1, 'ended', undefined, { incidents: [], clears: 'warning' }));
  expect([delivery.titles(), delivery.actions()]).toEqual([['[all clear] prod: ended'], []]);
});

it("queues a test's resolve before its trigger", async () => {
  const delivery = deliveryTo(pager());
  delivery.state.fault = (call) => call === 'page' && delivery.events.length > 0 && fail();
  expect(await tryTarget('pagerduty-a', delivery.ports)).toEqual({
    ok: false,
    text: expect.stringContaining('not its resolve'),
  });
  delivery.state.fault = () => {};
  await delivery.wait(60);
  expect(delivery.actions()).toEqual(['trigger', 'resolve']);
});

describe('a failed job', () => {
  const job = (alert: Alert) => ({ version: 1, target: 'a', task: 'tell', alert, selected: true }) as const;
  const [usual, own] = [job(step(1, 'critical')), job(alarmAlert(alarm('undelivered', 'OK', 'ALARM'), 'drift-sync')!)];
  const [down, refused] = [new Error('down'), new DeliveryError('no', { retryable: false })];
  const busy = (retryAfter: number) => new DeliveryError('busy', { retryable: true, retryAfter });

  it.each([
    [usual, down, 1, 0, { wait: 5 }],
    [usual, down, 20, 2000, { wait: 120 }],
    [usual, busy(47), 1, 0, { wait: 47 }],
    [usual, busy(1e9), 1, 0, { wait: 3600 }],
    [usual, down, 90, 10_800, 'dead-letter'],
    [usual, refused, 1, 0, 'dead-letter'],
    [own, down, 1, 0, { wait: 5 }],
    [own, down, 9, 500, 'drop'],
    [own, busy(900), 1, 0, 'drop'],
    [own, refused, 1, 0, 'drop'],
  ])('case %#', (given, error, attempt, age, fate) => {
    expect(nextAttempt(given, error, attempt, age)).toEqual(fate);
  });

  it("is given up before the queue's own limit", () => {
    let [attempt, age] = [1, 0];
    for (let fate; typeof (fate = nextAttempt(usual, down, attempt, age)) !== 'string'; attempt++) age += fate.wait;
    expect(attempt).toBeLessThan(MAX_RECEIVES);
  });

  it.each([
    ['30', 30],
    ['0.5', 1],
    ['Tue, 01 Dec 2026 03:02:00 GMT', 120],
    ['Tue, 01 Dec 2026 02:00:00 GMT', undefined],
    ['soon', undefined],
    [undefined, undefined],
  ])('reads Retry-After: %s', (header, seconds) => {
    expect(secondsToWait(header, START)).toBe(seconds);
  });
});

describe('a pager that takes warnings', () => {
  const [warned, risen] = [step(1, 'warning'), step(2, 'critical', 'warning')];
  const rise = ['trigger c-prod.1 warning', 'trigger c-prod.1 critical', 'trigger c-prod.1.critical critical'];

  it.each<[string, object[], string[]]>([
    [
      'pages under a second key when the harm turns critical, and resolves both',
      [warned, risen, risen, step(3, 'critical', 'critical'), step(4, 'ended', 'critical')],
      [...rise, 'trigger c-prod.1 critical', 'resolve c-prod.1', 'resolve c-prod.1.critical'],
    ],
    [
      'resolves the second key when the harm falls',
      [warned, risen, step(3, 'warning', 'critical', { kind: 'all-clear' }), step(4, 'ended', 'warning')],
      [...rise, 'resolve c-prod.1.critical', 'resolve c-prod.1'],
    ],
    [
      'resolves both keys if its receipt is gone',
      [step(3, 'ended', 'critical')],
      ['resolve c-prod.1', 'resolve c-prod.1.critical'],
    ],
    [
      'needs one key for an incident that it first hears of as critical',
      [step(1, 'info'), step(2, 'critical', 'info'), step(3, 'ended', 'critical')],
      ['trigger c-prod.1 critical', 'resolve c-prod.1'],
    ],
  ])('%s', async (_, messages, events) => {
    const delivery = deliveryTo(pager({ minHarm: 'warning' }));
    await delivery.take(...messages);
    const lineOf = ({ event_action, dedup_key, payload }: any) =>
      [event_action, dedup_key, payload?.severity].join(' ').trim();
    expect(delivery.events.map(lineOf)).toEqual(events);
  });
});

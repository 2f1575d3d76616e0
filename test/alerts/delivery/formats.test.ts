import { describe, expect, it } from 'vitest';
import { triggerEvent } from '../../../lib/alerts/delivery/pagerduty.ts';
import { secretValue } from '../../../lib/alerts/delivery/secret-value.ts';
import { slackMessage } from '../../../lib/alerts/delivery/slack.ts';
import { textMessageOf } from '../../../lib/alerts/delivery/text-message.ts';
import { PROD, step } from './support.ts';
import { pagerDutyEvent, slackPayload } from './vendor-specs.ts';

const KEY = '0123456789abcdef0123456789abcdef';
const HOOK = 'https://hooks.example.com/services/T0/B0/dummy';

describe('an alert with long and odd text', () => {
  const odd = '<!channel> @here <https://example.com|a link> `*_ & \n😀';
  const commands = [`drift-sync resolve prod --field 'tags.<a>@b\`&'`, `drift-sync resolve ${'x'.repeat(3000)}`];
  const alert = step(1, 'critical', undefined, {
    cluster: PROD,
    title: `prod: ${odd.repeat(50)}`,
    text: Array(200).fill(odd.repeat(10)),
    next: [...commands, ...Array(60).fill('drift-sync status')].map((command) => ({ text: odd, command })),
  });

  it('fits Slack, with the cluster in its title and each command whole or absent', () => {
    const message = slackPayload.parse(slackMessage(textMessageOf(alert)));
    const texts = message.blocks.flatMap((block) =>
      block.type === 'header' ? block.text.text : block.elements.map(({ elements }) => elements[0]!.text),
    );
    expect(texts[0]).toMatch(/^\[critical\] prod: /);
    expect(new Set(texts.filter((text) => text.startsWith('drift-sync')))).toEqual(
      new Set([commands[0], 'drift-sync status']),
    );
    expect(texts.at(-1)).toContain('53 steps did not fit');
    expect(JSON.stringify(message).length).toBeLessThan(12_000);
    expect(message.text).not.toContain('@here');
  });

  it('fits PagerDuty', () => {
    const event = {
      routing_key: KEY,
      ...triggerEvent(alert, alert.incidents[0]!, { name: 'drift-sync', stack: 'DriftSync', region: 'us-west-2' }),
    };
    expect(pagerDutyEvent.parse(event)).toMatchObject({
      dedup_key: 'c-prod.1',
      payload: {
        severity: 'critical',
        source: 'prod',
        custom_details: {
          'What to do': expect.stringContaining(commands[1]!),
          'What is open now': expect.stringMatching(/\ndrift-sync status --stack DriftSync --region us-west-2$/),
        },
      },
    });
  });
});

it.each([
  ['pagerduty', ` ${KEY}\r\n`],
  ['pagerduty', `\ufeff"${KEY}"`],
  ['pagerduty', `'${KEY}'`],
  ['pagerduty', `{"routing_key": " ${KEY} ", "id": "${'f'.repeat(32)}"}`],
  ['pagerduty', `{"PAGERDUTY": "${KEY}", "slack": "${HOOK}"}`],
  ['slack', `${HOOK}\n`],
  ['slack', `{"url": "${HOOK}", "channel": "#ops"}`],
  ['slack', `{"docs": "https://example.com", "SLACK_WEBHOOK_URL": "${HOOK}"}`],
] as const)('finds the value for %s in %j', (kind, text) => {
  expect(secretValue(kind, text, 'ops')).toBe(kind === 'slack' ? HOOK : KEY);
});

it.each([
  ['pagerduty', '', 'no'],
  ['pagerduty', HOOK, 'no'],
  ['pagerduty', `{"routingKey": "${KEY}"`, 'no'],
  ['pagerduty', `{"a": "${KEY}", "b": "${'f'.repeat(32)}"}`, 'more than one'],
  ['slack', HOOK.replace('https', 'http'), 'no'],
  ['slack', `${HOOK}\n${HOOK}`, 'no'],
] as const)('refuses for %s %j, and does not repeat it', (kind, text, amount) => {
  expect(() => secretValue(kind, text, 'ops')).toThrow(
    new RegExp(`^The secret ops holds ${amount} (?!.*(${KEY}|dummy))`),
  );
});

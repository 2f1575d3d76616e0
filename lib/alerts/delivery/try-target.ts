/** Sends a test alert to one target, whatever its `minHarm` and selector, and returns what happened. */
import { noticeAlert } from '../../core/model/alert.ts';
import { messageOf } from '../../core/util/errors.ts';
import { timestamp } from '../../core/util/text.ts';
import { resolveEvent, triggerEvent } from './pagerduty.ts';
import type { DeliveryPorts } from './ports.ts';
import { textMessageOf } from './text-message.ts';

/** What `doctor` invokes the delivery function with. */
export interface TrialRequest {
  tryTarget: string;
}

export interface Trial {
  ok: boolean;
  text: string;
}

const SECOND_RESOLVE_SECONDS = 60;

async function send(id: string, ports: DeliveryPorts): Promise<string> {
  const target = ports.config.targets.find((one) => one.id === id);
  if (!target) throw new Error(`${id} is not a target.`);
  const now = ports.clock.now();
  const key = `test.${now}`;
  const text = ['Someone ran `drift-sync doctor --test-alert`. Nothing is wrong.'];
  const alert = noticeAlert(key, timestamp(now), { kind: 'test', harm: 'info', title: 'A test alert', text });
  if (target.kind !== 'pagerduty') {
    await ports.write(target, textMessageOf(alert));
    return `${target.kind === 'slack' ? 'Slack' : 'SNS'} accepted a test message. See that it arrives.`;
  }
  // Queued first, so that neither a crash nor a trigger that arrives after its time-out leaves the incident open.
  await ports.enqueueLater({ version: 1, target: id, task: 'resolve-test', key }, SECOND_RESOLVE_SECONDS);
  await ports.page(target, triggerEvent(alert, { key, state: 'opened', harm: 'info' }, ports.config));
  const triggered = `PagerDuty accepted a trigger of ${key} with the severity info`;
  await ports.page(target, resolveEvent(key)).catch((error: unknown) => {
    throw new Error(`${triggered}, but not its resolve, which is tried again in a minute. ${messageOf(error)}`);
  });
  return `${triggered}, and then its resolve. See that it shows in the service.`;
}

export function tryTarget(id: string, ports: DeliveryPorts): Promise<Trial> {
  return send(id, ports).then(
    (text) => ({ ok: true, text }),
    (error: unknown) => ({ ok: false, text: messageOf(error) }),
  );
}

/** Events of PagerDuty's Events API v2, without their routing key. Pure. */
import type { Alert, IncidentChange } from '../../core/model/alert.ts';
import { clip, command, plain } from '../../core/util/text.ts';
import type { DeliveryConfig } from './config.ts';
import { textMessageOf } from './text-message.ts';

export const PAGERDUTY_ENDPOINTS: Record<string, string> = {
  us: 'https://events.pagerduty.com/v2/enqueue',
  eu: 'https://events.eu.pagerduty.com/v2/enqueue',
};

const MAX_KEY = 255;
const MAX_SUMMARY = 1024;
/** An event may have 512 KB. The steps come from an alert of less than half that. */
const MAX_DETAILS = 30_000;

export interface PagerEvent {
  event_action: 'trigger' | 'resolve';
  dedup_key: string;
  client?: string;
  payload?: object;
}

export function resolveEvent(key: string): PagerEvent {
  return { event_action: 'resolve', dedup_key: key.slice(-MAX_KEY) };
}

export function triggerEvent(
  alert: Alert,
  { key, harm, title, fix }: IncidentChange,
  { name, stack, region }: Pick<DeliveryConfig, 'name' | 'stack' | 'region'>,
): PagerEvent {
  const { cluster } = alert;
  const { body, steps } = textMessageOf({ ...alert, fix: fix ?? alert.fix });
  // One alert can be about several incidents, and its title is that of the first.
  const summary = title && cluster ? `${cluster.name}: ${title}` : alert.title;
  const status = command('status', '--stack', stack, '--region', region);
  return {
    ...resolveEvent(key),
    event_action: 'trigger',
    client: name,
    payload: {
      summary: clip(plain(summary), MAX_SUMMARY),
      source: clip(plain(cluster?.name ?? name), MAX_KEY),
      severity: harm,
      timestamp: alert.time,
      component: cluster?.id,
      group: cluster?.account,
      class: alert.kind,
      custom_details: {
        'What happened': clip(body, MAX_DETAILS),
        'What to do': steps.map((step) => (step.command ? `${step.text}:\n${step.command}` : step.text)).join('\n\n'),
        // PagerDuty keeps the details of the first trigger, and only logs later ones.
        'What is open now': `These details are of ${alert.time}. For the present state:\n${status}`,
      },
    },
  };
}

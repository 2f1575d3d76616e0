import type { Finding } from '../plan/notify/findings.ts';

export function isWrite({ action }: Pick<Finding, 'action'>): boolean {
  return ['mirror', 'blank', 'put-back', 'rest'].includes(action);
}

import type { Alert } from '../alerts/alert.ts';
import { alertText } from '../alerts/render.ts';
import { progress } from './output.ts';

/** Where alerts go when there is no topic. */
export async function showAlert(alert: Alert): Promise<void> {
  progress('');
  process.stderr.write(`\n${alertText(alert)}\n\n`);
}

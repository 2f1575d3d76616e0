/** For `node --import`: appends the URL of each imported module to the file in IMPORT_LOG. */
import { appendFileSync } from 'node:fs';
import { register } from 'node:module';
import { isMainThread } from 'node:worker_threads';

if (isMainThread) register(import.meta.url);

export function load(url, context, next) {
  appendFileSync(process.env.IMPORT_LOG, `${url}\n`);
  return next(url, context);
}

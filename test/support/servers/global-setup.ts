import { installPrograms } from './programs.ts';

export default async function setup() {
  const missing = await installPrograms();
  if (!missing) return;
  if (process.env.DRIFT_SYNC_REQUIRE_SERVERS === '1') throw new Error(`DRIFT_SYNC_REQUIRE_SERVERS is set. ${missing}`);
  console.warn(`The tests that need these programs will be skipped. ${missing}`);
}

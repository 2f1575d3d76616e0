// Stands for Lambda's runtime: loads one bundle, and invokes its handler for each message from the parent process.
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';

/** On Linux, `maxRSS` starts from the size of the parent process. */
function peakKilobytes() {
  if (process.platform !== 'linux') return process.resourceUsage().maxRSS;
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1]);
}

async function measured(run) {
  const [cpuBefore, started] = [process.cpuUsage(), performance.now()];
  const outcome = await run().then(
    (result) => ({ result }),
    (error) => ({ error: String(error) }),
  );
  const { user, system } = process.cpuUsage(cpuBefore);
  const usage = {
    seconds: (performance.now() - started) / 1000,
    cpuSeconds: (user + system) / 1e6,
    peakMegabytes: peakKilobytes() / 1024,
  };
  // Whatever was logged reaches the parent before the reply does.
  await new Promise((resolve) => process.stdout.write('', resolve));
  process.send({ ...outcome, ...usage });
}

// A benchmark can set the clock ahead, in place of waiting for the next sweep.
let clockAhead = 0;
const realNow = Date.now;
Date.now = () => realNow() + clockAhead;

let handler;
process.on('disconnect', () => process.exit());
process.on('message', ({ event, timeout, ahead }) => {
  clockAhead = ahead;
  const deadline = Date.now() + timeout * 1000;
  const context = { awsRequestId: randomUUID(), getRemainingTimeInMillis: () => deadline - Date.now() };
  void measured(() => handler(event, context));
});
await measured(async () => {
  ({ handler } = await import(pathToFileURL(process.argv[2]).href));
});

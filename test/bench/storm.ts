/** npm run bench:storm -- --clusters N --limit R [--gated N] [--first-seed S] [--json] */
import { Command, InvalidArgumentError, Option } from 'commander';
import { fleetWorld, simulatedFleet, withService } from '../sim/fleet/fleet.ts';
import { playStorm } from '../sim/fleet/storm.ts';

const from = (least: number) => (text: string) => {
  if (!/^\d+$/.test(text) || Number(text) < least) throw new InvalidArgumentError(`Give a whole number from ${least}.`);
  return Number(text);
};

const { firstSeed, seeds, json, ...options } = new Command('bench:storm')
  .description('Rolls one node group of every cluster at once, beside the service, against an EKS that throttles.')
  .option('--clusters <number>', 'the mirrored clusters, 100 to an account', from(1), 100)
  .option('--gated <number>', 'gated clusters that roll beside them, in the same accounts', from(0), 0)
  .option('--limit <reads>', 'the reads a second that EKS allows in each account', from(1), 50)
  .option('--first-seed <number>', 'the seed of the first storm', from(0), 1)
  .option('--seeds <number>', 'how many storms; counts are added, and of the rest the worst is given', from(1), 1)
  .option('--within <seconds>', 'the time in which the rolls begin', from(0), 10)
  .addOption(
    new Option('--events <kind>', "CloudTrail's events").choices(['faulty', 'prompt', 'none']).default('faulty'),
  )
  .option('--sudden', 'the limit comes only with the storm')
  .option('--watch', 'run `sync --watch` in place of the stack, with all clusters in one account')
  .option('--no-budget', 'leave each worker to its own pace')
  .option('--bundled <workers>', 'run the bundled handlers in real time, with at most so many workers', from(1))
  .option('--json', 'print JSON')
  .parse()
  .opts<any>();

async function bundledFleet(seed: number) {
  const { startBundled } = await import('../e2e/bundled-fleet.ts');
  const world = fleetWorld({ ...options, seed }, true);
  return withService(
    world,
    await startBundled(world.sandbox, world.time, world.accounts.slice(1), options.bundled, world.policy),
  );
}

const storms = [];
for (let seed = firstSeed; seed < firstSeed + seeds; seed++) {
  const fleet = options.bundled ? await bundledFleet(seed) : simulatedFleet({ ...options, seed });
  const figures = await playStorm(fleet, options).finally(() => fleet.service.stop?.());
  storms.push({ seed, figures, ...fleet.service.counts });
}
const COUNTS = ['rolled', 'rolledBack', 'alerts'];
const total = Object.fromEntries(
  Object.keys(storms[0].figures).map((key) => [
    key,
    storms.map(({ figures }) => figures[key]).reduce((a, b) => (COUNTS.includes(key) ? a + b : Math.max(a, b))),
  ]),
);
if (json) console.log(JSON.stringify(total));
else {
  const rows = storms.map(({ seed, figures, ...counts }) => [`seed ${seed}`, { ...figures, ...counts }]);
  console.table(Object.fromEntries(seeds > 1 ? [...rows, ['all', total]] : rows));
}

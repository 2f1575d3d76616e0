/** npm run bench:fleet -- --clusters N [--gated] [--sweeps N] [--json] */
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import { STARTER_POLICY } from '../../lib/policy/starter.ts';
import { startCloud, type Cloud } from './fleet-cloud.ts';
import { eventCosts, monthlyCost } from './fleet-cost.ts';
import { compareLatency, LATENCY } from './fleet-latency.ts';
import { modelFleet } from './fleet-model.ts';
import { startService, type Service, type Sweep } from './fleet-service.ts';
import { compareLoad } from './load.ts';

/** A worker lives for thousands of passes, so a small fleet is swept until the compiler has seen this many. */
const WARM_PASSES = 500;
const MAX_WARM_SWEEPS = 50;
/** By then, Rancher has refreshed each gated cluster twice since our first patch. */
const SETTLING_SWEEPS = 12;

function size(text: string) {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number above 0.');
  return Number(text);
}

const { clusters, gated, sweeps, json } = new Command('bench:fleet')
  .description('Measures quiet, warm sweeps by the bundled handlers.')
  .option('--clusters <number>', 'the size of the fleet', size, 100)
  .option('--gated', 'every cluster is a gated import')
  .option('--sweeps <number>', 'how many to measure, a minute apart', size, 10)
  .option('--json', 'print only the counts and the time, as JSON')
  .parse()
  .opts<{ clusters: number; gated?: true; sweeps: number; json?: true }>();

const sandbox = modelFleet(clusters, gated);
sandbox.clock.advance(Date.now() - sandbox.clock.now());
const nodeGroups = [...sandbox.clusters.values()].reduce((sum, { eks }) => sum + eks.shown().nodegroups.length, 0);

function summary({ clusters, calls: { eks = 0, ec2 = 0 }, patches, recordWrites, seconds }: Sweep) {
  return { clusters, nodeGroups, awsCalls: eks + ec2, writes: patches + recordWrites, seconds: +seconds.toFixed(3) };
}

/** Of each number in the sweeps, but the largest of a peak. */
function mean(values: any[]): any {
  if (values.some((value) => typeof value === 'number'))
    return values.reduce((sum, value = 0) => sum + value, 0) / values.length;
  const keys = new Set(values.flatMap((value) => Object.keys(value)));
  const combined = (key: string) => (key === 'peakMegabytes' ? (all: number[]) => Math.max(...all) : mean);
  return Object.fromEntries([...keys].map((key) => [key, combined(key)(values.map((value) => value[key]))]));
}

/** Rancher's refresher runs in between, as the sandbox's clock moves on. */
function nextSweep(service: Service) {
  sandbox.clock.advance(60_000);
  return service.sweep(sandbox.clock.now());
}

async function report(first: Sweep, quiet: Sweep, cloud: Cloud, service: Service, directory: string) {
  const [id = ''] = sandbox.clusters.keys();
  const latency = await compareLatency(cloud, service, id);
  const load = await compareLoad(service.workerOptions, directory);
  const { costs, total, batchSeconds, sweepSeconds } = monthlyCost(quiet, latency.pass, cloud.storedBytes());
  const { awsCalls, writes, seconds } = summary(quiet);
  const floor = 2 * clusters + nodeGroups;
  const ms = (time: number) => `${(time * 1000).toFixed(time < 0.1 ? 1 : 0)} ms`;
  const times = (a: number, b: number) => `${(a / b).toFixed(2)}x`;
  const usage = ({ cpuSeconds, peakMegabytes }: Sweep['worker']) =>
    `${ms(cpuSeconds / clusters)} of CPU a cluster, at most ${peakMegabytes.toFixed(0)} MB`;
  const priced = (items: Record<string, number>) =>
    Object.fromEntries(Object.entries(items).map(([name, cost]) => [`  ${name}`, `$${cost.toFixed(2)}`]));
  const rows = {
    Fleet: `${clusters} clusters, ${nodeGroups} node groups`,
    'First sweep': `${summary(first).awsCalls} EKS and EC2 calls, ${first.seconds.toFixed(1)} s`,
    'Quiet sweep': `${awsCalls.toFixed(1)} EKS and EC2 calls (${times(awsCalls, floor)} a look at every cluster), ${writes.toFixed(1)} writes, ${seconds} s`,
    '  calls': Object.entries(quiet.calls)
      .map(([name, calls]) => `${name} ${calls.toFixed(1)}`)
      .join(', '),
    '  table units': `${quiet.readUnits.toFixed(0)} read, ${quiet.writeUnits.toFixed(0)} written`,
    '  worker': usage(quiet.worker),
    '  sweep': usage(quiet.sweeper),
    [`One pass at ${LATENCY} ms`]: ms(latency.pass),
    '  its reads in turn': `${ms(latency.baseline)} (${times(latency.baseline, latency.pass)})`,
    '  Rancher and EKS only': `${ms(latency.clusterOnly)} (${times(latency.clusterOnly, latency.pass)})`,
    'Loading the worker': `${ms(load.worker.seconds)}, ${ms(load.worker.cpuSeconds)} of CPU`,
    '  the bare clients': `${ms(load.bare.seconds)}, ${ms(load.bare.cpuSeconds)} of CPU`,
    '  ratio': `${times(load.worker.seconds, load.bare.seconds)}, ${times(load.worker.cpuSeconds, load.bare.cpuSeconds)} of CPU`,
    'On Lambda, estimated': `${ms(batchSeconds)} a batch, ${sweepSeconds.toFixed(1)} s a sweep`,
    'A month': `$${total.toFixed(2)}`,
    ...priced(costs),
    'Where they are on': '',
    ...priced(eventCosts(awsCalls)),
    'A month with GuardDuty': `$${(total + eventCosts(awsCalls).GuardDuty).toFixed(2)}`,
  };
  for (const [label, text] of Object.entries(rows)) console.log(label.padEnd(29) + text);
}

const directory = await mkdtemp(join(tmpdir(), 'drift-sync-bench-'));
const cloud = await startCloud(sandbox, STARTER_POLICY);
let service: Service | undefined;
try {
  service = await startService(cloud, directory);
  const first = await nextSweep(service);
  const warmSweeps = Math.max(gated ? SETTLING_SWEEPS : 0, Math.min(MAX_WARM_SWEEPS, WARM_PASSES / clusters));
  for (let done = 1; done < warmSweeps; done++) await nextSweep(service);
  const quiet = [await nextSweep(service)];
  while (!json && quiet.length < sweeps) quiet.push(await nextSweep(service));
  if (json) console.log(JSON.stringify(summary(quiet[0])));
  else await report(first, mean(quiet), cloud, service, directory);
} finally {
  service?.stop();
  await cloud.close();
  await rm(directory, { recursive: true, force: true });
}

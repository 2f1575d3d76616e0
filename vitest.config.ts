import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { LongestFirst } from './test/support/suite/longest-first.ts';
import { GO_RUNTIME } from './test/support/suite/thrift.ts';
import { unitFiles } from './test/support/suite/unit-files.ts';

const unit = unitFiles();
const SIMULATIONS = 'test/sim/*.test.ts';

const GARBAGE_COLLECTOR = [
  // The planner makes much short-lived garbage, and a larger young generation collects it far less often.
  '--min-semi-space-size=32',
  '--max-semi-space-size=64',
  // Every core is busy, so a background thread is not free, and neither is a collection while a test waits.
  '--single-threaded-gc',
  '--no-memory-reducer',
];

const shared = {
  isolate: false,
  // Few of these tests run long enough to repay V8's optimiser.
  execArgv: [...GARBAGE_COLLECTOR, '--no-opt'],
  setupFiles: ['test/support/suite/reset-worker.ts'],
  // These only end a hang. On a busy machine, a test that shares its core can take ten times as long as alone.
  testTimeout: 300_000,
  hookTimeout: 300_000,
  env: {
    AWS_ACCESS_KEY_ID: 'testing',
    AWS_SECRET_ACCESS_KEY: 'testing',
    AWS_REGION: 'us-west-2',
    AWS_ENDPOINT_URL: 'http://127.0.0.1:9',
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
    CDK_DISABLE_CLI_TELEMETRY: 'true',
    CDK_DISABLE_VERSION_CHECK: '1',
    ...GO_RUNTIME,
  },
};

export default defineConfig({
  test: {
    // More workers than cores, as some are always waiting for a server or a timer.
    maxWorkers: Math.min(availableParallelism() + 2, 8),
    sequence: { sequencer: LongestFirst },
    // Only with --coverage. What runs in a process of its own, as the command and the handlers do, is not counted.
    coverage: { include: ['lib/**', 'infra/**'], reporter: ['text-summary', 'html'], reportOnFailure: true },
    projects: [
      { test: { ...shared, name: 'unit', include: unit } },
      {
        test: {
          ...shared,
          name: 'simulation',
          include: [SIMULATIONS],
          // These do repay it, but not its inlining.
          execArgv: [...GARBAGE_COLLECTOR, '--no-turbo-inlining'],
        },
      },
      {
        test: {
          ...shared,
          name: 'integration',
          include: ['test/**/*.test.ts'],
          exclude: [...unit, SIMULATIONS],
          globalSetup: ['test/support/servers/global-setup.ts', 'test/support/suite/bundle-cli.ts'],
        },
      },
    ],
  },
});

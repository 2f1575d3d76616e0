import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { LongestFirst } from './test/support/suite/longest-first.ts';
import { unitFiles } from './test/support/suite/unit-files.ts';

const unit = unitFiles();

const shared = {
  isolate: false,
  execArgv: [
    // The planner makes much short-lived garbage, and a larger young generation collects it far less often.
    '--min-semi-space-size=32',
    '--max-semi-space-size=64',
    // Every core is busy, so V8's background threads are not free. Few tests run long enough to repay its optimiser.
    '--single-threaded-gc',
    '--no-opt',
    // Otherwise V8 collects the whole heap again and again while a test waits for a server or a command.
    '--no-memory-reducer',
  ],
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
          name: 'integration',
          include: ['test/**/*.test.ts'],
          exclude: unit,
          globalSetup: ['test/support/servers/global-setup.ts', 'test/support/suite/bundle-cli.ts'],
        },
      },
    ],
  },
});

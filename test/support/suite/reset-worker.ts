/**
 * Runs before each test file. Files share a worker, so that it loads the AWS SDK, the Kubernetes client and CDK only
 * once. Each file still gets its own copy of our modules, and none of the stubs of the file before.
 */
import { vi } from 'vitest';

vi.resetModules();
vi.useRealTimers();
vi.unstubAllEnvs();
vi.unstubAllGlobals();

/** The command as it is installed, from dist/, for tests and benchmarks that start Node in a way of their own. */
import { join } from 'node:path';

/** Node's arguments. */
export function builtCommand(args: string[]) {
  return [join(import.meta.dirname, '../../dist/lib/cli/main.js'), ...args];
}

/** It can reach loopback only, and has none of this machine's settings. */
export function cleanEnvironment(home: string) {
  return {
    PATH: process.env.PATH,
    HOME: home,
    // Without it, the Kubernetes client falls back to a service account or to localhost:8080.
    KUBECONFIG: join(home, 'no-kubeconfig'),
    NO_COLOR: '1',
    AWS_ACCESS_KEY_ID: 'testing',
    AWS_SECRET_ACCESS_KEY: 'testing',
    AWS_REGION: 'us-west-2',
    AWS_ENDPOINT_URL: 'http://127.0.0.1:9',
    AWS_EC2_METADATA_DISABLED: 'true',
  };
}

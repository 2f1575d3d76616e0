/** Runs a person's command. The viewer's function and the operator's share it, and differ in their role and one variable. */
import { identifyCaller } from '../lib/clients/aws/caller-proof.ts';
import { viewerSession } from '../lib/clients/aws/roles.ts';
import { withAccounts } from '../lib/clients/aws/ssm.ts';
import { serveCommand } from '../lib/commands/serve.ts';
import { deploymentPorts } from '../lib/controller/deployment.ts';
import { ACCESS_VARIABLE, functionOf } from '../lib/core/settings.ts';
import { handlerOf } from './handler.ts';
import { clientConfig, logger, settings as stored } from './runtime.ts';

const settings = await withAccounts(stored);
const access = process.env[ACCESS_VARIABLE] === 'operator' ? 'operator' : 'viewer';
const { target } = functionOf(settings, access);
const trusted = access === 'viewer' ? viewerSession(settings) : undefined;

export const handler = handlerOf(logger, (event: unknown) =>
  serveCommand(event, {
    access,
    settings,
    // Nothing is cached between commands, so `doctor` sees a secret that was fixed a moment ago.
    ports: deploymentPorts(settings, undefined, trusted),
    identify: ({ body, proof }) => identifyCaller({ target, body }, proof, clientConfig),
    audit: (operation, caller) => logger.info('A command', { operation, caller }),
  }),
);

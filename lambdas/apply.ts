/** Makes one write to EKS for the worker. No other function's role can. */
import { Logger } from '@aws-lambda-powertools/logger';
import { identifyCaller } from '../lib/clients/aws/caller-proof.ts';
import { CLIENT_DEFAULTS } from '../lib/clients/aws/client.ts';
import { memberCredentials } from '../lib/clients/aws/roles.ts';
import { withAccounts } from '../lib/clients/aws/ssm.ts';
import { applyRoles } from '../lib/clients/aws/write-names.ts';
import { serveApply, type ApplyHost } from '../lib/clients/aws/write-serve.ts';
import { sdkWriter } from '../lib/clients/aws/write.ts';
import { functionOf, parseSettings, SETTINGS_VARIABLE } from '../lib/core/settings.ts';
import { handlerOf } from './handler.ts';

const settings = await withAccounts(parseSettings(process.env[SETTINGS_VARIABLE]));
const { region, members, applyEdits: may = 'settings' } = settings;
const logger = new Logger({ serviceName: settings.name });
const { target } = functionOf(settings, 'apply');
const roleName = applyRoles(settings).member;

const host: ApplyHost = {
  settings,
  writer: sdkWriter({
    may,
    credentials: (account) =>
      members?.accounts.includes(account) ? memberCredentials(account, { ...members, roleName, region }) : undefined,
  }),
  identify: ({ body, proof }) => identifyCaller({ target, body }, proof, { ...CLIENT_DEFAULTS, region }),
};

export const handler = handlerOf(logger, async (event: unknown) => {
  const applied = await serveApply(event, host);
  logger[applied.answer.is === 'accepted' ? 'info' : 'warn']('A write to EKS', { ...applied });
  return applied.answer;
});

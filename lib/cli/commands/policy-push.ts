import { GetParameterCommand, paginateDescribeParameters, PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { CLIENT_DEFAULTS } from '../../clients/aws/client.ts';
import { deploymentPorts } from '../../controller/deployment.ts';
import type { Settings } from '../../core/settings.ts';
import { UsageError, messageOf } from '../../core/util/errors.ts';
import { oneLine } from '../../core/util/text.ts';
import { checkFitsParameter } from '../../policy/ssm-size.ts';
import { confirm, print, printJson, warn } from '../output.ts';
import type { TargetOptions } from '../target/flags.ts';
import { findStack } from '../target/stack.ts';
import { announceStack, refuseOwnAccess } from '../target/target.ts';
import { compare, readDraft, showComparison } from './policy-diff.ts';

const DEPLOY_OWNS_IT =
  'The deploy owns this policy. To change it, edit what the deploy is given as `policy` (a prop, a context key or a ' +
  'Terraform variable), and deploy again. To push from now on, deploy without `policy`.';

type Tier = 'Standard' | 'Advanced';

export class PolicyParameter {
  readonly name: string;
  readonly #client: SSMClient;

  constructor({ deployedPolicy, policyParameter, region }: Settings) {
    this.name = deployedPolicy ?? policyParameter;
    this.#client = new SSMClient({ ...CLIENT_DEFAULTS, region });
  }

  #failure(action: string, error: unknown): UsageError {
    const advice = `Check that your AWS credentials allow ssm:${action}.`;
    return new UsageError(`${action} failed for ${this.name}: ${oneLine(messageOf(error))} ${advice}`, {
      cause: error,
    });
  }

  /** A parameter that does not exist has version 0. */
  async read(): Promise<{ text?: string; version: number }> {
    try {
      const { Parameter } = await this.#client.send(new GetParameterCommand({ Name: this.name }));
      return { text: Parameter?.Value, version: Parameter?.Version ?? 0 };
    } catch (error) {
      if ((error as Error).name === 'ParameterNotFound') return { version: 0 };
      throw this.#failure('GetParameter', error);
    }
  }

  /** GetParameter does not return the tier. A page of this listing may be empty although a later one has the parameter. */
  async tier(): Promise<Tier> {
    const ParameterFilters = [{ Key: 'Name', Option: 'Equals', Values: [this.name] }];
    try {
      for await (const page of paginateDescribeParameters({ client: this.#client }, { ParameterFilters })) {
        if (page.Parameters?.[0]) return page.Parameters[0].Tier === 'Advanced' ? 'Advanced' : 'Standard';
      }
      return 'Standard';
    } catch (error) {
      throw this.#failure('DescribeParameters', error);
    }
  }

  /** Returns the new version. It always names the tier, as the account's default tier may differ. */
  async write(text: string, tier: Tier): Promise<number> {
    const put = new PutParameterCommand({ Name: this.name, Value: text, Type: 'String', Tier: tier, Overwrite: true });
    const { Version = 0 } = await this.#client.send(put).catch((error: unknown) => {
      throw this.#failure('PutParameter', error);
    });
    return Version;
  }
}

interface PushOptions extends TargetOptions {
  tier?: 'advanced';
  yes?: boolean;
  dryRun?: boolean;
  json?: boolean;
}

/** SSM has no conditional write, so the version is compared just before it, and again after. */
export async function replace(parameter: PolicyParameter, shown: number, text: string, tier: Tier): Promise<number> {
  if ((await parameter.read()).version !== shown) {
    throw new UsageError(`Nothing was done: someone has changed ${parameter.name} meanwhile. Run the command again.`);
  }
  const version = await parameter.write(text, tier);
  if (version > shown + 1) {
    warn(`Warning: This replaced version ${version - 1}, stored a moment ago. The parameter's history has it.`);
  }
  return version;
}

export async function push(path: string, options: PushOptions): Promise<void> {
  if (options.state !== undefined) {
    throw new UsageError(
      'Without a stack there is nothing to push to. Edit the file that `sync --policy` reads: a watch picks it up.',
    );
  }
  const draft = await readDraft(path);
  const { text } = draft;
  const settings = await findStack(options);
  refuseOwnAccess(settings, options);
  if (!options.dryRun) announceStack(settings);
  const { deployedPolicy } = settings;
  if (deployedPolicy && !options.dryRun) throw new UsageError(`Nothing was stored. ${DEPLOY_OWNS_IT}`);
  if (deployedPolicy) warn(`Note: ${DEPLOY_OWNS_IT}`);
  const parameter = new PolicyParameter(settings);
  const [stored, storedTier] = await Promise.all([parameter.read(), parameter.tier()]);
  // A deploy chooses the tier by the size.
  const tier = options.tier && !deployedPolicy ? 'Advanced' : storedTier;
  checkFitsParameter(text, deployedPolicy ? 'Advanced' : tier);

  const { changes, warnings } = await compare(draft, deploymentPorts(settings));
  if (tier !== storedTier)
    changes.push('The parameter moves to the Advanced tier, which is charged for and cannot be undone.');
  const differs = text !== stored.text || tier !== storedTier;
  showComparison(parameter.name, { differs, changes, warnings }, options.json);

  const pushed = differs && !options.dryRun;
  if (pushed) await confirm('Store this policy?', options);
  const version = pushed ? await replace(parameter, stored.version, text, tier) : stored.version;
  if (options.json) await printJson({ parameter: parameter.name, pushed, version, tier, changes, warnings });
  else if (pushed) print(`Stored as version ${version}. It is in force from the next reconcile.`);
  else print(differs ? 'This was a dry run: nothing was stored.' : `${parameter.name} already holds this policy.`);
}

/** The options that several commands share, and the parsers of their values. */
import { InvalidArgumentError, Option, Command } from 'commander';
import { MAX_DURATION, millisecondsOf } from '../core/util/duration.ts';
import { UsageError } from '../core/util/errors.ts';

export const DEFAULT_STACK = 'DriftSync';
export const DEFAULT_STATE = 'drift-sync.state.json';

/** `wait` needs this many idle reads in a row, as Rancher shows ready for a moment before it starts on a change. */
export const IDLE_READS = 3;

const MAX_REASON = 500;

/** Parses an option that takes one of a few words, in any case. */
export function oneOf(words: string[], advice: string): (typed: string) => string {
  return (typed) => {
    const word = typed.trim().toLowerCase();
    if (words.includes(word)) return word;
    throw new InvalidArgumentError(advice);
  };
}

export function repeatable(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function reasonText(typed: string): string {
  if (typed.trim() === '') throw new InvalidArgumentError('Say why: the reason is recorded for others to read.');
  if (typed.length > MAX_REASON) throw new UsageError(`The reason is longer than ${MAX_REASON} characters.`);
  return typed.trim();
}

/** AWS's console shows an account with hyphens. */
function moreAccounts(typed: string, earlier: string[] = []): string[] {
  const accounts = typed.split(',').map((one) => one.replace(/[\s-]/g, ''));
  if (accounts.every((one) => /^\d{12}$/.test(one))) return [...earlier, ...accounts];
  throw new InvalidArgumentError('Give an AWS account id of 12 digits.');
}

function rancherVersion(text: string): string {
  if (/^v?2\.\d+([.-][\w.+-]+)?$/i.test(text.trim())) return text.trim();
  throw new InvalidArgumentError("Give Rancher's version, such as 2.8 or v2.13.1.");
}

function moreProfiles(typed: string, earlier: string[] = []): string[] {
  const names = typed.split(',').map((one) => one.trim());
  if (names.every((one) => /^(?!-|arn:)./.test(one))) return [...new Set([...earlier, ...names])];
  throw new InvalidArgumentError('Give the name of a profile, as `aws configure list-profiles` prints it.');
}

/** A role's name may have a comma too. */
function moreRoles(typed: string, earlier: string[] = []): string[] {
  const arns = typed.split(/,(?=\s*arn:)/).map((one) => one.trim());
  if (arns.every((one) => /^arn:aws[a-z-]*:iam::\d{12}:role\/[!-~]+$/.test(one)))
    return [...new Set([...earlier, ...arns])];
  throw new InvalidArgumentError("Give a role's ARN, such as arn:aws:iam::111122223333:role/ReadOnly.");
}

/** The options that we copy into the commands that we print. */
function carriedOptions(): Option[] {
  return [
    new Option('--rancher-url <url>', "Rancher's address").env('RANCHER_URL'),
    new Option('--rancher-ca <file>', 'the certificate of a private CA'),
    new Option('--kubeconfig <file>', "a kubeconfig for Rancher's management cluster (default: the usual one)"),
    new Option('--context <name>', 'the context in it'),
    new Option('--rancher-version <version>', "Rancher's version, such as 2.8 (default: ask Rancher)").argParser(
      rancherVersion,
    ),
    new Option(
      '--profile <name>',
      'with no stack, an AWS profile whose account has clusters; repeatable; never prompts for MFA (default: your credentials)',
    ).argParser(moreProfiles),
    new Option(
      '--role-arn <arn>',
      'a role in another account, assumed with the first profile or your credentials; repeatable; for an external id, use a profile',
    ).argParser(moreRoles),
    new Option('--iam-guard', "the policy's IAM guard is attached to Rancher's credential"),
  ];
}

/** Parses a duration to milliseconds. */
export function duration(typed: string): number {
  const milliseconds = millisecondsOf(typed);
  if (!milliseconds) throw new InvalidArgumentError('Give a time above zero with its unit: 90s, 30m, 1h30m, 2d.');
  if (milliseconds > MAX_DURATION) throw new InvalidArgumentError('The longest is 30d.');
  return milliseconds;
}

type Action = (...args: never[]) => Promise<void>;

/** Commander's `Command`, with a method for each group of options that several commands share. */
export class CliCommand extends Command {
  override createCommand(name?: string): CliCommand {
    return new CliCommand(name);
  }

  json(help = 'print JSON'): this {
    return this.option('--json', help);
  }

  local(): this {
    return this.option('--local', 'with a stack, run here with your own access, and not in the service');
  }

  failOn(): this {
    const harm = oneOf(['info', 'warning', 'critical'], 'Give info, warning or critical.');
    return this.option('--fail-on <harm>', 'exit 2 only for this harm or worse: info, warning or critical', harm);
  }

  selection(): this {
    this.argument('[clusters...]', "names, Rancher ids, or globs such as 'prod-*'");
    return this.option('--account <id>', 'only the clusters in this AWS account; repeatable', moreAccounts);
  }

  stackOrState(): this {
    const help = `the state file of \`drift-sync sync\` (default: ${DEFAULT_STATE}, if it exists and no stack does)`;
    return this.option('--stack <name>', `the deployed stack (default: ${DEFAULT_STACK})`)
      .option('--region <region>', "the stack's region (default: that of your AWS profile)")
      .addOption(new Option('--state <file>', help).conflicts('stack'));
  }

  /** How to reach Rancher and AWS, and under which policy, when there is no stack. */
  access(): this {
    this.option('--policy <file>', 'the policy file');
    for (const option of carriedOptions()) this.addOption(option);
    return this.addOption(
      new Option(
        '--rancher-token <token>',
        'an API token; prefer the variable, as printed commands leave the token out',
      ).env('RANCHER_TOKEN'),
    );
  }

  /** For a command that does not call Rancher. It accepts the access options only to copy them into printed commands. */
  storeOnly(): this {
    for (const option of carriedOptions()) this.addOption(option.hideHelp());
    return this.stackOrState();
  }

  /** The options of `resolve` and `undo`. */
  previewAndApply(): this {
    return this.option('-y, --yes', 'do not ask first')
      .option('--recreate', 'let Rancher create a deleted node group again, without the settings that it cannot hold')
      .option('--eks-profile <name>', 'for a gated cluster, the AWS profile that calls EKS (default: your credentials)')
      .option('--dry-run', 'show what would be done, and write nothing')
      .json()
      .local()
      .stackOrState()
      .access();
  }

  examples(...lines: string[]): this {
    return this.addHelpText('after', `\nExamples:\n${lines.map((line) => `  drift-sync ${line}`).join('\n')}`);
  }

  /** Runs the export `name` of a module, which is loaded only then. */
  runs<Name extends string>(load: () => Promise<Record<NoInfer<Name>, Action>>, name: Name): this {
    return this.action(async (...args) => (await load())[name](...(args as never[])));
  }
}

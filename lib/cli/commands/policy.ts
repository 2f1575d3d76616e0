import { messageOf, UsageError } from '../../core/util/errors.ts';
import { count } from '../../core/util/text.ts';
import { loadPolicy, PolicyError } from '../../policy/load.ts';
import { checkFitsParameter } from '../../policy/ssm-size.ts';
import type { Mistake } from '../../policy/types.ts';
import { colors, print, printJson, printText, stdout, warn } from '../output.ts';
import { readPolicyText } from '../policy-file.ts';
import type { TargetOptions } from '../target/flags.ts';
import { openStoredTarget } from '../target/target.ts';

interface Validation {
  valid: boolean;
  mistakes: Mistake[];
  /** A warning about the whole file has no line. */
  warnings: { line?: number; message: string }[];
}

/** Only a warning, as `check` and `sync` can use a policy that is too large for SSM. */
function ssmWarnings(text: string): Validation['warnings'] {
  try {
    checkFitsParameter(text, 'Standard');
    return [];
  } catch (error) {
    return [{ message: messageOf(error) }];
  }
}

async function validateFile(path: string): Promise<Validation> {
  try {
    const text = await readPolicyText(path);
    const { warnings, cautions } = loadPolicy(text);
    return { valid: true, mistakes: [], warnings: [...warnings, ...cautions, ...ssmWarnings(text)] };
  } catch (error) {
    if (!(error instanceof PolicyError)) throw error;
    return { valid: false, mistakes: error.mistakes, warnings: [] };
  }
}

export async function validate(path: string, { json }: { json?: boolean }): Promise<void> {
  const validation = await validateFile(path);
  const { valid, mistakes, warnings } = validation;
  if (!valid) process.exitCode = 1;
  if (json) return printJson(validation);
  for (const { line, message } of warnings) warn(`Warning: ${line === undefined ? '' : `line ${line}: `}${message}`);
  if (!valid) throw new UsageError(`${path}: ${new PolicyError(mistakes).message}`);
  print(
    colors.green(`The policy is valid${warnings.length > 0 ? `, with ${count(warnings.length, 'warning')}` : ''}.`),
  );
}

export async function get(options: TargetOptions & { json?: boolean }): Promise<void> {
  const { ports, settings } = await openStoredTarget(options);
  const text = await ports.readPolicy();
  const { deployedPolicy, policyParameter } = settings ?? {};
  const parameter = deployedPolicy ?? policyParameter;
  if (text === undefined) {
    const wayOut = deployedPolicy
      ? `The deploy made it, so put it back from its copy, ${policyParameter}.`
      : '`drift-sync policy push FILE` creates it.';
    throw new UsageError(
      parameter ? `The parameter ${parameter} does not exist. ${wayOut}` : 'The state file has lost its policy.',
    );
  }
  if (options.json) return printJson({ parameter, text });
  // A file or a pipe gets every byte. A terminal would act on control characters.
  if (process.stdout.isTTY) printText(text);
  else stdout.write(text);
}

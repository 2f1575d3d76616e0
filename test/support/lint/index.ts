/** Checks CloudFormation templates against AWS's published schemas and IAM data, with no account. */
import { describe } from 'vitest';
import type { Template } from '../deploy.ts';
import { missingCfnLint } from '../servers/programs.ts';
import { cfnLint } from './cfn-lint.ts';
import { iamProblems } from './iam.ts';
import { statementsIn } from './statements.ts';

export const describeWithCfnLint = describe.skipIf(missingCfnLint() !== undefined);

/** What is wrong with each template, by its name. cfn-lint is slow to start, so give all templates in one call. */
export async function lintTemplates(templates: Record<string, Template>): Promise<Record<string, string[]>> {
  const problems = await cfnLint(templates);
  for (const [name, template] of Object.entries(templates)) {
    for (const { id, statement } of statementsIn(template))
      problems[name]!.push(...(await iamProblems(statement)).map((problem) => `IAM ${id}: ${problem}`));
  }
  return problems;
}

import { Annotations, App, Stack } from 'aws-cdk-lib';
import { UsageError } from '../lib/core/util/errors.ts';
import { refuseStaleBuild } from './build-stamp.ts';
import { hubProblems, refuse } from './check-props.ts';
import { propsFrom, readContext } from './context.ts';
import { DriftSync } from './drift-sync.ts';
import { MemberTemplate } from './member-template.ts';
import { HUB_DESCRIPTION } from './names.ts';

async function addStack(app: App): Promise<void> {
  const { context, problems, unsaved } = await readContext(app.node.getAllContext());
  if (context.member) {
    refuse('The context', problems);
    new MemberTemplate(app);
    return;
  }
  const stack = new Stack(app, context.stackName ?? 'DriftSync', {
    description: HUB_DESCRIPTION,
    env: { account: process.env.CDK_DEFAULT_ACCOUNT, region: process.env.CDK_DEFAULT_REGION },
  });
  const props = propsFrom(stack, context);
  refuse('The context', [...problems, ...hubProblems(props, stack.region)]);
  refuseStaleBuild();
  if (unsaved.length > 0) {
    Annotations.of(stack).addInfo(
      `Save ${unsaved.join(', ')} in settings.yaml. A deploy that lacks a setting undoes it.`,
    );
  }
  // CDK leaves the id "Default" out of logical ids, which keeps the outputs' names short.
  new DriftSync(stack, 'Default', props);
}

try {
  const app = new App({ autoSynth: false });
  await addStack(app);
  app.synth();
} catch (error) {
  if (!(error instanceof UsageError)) throw error;
  console.error(error.message);
  process.exitCode = 1;
}

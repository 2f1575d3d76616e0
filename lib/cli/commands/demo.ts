import { alertText } from '../../alerts/render.ts';
import { replay, type Replay } from '../../sandbox/demo.ts';
import { count } from '../../text.ts';
import { colors, printJson, printLines } from '../output.ts';

function timelineLines(title: string, { timeline, rollbacks, finalVersion }: Replay): string[] {
  const clock = (seconds: number): string =>
    [Math.floor(seconds / 60), seconds % 60].map((part) => String(part).padStart(2, '0')).join(':');
  const verdict = `${count(rollbacks, 'rollback')}: \`workers\` ends on template version ${finalVersion}.`;
  return [
    colors.bold(title),
    ...timeline.map(({ at, who, what }) => {
      const name = who.padEnd(10);
      return `  ${colors.dim(clock(at))}  ${who === 'drift-sync' ? colors.green(name) : name}  ${what}`;
    }),
    `  ${rollbacks > 0 ? colors.red(verdict) : colors.green(verdict)}`,
    '',
  ];
}

export async function demo({ json }: { json?: boolean }): Promise<void> {
  const [without, withService] = [await replay(false), await replay(true)];
  if (json) return printJson({ without, with: withService });
  await printLines([
    'Terraform moves a node group to a new launch template version. EKS and Rancher are models, on a virtual clock.',
    '',
    ...timelineLines('Rancher alone', without),
    ...timelineLines('With drift-sync (policy: `source: aws`)', withService),
    colors.bold('The alert'),
    ...withService.alerts.flatMap((alert) =>
      alertText(alert)
        .split('\n')
        .map((line) => `  ${line}`.trimEnd()),
    ),
  ]);
}

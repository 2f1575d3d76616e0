import { expect, it } from 'vitest';
import { callFor, whyNever } from '../../../lib/plan/gate/calls.ts';

const roll = { field: 'nodeGroups.launchTemplate', nodeGroup: 'workers', from: 'lt-1:2', value: 'lt-1:3' } as const;
const upgrade = { field: 'nodeGroups.version', nodeGroup: 'workers', from: '1.32', value: '1.33' } as const;
const awsWith = (amiType: string): any => ({
  cluster: { name: 'prod', version: '1.33' },
  nodegroups: [{ nodegroupName: 'workers', version: '1.32', amiType }],
});

it.each([
  ['AL2023_x86_64_STANDARD', '1.32'],
  ['CUSTOM', undefined],
])('rolls a group of %s that is behind its cluster with the version %s', (amiType, version) => {
  const launchTemplate = { id: 'lt-1', version: '3' };
  const { input } = callFor([roll], awsWith(amiType));
  expect(input).toEqual({ clusterName: 'prod', nodegroupName: 'workers', launchTemplate, version });
});

it('never sends a version for a custom image', () => {
  expect(whyNever(upgrade, awsWith('CUSTOM'), {} as any)).toContain('custom image');
  expect(whyNever(upgrade, awsWith('AL2023_x86_64_STANDARD'), {} as any)).toBeUndefined();
});

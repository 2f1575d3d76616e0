/** The saves of Rancher's real form, read by the service. */
import { expect, it } from 'vitest';
import { planGate } from '../../lib/gate/plan.ts';
import { fieldId } from '../../lib/model/fields.ts';
import { rested, STAMP_ANNOTATION } from '../../lib/model/gate.ts';
import { REFRESH_ANNOTATION } from '../../lib/model/types.ts';
import { plan } from '../../lib/plan/plan.ts';
import { loadPolicy } from '../../lib/policy/load.ts';
import { parseCluster } from '../../lib/rancher/cluster.ts';
import { withOwner } from '../../lib/sandbox/cluster-object.ts';
import { afterPut } from '../../lib/sandbox/saves.ts';
import { GATED_SAVES } from '../sandbox/form-saves.ts';

const { policy } = loadPolicy('edits: propose');
const fence = { covers: true, resting: true, checksSaves: true };

/** One look gives out the stamp, and the next finds the save. */
function read({ cluster, aws, sent }) {
  const look = (raw, now, last?) => {
    const input = {
      cluster: parseCluster(raw),
      aws,
      policy,
      now,
      rancherVersion: 'v2.13.0',
      memory: last?.plan.memory,
    };
    return planGate({ ...input, fence, gate: last?.gate.memory, may: 'rolls', sends: true }, () => plan(input));
  };
  const now = Number(cluster.metadata.annotations[REFRESH_ANNOTATION]) * 1000 + 1000;
  const opened = structuredClone(cluster);
  opened.spec.eksConfig = opened.status.appliedSpec.eksConfig = rested(cluster.spec.eksConfig);
  const first = look(opened, now);
  opened.metadata.annotations[STAMP_ANNOTATION] = String(first.gate.memory!.forms!.stamp);
  const saved = { ...opened, spec: { ...opened.spec, eksConfig: afterPut(opened.spec.eksConfig, sent) } };
  return look(withOwner(opened, saved, 'rancher', now + 5000), now + 10_000, first);
}

const named = (id: string) => GATED_SAVES.filter((one) => one.id === id);

// Two edits end at once: to the version that the group has, and of a disk that EKS cannot change.
it.each(GATED_SAVES.filter(({ id }) => !/tick-upgrade|disk-size/.test(id)))(
  'finds in $name what was typed, and no more',
  (save) => {
    expect(read(save).gate.memory!.edits.map(fieldId).sort()).toEqual([...save.edits].sort());
  },
);

it.each(named('empty-value-gated-add-group-tag'))('keeps the tag with no value that $name drops', (save) => {
  expect(read(save).gate.calls).toMatchObject([{ op: 'TagResource', input: { tags: { owner: 'ops' } } }]);
});

it.each(named('plain-gated-disk-size'))('gives the true reason for not applying $name', (save) => {
  expect(read(save).plan.journal.raised).toMatchObject([
    { field: 'nodeGroups.diskSize', action: 'drop', reason: expect.stringContaining('replace the group in AWS') },
  ]);
});

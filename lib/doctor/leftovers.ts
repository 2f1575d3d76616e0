/** What removing the service would leave behind in one cluster. Pure. */
import { FIELD_NAMES, FIELDS, fieldId, propertyOf } from '../model/fields.ts';
import type { Edit } from '../model/gate.ts';
import { showValue } from '../model/harm.ts';
import { lastSpecOf } from '../model/timeline.ts';
import type { RancherCluster } from '../model/types.ts';
import type { ClusterRecord } from '../store/records.ts';

/** A desired size is blanked without a note, as Rancher's refresher fills it in again. */
export function blanksOf({ config }: RancherCluster, record: ClusterRecord | undefined): string[] {
  const noted = Object.values(record?.memory?.fields ?? {}).flatMap(({ ref, timeline }) =>
    timeline && lastSpecOf(timeline).held !== undefined ? fieldId(ref) : [],
  );
  const empty = (config.nodeGroups ?? []).flatMap((group) =>
    FIELD_NAMES.filter((field) => FIELDS[field].blank && (group as Record<string, unknown>)[propertyOf(field)] == null)
      .map((field) => ({ field, nodeGroup: group.nodegroupName }))
      .filter((ref) => ref.field === 'nodeGroups.desiredSize' || noted.includes(fieldId(ref))),
  );
  return empty.map(fieldId);
}

function editText(edit: Edit): string {
  const fate = edit.held ? 'is proposed to become' : edit.origin === 'put-back' ? 'is to go back to' : 'is to become';
  return `${fieldId(edit)} ${fate} ${showValue(edit, edit.value)}`;
}

/** Values that only our store has. */
export function pendingOf(record: ClusterRecord | undefined): string[] {
  const questions = Object.values(record?.memory?.fields ?? {}).flatMap(({ ref, open }) => {
    if (!open) return [];
    const value = showValue(ref, open.value);
    return open.is === 'disputed'
      ? `${fieldId(ref)} waits for a choice between what runs in AWS and ${value}`
      : `${fieldId(ref)} is to go back to ${value}`;
  });
  // What EKS has accepted goes on without us.
  const edits = record?.gate?.edits.filter(({ sent }) => sent?.answer?.is !== 'accepted') ?? [];
  return [...questions, ...edits.map(editText)];
}

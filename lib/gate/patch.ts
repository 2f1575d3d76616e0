/** The gate's patch of a Cluster: its settings, and the annotations that manifests/gate.yaml reads. */
import { GATE_ANNOTATIONS, type GateAnnotations } from '../model/gate.ts';
import type { PatchOperation, RancherCluster } from '../model/types.ts';
import { pointer } from '../plan/write/patch.ts';

const ANNOTATIONS = '/metadata/annotations';

export function removal(annotation: string): PatchOperation {
  return { op: 'remove', path: pointer(ANNOTATIONS, annotation) };
}

/** Any annotation of the gate that is not wanted is removed. */
export function annotationOperations({ annotations }: RancherCluster, wanted: GateAnnotations): PatchOperation[] {
  const operations = GATE_ANNOTATIONS.filter((key) => annotations?.[key] !== wanted[key]).map((key): PatchOperation =>
    wanted[key] === undefined ? removal(key) : { op: 'add', path: pointer(ANNOTATIONS, key), value: wanted[key] },
  );
  return annotations || operations.length === 0
    ? operations
    : [{ op: 'add', path: ANNOTATIONS, value: {} }, ...operations];
}

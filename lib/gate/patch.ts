/** The annotations that manifests/gate.yaml reads on a gated Cluster. */
import { GATE_ANNOTATIONS, type GateAnnotations } from '../model/gate.ts';
import type { PatchOperation, RancherCluster } from '../model/types.ts';
import { annotationPatch } from '../plan/write/patch.ts';

/** Any annotation of the gate that is not wanted is removed. */
export function annotationOperations({ annotations }: RancherCluster, wanted: GateAnnotations): PatchOperation[] {
  return GATE_ANNOTATIONS.flatMap((key) => annotationPatch(key, annotations?.[key], wanted[key]));
}

import { readFileSync } from 'node:fs';
import { parseAllDocuments } from 'yaml';

export const MANAGEMENT = '/apis/management.cattle.io/v3';
export const GLOBAL_NAMESPACE = 'cattle-global-data';
const RBAC = 'rbac.authorization.k8s.io';

export function shippedManifest(name: string): any[] {
  const text = readFileSync(new URL(`../../../manifests/${name}`, import.meta.url), 'utf8');
  return parseAllDocuments(text).map((document) => document.toJS());
}

/** Where an object of any kind that the tests use is stored. */
export function pathOf({ apiVersion, kind, metadata }: any) {
  const root = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
  const namespace = metadata.namespace ? `/namespaces/${metadata.namespace}` : '';
  return `${root}${namespace}/${kind.toLowerCase().replace(/y$/, 'ie')}s/${metadata.name}`;
}

/** One of Rancher's types, which have no schema. The first version is the stored one. */
export function customResource(kind: string, versions = ['v3'], subresources = {}) {
  const plural = `${kind.toLowerCase()}s`;
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.management.cattle.io` },
    spec: {
      group: 'management.cattle.io',
      scope: 'Cluster',
      names: { kind, plural },
      versions: versions.map((name, index) => ({
        name,
        served: true,
        storage: index === 0,
        subresources,
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      })),
    },
  };
}

/** The operator's type. Unlike Rancher's own it has a schema, in which a setting may be null, and a status subresource. */
export function eksConfigResource() {
  const nullable = (type: string, rest = {}) => ({ type, nullable: true, ...rest });
  const open = nullable('object', { 'x-kubernetes-preserve-unknown-fields': true });
  const [text, flag] = [nullable('string'), nullable('boolean')];
  const texts = nullable('array', { items: text });
  const properties = {
    amazonCredentialSecret: text,
    displayName: text,
    region: text,
    imported: { type: 'boolean' },
    kubernetesVersion: text,
    tags: nullable('object', { additionalProperties: text }),
    loggingTypes: texts,
    publicAccess: flag,
    privateAccess: flag,
    publicAccessSources: texts,
    ebsCSIDriver: flag,
    nodeGroups: nullable('array', { items: open }),
    ipFamily: text,
    kmsKey: text,
    secretsEncryption: flag,
    securityGroups: texts,
    serviceRole: text,
    subnets: texts,
  };
  const openAPIV3Schema = { type: 'object', properties: { spec: { type: 'object', properties }, status: open } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: 'eksclusterconfigs.eks.cattle.io' },
    spec: {
      group: 'eks.cattle.io',
      scope: 'Namespaced',
      names: { kind: 'EKSClusterConfig', plural: 'eksclusterconfigs' },
      versions: [
        { name: 'v1', served: true, storage: true, subresources: { status: {} }, schema: { openAPIV3Schema } },
      ],
    },
  };
}

/** The EKSClusterConfig that Rancher makes of a Cluster. */
export function eksConfigOf({ metadata, spec }: any) {
  return {
    apiVersion: 'eks.cattle.io/v1',
    kind: 'EKSClusterConfig',
    metadata: { name: metadata.name, namespace: GLOBAL_NAMESPACE },
    spec: spec.eksConfig,
  };
}

/** What Rancher makes of a GlobalRole and its binding in the management cluster. */
export function grant(name: string, rules: unknown[], subject: { kind: 'User' | 'Group'; name: string }) {
  return [
    { apiVersion: `${RBAC}/v1`, kind: 'ClusterRole', metadata: { name }, rules },
    {
      apiVersion: `${RBAC}/v1`,
      kind: 'ClusterRoleBinding',
      metadata: { name },
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name },
      subjects: [{ apiGroup: RBAC, ...subject }],
    },
  ];
}

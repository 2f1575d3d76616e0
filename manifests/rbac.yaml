# For access straight to the API server of Rancher's management cluster: with an IAM role whose EKS access entry names
# the Kubernetes group "drift-sync", or with the ServiceAccount in service-account.yaml.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: drift-sync
rules:
  - apiGroups: [management.cattle.io]
    resources: [clusters]
    verbs: [get, list, watch, patch]
  # Rancher's version decides how its operator behaves.
  - apiGroups: [management.cattle.io]
    resources: [settings]
    resourceNames: [server-version]
    verbs: [get]
  # To see whether the operator rests, to probe the gate with dry runs, and to opt a cluster out of it.
  - apiGroups: [eks.cattle.io]
    resources: [eksclusterconfigs]
    verbs: [get, patch]
  # Shows whether the gate's admission policies are installed, and when they change.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    resourceNames: [drift-sync-gate, drift-sync-gate-saves]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: drift-sync
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: drift-sync
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: drift-sync

# For access with a Rancher API token. Apply this to Rancher's management cluster ("local"), give a user this role
# and "User-Base", and create an API key with no scope as that user.
# If Rancher disables or deletes inactive users, `drift-sync doctor` prints the command that exempts this one.
apiVersion: management.cattle.io/v3
kind: GlobalRole
metadata:
  name: drift-sync
displayName: EKS drift sync
description: Reads and patches clusters for drift-sync.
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
  # To announce that a token that starts with "ext/" will expire. Rancher shows users only their own tokens.
  - apiGroups: [ext.cattle.io]
    resources: [tokens]
    verbs: [get]

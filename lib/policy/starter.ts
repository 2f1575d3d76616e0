/** The policy of a stack in which none has been stored. `policy get` prints it, as a file to start from. */
export const STARTER_POLICY = `# The policy of rancher-eks-drift-sync. Give your own to the deploy as "policy",
# or store it with "drift-sync policy push".
version: 1

# Which side wins when AWS and Rancher differ:
#   both     changes in AWS are kept, and edits in Rancher are applied
#            (behind the gate, only with applyEdits)
#   aws      changes in AWS are kept; the gate refuses edits in Rancher,
#            and outside the gate they are usually applied, with an alert
#   rancher  changes in AWS are announced, then undone after "grace" (15m);
#            no timer deletes or recreates a node group, or lowers Kubernetes
#   none     outside the gate, alerts only; the gate still keeps changes in AWS
#            and refuses edits
source: both

# What someone reads in Rancher when the gate refuses their edit:
# refusal: Change this in https://git.example.com/platform/eks

# A later rule overrides an earlier one, setting by setting.
rules:
  # Autoscalers move this all day: send no alert for each step.
  - fields: [nodeGroups.desiredSize]
    alert: false

  # - clusters: { name: "prod-*", region: eu-west-1 }
  #   nodeGroups: ["gpu-*"]
  #   fields: [nodeGroups.launchTemplate, nodeGroups.tags.cost-*]
  #   source: aws
`;

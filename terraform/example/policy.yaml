# Terraform owns the clusters: changes in AWS are kept, and edits in Rancher are refused.
source: aws
refusal: Change this in https://git.example.com/platform/eks
rules:
  - fields: [nodeGroups.desiredSize]
    alert: false

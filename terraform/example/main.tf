# A whole installation: the service, one member account, and the manifests on Rancher's own cluster.
# In your own repository, point each source at a pinned archive, as docs/terraform-modules.md shows.
# In a clone, run "npm ci" first, and again after each pull: it builds the modules.

terraform {
  required_providers {
    aws        = { source = "hashicorp/aws", version = ">= 6.0" }
    kubernetes = { source = "hashicorp/kubernetes", version = ">= 3.0" }
  }
}

variable "email" {
  type = string
}

variable "member_account" {
  type = string
}

variable "kubeconfig" {
  description = "The path of a kubeconfig for Rancher's own cluster, \"local\"."
  type        = string
}

provider "aws" {}

provider "aws" {
  alias = "member"

  assume_role {
    role_arn = "arn:aws:iam::${var.member_account}:role/OrganizationAccountAccessRole"
  }
}

provider "kubernetes" {
  config_path = var.kubeconfig
}

# It has no value here, so the token stays out of Terraform's state.
resource "aws_secretsmanager_secret" "rancher" {
  name_prefix = "drift-sync/rancher-"
}

module "hub" {
  source = "../hub"

  policy             = file("${path.module}/policy.yaml")
  rancher_secret_arn = aws_secretsmanager_secret.rancher.arn
  emails             = [{ address = var.email }]
  member_accounts    = [var.member_account]
  apply_edits        = false
}

module "member" {
  source    = "../member"
  providers = { aws = aws.member }

  hub = module.hub.hub
}

resource "kubernetes_manifest" "rancher" {
  for_each = merge(module.hub.manifests.gate, module.hub.manifests.global_role)
  manifest = each.value

  lifecycle {
    # If the gate goes while a save waits, Rancher may carry out all of it. See "Leave the gate" in docs/gate.md.
    prevent_destroy = true
  }
}

output "next" {
  description = "Confirm the e-mail from SNS, save Rancher's URL and API key as rancher.json, and run these."
  value = [
    "aws secretsmanager put-secret-value --secret-id ${aws_secretsmanager_secret.rancher.arn} --secret-string file://rancher.json",
    module.hub.doctor,
  ]
}

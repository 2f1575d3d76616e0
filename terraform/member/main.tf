# Connects the provider's account and region to a hub. The build derives the template from the CDK construct, and
# CloudFormation checks the values against it.

terraform {
  required_version = ">= 1.9"

  required_providers {
    aws = { source = "hashicorp/aws", version = ">= 6.0" }
  }
}

variable "hub" {
  description = "The output hub of the module hub."
  type        = object({ name = string, account = string, region = string })
  nullable    = false
}

variable "role_region" {
  description = "Where this account has the module in several regions, the one that creates its IAM roles. By default, the provider's."
  type        = string
  default     = null
}

variable "operators" {
  description = "ARNs of the hub account's users and roles that may assume the read-only role. * matches any text."
  type        = list(string)
  default     = []
  nullable    = false
}

variable "apply_edits" {
  description = "true lets the hub update and tag EKS clusters here. \"rolls\" also lets it replace their nodes."
  type        = string
  default     = false
  nullable    = false

  validation {
    condition     = contains(["false", "true", "rolls"], var.apply_edits)
    error_message = "Give false, true or \"rolls\"."
  }
}

data "aws_region" "this" {}

resource "aws_cloudformation_stack" "this" {
  name          = "${var.hub.name}-member"
  template_body = file("${path.module}/generated/template.json")
  capabilities  = ["CAPABILITY_NAMED_IAM"]
  parameters = {
    Name       = var.hub.name
    HubAccount = var.hub.account
    HubRegion  = var.hub.region
    RoleRegion = coalesce(var.role_region, data.aws_region.this.region)
    Operators  = join(",", var.operators)
    ApplyEdits = var.apply_edits
  }
}

# The targets' variables have the type "any", as Terraform would drop a mistyped key of an object in silence.

variable "name" {
  description = "Names the resources, such as the table and the parameter /NAME/policy. A new name starts a new policy and history."
  type        = string
  default     = "drift-sync"
  nullable    = false

  validation {
    condition     = can(regex("^[a-z][a-z0-9-]{0,31}$", var.name)) && !can(regex("^(aws|ssm)", var.name))
    error_message = "Give up to 32 lower-case letters, digits and hyphens. Start with a letter, but not with aws or ssm."
  }
}

variable "stack_name" {
  description = "The CloudFormation stack that holds the service. The command drift-sync finds it by this name."
  type        = string
  default     = "DriftSync"
  nullable    = false

  validation {
    condition     = can(regex("^[A-Za-z][A-Za-z0-9-]{0,127}$", var.stack_name))
    error_message = "Give up to 128 letters, digits and hyphens. Start with a letter."
  }
}

variable "policy" {
  description = "The policy's text, such as file(\"policy.yaml\"). `drift-sync policy push` is then refused. Without it, the stored policy stays."
  type        = string
  default     = null

  validation {
    condition     = var.policy == null || can(keys(yamldecode(var.policy))[0])
    error_message = "Give the policy's text, not its path: one YAML or JSON document with settings, and no --- after it."
  }
  validation {
    condition     = var.policy == null ? true : length(replace(base64encode(var.policy), "=", "")) * 3 < 8193 * 4
    error_message = "An SSM parameter holds 8192 bytes. Remove comments, and merge rules."
  }
  validation {
    condition     = !can(regex("(?s)\\{\\{.*\\}\\}", var.policy))
    error_message = "SSM refuses \"{{...}}\", even in a comment. Put a space between the braces."
  }
}

variable "rancher_secret_arn" {
  description = "The secret that holds {\"url\": \"...\", \"token\": \"...\"}, and \"ca\" for a private CA."
  type        = string
  nullable    = false
}

variable "rancher_principals" {
  description = "ARNs of the IAM users and roles behind Rancher's cloud credentials, to recognise its calls."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for arn in var.rancher_principals : can(regex("^arn:[a-z-]+:iam::\\d{12}:(user|role)/[\\w+=,.@/-]+$", arn))])
    error_message = "Give the ARNs of IAM users or roles."
  }
  validation {
    condition     = length(jsonencode(jsonencode(var.rancher_principals))) <= 1500
    error_message = "These may take 1500 bytes of a function's environment."
  }
}

variable "apply_edits" {
  description = "false refuses edits in Rancher. true applies them to EKS. \"rolls\" also applies those that replace nodes."
  type        = string
  default     = false
  nullable    = false

  validation {
    condition     = contains(["false", "true", "rolls"], var.apply_edits)
    error_message = "Give false, true or \"rolls\"."
  }
}

variable "vpc" {
  description = "For the functions that call a private Rancher. The subnets must also reach AWS's APIs."
  type        = object({ subnet_ids = list(string), security_group_ids = list(string) })
  default     = null

  validation {
    condition = var.vpc == null ? true : (
      length(var.vpc.subnet_ids) >= 1 && length(var.vpc.subnet_ids) <= 16 &&
      length(var.vpc.security_group_ids) >= 1 && length(var.vpc.security_group_ids) <= 5 &&
      alltrue([for id in var.vpc.subnet_ids : can(regex("^subnet-[0-9a-f]+$", id))]) &&
      alltrue([for id in var.vpc.security_group_ids : can(regex("^sg-[0-9a-f]+$", id))])
    )
    error_message = "Give the ids of 1 to 16 subnets, and of 1 to 5 security groups."
  }
}

variable "member_accounts" {
  description = "Other accounts with EKS clusters. Each needs the module member."
  type        = set(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for id in var.member_accounts : can(regex("^\\d{12}$", id))])
    error_message = "An account id has 12 digits. Put it in quotes, to keep a leading zero."
  }
  validation {
    condition     = length(var.member_accounts) <= 240 || var.organization_id != null
    error_message = "The event bus's policy holds 240 accounts. For more, give organization_id."
  }
}

variable "organization_id" {
  description = "The organization of member_accounts. IAM then trusts it in place of the list."
  type        = string
  default     = null

  validation {
    condition     = var.organization_id == null || can(regex("^o-[a-z0-9]{10,32}$", var.organization_id))
    error_message = "Give the id of an organization, such as o-a1b2c3d4e5."
  }
}

variable "emails" {
  description = "Addresses that get alerts and alarms: { address, min_harm, clusters }. Each must confirm its subscription."
  type        = any
  default     = []
  nullable    = false

  validation {
    condition     = try(alltrue([for email in var.emails : can(regex("^[\\w.!#$%&'*+/=?^`{|}~-]+@[\\w-]+(\\.[\\w-]+)+$", email.address))]), false)
    error_message = "Give a list such as [{ address = \"ops@example.com\" }]."
  }
  validation {
    condition     = try(length(distinct([for email in var.emails : email.address])) == length(var.emails), true)
    error_message = "An address is listed twice."
  }
  validation {
    condition     = try(alltrue([for email in var.emails : length(setsubtract(keys(email), ["address", "min_harm", "clusters"])) == 0]), true)
    error_message = "An entry takes only address, min_harm and clusters."
  }
}

variable "pagerduty" {
  description = "PagerDuty services by name: { secret_arn, endpoint, min_harm, clusters }. The secret holds an Events API v2 integration key."
  type        = any
  default     = {}
  nullable    = false

  validation {
    condition     = try(alltrue([for name in keys(var.pagerduty) : can(regex(local.target_name, name)) && can(var.pagerduty[name].secret_arn)]), false)
    error_message = "Give a map such as { on-call = { secret_arn = ... } }. A name has up to 30 lower-case letters, digits and hyphens."
  }
  validation {
    condition     = try(alltrue([for target in var.pagerduty : length(setsubtract(keys(target), ["secret_arn", "endpoint", "min_harm", "clusters"])) == 0]), true)
    error_message = "An entry takes only secret_arn, endpoint, min_harm and clusters."
  }
  validation {
    condition     = try(alltrue([for target in var.pagerduty : can(regex("^(us|eu|https://[^@\\s]+/v2/enqueue)$", try(coalesce(target.endpoint), "us")))]), true)
    error_message = "endpoint is \"us\", \"eu\", or an https:// URL that ends in /v2/enqueue."
  }
}

variable "slack" {
  description = "Slack channels by name: { secret_arn, min_harm, clusters }. The secret holds an incoming webhook's URL."
  type        = any
  default     = {}
  nullable    = false

  validation {
    condition     = try(alltrue([for name in keys(var.slack) : can(regex(local.target_name, name)) && can(var.slack[name].secret_arn)]), false)
    error_message = "Give a map such as { ops = { secret_arn = ... } }. A name has up to 30 lower-case letters, digits and hyphens."
  }
  validation {
    condition     = try(alltrue([for target in var.slack : length(setsubtract(keys(target), ["secret_arn", "min_harm", "clusters"])) == 0]), true)
    error_message = "An entry takes only secret_arn, min_harm and clusters."
  }
}

variable "no_alert_targets" {
  description = "Allows a deployment with no emails, pagerduty or slack. Subscribe to the output topic_arn yourself."
  type        = bool
  default     = false
  nullable    = false
}

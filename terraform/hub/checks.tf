# What no single variable can check. The construct checks the same at synth.

locals {
  secret_arn  = "^arn:[a-z-]+:secretsmanager:[\\w-]+:\\d{12}:secret:[\\w/+=.@-]+-\\w{6}$"
  target_name = "^[a-z0-9][a-z0-9-]{0,29}$"
}

locals {
  selector_forms = {
    name    = "^[\\w.*-]+$"
    id      = "^[\\w.*-]+$"
    region  = "^([a-z]+(-[a-z]+)+-\\d+|[a-z\\d*-]*\\*[a-z\\d*-]*)$"
    account = "^(\\d{12}|[\\d*]*\\*[\\d*]*)$"
  }
  selectors = flatten([for it in local.targets : [
    [for key, patterns in try(it.clusters, {}) : { id = it.id, patterns = patterns, form = try(local.selector_forms[key], null) } if key != "labels"],
    [for label, patterns in try(it.clusters.labels, {}) : { id = it.id, patterns = patterns, form = can(regex("^[\\w./*-]+$", label)) ? "^[\\w.*-]*$" : null }],
  ]])
  wrong_selectors = distinct([
    for it in local.selectors : it.id
    if length(it.patterns) == 0 || !alltrue([for one in it.patterns : can(regex(it.form, one)) && startswith(jsonencode(one), "\"")])
  ])
  # Terraform quotes the values in a failed condition. One of these may be the secret itself, so it sees only the verdict.
  wrong_secrets = [
    for id, arn in merge({ rancher_secret_arn = var.rancher_secret_arn }, { for it in local.given_targets : it.id => it.secret_arn if it.kind != "email" }) :
    id if !can(regex(local.secret_arn, arn))
  ]
  wrong_harms = [for it in local.targets : it.id if !contains(["info", "warning", "critical"], it.minHarm)]
}

resource "terraform_data" "checks" {
  lifecycle {
    precondition {
      condition     = length(local.wrong_secrets) == 0
      error_message = "Give the full ARN of a secret in Secrets Manager, not its name or value. See ${join(", ", local.wrong_secrets)}."
    }
    precondition {
      condition     = var.no_alert_targets || length(var.emails) + length(local.targets) > 0
      error_message = "Alerts would reach nobody. Give emails, pagerduty or slack. If you subscribe to the topic yourself, set no_alert_targets."
    }
    precondition {
      condition     = length(local.wrong_harms) == 0
      error_message = "min_harm is info, warning or critical. See ${join(", ", local.wrong_harms)}."
    }
    precondition {
      condition     = length(local.wrong_selectors) == 0
      error_message = "clusters selects by name, id, region, account or labels. Each takes a string or a list of them, and the only wildcard is *. See ${join(", ", local.wrong_selectors)}."
    }
    precondition {
      condition     = length(local.targets) <= local.sizes.most_targets && length(jsondecode(local.template).Resources) <= 500
      error_message = "A stack holds ${local.sizes.most_targets} targets and 500 resources. An address with min_harm or clusters takes three resources."
    }
    precondition {
      condition     = alltrue([for value in local.groups.targets : length(value) <= 8192])
      error_message = "${local.sizes.targets_in_a_group} targets share an SSM parameter of 8192 bytes. Select clusters by a label or with *."
    }
    precondition {
      condition     = alltrue([for group in local.secret_groups : length(join("", group)) <= 4500])
      error_message = "The secrets of ${local.sizes.targets_in_a_group} targets share an IAM policy of 6144 characters. Give them shorter names."
    }
  }
}

# Fills in the template that fits the variables. The build derives the templates from the CDK construct.

locals {
  sizes = jsondecode(file("${path.module}/generated/sizes.json"))

  accounts = [for id in var.member_accounts : id if id != local.account]

  emails = [for email in var.emails : merge(email, {
    digest = substr(sha256(email.address), 0, 8)
    id     = "email-${substr(sha256(email.address), 0, 8)}"
    routed = try(email.min_harm, null) != null || try(email.clusters, null) != null
  })]

  given_targets = concat(
    [for name, it in var.pagerduty : merge(it, { kind = "pagerduty", id = "pagerduty-${name}" })],
    [for name, it in var.slack : merge(it, { kind = "slack", id = "slack-${name}" })],
    [for it in local.emails : merge(it, { kind = "email" }) if it.routed],
  )
  targets = [for it in local.given_targets : { for key, value in {
    kind     = it.kind
    id       = it.id
    secret   = try(it.secret_arn, null)
    endpoint = try(it.endpoint, null)
    minHarm  = try(coalesce(it.min_harm), it.kind == "pagerduty" ? "critical" : "info")
    clusters = try(it.clusters, null) == null ? null : try(merge(
      { for key, patterns in it.clusters : key => flatten([patterns]) if key != "labels" },
      { for key, labels in it.clusters : key => { for label, values in labels : label => [for one in flatten([values]) : tostring(one)] } if key == "labels" },
    ), { unreadable = [] })
  } : key => value if value != null }]

  groups = {
    accounts = [for group in chunklist(local.accounts, local.sizes.accounts_in_a_group) : jsonencode(group)]
    targets = [
      for group in chunklist([for it in local.targets : jsonencode(it)], local.sizes.targets_in_a_group) : "[${join(",", group)}]"
    ]
  }
  secret_groups = chunklist([for it in local.given_targets : it.secret_arn if it.kind != "email"], local.sizes.targets_in_a_group)

  variant = join("-", [
    var.apply_edits,
    length(local.accounts) == 0 ? "alone" : var.organization_id == null ? "accounts" : "organization",
    var.vpc == null ? "public" : "vpc",
    length(local.targets) == 0 ? "direct" : "routed",
    var.policy == null ? "pushed" : "deployed",
  ])

  template = templatefile("${path.module}/generated/templates/${local.variant}.tftpl", {
    name               = var.name
    stack_name         = var.stack_name
    bucket             = local.bucket
    policy             = var.policy == null ? null : replace(trimprefix(var.policy, "\uFEFF"), "\r\n", "\n")
    rancher_secret_arn = var.rancher_secret_arn
    rancher_principals = distinct(var.rancher_principals)
    organization_id    = var.organization_id
    accounts           = local.accounts
    vpc                = var.vpc
    direct_emails      = [for it in local.emails : it if !it.routed]
    routed_emails      = [for it in local.emails : it if it.routed]
    secret_groups      = local.secret_groups
    parameters = { for list, groups in local.groups : list => [
      for index, value in groups : { value = value, name = "/${var.name}/deployed/${list}-${index}-${substr(sha256(value), 0, 16)}" }
    ] }
  })
}

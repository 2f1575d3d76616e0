terraform {
  required_version = ">= 1.9"

  required_providers {
    aws = { source = "hashicorp/aws", version = ">= 6.0" }
  }
}

data "aws_caller_identity" "this" {}
data "aws_region" "this" {}
data "aws_dynamodb_tables" "this" {}

locals {
  account = data.aws_caller_identity.this.account_id
  bucket  = aws_s3_bucket.this.id
}

# It holds only the functions' code and the template.
resource "aws_s3_bucket" "this" {
  bucket_prefix = "${var.name}-"
  force_destroy = true
}

resource "aws_s3_object" "bundle" {
  for_each = fileset("${path.module}/generated/bundles", "*.zip")
  bucket   = aws_s3_bucket.this.id
  key      = each.key
  source   = "${path.module}/generated/bundles/${each.key}"

  # An object takes only 10 tags.
  override_provider {
    default_tags {
      tags = {}
    }
  }

  lifecycle {
    # A stack that rolls back needs the old code.
    create_before_destroy = true
  }
}

resource "aws_s3_object" "template" {
  bucket  = aws_s3_bucket.this.id
  key     = "${sha256(local.template)}.json"
  content = local.template

  depends_on = [terraform_data.checks]

  override_provider {
    default_tags {
      tags = {}
    }
  }

  lifecycle {
    create_before_destroy = true
  }
}

# A destroy keeps the table, and a later apply takes it back.
resource "aws_cloudformation_stack" "table" {
  name          = "${var.name}-state"
  template_body = templatefile("${path.module}/generated/templates/table.tftpl", { name = var.name })
  parameters    = { Exists = contains(coalesce(data.aws_dynamodb_tables.this.names, []), "${var.name}-state") }

  lifecycle {
    ignore_changes = [parameters]
  }
}

resource "aws_cloudformation_stack" "service" {
  name         = var.stack_name
  template_url = "https://${aws_s3_bucket.this.bucket_regional_domain_name}/${aws_s3_object.template.key}"
  capabilities = ["CAPABILITY_NAMED_IAM"]
  depends_on   = [aws_s3_object.bundle, aws_cloudformation_stack.table]

  # The provider reads parameters back, but not template_url. So only this makes it try again after a rollback.
  parameters = { TemplateDigest = sha256(local.template) }

  # Lambda can take 45 minutes to free a VPC's network interfaces.
  timeouts {
    update = "60m"
    delete = "60m"
  }
}

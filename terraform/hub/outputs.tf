output "topic_arn" {
  description = "Alerts and alarms are published here."
  value       = aws_cloudformation_stack.service.outputs.TopicArn
}

output "viewer_policy_arn" {
  description = "Attach it to people who may only read."
  value       = aws_cloudformation_stack.service.outputs.ViewerPolicy
}

output "operator_policy_arn" {
  description = "Attach it to those on call."
  value       = aws_cloudformation_stack.service.outputs.OperatorPolicy
}

output "policy_push_policy_arn" {
  description = "Attach it to the pipeline that pushes the policy."
  value       = aws_cloudformation_stack.service.outputs.PolicyPushPolicy
}

output "doctor" {
  description = "The command that checks the deployment."
  value       = aws_cloudformation_stack.service.outputs.Doctor
}

output "hub" {
  description = "Give it to the module member."
  value       = { name = var.name, account = local.account, region = data.aws_region.this.region }
}

output "manifests" {
  description = "The objects for Rancher's own cluster, by file: gate, global_role, rbac and service_account."
  value       = jsondecode(file("${path.module}/generated/manifests.json"))
}

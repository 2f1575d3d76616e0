/** The least that a function which calls EKS and Kubernetes must load. */
export { DescribeClusterCommand, EKSClient } from '@aws-sdk/client-eks';
export { KubeConfig } from '@kubernetes/client-node';

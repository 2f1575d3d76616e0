/** The options that say which store, Rancher and policy a command works on. */
export interface TargetOptions {
  stack?: string;
  region?: string;
  state?: string;
  policy?: string;
  kubeconfig?: string;
  context?: string;
  rancherUrl?: string;
  rancherToken?: string;
  rancherCa?: string;
  rancherVersion?: string;
  iamGuard?: boolean;
}

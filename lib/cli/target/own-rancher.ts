import { UsageError } from '../../errors.ts';
import { decodeText } from '../../input/decode.ts';
import { readInputFile } from '../../input/read-file.ts';
import { tokenAccess } from '../../rancher/access.ts';
import { rancherClient, type RancherClient } from '../../rancher/client.ts';
import { kubeconfigAccess } from '../../rancher/kubeconfig.ts';
import type { TargetOptions } from './options.ts';

/** Rancher, reached with the user's own kubeconfig or token. */
export async function ownRancher(options: TargetOptions): Promise<RancherClient> {
  const { rancherUrl: url, rancherToken: token, rancherCa, kubeconfig, context } = options;
  if (kubeconfig ?? context ?? !url) return rancherClient(kubeconfigAccess({ path: kubeconfig, context }));
  if (!url || !token) throw new UsageError('A Rancher URL needs a token. Set RANCHER_TOKEN.');
  return rancherClient(tokenAccess({ url, token, ca: rancherCa && decodeText(await readInputFile(rancherCa)) }));
}

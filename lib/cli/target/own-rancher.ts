import { X509Certificate } from 'node:crypto';
import { tokenAccess, parseCa } from '../../clients/rancher/access.ts';
import type { RancherApi } from '../../clients/rancher/api.ts';
import { rancherClient } from '../../clients/rancher/client.ts';
import { kubeconfigAccess } from '../../clients/rancher/kubeconfig.ts';
import { decodeText } from '../../core/util/decode.ts';
import { messageOf, UsageError } from '../../core/util/errors.ts';
import { readInputFile } from '../../core/util/read-file.ts';
import { plain } from '../../core/util/text.ts';
import { progress } from '../output.ts';
import { namesKubeconfig, type TargetOptions } from './flags.ts';

/** The first bytes of a certificate in DER, the format that Windows and browsers export by default. */
const DER = [0x30, 0x82];

export async function readCa(path: string): Promise<string> {
  const bytes = await readInputFile(path);
  try {
    const isDer = DER.every((byte, index) => bytes[index] === byte);
    return isDer ? new X509Certificate(bytes).toString() : parseCa(decodeText(bytes));
  } catch (cause) {
    throw new UsageError(`Cannot use ${plain(path)} as --rancher-ca. ${messageOf(cause)}`, { cause });
  }
}

/** Rancher, reached with the user's own kubeconfig or token. */
export async function ownRancher(options: TargetOptions): Promise<RancherApi> {
  const { rancherUrl: url, rancherToken: token, rancherCa, kubeconfig, context } = options;
  if (namesKubeconfig(options) || !url) {
    const terminal = process.stderr.isTTY
      ? { hasInput: process.stdin.isTTY, clearLine: () => progress('') }
      : undefined;
    return rancherClient(kubeconfigAccess({ path: kubeconfig, context, terminal }));
  }
  if (!token) throw new UsageError('A Rancher URL needs a token. Set RANCHER_TOKEN.');
  const access = tokenAccess({ url, token, ca: rancherCa && (await readCa(rancherCa)) });
  const direct = access.credential === 'service-account';
  const ifDownstream = direct ? 'Give the API server and a token of the cluster that Rancher runs on.' : undefined;
  return rancherClient({ ...access, caPlace: 'with --rancher-ca FILE', ifDownstream });
}

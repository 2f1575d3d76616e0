import { parseAllDocuments } from 'yaml';
import manifest from '../../../manifests/gate.yaml';
import { notesOnGate, withRestoreAccounts } from '../../guard/gate.ts';
import { iamGuard } from '../../guard/iam.ts';
import { printJson, printText, warn } from '../output.ts';
import { loadPolicyFile } from '../policy-file.ts';

interface GuardOptions {
  policy?: string;
  json?: boolean;
  restoreAccount?: string[];
}

export async function gate({ policy, json, restoreAccount }: GuardOptions): Promise<void> {
  const notes = notesOnGate((await loadPolicyFile(policy)).policy);
  const text = withRestoreAccounts(manifest, restoreAccount);
  if (json) printJson({ apiVersion: 'v1', kind: 'List', items: parseAllDocuments(text) });
  else printText(text);
  for (const note of notes) warn(`Note: ${note}`);
}

export async function iam({ policy }: GuardOptions): Promise<void> {
  const { document, notes } = iamGuard((await loadPolicyFile(policy)).policy);
  printJson(document);
  if (policy === undefined)
    warn('Note: with no --policy, the policy is `source: both`, under which nothing is denied.');
  for (const note of notes) warn(`Note: ${note}`);
}

import { UsageError } from '../core/util/errors.ts';

const TIER_BYTES = { Standard: 4096, Advanced: 8192 } as const;
const SHORTEN = 'remove comments, and merge rules with lists, "*" or a label or tag that their clusters share';

/** Throws unless Parameter Store would take `text` as the value of a parameter in this tier. */
export function checkFitsParameter(text: string, tier: 'Standard' | 'Advanced'): void {
  const bytes = Buffer.byteLength(text);
  if (bytes > TIER_BYTES[tier]) {
    const wayOut =
      bytes <= TIER_BYTES.Advanced
        ? `Move the parameter to the Advanced tier: push with "--tier advanced", or give the policy to the deploy, which moves it by itself. That tier holds ${TIER_BYTES.Advanced} bytes, is charged for and cannot be moved back. Or shorten the policy: ${SHORTEN}.`
        : `No tier holds more than ${TIER_BYTES.Advanced}. Shorten the policy: ${SHORTEN}.`;
    throw new UsageError(
      `The policy has ${bytes} bytes, and an SSM parameter in the ${tier} tier holds ${TIER_BYTES[tier]}. ${wayOut}`,
    );
  }
  const opening = text.indexOf('{{');
  if (opening !== -1 && text.includes('}}', opening)) {
    const line = text.slice(0, opening).split('\n').length;
    throw new UsageError(
      `Line ${line} of the policy has "{{...}}", which SSM refuses, even in a comment. Fill in the placeholder, or put a space between the braces.`,
    );
  }
}

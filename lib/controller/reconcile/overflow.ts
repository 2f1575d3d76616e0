/**
 * A record has room for only so many losses. The rest become one finding, which stays open until every value is back.
 * It keeps two short digests for each loss: of the field, and of the value that AWS should have.
 */
import { harmOfFinding, labelOf, type FindingRef } from '../../core/model/finding.ts';
import { worstOf } from '../../core/model/harm.ts';
import type { PastFinding } from '../../core/model/incident.ts';
import { partsOf } from '../../core/model/parts.ts';
import { digest, read, type Side, type Value } from '../../core/model/values.ts';
import { count } from '../../core/util/text.ts';

/** A record should fit one item of 400 KB, and holds its incidents twice while a patch is on its way. */
const MAX_CHARACTERS = 60_000;
const FIELD_DIGITS = 8;

function fieldDigest(ref: FindingRef): string {
  return digest(labelOf(ref)).slice(-FIELD_DIGITS);
}

function valueDigest(value: Value | undefined): string {
  return digest(JSON.stringify(value ?? null)).slice(-6);
}

/** The value in AWS that would end the loss. */
function wantedValue({ cause, aws, rancher }: PastFinding): Value {
  return cause === 'undone' ? aws : rancher;
}

function withOthers(finding: PastFinding, others: string[]): PastFinding {
  return { ...finding, others, reason: `The history lists ${count(others.length, 'more value')} that AWS lacks.` };
}

/** The first of `ranked` that fit into a record. */
export function thoseThatFit(ranked: PastFinding[]): Set<PastFinding> {
  let room = MAX_CHARACTERS;
  return new Set(ranked.filter((one) => !one.others && (room -= JSON.stringify(one).length) >= 0));
}

/** Folds the findings into one. They may include one that was folded before. */
export function folded([first, ...rest]: PastFinding[]): PastFinding[] {
  if (!first) return [];
  const all = [first, ...rest];
  const others = all.flatMap((one) => one.others ?? fieldDigest(one) + valueDigest(wantedValue(one)));
  const { source, rule } = first;
  const harm = worstOf(all.map(harmOfFinding));
  const about = { field: 'others', aws: null, rancher: null, source, rule, harm, risk: harm } as const;
  const loss = { cause: 'undone', action: 'report', outcome: 'lost', drift: true, reason: '' } as const;
  return [withOthers({ ...about, ...loss }, [...new Set(others)])];
}

/** Undefined once AWS has every value. */
export function stillMissing(finding: PastFinding, aws: Side): PastFinding | undefined {
  const present = new Map(partsOf(aws).map((ref) => [fieldDigest(ref), valueDigest(read(aws, ref))]));
  const left = (finding.others ?? []).filter(
    (one) => (present.get(one.slice(0, FIELD_DIGITS)) ?? valueDigest(null)) !== one.slice(FIELD_DIGITS),
  );
  return left.length > 0 ? withOthers(finding, left) : undefined;
}

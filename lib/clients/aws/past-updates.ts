/**
 * Tells a cluster's new EKS updates from its old ones, in bounded space. Pure.
 *
 * EKS lists every update that a group has ever had, as bare ids in no order. A short list is remembered id by id. A
 * long one is folded into a few checksums, each the XOR of the hashes of the ids that fall to it. When the list grows,
 * a checksum differs by the hashes of its new ids, and that names them.
 */
import { createHash } from 'node:crypto';
import type { Memory } from '../../core/model/memory.ts';
import type { UpdateChecksums } from '../../core/records/records.ts';

/** By node group, or by '' for the cluster itself. */
type UpdateLists = Map<string, string[]>;
export interface PastUpdates extends Pick<Memory['updates'], 'finished'> {
  checksums?: UpdateChecksums;
}

/** A reconcile or a command must end in time, however many old updates its cluster has. */
export const MOST_UPDATES = 60;

const LONGEST_LIST = 20;
const CHECKSUMS = 32;
/** Ids that are in no list any more, as of a deleted group, are forgotten once there are this many. */
const MOST_UNLISTED = 100;

function hashOf(id: string): { index: number; hash: bigint } {
  const bytes = createHash('sha256').update(id).digest();
  return { index: bytes.readUInt8(6) % CHECKSUMS, hash: BigInt(bytes.readUIntBE(0, 6)) };
}

function byChecksum(ids: string[]): Map<bigint, string>[] {
  const shares = Array.from({ length: CHECKSUMS }, () => new Map<bigint, string>());
  for (const id of ids) {
    const { index, hash } = hashOf(id);
    shares[index]?.set(hash, id);
  }
  return shares;
}

function xor(hashes: Iterable<bigint>, start = 0): bigint {
  return [...hashes].reduce((sum, hash) => sum ^ hash, BigInt(start));
}

/**
 * The ids that `checksums` do not cover. Where more than two are new to one checksum, or old ones have left the list,
 * all of its ids are `doubtful`.
 */
function addedTo(checksums: number[], ids: string[]): { fresh: string[]; doubtful: string[] } {
  const found = byChecksum(ids).map((share, index) => {
    const difference = xor(share.keys(), checksums[index]);
    if (difference === 0n) return { fresh: [], doubtful: [] };
    const fresh = [...share].flatMap(([hash, id]) => (hash === difference || share.has(hash ^ difference) ? id : []));
    return { fresh, doubtful: fresh.length > 0 ? [] : [...share.values()] };
  });
  return { fresh: found.flatMap(({ fresh }) => fresh), doubtful: found.flatMap(({ doubtful }) => doubtful) };
}

/**
 * Returns the ids to describe, of which some of a folded list may turn out old, and what to remember of the others.
 * Past `most` ids, whole lists are taken as old without being read: first those of what is not `busy`, and of those the
 * longest. `active` ids are always read. `isPartial`: some lists are left out, which have no checksums.
 */
export function siftUpdates(
  lists: UpdateLists,
  known: PastUpdates & { active: string[] },
  { most, busy, isPartial }: { most: number; busy: string[]; isPartial?: boolean },
): { unread: UpdateLists; past: PastUpdates } {
  const [finished, active] = [new Set(known.finished), new Set(known.active)];
  const before = new Map(Object.entries(known.checksums ?? {}));
  const candidates = [...lists].map(([owner, ids]) => {
    const unknown = ids.filter((id) => !finished.has(id) && !active.has(id));
    const checksums = before.get(owner);
    return { owner, ids, ...(checksums ? addedTo(checksums, unknown) : { fresh: unknown, doubtful: [] }) };
  });
  const rank = ({ owner }: { owner: string }): number => Number(!busy.includes(owner));
  candidates.sort((a, b) => rank(a) - rank(b) || a.fresh.length - b.fresh.length);

  const unread: UpdateLists = new Map([...lists.keys()].map((owner) => [owner, []]));
  const checksums = new Map<string, number[]>();
  let left = most;
  for (const { owner, ids, fresh, doubtful } of candidates) {
    const fits = fresh.length <= left;
    const chosen = [[...fresh, ...doubtful], fresh].find(({ length }) => length <= left) ?? [];
    left -= chosen.length;
    const read = new Set([...chosen, ...active]);
    unread.set(
      owner,
      ids.filter((id) => read.has(id)),
    );
    if (fits && ids.length <= LONGEST_LIST && !before.has(owner)) continue;
    const old = ids.filter((id) => !read.has(id));
    checksums.set(
      owner,
      byChecksum(old).map((share) => Number(xor(share.keys()))),
    );
    for (const id of old) finished.delete(id);
  }

  const listed = new Set([...lists.values()].flat());
  const unlisted = [...finished].filter((id) => !listed.has(id));
  if (!isPartial && unlisted.length > MOST_UNLISTED) for (const id of unlisted) finished.delete(id);
  const folded = checksums.size > 0 ? Object.fromEntries(checksums) : undefined;
  return { unread, past: { finished: [...finished], checksums: folded } };
}

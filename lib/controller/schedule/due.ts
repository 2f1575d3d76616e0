/** Which clusters a sweep queues. Pure. */
import { digest } from '../../core/model/values.ts';
import type { ClusterRecord, ListDigest } from '../../core/records/records.ts';
import { isWithin, LONGEST_REFRESH_GAP, type RefreshClock } from '../../plan/gate/forms.ts';
import type { ListedCluster } from './list-clusters.ts';

/** Rancher cannot undo anything in a cluster with no enforced field, so that is read this many times less often. */
const UNEXPOSED_FACTOR = 10;
/**
 * After its config has changed, a cluster is read at the full rate for this many sweeps. A form may still be open, and
 * only a recent read can show that its save overwrote a step of the autoscaler.
 */
const WATCHED_SWEEPS = 60;
/**
 * Rancher's refresher reads a gated cluster for us. While its view stays the same and nothing is open, one in so many
 * sweeps has the cluster's fence probed, and one in so many has AWS read.
 */
const STEADY_SWEEPS = { probe: 60, read: 360 };
/** For a cluster that every sweep queues: its changes need not be stored. */
const ALWAYS_DUE: ListDigest = { config: '', view: '' };

export interface Schedule {
  now: number;
  /** Counts the sweeps. */
  number: number;
  /** A cluster with an enforced field is queued by one in this many sweeps. */
  every: number;
}

/** What a cluster's record says about how soon it is due. */
export interface Standby {
  failing: boolean;
  /** Set if the cluster is gated, and nothing is open or in progress. */
  quiet?: RefreshClock;
}

export function standbyOf({ summary, gate, lastFailure, incidents, outbox, inbox }: ClusterRecord): Standby {
  const { forms, edits = [], setAside } = gate ?? {};
  const isOpen = !!(lastFailure ?? incidents ?? outbox ?? inbox ?? setAside) || edits.length > 0;
  const isQuiet = forms && summary?.gate === 'gated' && !summary.updating && !isOpen;
  return {
    failing: !!lastFailure && !lastFailure.deferred,
    quiet: isQuiet ? { refreshedAt: forms.refreshedAt, nextRefreshBy: forms.nextRefreshBy } : undefined,
  };
}

/** When the view changes, the old span stays until the next refresh, as the reconcile of that change needs it. */
function steadyAfter(last: ListDigest | undefined, cluster: ListedCluster): ListDigest['steady'] {
  const { mark, refreshedAt, formVersion } = cluster;
  const { steady } = last ?? {};
  if (!mark.refresh) return undefined;
  if (refreshedAt === undefined || last?.refresh === mark.refresh) return steady;
  const view = digest(`${mark.view} ${formVersion}`).slice(-6);
  const follows = steady && steady.until <= refreshedAt && refreshedAt <= steady.until + LONGEST_REFRESH_GAP;
  if (!follows) return { view, from: refreshedAt, until: refreshedAt };
  return steady.view === view ? { ...steady, until: refreshedAt } : steady;
}

/**
 * A cluster is due when it has changed, and otherwise in turn, so that the sweeps share the fleet evenly. `refreshed`
 * are the gated clusters that need only a check of the gate.
 */
export function dueClusters(
  clusters: ListedCluster[],
  before: Record<string, ListDigest>,
  { now, number, every }: Schedule,
  standby: Map<string, Standby>,
): { due: ListedCluster[]; changed: Set<string>; refreshed: string[]; marks: Record<string, ListDigest> } {
  const earlier = new Map(Object.entries(before));
  const marks = new Map<string, ListDigest>();
  const changed = new Set<string>();
  const refreshed: string[] = [];
  const due = clusters.filter((cluster) => {
    const { id, exposed, mark, refreshedAt } = cluster;
    const last = earlier.get(id);
    const steady = steadyAfter(last, cluster);
    if (exposed && every === 1) {
      marks.set(id, { ...ALWAYS_DUE, steady });
      return true;
    }
    const until = last && last.config !== mark.config ? number + WATCHED_SWEEPS : (last?.watchedUntil ?? 0);
    const watched = !exposed && !mark.refresh && number < until;
    marks.set(id, { ...mark, steady, watchedUntil: watched ? until : undefined });
    if (last?.config !== mark.config || last.view !== mark.view) {
      changed.add(id);
      return true;
    }
    const { failing, quiet } = standby.get(id) ?? {};
    const isCurrent = steady && steady.until === refreshedAt && now - refreshedAt <= LONGEST_REFRESH_GAP;
    const isSteady = !exposed && isCurrent && quiet && isWithin(quiet, steady);
    const isTurn = (interval: number): boolean => (number + Number.parseInt(digest(id).slice(-8), 16)) % interval === 0;
    const usual = exposed || watched || failing ? every : every * UNEXPOSED_FACTOR;
    if (isTurn(isSteady ? Math.max(usual, STEADY_SWEEPS.read) : usual)) return true;
    const isVouchedFor = isSteady && steady.until !== last.steady?.until;
    if ((last.refresh !== mark.refresh && !isVouchedFor) || (isSteady && isTurn(STEADY_SWEEPS.probe)))
      refreshed.push(id);
    return false;
  });
  return { due, changed, refreshed, marks: Object.fromEntries(marks) };
}

/** `pause`, `resume`, `mute` and `unmute`. */
import { editFleet } from '../controller/fleet/edit-fleet.ts';
import {
  beginPauseOrMute,
  endCommand,
  endPausesOrMutes,
  type FleetDraft,
  type PauseScope,
} from '../controller/fleet/pauses.ts';
import { clusterOf } from '../controller/reconcile/next-record.ts';
import type { Ports } from '../controller/reconcile/ports.ts';
import { ALL_CLUSTERS, inForceFor, type FleetRecord, type PauseOrMute } from '../core/records/records.ts';
import { messageOf, UsageError } from '../core/util/errors.ts';
import type { OperationContext } from './operations.ts';
import type { RequestOf } from './requests.ts';
import { namesOne, selectClusters, selectionWords } from './select.ts';

interface Edited {
  scope: PauseScope;
  /** Why the alert could not be sent at once. It stays in the record for the next sweep. */
  unsent?: string;
}

export type Started = Edited & { hold: PauseOrMute; replaced: PauseOrMute[]; toEnd: string };
export type Ended = Edited & { ended: [string, PauseOrMute][]; covering?: PauseOrMute; toEndAll: string };

async function scopeOf({ selection }: RequestOf<'endPauseOrMute'>, { store }: Ports): Promise<PauseScope> {
  return selection && selectClusters(await store.clusterNames(), selection).map(clusterOf);
}

async function edit(ports: Ports, change: (context: FleetDraft) => void): Promise<[FleetRecord, string?]> {
  const { clock, flags } = ports;
  const { fleet: edited, deliver } = await editFleet(ports, (fleet) => {
    const context = { fleet: { ...fleet }, now: clock.now(), flags };
    change(context);
    return context.fleet;
  });
  return [edited, await deliver().then(() => undefined, messageOf)];
}

export async function startPauseOrMute(
  request: RequestOf<'startPauseOrMute'>,
  { who, ports }: OperationContext,
): Promise<Started> {
  const by = await who();
  const { kind, selection, reason, duration } = request;
  const scope = await scopeOf(request, ports);
  if (scope?.length === 0) throw new UsageError('Nothing was done: every such cluster has been removed from Rancher.');
  const since = ports.clock.now();
  const hold = { by, reason, since, until: since + duration };
  const several = selection && !namesOne(selection);
  const target = several ? selectionWords(selection) : (scope?.map(({ id }) => id) ?? ['--all']);
  let replaced: PauseOrMute[] = [];
  const [, unsent] = await edit(ports, (context) => (replaced = beginPauseOrMute(context, kind, scope, hold, target)));
  return { scope, hold, replaced, toEnd: endCommand(kind, target, ports.flags), unsent };
}

export async function endPauseOrMute(
  request: RequestOf<'endPauseOrMute'>,
  { who, ports }: OperationContext,
): Promise<Ended> {
  const by = await who();
  const { kind } = request;
  const scope = await scopeOf(request, ports);
  let ended: [string, PauseOrMute][] = [];
  const [fleet, unsent] = await edit(ports, (context) => (ended = endPausesOrMutes(context, kind, scope, by)));
  const covering = inForceFor(kind === 'pause' ? fleet.pauses : fleet.mutes, ALL_CLUSTERS, ports.clock.now());
  return { scope, ended, covering, toEndAll: endCommand(kind, ['--all'], ports.flags), unsent };
}

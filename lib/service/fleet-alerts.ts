/** Edits the fleet record, and delivers the alerts that wait in it. Many may do so at once: each alert has one sender. */
import { randomUUID } from 'node:crypto';
import type { Alert } from '../alerts/alert.ts';
import type { Claim, FleetRecord } from '../store/records.ts';
import { publishAll } from '../sync/deliver.ts';
import { bounded, claim, isOthers } from '../sync/outbox.ts';
import type { Ports } from '../sync/ports.ts';

export interface FleetEdit {
  fleet: FleetRecord;
  /** Publishes the alerts that this edit has claimed, and only then forgets them. Throws if one fails. */
  deliver: () => Promise<void>;
}

type FleetPorts = Pick<Ports, 'store' | 'clock' | 'publish'>;

function setClaims(fleet: FleetRecord, claimOf: (alert: Alert) => Claim | undefined): void {
  const claims = fleet.alerts.flatMap((alert) => {
    const held = claimOf(alert);
    return held ? [[alert.id, held] as const] : [];
  });
  fleet.deliveries = claims.length > 0 ? Object.fromEntries(claims) : undefined;
}

export async function editFleet(ports: FleetPorts, change: (fleet: FleetRecord) => void): Promise<FleetEdit> {
  const { store, clock } = ports;
  const me = randomUUID();
  const edited = await store.updateFleet((fleet) => {
    change(fleet);
    const now = clock.now();
    const heldByOther = ({ id }: Alert): boolean => isOthers(fleet.deliveries?.[id], me, now);
    const free = { alerts: fleet.alerts.filter((alert) => !heldByOther(alert)), dropped: fleet.dropped };
    const { alerts, dropped } = bounded(free, () => `fleet.${++fleet.sequence}`, now);
    Object.assign(fleet, { alerts: [...fleet.alerts.filter(heldByOther), ...alerts], dropped });
    setClaims(fleet, (alert) => (heldByOther(alert) ? fleet.deliveries?.[alert.id] : claim(me, now)));
  });

  const deliver = async (): Promise<void> => {
    const mine = edited.alerts.filter(({ id }) => edited.deliveries?.[id]?.by === me);
    if (mine.length === 0) return;
    const { sent, error } = await publishAll(mine, ports);
    await store.updateFleet((fleet) => {
      fleet.alerts = fleet.alerts.filter(({ id }) => !sent.some((alert) => alert.id === id));
      setClaims(fleet, ({ id }) => (fleet.deliveries?.[id]?.by === me ? undefined : fleet.deliveries?.[id]));
    });
    if (error) throw error;
  };
  return { fleet: edited, deliver };
}

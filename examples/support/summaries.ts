// A claim in one line, for the customer's list and the staff's inbox.
import { RunNotFoundError, type Status } from "stateline/client";
import { claim, priceOf } from "./agent.js";
import type { Services } from "./services.js";

export interface Summary {
  id: string;
  user: string;
  madeAt: string;
  state: string;
  hasEnded: boolean;
  item?: string;
  /** What was refunded, or else the price. */
  cents?: number;
  needsStaff: boolean;
  isBlocked: boolean;
  unread: number;
}

export function hasEnded({ phase }: Pick<Status, "phase">): boolean {
  return phase === "completed" || phase === "failed" || phase === "cancelled";
}

/** An open claim is read from its run's history, which needs no worker. One that has ended is kept in the database. */
async function summaryOf({ client, shops }: Services, id: string): Promise<Summary | undefined> {
  const row = shops
    .prepare<[string], { user: string; madeAt: string; ending: string | null }>("SELECT * FROM claims WHERE id = ?")
    .get(id);
  if (!row) return undefined;
  if (row.ending) return JSON.parse(row.ending);

  const status = await client.get(claim, id).status({ recorded: true });
  const { state, data, approvals, blocked } = status;
  // A run also has an approval open when it asks the customer to confirm.
  const asked = approvals.find(({ askUser }) => !askUser);
  const summary = {
    ...{ id, user: row.user, madeAt: row.madeAt, state, hasEnded: hasEnded(status), item: data.item },
    cents: data.paidCents ?? (priceOf(data) || undefined),
    needsStaff: Boolean(asked ?? blocked),
    isBlocked: Boolean(blocked),
    unread: (asked?.unread ?? (blocked?.kind === "call" ? blocked.unread : []))?.length ?? 0,
  };
  if (summary.hasEnded) shops.prepare("UPDATE claims SET ending = ? WHERE id = ?").run(JSON.stringify(summary), id);
  return summary;
}

/** It leaves out a claim whose run Temporal no longer keeps. */
export async function summariesOf(services: Services, ids: string[]): Promise<Summary[]> {
  const unlessGone = (error: unknown) => (error instanceof RunNotFoundError ? undefined : Promise.reject(error));
  const found = await Promise.all(ids.map((id) => summaryOf(services, id).catch(unlessGone)));
  return found.filter((summary) => summary !== undefined);
}

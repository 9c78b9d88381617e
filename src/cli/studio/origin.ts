// Where a fork comes from.
import type { TraceEvent } from "../../client.js";
import { ifGone } from "../../client/family.js";
import type { Link } from "../../client/link.js";
import { readEvents, readPast } from "../../client/past.js";
import { MEMO } from "../../machine/format/wire.js";

export interface Origin {
  /** The original. */
  run: string;
  /** What happened before the fork began, as far as Temporal keeps it. */
  events: TraceEvent[];
}

/** Undefined for a run that is no fork. */
export async function readOrigin(link: Link, id: string): Promise<Origin | undefined> {
  const forkOf = (await link.describe(id)).memo?.[MEMO.forkOf] as { run: string; at: number } | undefined;
  if (!forkOf) return undefined;
  const { run, at } = forkOf;
  const [past, earlier, events = []] = await Promise.all([
    readPast(link, run, at).catch(ifGone),
    readOrigin(link, run).catch(ifGone),
    readEvents(link, run).catch(ifGone),
  ]);
  return { run, events: [...(earlier?.events ?? []), ...events.filter(({ seq }) => past && seq <= past.snapshot.seq)] };
}

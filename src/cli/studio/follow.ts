// Waits for what a run does next.
import { once } from "node:events";
import type { Client, Draft, Progress, Status, TraceEvent } from "../../client.js";
import { linkOf } from "../../client/past.js";
import { readRetries, type Retry } from "../../client/retries.js";
import { hasEnded } from "../../machine/view/phase.js";
import { equal } from "../../util/json.js";
import { take } from "../connection.js";

const MAX_WAIT_MS = 20_000;

/** What the page has of a run. */
export interface Shown {
  run: string;
  after: number;
  draft: string;
  progress?: Progress[];
  /** After this long the status is read again, with or without news. */
  waitMs?: number;
}

export interface RunUpdate {
  /** Absent, as `retries` is, where only the draft or a call's progress has changed. */
  status?: Status;
  retries?: Retry[];
  events: TraceEvent[];
  draft: string;
  progress?: Progress;
}

/** Waits until the run has an event after `after`, another draft, or other progress. */
export async function follow(client: Client, shown: Shown): Promise<RunUpdate> {
  const { after, draft, progress = [], waitMs = MAX_WAIT_MS } = shown;
  const run = client.get(shown.run);
  const signal = AbortSignal.timeout(Math.min(waitMs, MAX_WAIT_MS));
  async function next(): Promise<TraceEvent | Draft | Progress | undefined> {
    for await (const item of run.stream({ after, signal, progress: true }))
      if (item.type === "draft" ? item.text !== draft : !progress.some((it) => equal(it, item))) return item;
    // The run has closed, and only its outbox can still change.
    if (!signal.aborted) await once(signal, "abort");
    return undefined;
  }
  const item = await next().catch((error: unknown) => (signal.aborted ? undefined : Promise.reject(error)));
  if (item?.type === "draft") return { events: [], draft: item.text };
  if (item?.type === "progress") return { events: [], draft, progress: item };

  const status = await run.status();
  const { items } = await take(run.events({ after, follow: false }));
  const events = items.filter(({ seq }) => seq <= status.seq);
  const busy = status.settled && !status.outbox ? [] : [run.id, ...(status.outbox?.couriers ?? [])];
  const retries = (await Promise.all(busy.map((id) => readRetries(linkOf(client), id)))).flat();
  return { status, retries, events, draft: events.length > 0 || hasEnded(status) ? "" : draft };
}

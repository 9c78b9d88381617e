// Reads a run's trace across its rollovers.
import type { TraceEvent } from "../machine/definition/types/status.js";
import type { Earlier, TracePage } from "../machine/format/wire.js";
import { RunNotFoundError } from "./errors.js";
import { readOrAsk, type Which } from "./executions.js";
import type { Link } from "./link.js";

type Page = TracePage & { conversation?: () => TraceEvent[] };

/**
 * The next events after `after`, and whether there are more. Of those that Temporal no longer keeps, only the conversation
 * is left. The events are shared with other readers.
 */
export async function readTrace(
  link: Link,
  id: string,
  after: number,
  which: Omit<Which, "runId">,
): Promise<{ events: TraceEvent[]; more: boolean }> {
  const read = (runId?: string): Promise<Page> =>
    readOrAsk<Page>(link, id, { ...which, runId }, { what: "trace", after }, ({ record, conversation }) => ({
      ...record.page(after, Infinity),
      conversation,
    }));
  const latest = await read();
  let page = latest;
  for (let earlier; (earlier = await firstKept(page.earlier, after, read));) page = earlier;
  const lost = after + 1 < page.first ? (page.conversation?.() ?? []) : [];
  const events = [...lost.filter(({ seq }) => seq > after && seq < page.first), ...page.events];
  // The oldest execution that is left may hold no event of its own.
  if (events.length === 0 && page.last > after && page !== latest) return readTrace(link, id, page.last, which);
  return { events, more: (events.at(-1)?.seq ?? Infinity) < latest.last };
}

async function firstKept(
  earlier: Earlier[],
  after: number,
  read: (runId: string) => Promise<Page>,
): Promise<Page | undefined> {
  for (const { runId } of earlier.filter(({ seq }) => seq > after)) {
    try {
      return await read(runId);
    } catch (error) {
      if (!(error instanceof RunNotFoundError)) throw error;
    }
  }
  return undefined;
}

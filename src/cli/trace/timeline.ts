// The events of a run and its descendants, with how long each thing took.
import { EventEmitter, on } from "node:events";
import { RunNotFoundError, type Client, type TraceEvent, type Usage } from "../../client.js";
import { keyOf, stillOpen, type Opened } from "../../machine/format/observation.js";
import { take } from "../connection.js";
import { visitsOf } from "./visits.js";

export type Entry = TraceEvent & {
  /** The run whose event it is, and how many parents that has below the run asked for. */
  runId: string;
  depth: number;
  /** Of the visit that it begins; or of the call, approval or child that it ends. */
  ms?: number;
  usage?: Usage;
  /** Of the call that it ends. */
  tool?: string;
};

function annotator(runId: string, depth: number): (event: TraceEvent) => Entry {
  let opened: Opened = {};
  return (event) => {
    const opening = event.type === "entered" || event.type === "ended" ? undefined : opened[keyOf(event) ?? ""];
    opened = stillOpen(opened, [event], runId);
    return {
      runId,
      depth,
      ...event,
      ...(opening && { ms: Date.parse(event.at) - Date.parse(opening.at) }),
      ...(opening && event.type === "result" && { tool: opening.name }),
    };
  };
}

/** Everything so far. A child's events come after the one that started it. `lost` hears of children that are gone. */
export async function* timelineOf(
  client: Client,
  id: string,
  lost: (child: string) => void,
  depth = 0,
): AsyncIterable<Entry> {
  const { items: events } = await take(client.get(id).events({ follow: false }));
  const visits = new Map(visitsOf(events).map(({ entry, ms, usage }) => [entry.seq, { ms, usage }]));
  for (const entry of events.map(annotator(id, depth))) {
    yield { ...entry, ...visits.get(entry.seq) };
    if (entry.type !== "child" || entry.outcome) continue;
    try {
      yield* timelineOf(client, entry.run, lost, depth + 1);
    } catch (error) {
      if (!(error instanceof RunNotFoundError)) throw error;
      lost(entry.run);
    }
  }
}

/** Everything, as it happens, until the run ends. */
export async function* liveTimelineOf(client: Client, id: string, lost: (child: string) => void): AsyncIterable<Entry> {
  const feed = new EventEmitter();
  const entries = on(feed, "entry") as AsyncIterable<[Entry | undefined]>;
  const stop = new AbortController();
  const fail = (error: unknown): void => void (stop.signal.aborted || feed.emit("error", error));

  async function watch(runId: string, depth: number): Promise<void> {
    const annotate = annotator(runId, depth);
    const children = new Map<string, { ended: boolean; done: Promise<void> }>();
    const endOf = async (child: { ended: boolean; done: Promise<void> } | undefined): Promise<void> => {
      if (child) await Object.assign(child, { ended: true }).done;
    };
    for await (const event of client.get(runId).events({ signal: stop.signal })) {
      // A child's last events go before its parent's word that it has ended.
      if (event.type === "child" && event.outcome) await endOf(children.get(event.run));
      feed.emit("entry", annotate(event));
      if (event.type !== "child" || event.outcome) continue;
      const child = { ended: false, done: Promise.resolve() };
      child.done = watchChild(event.run, depth + 1, () => child.ended).catch(fail);
      children.set(event.run, child);
    }
  }

  /** A parent notes a child just before Temporal starts it. */
  async function watchChild(child: string, depth: number, hasEnded: () => boolean): Promise<void> {
    for (;;) {
      const wasOver = hasEnded();
      try {
        return await watch(child, depth);
      } catch (error) {
        if (!(error instanceof RunNotFoundError)) throw error;
        if (wasOver) return lost(child);
        await new Promise((resolve) => setTimeout(resolve, 250));
      }
    }
  }

  watch(id, 0).then(() => feed.emit("entry"), fail);
  try {
    for await (const [entry] of entries) {
      if (!entry) return;
      yield entry;
    }
  } finally {
    stop.abort();
  }
}

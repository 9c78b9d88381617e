// Reads the traces of many runs.
import {
  RunNotFoundError,
  UnavailableError,
  type Client,
  type RunSummary,
  type Status,
  type TraceEvent,
} from "../../client.js";
import { listBegun, type Period } from "../../client/list.js";
import { ifGone } from "../../client/family.js";
import type { Link } from "../../client/link.js";
import { linkOf, readEvents } from "../../client/past.js";
import type { Outcome } from "../../machine/definition/types/contract.js";
import { MEMO } from "../../machine/format/wire.js";
import type { Diagram } from "../../present/diagram/diagram.js";
import { tracedDiagram } from "../../present/diagram/traced.js";
import { codedError } from "../../util/errors.js";
import { quote } from "../../util/text.js";
import { take } from "../connection.js";

/** Each read holds a run's history in memory. */
const AT_ONCE = 6;

export interface ReadRun {
  id: string;
  events: TraceEvent[];
  memo?: Record<string, string>;
  outcome?: Outcome;
  /** Of a run that has not ended. */
  phase?: Status["phase"];
}

export interface Gathered {
  diagram: Diagram;
  /** No machine was given, so the diagram has only what the runs did. */
  isTraced?: boolean;
  runs: ReadRun[];
  /** Runs that were listed, and that could not be read or that Temporal has since dropped. */
  unread: number;
  /** The limit left some out. */
  more: boolean;
  /** The forks, and their children, that were left out. */
  forks?: number;
}

export interface Selection extends Period {
  limit: number;
  taskQueue?: string;
  /** The machine as it is declared. History does not hold it. */
  diagram?: Diagram;
}

export async function gather(
  client: Client,
  agent: string,
  { limit, taskQueue, since, until, diagram }: Selection,
  onProgress: (done: number, total: number) => void,
): Promise<Gathered> {
  const link = linkOf(client);
  const isFork = forkFinder(link);
  let forks = 0;
  async function* originals(): AsyncIterable<RunSummary> {
    for await (const run of listBegun(link, { agent, taskQueue, since, until })) {
      if (await isFork(run)) forks++;
      else yield run;
    }
  }
  const { items, more } = await take(originals(), limit);
  if (items.length === 0) {
    const which = `${(since ?? until) === undefined ? "" : " in that period"}${forks > 0 ? ", but for forks" : ""}`;
    throw codedError(
      "not-found",
      `There is no run of an agent ${quote(agent)}${which}. \`stateline runs\` lists runs.`,
    );
  }

  const read: (ReadRun | undefined)[] = [];
  let [done, unread] = [0, 0];
  let failure: unknown;
  const queue = items.entries();
  async function work(): Promise<void> {
    for (const [index, { id, outcome, memo }] of queue) {
      try {
        const events = await readEvents(link, id);
        // The list may lag behind the run.
        const ended = events.findLast((event) => event.type === "ended")?.outcome ?? outcome;
        read[index] = {
          id,
          events,
          memo,
          outcome: ended,
          phase: ended ? undefined : (await client.get(id).status({ recorded: true })).phase,
        };
      } catch (error) {
        if (!(error instanceof RunNotFoundError || error instanceof UnavailableError)) throw error;
        [failure, unread] = [error, unread + 1];
        if (read.length === 0 && error instanceof UnavailableError && unread >= AT_ONCE) throw error;
      }
      onProgress(++done, items.length);
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, work));

  const runs = read.filter((run) => run !== undefined);
  if (!runs[0]) throw failure;
  const traces = runs.map(({ events }) => events);
  return { diagram: diagram ?? tracedDiagram(agent, traces), isTraced: !diagram, runs, unread, more, forks };
}

/** A fork's child has no mark of its own, so its root is asked. */
function forkFinder(link: Link): (run: RunSummary & { rootId?: string }) => Promise<boolean> {
  const roots = new Map<string, boolean>();
  return async ({ forkOf, rootId }) => {
    if (rootId === undefined) return forkOf !== undefined;
    if (!roots.has(rootId)) {
      const root = await link.describe(rootId).catch(ifGone);
      roots.set(rootId, root?.memo?.[MEMO.forkOf] !== undefined);
    }
    return roots.get(rootId)!;
  };
}

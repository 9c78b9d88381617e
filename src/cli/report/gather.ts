// Reads the traces of many runs.
import { RunNotFoundError, UnavailableError, type Client, type Status, type TraceEvent } from "../../client.js";
import { listRuns } from "../../client/list.js";
import { linkOf, readDiagram, readEvents } from "../../client/past.js";
import type { Outcome } from "../../machine/definition/types/contract.js";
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
  outcome?: Outcome;
  /** Of a run that has not ended. */
  phase?: Status["phase"];
}

export interface Gathered {
  diagram: Diagram;
  /** No worker had the machine, so the diagram has only what the runs did. */
  isTraced?: boolean;
  runs: ReadRun[];
  /** Runs that were listed, and that could not be read or that Temporal has since dropped. */
  unread: number;
  /** The limit left some out. */
  more: boolean;
}

export async function gather(
  client: Client,
  agent: string,
  { limit, taskQueue }: { limit: number; taskQueue?: string },
  onProgress: (done: number, total: number) => void,
): Promise<Gathered> {
  const link = linkOf(client);
  const { items, more } = await take(listRuns(link, { agent, taskQueue }), limit);
  if (items.length === 0)
    throw codedError("not-found", `There is no run of an agent ${quote(agent)}. \`stateline runs\` lists runs.`);

  const read: (ReadRun | undefined)[] = [];
  let [done, unread] = [0, 0];
  let failure: unknown;
  const queue = items.entries();
  async function work(): Promise<void> {
    for (const [index, { id, outcome }] of queue) {
      try {
        const events = await readEvents(link, id);
        // The list may lag behind the run.
        const ended = events.findLast((event) => event.type === "ended")?.outcome ?? outcome;
        read[index] = {
          id,
          events,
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
  const declared = await readDiagram(link, runs[0].id).catch((error: unknown) =>
    error instanceof UnavailableError ? undefined : Promise.reject(error),
  );
  const traces = runs.map(({ events }) => events);
  return { diagram: declared ?? tracedDiagram(agent, traces), isTraced: !declared, runs, unread, more };
}

// Reads the traces of many runs.
import { RunNotFoundError, UnavailableError, type Client, type Status, type TraceEvent } from "../../client.js";
import { listRuns } from "../../client/list.js";
import { linkOf, readDiagram, readEvents } from "../../client/past.js";
import type { Outcome } from "../../machine/definition/types/contract.js";
import type { Diagram } from "../../present/diagram/diagram.js";
import { codedError } from "../../util/errors.js";
import { quote } from "../../util/text.js";
import { take } from "../connection.js";

/** A worker replays each closed run to answer, beside its own work. */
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
  runs: ReadRun[];
  /** Runs that were listed, and that no worker answered for or that Temporal has since dropped. */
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
        read[index] = { id, events, outcome: ended, phase: ended ? undefined : (await client.get(id).status()).phase };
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
  const diagram = await readDiagram(link, runs[0].id);
  if (!diagram)
    throw codedError("not-found", `The workers no longer have the agent ${quote(agent)}. Start one that exports it.`);
  return { diagram, runs, unread, more };
}

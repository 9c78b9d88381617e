// What a run was: its whole trace, its state at an earlier step, and its machine's graph.
import type { TraceEvent } from "../machine/definition/types/status.js";
import { migrateState } from "../machine/format/migrate.js";
import type { RunState } from "../machine/format/snapshot.js";
import type { PastPage } from "../machine/format/wire.js";
import type { Diagram } from "../present/diagram/diagram.js";
import { quote } from "../util/text.js";
import { RefusedError, RunNotFoundError } from "./errors.js";
import { readOrAsk } from "./executions.js";
import { events as eventsOf } from "./follow.js";
import type { Link } from "./link.js";

const links = new WeakMap<object, Link>();

/** Lets Stateline's own commands read through a client what its public type does not offer. */
export function linked<C extends object>(link: Link, client: C): C {
  links.set(client, link);
  return client;
}

export function linkOf(client: object): Link {
  return links.get(client)!;
}

export async function readEvents(link: Link, id: string): Promise<TraceEvent[]> {
  const events: TraceEvent[] = [];
  for await (const event of eventsOf(link, id, { follow: false })) events.push(event);
  return events;
}

/** The run's machine as the worker that answers has it today; undefined if that worker lacks the agent. */
export async function readDiagram(link: Link, id: string): Promise<Diagram | undefined> {
  return (await link.read<Diagram | null>(id, { what: "diagram" })) ?? undefined;
}

/** The run as it stood after the decision that reached the step. That decision may have taken further steps. */
export async function readPast(link: Link, id: string, step: number): Promise<RunState> {
  return (await readStep(link, id, step)).state;
}

/** As `readPast`, with what the model answered at that step. */
export async function readStep(link: Link, id: string, step: number): Promise<PastPage & { state: RunState }> {
  const read = (runId?: string): Promise<PastPage> =>
    readOrAsk(link, id, { runId }, { what: "past", step }, ({ record }) => structuredClone(record.past(step)));
  let page = await read();
  while (!page.state) {
    const holder = page.earlier.find((execution) => execution.step >= step);
    if (!holder) throw new RefusedError("invalid", `The run ${quote(id)} has not reached step ${step}.`);
    page = await read(holder.runId).catch((cause: unknown) => {
      if (!(cause instanceof RunNotFoundError)) throw cause;
      const message = `Temporal no longer keeps step ${step} of the run ${quote(id)}. Choose a later one.`;
      throw new RunNotFoundError(message, { cause });
    });
  }
  return { ...page, state: migrateState(page.state) };
}

// Loads a chat's conversation, whole or some turns at a time. It reads only the run's history, so it needs no worker.
import type { Run } from "../client/types.js";
import type { Status, TraceEvent } from "../machine/definition/types/status.js";
import { beginsTurn, Conversation, type Update } from "./conversation.js";
import { HttpError } from "./errors.js";
import { openBefore } from "./turn.js";
import type { View } from "./view.js";

/** The trace events that are read at first for each turn that is wanted. The window then grows fourfold. */
const EVENTS_PER_TURN = 8;

/** The last `turns` that begin before the trace event `before`. */
export interface Span {
  turns?: number;
  before?: number;
}

export interface History {
  status: Status;
  updates: Update[];
  /** Asks for the turns before these, if there are any. */
  before?: number;
}

export function spanOf(query: URLSearchParams): Span {
  const [turns, before] = ["turns", "before"].map((name) => {
    const given = query.get(name);
    if (given === null) return undefined;
    if (/^[1-9]\d{0,14}$/.test(given)) return Number(given);
    throw new HttpError(400, "invalid", `\`${name}\` must be a whole number from 1.`);
  });
  return { turns, before };
}

export async function readHistory(run: Run, view: View, { turns, before = Infinity }: Span): Promise<History> {
  const status = await run.status({ recorded: true });
  const end = Math.min(before, status.seq + 1);
  const { events, start } = await readTurns(run, end, turns ?? Infinity);
  const isLatest = end > status.seq;
  const conversation = new Conversation(view, isLatest ? openBefore({ status, events }) : {});
  const updates = events.flatMap((event) => conversation.read(event));
  if (!isLatest) updates.push(...(await lateResults(run, conversation, updates, end)));
  else if (status.settled) updates.push(...conversation.settle());
  return { status, updates, before: start };
}

/** The events of the last turns before `end`. `start` is given if there are earlier turns. */
async function readTurns(run: Run, end: number, turns: number): Promise<{ events: TraceEvent[]; start?: number }> {
  for (let window = (turns + 1) * EVENTS_PER_TURN; ; window *= 4) {
    const [after, events] = [Math.max(0, end - 1 - window), [] as TraceEvent[]];
    for await (const event of run.events({ after, follow: false })) {
      if (event.seq >= end) break;
      events.push(event);
    }
    const beginnings = events.filter(beginsTurn);
    const start = beginnings.length > turns ? beginnings.at(-turns)!.seq : undefined;
    if (start !== undefined) return { events: events.filter(({ seq }) => seq >= start), start };
    if (after === 0) return { events };
  }
}

/** The outcomes that came from `end` on, of the calls and questions that these updates leave open. */
async function lateResults(run: Run, conversation: Conversation, shown: Update[], end: number): Promise<Update[]> {
  const [open, results] = [new Set<string>(), [] as Update[]];
  for (const update of shown) {
    if (update.type === "call" || update.type === "question") open.add(update.call.id);
    else if (update.type === "result") open.delete(update.call);
  }
  if (open.size === 0) return results;
  for await (const event of run.events({ after: end - 1, follow: false })) {
    results.push(...conversation.read(event).filter((it) => it.type === "result" && open.delete(it.call)));
    if (open.size === 0) break;
  }
  return results;
}

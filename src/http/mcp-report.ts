// What an MCP caller is told of a run: all that its user may see since the version `after`, and how to go on.
import { z } from "zod";
import type { Status, TraceEvent } from "../machine/definition/types/status.js";
import type { Fields } from "../util/json.js";
import { whileAdmitted } from "./access.js";
import { beginsTurn, Conversation, type Call, type Outcome, type Update } from "./conversation.js";
import { HttpError, unlessUnstarted } from "./errors.js";
import type { ChatState, ShownFile } from "./options.js";
import type { Chat } from "./routes.js";
import { followTurn, readBack, readOn, waitFor, type Moment } from "./turn.js";
import type { View } from "./view.js";

export type OnProgress = (message: string) => Promise<void>;

type Event =
  | { type: "message"; text: string; files: ShownFile[] }
  | { type: "reply"; text: string; byStaff: boolean }
  | { type: "call"; call: Call }
  | { type: "question"; id: string; text: string; call: Call; deadline?: string }
  /** `call` is the `id` of an earlier event's call. */
  | { type: "result"; call: string; outcome: Outcome };

export interface Report {
  events: Event[];
  /** Null before the run has started. */
  state: ChatState | null;
  /** The open calls that the caller is to carry out. */
  calls: (Call & { resultSchema: Fields })[];
  /** For the caller's next call. */
  after: number;
  /** What the caller can do now, in words for a model. */
  next: string;
}

/** The run from the start of the turn in which `after` lies, or undefined if it has yet to be started. */
export async function readSince({ run, access }: Chat, after: number): Promise<Moment | undefined> {
  const reachesBack = (events: TraceEvent[]): boolean => events.some((it) => it.seq <= after && beginsTurn(it));
  const moment = await readBack(run, reachesBack).catch(unlessUnstarted(access));
  assertReached(moment?.status, after);
  return moment;
}

/** A version from the future would hide what comes before it, and claim that its questions had been seen. */
export function assertReached(status: Status | undefined, after: number): void {
  if (after > (status?.seq ?? 0))
    throw new HttpError(400, "invalid", `No result has had \`after\` ${after}. Call \`read\` with 0 to begin again.`);
}

/** Gives the run once it has settled, or as it stands at the time `until`. With `needsNews` it must first pass `after`. */
export async function waitForNews(
  chat: Chat,
  after: number,
  { until, needsNews, onProgress }: { until: number; needsNews: boolean; onProgress: OnProgress },
): Promise<Moment | undefined> {
  const { run, view, request } = chat;
  const first = await readSince(chat, after);
  if (!first) return undefined;
  const isIdle = first.status.settled;
  const ms = until - performance.now();
  if (ms <= 0 || (isIdle && (!needsNews || first.status.seq > after))) return first;

  async function follow(moment: Moment, signal: AbortSignal): Promise<void> {
    if (isIdle) {
      for await (const _event of run.events({ after, signal })) break;
      moment = await readOn(run, moment.events);
    }
    for await (const update of whileAdmitted(chat, followTurn(run, view, moment, after + 1, signal))) {
      const message = progressOf(update);
      if (message !== undefined) await onProgress(message);
    }
  }
  await waitFor(request.signal, (signal) => follow(first, signal), ms);
  request.signal.throwIfAborted();
  await chat.checkAgain();
  return readOn(run, first.events);
}

function progressOf(update: Update): string | undefined {
  if (update.type === "progress" || update.type === "reply") return update.text;
  if (update.type === "call") return `Calling ${update.call.tool}`;
  return update.type === "state" && !update.state.settled ? `Working in ${update.state.state}` : undefined;
}

export function reportOf({ view }: Chat, moment: Moment | undefined, after: number): Report {
  if (!moment) return { events: [], state: null, calls: [], after: 0, next: "Call `say` or `start` to begin." };
  const { status } = moment;
  const [state, calls] = [view.state(status), callsOf(view, status)];
  return { events: eventsOf(view, moment, after), state, calls, after: status.seq, next: nextOf(state, calls) };
}

function eventsOf(view: View, { status, events }: Moment, after: number): Event[] {
  const conversation = new Conversation(view);
  return events.flatMap((event) => {
    const updates = conversation.read(event);
    if (event.seq <= after || event.seq > status.seq) return [];
    // For a page's sake, a turn ends with an empty result for an approved call that has not run. That would read as success.
    const endsTurn = event.type === "settled" || event.type === "ended";
    return updates.filter(({ type }) => !endsTurn || type !== "result").flatMap(eventOf);
  });
}

/** What a page is shown `again` is left out: `state.questions` and `calls` have all that is open. */
function eventOf(update: Update): Event[] {
  switch (update.type) {
    case "turn":
      return update.message ? [{ type: "message", text: update.message.text, files: update.message.files }] : [];
    case "reply":
      return [{ type: "reply", text: update.text, byStaff: update.byStaff }];
    case "call":
      return update.again ? [] : [{ type: "call", call: update.call }];
    case "question":
      return update.again ? [] : [update];
    case "result":
      return [update];
    default:
      return [];
  }
}

function callsOf(view: View, { openCalls = [] }: Status): Report["calls"] {
  return openCalls.flatMap((open) => {
    const schema = view.clientResultOf(open);
    if (!schema) return [];
    const resultSchema = z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
    return [{ id: open.call, tool: open.tool, args: view.whole(open.args as Fields), resultSchema }];
  });
}

function nextOf({ phase, settled, questions }: ChatState, calls: Call[]): string {
  if (phase === "completed" || phase === "failed" || phase === "cancelled") return "The conversation has ended.";
  if (calls.length > 0) return "Carry out `calls`, and give each outcome to `answer`.";
  if (questions.length > 0) return "Put `state.questions` to the user, and give their answer to `confirm`.";
  if (!settled) return "The agent is still working. Call `read` with this `after` for the rest.";
  if (phase === "waiting_input") return "Call `say` with the user's next message, or `read` to wait for news.";
  return "The agent is waiting for someone else, which may take long. Call `read` with this `after` later.";
}

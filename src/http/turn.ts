// Finds a run's current turn in its trace, and follows it until the run has settled.
import type { Draft, Run } from "../client/types.js";
import type { Progress, Status, TraceEvent } from "../machine/definition/types/status.js";
import { beginsTurn, Conversation, type Update } from "./conversation.js";
import type { View } from "./view.js";

/** Most turns are shorter. A longer one is read in windows that grow fourfold. */
const FIRST_WINDOW = 50;
/** A run that is silent for this long is asked, in case it has settled with no event to say so. */
const SILENCE_MS = 20_000;
/** Under the time after which most proxies give up. */
export const WAIT_MS = 25_000;

/** A run as it stood at one moment, with the end of its trace. */
export interface Moment {
  status: Status;
  /** They may go past `status.seq`. */
  events: TraceEvent[];
}

/** Reads back until the events are enough, or are the whole trace. */
export async function readBack(
  run: Run,
  isEnough: (events: TraceEvent[]) => boolean,
  window = FIRST_WINDOW,
): Promise<Moment> {
  const status = await run.status();
  for (; ; window *= 4) {
    const [after, events] = [Math.max(0, status.seq - window), [] as TraceEvent[]];
    for await (const event of run.events({ after, follow: false })) events.push(event);
    if (after === 0 || isEnough(events)) return { status, events };
  }
}

/** Goes on from events that were read before. */
export async function readOn(run: Run, earlier: TraceEvent[]): Promise<Moment> {
  const [status, events] = [await run.status(), [...earlier]];
  for await (const event of run.events({ after: earlier.at(-1)?.seq ?? 0, follow: false })) events.push(event);
  return { status, events };
}

export async function withWholeTrace(run: Run, moment: Moment): Promise<Moment> {
  return isWhole(moment.events) ? moment : readOn(run, []);
}

export function isWhole(events: TraceEvent[]): boolean {
  return (events[0]?.seq ?? 1) === 1;
}

export async function eventAt(run: Run, seq: number): Promise<TraceEvent | undefined> {
  if (!Number.isSafeInteger(seq) || seq < 1) return undefined;
  for await (const event of run.events({ after: seq - 1, follow: false })) return event;
  return undefined;
}

/** Says whether the wait came to its end before the time was up or the reader had gone. */
export async function waitFor(
  gone: AbortSignal,
  wait: (signal: AbortSignal) => Promise<void>,
  ms = WAIT_MS,
): Promise<boolean> {
  const waited = new AbortController();
  const timer = setTimeout(() => waited.abort(), ms);
  const signal = AbortSignal.any([gone, waited.signal]);
  try {
    await wait(signal);
    return true;
  } catch (error) {
    if (signal.aborted) return false;
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

/** The conversation up to the status. */
export function historyOf({ status, events }: Moment, view: View): Update[] {
  const conversation = new Conversation(view);
  const updates = events.filter(({ seq }) => seq <= status.seq).flatMap((event) => conversation.read(event));
  return [...updates, ...(status.settled ? conversation.settle() : [])];
}

/** The approvals and calls that are open, and that were opened before the events. */
export function openBefore({ status, events }: Moment): Pick<Status, "approvals" | "openCalls"> {
  const opened = new Set(
    events.map((it) => (it.type === "approval" ? it.approval.id : it.type === "opened" && it.open.call)),
  );
  return {
    approvals: status.approvals.filter(({ id }) => !opened.has(id)),
    openCalls: status.openCalls?.filter(({ call }) => !opened.has(call)),
  };
}

/** The `seq` at which the current turn begins: in the future, while a guardrail has yet to pass its message. */
export function startOfTurn({ status, events }: Moment): number {
  return isScreening(status) ? status.seq + 1 : (events.findLast(beginsTurn)?.seq ?? 0);
}

export function isScreening({ inbox }: Status): boolean {
  return inbox?.items.some(({ name, text }) => name === "message" && text === undefined) ?? false;
}

/** The updates from the event `from` until the run has settled, with its state at the start, the end and each move. */
export async function* followTurn(
  run: Run,
  view: View,
  moment: Moment,
  from: number,
  signal: AbortSignal,
): AsyncIterable<Update> {
  let { status } = moment;
  const conversation = new Conversation(view, openBefore(moment));
  let hasState = false;

  for await (const item of untilSettled(run, moment, signal, view.showsProgress)) {
    const updates = conversation.read(item);
    if ("seq" in item && item.seq < from) continue;
    yield* updates;
    const hasMoved = item.type === "entered" && item.seq > status.seq;
    if (hasMoved) status = await run.status();
    if (hasMoved || (!hasState && updates.length > 0)) yield { type: "state", state: view.state(status) };
    hasState ||= hasMoved || updates.length > 0;
  }
  yield* conversation.settle();
  yield { type: "state", state: view.state(status.settled ? status : await run.status()) };
}

async function* untilSettled(
  run: Run,
  { status, events }: Moment,
  signal: AbortSignal,
  progress: boolean,
): AsyncIterable<TraceEvent | Draft | Progress> {
  const isLast = (item: TraceEvent | Draft | Progress): boolean =>
    item.type === "ended" || (item.type === "settled" && item.seq > status.seq);
  for (const event of events) {
    if (status.settled && event.seq > status.seq) return;
    yield event;
    if (isLast(event)) return;
  }
  if (status.settled) return;

  const silence = new AbortController();
  let after = events.at(-1)?.seq ?? 0;
  const check = async (): Promise<void> => {
    const now = await run.status().catch(() => undefined);
    if (now?.settled && now.seq <= after) silence.abort();
  };
  const timer = setInterval(() => void check(), SILENCE_MS);
  try {
    for await (const item of run.stream({ after, progress, signal: AbortSignal.any([signal, silence.signal]) })) {
      timer.refresh();
      yield item;
      if (isLast(item)) return;
      if ("seq" in item) after = item.seq;
    }
  } catch (error) {
    if (!silence.signal.aborted) throw error;
  } finally {
    clearInterval(timer);
  }
}

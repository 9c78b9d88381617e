// Which step made each of a run's calls and changes of data. The order of the trace does not say, since a side chat takes
// steps of its own while its state waits.
import { readDecisions } from "../../client/decisions.js";
import type { Link } from "../../client/link.js";
import type { TraceEvent } from "../../machine/definition/types/status.js";
import type { TimedEvent } from "../../machine/format/events.js";
import { activeVisit, type Snapshot } from "../../machine/format/snapshot.js";
import { equal, isRecord, own, type Fields } from "../../util/json.js";

export interface Change {
  step: number;
  field: string;
  before?: unknown;
  after?: unknown;
  /** What came from outside, as in "the event shipped". */
  cause?: string;
}

export interface Deeds {
  changes: Change[];
  /** The step of each call, by its id. */
  calls: Record<string, number>;
}

/**
 * A run's data is known only where it paused. So a change counts for the step at which the run was waiting, also if a state
 * that it then passed through made it.
 */
export async function readDeeds(link: Link, id: string): Promise<Deeds> {
  const { changes, calls }: Deeds = { changes: [], calls: {} };
  let [previous, visit]: [Snapshot | undefined, number | undefined] = [undefined, undefined];
  for await (const { event, decision, state } of readDecisions(link, id)) {
    const [{ trace = [] }, { snapshot }] = [decision, state];
    const waited = (visit ??= trace.find((it) => it.type === "entered")?.step) ?? snapshot.step;
    const asking = event.type === "model" && previous ? activeVisit(previous).asking : undefined;
    /** The step of the state's own model. A side chat or a reader has only what it is known to have done. */
    const turn = previous?.visit.side || asking?.reading ? undefined : asking?.step;

    const stepOf = (field: string): number | undefined =>
      event.type === "tool" ? own(calls, event.id) : (turn ?? (isAskedFor(field, trace) ? asking?.step : undefined));
    // Of a run whose start Temporal no longer keeps, the first data is no change.
    const before = previous?.data ?? (event.type === "start" || event.type === "fork" ? {} : snapshot.data);
    for (const change of changesOf(before, snapshot.data))
      changes.push({ ...change, step: stepOf(change.field) ?? waited, cause: causeOf(event) });

    let caller = turn ?? waited;
    for (const call of Object.keys(snapshot.visit.side?.calls ?? {})) calls[call] ??= asking?.step ?? waited;
    for (const it of trace) {
      if (it.type === "entered") caller = visit = it.step;
      if (it.type === "call") calls[it.call] ??= caller;
    }
    // A call that waits, as for an approval, is not in the trace yet.
    for (const call of Object.keys(snapshot.visit.calls)) calls[call] ??= caller;
    previous = snapshot;
  }
  return { changes, calls };
}

/** A side chat changes the data by a correction, or by the edge that it chooses. */
function isAskedFor(field: string, trace: TraceEvent[]): boolean {
  return trace.some((it) => ("field" in it && it.field === field) || (it.type === "entered" && it.via === "choose"));
}

function changesOf(before: Fields, after: Fields): Omit<Change, "step">[] {
  return Object.keys({ ...before, ...after })
    .map((field) => ({ field, before: own(before, field), after: own(after, field) }))
    .filter((change) => !equal(change.before, change.after));
}

function causeOf(event: TimedEvent): string | undefined {
  if (event.type === "wake") return "a timer";
  if (event.type !== "input") return undefined;
  if (event.name === "event" && isRecord(event.body)) return `the event ${String(event.body.name)}`;
  return own({ message: "a message", amend: "an amendment", decide: "a vote" }, event.name);
}

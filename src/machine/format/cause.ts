// What a run records beside its decisions, so that its history can be read without a replay. Since format 3.
//
// A decision refers to its event, so a reader needs that too. The journal records each event without the values that
// history already holds, and says where those are.
import { cutOffDepth, own, type Fields } from "../../util/json.js";
import type { RunEvent, TimedEvent } from "./events.js";

/** A payload in the execution's history. */
export type Source =
  /** The workflow's arguments, as a list. */
  | ["start"]
  /** The body of a signal or an accepted update, by its place among them. */
  | ["signal" | "update", number]
  /** By activity id: the outcome that one of Stateline's activities returned, or that of the `inline` read within it. */
  | ["call" | "read", string]
  /** By activity or workflow id: what another team's code returned. */
  | ["activity" | "workflow", string];

export interface Cause {
  /** `HELD` stands for each value that the source holds. */
  event: Fields;
  source?: Source;
}

type Path = string[];

const HELD = 0;

export function causeOf(event: TimedEvent, source: Source | undefined): Cause {
  const places = source ? placesOf(event, source) : [];
  if (!places.some(([place]) => valueAt(event, place) !== undefined)) return { event: { ...event } };
  return { event: places.reduce((rest, [place]) => replaced(rest, place, HELD), { ...event } as Fields), source };
}

/** `value` is that of the cause's source. */
export function eventOf({ event, source }: Cause, value: unknown): TimedEvent {
  const places = source ? placesOf(event as RunEvent, source) : [];
  const whole = places.reduce((rest, [place, from]) => replaced(rest, place, valueAt(value, from)), event);
  limitDepth(whole as RunEvent);
  return whole as TimedEvent;
}

/** Cuts off what a sender has nested far too deep, in place. */
export function limitDepth(event: RunEvent): void {
  if (event.type === "input") cutOffDepth(event.body);
  else if (event.type === "start") cutOffDepth(event.input);
}

/** Pairs of a path in the event and the path to the same value in its source. Stored histories rely on each. */
function placesOf(event: RunEvent, [kind]: Source): [Path, Path][] {
  switch (event.type) {
    case "start":
      return [
        [["input"], ["0"]],
        [["inherited"], ["1", "child", "inherited"]],
      ];
    case "fork":
      return [[["from"], ["1", "fork"]]];
    case "input":
      return [[["body"], event.via === "parent" ? ["body"] : []]];
    case "hold":
      return [[["messages"], ["messages"]]];
    case "report":
      return [[["report"], []]];
    case "model":
    case "tool":
      return [[kind === "call" || kind === "read" ? ["outcome"] : ["outcome", "result"], []]];
    default:
      return [];
  }
}

function valueAt(value: unknown, path: Path): unknown {
  return path.reduce((inner, key) => own(Object(inner) as Fields, key), value);
}

/** Replaces only a value that is there, and keeps the order of the fields. An absent result counts as `null`. */
function replaced(fields: Fields, [key, ...rest]: Path, value: unknown): Fields {
  if (fields[key!] === undefined) return fields;
  return { ...fields, [key!]: rest.length > 0 ? replaced(fields[key!] as Fields, rest, value) : (value ?? null) };
}

/**
 * A decision that came by the shortcut is in its activity's result whether or not the run took it. So whatever the run
 * records next names its mark: the journal, the memo, or the id of the next call's activity.
 */
export function activityIdOf(call: string, taken: string | undefined): string {
  return taken === undefined ? call : `${call}~${taken}`;
}

export function readActivityId(activityId: string): { call: string; taken?: string } {
  const [call, taken] = activityId.split("~");
  return { call: call!, taken };
}

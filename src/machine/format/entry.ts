// A decision as history holds it: packed against its event and the snapshot before it.
import { bytes } from "../../util/json.js";
import type { Decision, TimedEvent } from "./events.js";
import { MIN_REFERENCE_SIZE, pack, unpack } from "./references.js";
import type { RunState } from "./snapshot.js";

/** `size` is that of the entry, or of the largest command that it leads to. */
export function entryOf(
  decision: Decision,
  state: RunState | undefined,
  event: TimedEvent,
): { entry: unknown; size: number } {
  const entry = pack(decision, { e: event, s: state?.snapshot }, placesOf(state));
  return { entry, size: Math.max(bytes(entry), ...(decision.commands ?? []).map(bytes)) };
}

export function decisionOf(entry: unknown, state: RunState | undefined, event: TimedEvent): Decision {
  return unpack(entry, { e: event, s: state?.snapshot }) as Decision;
}

/** Where a decision's large values are likely to have come from. */
function placesOf(state: RunState | undefined): (string | number)[][] {
  if (!state) return [["e"]];
  const { visit, inbox } = state.snapshot;
  return [
    ["e"],
    ...Object.keys(visit.calls)
      .slice(0, 1)
      .map((id) => ["s", "visit", "calls", id]),
    ...inbox.flatMap(({ size }, index) => (size < MIN_REFERENCE_SIZE ? [] : [["s", "inbox", index, "payload"]])),
    ["s", "visit"],
    ["s", "approvals"],
    ["s", "grants"],
    ["s", "start"],
    ["s", "ending"],
  ];
}

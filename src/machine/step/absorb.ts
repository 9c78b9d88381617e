// Writes an event into the snapshot. This half of `step` never throws, so no event is lost to a bug.
import { afterCompaction, compact, sizeOf, squeeze } from "../compaction.js";
import type { Event } from "../events.js";
import { tickApprovals } from "./approvals.js";
import { receiveModelOutcome } from "./ask.js";
import { receiveToolOutcome } from "./calls.js";
import { receiveCancel } from "./cancel.js";
import { receiveGone, receiveReport } from "./children.js";
import { tickFamily } from "./family.js";
import { receiveInput } from "./inputs.js";
import { tickOutage } from "./outage.js";
import { fail } from "./stop.js";
import type { Turn } from "./turn.js";

export function absorb(turn: Turn, event: Event): void {
  const { run } = turn;
  switch (event.type) {
    case "start":
    case "fork":
    case "resume":
      return;
    case "input": {
      const at = event.sentAt ?? event.now;
      moveClock(turn, at);
      return receiveInput(turn, event, at);
    }
    case "wake":
      return moveClock(turn, event.at);
    case "heard":
      if (run.family)
        run.family = {
          ...run.family,
          heardUntil: Math.max(event.until, run.family.heardUntil ?? 0),
          patience: undefined,
        };
      return tickApprovals(turn);
    case "cancel":
      return receiveCancel(turn);
    case "model":
      return receiveModelOutcome(turn, event.id, event.outcome);
    case "tool":
      return receiveToolOutcome(turn, event.id, event.outcome);
    case "report":
      return receiveReport(turn, event.report);
    case "gone":
      return receiveGone(turn, event.run, event.why);
    case "shrink":
      return shrink(turn, event.bytes);
    case "overgrown":
      if (run.ending || turn.visit.stop) return;
      // Routing this failure would only let the history grow further.
      run.routed = [...run.routed, "budget"];
      return fail(turn, { kind: "budget", code: "size", message: event.message });
  }
}

function moveClock(turn: Turn, time: number): void {
  turn.run.clock = Math.max(turn.run.clock, time);
  tickFamily(turn);
  tickOutage(turn);
  tickApprovals(turn);
}

function shrink(turn: Turn, size: number): void {
  const share = turn.transcript.fresh ? size / 2 : size;
  for (const name of ["shared", "fresh"] as const) {
    const thread = turn.transcript[name];
    if (!thread || sizeOf(thread) <= share) continue;
    const compacted = compact(thread, share);
    turn.transcript = { ...turn.transcript, [name]: squeeze(afterCompaction(thread, compacted), share) };
    turn.note({ type: "compacted", messages: compacted?.drop ?? 0 });
  }
}

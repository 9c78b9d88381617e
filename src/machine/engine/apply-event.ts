// Writes an event into the snapshot. This half of `step` never throws, so no event is lost to a bug.
import type { TimedEvent } from "../format/events.js";
import { afterCompaction, compact, sizeOf, squeeze } from "../prompt/compaction.js";
import { shedInlineFiles } from "../prompt/files.js";
import { tickApprovals } from "./approvals.js";
import { receiveCancel } from "./cancel.js";
import { receiveGone, receiveReport } from "./child-runs.js";
import type { RunDraft } from "./draft.js";
import { receiveScreening } from "./guardrails.js";
import { receiveHold } from "./holds.js";
import { receiveRelayed } from "./inbox.js";
import { receiveInput } from "./inputs.js";
import { receiveModelOutcome } from "./model-calls.js";
import { checked, receiveOpening, receiveOutcome } from "./open-calls.js";
import { tickOutage } from "./outage.js";
import { tickParentLink } from "./parent-link.js";
import { receiveReading } from "./reading.js";
import { fail } from "./stop.js";
import { chargeForTool } from "./tool-usage.js";

export function applyEvent(draft: RunDraft, event: TimedEvent): void {
  const { run } = draft;
  switch (event.type) {
    case "start":
      return receiveRelayed(draft, event.inherited?.messages);
    case "fork":
    case "resume":
      return;
    case "input": {
      const at = event.sentAt ?? event.now;
      moveClock(draft, at);
      return receiveInput(draft, event, at);
    }
    case "wake":
      return moveClock(draft, event.at);
    case "heard":
      if (run.family)
        run.family = {
          ...run.family,
          heardUntil: Math.max(event.until, run.family.heardUntil ?? 0),
          patience: undefined,
        };
      return tickApprovals(draft);
    case "cancel":
      if (event.by !== undefined && !run.ended) draft.trace({ type: "intervention", action: "cancel", by: event.by });
      return receiveCancel(draft);
    case "hold":
      return receiveHold(draft, event);
    case "model": {
      const read = receiveModelOutcome(draft, event.id, event.outcome);
      return read && receiveReading(draft, read.reading, read.answer);
    }
    case "tool":
      if (event.outcome.usage) chargeForTool(draft, event.id, event.outcome.usage);
      if (event.id === run.screening?.call) {
        const guardrail = draft.definition?.guardrails?.[run.screening.direction] ?? "";
        return receiveScreening(draft, checked(draft, guardrail, event.outcome));
      }
      return receiveOutcome(draft, event.id, event.outcome);
    case "opened":
      return receiveOpening(draft, event);
    case "report":
      return receiveReport(draft, event.report);
    case "gone":
      return receiveGone(draft, event.run, event.why);
    case "shrink":
      return shrink(draft, event.bytes);
    case "overgrown":
      if (run.ending || run.visit.stop) return;
      // Routing this failure would only let the history grow further.
      run.routed = [...run.routed, "budget"];
      return fail(draft, { kind: "budget", code: "size", message: event.message });
  }
}

function moveClock(draft: RunDraft, time: number): void {
  const before = draft.run.clock;
  draft.run.clock = Math.max(before, time);
  tickParentLink(draft);
  tickOutage(draft);
  tickApprovals(draft, before);
}

function shrink(draft: RunDraft, size: number): void {
  // The next model call makes the notes anew.
  draft.transcript = { ...draft.transcript, shown: undefined, sideShown: undefined, earlier: undefined };
  const room = draft.transcript.fresh ? size / 2 : size;
  for (const name of ["shared", "fresh"] as const) {
    const whole = draft.transcript[name];
    if (!whole) continue;
    const { messages, kept } = shedInlineFiles(whole.messages, room / 2);
    const [thread, share] = [{ ...whole, messages }, room - kept];
    draft.transcript = { ...draft.transcript, [name]: thread };
    if (sizeOf(thread) <= share) continue;
    const compacted = compact(thread, share, draft.sentence);
    draft.transcript = {
      ...draft.transcript,
      [name]: squeeze(afterCompaction(thread, compacted), share, draft.sentence),
    };
    draft.trace({ type: "compacted", messages: compacted?.drop ?? 0 });
  }
}

// Cancelling. The first cancel takes `onCancel`; a second ends whatever that has led to.
import { CANCELLED, type Snapshot } from "../format/snapshot.js";
import { isSettled } from "../view/status.js";
import { resetStepCount } from "./budget.js";
import { isBeingStopped } from "./child-runs.js";
import type { RunDraft } from "./draft.js";
import { dropExits, isMove } from "./exits.js";
import { stop } from "./stop.js";
import { follow } from "./transitions.js";
import { end } from "./undo.js";

export function receiveCancel(draft: RunDraft): void {
  const { run } = draft;
  if (run.ended) return;
  if (run.ending) return draft.trace({ type: "ignored", reason: "A cancel came while the run was already ending." });
  // Children that are still there have been cancelled once, and may be waiting where their `onCancel` led.
  for (const [id, child] of Object.entries(run.children))
    if (isBeingStopped(run, child)) draft.commands.push({ type: "cancelChild", run: id, again: true });
  if (run.cancel) {
    run.cancelledAgain = true;
  } else {
    run.cancel = run.bug ? "urgent" : "requested";
    stop(draft, { why: "cancel" });
  }
}

/**
 * Acts on a second cancel, and says whether it did. It does so only once the run would wait or has met a bug, so that
 * a cancel that is sent twice does not cut short the clean-up that `onCancel` began.
 */
export function insistOnCancel(draft: RunDraft, hasBug: boolean): boolean {
  const { run } = draft;
  if (!run.cancelledAgain || run.cancel !== "taken" || run.ending || !(hasBug || isSettled(run))) return false;
  run.cancel = "repeated";
  stop(draft, { why: "cancel" });
  return true;
}

/** The run is to end with no machine function run, but for its undo. */
export function isForced({ cancel }: Snapshot): boolean {
  return cancel === "forced" || cancel === "repeated";
}

/** The way out of a state whose work a cancel has stopped. */
export function leaveCancelled(draft: RunDraft): void {
  const { run, definition } = draft;
  const route = isForced(run) || run.start ? undefined : draft.machine.onCancel;
  const isSkipped = run.cancel === "forced" && !run.start && (!definition || definition.onCancel !== undefined);
  run.cancel = "taken";
  // Nothing that was decided or collected before the cancel may lead the run back to its work, as after a write.
  dropExits(run, (exit) => !isMove(exit));
  run.writes = { ...run.writes, "a cancel": { step: run.step } };
  delete run.known;
  resetStepCount(run);
  if (route !== undefined) return follow(draft, "onCancel", route);
  if (!isSkipped) return end(draft, { outcome: "cancelled", reason: CANCELLED });
  const reason = `\`onCancel\` was skipped, as this worker could not step the run. ${run.bug?.message ?? ""}`.trim();
  draft.trace({ type: "ignored", reason });
  end(draft, { outcome: "cancelled", reason });
}

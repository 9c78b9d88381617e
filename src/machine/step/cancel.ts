// Cancelling. The first cancel takes `onCancel`; a second ends whatever that has led to.
import { CANCELLED } from "../endings.js";
import type { Snapshot } from "../snapshot.js";
import { viewOf } from "../status.js";
import { end } from "./ending.js";
import { noteProgress } from "./limits.js";
import { follow } from "./routes.js";
import { stop } from "./stop.js";
import type { Turn } from "./turn.js";

export function receiveCancel(turn: Turn): void {
  const { run, visit } = turn;
  if (run.ended) return;
  if (run.ending) return turn.note({ type: "ignored", reason: "A cancel came while the run was already ending." });
  // Children that are still there have been cancelled once, and may be waiting where their `onCancel` led.
  for (const child of visit.stop ? Object.keys(run.children) : [])
    turn.commands.push({ type: "cancelChild", run: child, again: true });
  if (run.cancel) {
    run.cancelledAgain = true;
  } else {
    run.cancel = run.bug ? "urgent" : "requested";
    stop(turn, { why: "cancel" });
  }
}

/**
 * Acts on a second cancel, and says whether it did. It does so only once the run would wait or has met a bug, so that
 * a cancel that is sent twice does not cut short the clean-up that `onCancel` began.
 */
export function insistOnCancel(turn: Turn, hasBug: boolean): boolean {
  const { run } = turn;
  if (!run.cancelledAgain || run.cancel !== "taken" || run.ending || !(hasBug || viewOf(run).settled)) return false;
  run.cancel = "repeated";
  stop(turn, { why: "cancel" });
  return true;
}

/** The run is to end with no machine function run, but for its undo. */
export function isForced({ cancel }: Snapshot): boolean {
  return cancel === "forced" || cancel === "repeated";
}

/** The way out of a state whose work a cancel has stopped. */
export function leaveCancelled(turn: Turn): void {
  const { run, definition } = turn;
  const route = isForced(run) || run.start ? undefined : turn.machine.onCancel;
  const isSkipped = run.cancel === "forced" && !run.start && (!definition || definition.onCancel !== undefined);
  run.cancel = "taken";
  noteProgress(run);
  if (route !== undefined) return follow(turn, "onCancel", route);
  if (!isSkipped) return end(turn, { outcome: "cancelled", reason: CANCELLED });
  const reason = `\`onCancel\` was skipped, as this worker could not step the run. ${run.bug?.message ?? ""}`.trim();
  turn.note({ type: "ignored", reason });
  end(turn, { outcome: "cancelled", reason });
}

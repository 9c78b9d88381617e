import type { Snapshot } from "../snapshot.js";
import { deadlineOf } from "./approvals.js";
import { budgetDeadline } from "./limits.js";
import type { Turn } from "./turn.js";

/** The next moment at which the run has something to do unasked. `why` labels the timer in Temporal UI. */
export function nextWake(turn: Turn): Snapshot["wake"] {
  const { run, visit } = turn;
  if (run.ended) return undefined;
  if (run.busy) return { at: turn.now + 1, why: "pause between steps" };
  const moving = !run.bug && !run.ending && !visit.stop;
  const times: [number | undefined, string][] = [
    [run.bug?.retryAt, "retry after a bug"],
    [run.modelBlock?.retryAt, "retry the model"],
    [run.family?.patience, "approval deadline"],
    [moving ? visit.deadline : undefined, `${run.state}: timeout`],
    [moving && !run.routed.includes("budget") ? budgetDeadline(turn) : undefined, "time budget"],
  ];
  for (const approval of Object.values(run.approvals)) {
    times.push([deadlineOf(approval), "approval deadline"], [approval.escalation?.at, "approval escalation"]);
  }
  let next: Snapshot["wake"];
  for (const [at, why] of times)
    if (at !== undefined && at > run.clock && at < (next?.at ?? Infinity)) next = { at, why };
  return next;
}

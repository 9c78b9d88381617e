// Moves a run on from wherever it stands, one small move at a time, until it must wait.
// This half of `step` runs the machine's functions, so any move may throw.
import { own } from "../../util/json.js";
import { parseStartInput } from "../definition/schema.js";
import type { Stop } from "../format/snapshot.js";
import { kindOf, type StateDef } from "../states/kind.js";
import {
  budgetDeadline,
  isOverdue,
  outOfTime,
  pastMaxSteps,
  resetStepCount,
  updateDeadline,
  type Cause,
} from "./budget.js";
import { isForced, leaveCancelled } from "./cancel.js";
import { setData } from "./data.js";
import type { RunDraft } from "./draft.js";
import { forgetApprovalMarks } from "./inbox.js";
import { readUserAnswer } from "./model-calls.js";
import { reapprove } from "./reapprove.js";
import { fail, hasStopped, stop } from "./stop.js";
import { enter, follow, reply } from "./transitions.js";
import { advanceEnding, end } from "./undo.js";

/** Makes one move, and says whether there was one to make. */
export function advance(draft: RunDraft): boolean {
  const { run, visit } = draft;
  if (run.ended) return false;
  if (run.ending) return advanceEnding(draft, run.ending);
  if (visit.stop) {
    if (!hasStopped(draft)) return false;
    leaveStopped(draft, visit.stop);
  } else if (run.start) start(draft, run.start.input);
  else if (run.reasked) return reapprove(draft, run.reasked);
  else if (!visit.begun) begin(draft, draft.state);
  else if (!readUserAnswer(draft) && !kindOf(visit).advance(draft, draft.state)) return stopIfDue(draft);
  return true;
}

function start(draft: RunDraft, input: unknown): void {
  const { run, machine } = draft;
  const parsed = parseStartInput(machine.contract.input, input);
  if (parsed.problem !== undefined) {
    const failure = { kind: "input", message: `The input is invalid: ${parsed.problem}`, state: run.state } as const;
    run.error = failure;
    draft.trace({ type: "error", error: failure });
    end(draft, { outcome: "failed", reason: failure.message, failure });
  } else {
    setData(draft, "init", draft.runUserFunction("init", machine.init, { input: parsed.value }));
    enter(draft, machine.initial, { via: "start" });
  }
  delete run.start;
}

function begin(draft: RunDraft, state: StateDef): void {
  const { run, visit } = draft;
  const kind = kindOf(state);
  const limit = kind.endsRun ? undefined : (pastMaxSteps(draft, 0) ?? pastTime(draft));
  if (limit) return fail(draft, limit);
  visit.begun = true;
  forgetApprovalMarks(run);
  const text = state.reply === undefined ? "" : draft.userText("reply", state.reply);
  if (text !== "") {
    reply(draft, text);
    draft.append({ role: "assistant", text });
  }
  updateDeadline(draft, state);
  kind.begin?.(draft, state);
}

/** After `onError` has been taken for it, the time budget only forbids model calls, so that the run can finish up. */
function pastTime(draft: RunDraft): Cause | undefined {
  return !draft.run.routed.includes("budget") && budgetDeadline(draft) <= draft.run.clock
    ? outOfTime(draft)
    : undefined;
}

function stopIfDue(draft: RunDraft): boolean {
  const late = pastTime(draft);
  if (isOverdue(draft.run)) stop(draft, { why: "timeout" });
  else if (late) fail(draft, late);
  else return false;
  return true;
}

/** Leaves a state whose work has stopped, by the route for the cause. */
function leaveStopped(draft: RunDraft, how: Stop): void {
  const { run } = draft;
  const mayRunUserCode = !isForced(run) && run.start === undefined;
  const state = mayRunUserCode ? own(draft.machine.states, run.state) : undefined;
  const isUnchanged = state?.kind === draft.visit.kind && how.why !== "restart";
  if (kindOf(draft.visit).windDown?.(draft, isUnchanged ? state : undefined)) return;

  if (how.why === "cancel") {
    leaveCancelled(draft);
  } else if (how.why === "failure") {
    const { failure } = how;
    // A limit that is met again on the way out must end the run, or it would go round for ever.
    const once = failure.kind === "steps" || failure.kind === "budget";
    const route = once && run.routed.includes(failure.kind) ? undefined : (state?.onError ?? draft.machine.onError);
    if (route === undefined) return end(draft, { outcome: "failed", reason: failure.message, failure });
    if (once) run.routed = [...run.routed, failure.kind];
    if (failure.kind === "steps") resetStepCount(run);
    follow(draft, "onError", route);
  } else if (how.why === "timeout" && state?.timeout) {
    resetStepCount(run);
    follow(draft, "timeout", state.timeout);
  } else {
    // The state is of another kind now, or has lost its `timeout`.
    enter(draft, run.state, { from: run.state, via: "deploy" });
  }
}

// Moves a run on from wherever it stands, one small move at a time, until it must wait.
// This half of `step` runs the machine's functions, so any move may throw.
import { own, type StateDef } from "../definition.js";
import { millis } from "../duration.js";
import { parseStartInput } from "../schema.js";
import type { Stop } from "../snapshot.js";
import { readUserAnswer } from "./ask.js";
import { firstCall } from "./calls.js";
import { isForced, leaveCancelled } from "./cancel.js";
import { advanceChildren, beginChildren } from "./children.js";
import { setData } from "./data.js";
import { advanceEnding, beginFinal, end } from "./ending.js";
import { forgetApprovalMarks } from "./inbox.js";
import { budgetDeadline, isOverdue, noteProgress, outOfTime, pastMaxSteps } from "./limits.js";
import { advanceModel, beginModel } from "./model-state.js";
import { advanceAction, advanceApproval, advanceWait, beginAction, beginApproval } from "./plain-states.js";
import { reask } from "./reask.js";
import { closeRound, settleCall } from "./round.js";
import { enter, follow, reply } from "./routes.js";
import { fail, hasStopped, stop } from "./stop.js";
import type { Turn } from "./turn.js";

/** Makes one move, and says whether there was one to make. */
export function advance(turn: Turn): boolean {
  const { run, visit } = turn;
  if (run.ended) return false;
  if (run.ending) return advanceEnding(turn, run.ending);
  if (visit.stop) {
    if (!hasStopped(turn)) return false;
    leaveStopped(turn, visit.stop);
  } else if (run.start) start(turn, run.start.input);
  else if (run.reasked) return reask(turn, run.reasked);
  else if (!visit.begun) begin(turn, turn.state);
  else if (!advanceState(turn, turn.state)) return stopIfDue(turn);
  return true;
}

function start(turn: Turn, input: unknown): void {
  const { run, machine } = turn;
  const parsed = parseStartInput(machine.contract.input, input);
  if (parsed.problem !== undefined) {
    const failure = { kind: "input", message: `The input is invalid: ${parsed.problem}`, state: run.state } as const;
    run.error = failure;
    turn.note({ type: "error", error: failure });
    end(turn, { outcome: "failed", reason: failure.message, failure });
  } else {
    setData(turn, "init", turn.call("init", machine.init, { input: parsed.value }));
    enter(turn, machine.initial, { via: "start" });
  }
  delete run.start;
}

function begin(turn: Turn, state: StateDef): void {
  const { run, visit } = turn;
  const limit = state.kind === "final" ? undefined : (pastMaxSteps(turn, 0) ?? pastTime(turn));
  if (limit) return fail(turn, limit);
  visit.begun = true;
  forgetApprovalMarks(run);
  const text = state.reply === undefined ? "" : turn.text("reply", state.reply);
  if (text !== "") {
    reply(turn, text);
    turn.append({ role: "assistant", text });
  }
  // An approval keeps its own deadline, and a chat sets one for each wait.
  const timed = state.kind !== "approval" && !(state.kind === "model" && state.chat);
  if (timed && state.timeout) visit.deadline = turn.now + millis(state.timeout.after);

  if (state.kind === "model") beginModel(turn, state);
  else if (state.kind === "action") beginAction(turn, state);
  else if (state.kind === "approval") beginApproval(turn, state);
  else if (state.kind === "final") beginFinal(turn, state);
  else if (state.kind !== "wait") beginChildren(turn, state);
}

function advanceState(turn: Turn, state: StateDef): boolean {
  if (readUserAnswer(turn)) return true;
  switch (state.kind) {
    case "model":
      return advanceModel(turn, state);
    case "action":
      return advanceAction(turn, state);
    case "wait":
      return advanceWait(turn, state);
    case "approval":
      return advanceApproval(turn, state);
    case "child":
    case "parallel":
      return advanceChildren(turn, state);
    case "final":
      return false;
  }
}

/** Once it has been routed, the time budget only forbids model calls, so that the run can wind up. */
function pastTime(turn: Turn): ReturnType<typeof outOfTime> | undefined {
  return !turn.run.routed.includes("budget") && budgetDeadline(turn) <= turn.run.clock ? outOfTime(turn) : undefined;
}

function stopIfDue(turn: Turn): boolean {
  const late = pastTime(turn);
  if (isOverdue(turn.run)) stop(turn, { why: "timeout" });
  else if (late) fail(turn, late);
  else return false;
  return true;
}

function leaveStopped(turn: Turn, how: Stop): void {
  const { run } = turn;
  const bare = isForced(run) || run.start !== undefined;
  const state = bare ? undefined : own(turn.machine.states, run.state);
  const model = state?.kind === "model" && how.why !== "restart" ? state : undefined;
  // One result in each move, since all of them may be too much for one decision.
  const left = turn.visit.round && firstCall(turn);
  if (left) return settleCall(turn, model, ...left);
  closeRound(turn, model);

  if (how.why === "cancel") {
    leaveCancelled(turn);
  } else if (how.why === "failure") {
    const { failure } = how;
    const once = failure.kind === "steps" || failure.kind === "budget";
    const route = once && run.routed.includes(failure.kind) ? undefined : (state?.onError ?? turn.machine.onError);
    if (route === undefined) return end(turn, { outcome: "failed", reason: failure.message, failure });
    if (once) run.routed = [...run.routed, failure.kind];
    if (failure.kind === "steps") noteProgress(run);
    follow(turn, "onError", route);
  } else if (how.why === "timeout" && state?.timeout) {
    noteProgress(run);
    follow(turn, "timeout", state.timeout);
  } else {
    // The state is of another kind now, or has lost its `timeout`.
    enter(turn, run.state, { from: run.state, via: "deploy" });
  }
}

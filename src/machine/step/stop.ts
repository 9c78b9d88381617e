// Stopping a state's work: for a failure, a time-out, a cancel or a deploy.
import type { Stop } from "../snapshot.js";
import { close } from "./approvals.js";
import { conclude, neverRan } from "./calls.js";
import type { Cause } from "./limits.js";
import type { Turn } from "./turn.js";

export function fail(turn: Turn, cause: Cause): void {
  const failure = { ...cause, state: turn.run.state };
  turn.run.error = failure;
  turn.note({ type: "error", error: failure });
  stop(turn, { why: "failure", failure });
}

/** Asks all that can be stopped to stop. A write that a worker has begun goes on, and its outcome is awaited. */
export function stop(turn: Turn, how: Stop): void {
  const { run, visit } = turn;
  const again = visit.stop !== undefined;
  visit.stop = how;
  if (again) return;

  delete visit.answer;
  delete run.modelBlock;
  if (visit.asking) turn.commands.push({ type: "abort", id: visit.asking.id });
  for (const child of Object.keys(run.children)) turn.commands.push({ type: "cancelChild", run: child });
  for (const [id, call] of Object.entries(visit.calls)) {
    if (call.status === "running") turn.commands.push({ type: call.effect === "read" ? "abort" : "withdraw", id });
  }
  dropWaitingCalls(turn);
}

/** Gives every call that has not started its result. */
export function dropWaitingCalls(turn: Turn): void {
  for (const id of Object.keys(turn.run.approvals)) close(turn, id, "withdrawn");
  for (const [id, call] of Object.entries(turn.visit.calls)) {
    if (call.status !== "new" && call.status !== "asking") continue;
    const error = neverRan(call.tool);
    if (call.effect) {
      turn.note({ type: "call", call: id, tool: call.tool, args: call.args });
      conclude(turn, id, { error });
    } else Object.assign(call, { status: "done", error: { ...error, state: turn.run.state } });
  }
}

export function hasStopped({ run, visit }: Turn): boolean {
  const calling = Object.values(visit.calls).some(({ status }) => status !== "done");
  return !visit.asking && !calling && Object.keys(run.children).length === 0;
}

// Stopping a state's work: for a failure, a time-out, a cancel or a deploy.
import type { Stop } from "../format/snapshot.js";
import { close } from "./approvals.js";
import type { Cause } from "./budget.js";
import type { RunDraft } from "./draft.js";
import { finishCall, neverRan } from "./tool-calls.js";

export function fail(draft: RunDraft, cause: Cause): void {
  const failure = { ...cause, state: draft.run.state };
  draft.run.error = failure;
  draft.trace({ type: "error", error: failure });
  stop(draft, { why: "failure", failure });
}

/** Asks all that can be stopped to stop. A write that a worker has begun goes on, and its outcome is awaited. */
export function stop(draft: RunDraft, how: Stop): void {
  const { run, visit } = draft;
  const again = visit.stop !== undefined;
  visit.stop = how;
  if (again) return;

  delete visit.answer;
  delete run.modelBlock;
  if (visit.asking) draft.commands.push({ type: "abort", id: visit.asking.id });
  for (const child of Object.keys(run.children)) draft.commands.push({ type: "cancelChild", run: child });
  for (const [id, call] of Object.entries(visit.calls)) {
    if (call.status === "running") draft.commands.push({ type: call.effect === "read" ? "abort" : "withdraw", id });
  }
  dropWaitingCalls(draft);
}

/** Gives every call that has not started its result. */
export function dropWaitingCalls(draft: RunDraft): void {
  for (const id of Object.keys(draft.run.approvals)) close(draft, id, "withdrawn");
  for (const [id, call] of Object.entries(draft.visit.calls)) {
    if (call.status !== "new" && call.status !== "asking") continue;
    const error = neverRan(call.tool);
    if (call.effect) {
      draft.trace({ type: "call", call: id, tool: call.tool, args: call.args });
      finishCall(draft, id, { error });
    } else Object.assign(call, { status: "done", error: { ...error, state: draft.run.state } });
  }
}

export function hasStopped({ run, visit }: RunDraft): boolean {
  const calling = Object.values(visit.calls).some(({ status }) => status !== "done");
  return !visit.asking && !calling && Object.keys(run.children).length === 0;
}

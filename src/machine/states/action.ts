// What an `action` state does.
import { toolOf } from "../definition/definition.js";
import type { ActionDef } from "../definition/kinds/action.js";
import { parse } from "../definition/schema.js";
import { toolsOf } from "../definition/uses.js";
import { applyUpdate } from "../engine/data.js";
import type { RunDraft } from "../engine/draft.js";
import type { Behaviour } from "../engine/kinds.js";
import { reportCall } from "../engine/news.js";
import { fail, stop } from "../engine/stop.js";
import { firstCall } from "../engine/tool-calls.js";
import { follow, leaveByNext } from "../engine/transitions.js";
import { startCalls } from "../engine/writes.js";
import { isUnderWay, type ActionVisit, type Call } from "../format/snapshot.js";
import { handBack } from "./approval.js";

export const action: Behaviour<ActionDef, ActionVisit> = { begin, advance, windDown, suspend, upgrade };

function begin(draft: RunDraft, { tool: name, args }: ActionDef, visit: ActionVisit): void {
  if (name === undefined || !args) return;
  const tool = toolOf(draft.machine, name)!;
  const parsed = parse(tool.input, draft.runUserFunction("args", args), "args");
  if (parsed.problem !== undefined) throw new Error(`\`args\` does not fit the tool ${name}: ${parsed.problem}.`);
  visit.calls[draft.nextId("c")] = { tool: name, args: parsed.value, effect: tool.effect, status: "new" };
}

function advance(draft: RunDraft, state: ActionDef, visit: ActionVisit): boolean {
  const call = firstCall(visit)?.[1];
  if (call && call.status !== "done") return startCalls(draft, visit, toolsOf(state));
  const error = call?.error;
  if (call) reportCall(draft, call);
  const done = call && { args: call.args, result: call.result };
  if (visit.stage === "finished") follow(draft, "next", state.next!, done);
  else if (!error) leaveByNext(draft, done);
  else if (handBack(draft, visit.verdict)) return true;
  else if (error.kind === "tool" || state.rejected === undefined) fail(draft, error);
  else {
    draft.run.error = error;
    follow(draft, "rejected", state.rejected, { vote: call.rejection });
    // Unlike a rejected approval, this route is taken because of the error.
    delete draft.run.errorIsPast;
  }
  return true;
}

/** The action's write, if it was carried out or refused while the state was being left. */
function finishedWrite(visit: ActionVisit): Call | undefined {
  const call = firstCall(visit)?.[1];
  return call?.effect !== "read" && call?.status === "done" && call.attempts ? call : undefined;
}

function windDown(draft: RunDraft, state: ActionDef | undefined, visit: ActionVisit): boolean {
  const write = finishedWrite(visit);
  if (!state || visit.stop?.why !== "exit" || visit.stage === "finished" || !write || write.error) return false;
  applyUpdate(draft, "update", state.update, { args: write.args, result: write.result });
  visit.stage = "finished";
  reportCall(draft, write);
  return false;
}

/** A write that has been made is kept, so that "$back" goes on from its result. */
function suspend(visit: ActionVisit): Partial<ActionVisit> | undefined {
  return finishedWrite(visit) && { calls: visit.calls };
}

function upgrade(draft: RunDraft, state: ActionDef, visit: ActionVisit): void {
  const call = firstCall(visit)?.[1];
  if (call?.tool === state.tool) return;
  if (!call || (call.status !== "done" && !isUnderWay(call))) return stop(draft, { why: "restart" });
  throw new Error(
    `The state has called ${call.tool}, which is no longer its tool. Restore it until such runs have moved on.`,
  );
}

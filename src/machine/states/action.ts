// An `action` state makes one tool call, with arguments from code. With no tool it only branches.
import { withDetail } from "../../util/text.js";
import { OPTION, stateOptions, STEP_OPTIONS } from "../definition/check/options.js";
import { toolOf, type BaseDef, type Fn, type RouteDef } from "../definition/definition.js";
import { parse } from "../definition/schema.js";
import { applyUpdate } from "../engine/data.js";
import { RunDraft } from "../engine/draft.js";
import { addNews } from "../engine/news.js";
import { fail, stop } from "../engine/stop.js";
import { firstCall, startCalls } from "../engine/tool-calls.js";
import { follow, leaveByNext } from "../engine/transitions.js";
import type { Call, Visit } from "../format/snapshot.js";
import type { StateKind } from "./kind.js";

export interface ActionDef extends BaseDef {
  kind: "action";
  tool?: string;
  args?: Fn;
  rejected?: RouteDef;
}

export const action: StateKind<ActionDef> = {
  options(written) {
    const { name, fn, route } = OPTION;
    const optional = { ...STEP_OPTIONS, update: fn };
    return "tool" in written || "args" in written
      ? stateOptions({ tool: name, args: fn, next: route }, { ...optional, rejected: route })
      : stateOptions({ next: route }, optional);
  },
  routes: ({ rejected }) => ({ rejected }),
  uses: ({ tool }) => ({ tools: tool === undefined ? [] : [tool] }),
  describe: ({ tool }) => withDetail("action", tool),
  shape: "box",
  keepsConsent: true,
  begin,
  advance,
  windDown,
  suspend,
  upgrade,
};

function begin(draft: RunDraft, { tool: name, args }: ActionDef): void {
  if (name === undefined || !args) return;
  const tool = toolOf(draft.machine, name)!;
  const parsed = parse(tool.input, draft.runUserFunction("args", args), "args");
  if (parsed.problem !== undefined) throw new Error(`\`args\` does not fit the tool ${name}: ${parsed.problem}.`);
  draft.visit.calls[draft.nextId("c")] = { tool: name, args: parsed.value, effect: tool.effect, status: "new" };
}

function advance(draft: RunDraft, state: ActionDef): boolean {
  const call = firstCall(draft)?.[1];
  if (call && call.status !== "done") return startCalls(draft);
  const error = call?.error;
  if (call && error) addNews(draft, "codeCallFailed", { tool: call.tool, message: error.message });
  else if (call) addNews(draft, "codeCalled", { tool: call.tool });
  const done = call && { args: call.args, result: call.result };
  if (draft.visit.updated) follow(draft, "next", state.next!, done);
  else if (!error) leaveByNext(draft, done);
  else if (error.kind === "tool" || state.rejected === undefined) fail(draft, error);
  else {
    draft.run.error = error;
    follow(draft, "rejected", state.rejected);
    // Unlike a rejected approval, this route is taken because of the error.
    delete draft.run.errorIsPast;
  }
  return true;
}

/** The action's write, if it was carried out or refused while the state was being left. */
function finishedWrite(draft: RunDraft): Call | undefined {
  const call = firstCall(draft)?.[1];
  return call?.effect !== "read" && call?.status === "done" && call.attempts ? call : undefined;
}

function windDown(draft: RunDraft, state: ActionDef | undefined): boolean {
  const { visit } = draft;
  const write = finishedWrite(draft);
  if (!state || visit.stop?.why !== "exit" || visit.updated || !write || write.error) return false;
  applyUpdate(draft, "update", state.update, { args: write.args, result: write.result });
  visit.updated = true;
  addNews(draft, "codeCalled", { tool: write.tool });
  return false;
}

/** A write that has been made is kept, so that "$back" goes on from its result. */
function suspend(draft: RunDraft): Partial<Visit> | undefined {
  const { calls, updated } = draft.visit;
  return finishedWrite(draft) && { calls, updated };
}

function upgrade(draft: RunDraft, state: ActionDef): void {
  const call = firstCall(draft)?.[1];
  if (call?.tool === state.tool) return;
  if (!call || call.status === "new" || call.status === "asking") return stop(draft, { why: "restart" });
  throw new Error(
    `The state has called ${call.tool}, which is no longer its tool. Restore it until such runs have moved on.`,
  );
}

// The states that need no model: action, wait and approval.
import { own, toolOf, type ActionDef, type ApprovalDef, type WaitDef } from "../definition.js";
import { copy, findNonJson } from "../json.js";
import { parse } from "../schema.js";
import { requestApproval } from "./approvals.js";
import { firstCall, startCalls } from "./calls.js";
import { takeOldest } from "./inbox.js";
import { noteProgress } from "./limits.js";
import { follow, leaveByNext } from "./routes.js";
import { fail } from "./stop.js";
import type { Turn } from "./turn.js";

export function beginAction(turn: Turn, { tool: name, args }: ActionDef): void {
  if (name === undefined || !args) return;
  const tool = toolOf(turn.machine, name)!;
  const parsed = parse(tool.input, turn.call("args", args), "args");
  if (parsed.problem !== undefined) throw new Error(`\`args\` does not fit the tool ${name}: ${parsed.problem}.`);
  turn.visit.calls[turn.mint("c")] = { tool: name, args: parsed.value, effect: tool.effect, status: "new" };
}

export function advanceAction(turn: Turn, state: ActionDef): boolean {
  const call = firstCall(turn)?.[1];
  if (call && call.status !== "done") return startCalls(turn);
  const error = call?.error;
  if (!error) leaveByNext(turn, call && { args: call.args, result: call.result });
  else if (error.kind === "tool" || state.rejected === undefined) fail(turn, error);
  else {
    turn.run.error = error;
    follow(turn, "rejected", state.rejected);
  }
  return true;
}

export function advanceWait(turn: Turn, { on = {} }: WaitDef): boolean {
  const item = takeOldest(
    turn,
    Object.keys(on).filter((name) => on[name] !== undefined),
  );
  if (!item) return false;
  const { name, payload } = item;
  follow(
    turn,
    `on.${name}`,
    on[name]!,
    name === "message" ? { text: payload } : { payload: refitPayload(turn, name, payload) },
  );
  return true;
}

/** The event's schema may have changed while it waited in the inbox. */
function refitPayload(turn: Turn, name: string, payload: unknown): unknown {
  const parsed = parse(own(turn.machine.contract.events, name)!, payload, "payload");
  if (parsed.problem === undefined) return parsed.value;
  throw new Error(`The waiting event ${name} no longer fits its schema: ${parsed.problem}. Widen the schema.`);
}

export function beginApproval(turn: Turn, state: ApprovalDef): void {
  const subject = turn.call("subject", state.subject) ?? null;
  const problem = findNonJson(subject, "subject");
  if (problem) throw new Error(`${problem}.`);
  requestApproval(
    turn,
    { subject: copy(subject), reason: turn.text("reason", state.reason) },
    state,
    state.timeout?.after,
  );
}

export function advanceApproval(turn: Turn, state: ApprovalDef): boolean {
  const { verdict } = turn.visit;
  if (!verdict) return false;
  noteProgress(turn.run);
  if (verdict.outcome === "approved") follow(turn, "approved", state.approved, { votes: verdict.votes });
  else if (verdict.outcome === "rejected") follow(turn, "rejected", state.rejected, { vote: verdict.votes.at(-1) });
  else if (state.timeout) follow(turn, "timeout", state.timeout);
  else fail(turn, { kind: "expired", message: "The approval was not given in time." });
  return true;
}

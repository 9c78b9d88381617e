// Tool calls, from the policies to the outcome. Model states and actions share this.
import { millis } from "../../util/duration.js";
import { equal, own } from "../../util/json.js";
import { quote } from "../../util/text.js";
import { stricter, toolOf, type PolicyDef } from "../definition/definition.js";
import { parse } from "../definition/schema.js";
import { toolsOf } from "../definition/uses.js";
import type { ToolCommand, ToolOutcome } from "../format/events.js";
import { claimCallKey, plusOne } from "../format/keys.js";
import type { Call } from "../format/snapshot.js";
import { requestApproval } from "./approvals.js";
import { isOverdue, type Cause } from "./budget.js";
import type { RunDraft } from "./draft.js";
import { holdOf, lockCorrections } from "./holds.js";
import { blockedOn } from "./status.js";
import { unknownPassed } from "./upgrade.js";

const DEFAULT_TIMEOUT = "10m";
const DEFAULT_ATTEMPTS = 5;

export function policyOf(draft: RunDraft, tool: string): PolicyDef {
  return own(draft.machine.policies, tool) ?? {};
}

/** Why the tool's `after` or `deny` policy forbids the call, if one does. */
export function policyObjection(draft: RunDraft, tool: string, args: unknown): string | undefined {
  const { after = [], deny } = policyOf(draft, tool);
  const missing = after.find((state) => !draft.run.passed.includes(state));
  if (missing === undefined) return draft.userObjection(`policies.${tool}.deny`, deny, { args });
  // It may be the same state under another version's name. To deny the call could fail a run that has done no wrong.
  const unknown = unknownPassed(draft);
  if (unknown === undefined) return draft.sentence("callTooEarly", { tool, state: quote(missing) });
  throw new Error(
    `${tool} may run only after ${quote(missing)}, and the run has passed ${quote(unknown)}, which is gone. ` +
      `Map it with \`renamed\`, or move the run to ${quote(missing)} with \`amend\`.`,
  );
}

/** Opens an approval for the call if it needs one, and says whether it did. */
function requestApprovalIfNeeded(draft: RunDraft, id: string, call: Call): boolean {
  const { tool, args } = call;
  const gate = policyOf(draft, tool).approval;
  if (!gate || call.approved) return false;
  if (gate.when && !draft.runUserFunction(`policies.${tool}.approval.when`, gate.when, { args })) return false;
  const reason = draft.userText(`policies.${tool}.approval.reason`, gate.reason, { args });
  call.status = "asking";
  requestApproval(draft, { call: id, tool, subject: args, reason }, gate, gate.deadline);
  return true;
}

/** Opens the approvals of one model turn together. The policies are asked again when each call's time comes. */
export function requestApprovalEarly(draft: RunDraft, id: string, call: Call): void {
  if (policyOf(draft, call.tool).approval && policyObjection(draft, call.tool, call.args) === undefined)
    requestApprovalIfNeeded(draft, id, call);
}

/** Starts the calls that may start now. Reads run side by side; a write waits for every call before it, and runs alone. */
export function startCalls(draft: RunDraft): boolean {
  const hold = holdOf(draft);
  if (isOverdue(draft.run) || hold === "calls") return false;
  let started = false;
  for (const [index, [id, call]] of Object.entries(draft.visit.calls).entries()) {
    if (call.status === "done" && call.error) continue;
    const isRead = call.effect === "read";
    if (call.status === "new" && call.effect && (isRead || (index === 0 && !hold))) {
      startIfAllowed(draft, id, call);
      started = true;
    }
    if (!isRead) break;
  }
  return started;
}

function startIfAllowed(draft: RunDraft, id: string, call: Call): void {
  const objection = upgradeCall(draft, call) ?? policyObjection(draft, call.tool, call.args);
  if (objection === undefined && requestApprovalIfNeeded(draft, id, call)) return;
  traceCall(draft, id, call);
  if (objection === undefined) startCall(draft, id, call);
  else finishCall(draft, id, { error: { kind: "denied", message: objection } });
}

export function traceCall(draft: RunDraft, id: string, { tool, args, traced }: Call): void {
  if (!traced) draft.trace({ type: "call", call: id, tool, args });
}

/** A deploy may have changed the tool while the call waited. Arguments that change are approved afresh. */
function upgradeCall(draft: RunDraft, call: Call): string | undefined {
  const tool = toolOf(draft.machine, call.tool);
  if (!tool || !toolsOf(draft.state).includes(call.tool)) return draft.sentence("callGone", { tool: call.tool });
  const parsed = parse(tool.input, call.args, "args");
  if (parsed.problem !== undefined) return draft.sentence("callMisfit", { tool: call.tool, problem: parsed.problem });
  if (!equal(parsed.value, call.args)) {
    call.args = parsed.value;
    delete call.approved;
  }
  call.effect = tool.effect;
  return undefined;
}

export function startCall(draft: RunDraft, id: string, call: Call): void {
  call.effect = stricter(call.effect!, toolOf(draft.definition, call.tool)?.effect);
  call.key ??= claimCallKey(draft.run, call);
  call.status = "running";
  delete call.block;
  draft.commands.push(toolCommandOf(draft, id, call));
}

export function toolCommandOf(draft: RunDraft, id: string, { tool, args, effect = "read", key }: Call): ToolCommand {
  const contract = toolOf(draft.definition, tool);
  const timeoutMs = millis(contract?.timeout ?? DEFAULT_TIMEOUT);
  const attempts = effect === "once" ? 1 : (contract?.attempts ?? DEFAULT_ATTEMPTS);
  return { type: "tool", id, tool, args, effect, timeoutMs, attempts, key };
}

export function cancelled({ sentence }: RunDraft, how: "callNeverRan" | "callAborted", { tool }: Call): Cause {
  return { kind: "tool", code: "cancelled", message: sentence(how, { tool }) };
}

export function receiveToolOutcome(draft: RunDraft, id: string, outcome: ToolOutcome): void {
  const call = own(draft.visit.calls, id);
  if (call?.status !== "running") return;
  call.attempts = (call.attempts ?? 0) + outcome.attempts;
  if (outcome.effect) call.effect = outcome.effect;
  if ("result" in outcome) return finishCall(draft, id, { result: outcome.result });
  if ("aborted" in outcome && call.attempts === 0) {
    const isHeld = call.recalled && !draft.run.visit.stop && !draft.visit.halted;
    if (isHeld) return void Object.assign(call, { status: "new", traced: true, recalled: undefined });
    return finishCall(draft, id, { error: cancelled(draft, "callNeverRan", call) });
  }

  const isRead = call.effect === "read";
  const message = "error" in outcome ? outcome.error : "unknown" in outcome ? outcome.unknown : "it was aborted";
  if (call.undoes !== undefined) {
    block(draft, id, call, `${call.tool} could not undo call ${call.undoes}: ${message}`);
  } else if ("error" in outcome) {
    finishCall(draft, id, {
      error: { kind: "tool", message, ...(outcome.code !== undefined && { code: outcome.code }) },
    });
  } else if (!isRead) {
    block(draft, id, call, `It is not known whether ${call.tool} took effect: ${message}`);
  } else {
    finishCall(draft, id, {
      error: "aborted" in outcome ? cancelled(draft, "callAborted", call) : { kind: "tool", message },
    });
  }
}

function block(draft: RunDraft, id: string, call: Call, message: string): void {
  call.status = "blocked";
  call.block = { message, since: draft.now };
  draft.trace({ type: "blocked", blocked: blockedOn(draft.run, id, call) });
}

export function finishCall(draft: RunDraft, id: string, outcome: { result: unknown } | { error: Cause }): void {
  const { run } = draft;
  const call = draft.visit.calls[id]!;
  const ending = "error" in outcome ? { error: { ...outcome.error, state: run.state } } : outcome;
  Object.assign(call, { status: "done" }, ending);
  delete call.block;
  draft.trace({ type: "result", call: id, attempts: call.attempts ?? 0, ...ending });

  if (call.effect !== "read" && call.attempts) delete run.consent;
  if (!("result" in outcome) || call.undoes !== undefined) return;
  if (call.effect !== "read") lockCorrections(draft, call.tool);
  const isGated = call.effect !== "read" && own(draft.definition?.policies, call.tool)?.after;
  if (isGated && !run.written?.includes(call.tool)) run.written = [...(run.written ?? []), call.tool];
  // A worker that lacks the agent cannot read its policies, so any call may turn out to have an `undo`.
  if (!draft.definition || own(draft.definition.policies, call.tool)?.undo)
    run.undos = [...run.undos, { call: id, tool: call.tool, args: call.args, result: outcome.result }];
  else if (call.effect !== "read") run.withoutUndo = plusOne(run.withoutUndo, call.tool);
}

/** The oldest call whose result the state has yet to use. */
export function firstCall(draft: RunDraft): [string, Call] | undefined {
  for (const id in draft.visit.calls) return [id, draft.visit.calls[id]!];
  return undefined;
}

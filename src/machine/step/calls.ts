// Tool calls, from the policies to the outcome. Model states and actions share this.
import { own, toolOf, toolsOf, type PolicyDef } from "../definition.js";
import { millis } from "../duration.js";
import type { ToolOutcome } from "../events.js";
import { equal } from "../json.js";
import { claimCallKey, plusOne } from "../keys.js";
import { stricter } from "../retries.js";
import { parse } from "../schema.js";
import type { Call } from "../snapshot.js";
import { blockedOn } from "../status.js";
import { quote } from "../text.js";
import { requestApproval } from "./approvals.js";
import { isOverdue, type Cause } from "./limits.js";
import type { Turn } from "./turn.js";

const DEFAULT_TIMEOUT = "10m";
const DEFAULT_ATTEMPTS = 5;

export function policyOf(turn: Turn, tool: string): PolicyDef {
  return own(turn.machine.policies, tool) ?? {};
}

/** What `after` or `deny` has against a call. */
export function objectionTo(turn: Turn, tool: string, args: unknown): string | undefined {
  const { after = [], deny } = policyOf(turn, tool);
  const missing = after.find((state) => !turn.run.passed.includes(state));
  if (missing !== undefined) return `${tool} may run only after the state ${quote(missing)}.`;
  return turn.objection(`policies.${tool}.deny`, deny, { args });
}

/** Opens an approval for the call if it needs one, and says whether it did. */
function askIfGated(turn: Turn, id: string, call: Call): boolean {
  const { tool, args } = call;
  const gate = policyOf(turn, tool).approval;
  if (!gate || call.approved) return false;
  if (gate.when && !turn.call(`policies.${tool}.approval.when`, gate.when, { args })) return false;
  const reason = turn.text(`policies.${tool}.approval.reason`, gate.reason, { args });
  call.status = "asking";
  requestApproval(turn, { call: id, tool, subject: args, reason }, gate, gate.deadline);
  return true;
}

/** Opens the approvals of one model turn together. The policies are asked again when each call's time comes. */
export function askAhead(turn: Turn, id: string, call: Call): void {
  if (policyOf(turn, call.tool).approval && objectionTo(turn, call.tool, call.args) === undefined)
    askIfGated(turn, id, call);
}

/** Starts the calls whose time has come: reads side by side, and anything else alone and in order. */
export function startCalls(turn: Turn): boolean {
  if (isOverdue(turn.run)) return false;
  let started = false;
  for (const [index, [id, call]] of Object.entries(turn.visit.calls).entries()) {
    if (call.status === "done" && call.error) continue;
    const isRead = call.effect === "read";
    if (call.status === "new" && call.effect && (isRead || index === 0)) {
      admit(turn, id, call);
      started = true;
    }
    if (!isRead) break;
  }
  return started;
}

function admit(turn: Turn, id: string, call: Call): void {
  const objection = refit(turn, call) ?? objectionTo(turn, call.tool, call.args);
  if (objection === undefined && askIfGated(turn, id, call)) return;
  turn.note({ type: "call", call: id, tool: call.tool, args: call.args });
  if (objection === undefined) launch(turn, id, call);
  else conclude(turn, id, { error: { kind: "denied", message: objection } });
}

/** A deploy may have changed the tool while the call waited. Arguments that change are approved afresh. */
function refit(turn: Turn, call: Call): string | undefined {
  const tool = toolOf(turn.machine, call.tool);
  if (!tool || !toolsOf(turn.state).includes(call.tool)) return `${call.tool} is no longer offered in this state.`;
  const parsed = parse(tool.input, call.args, "args");
  if (parsed.problem !== undefined) return `The arguments no longer fit ${call.tool}: ${parsed.problem}.`;
  if (!equal(parsed.value, call.args)) {
    call.args = parsed.value;
    delete call.approved;
  }
  call.effect = tool.effect;
  return undefined;
}

export function launch(turn: Turn, id: string, call: Call): void {
  const contract = toolOf(turn.definition, call.tool);
  const effect = (call.effect = stricter(call.effect!, contract?.effect));
  call.key ??= claimCallKey(turn.run, call);
  call.status = "running";
  delete call.block;
  turn.commands.push({
    type: "tool",
    id,
    tool: call.tool,
    args: call.args,
    effect,
    timeoutMs: millis(contract?.timeout ?? DEFAULT_TIMEOUT),
    attempts: effect === "once" ? 1 : (contract?.attempts ?? DEFAULT_ATTEMPTS),
    key: call.key,
  });
}

function cancelled(tool: string, how: string): Cause {
  return { kind: "tool", code: "cancelled", message: `The call to ${tool} was cancelled ${how}.` };
}

export function neverRan(tool: string): Cause {
  return cancelled(tool, "before it ran, because its state ended");
}

export function receiveToolOutcome(turn: Turn, id: string, outcome: ToolOutcome): void {
  const call = own(turn.visit.calls, id);
  if (call?.status !== "running") return;
  call.attempts = (call.attempts ?? 0) + outcome.attempts;
  if (outcome.effect) call.effect = outcome.effect;
  if ("result" in outcome) return conclude(turn, id, { result: outcome.result });
  if ("aborted" in outcome && call.attempts === 0) return conclude(turn, id, { error: neverRan(call.tool) });

  const isRead = call.effect === "read";
  const message = "error" in outcome ? outcome.error : "unknown" in outcome ? outcome.unknown : "it was aborted";
  if (call.undoes !== undefined) {
    block(turn, id, call, `${call.tool} could not undo call ${call.undoes}: ${message}`);
  } else if ("error" in outcome) {
    conclude(turn, id, { error: { kind: "tool", message, ...(outcome.code !== undefined && { code: outcome.code }) } });
  } else if (!isRead) {
    block(turn, id, call, `It is not known whether ${call.tool} took effect: ${message}`);
  } else {
    conclude(turn, id, {
      error: "aborted" in outcome ? cancelled(call.tool, "while it ran") : { kind: "tool", message },
    });
  }
}

function block(turn: Turn, id: string, call: Call, message: string): void {
  call.status = "blocked";
  call.block = { message, since: turn.now };
  turn.note({ type: "blocked", blocked: blockedOn(turn.run, id, call) });
}

export function conclude(turn: Turn, id: string, outcome: { result: unknown } | { error: Cause }): void {
  const { run } = turn;
  const call = turn.visit.calls[id]!;
  const ending = "error" in outcome ? { error: { ...outcome.error, state: run.state } } : outcome;
  Object.assign(call, { status: "done" }, ending);
  delete call.block;
  turn.note({ type: "result", call: id, attempts: call.attempts ?? 0, ...ending });

  if (!("result" in outcome) || call.undoes !== undefined) return;
  // With no machine at hand, any call may turn out to have an `undo`.
  if (!turn.definition || own(turn.definition.policies, call.tool)?.undo)
    run.undos = [...run.undos, { call: id, tool: call.tool, args: call.args, result: outcome.result }];
  else if (call.effect !== "read") run.withoutUndo = plusOne(run.withoutUndo, call.tool);
}

/** The oldest call that is not settled. */
export function firstCall(turn: Turn): [string, Call] | undefined {
  for (const id in turn.visit.calls) return [id, turn.visit.calls[id]!];
  return undefined;
}

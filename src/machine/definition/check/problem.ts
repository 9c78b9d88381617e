import type { Problem } from "../types/contract.js";

/** Users match on these, so none may change its meaning. */
export type ProblemCode =
  // A name refers to nothing.
  | "unknown-state"
  | "unknown-tool"
  | "unknown-field"
  | "unknown-event"
  // An option does not exist, is missing, or has a wrong value.
  | "unknown-key"
  | "invalid-option"
  // Two options cannot go together.
  | "conflicting-options"
  // A tool is named `finish`, `record` or `choose`, or an event `message`.
  | "reserved-name"
  // Providers would refuse the name.
  | "invalid-name"
  // A schema does not describe plain JSON.
  | "schema-not-json"
  // A route's last edge has a `when`, or an earlier one has none.
  | "guarded-last-edge"
  | "unguarded-edge"
  // A model state can finish, but has nowhere to go.
  | "missing-next"
  // No path leads to the state.
  | "unreachable-state"
  // No path leads to an end. A warning for an open chat, or if a cancel does.
  | "no-final-state"
  // A path reaches a tool without passing its `after` states.
  | "after-evaded"
  // `"$back"` can be reached outside a detour.
  | "no-way-back"
  // A detour would restart a state's children.
  | "repeated-work"
  // A side chat's or guardrail's tool writes, or needs approval.
  | "not-a-read"
  // No state collects a `correctable` field.
  | "not-collected"
  // A group's exit leads nowhere.
  | "missing-exit"
  // Warning: nothing takes this event.
  | "unhandled-event"
  // Warning: a chat will not see a private field.
  | "private-field"
  // Warning: a grounded field is named like cents, and `cents` lacks it.
  | "undeclared-cents"
  // Warnings: an edge or an escalation can never happen.
  | "unused-next"
  | "late-escalation"
  // The live check's, of open runs that the new code does not fit. docs/reference/workers.md gives the edits behind each.
  | "state-gone"
  | "state-restarts"
  | "data-misfit"
  | "call-changed"
  | "call-denied"
  | "event-misfit"
  | "detour-changed"
  | "undo-changed"
  | "agent-gone"
  | "unreadable"
  | "wrong-queue";

export function error(code: ProblemCode, message: string, where: Pick<Problem, "state" | "path"> = {}): Problem {
  return { severity: "error", code, message, ...where };
}

export function warning(code: ProblemCode, message: string, where: Pick<Problem, "state" | "path"> = {}): Problem {
  return { severity: "warning", code, message, ...where };
}

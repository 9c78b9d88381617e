// Rule 4: a run that has written is not closed as if it had not.
import type { ModelRequest } from "../../../interfaces/model.js";
import type { Definition } from "../../../machine/definition/definition.js";
import { ownersOf } from "../../../machine/definition/inheritance.js";
import type { TraceEvent } from "../../../machine/definition/types/status.js";
import { own } from "../../../util/json.js";
import { quote } from "../../../util/text.js";
import type { Breach, Case } from "./memory.js";

/** What the request's `choose` offers. */
export function choicesIn({ tools }: ModelRequest): string[] {
  const parameters = tools.find(({ name }) => name === "choose")?.parameters;
  return (parameters as { properties?: { to?: { enum?: string[] } } } | undefined)?.properties?.to?.enum ?? [];
}

/** Two edges to one state are offered as `name#1` and `name#2`. */
const nameOf = (choice: string): string => choice.replace(/#\d+$/, "");

export function targetOf(machine: Definition, choice: string): Definition["states"][string] | undefined {
  return own(machine.states, nameOf(choice));
}

export function judgeOffer(at: Case, request: ModelRequest): Breach | undefined {
  const choice = at.run.hasWritten && choicesIn(request).find((it) => isFalseEnd(at, at.run.state, it));
  if (!choice) return undefined;
  return { rule: "truth", message: `The model was offered ${quote(choice)}, after a write with no undo.` };
}

export function judgeChoice(
  at: Case,
  { via, from, state }: Extract<TraceEvent, { type: "entered" }>,
): Breach | undefined {
  if (via !== "choose" || !at.run.hasWritten || !isFalseEnd(at, from!, state)) return undefined;
  return { rule: "truth", message: `The model chose ${quote(state)}, after a write with no undo.` };
}

/** Whether the choice ends the run as cancelled, by inherited edges that have no `when`. */
function isFalseEnd({ machine }: Case, from: string, choice: string): boolean {
  const [state, target] = [machine.states[from], targetOf(machine, choice)];
  if (target?.kind !== "final" || target.outcome !== "cancelled") return false;
  if (state?.kind === "model" && state.choose?.some(({ to }) => to === nameOf(choice))) return false;
  const edges = ownersOf(machine, from).flatMap(([, { choose = [] }]) =>
    choose.filter(({ to }) => to === nameOf(choice)),
  );
  return edges.every(({ when }) => !when);
}

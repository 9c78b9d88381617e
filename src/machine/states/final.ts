// A `final` state ends the run.
import { z } from "zod";
import { clip, quote, withDetail } from "../../util/text.js";
import { OPTION, stateOptions } from "../definition/check/options.js";
import type { BaseDef, Fn, TextDef } from "../definition/definition.js";
import { parse } from "../definition/schema.js";
import type { Outcome } from "../definition/types/contract.js";
import { RunDraft } from "../engine/draft.js";
import { end, MAX_REASON } from "../engine/undo.js";
import type { StateKind } from "./kind.js";

export interface FinalDef extends BaseDef {
  kind: "final";
  outcome?: Outcome;
  output?: Fn;
  reason?: TextDef;
}

export const final: StateKind<FinalDef> = {
  options: ({ outcome = "completed" }) =>
    outcome === "completed"
      ? stateOptions({ output: OPTION.fn }, { outcome: z.string() })
      : stateOptions({ outcome: z.enum(["completed", "failed", "cancelled"]) }, { reason: OPTION.text }),
  describe: ({ outcome = "completed" }) => withDetail("final", outcome),
  shape: "pill",
  endsRun: true,
  begin,
  advance: () => false,
};

function begin(draft: RunDraft, state: FinalDef): void {
  const { outcome = "completed" } = state;
  if (outcome === "completed") {
    const parsed = parse(draft.machine.contract.output, draft.runUserFunction("output", state.output!), "output");
    if (parsed.problem !== undefined) throw new Error(`\`output\` does not fit the agent's output: ${parsed.problem}.`);
    return end(draft, { outcome, output: parsed.value });
  }
  const { timedOut } = draft.visit;
  const error = draft.run.errorIsPast ? undefined : draft.run.error;
  const after = timedOut === undefined ? "" : `, after ${quote(timedOut)} timed out`;
  const reason = state.reason === undefined ? error?.message : draft.userText("reason", state.reason);
  end(draft, {
    outcome,
    reason: clip(reason ?? `The run ended in the state ${quote(draft.run.state)}${after}.`, MAX_REASON),
    failure: error,
  });
}

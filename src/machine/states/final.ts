// What a `final` state does.
import { clip, quote } from "../../util/text.js";
import type { FinalDef } from "../definition/kinds/final.js";
import { parse } from "../definition/schema.js";
import type { RunDraft } from "../engine/draft.js";
import type { Behaviour } from "../engine/kinds.js";
import { end, MAX_REASON } from "../engine/undo.js";
import type { FinalVisit } from "../format/snapshot.js";

export const final: Behaviour<FinalDef, FinalVisit> = { begin };

function begin(draft: RunDraft, state: FinalDef, { timedOut }: FinalVisit): void {
  const { outcome = "completed" } = state;
  if (outcome === "completed") {
    const parsed = parse(draft.machine.contract.output, draft.runUserFunction("output", state.output!), "output");
    if (parsed.problem !== undefined) throw new Error(`\`output\` does not fit the agent's output: ${parsed.problem}.`);
    return end(draft, { outcome, output: parsed.value });
  }
  const error = draft.run.errorIsPast ? undefined : draft.run.error;
  const after = timedOut === undefined ? "" : `, after ${quote(timedOut)} timed out`;
  const reason = state.reason === undefined ? error?.message : draft.userText("reason", state.reason);
  end(draft, {
    outcome,
    reason: clip(reason ?? `The run ended in the state ${quote(draft.run.state)}${after}.`, MAX_REASON),
    failure: error,
  });
}

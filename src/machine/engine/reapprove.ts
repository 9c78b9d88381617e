// An approval was given to one run. A fork that begins past an approval state asks again before it does anything.
import { own } from "../../util/json.js";
import { kindOf } from "../states/kind.js";
import { readUserAnswer } from "./consent.js";
import type { RunDraft } from "./draft.js";

/** Makes one move, and says whether there was one to make. `confirmed` are the states that were approved anew. */
export function reapprove(draft: RunDraft, confirmed: string[]): boolean {
  const { run, visit } = draft;
  if (Object.keys(run.approvals).length > 0) return readUserAnswer(draft);
  const owed = run.passed.filter((name) => {
    const state = own(draft.machine.states, name);
    return state && kindOf(state).reapprove && !confirmed.includes(name);
  });
  const [name] = owed;
  const { verdict } = visit;
  delete visit.verdict;

  if (name !== undefined && !run.cancel && (!verdict || verdict.outcome === "approved")) {
    if (verdict) run.reasked = [...confirmed, name];
    else askAgain(draft, name);
    return true;
  }
  run.passed = run.passed.filter((passed) => !owed.includes(passed));
  delete run.reasked;
  if (name !== undefined && verdict) {
    // The fork goes the way that the approval state would have sent it.
    run.state = name;
    run.visit = { kind: draft.state.kind, begun: true, calls: {}, verdict };
  }
  return true;
}

function askAgain(draft: RunDraft, name: string): void {
  const state = draft.machine.states[name]!;
  kindOf(state).reapprove!(draft, state, name);
}

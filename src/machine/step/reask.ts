// An approval was given to one run. A fork that begins past an approval state asks again before it does anything.
import { own, type ApprovalDef } from "../definition.js";
import { quote } from "../text.js";
import { requestApproval } from "./approvals.js";
import { readUserAnswer } from "./ask.js";
import { beginApproval } from "./plain-states.js";
import type { Turn } from "./turn.js";

/** Makes one move, and says whether there was one to make. `confirmed` are the states that were approved anew. */
export function reask(turn: Turn, confirmed: string[]): boolean {
  const { run, visit } = turn;
  if (Object.keys(run.approvals).length > 0) return readUserAnswer(turn);
  const owed = run.passed.filter(
    (name) => own(turn.machine.states, name)?.kind === "approval" && !confirmed.includes(name),
  );
  const [name] = owed;
  const { verdict } = visit;
  delete visit.verdict;

  if (name !== undefined && !run.cancel && (!verdict || verdict.outcome === "approved")) {
    if (verdict) run.reasked = [...confirmed, name];
    else ask(turn, name, turn.machine.states[name] as ApprovalDef);
    return true;
  }
  run.passed = run.passed.filter((passed) => !owed.includes(passed));
  delete run.reasked;
  if (name !== undefined && verdict) {
    // The fork goes the way that the approval state would have sent it.
    run.state = name;
    run.visit = { kind: "approval", begun: true, calls: {}, verdict };
  }
  return true;
}

function ask(turn: Turn, name: string, state: ApprovalDef): void {
  try {
    beginApproval(turn, state);
  } catch {
    // The states since may have cleared what `subject` and `reason` read.
    const reason = `This fork begins past the approval state ${quote(name)}, so it asks again.`;
    requestApproval(turn, { subject: turn.run.data, reason }, state, state.timeout?.after);
  }
}

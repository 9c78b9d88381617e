// The ways out that a model may `choose` now.
import { own } from "../../../util/json.js";
import { writeIsAhead, writeMayOvertake } from "../../definition/ahead.js";
import { PROCEED, WITHDRAW, type ChoiceDef } from "../../definition/definition.js";
import { ownersOf, type Owner } from "../../definition/inheritance.js";
import type { ModelDef } from "../../definition/kinds/model.js";
import { mayInterruptFor } from "../../engine/detours.js";
import type { RunDraft } from "../../engine/draft.js";
import { isInterruptible, isTooLateFor } from "../../engine/exits.js";
import { isWriting } from "../../format/snapshot.js";
import { objectionOf } from "../../view/messages.js";

export interface Option {
  /** The target's name, numbered where two edges share it. */
  name: string;
  edge: ChoiceDef;
  branch: number;
  /** Set where the edge is the machine's or a group's. */
  owner?: Owner;
}

/** The edges of `choose` that hold now: the state's own, and in a chat those that it inherits, with a way to withdraw. */
export function optionsOf(draft: RunDraft, state: ModelDef): Option[] {
  const { run, machine } = draft;
  // Once the run's last step is over, or may be, it is too late for the user to send it another way.
  const mayInherit = state.chat && run.visit.kind !== "final" && !isWriting(run.visit);
  const edges = [[undefined, state] as const, ...(mayInherit ? ownersOf(machine, run.state) : [])].flatMap(
    ([owner, { choose = [] }]) => choose.map((edge, branch) => ({ edge, branch, owner })),
  );
  const options = edges
    .map((option, index) => {
      const { to } = option.edge;
      const shared = edges.some((other) => other !== option && other.edge.to === to);
      return { ...option, name: shared ? `${to}#${index + 1}` : to };
    })
    .filter(({ edge, owner }) => owner === undefined || (mayInterruptFor(draft, edge.to) && !isTooLateFor(draft, edge)))
    .filter(({ edge, branch }) => !edge.when || draft.runUserFunction(`choose[${branch}].when`, edge.when));
  if (!state.chat || !mayBeWrittenPast(draft)) return options;

  const givesUp = ({ edge, owner }: Option): boolean =>
    own(machine.states, edge.to)?.kind === "final" && (owner === undefined || isInterruptible(draft));
  const way = (to: string, description: string): Option => ({ name: to, edge: { to, description }, branch: 0 });
  if (objectionOf(run)) return [...options, way(PROCEED, draft.sentence("proceedWay"))];
  return options.some(givesUp) ? options : [...options, way(WITHDRAW, draft.sentence("withdrawWay"))];
}

/** Whether a write may follow that this chat's model does not decide on, or that an earlier approval stands behind. */
function mayBeWrittenPast({ run, machine }: RunDraft): boolean {
  const callers = (run.detours ?? []).map(({ state }) => state);
  if (callers.some((state) => writeIsAhead(machine, state))) return true;
  const hasUnusedApproval = run.grants.some(({ spent }) => Object.keys(spent).length === 0);
  return run.visit.side || hasUnusedApproval ? writeIsAhead(machine, run.state) : writeMayOvertake(machine, run.state);
}

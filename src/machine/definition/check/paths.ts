// Checks the graph: what can be reached, what can end, and that every detour can return.
import { quote } from "../../../util/text.js";
import { BACK, type Definition } from "../definition.js";
import { closure, edgesOf, isInterrupt, leadsBack, type GraphEdge } from "../graph.js";
import { kindOf } from "../kinds/kind.js";
import type { Problem } from "../types/contract.js";
import { checkAfter } from "./after.js";
import { error, warning } from "./problem.js";

export function checkPaths(machine: Definition): Problem[] {
  const edges = edgesOf(machine);
  const reachable = closure([machine.initial], edges, "from", "to");
  const unreachable = Object.keys(machine.states)
    .filter((state) => !reachable.has(state))
    .map((state) =>
      error("unreachable-state", `No path leads to the state ${quote(state)}. Add an edge to it, or remove it.`, {
        state,
      }),
    );
  return [
    ...unreachable,
    ...checkEnds(machine, edges, reachable),
    ...checkDetours(machine, edges, reachable),
    ...checkAfter(machine, edges),
  ];
}

function checkEnds(machine: Definition, edges: GraphEdge[], reachable: Set<string>): Problem[] {
  const states = Object.entries(machine.states);
  const finals = states.filter(([, state]) => kindOf(state).endsRun).map(([name]) => name);
  const openChats = states.filter(([, state]) => kindOf(state).mayStayForEver?.(state)).map(([name]) => name);
  // A detour ends where it returns; its caller is judged by itself.
  const ordinary = edges.filter((edge) => !(isInterrupt(edge) && leadsBack(machine, edge.to)));
  const meant = ordinary.filter((edge) => edge.owner !== "" || isInterrupt(edge));
  const ends = closure([...finals, BACK], meant, "to", "from");
  const endsSomehow = closure([...finals, BACK, ...openChats], ordinary, "to", "from");

  return [...reachable]
    .filter((state) => !ends.has(state))
    .map((state) =>
      endsSomehow.has(state)
        ? warning(
            "no-final-state",
            `From ${quote(state)}, only a cancel or a failure ends the run. If that is not meant, add a \`timeout\` or an edge towards a final state.`,
            { state },
          )
        : error("no-final-state", `No final state can be reached from ${quote(state)}. Add an edge towards one.`, {
            state,
          }),
    );
}

function checkDetours(machine: Definition, edges: GraphEdge[], reachable: Set<string>): Problem[] {
  const detours = edges.filter((edge) => reachable.has(edge.from) && isInterrupt(edge) && leadsBack(machine, edge.to));
  const outside = closure(
    [machine.initial],
    edges.filter((edge) => !detours.includes(edge)),
    "from",
    "to",
  );
  const strays = edges.filter(({ from, to }) => to === BACK && outside.has(from));
  const repeats = detours.filter(({ from }) => {
    const state = machine.states[from]!;
    return kindOf(state).cannotResume && state.interruptible !== false;
  });
  const onePerState = (found: GraphEdge[]): GraphEdge[] => [...new Map(found.map((it) => [it.from, it])).values()];
  return [
    ...onePerState(strays).map(({ from, via }) =>
      error(
        "no-way-back",
        `states.${from}.${via} leads to "$back", but the run can come there with no detour to return from. ` +
          "Lead there only by `on` or `choose` edges of the machine or of a group, or name a state instead.",
        { state: from },
      ),
    ),
    ...onePerState(repeats).map(({ from, via, to }) =>
      error(
        "repeated-work",
        `The detour ${via} to ${quote(to)} would cancel the children of ${quote(from)}, and "$back" would start them again. ` +
          "Give that state `interruptible: false`.",
        { state: from },
      ),
    ),
  ];
}

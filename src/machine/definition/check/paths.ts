// Checks the graph: what can be reached, what can end, and whether a path evades an `after` policy.
import { quote } from "../../../util/text.js";
import { kindOf } from "../../states/kind.js";
import type { Definition } from "../definition.js";
import { edgesOf, passes, type GraphEdge } from "../graph.js";
import type { Problem } from "../types/contract.js";
import { toolsOf } from "../uses.js";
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
  return [...unreachable, ...checkEnds(machine, edges, reachable), ...checkAfter(machine, edges)];
}

function closure(start: string[], edges: GraphEdge[], near: "from" | "to", far: "from" | "to"): Set<string> {
  const found = new Set(start);
  for (const state of found) for (const edge of edges) if (edge[near] === state) found.add(edge[far]);
  return found;
}

function checkEnds(machine: Definition, edges: GraphEdge[], reachable: Set<string>): Problem[] {
  const states = Object.entries(machine.states);
  const finals = states.filter(([, state]) => kindOf(state).endsRun).map(([name]) => name);
  const openChats = states.filter(([, state]) => kindOf(state).mayStayForEver?.(state)).map(([name]) => name);
  const ordinary = edges.filter(({ via }) => via !== "onCancel" && via !== "onError");
  const ends = closure(finals, [...ordinary, ...edges.filter(({ inherited }) => !inherited)], "to", "from");
  const endsSomehow = closure([...finals, ...openChats], edges, "to", "from");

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

function checkAfter(machine: Definition, edges: GraphEdge[]): Problem[] {
  return Object.entries(machine.policies ?? {}).flatMap(([tool, { after = [] }]) =>
    after.flatMap((gate) => {
      const evasion = findEvasion(machine, edges, tool, gate);
      if (!evasion) return [];
      const path = [machine.initial, ...evasion.map(({ to }) => to)];
      const drawn = evasion.reduce((line, { via, to }) => `${line} -${via}-> ${to}`, machine.initial);
      const message =
        `${tool} must come after ${quote(gate)}, but this path reaches it without passing that state: ${drawn}. ` +
        `Route the path through ${quote(gate)}, or remove the tool from the state ${quote(path.at(-1)!)}.`;
      return error("after-evaded", message, { state: path.at(-1), path });
    }),
  );
}

/** The shortest path to a state that offers the tool, on which the gate's latest visit did not pass. */
function findEvasion(machine: Definition, edges: GraphEdge[], tool: string, gate: string): GraphEdge[] | undefined {
  const queue = [{ state: machine.initial, passed: false, cancelled: false, trail: [] as GraphEdge[] }];
  const seen = new Set<string>();
  for (const { state, passed, cancelled, trail } of queue) {
    const key = JSON.stringify([state, passed, cancelled]);
    if (seen.has(key)) continue;
    seen.add(key);
    if (!passed && toolsOf(machine.states[state]!).includes(tool)) return trail;
    for (const edge of edges) {
      if (edge.from !== state || (cancelled && edge.via === "onCancel")) continue;
      queue.push({
        state: edge.to,
        passed: edge.to !== gate && (state === gate ? passes(edge.via) : passed),
        cancelled: cancelled || edge.via === "onCancel",
        trail: [...trail, edge],
      });
    }
  }
  return undefined;
}

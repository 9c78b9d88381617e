// A diagram of what runs did, for where no worker can say what the machine declares.
import { BACK } from "../../machine/definition/definition.js";
import type { TraceEvent } from "../../machine/definition/types/status.js";
import type { Diagram, DiagramEdge, DiagramState } from "./diagram.js";
import { WITHOUT_EDGE } from "./marks.js";

/** A trace does not give the kind of a state. */
const UNKNOWN = "unknown" as DiagramState["kind"];

export function tracedDiagram(agent: string, traces: TraceEvent[][]): Diagram {
  const entries = traces.flatMap((events) => events.filter((event) => event.type === "entered"));
  const [names, groups, edges] = [new Set<string>(), new Set<string>(), new Map<string, DiagramEdge>()];
  for (const { state, from, via, owner, back } of entries) {
    names.add(from ?? state).add(state);
    if (from === undefined || WITHOUT_EDGE.includes(via)) continue;
    if (owner) groups.add(owner);
    const origin = owner === undefined ? { from } : { group: owner || undefined };
    const edge: DiagramEdge = { ...origin, to: back ? BACK : state, via, label: via, style: "plain" };
    edges.set(JSON.stringify(edge), edge);
  }
  return {
    agent,
    initial: (entries.find(({ via }) => via === "start") ?? entries[0])?.state ?? "",
    states: [...names].map((name) => ({ name, kind: UNKNOWN, note: "" })),
    edges: [...edges.values()],
    ...(groups.size > 0 && { groups: [...groups].map((name) => ({ name })) }),
    effects: {},
  };
}

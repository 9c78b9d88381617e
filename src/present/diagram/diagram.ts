// A machine as plain JSON, for pictures. No machine function runs here, so a query can return it.
import type { Definition } from "../../machine/definition/definition.js";
import { edgesOf, type GraphEdge } from "../../machine/definition/graph.js";
import { ownersOf } from "../../machine/definition/inheritance.js";
import type { Tool } from "../../machine/definition/types/contract.js";
import { kindNamed, kindOf, type StateDef, type StateKind } from "../../machine/definition/kinds/kind.js";
import { clip } from "../../util/text.js";
import { guardLabel } from "./guard.js";

const MAX_NOTE = 60;

export type Shape = StateKind<unknown>["shape"];

export interface Diagram {
  agent: string;
  initial: string;
  states: DiagramState[];
  edges: DiagramEdge[];
  /** Outer groups first. Absent where the machine has none. */
  groups?: DiagramGroup[];
  effects: Record<string, Tool["effect"]>;
}

export interface DiagramState {
  name: string;
  kind: StateDef["kind"];
  /** The kind, and what the state works with. */
  note: string;
  /** The innermost group that holds it. */
  group?: string;
}

export interface DiagramGroup {
  name: string;
  /** The group that holds this one. */
  group?: string;
}

export interface DiagramEdge {
  /** Absent for an edge of the machine or of a group, which is drawn once. */
  from?: string;
  /** The group whose edge it is. */
  group?: string;
  /** A state, or "$back". */
  to: string;
  via: string;
  branch?: number;
  label: string;
  style: "plain" | "error" | "timeout" | "cancel";
}

export function diagramOf(machine: Definition): Diagram {
  const edges = new Map<string, DiagramEdge>();
  for (const edge of edgesOf(machine)) {
    const { to, via, branch } = edge;
    const from = edge.owner === undefined ? edge.from : undefined;
    const group = edge.owner || undefined;
    const style = via === "onError" ? "error" : via === "onCancel" ? "cancel" : via === "timeout" ? via : "plain";
    const label = labelOf(edge, machine.states[edge.from]!);
    edges.set(JSON.stringify([from, group, via, branch]), { from, group, to, via, branch, label, style });
  }
  const innerFirst = Object.keys(machine.groups ?? {});
  const groups = innerFirst.map((name) => ({ name, group: innerFirst.find((it) => name.startsWith(`${it}.`)) }));
  return {
    agent: machine.contract.name,
    initial: machine.initial,
    states: Object.entries(machine.states).map(([name, state]) => ({
      name,
      kind: state.kind,
      note: clip(kindOf(state).describe(state), MAX_NOTE),
      group: ownersOf(machine, name)[0]![0] || undefined,
    })),
    edges: [...edges.values()],
    ...(groups.length > 0 && { groups: groups.reverse() }),
    effects: Object.fromEntries(
      Object.entries(machine.contract.tools ?? {}).map(([name, { effect }]) => [name, effect]),
    ),
  };
}

function labelOf({ via, when, branch, description }: GraphEdge, state: StateDef): string {
  const guard = when ? `if ${guardLabel(when)}` : branch && via !== "choose" ? "else" : "";
  const causes: Record<string, string> = {
    next: "",
    choose: `chosen: ${clip((when ? description?.replace(/\.$/, "") : description) ?? "", MAX_NOTE)}`,
    timeout: `after ${state.timeout?.after}`,
    onError: "on error",
    onCancel: "on cancel",
  };
  return [causes[via] ?? via.replace(/^on\./, "on "), guard].filter(Boolean).join(", ");
}

/** A diagram may come from a worker that has a kind which this process lacks. */
export function shapeOf({ kind }: DiagramState): Shape {
  return kindNamed(kind)?.shape ?? "box";
}

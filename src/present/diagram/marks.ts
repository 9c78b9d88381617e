// What runs really did, counted on a diagram.
import { BACK } from "../../machine/definition/definition.js";
import type { TraceEvent } from "../../machine/definition/types/status.js";
import type { Diagram, DiagramEdge } from "./diagram.js";

export type Entered = Extract<TraceEvent, { type: "entered" }>;

/** The ways into a state that no machine declares. */
export const WITHOUT_EDGE = ["deploy", "correct", "amend", "reconsider"];

export class Marks {
  readonly visits = new Map<string, number>();
  readonly taken = new Map<DiagramEdge, number>();
  /** Edges that runs took on another version of the machine. */
  readonly undeclared = new Map<string, { from: string; to: string; via: string; count: number }>();
  /** How many runs that have not ended are in each state. */
  readonly present = new Map<string, number>();
  starts = 0;

  constructor(private readonly diagram: Diagram) {}

  /** Counts one run's trace. */
  add(events: readonly TraceEvent[], isOpen: boolean): this {
    const entries = events.filter((event) => event.type === "entered");
    for (const entry of entries) this.enter(entry);
    const last = entries.at(-1);
    if (isOpen && last) increase(this.present, last.state);
    return this;
  }

  private enter({ state, from, via, branch, owner, back }: Entered): void {
    increase(this.visits, state);
    if (via === "start") this.starts++;
    if (from === undefined || WITHOUT_EDGE.includes(via)) return;
    const to = back ? BACK : state;
    const alike = this.diagram.edges.filter((edge) => edge.via === via && edge.to === to);
    const own = owner === undefined ? alike.filter((edge) => edge.from === from) : [];
    const inherited = alike.filter((edge) => edge.from === undefined && (edge.group ?? "") === (owner ?? ""));
    const candidates = own.length > 0 ? own : inherited;
    // A deploy may have moved an edge within its list.
    const edge = candidates.find((each) => each.branch === branch) ?? candidates[0];
    if (edge) return increase(this.taken, edge);
    const key = JSON.stringify([from, via, to]);
    this.undeclared.set(key, { from, to, via, count: (this.undeclared.get(key)?.count ?? 0) + 1 });
  }
}

export function increase<K>(counts: Map<K, number>, key: K): void {
  counts.set(key, (counts.get(key) ?? 0) + 1);
}

/** An edge's label, with how often it was taken. */
export function markedLabel(edge: DiagramEdge, marks: Marks | undefined): string {
  const count = marks?.taken.get(edge);
  return [edge.label, count && `×${count}`].filter(Boolean).join(" ");
}

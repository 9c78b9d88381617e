// The states and edges that no walk has reached.
import { BACK, type Definition } from "../../machine/definition/definition.js";
import { edgesOf, type GraphEdge } from "../../machine/definition/graph.js";
import { onErrorOf } from "../../machine/definition/inheritance.js";
import type { TraceEvent } from "../../machine/definition/types/status.js";

export class Coverage {
  readonly states = new Set<string>();
  readonly edges = new Set<string>();

  constructor(
    private readonly root: Definition,
    machines: Iterable<Definition>,
  ) {
    for (const machine of machines) {
      for (const state of Object.keys(machine.states)) this.states.add(this.label(machine, state));
      for (const edge of edgesOf(machine)) this.edges.add(this.edge(machine, edge));
    }
  }

  /** What a run reaches only after an amendment does not count. */
  note(machine: Definition, event: TraceEvent, isAmended = false): void {
    if (event.type !== "entered" || isAmended) return;
    const { state, from, back } = event;
    this.states.delete(this.label(machine, state));
    if (from !== undefined) this.edges.delete(this.edge(machine, { ...event, from, to: back ? BACK : state }));
  }

  /** An edge of the machine or of a group counts once, whichever state it is taken from. */
  private edge(machine: Definition, edge: Pick<GraphEdge, "from" | "to" | "via" | "branch" | "owner">): string {
    const { from, to, via, branch } = edge;
    const owner =
      edge.owner ?? (via === "onCancel" ? "" : via === "onError" ? onErrorOf(machine, from)?.owner : undefined);
    const source = owner === undefined ? from : owner === "" ? "*" : `${owner}.*`;
    return this.label(machine, `${source} → ${to} (${routeOf(via, branch)})`);
  }

  private label(machine: Definition, text: string): string {
    return machine === this.root ? text : `${machine.contract.name}: ${text}`;
  }
}

export function routeOf(via: string, branch: number | undefined): string {
  return branch === undefined ? via : `${via}[${branch}]`;
}

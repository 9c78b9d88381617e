// The states and edges that no walk has reached.
import type { Definition } from "../../machine/definition/definition.js";
import { edgesOf } from "../../machine/definition/graph.js";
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

  note(machine: Definition, event: TraceEvent): void {
    if (event.type !== "entered") return;
    const { state: to, from, via, branch } = event;
    this.states.delete(this.label(machine, to));
    if (from !== undefined) this.edges.delete(this.edge(machine, { from, to, via, branch }));
  }

  /** The machine's own `onError` and `onCancel` count once, whichever state they are taken from. */
  private edge(
    machine: Definition,
    { from, to, via, branch }: { from: string; to: string; via: string; branch?: number },
  ): string {
    const isInherited = via === "onCancel" || (via === "onError" && !machine.states[from]?.onError);
    return this.label(machine, `${isInherited ? "*" : from} → ${to} (${routeOf(via, branch)})`);
  }

  private label(machine: Definition, text: string): string {
    return machine === this.root ? text : `${machine.contract.name}: ${text}`;
  }
}

export function routeOf(via: string, branch: number | undefined): string {
  return branch === undefined ? via : `${via}[${branch}]`;
}

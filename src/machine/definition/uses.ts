// What a machine needs from its worker: tools, models and other agents.
import { definitionOf, fixed, isAgent, readerOf, type Definition } from "./definition.js";
import { kindNamed, kindOf, type StateDef } from "./kinds/kind.js";
import type { Agent, Tool } from "./types/contract.js";

/** The tools that a state may call. */
export function toolsOf(state: StateDef): readonly string[] {
  return kindOf(state).uses?.(state).tools ?? [];
}

/** The agents that a state starts as children. It is asked before `check`, so the state may be of no known kind. */
export function childrenOf(state: StateDef): Agent[] {
  return kindNamed(state.kind)?.uses?.(state).agents ?? [];
}

/** The agents that a machine starts, as states or as tools. It too is asked before `check`. */
export function agentsUsedBy({ states, contract }: Definition): Agent[] {
  return [
    ...Object.values(states ?? {}).flatMap((state) => (state ? childrenOf(state) : [])),
    ...Object.values(contract?.tools ?? {}).map((tool) => tool?.agent),
  ].filter(isAgent);
}

/** Whether a worker needs to be told how to carry out this tool. */
export function isServed({ agent, caller }: Tool): boolean {
  return !agent && !caller;
}

/** The keys of the worker's `models` that a machine uses, not counting its children, or those that a function picks. */
export function modelsOf(machine: Definition): string[] {
  const keys = [
    ...Object.values(machine.states).map((state) => kindNamed(state.kind)?.uses?.(state).model),
    ...[machine, ...Object.values(machine.states)].map(({ meanwhile }) =>
      meanwhile ? fixed(meanwhile.model ?? "default") : undefined,
    ),
    ...Object.values(machine.policies ?? {}).map((policy) => policy?.approval && readerOf(policy.approval)),
    machine.compaction?.model,
  ];
  return [...new Set(keys.filter((key) => key !== undefined))];
}

/** The given agents and all their descendants, each once. */
export function withDescendants(agents: Iterable<Agent>): Agent[] {
  const found = new Set(agents);
  for (const agent of found) for (const child of agentsUsedBy(definitionOf(agent))) found.add(child);
  return [...found];
}

/** The agents that a module exports, by name or in its default export, and their descendants. */
export function agentsIn(module: { default?: unknown }): Agent[] {
  // A module that was compiled to CommonJS shows its exports under `default` too.
  return withDescendants([...Object.values(module), ...Object.values(module.default ?? {})].filter(isAgent));
}

/** Whether a call to this tool is a write that approvals and unread messages hold back. */
export function isGuarded({ effect, harmless }: Pick<Tool, "effect" | "harmless">): boolean {
  return effect !== "read" && !harmless;
}

const writers = new WeakMap<Definition, boolean>();

/** Whether the machine or one of its descendants has such a tool. */
function canWrite(machine: Definition): boolean {
  if (!writers.has(machine)) {
    const hasTool = Object.values(machine.contract.tools ?? {}).some(isGuarded);
    writers.set(machine, hasTool || Object.values(machine.states).some(startsWriters));
  }
  return writers.get(machine)!;
}

export function startsWriters(state: StateDef): boolean {
  return childrenOf(state).map(definitionOf).some(canWrite);
}

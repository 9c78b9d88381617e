// The machine as its author wrote it: the judge calls its functions, on data of its own choosing.
import { toolOf, type Definition, type Fn } from "../../../machine/definition/definition.js";
import { closure, edgesOf, edgesOfRoute, type GraphEdge } from "../../../machine/definition/graph.js";
import { parse } from "../../../machine/definition/schema.js";
import { toolsOf } from "../../../machine/definition/uses.js";
import { deepFreeze, type Fields } from "../../../util/json.js";
import type { Case, Passage } from "./memory.js";

/** Whether the rules hold this tool back. */
export function isWrite(machine: Definition, name: string): boolean {
  const tool = toolOf(machine, name);
  return tool !== undefined && tool.effect !== "read" && !tool.harmless;
}

/** The states that call such a tool, or start children. */
export function writingStates(machine: Definition): string[] {
  return Object.entries(machine.states).flatMap(([name, state]) => {
    const startsChildren = state.kind === "child" || state.kind === "parallel";
    return startsChildren || toolsOf(state).some((tool) => isWrite(machine, tool)) ? name : [];
  });
}

const graphs = new WeakMap<Definition, GraphEdge[]>();

/** The states that the run can get to from where it is, or from those that it will go back to. */
export function statesAhead(
  { run, machine }: Case,
  from: string,
  mayTake = (_edge: GraphEdge): boolean => true,
): Set<string> {
  if (!graphs.has(machine)) graphs.set(machine, edgesOf(machine));
  return closure([from, ...run.detours], graphs.get(machine)!.filter(mayTake), "from", "to");
}

/** Undefined if the function throws, as it may on data that its author never meant it for. */
export function evaluate({ run, machine, memo, now }: Case, fn: string | Fn, data: Fields, extra?: Fields): unknown {
  if (typeof fn === "string") return fn;
  const visits: Record<string, number> = {};
  for (const name in machine.states) visits[name] = run.visits[name] ?? 0;
  for (const [name, { initial }] of Object.entries(machine.groups ?? {})) visits[name] = visits[initial] ?? 0;
  try {
    return fn({ data: deepFreeze(data), visits, now, error: run.error, memo, files: run.files, ...extra }) ?? null;
  } catch {
    return undefined;
  }
}

/** The subject and the reason that an approval state would show for this data. */
export function viewOf(at: Case, name: string, data: Fields): unknown[] {
  const state = at.machine.states[name];
  return state?.kind === "approval" ? [evaluate(at, state.subject, data), evaluate(at, state.reason, data)] : [];
}

/** The arguments that the run's state would make from this data, or the input of its children. */
export function argumentsOf(at: Case, data: Fields): unknown {
  const state = at.machine.states[at.run.state];
  if (state?.kind === "child") return evaluate(at, state.input, data);
  if (state?.kind === "parallel") return evaluate(at, state.inputs, data);
  if (state?.kind !== "action" || !state.args) return undefined;
  const parsed = parse(toolOf(at.machine, state.tool!)!.input, evaluate(at, state.args, data), "args");
  return parsed.problem === undefined ? parsed.value : undefined;
}

/** The `update` functions that ran when the run took this edge, in order. */
export function updatesOf(machine: Definition, { state: name, via, branch = 0 }: Passage): Fn[] {
  const state = machine.states[name]!;
  const route = state.kind === "approval" ? state.approved : state.next;
  const edge = route === undefined ? undefined : edgesOfRoute(route)[branch];
  return [via === "next" ? state.update : undefined, edge?.update].filter((update) => update !== undefined);
}

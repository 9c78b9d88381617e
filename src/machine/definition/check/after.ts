// Proves the `after` policies, by searching for a path that reaches a tool without having passed its gate.
//
// A detour is like a call: it returns only to the state that it left. So each detour is searched once for each way of
// entering it, and its returns are joined to its callers.
import { quote } from "../../../util/text.js";
import { BACK, toolOf, type Definition } from "../definition.js";
import { isInterrupt, leadsBack, passes, type GraphEdge } from "../graph.js";
import { collectorsOf, hasListener, meanwhileOf } from "../inheritance.js";
import type { Problem } from "../types/contract.js";
import { toolsOf } from "../uses.js";
import { error } from "./problem.js";

/** What a path has done that bears on one gate. */
interface Facts {
  /** The gate's latest visit has passed. */
  passed: boolean;
  cancelled: boolean;
  /** For each state whose fields can be corrected now: whether the gate's credit is older, and so outlasts that. */
  collected: Record<string, boolean>;
}

type Step = Pick<GraphEdge, "via" | "to" | "owner">;

interface Place {
  state: string;
  facts: Facts;
  /** The detour that the path is in, if any. */
  detour?: Detour;
  trail: Step[];
}

interface Detour {
  id: string;
  /** Each with the trail by which it entered the detour. */
  callers: Place[];
  /** The places from which "$back" was taken. */
  returns: Place[];
}

export function checkAfter(machine: Definition, edges: GraphEdge[]): Problem[] {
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

/** A short path to a state that offers the tool, on which the gate's latest visit did not pass. */
function findEvasion(machine: Definition, edges: GraphEdge[], tool: string, gate: string): Step[] | undefined {
  const collectors = collectorsOf(machine);
  const detours = new Map<string, Detour>();
  const seen = new Set<string>();
  const queue: Place[] = [
    { state: machine.initial, facts: { passed: false, cancelled: false, collected: {} }, trail: [] },
  ];

  const enter = (state: string, facts: Facts): Facts => {
    const collected = Object.entries(facts.collected).filter(([name]) => name !== state);
    const kept = collected.map(([name, isOlder]) => [name, isOlder && state !== gate] as const);
    return { ...facts, passed: facts.passed && state !== gate, collected: Object.fromEntries(kept.sort()) };
  };
  const leave = ({ state, facts }: Place, step: Step): Facts => {
    if (step.via === "onCancel") return { ...facts, cancelled: true, collected: {} };
    if (!passes(machine.states[state], step)) return facts;
    const passed = facts.passed || state === gate;
    const collected = collectors.includes(state)
      ? { ...facts.collected, [state]: passed && state !== gate }
      : facts.collected;
    return { ...facts, passed, collected };
  };
  const goBack = (caller: Place, last: Place): void => {
    const inside = last.trail.slice(last.detour!.callers[0]!.trail.length, -1);
    const trail = [...caller.trail, ...inside, { ...last.trail.at(-1)!, to: caller.state }];
    queue.push({ ...caller, facts: enter(caller.state, last.facts), trail });
  };

  for (const place of queue) {
    const { state, facts, detour } = place;
    const key = JSON.stringify([state, facts, detour?.id]);
    if (seen.has(key)) continue;
    seen.add(key);
    // A side chat that names a write is refused for that alone.
    const aside = toolOf(machine, tool)?.effect === "read" ? (meanwhileOf(machine, state)?.tools ?? []) : [];
    const offered = [...toolsOf(machine.states[state]!), ...aside];
    if (!facts.passed && offered.includes(tool)) return place.trail;

    for (const edge of edges) {
      if (edge.from !== state || (facts.cancelled && edge.via === "onCancel")) continue;
      const [trail, left] = [[...place.trail, edge], leave(place, edge)];
      const next = { state: edge.to, facts: enter(edge.to, left), trail };
      if (edge.to === BACK) {
        const last = { ...place, facts: left, trail };
        detour?.returns.push(last);
        for (const caller of detour?.callers ?? []) goBack(caller, last);
      } else if (!leadsBack(machine, edge.to)) queue.push(next);
      else if (!isInterrupt(edge) || edge.to === state) queue.push({ ...next, detour });
      else {
        const id = JSON.stringify([next.state, next.facts]);
        const called = detours.get(id) ?? { id, callers: [], returns: [] };
        const caller = { ...place, trail };
        detours.set(id, called);
        called.callers.push(caller);
        queue.push({ ...next, detour: called });
        for (const last of called.returns) goBack(caller, last);
      }
    }

    // A correction goes back to the state that collected the field, and takes back the credit of the states since.
    for (const [to, isOlder] of hasListener(machine, state) ? Object.entries(facts.collected) : []) {
      const corrected = enter(to, { ...facts, passed: facts.passed && isOlder });
      const trail = [...place.trail, { via: "correct", to }];
      queue.push({ state: to, facts: corrected, trail, detour: leadsBack(machine, to) ? detour : undefined });
    }
  }
  return undefined;
}

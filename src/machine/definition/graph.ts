// A machine's edges, as `check` and diagrams see them.
import {
  BACK,
  type Definition,
  type EdgeDef,
  type HandlerDef,
  type HandlersDef,
  type InheritedDef,
} from "./definition.js";
import { hasListener, onErrorOf, ownersOf, type Owner } from "./inheritance.js";
import { kindOf, type StateDef } from "./kinds/kind.js";

export interface GraphEdge extends EdgeDef {
  from: string;
  /** The route's key, as in the trace: `next`, `choose`, `on.NAME`, `approved`, `rejected`, `timeout`, `onError`, `onCancel`. */
  via: string;
  /** The edge's place, where the route is a list. */
  branch?: number;
  description?: string;
  /** Set where the edge is not the state's own, but the machine's or a group's. */
  owner?: Owner;
}

export function edgesOfRoute<Edge extends HandlerDef>(route: string | Edge | readonly Edge[]): readonly Edge[] {
  if (typeof route === "string") return [{ to: route } as Edge];
  return Array.isArray(route) ? (route as Edge[]) : [route as Edge];
}

type Routes = [via: string, route: HandlersDef][];

function declared(routes: Record<string, HandlersDef | undefined>): Routes {
  return Object.entries(routes).filter((entry): entry is Routes[number] => entry[1] !== undefined);
}

function handlerRoutes(on: InheritedDef["on"] = {}): Record<string, HandlersDef> {
  return Object.fromEntries(Object.entries(on).map(([name, handlers]) => [`on.${name}`, handlers]));
}

/** The routes that a state itself declares, by key. */
export function routesOf(state: StateDef): Routes {
  const { next, on, timeout, onError } = state;
  return declared({ next, ...kindOf(state).routes?.(state), ...handlerRoutes(on), timeout, onError });
}

/** The routes that a machine or a group gives to its states, by key. */
export function inheritedRoutesOf({ on, choose, onError }: InheritedDef): Routes {
  return declared({ ...handlerRoutes(on), choose, onError });
}

export function edgesOf(machine: Definition): GraphEdge[] {
  return Object.entries(machine.states).flatMap(([from, state]) => {
    const expand = (via: string, route: HandlersDef | undefined, owner?: Owner): GraphEdge[] =>
      edgesOfRoute(route ?? []).flatMap(({ to, ...edge }, branch) =>
        to === undefined ? [] : { ...edge, to, from, via, ...(Array.isArray(route) && { branch }), owner },
      );
    const interrupts = ownersOf(machine, from).flatMap(([owner, { on, choose }]) => [
      ...declared(handlerRoutes(on)).flatMap(([via, route]) => expand(via, route, owner)),
      ...(hasListener(machine, from) ? expand("choose", choose, owner) : []),
    ]);
    // An event that was put off is still taken from a final state, before that ends the run.
    if (kindOf(state).endsRun) return interrupts;
    const onError = onErrorOf(machine, from);
    return [
      ...routesOf(state).flatMap(([via, route]) => expand(via, route)),
      ...interrupts,
      ...(onError?.owner === undefined ? [] : expand("onError", onError.route, onError.owner)),
      ...expand("onCancel", machine.onCancel, ""),
    ];
  });
}

/** Whether leaving this state this way satisfies an `after` policy. */
export function passes(state: StateDef | undefined, { via, owner }: Pick<GraphEdge, "via" | "owner">): boolean {
  const kind = state && kindOf(state);
  if (via.startsWith("on.")) return owner === undefined && Boolean(kind?.endsByHandler);
  return via === "next" || Boolean(kind?.passingRoutes?.includes(via));
}

/** An `on` or `choose` edge of the machine or of a group. Only these begin a detour. */
export function isInterrupt({ via, owner }: Pick<GraphEdge, "via" | "owner">): boolean {
  return owner !== undefined && (via === "choose" || via.startsWith("on."));
}

const detourStates = new WeakMap<Definition, Set<string>>();

/** Whether "$back" can be reached from this state with no further interrupt. An interrupt that leads here is a detour. */
export function leadsBack(machine: Definition, state: string): boolean {
  let found = detourStates.get(machine);
  if (!found) {
    const edges = edgesOf(machine).filter((edge) => edge.to === BACK || !isInterrupt(edge));
    detourStates.set(machine, (found = closure([BACK], edges, "to", "from")));
  }
  return state !== BACK && found.has(state);
}

/** The states that can be reached from `start`, going along each edge from its `near` end to its `far` one. */
export function closure(start: string[], edges: GraphEdge[], near: "from" | "to", far: "from" | "to"): Set<string> {
  const neighbours = new Map<string, Set<string>>();
  for (const edge of edges)
    neighbours.set(edge[near], (neighbours.get(edge[near]) ?? new Set<string>()).add(edge[far]));
  const found = new Set(start);
  for (const state of found) for (const next of neighbours.get(state) ?? []) found.add(next);
  return found;
}

// A machine's edges, as `check` and diagrams see them.
import { kindOf, type StateDef } from "../states/kind.js";
import type { Definition, EdgeDef, RouteDef } from "./definition.js";

export interface GraphEdge extends EdgeDef {
  from: string;
  /** The route's key, as in the trace: `next`, `choose`, `on.NAME`, `approved`, `rejected`, `timeout`, `onError`, `onCancel`. */
  via: string;
  /** The edge's place, where the route is a list. */
  branch?: number;
  description?: string;
  /** It comes from the machine's `onError` or `onCancel`. */
  inherited?: true;
}

export function edgesOfRoute(route: RouteDef): readonly EdgeDef[] {
  if (typeof route === "string") return [{ to: route }];
  return "to" in route ? [route] : route;
}

/** The routes that a state itself declares, by key. */
export function routesOf(state: StateDef): [string, RouteDef][] {
  const { next, timeout, onError } = state;
  const routes = Object.entries({ next, ...kindOf(state).routes?.(state), timeout, onError });
  return routes.filter((entry): entry is [string, RouteDef] => entry[1] !== undefined);
}

export function edgesOf(machine: Definition): GraphEdge[] {
  return Object.entries(machine.states).flatMap(([from, state]) => {
    if (kindOf(state).endsRun) return [];
    const expand = (via: string, route: RouteDef | undefined, extra?: { inherited: true }): GraphEdge[] =>
      edgesOfRoute(route ?? []).map((edge, branch) => ({
        ...edge,
        from,
        via,
        ...(Array.isArray(route) && { branch }),
        ...extra,
      }));
    return [
      ...routesOf(state).flatMap(([via, route]) => expand(via, route)),
      ...(state.onError ? [] : expand("onError", machine.onError, { inherited: true })),
      ...expand("onCancel", machine.onCancel, { inherited: true }),
    ];
  });
}

/** Whether leaving this way satisfies an `after` policy. */
export function passes(via: string): boolean {
  return via === "next" || via === "approved" || via.startsWith("on.");
}

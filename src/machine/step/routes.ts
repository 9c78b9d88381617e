// Leaving one state and entering the next.
import { own, type EdgeDef, type RouteDef } from "../definition.js";
import { edgesOfRoute, passes } from "../graph.js";
import { quote } from "../text.js";
import { applyUpdate } from "./data.js";
import type { Turn } from "./turn.js";

const PATH_LENGTH = 50;
const MAX_REPLIES = 50;

/** Leaves by `next`, after the state's own `update`. */
export function leaveByNext(turn: Turn, extra: object = {}): void {
  const { update, next } = turn.state;
  if (next === undefined) throw new Error("The state has finished, but has no `next`.");
  applyUpdate(turn, "update", update, extra);
  follow(turn, "next", next, extra);
}

export function follow(turn: Turn, via: string, route: RouteDef, extra: object = {}): void {
  const edges = edgesOfRoute(route);
  const branch = edges.findIndex(({ when }, index) => !when || turn.call(`${via}[${index}].when`, when, extra));
  const edge = edges[branch];
  if (!edge) throw new Error(`No edge of \`${via}\` holds. Its last edge must have no \`when\`.`);
  take(turn, edge, { via, ...(Array.isArray(route) && { branch }) }, extra);
}

export function take(turn: Turn, edge: EdgeDef, how: { via: string; branch?: number }, extra: object): void {
  const { run } = turn;
  applyUpdate(turn, `${how.via}.update`, edge.update, extra);
  if (passes(how.via)) run.passed = [...run.passed, run.state];
  const from = run.state;
  const isFailure = how.via === "onError" || (how.via === "rejected" && run.visit.kind === "action");
  if (isFailure) delete run.errorIsPast;
  else if (run.error && how.via !== "next") run.errorIsPast = true;
  enter(turn, edge.to, { from, ...how });
  if (how.via === "timeout" && run.visit.kind === "final") run.visit.timedOut = from;
}

/** It checks `requires` at once, so that a fault is met again, after a fix, by the update that caused it. */
export function enter(turn: Turn, name: string, how: { from?: string; via: string; branch?: number }): void {
  const { run } = turn;
  run.state = name;
  const state = turn.state;
  const unset = state.requires?.find((field) => own(run.data, field) === undefined);
  if (unset !== undefined) throw new Error(`The state ${quote(name)} requires data.${unset}, which is not set.`);

  run.visit = { kind: state.kind, calls: {} };
  run.visits = { ...run.visits, [name]: (own(run.visits, name) ?? 0) + 1 };
  run.passed = run.passed.filter((passed) => passed !== name);
  run.path = [...run.path, name].slice(-PATH_LENGTH);
  run.stepsSinceInput++;
  const fresh = state.kind === "model" && state.context === "fresh";
  if (fresh || turn.transcript.fresh)
    turn.transcript = { ...turn.transcript, fresh: fresh ? { messages: [] } : undefined };
  turn.note({ type: "entered", step: ++run.step, ...how });
}

/** Says something to the user. */
export function reply(turn: Turn, text: string): void {
  turn.run.replies = [...turn.run.replies, text].slice(-MAX_REPLIES);
  turn.note({ type: "reply", text });
}

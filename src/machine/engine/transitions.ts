// Leaving one state and entering the next.
import { own } from "../../util/json.js";
import { quote } from "../../util/text.js";
import type { EdgeDef, RouteDef } from "../definition/definition.js";
import { edgesOfRoute, passes } from "../definition/graph.js";
import { kindOf } from "../states/kind.js";
import { applyUpdate } from "./data.js";
import type { RunDraft } from "./draft.js";

const PATH_LENGTH = 50;
const MAX_REPLIES = 50;

/** Leaves by `next`, after the state's own `update`. */
export function leaveByNext(draft: RunDraft, extra: object = {}): void {
  const { update, next } = draft.state;
  if (next === undefined) throw new Error("The state has finished, but has no `next`.");
  applyUpdate(draft, "update", update, extra);
  follow(draft, "next", next, extra);
}

/** Takes the first edge of the route whose guard holds. `via` is its key, and `extra` joins the functions' scope. */
export function follow(draft: RunDraft, via: string, route: RouteDef, extra: object = {}): void {
  const edges = edgesOfRoute(route);
  const branch = edges.findIndex(
    ({ when }, index) => !when || draft.runUserFunction(`${via}[${index}].when`, when, extra),
  );
  const edge = edges[branch];
  if (!edge) throw new Error(`No edge of \`${via}\` holds. Its last edge must have no \`when\`.`);
  take(draft, edge, { via, ...(Array.isArray(route) && { branch }) }, extra);
}

export function take(draft: RunDraft, edge: EdgeDef, how: { via: string; branch?: number }, extra: object): void {
  const { run } = draft;
  applyUpdate(draft, `${how.via}.update`, edge.update, extra);
  if (passes(how.via)) run.passed = [...run.passed, run.state];
  const from = run.state;
  if (how.via === "onError") delete run.errorIsPast;
  else if (run.error && how.via !== "next") run.errorIsPast = true;
  enter(draft, edge.to, { from, ...how });
  if (how.via === "timeout" && kindOf(run.visit).endsRun) run.visit.timedOut = from;
}

/** It checks `requires` at once, so that a fault is met again, after a fix, by the update that caused it. */
export function enter(draft: RunDraft, name: string, how: { from?: string; via: string; branch?: number }): void {
  const { run } = draft;
  run.state = name;
  const state = draft.state;
  const unset = state.requires?.find((field) => own(run.data, field) === undefined);
  if (unset !== undefined) throw new Error(`The state ${quote(name)} requires data.${unset}, which is not set.`);

  run.visit = { kind: state.kind, calls: {} };
  run.visits = { ...run.visits, [name]: (own(run.visits, name) ?? 0) + 1 };
  run.passed = run.passed.filter((passed) => passed !== name);
  run.path = [...run.path, name].slice(-PATH_LENGTH);
  run.stepsSinceInput++;
  const fresh = kindOf(state).hasOwnThread?.(state);
  if (fresh || draft.transcript.fresh)
    draft.transcript = { ...draft.transcript, fresh: fresh ? { messages: [] } : undefined };
  draft.trace({ type: "entered", step: ++run.step, ...how });
}

/** Says something to the user. */
export function reply(draft: RunDraft, text: string): void {
  draft.run.replies = [...draft.run.replies, text].slice(-MAX_REPLIES);
  draft.trace({ type: "reply", text });
}

// Leaving one state and entering the next.
import { own, without } from "../../util/json.js";
import { BACK, type EdgeDef, type HandlerDef, type RouteDef } from "../definition/definition.js";
import { edgesOfRoute, isInterrupt, leadsBack, passes } from "../definition/graph.js";
import type { Owner } from "../definition/inheritance.js";
import { kindOf } from "../definition/kinds/kind.js";
import type { TraceDetail } from "../definition/types/status.js";
import type { Exit, Visit } from "../format/snapshot.js";
import { LIMITS } from "../format/wire.js";
import { resetStepCount } from "./budget.js";
import { applyUpdate } from "./data.js";
import { assertRequirements, goBack, PATH_LENGTH, restore, suspend } from "./detours.js";
import type { RunDraft } from "./draft.js";
import { endVisit } from "./end-visit.js";
import { dropExits, dueExit, edgeOf, isForThisVisit, isMove, isTooLateFor } from "./exits.js";
import { explainReturn } from "./news.js";
import { fail } from "./stop.js";

/** Leaves by `next`, after the state's own `update`. */
export function leaveByNext(draft: RunDraft, extra: object = {}): void {
  const { update, next } = draft.state;
  if (next === undefined) throw new Error("The state has finished, but has no `next`.");
  applyUpdate(draft, "update", update, extra);
  follow(draft, "next", next, extra);
}

/** How a state is entered, as the trace says it. */
export type How = Pick<Extract<TraceDetail, { type: "entered" }>, "from" | "via" | "branch" | "owner">;

/** Takes the first edge of the route whose guard holds. `via` is its key, and `extra` joins the functions' scope. */
export function follow(draft: RunDraft, via: string, route: RouteDef, extra: object = {}, owner?: Owner): void {
  const edges = edgesOfRoute(route);
  const branch = edges.findIndex(
    ({ when }, index) => !when || draft.runUserFunction(`${via}[${index}].when`, when, extra),
  );
  const edge = edges[branch];
  if (!edge) throw new Error(`No edge of \`${via}\` holds. Its last edge must have no \`when\`.`);
  take(draft, edge, { via, ...(Array.isArray(route) && { branch }), ...(owner && { owner }) }, extra);
}

/** Takes one edge: runs its `update`, credits the state that it leaves, and enters its target. */
export function take(draft: RunDraft, edge: EdgeDef & HandlerDef, how: How, extra: object): void {
  const { run } = draft;
  runHandler(draft, how.via, edge, extra);
  if (passes(own(draft.machine.states, run.state), how)) run.passed = { ...run.passed, [run.state]: run.step };
  const from = run.state;
  // A final state gives the latest error as its reason only if nothing but `next` has moved the run since.
  if (how.via === "onError") delete run.errorIsPast;
  else if (run.error && how.via !== "next") run.errorIsPast = true;
  if (edge.to === BACK) return goBack(draft, { from, ...how });
  enter(draft, edge.to, { from, ...how });
  if (run.visit.kind !== "final") return;
  if (how.via === "timeout") run.visit.timedOut = from;
  // A run that fails or is cancelled ends at once, with no last word from a side chat.
  if (how.via === "onError" || run.cancel) run.visit.quiet = true;
  // Nothing is left to correct in a run that has been sent to its end.
  dropExits(run, ({ why }) => why === "correct");
}

/** What an edge or a handler does beside moving the run. */
export function runHandler(draft: RunDraft, via: string, { update, reply }: HandlerDef, extra: object): void {
  applyUpdate(draft, `${via}.update`, update, extra);
  if (reply !== undefined) draft.say(draft.userText(`${via}.reply`, reply, extra));
}

/** It checks `requires` at once, so that a fault is met again, after a fix, by the update that caused it. */
export function enter(draft: RunDraft, name: string, how: How): void {
  const { run } = draft;
  run.state = name;
  const state = draft.state;
  assertRequirements(draft);
  run.visit = { kind: state.kind, stage: "entered", calls: {} } as Visit;
  run.visits = { ...run.visits, [name]: (own(run.visits, name) ?? 0) + 1 };
  run.passed = without(run.passed, name);
  run.path = [...run.path, name].slice(-PATH_LENGTH);
  run.stepsSinceInput++;
  if (run.detours && !leadsBack(draft.machine, name)) delete run.detours;
  dropExits(run, isForThisVisit);
  const fresh = kindOf(state).hasOwnThread?.(state);
  endVisit(draft);
  draft.transcript = { ...draft.transcript, fresh: fresh ? { messages: [] } : undefined };
  explainReturn(draft, how);
  draft.trace({ type: "entered", step: ++run.step, ...how });
}

/** Takes the exit for which the state's work has stopped. */
export function takeExit(draft: RunDraft): void {
  const { run, machine } = draft;
  const exit: Exit = dueExit(draft) ?? { why: "refresh" };
  dropExits(run, (it) => it === exit);
  resetStepCount(run);
  // A move to the action that has just written goes on from that write.
  const isDone = isMove(exit) && exit.to === run.state && run.visit.stage === "finished";
  const isTooLate = exit.why === "edge" && exit.via === "choose" && isTooLateFor(draft, edgeOf(draft, exit));
  if (isTooLate)
    draft.trace({ type: "ignored", reason: `The choice of ${exit.to} came too late: a write has been made.` });
  if (exit.why === "refresh" || isDone || isTooLate) return restore(draft, suspend(draft));

  const from = run.state;
  const { via, branch, owner } = exit.why === "edge" ? exit : ({ via: isMove(exit) ? "amend" : exit.why } as How);
  const how = { via, ...(branch !== undefined && { branch }), ...(owner !== undefined && { owner }) };
  if ((isMove(exit) ? !run.detours : isInterrupt(how)) && exit.to !== from && leadsBack(machine, exit.to)) {
    const message = `The run is in ${LIMITS.detours} detours already, which is the limit, so it cannot take ${via}.`;
    if ((run.detours?.length ?? 0) >= LIMITS.detours) return fail(draft, { kind: "steps", code: "detours", message });
    run.detours = [...(run.detours ?? []), suspend(draft)];
  }
  if (isMove(exit)) run.movedAt = run.step;
  if (exit.why === "edge") take(draft, edgeOf(draft, exit), how, exit.extra);
  else enter(draft, exit.to, { from, ...how });
  if (exit.why === "reconsider") Object.assign(run.visit, { stage: "returned", again: exit.again });
  const isForGood = via !== "choose" || run.visit.kind === "final";
  if (isInterrupt(how) && isForGood && exit.to !== BACK && !run.detours) run.visit.interrupted = true;
}

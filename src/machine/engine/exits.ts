// Leaving a state from outside its own work: by an event, an inherited `choose`, a correction or an amendment.
// The exit is noted first. The state's work then stops, as at a time-out, and only then is the exit taken.
import { own } from "../../util/json.js";
import { quote } from "../../util/text.js";
import { BACK, type EdgeDef, type HandlerDef } from "../definition/definition.js";
import { edgesOfRoute, inheritedRoutesOf, isInterrupt, leadsBack, routesOf } from "../definition/graph.js";
import { ownersOf } from "../definition/inheritance.js";
import type { Call, Exit, Snapshot } from "../format/snapshot.js";
import { userSpokeLast } from "../format/transcript.js";
import { LIMITS } from "../format/wire.js";
import { kindOf } from "../states/kind.js";
import { resetStepCount } from "./budget.js";
import { restore, suspend } from "./detours.js";
import type { RunDraft } from "./draft.js";
import { fail, stop } from "./stop.js";
import { enter, take, type How } from "./transitions.js";

/** Notes an exit, and says whether the run can take it from this state. */
export function addExit(draft: RunDraft, exit: Exit): boolean {
  const { run } = draft;
  // The user's latest choice replaces one that was put off.
  const isChoice = (it: Exit): boolean => it.why === "edge" && it.via === "choose";
  if (isChoice(exit)) dropExits(run, isChoice);
  run.exits = [...(run.exits ?? []), exit];
  return exit.why === "amend" || isDue(draft, exit);
}

export function dropExits(run: Snapshot, isDropped: (exit: Exit) => boolean): void {
  const left = run.exits?.filter((exit) => !isDropped(exit));
  if (left?.length) run.exits = left;
  else delete run.exits;
}

/** Whether the exit means nothing once the run has left the visit by some other way. */
export function isForThisVisit(exit: Exit): boolean {
  return exit.why === "refresh" || (exit.why === "edge" && exit.owner === undefined);
}

export function isInterruptible({ run, machine }: RunDraft): boolean {
  const { quiet, interrupted } = run.visit;
  // A run that an interrupt has sent to its end stays there, while a side chat has the last word.
  const isOver = quiet ?? (interrupted && kindOf(run.visit).endsRun);
  return !isOver && own(machine.states, run.state)?.interruptible !== false;
}

function isDue(draft: RunDraft, exit: Exit): boolean {
  const { run, machine } = draft;
  if (exit.why === "amend" || exit.why === "reconsider" || isForThisVisit(exit)) return true;
  // A correction must not be a way out of a detour, or of the state to which an event has sent the run.
  if (exit.why === "correct" && (run.visit.interrupted || (run.detours && !leadsBack(machine, exit.to)))) return false;
  return isInterruptible(draft);
}

/** An amendment goes first, since it may be what mends the run. */
export function dueExit(draft: RunDraft): Exit | undefined {
  const { exits } = draft.run;
  return exits?.find(({ why }) => why === "amend") ?? exits?.find((exit) => isDue(draft, exit));
}

/** Stops the state's work for an exit that did not come from the user. A message that was being answered still must be. */
export function stopForExit(draft: RunDraft): void {
  const { run } = draft;
  const state = own(draft.definition?.states, run.state);
  const isAnswering = state && kindOf(state).isChat?.(state) && run.visit.begun && !run.visit.listening;
  if (isAnswering && userSpokeLast(draft.transcript)) run.unanswered = true;
  stop(draft, { why: "exit" });
}

/** Stops the state's work for an exit that answers the user's message. */
export function leaveForExit(draft: RunDraft): void {
  stop(draft, { why: "exit" });
  delete draft.run.unanswered;
}

/** Whether the state holds an approval or a call that was made from the data as it was. */
export function hasPreparedWork({ approvals, visit }: Snapshot): boolean {
  const isPending = ({ status, effect }: Call): boolean =>
    status === "new" || (status === "running" && effect !== "read");
  return (
    Object.values(approvals).some(({ human }) => !human) ||
    visit.verdict?.outcome === "approved" ||
    Object.values(visit.calls).some(isPending)
  );
}

/** Takes the exit for which the state's work has stopped. */
export function takeExit(draft: RunDraft): void {
  const { run, machine } = draft;
  const exit = dueExit(draft) ?? { why: "refresh" };
  dropExits(run, (it) => it === exit);
  resetStepCount(run);
  if (exit.why === "refresh") return restore(draft, suspend(draft));

  const from = run.state;
  const how = exit.why === "edge" ? howOf(exit) : { via: exit.why };
  const isCall = exit.why === "amend" ? !run.detours : isInterrupt(how);
  if (isCall && exit.to !== from && leadsBack(machine, exit.to)) {
    if ((run.detours?.length ?? 0) >= LIMITS.detours) {
      const message = `The run is in ${LIMITS.detours} detours already, which is the limit, so it cannot take ${how.via}.`;
      return fail(draft, { kind: "steps", code: "detours", message });
    }
    run.detours = [...(run.detours ?? []), suspend(draft)];
  }
  if (exit.why !== "edge") {
    enter(draft, exit.to, { from, ...how });
    if (exit.why === "reconsider") run.visit.resumed = true;
    return;
  }
  take(draft, edgeOf(draft, exit), how, exit.extra);
  const isForGood = how.via !== "choose" || kindOf(run.visit).endsRun;
  if (isInterrupt(how) && isForGood && exit.to !== BACK && !run.detours) run.visit.interrupted = true;
}

function howOf({ via, branch, owner }: Extract<Exit, { why: "edge" }>): How {
  return { via, ...(branch !== undefined && { branch }), ...(owner !== undefined && { owner }) };
}

/** A deploy may have moved the edge within its list, or renamed its group, since it was decided on. */
export function edgeOf({ machine, run }: RunDraft, exit: Extract<Exit, { why: "edge" }>): EdgeDef & HandlerDef {
  const { to, via, branch = 0, owner } = exit;
  const owners = [own(machine.groups, owner ?? ""), ...ownersOf(machine, run.state).map(([, it]) => it)];
  const inherited = (owner === "" ? [machine] : owners).flatMap((it) => (it ? inheritedRoutesOf(it) : []));
  const routes = owner === undefined ? routesOf(machine.states[run.state]!) : inherited;
  const lists = routes.flatMap(([key, route]) => (key === via ? [edgesOfRoute(route)] : []));
  const edge = lists.flatMap((edges) => [edges[branch], ...edges]).find((it) => it?.to === to);
  if (edge) return { ...edge, to };
  throw new Error(
    `The run is about to take ${via} to ${quote(to)}, which is gone. Restore it until such runs have moved on.`,
  );
}

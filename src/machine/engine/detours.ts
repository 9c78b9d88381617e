// A detour is an inherited edge to a state that leads to "$back". The visit that it left is kept, and goes on afterwards.
import { copy, own, without } from "../../util/json.js";
import { quote } from "../../util/text.js";
import { leadsBack } from "../definition/graph.js";
import { hasBegun, type SuspendedVisit, type Visit } from "../format/snapshot.js";
import { LIMITS } from "../format/wire.js";
import { editableVisit, type RunDraft } from "./draft.js";
import { endVisit } from "./end-visit.js";
import { dropExits, dueExit, isForThisVisit } from "./exits.js";
import type { How } from "./transitions.js";
import { upgradeWork } from "./upgrade.js";

export const PATH_LENGTH = 50;

/** Whether the user may be offered an inherited edge to this state now. */
export function mayInterruptFor({ run, machine }: RunDraft, to: string): boolean {
  return to !== run.state && ((run.detours?.length ?? 0) < LIMITS.detours || !leadsBack(machine, to));
}

/** What must be kept of a visit whose work has stopped. */
export function suspend({ run, state, kinds, transcript }: RunDraft): SuspendedVisit {
  const { visit, movedAt } = run;
  const { kind, stage, interrupted } = visit;
  const kept = hasBegun(visit) && state.kind === kind ? kinds[kind].suspend?.(visit) : undefined;
  const fresh = {
    stage: stage === "entered" ? stage : "returned",
    timedOut: "timedOut" in visit ? visit.timedOut : undefined,
  };
  return {
    state: run.state,
    visit: copy({ kind, calls: {}, interrupted, ...(kept ? { stage, ...kept } : fresh) }) as Visit,
    fresh: transcript.fresh,
    movedAt,
  };
}

/** Goes on with a visit that was suspended, on today's machine. */
export function restore(draft: RunDraft, { state, visit, fresh, movedAt }: SuspendedVisit): void {
  const { run } = draft;
  Object.assign(run, { state, visit: editableVisit(visit), movedAt });
  draft.transcript = { ...draft.transcript, fresh };
  dropExits(run, isForThisVisit);
  upgradeWork(draft);
}

/** Unlike `enter`, it counts no visit. */
export function goBack(draft: RunDraft, how: How): void {
  const { run } = draft;
  const caller = run.detours?.at(-1);
  if (!caller) throw new Error(`\`${how.via}\` leads to "$back", but the run is in no detour. Move it with \`amend\`.`);
  endVisit(draft);
  run.detours = run.detours!.slice(0, -1);
  if (run.detours.length === 0) delete run.detours;
  restore(draft, caller);
  // A correction is about to take the run elsewhere, and may have changed what this state requires.
  if (!dueExit(draft)) assertRequirements(draft);
  run.passed = without(run.passed, caller.state);
  run.path = [...run.path, caller.state].slice(-PATH_LENGTH);
  run.stepsSinceInput++;
  draft.trace({ type: "entered", step: ++run.step, ...how, back: true });
}

export function assertRequirements({ run, state }: RunDraft): void {
  const unset = state.requires?.find((field) => own(run.data, field) === undefined);
  if (unset !== undefined) throw new Error(`The state ${quote(run.state)} requires data.${unset}, which is not set.`);
}

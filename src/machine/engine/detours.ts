// A detour is an inherited edge to a state that leads to "$back". The visit that it left is kept, and goes on afterwards.
import { copy } from "../../util/json.js";
import { leadsBack } from "../definition/graph.js";
import type { SuspendedVisit } from "../format/snapshot.js";
import { LIMITS } from "../format/wire.js";
import { kindOf } from "../states/kind.js";
import { editableVisit, type RunDraft } from "./draft.js";
import { dropExits, dueExit, isForThisVisit } from "./exits.js";
import { assertRequirements, PATH_LENGTH, type How } from "./transitions.js";
import { upgradeWork } from "./upgrade.js";

/** Whether the user may be offered an inherited edge to this state now. */
export function mayInterruptFor({ run, machine }: RunDraft, to: string): boolean {
  return to !== run.state && ((run.detours?.length ?? 0) < LIMITS.detours || !leadsBack(machine, to));
}

/** What must be kept of a visit whose work has stopped. */
export function suspend(draft: RunDraft): SuspendedVisit {
  const { run, visit, state } = draft;
  const { kind, begun, resumed, interrupted, timedOut } = visit;
  const kept = begun && state.kind === kind ? kindOf(state).suspend?.(draft, state) : undefined;
  return {
    state: run.state,
    visit: copy({ kind, calls: {}, resumed: begun ?? resumed, interrupted, timedOut, ...(kept && { begun, ...kept }) }),
    fresh: draft.transcript.fresh,
  };
}

/** Goes on with a visit that was suspended, on today's machine. */
export function restore(draft: RunDraft, { state, visit, fresh }: SuspendedVisit): void {
  const { run } = draft;
  run.state = state;
  run.visit = editableVisit(visit);
  draft.transcript = { ...draft.transcript, fresh, shown: undefined };
  dropExits(run, isForThisVisit);
  upgradeWork(draft);
}

/** Unlike `enter`, it counts no visit. */
export function goBack(draft: RunDraft, how: How): void {
  const { run } = draft;
  const caller = run.detours?.at(-1);
  if (!caller) throw new Error(`\`${how.via}\` leads to "$back", but the run is in no detour. Move it with \`amend\`.`);
  run.detours = run.detours!.slice(0, -1);
  if (run.detours.length === 0) delete run.detours;
  restore(draft, caller);
  // A correction is about to take the run elsewhere, and may have changed what this state requires.
  if (!dueExit(draft)) assertRequirements(draft);
  run.passed = run.passed.filter((name) => name !== caller.state);
  run.path = [...run.path, caller.state].slice(-PATH_LENGTH);
  run.stepsSinceInput++;
  draft.trace({ type: "entered", step: ++run.step, ...how, back: true });
}

// Leaving one state and entering the next.
import { own } from "../../util/json.js";
import { quote } from "../../util/text.js";
import { BACK, type EdgeDef, type HandlerDef, type RouteDef } from "../definition/definition.js";
import { edgesOfRoute, leadsBack, passes } from "../definition/graph.js";
import type { Owner } from "../definition/inheritance.js";
import type { TraceDetail } from "../definition/types/status.js";
import { kindOf } from "../states/kind.js";
import { applyUpdate } from "./data.js";
import { goBack } from "./detours.js";
import type { RunDraft } from "./draft.js";
import { dropExits, isForThisVisit } from "./exits.js";
import { explainReturn } from "./news.js";

export const PATH_LENGTH = 50;
const MAX_REPLIES = 50;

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
  if (passes(own(draft.machine.states, run.state), how)) run.passed = [...run.passed, run.state];
  const from = run.state;
  // A final state gives the latest error as its reason only if nothing but `next` has moved the run since.
  if (how.via === "onError") delete run.errorIsPast;
  else if (run.error && how.via !== "next") run.errorIsPast = true;
  if (edge.to === BACK) return goBack(draft, { from, ...how });
  enter(draft, edge.to, { from, ...how });
  if (!kindOf(run.visit).endsRun) return;
  if (how.via === "timeout") run.visit.timedOut = from;
  // A run that fails or is cancelled ends at once, with no last word from a side chat.
  if (how.via === "onError" || run.cancel) run.visit.quiet = true;
  // Nothing is left to correct in a run that has been sent to its end.
  dropExits(run, ({ why }) => why === "correct");
}

/** What an edge or a handler does beside moving the run. */
export function runHandler(draft: RunDraft, via: string, { update, reply }: HandlerDef, extra: object): void {
  applyUpdate(draft, `${via}.update`, update, extra);
  if (reply !== undefined) say(draft, draft.userText(`${via}.reply`, reply, extra));
}

/** It checks `requires` at once, so that a fault is met again, after a fix, by the update that caused it. */
export function enter(draft: RunDraft, name: string, how: How): void {
  const { run } = draft;
  run.state = name;
  const state = draft.state;
  assertRequirements(draft);
  run.visit = { kind: state.kind, calls: {} };
  run.visits = { ...run.visits, [name]: (own(run.visits, name) ?? 0) + 1 };
  run.passed = run.passed.filter((passed) => passed !== name);
  run.path = [...run.path, name].slice(-PATH_LENGTH);
  run.stepsSinceInput++;
  if (run.locked) run.locked = Object.fromEntries(Object.entries(run.locked).filter(([it]) => it !== name));
  run.written &&= run.written.filter((tool) => !own(draft.machine.policies, tool)?.after?.includes(name));
  if (run.detours && !leadsBack(draft.machine, name)) delete run.detours;
  dropExits(run, isForThisVisit);
  const fresh = kindOf(state).hasOwnThread?.(state);
  draft.transcript = { ...draft.transcript, fresh: fresh ? { messages: [] } : undefined, shown: undefined };
  if (!kindOf(state).keepsConsent && name !== run.consent?.approval.state) delete run.consent;
  explainReturn(draft, how);
  draft.trace({ type: "entered", step: ++run.step, ...how });
}

export function assertRequirements({ run, state }: RunDraft): void {
  const unset = state.requires?.find((field) => own(run.data, field) === undefined);
  if (unset !== undefined) throw new Error(`The state ${quote(run.state)} requires data.${unset}, which is not set.`);
}

/** Says something to the user in the agent's name, and adds it to the transcript. An empty text is left unsaid. */
export function say(draft: RunDraft, text: string): void {
  if (text === "") return;
  reply(draft, text);
  draft.appendAfterRound({ role: "assistant", text });
}

/** Says something to the user. `by` is a member of staff. */
export function reply(draft: RunDraft, text: string, by?: string): void {
  draft.run.replies = [...draft.run.replies, text].slice(-MAX_REPLIES);
  draft.trace({ type: "reply", text, ...(by !== undefined && { by }) });
}

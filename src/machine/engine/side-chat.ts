// `meanwhile`: a chat that answers the user while the state waits for something else. It runs on the code of the model
// state, in a visit of its own. Approvals stay open and timers run, but the state makes no move until it has answered.
import { listOf } from "../../util/text.js";
import type { MeanwhileDef } from "../definition/definition.js";
import { meanwhileOf } from "../definition/inheritance.js";
import { kindOf } from "../states/kind.js";
import type { ModelDef } from "../states/model/model.js";
import { closeRound } from "../states/model/round.js";
import { advanceModel } from "../states/model/turns.js";
import type { RunDraft } from "./draft.js";
import { isPaused, isWriteDue, isWriting } from "./holds.js";
import { stop } from "./stop.js";
import { say } from "./transitions.js";

const definitions = new WeakMap<MeanwhileDef, ModelDef>();
/** For a side chat that was under way when a deploy removed it. */
const REMOVED: MeanwhileDef = { prompt: "" };

/** Runs `work` with the side chat as the draft's state. */
export function inSideChat<T>(draft: RunDraft, work: (state: ModelDef) => T): T {
  const meanwhile = meanwhileOf(draft.definition, draft.run.state) ?? REMOVED;
  const state = definitions.get(meanwhile) ?? { ...meanwhile, kind: "model", chat: true };
  definitions.set(meanwhile, state);
  return draft.inSideChat(state, () => work(state));
}

/** Begins a side chat if a message waits and nothing else is at work, and says whether it did. */
export function startSideChat(draft: RunDraft): boolean {
  const { run, visit, state } = draft;
  const isNeeded = run.unread !== undefined && isWriteDue(run);
  const hasMessage = isNeeded || (run.unanswered ?? run.inbox.some(({ name }) => name === "message"));
  if (!hasMessage || !meanwhileOf(draft.machine, run.state) || kindOf(state).silencesModel || visit.quiet) return false;
  const isReading = Object.values(run.approvals).some(({ userAnswer }) => userAnswer !== undefined);
  const isBusy = visit.asking ?? visit.answer ?? visit.halted ?? run.modelBlock;
  if (isBusy || isReading || isPaused(run) || Object.values(visit.calls).some(({ status }) => status === "running"))
    return false;
  visit.side = { kind: "model", begun: true, calls: {} };
  // What was said during the state's open tool calls has not reached the shared thread yet.
  draft.transcript = { ...draft.transcript, side: draft.transcript.fresh ? [] : (visit.aside ?? []) };
  if (!draft.transcript.fresh) delete visit.aside;
  return true;
}

export function advanceSideChat(draft: RunDraft): boolean {
  const { run } = draft;
  // The end of a run is not put off for a model that cannot answer.
  if (kindOf(run.visit).endsRun && run.modelBlock) stop(draft, { why: "timeout" });
  else if (!run.visit.side!.listening) return inSideChat(draft, (state) => advanceModel(draft, state));
  else {
    closeSideChat(draft);
    askAgain(draft);
  }
  return true;
}

/** Adds what was said to the shared thread. The side chat's calls must all be done. */
export function closeSideChat(draft: RunDraft): void {
  const { visit } = draft.run;
  if (!visit.side) return;
  inSideChat(draft, () => closeRound(draft, undefined));
  const { side = [], sideShown: _shown, ...transcript } = draft.transcript;
  const { shared, fresh } = transcript;
  const mustWait = visit.round && !fresh;
  if (mustWait) visit.aside = side;
  draft.transcript = mustWait
    ? transcript
    : { ...transcript, shared: { ...shared, messages: [...shared.messages, ...side] } };
  delete visit.side;
}

/** A "yes" to the side chat is no consent, so an open question is put to the user again. */
function askAgain(draft: RunDraft): void {
  for (const approval of Object.values(draft.run.approvals)) {
    if (approval.reader === undefined) continue;
    approval.askedAt = draft.now;
    draft.run.replies = draft.run.replies.filter((text) => text !== approval.reason);
    say(draft, approval.reason);
  }
}

/** What a side chat is told of the run. An approval's reason is for staff, so it is left out. */
export function describeWait({ run, machine, sentence }: RunDraft): string {
  const state = machine.states[run.state]!;
  const approvals = Object.values(run.approvals);
  const question = approvals.find(({ reader }) => reader !== undefined);
  const events =
    kindOf(state)
      .awaits?.(state)
      .filter((name) => name !== "message") ?? [];
  if (kindOf(state).endsRun) return sentence("waitsToEnd");
  if (isWriting(run.visit)) return sentence("waitsInDoubt");
  if (question) return sentence("waitsForAnswer", { question: question.reason });
  if (approvals.length > 0) return sentence("waitsForApproval");
  if (run.visit.brood) return sentence("waitsForChildren");
  if (Object.keys(run.visit.calls).length > 0) return sentence("waitsForWrite");
  return events.length > 0 ? sentence("waitsForEvents", { events: listOf(events) }) : sentence("waitsForTimer");
}

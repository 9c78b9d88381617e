// `meanwhile`: a chat that answers the user while the state waits for something else. It runs on the code of the model
// state, in a visit of its own. Approvals stay open and timers run, but the state makes no move until it has answered.
import { meanwhileOf } from "../../definition/inheritance.js";
import { kindOf } from "../../definition/kinds/kind.js";
import type { RunDraft } from "../../engine/draft.js";
import { withEnded } from "../../engine/end-visit.js";
import { isWriter } from "../../engine/holds.js";
import { askAgain } from "../../engine/asking.js";
import { isWriteDue, stop } from "../../engine/stop.js";
import { isPaused, isRunning } from "../../format/snapshot.js";
import { awaitsAnswer, isReadingAnswer } from "../../view/messages.js";
import { closeRound } from "./round.js";
import { advanceModel } from "./turns.js";

export const sideChat = { advance, close };

function advance(draft: RunDraft): boolean {
  const { run } = draft;
  const { side } = run.visit;
  if (!side) return start(draft);
  // A deploy may have removed it while it was under way.
  const meanwhile = meanwhileOf(draft.definition, run.state) ?? { prompt: "" };
  // The end of a run is not put off for a model that cannot answer.
  if (run.visit.kind === "final" && run.modelBlock) stop(draft, { why: "timeout" });
  else if (side.stage !== "listening") return advanceModel(draft, { ...meanwhile, kind: "model", chat: true }, side);
  else {
    close(draft);
    // A "yes" to the side chat is no consent, so an open question is put to the user again.
    for (const [id, { reader }] of Object.entries(run.approvals)) if (reader !== undefined) askAgain(draft, id);
  }
  return true;
}

/** Begins a side chat if a message waits and nothing else is at work, and says whether it did. */
function start(draft: RunDraft): boolean {
  const { run, state, transcript } = draft;
  const { visit } = run;
  const isSilent = kindOf(state).silencesModel ?? (visit.kind === "final" && visit.quiet);
  if (isSilent || !meanwhileOf(draft.machine, run.state) || !awaitsAnswer(run, isWriteDue(run))) return false;
  const own = visit.kind === "model" ? visit : undefined;
  const isReading = isReadingAnswer(run);
  // What the user may still choose depends on what the children have written, which they say as they confirm their hold.
  const isUnsure = Object.values(run.children).some((it) => isWriter(draft, it) && (!it.hold || it.holdTicket));
  const isBusy = visit.asking ?? own?.answer ?? own?.halted ?? run.modelBlock;
  if (isBusy || isReading || isUnsure || isPaused(run) || Object.values(visit.calls).some(isRunning)) return false;
  visit.side = { kind: "model", stage: "begun", calls: {} };
  // What was said during the state's open tool calls has not reached the shared thread yet.
  draft.transcript = { ...transcript, side: transcript.fresh ? [] : (own?.aside ?? []) };
  if (!transcript.fresh) delete own?.aside;
  return true;
}

/** Adds what was said to the shared thread. The side chat's calls must all be done. */
function close(draft: RunDraft): void {
  const { visit } = draft.run;
  if (!visit.side) return;
  closeRound(draft, undefined, visit.side);
  const { side = [], sideShown, ...transcript } = draft.transcript;
  const { shared, fresh, shown } = transcript;
  const mustWait = visit.kind === "model" && visit.round && !fresh;
  if (mustWait) visit.aside = side;
  draft.transcript = mustWait
    ? transcript
    : { ...transcript, shared: { ...shared, messages: [...shared.messages, ...side] } };
  // Its notes count on where its messages stand, and may not come between those of the state's own visit.
  if (!mustWait && shown?.series?.key !== sideShown?.series?.key)
    draft.transcript = withEnded(draft.transcript, sideShown);
  delete visit.side;
}

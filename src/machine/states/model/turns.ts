// The loop of a model state: ask, read the answer, run its calls, and ask again until the state ends.
import { millis } from "../../../util/duration.js";
import { own } from "../../../util/json.js";
import { edgesOfRoute } from "../../definition/graph.js";
import { isChat, meanwhileOf } from "../../definition/inheritance.js";
import type { ModelDef } from "../../definition/kinds/model.js";
import { isOverdue } from "../../engine/budget.js";
import type { RunDraft } from "../../engine/draft.js";
import { screen } from "../../engine/guardrails.js";
import { markAnswered, takeMessages } from "../../engine/inbox.js";
import { askModel } from "../../engine/model-calls.js";
import { tellNews } from "../../engine/news.js";
import { dropWaitingCalls, fail, isIdle } from "../../engine/stop.js";
import { firstCall } from "../../engine/tool-calls.js";
import { leaveByNext } from "../../engine/transitions.js";
import { startCalls } from "../../engine/writes.js";
import { isPaused, type Answer, type Call, type Input, type ModelVisit } from "../../format/snapshot.js";
import { shownOf } from "../../format/transcript.js";
import { awaitsAnswer } from "../../view/messages.js";
import { addBriefing } from "./briefing.js";
import { runBuiltIn, verifyAndLeave } from "./built-ins.js";
import { askAboutValues, awaitValues, forgetValues, giveUpValues } from "./doubts.js";
import { addNotes } from "./notes.js";
import { awaitPause } from "./polling.js";
import { requestSpecOf, requiredCall } from "./request-spec.js";
import { closeRound, hasMadeAllCalls, opaqueOf, planRound, settleCall } from "./round.js";

const DEFAULT_REPAIRS = 2;

export function beginModel(draft: RunDraft, state: ModelDef, visit: ModelVisit): void {
  // A chat speaks first only if it has no `reply`, and either the user has spoken before or it is `chat: "first"`.
  const speaks = state.reply === undefined && (draft.run.userHasSpoken || state.chat === "first");
  if (state.chat && !speaks) listen(draft, state, visit);
}

export function advanceModel(draft: RunDraft, state: ModelDef, visit: ModelVisit): boolean {
  const { run } = draft;
  if (visit.halted) return finishHalt(draft, state, visit);
  if (visit.answer) {
    const { answer } = visit;
    if (isReply(state, answer) && !answer.screened && draft.machine.guardrails?.output)
      return screen(draft, "output", answer.text);
    delete visit.answer;
    readAnswer(draft, state, visit, answer);
    return true;
  }
  if (visit.round) return advanceRound(draft, state, visit);
  if (visit.asking || run.modelBlock) return false;
  if (visit.stage === "listening") {
    if (state.chat && !awaitsAnswer(run)) return false;
    if (isPaused(run)) {
      // The user has answered in time, so the wait for them is over.
      delete visit.deadline;
      return false;
    }
    visit.stage = "begun";
    delete visit.deadline;
  }
  if (isOverdue(run) || isPaused(run)) return false;

  tellNews(draft);
  const hasHeard = hear(draft, state, visit);
  if (hasHeard) {
    delete visit.objections;
    delete visit.guesses;
    delete visit.declined;
    delete visit.polled;
    delete visit.badTurns;
  }
  draft.transcript = { ...draft.transcript, brief: requestSpecOf(draft, state, visit) };
  const before = shownOf(draft.transcript);
  addNotes(draft, state, hasHeard);
  const model = draft.userText("model", state.model ?? "default");
  if (!draft.transcript.fresh || draft.transcript.side) addBriefing(draft, state, visit, model, before);
  askModel(draft, visit, { model, ...(draft.machine.guardrails?.output && { noDrafts: true }) });
  return true;
}

/** Takes the messages for the next turn, and says whether any is new to the model. */
function hear(draft: RunDraft, { chat }: ModelDef, visit: ModelVisit): boolean {
  const { run } = draft;
  if (!chat) return takeMessages(draft, ({ number }) => visit.hears?.includes(number) ?? false).length > 0;
  // A side chat cannot answer for a message that it may not see, unless the user has written again since.
  const last = run.inbox.findLast(
    ({ name, status, place }) => name === "message" && status !== "refused" && place !== "guardrail",
  );
  const isWanted = ({ number }: Input): boolean => visit === run.visit || number <= (last?.number ?? 0);
  return takeMessages(draft, isWanted, "taken").length > 0;
}

function isReply({ chat }: ModelDef, { text, calls = [], finish }: Answer): boolean {
  return Boolean(chat) && finish !== "length" && calls.length === 0 && text.trim() !== "";
}

/** Ends a turn that the user has stopped, once its calls have. What they saw of the answer stays as what was said. */
function finishHalt(draft: RunDraft, state: ModelDef, visit: ModelVisit): boolean {
  if (!isIdle(visit)) return false;
  closeRound(draft, state, visit);
  // Under an output guardrail the user has seen no draft.
  const text = draft.machine.guardrails?.output ? "" : (visit.answer?.text ?? "");
  if (text.trim() !== "") draft.say(text);
  if (visit.halted === "stopped") draft.append({ role: "note", text: draft.sentence("stopped") });
  const { errorReply } = meanwhileOf(draft.definition, draft.run.state) ?? {};
  if (visit.halted === "failed" && errorReply !== undefined)
    draft.say(draft.userText("meanwhile.errorReply", errorReply));
  delete visit.answer;
  delete visit.halted;
  listen(draft, state, visit);
  return true;
}

function listen(draft: RunDraft, state: ModelDef, visit: ModelVisit): void {
  visit.stage = "listening";
  if (state.timeout) visit.deadline = draft.now + millis(state.timeout.after);
}

function readAnswer(draft: RunDraft, state: ModelDef, visit: ModelVisit, answer: Answer): void {
  const { text, calls = [], finish } = answer;
  const sendBack = (problem: string, kind: "badTurns" | "objections"): void => {
    draft.appendTurn(visit, { role: "note", text: problem });
    draft.trace({ type: "ignored", reason: `The model's answer was sent back: ${problem}` });
    countRepair(draft, state, visit, kind, problem);
  };

  if (finish === "length") return sendBack(draft.sentence("cutOff"), "badTurns");
  if (finish === "refusal" && !state.chat) return fail(draft, { kind: "model", message: `The model refused: ${text}` });
  if (calls.length > 0) return planRound(draft, state, visit, answer);
  if (text.trim() === "") return sendBack(draft.sentence("empty"), "badTurns");

  const { screened = { text } } = answer;
  const shown = "text" in screened ? screened.text : text;
  draft.appendTurn(visit, { role: "assistant", text: shown, ...(shown === text && opaqueOf(answer)) });
  if ("refuse" in screened) return sendBack(draft.sentence("withheld", { why: screened.refuse }), "objections");
  const due = requiredCall(state);
  if (!state.chat && due) return sendBack(draft.sentence("mustCall", { tool: due }), "badTurns");
  delete visit.badTurns;
  if (state.chat) {
    draft.reply(shown);
    markAnswered(draft.run);
    return hasMadeAllCalls(state, visit) ? leaveByNext(draft, { call: visit.lastCall }) : listen(draft, state, visit);
  }
  const judgement = verifyAndLeave(draft, state, visit, { text }, "");
  if ("objection" in judgement) sendBack(judgement.objection, "objections");
  else if ("leave" in judgement) judgement.leave?.();
}

function advanceRound(draft: RunDraft, state: ModelDef, visit: ModelVisit): boolean {
  if (visit.round!.notBefore !== undefined) return awaitPause(draft, state, visit);
  const first = firstCall(visit);
  if (!first) endRound(draft, state, visit);
  else if (first[1].status === "done") settleCall(draft, state, visit, ...first);
  else if (first[1].effect) return startCalls(draft, visit, state.tools ?? []);
  else if (first[1].status === "asking") return awaitValues(draft, state, first[0]);
  else if (visit.round!.doubts?.outcome === "expired") giveUpValues(draft, visit);
  else settleBuiltIn(draft, state, visit, ...first);
  return true;
}

function settleBuiltIn(draft: RunDraft, state: ModelDef, visit: ModelVisit, id: string, call: Call): void {
  const judgement = runBuiltIn(draft, state, visit, call.tool, call.args);
  if ("ask" in judgement) return askAboutValues(draft, state, visit, id, judgement.ask);
  forgetValues(visit);
  if ("said" in judgement) {
    const settles = judgement.leave && call.tool !== "choose" && state.grounded && Object.keys(state.grounded);
    settleCall(
      draft,
      state,
      visit,
      id,
      { ...call, result: judgement.said },
      { settles: judgement.settles ?? (settles || undefined), ungrounded: judgement.ungrounded },
    );
    if (!judgement.leave) return;
    dropWaitingCalls(draft, visit);
    closeRound(draft, undefined, visit);
    markAnswered(draft.run);
    // A chat that an inherited edge has left waits for the user when the run comes back to it.
    if (draft.run.exits && state.chat) listen(draft, state, visit);
    return judgement.leave();
  }
  const message =
    "bad" in judgement
      ? draft.sentence("mend", { problem: judgement.bad })
      : "refusal" in judgement
        ? judgement.refusal
        : judgement.objection;
  draft.trace({ type: "ignored", reason: `The model's call to "${call.tool}" was sent back: ${message}` });
  settleCall(draft, state, visit, id, { ...call, error: { kind: "repairs", message, state: draft.run.state } });
  if ("bad" in judgement) visit.round!.bad = message;
  else if ("objection" in judgement) countRepair(draft, state, visit, "objections", message);
}

function endRound(draft: RunDraft, state: ModelDef, visit: ModelVisit): void {
  const bad = visit.round?.bad;
  closeRound(draft, state, visit);
  const last = { call: visit.lastCall };
  const isOver = hasMadeAllCalls(state, visit) && !mustExplain(draft, state, visit);
  if (isOver || (state.until && draft.runUserFunction("until", state.until, last))) {
    markAnswered(draft.run);
    return leaveByNext(draft, last);
  }
  if (bad === undefined) delete visit.badTurns;
  else countRepair(draft, state, visit, "badTurns", bad);
}

/** A chat whose last call has failed gets one more turn to tell the user, unless the machine has its own way to. */
function mustExplain({ machine }: RunDraft, { chat, next = [] }: ModelDef, { lastCall }: ModelVisit): boolean {
  const targets = edgesOfRoute(next).map(({ to }) => own(machine.states, to));
  const speaks = targets.every((state) => isChat(state) || (targets.length > 1 && state?.reply !== undefined));
  return Boolean(chat && lastCall?.error) && !speaks;
}

function countRepair(
  draft: RunDraft,
  state: ModelDef,
  visit: ModelVisit,
  kind: "badTurns" | "objections",
  problem: string,
): void {
  const count = (visit[kind] ?? 0) + 1;
  visit[kind] = count;
  if (count <= (state.repairs ?? DEFAULT_REPAIRS)) return;
  const what =
    kind === "badTurns"
      ? "malformed turns in a row"
      : `answers that ${draft.machine.guardrails?.output ? "were" : "`verify`"} refused`;
  fail(draft, {
    kind: "repairs",
    message: `The model ran out of repairs (${what}: ${count}). The last problem: ${problem}`,
  });
}

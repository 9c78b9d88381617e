// The loop of a model state: ask, read the answer, run its calls, and ask again until the state ends.
import { millis } from "../../../util/duration.js";
import { isOverdue } from "../../engine/budget.js";
import type { RunDraft } from "../../engine/draft.js";
import { hasTimelyMessage, takeMessages } from "../../engine/inbox.js";
import { askModel } from "../../engine/model-calls.js";
import { dropWaitingCalls, fail } from "../../engine/stop.js";
import { firstCall, startCalls } from "../../engine/tool-calls.js";
import { leaveByNext, reply } from "../../engine/transitions.js";
import type { Answer, Call } from "../../format/snapshot.js";
import { REPAIRS } from "../../prompt/sentences.js";
import { verifyAndLeave, runBuiltIn } from "./built-ins.js";
import type { ModelDef } from "./model.js";
import { requestSpecOf, requiredCall } from "./request-spec.js";
import { closeRound, opaqueOf, planRound, settleCall } from "./round.js";

const DEFAULT_REPAIRS = 2;

export function beginModel(draft: RunDraft, state: ModelDef): void {
  // A chat speaks first only if it has no `reply`, and either the user has spoken before or it is `chat: "first"`.
  const speaks = state.reply === undefined && (draft.run.userHasSpoken || state.chat === "first");
  if (state.chat && !speaks) listen(draft, state);
}

export function advanceModel(draft: RunDraft, state: ModelDef): boolean {
  const { run, visit } = draft;
  if (visit.answer) {
    const { answer } = visit;
    delete visit.answer;
    readAnswer(draft, state, answer);
    return true;
  }
  if (visit.round) return advanceRound(draft, state);
  if (visit.asking || run.modelBlock) return false;
  if (visit.listening) {
    if (state.chat && !hasTimelyMessage(draft)) return false;
    delete visit.listening;
    delete visit.deadline;
  }
  if (isOverdue(run)) return false;

  if (takeMessages(draft, (item) => Boolean(state.chat ?? item.duringApproval))) {
    delete visit.objections;
    delete visit.guesses;
    delete visit.badTurns;
  }
  draft.transcript = { ...draft.transcript, brief: requestSpecOf(draft, state) };
  askModel(draft, { model: state.model ?? "default" });
  return true;
}

function listen(draft: RunDraft, state: ModelDef): void {
  draft.visit.listening = true;
  if (state.timeout) draft.visit.deadline = draft.now + millis(state.timeout.after);
}

function readAnswer(draft: RunDraft, state: ModelDef, answer: Answer): void {
  const { text, calls = [], finish } = answer;
  const sendBack = (problem: string, kind: "badTurns" | "objections"): void => {
    draft.append({ role: "note", text: problem });
    draft.trace({ type: "ignored", reason: `The model's answer was sent back: ${problem}` });
    countRepair(draft, state, kind, problem);
  };

  if (finish === "length") return sendBack(REPAIRS.cutOff, "badTurns");
  if (finish === "refusal" && !state.chat) return fail(draft, { kind: "model", message: `The model refused: ${text}` });
  if (calls.length > 0) return planRound(draft, state, answer);
  if (text.trim() === "") return sendBack(REPAIRS.empty, "badTurns");

  draft.append({ role: "assistant", text, ...opaqueOf(answer) });
  const due = requiredCall(state);
  if (!state.chat && due) return sendBack(REPAIRS.mustCall(due), "badTurns");
  delete draft.visit.badTurns;
  if (state.chat) {
    reply(draft, text);
    return listen(draft, state);
  }
  const judgement = verifyAndLeave(draft, state, { text }, "");
  if ("objection" in judgement) sendBack(judgement.objection, "objections");
  else if ("leave" in judgement) judgement.leave?.();
}

function advanceRound(draft: RunDraft, state: ModelDef): boolean {
  const first = firstCall(draft);
  if (!first) endRound(draft, state);
  else if (first[1].status === "done") settleCall(draft, state, ...first);
  else if (!first[1].effect) settleBuiltIn(draft, state, ...first);
  else return startCalls(draft);
  return true;
}

function settleBuiltIn(draft: RunDraft, state: ModelDef, id: string, call: Call): void {
  const judgement = runBuiltIn(draft, state, call.tool, call.args);
  if ("said" in judgement) {
    const settles = judgement.leave && call.tool !== "choose" && state.grounded && Object.keys(state.grounded);
    settleCall(draft, state, id, { ...call, result: judgement.said }, settles || undefined);
    if (!judgement.leave) return;
    dropWaitingCalls(draft);
    closeRound(draft, undefined);
    return judgement.leave();
  }
  const message = "bad" in judgement ? REPAIRS.mend(judgement.bad) : judgement.objection;
  draft.trace({ type: "ignored", reason: `The model's call to "${call.tool}" was sent back: ${message}` });
  settleCall(draft, state, id, { ...call, error: { kind: "repairs", message, state: draft.run.state } });
  if ("bad" in judgement) draft.visit.round!.bad = message;
  else countRepair(draft, state, "objections", message);
}

function endRound(draft: RunDraft, state: ModelDef): void {
  const { visit } = draft;
  const bad = visit.round?.bad;
  closeRound(draft, state);
  const last = { call: visit.lastCall };
  const spent = (visit.callsMade ?? 0) >= (state.maxCalls ?? Infinity);
  if (spent || (state.until && draft.runUserFunction("until", state.until, last))) return leaveByNext(draft, last);
  if (bad === undefined) delete visit.badTurns;
  else countRepair(draft, state, "badTurns", bad);
}

function countRepair(draft: RunDraft, state: ModelDef, kind: "badTurns" | "objections", problem: string): void {
  const count = (draft.visit[kind] ?? 0) + 1;
  draft.visit[kind] = count;
  if (count <= (state.repairs ?? DEFAULT_REPAIRS)) return;
  const what = kind === "badTurns" ? "malformed turns in a row" : "answers that `verify` refused";
  fail(draft, {
    kind: "repairs",
    message: `The model ran out of repairs (${what}: ${count}). The last problem: ${problem}`,
  });
}

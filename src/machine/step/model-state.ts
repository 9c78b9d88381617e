// A model state: ask, read the answer, run its calls, and ask again until the state ends.
import type { ModelDef } from "../definition.js";
import { millis } from "../duration.js";
import type { Answer, Call } from "../snapshot.js";
import { askModel } from "./ask.js";
import { briefOf, dueCall } from "./brief.js";
import { conclusion, runBuiltIn } from "./built-ins.js";
import { firstCall, startCalls } from "./calls.js";
import { hasTimelyMessage, takeMessages } from "./inbox.js";
import { isOverdue } from "./limits.js";
import { closeRound, opaqueOf, planRound, settleCall } from "./round.js";
import { leaveByNext, reply } from "./routes.js";
import { dropWaitingCalls, fail } from "./stop.js";
import type { Turn } from "./turn.js";

const DEFAULT_REPAIRS = 2;

export function beginModel(turn: Turn, state: ModelDef): void {
  const speaks = state.reply === undefined && (turn.run.userHasSpoken || state.chat === "first");
  if (state.chat && !speaks) listen(turn, state);
}

export function advanceModel(turn: Turn, state: ModelDef): boolean {
  const { run, visit } = turn;
  if (visit.answer) {
    const { answer } = visit;
    delete visit.answer;
    readAnswer(turn, state, answer);
    return true;
  }
  if (visit.round) return advanceRound(turn, state);
  if (visit.asking || run.modelBlock) return false;
  if (visit.listening) {
    if (state.chat && !hasTimelyMessage(turn)) return false;
    delete visit.listening;
    delete visit.deadline;
  }
  if (isOverdue(run)) return false;

  if (takeMessages(turn, (item) => Boolean(state.chat ?? item.duringApproval))) {
    delete visit.objections;
    delete visit.guesses;
    delete visit.badTurns;
  }
  turn.transcript = { ...turn.transcript, brief: briefOf(turn, state) };
  askModel(turn, { model: state.model ?? "default" });
  return true;
}

function listen(turn: Turn, state: ModelDef): void {
  turn.visit.listening = true;
  if (state.timeout) turn.visit.deadline = turn.now + millis(state.timeout.after);
}

function readAnswer(turn: Turn, state: ModelDef, answer: Answer): void {
  const { text, calls = [], finish } = answer;
  const sendBack = (problem: string, kind: "badTurns" | "objections"): void => {
    turn.append({ role: "note", text: problem });
    turn.note({ type: "ignored", reason: `The model's answer was sent back: ${problem}` });
    countRepair(turn, state, kind, problem);
  };

  if (finish === "length")
    return sendBack("Your answer was cut off at the token limit. Answer more briefly.", "badTurns");
  if (finish === "refusal" && !state.chat) return fail(turn, { kind: "model", message: `The model refused: ${text}` });
  if (calls.length > 0) return planRound(turn, state, answer);
  if (text.trim() === "") return sendBack("Your answer was empty. Answer, or call a tool.", "badTurns");

  turn.append({ role: "assistant", text, ...opaqueOf(answer) });
  const due = dueCall(state);
  if (!state.chat && due) return sendBack(`A plain answer cannot end this step. Call \`${due}\`.`, "badTurns");
  delete turn.visit.badTurns;
  if (state.chat) {
    reply(turn, text);
    return listen(turn, state);
  }
  const judgement = conclusion(turn, state, { text }, "");
  if ("objection" in judgement) sendBack(judgement.objection, "objections");
  else if ("leave" in judgement) judgement.leave?.();
}

function advanceRound(turn: Turn, state: ModelDef): boolean {
  const first = firstCall(turn);
  if (!first) endRound(turn, state);
  else if (first[1].status === "done") settleCall(turn, state, ...first);
  else if (!first[1].effect) settleBuiltIn(turn, state, ...first);
  else return startCalls(turn);
  return true;
}

function settleBuiltIn(turn: Turn, state: ModelDef, id: string, call: Call): void {
  const judgement = runBuiltIn(turn, state, call.tool, call.args);
  if ("said" in judgement) {
    const settles = judgement.leave && call.tool !== "choose" && state.grounded && Object.keys(state.grounded);
    settleCall(turn, state, id, { ...call, result: judgement.said }, settles || undefined);
    if (!judgement.leave) return;
    dropWaitingCalls(turn);
    closeRound(turn, undefined);
    return judgement.leave();
  }
  const message = "bad" in judgement ? `Mend the arguments and call again. ${judgement.bad}` : judgement.objection;
  turn.note({ type: "ignored", reason: `The model's call to "${call.tool}" was sent back: ${message}` });
  settleCall(turn, state, id, { ...call, error: { kind: "repairs", message, state: turn.run.state } });
  if ("bad" in judgement) turn.visit.round!.bad = message;
  else countRepair(turn, state, "objections", message);
}

function endRound(turn: Turn, state: ModelDef): void {
  const { visit } = turn;
  const bad = visit.round?.bad;
  closeRound(turn, state);
  const last = { call: visit.lastCall };
  const spent = (visit.callsMade ?? 0) >= (state.maxCalls ?? Infinity);
  if (spent || (state.until && turn.call("until", state.until, last))) return leaveByNext(turn, last);
  if (bad === undefined) delete visit.badTurns;
  else countRepair(turn, state, "badTurns", bad);
}

function countRepair(turn: Turn, state: ModelDef, kind: "badTurns" | "objections", problem: string): void {
  const count = (turn.visit[kind] ?? 0) + 1;
  turn.visit[kind] = count;
  if (count <= (state.repairs ?? DEFAULT_REPAIRS)) return;
  const what = kind === "badTurns" ? "malformed turns in a row" : "answers that `verify` refused";
  fail(turn, {
    kind: "repairs",
    message: `The model ran out of repairs (${what}: ${count}). The last problem: ${problem}`,
  });
}

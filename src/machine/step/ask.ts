// Calling a model, and taking in what comes back.
import { afterCompaction } from "../compaction.js";
import type { ModelCommand, ModelOutcome } from "../events.js";
import { changeIn } from "../grounding/change.js";
import { isRecord } from "../json.js";
import type { Answer } from "../snapshot.js";
import { blockedOnModel } from "../status.js";
import { clip, quote } from "../text.js";
import { threadOf, withThread } from "../transcript.js";
import { castVote } from "./approvals.js";
import { charge, overBudget, pastMaxSteps } from "./limits.js";
import { patienceOf, waitForProvider } from "./outage.js";
import { fail } from "./stop.js";
import type { Turn } from "./turn.js";

/** Fails the state instead, if a limit forbids the call. */
export function askModel(turn: Turn, request: Pick<ModelCommand, "model" | "confirm">, approval?: string): void {
  const { run } = turn;
  const limit = pastMaxSteps(turn, 1) ?? overBudget(turn);
  if (limit) return fail(turn, limit);
  run.stepsSinceInput++;
  const id = `m${++run.serial}`;
  turn.visit.asking = { id, step: ++run.step, ...(approval !== undefined && { approval }) };
  turn.commands.push({ type: "model", id, ...request, ...patienceOf(turn) });
}

/** Has a model read the user's answer to an open question, if there is one to read. */
export function readUserAnswer(turn: Turn): boolean {
  const { run } = turn;
  if (turn.visit.asking || run.modelBlock) return false;
  const approvals = Object.entries(run.approvals);
  for (const [id, { reader, reason, userAnswer }] of approvals) {
    if (reader === undefined || userAnswer === undefined) continue;
    const others = approvals
      .filter(([other, it]) => other !== id && it.reader !== undefined)
      .map(([, it]) => it.reason);
    const confirm = { question: reason, answer: userAnswer, ...(others.length > 0 && { others }) };
    askModel(turn, { model: reader, confirm }, id);
    return true;
  }
  return false;
}

export function receiveModelOutcome(turn: Turn, id: string, outcome: ModelOutcome): void {
  const { run, visit } = turn;
  const { asking } = visit;
  if (asking?.id !== id) return;
  delete visit.asking;

  if ("answer" in outcome) {
    const { answer, usage, attempts, ms, compacted } = outcome;
    charge(run, usage);
    if (compacted) {
      turn.transcript = withThread(turn.transcript, afterCompaction(threadOf(turn.transcript), compacted));
      turn.note({ type: "compacted", messages: compacted.drop });
    }
    turn.note({ type: "model", step: asking.step, model: answer.model, usage, attempts, ms });
  }
  if (visit.stop) return;
  if ("unavailable" in outcome) return waitForProvider(turn, outcome);
  delete visit.outage;

  if ("blocked" in outcome) {
    run.modelBlock = { message: outcome.blocked, since: turn.now };
    turn.note({ type: "blocked", blocked: blockedOnModel(run) });
  } else if ("failed" in outcome) {
    fail(turn, { kind: "model", message: outcome.failed });
  } else if ("answer" in outcome) {
    if (asking.approval === undefined) visit.answer = outcome.answer;
    else voteForUser(turn, asking.approval, outcome.answer);
  }
}

function voteForUser(turn: Turn, id: string, answer: Answer): void {
  const approval = turn.run.approvals[id];
  const said = approval?.userAnswer;
  if (!approval || said === undefined) return;
  const isYes = isClearYes(answer);
  const terms = [approval.reason, ...(approval.otherQuestions ?? []), JSON.stringify(approval.subject)];
  const change = isYes ? changeIn(said, terms.join("\n"), turn.now) : undefined;
  if (change !== undefined)
    turn.note({ type: "ignored", reason: `The answer is no consent: ${quote(change)} is not what was asked.` });
  castVote(turn, id, {
    verdict: isYes && change === undefined ? "approve" : "reject",
    by: { id: "user" },
    comment: clip(said, 10_000),
  });
}

function isClearYes({ text, calls = [], finish }: Answer): boolean {
  if (finish) return false;
  if (calls.length === 0) return /^\W*yes[.!\s*"']*$/i.test(text);
  return calls.every(({ name, args }) => name === "verdict" && isRecord(args) && args.answer === "yes");
}

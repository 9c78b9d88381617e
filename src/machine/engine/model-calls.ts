// Calling a model, and taking in what comes back.
import { isRecord } from "../../util/json.js";
import { clip, quote } from "../../util/text.js";
import { meanwhileOf } from "../definition/inheritance.js";
import type { ModelCommand, ModelOutcome } from "../format/events.js";
import type { Answer } from "../format/snapshot.js";
import { threadOf, withoutOpenRound, withThread, type Transcript } from "../format/transcript.js";
import { afterCompaction } from "../prompt/compaction.js";
import { changeIn } from "../states/model/grounding/change.js";
import { castVote } from "./approvals.js";
import { charge, overBudget, pastMaxSteps } from "./budget.js";
import type { RunDraft } from "./draft.js";
import { isPaused } from "./holds.js";
import { retryOptionsOf, waitForProvider } from "./outage.js";
import { blockedOnModel } from "./status.js";
import { fail } from "./stop.js";

/** The `askedAt` of a question that is about to be asked again. No message answers it until then. */
const NOT_YET = Number.MAX_SAFE_INTEGER;

/** Fails the state instead, if a limit forbids the call. */
export function askModel(
  draft: RunDraft,
  request: Pick<ModelCommand, "model" | "confirm" | "noDrafts">,
  approval?: string,
): void {
  const { run } = draft;
  const limit = pastMaxSteps(draft, 1) ?? overBudget(draft);
  if (limit) return fail(draft, limit);
  run.stepsSinceInput++;
  const id = `m${++run.serial}`;
  draft.visit.asking = { id, step: ++run.step, ...(approval !== undefined && { approval }) };
  draft.commands.push({ type: "model", id, ...request, ...retryOptionsOf(draft) });
}

/** Has a model read the user's answer to an open question, if there is one to read. */
export function readUserAnswer(draft: RunDraft): boolean {
  const { run } = draft;
  if (draft.visit.asking || run.modelBlock || isPaused(run)) return false;
  const approvals = Object.entries(run.approvals);
  for (const [id, { reader, reason, userAnswer }] of approvals) {
    if (reader === undefined || userAnswer === undefined) continue;
    const others = approvals
      .filter(([other, it]) => other !== id && it.reader !== undefined)
      .map(([, it]) => it.reason);
    const confirm = { question: reason, answer: userAnswer, ...(others.length > 0 && { others }) };
    askModel(draft, { model: reader, confirm }, id);
    return true;
  }
  return false;
}

export function receiveModelOutcome(draft: RunDraft, id: string, outcome: ModelOutcome): void {
  const { run, visit } = draft;
  const { asking } = visit;
  if (asking?.id !== id) return;
  delete visit.asking;

  if ("answer" in outcome) {
    const { answer, usage, attempts, ms, compacted } = outcome;
    charge(run, usage);
    if (compacted) {
      draft.transcript = withCompaction(draft.transcript, compacted);
      draft.trace({ type: "compacted", messages: compacted.drop });
    }
    draft.trace({ type: "model", step: asking.step, model: answer.model, usage, attempts, ms });
  }
  if (run.visit.stop) return;
  if (visit.halted) {
    const text = "answer" in outcome ? outcome.answer.text : "aborted" in outcome ? outcome.text : undefined;
    if (text && asking.approval === undefined) visit.answer = { model: "", text };
    return;
  }
  if ("unavailable" in outcome) return waitForProvider(draft, outcome);
  delete visit.outage;

  if ("blocked" in outcome) {
    run.modelBlock = { message: outcome.blocked, since: draft.now };
    draft.trace({ type: "blocked", blocked: blockedOnModel(run) });
  } else if ("failed" in outcome) {
    fail(draft, { kind: "model", message: outcome.failed });
  } else if ("answer" in outcome) {
    if (asking.approval === undefined) visit.answer = outcome.answer;
    else voteForUser(draft, asking.approval, outcome.answer);
  }
}

/** A side chat's request begins with the shared thread, and only that part of it can be dropped. */
function withCompaction(transcript: Transcript, compacted: { drop: number; summary: string }): Transcript {
  const { side, shared } = transcript;
  if (!side) return withThread(transcript, afterCompaction(threadOf(transcript), compacted));
  const drop = Math.min(compacted.drop, withoutOpenRound(shared.messages).length);
  return { ...transcript, shared: afterCompaction(shared, { ...compacted, drop }) };
}

function voteForUser(draft: RunDraft, id: string, answer: Answer): void {
  const approval = draft.run.approvals[id];
  const said = approval?.userAnswer;
  if (!approval || said === undefined) return;
  const isYes = isClear(answer, "yes");
  const terms = [approval.reason, ...(approval.otherQuestions ?? []), JSON.stringify(approval.subject)];
  const change = isYes ? changeIn(said, terms.join("\n"), draft.now) : undefined;
  if (change !== undefined)
    draft.trace({ type: "ignored", reason: `The answer is no consent: ${quote(change)} is not what was asked.` });
  const isConsent = isYes && change === undefined;
  delete approval.userAnswer;
  // What is neither a yes nor a no may be a question or a correction, so a side chat reads it and the question stays open.
  if (!isConsent && !isClear(answer, "no") && meanwhileOf(draft.definition, draft.run.state)) {
    Object.assign(approval, { otherQuestions: undefined, askedAt: NOT_YET });
    draft.run.unanswered = true;
    return;
  }
  castVote(draft, id, {
    verdict: isConsent ? "approve" : "reject",
    by: { id: "user" },
    comment: clip(said, 10_000),
  });
}

function isClear({ text, calls = [], finish }: Answer, verdict: "yes" | "no"): boolean {
  if (finish) return false;
  if (calls.length === 0) return /^\W*(yes|no)[.!\s*"']*$/i.exec(text)?.[1]!.toLowerCase() === verdict;
  return calls.every(({ name, args }) => name === "verdict" && isRecord(args) && args.answer === verdict);
}

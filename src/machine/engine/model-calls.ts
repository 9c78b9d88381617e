// Calling a model, and taking in what comes back.
import { mapValues } from "../../util/json.js";
import type { ModelCommand, ModelOutcome } from "../format/events.js";
import { activeVisit, type Answer, type Reading, type Visit } from "../format/snapshot.js";
import {
  notesAfter,
  threadOf,
  withoutOpenRound,
  withThread,
  type Message,
  type Shown,
  type Transcript,
} from "../format/transcript.js";
import { afterCompaction } from "../prompt/compaction.js";
import { blockedOnModel } from "../view/status.js";
import { charge, countsDollars, overBudget, pastMaxSteps } from "./budget.js";
import type { RunDraft } from "./draft.js";
import { withoutSeries } from "./end-visit.js";
import { markUntaken } from "./inbox.js";
import { retryOptionsOf, waitForProvider } from "./outage.js";
import { fail } from "./stop.js";

/** Fails the state instead, if a limit forbids the call. */
export function askModel(
  draft: RunDraft,
  visit: Visit,
  request: Pick<ModelCommand, "model" | "confirm" | "noDrafts">,
  reading?: Reading,
): void {
  const { run } = draft;
  const limit = pastMaxSteps(draft, 1) ?? overBudget(draft);
  if (limit) return fail(draft, limit);
  run.stepsSinceInput++;
  const id = `m${++run.serial}`;
  visit.asking = { id, step: ++run.step, reading };
  draft.commands.push({
    type: "model",
    id,
    ...request,
    ...retryOptionsOf(draft, visit),
    ...(countsDollars(draft) && { priced: true }),
  });
}

/** Returns the answer to a `Reading`. The answer of a turn is kept in its visit. */
export function receiveModelOutcome(
  draft: RunDraft,
  id: string,
  outcome: ModelOutcome,
): { reading: Reading; answer: Answer } | void {
  const { run } = draft;
  const visit = activeVisit(run).asking?.id === id ? activeVisit(run) : run.visit;
  const { asking } = visit;
  // The run no longer awaits a reader whose question has closed, but its call has been paid for.
  if (asking?.id !== id) return outcome.usage && charge(run, outcome.usage);
  delete visit.asking;

  if ("answer" in outcome) {
    const { answer, usage, attempts, ms, compacted } = outcome;
    charge(run, usage);
    if (outcome.refusedFiles) draft.trace({ type: "ignored", reason: outcome.refusedFiles });
    if (outcome.noSummary)
      draft.trace({ type: "ignored", reason: `The outline takes the summary's place: ${outcome.noSummary}` });
    if (compacted) {
      draft.transcript = withCompaction(draft.transcript, compacted);
      draft.trace({ type: "compacted", messages: compacted.drop });
    }
    const { model, confidence, stablePrefix } = answer;
    draft.trace({ type: "model", step: asking.step, model, usage, attempts, ms, confidence, stablePrefix });
  } else if (outcome.usage && outcome.tried) {
    const { usage, tried } = outcome;
    const { model, attempts, ms, error: unanswered } = tried;
    charge(run, usage);
    draft.trace({ type: "model", step: asking.step, model, usage, attempts, ms, unanswered });
  }
  if (run.visit.stop) return;
  if (visit.kind === "model" && visit.halted) {
    const text = "answer" in outcome ? outcome.answer.text : "aborted" in outcome ? outcome.text : undefined;
    if (text && !asking.reading) visit.answer = { model: "", text };
    return;
  }
  if ("unavailable" in outcome) return waitForProvider(draft, visit, outcome);
  delete visit.outage;

  if ("blocked" in outcome) {
    run.modelBlock = { message: outcome.blocked, since: draft.now };
    draft.trace({ type: "blocked", blocked: blockedOnModel(run) });
  } else if ("failed" in outcome) {
    const isMended = outcome.tried?.filtered && !asking.reading && withdrawFiltered(draft);
    if (isMended)
      draft.trace({ type: "ignored", reason: `What was new in the request is withdrawn: ${outcome.failed}` });
    else {
      // What the provider refused may be in a note, which no later state should inherit.
      draft.transcript = withoutSeries(draft.transcript);
      fail(draft, { kind: "model", message: outcome.failed });
    }
  } else if ("answer" in outcome) {
    if (asking.reading) return { reading: asking.reading, answer: outcome.answer };
    if (visit.kind === "model") visit.answer = outcome.answer;
  }
}

/** A side chat's request begins with the shared thread, and only that part of it can be dropped. */
function withCompaction(transcript: Transcript, compacted: { drop: number; summary: string }): Transcript {
  const { side, shared, fresh, shown, brief } = transcript;
  const drop = side ? Math.min(compacted.drop, withoutOpenRound(shared.messages).length) : compacted.drop;
  const shift = (it: Shown | undefined): Shown | undefined => it && shownAfter(it, drop);
  const earlier = (side ?? !fresh) && transcript.earlier && mapValues(transcript.earlier, (it) => shownAfter(it, drop));
  const shortened = afterCompaction(
    side ? shared : threadOf(transcript),
    { ...compacted, drop },
    brief?.withoutInternal,
  );
  if (!side) return { ...withThread(transcript, shortened), shown: shift(shown), ...(earlier && { earlier }) };
  return {
    ...transcript,
    shared: shortened,
    shown: fresh ? shown : shift(shown),
    sideShown: shift(transcript.sideShown),
    ...(earlier && { earlier }),
  };
}

function shownAfter({ data, notes, series }: Shown, drop: number): Shown {
  // Once its own first note has gone, so have all those that it followed.
  const isCut = (notes[0]?.at ?? drop) < drop;
  return { data, notes: notesAfter(notes, drop), series: series && isCut ? { ...series, follows: undefined } : series };
}

/**
 * Replaces the messages and results that have come since the agent last spoke, or every later request would be refused
 * too. Says whether there were any.
 */
function withdrawFiltered(draft: RunDraft): boolean {
  const { side } = draft.transcript;
  const before = side ?? threadOf(draft.transcript).messages;
  const start = before.findLastIndex(({ role }) => role === "assistant");
  const text = draft.sentence("filtered");
  const messages = before.map((message, index): Message => {
    if (index > start && message.role === "user") return { role: "note", text };
    const isResult = index > start && message.role === "tool" && message.error !== text;
    return isResult
      ? { role: "tool", call: message.call, name: message.name, error: text, ...marksOf(message) }
      : message;
  });
  draft.transcript = side
    ? { ...draft.transcript, side: messages }
    : withThread(draft.transcript, { ...threadOf(draft.transcript), messages });
  // A side chat that cannot read a message cannot clear it for a write either.
  if (side) markUntaken(draft.run, "refused");
  return messages.some((message, index) => message !== before[index]);
}

function marksOf({ internal, scratch }: Message): Pick<Message, "internal" | "scratch"> {
  return { internal, scratch };
}

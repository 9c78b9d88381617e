// Runs the `guardrails` tools, one call at a time. These calls stay out of the trace, since their text is unchecked.
import { waitAfter, type Backoff } from "../../util/backoff.js";
import type { Fields } from "../../util/json.js";
import type { ToolOutcome } from "../format/events.js";
import { isPaused, modelVisit, type Answer, type Input, type Screening } from "../format/snapshot.js";
import { blockedOnGuardrail } from "../view/status.js";
import { tickApprovals } from "./approvals.js";
import type { RunDraft } from "./draft.js";
import { admit, clearReplies, withhold } from "./inbox.js";
import { toolCommandOf } from "./tool-calls.js";

const BACKOFF: Backoff = { initialInterval: 10_000, backoffCoefficient: 2, maximumInterval: 600_000 };

type Verdict = NonNullable<Answer["screened"]>;

/** Starts the guardrail on a text if it is free to, and says whether it did. */
export function screen(draft: RunDraft, direction: Screening["direction"], text: string): boolean {
  const { run } = draft;
  const { screening } = run;
  if (screening?.call !== undefined || (screening?.block?.retryAt ?? 0) > run.clock || isPaused(run)) return false;
  const [id, tool] = [draft.nextId("g"), draft.machine.guardrails![direction]!];
  run.screening = { direction, call: id, failures: screening?.failures };
  draft.commands.push(toolCommandOf(draft, id, { tool, args: { text }, effect: "read", status: "running" }));
  return true;
}

/** Makes one move for the oldest message that has not been checked, and says whether there was one to make. */
export function screenInput(draft: RunDraft): boolean {
  const message = nextToScreen(draft);
  if (!message) return false;
  const text = message.payload as string;
  // A message of files alone has no text to check.
  if (draft.machine.guardrails?.input !== undefined && text.trim() !== "") return screen(draft, "input", text);
  abortScreening(draft, "input");
  finishInput(draft, { text });
  return true;
}

function nextToScreen({ run }: RunDraft): Input | undefined {
  return run.inbox.find(({ place }) => place === "guardrail");
}

export function receiveScreening(draft: RunDraft, outcome: ToolOutcome): void {
  const { run } = draft;
  const { direction, failures = 0 } = run.screening!;
  const verdict = verdictOf(outcome);
  if (typeof verdict === "string") {
    const retryAt = Math.max(draft.now, run.clock) + waitAfter(failures + 1, BACKOFF);
    const block = {
      message: `The ${direction} guardrail failed, so nothing passes: ${verdict}`,
      since: draft.now,
      retryAt,
    };
    run.screening = { direction, failures: failures + 1, block };
    if (failures === 0) draft.trace({ type: "blocked", blocked: blockedOnGuardrail(run) });
    return;
  }
  delete run.screening;
  const visit = modelVisit(run)!;
  const checked = direction === "input" ? nextToScreen(draft)!.payload : visit.answer!.text;
  const result = "refuse" in verdict ? "refused" : verdict.text === checked ? "passed" : "changed";
  draft.trace({ type: "guardrail", direction, outcome: result });
  if (direction === "input") finishInput(draft, verdict);
  else visit.answer = { ...visit.answer!, screened: verdict };
}

/** The verdict, or why there is none. A tool's own error may quote the text, so it is not passed on. */
function verdictOf(outcome: ToolOutcome): Verdict | string {
  if (!("result" in outcome)) return "its tool threw, timed out or gave an invalid result.";
  const { text, refuse } = Object(outcome.result) as Fields;
  if (typeof refuse === "string") return { refuse };
  return typeof text === "string" && text.trim() !== "" ? { text } : "it gave neither a text nor `refuse`.";
}

function finishInput(draft: RunDraft, verdict: Verdict): void {
  const { run } = draft;
  const message = nextToScreen(draft)!;
  if ("text" in verdict) admit(draft, message, verdict.text);
  else {
    withhold(run, message.number);
    clearReplies(run);
    if (verdict.refuse !== "") draft.reply(verdict.refuse);
  }
  // A question's deadline may have waited for this message.
  tickApprovals(draft);
}

/** Its outcome is not awaited: it is a read, and no longer has a place to go. */
export function abortScreening(draft: RunDraft, direction: Screening["direction"]): void {
  const { screening } = draft.run;
  if (screening?.direction !== direction) return;
  if (screening.call !== undefined) draft.commands.push({ type: "abort", id: screening.call });
  delete draft.run.screening;
}

// One attempt at a model call, through its fallbacks. It knows nothing of Temporal.
import type { FileRef } from "../interfaces/file.js";
import {
  ModelError,
  type Model,
  type ModelContext,
  type ModelReply,
  type ModelRequest,
  type Models,
} from "../interfaces/model.js";
import { isHandedBack, STOPPING } from "../interfaces/stopping.js";
import type { Usage } from "../machine/definition/types/status.js";
import { afterAttempts } from "../machine/engine/outage.js";
import type { ModelCommand, ModelOutcome } from "../machine/format/events.js";
import { tooLarge } from "../machine/format/size.js";
import type { Answer } from "../machine/format/snapshot.js";
import type { PromptContext } from "../machine/format/transcript.js";
import { addUsage, NO_USAGE } from "../machine/format/usage.js";
import { assemble, assembleConfirmation, type Assembled, type Caller } from "../machine/prompt/assemble.js";
import { tokensOf } from "../machine/prompt/files.js";
import { assembleSummary } from "../machine/prompt/summary.js";
import { untilAborted } from "../util/abort.js";
import { waitAfter } from "../util/backoff.js";
import { bytes, copy, findNonJson } from "../util/json.js";
import { clip, head, listOf, messageOf, quote, wellFormedJson } from "../util/text.js";
import { BYTES_PER_TOKEN } from "../util/tokens.js";
import { askedWait, asModelError, MODEL_RETRY } from "./attempts.js";
import { mendAnswer } from "./mend-answer.js";
import type { ModelFiles } from "./model-files.js";
import { chainOf, modelFor } from "./pick-model.js";
import { mayBeCall } from "./written-calls.js";

const DEFAULT_WINDOW = 128_000;
const DEFAULT_ATTEMPTS = 8;
const OVERFLOW_RETRIES = 3;
/** Temporal allows a workflow 2,000 pending activities. */
const MAX_CALLS = 1000;
const MAX_PARTIAL_TEXT = 60_000;

export interface ModelAttempt extends ModelContext {
  attempt: number;
  /** See `ModelCommand`. */
  maxWaitMs?: number;
  hasStore: boolean;
  stopping?: AbortSignal;
  caller: Caller;
  /** The worker's models, of which one may write a summary. */
  models: Models;
  memo: Record<string, string>;
  files: ModelFiles;
  /** What the request is made from: the run's context, or a question whose answer is to be judged. */
  subject: PromptContext | NonNullable<ModelCommand["confirm"]>;
}

/** Throws a transient `ModelError` where the call should be tried again. */
export async function runModel(model: Model, call: ModelAttempt): Promise<ModelOutcome> {
  const startedAt = Date.now();
  const errors: ModelError[] = [];
  const messages: string[] = [];
  for (const candidate of chainOf(model)) {
    try {
      return await generateWithFiles(candidate, call);
    } catch (error) {
      call.signal.throwIfAborted();
      if (isHandedBack(error)) throw error;
      errors.push(asModelError(error));
      messages.push(`${candidate.name}: ${messageOf(error)}`);
      call.onText("");
    }
  }

  const message = messages.join(" | ");
  const transient = errors.filter(({ kind }) => kind === "transient");
  const { attempt, maxWaitMs } = call;
  const tried = {
    model: model.name,
    attempts: attempt,
    ms: Date.now() - startedAt,
    error: errors[0]!.kind,
    ...(errors.some(({ filtered }) => filtered) && { filtered: true as const }),
  };
  const exhausted = attempt >= (model.attempts ?? DEFAULT_ATTEMPTS);
  const mayPass = transient.length > 0;
  const retryAfterMs = Math.max(0, ...transient.map(askedWait)) || undefined;
  if (mayPass && !exhausted && waitAfter(attempt, MODEL_RETRY, retryAfterMs) <= (maxWaitMs ?? Infinity))
    throw new ModelError("transient", message, { retryAfterMs });
  if ((exhausted || !mayPass) && errors.some(({ kind }) => kind === "setup"))
    return { blocked: `${message} Mend it, then retry the run.`, tried };
  // A call that was decided in format 1 has no `maxWaitMs`, and its run may not know of outages.
  if (!mayPass || maxWaitMs === undefined) return { failed: afterAttempts(message, attempt), tried };
  const limited = model.attempts !== undefined;
  return {
    unavailable: message,
    attempts: attempt,
    retryAfterMs,
    tried,
    ...(exhausted && { exhausted }),
    ...(limited && { limited }),
  };
}

/**
 * A provider may refuse a file as damaged, too large or of a kind that its model cannot read. That would fail every later
 * request of the run, so the request goes again without its newest files, and then without any. The model is told.
 */
async function generateWithFiles(model: Model, call: ModelAttempt): Promise<ModelOutcome> {
  const withheld: FileRef[] = [];
  for (let cause = ""; ;) {
    let sent: FileRef[][] = [];
    const canRead = (file: FileRef): boolean =>
      call.files.canRead(model, file) && !withheld.some(({ hash }) => hash === file.hash);
    try {
      const outcome = await generate(model, call, canRead, (files) => (sent = files.filter((it) => it.length > 0)));
      call.files.noteRefusal(model, withheld);
      const names = listOf(withheld.map(({ name, mediaType }) => quote(name ?? mediaType)));
      return withheld.length > 0
        ? { ...outcome, refusedFiles: `${model.name} refused ${names}, and answered without: ${cause}` }
        : outcome;
    } catch (error) {
      if (sent.length === 0 || !["invalid", "overflow"].includes(asModelError(error).kind)) throw error;
      cause = messageOf(error);
      withheld.push(...(withheld.length === 0 ? sent.at(-1)! : sent.flat()));
    }
  }
}

async function generate(
  model: Model,
  call: ModelAttempt,
  canRead: (file: FileRef) => boolean,
  onSend: (files: FileRef[][]) => void,
): Promise<Extract<ModelOutcome, { answer: Answer }>> {
  const { signal, attempt, stopping, caller, subject } = call;
  const startedAt = Date.now();
  const assembleFor = (window: number, summary?: string): Assembled =>
    "question" in subject
      ? assembleConfirmation(subject, caller)
      : assemble(subject, caller, { name: model.name, window, canRead }, summary);
  let window = model.contextWindow ?? DEFAULT_WINDOW;
  let spent = NO_USAGE;
  for (let overflows = 0, assembled = assembleFor(window); ; overflows++) {
    const summary = await summarize(assembled, call);
    if (summary) spent = addUsage(spent, summary.usage);
    const final = summary?.text === undefined ? assembled : assembleFor(window, summary.text);
    const { request, compacted, prefix, files = [] } = final;
    onSend(files);
    const onText = (text: string): void => call.onText(mayBeCall(text, request) ? "" : text);
    try {
      const context = { signal, onText, [STOPPING]: stopping };
      const whole = files.length > 0 ? await call.files.attach(request, files, signal) : request;
      const reply = await untilAborted(model.generate(whole, context), signal);
      const answer = mendAnswer(answerOf(model, reply, call.hasStore), request);
      if (answer.opaque !== undefined) answer.prefix = prefix?.();
      const usage = addUsage(spent, usageOf(model, final, reply));
      const noSummary = summary?.failed && { noSummary: clip(summary.failed, 500) };
      return { answer, usage, attempts: attempt, ms: Date.now() - startedAt, compacted, ...noSummary };
    } catch (error) {
      if (asModelError(error).kind !== "overflow" || overflows === OVERFLOW_RETRIES) throw error;
      // The real window is smaller than this request, whatever it was said to be.
      window = sizeOf(final) / BYTES_PER_TOKEN / 1.5;
      assembled = assembleFor(window);
      if (sizeOf(assembled) >= sizeOf(final)) throw error;
    }
  }
}

/** Has the machine's `compaction.model` write a summary. If it fails, or writes none, the outline stays. */
async function summarize(
  { compacted }: Assembled,
  { subject, models, memo, caller, signal, stopping }: ModelAttempt,
): Promise<{ text?: string; failed?: string; usage: Usage } | undefined> {
  if (!compacted || "question" in subject) return undefined;
  const { summarizer } = subject.transcript.brief!;
  const model = summarizer === undefined ? undefined : await modelFor(models, summarizer, memo, signal);
  if (!model) return undefined;
  if ("blocked" in model) return { failed: model.blocked, usage: NO_USAGE };
  const { request, finish } = assembleSummary(subject, compacted, caller, model.contextWindow ?? DEFAULT_WINDOW);
  try {
    const context = { signal, onText: (): void => undefined, [STOPPING]: stopping };
    const reply = await untilAborted(model.generate(wellFormedRequest(request), context), signal);
    const isWhole = (reply.finish ?? "stop") === "stop" && reply.text.trim() !== "";
    const usage = usageOf(model, { request }, reply);
    return isWhole ? { text: finish(reply.text), usage } : { failed: `${model.name} wrote no whole text.`, usage };
  } catch (error) {
    signal.throwIfAborted();
    if (isHandedBack(error)) throw error;
    return { failed: `${model.name} failed: ${messageOf(error)}`, usage: NO_USAGE };
  }
}

/** `run` is for the worker's own code, and reaches no provider. */
function wellFormedRequest({ run, ...sent }: ModelRequest): ModelRequest {
  return { ...wellFormedJson(sent), run };
}

function sizeOf({ request: { system, messages, tools }, size, files = [] }: Assembled): number {
  return (size ?? bytes([system, messages, tools])) + tokensOf(files.flat()) * BYTES_PER_TOKEN;
}

function answerOf(model: Model, { text = "", calls = [], finish, opaque }: ModelReply, hasStore: boolean): Answer {
  const answer: Answer = { model: model.name, text, opaque };
  if (finish === "length" || finish === "refusal") answer.finish = finish;
  else if (calls.length > 0) answer.calls = calls.map(({ name, args }) => ({ name: String(name), args: args ?? {} }));
  const problem =
    (typeof text === "string" ? undefined : "reply.text is not a string") ??
    (calls.length > MAX_CALLS
      ? `The reply has ${calls.length} tool calls, and the limit is ${MAX_CALLS}.`
      : undefined) ??
    findNonJson(answer, "reply") ??
    tooLarge("The reply", answer, hasStore);
  if (problem) throw new ModelError("invalid", problem);
  return copy(answer);
}

/** Missing usage is estimated, or a budget would never trip. */
function usageOf({ price }: Model, request: Assembled, { usage, text, calls }: ModelReply): Usage {
  const count = (given: number | undefined, size: () => number): number =>
    given !== undefined && Number.isFinite(given) && given >= 0 ? given : Math.ceil(size() / BYTES_PER_TOKEN);
  const inputTokens = count(usage?.inputTokens, () => sizeOf(request));
  const outputTokens = count(usage?.outputTokens, () => bytes([text, calls ?? []]));
  const cached = Math.min(
    inputTokens,
    count(usage?.cachedInputTokens, () => 0),
  );
  const written = Math.min(
    inputTokens - cached,
    count(usage?.cacheWriteTokens, () => 0),
  );
  const tokens = { modelCalls: 1, inputTokens, outputTokens, ...(cached > 0 && { cachedInputTokens: cached }) };
  if (!price) return tokens;
  const { input, output, cachedInput = input, cacheWrite = input } = price;
  const cost =
    (inputTokens - cached - written) * input + cached * cachedInput + written * cacheWrite + outputTokens * output;
  return { ...tokens, dollars: cost / 1e6 };
}

/** The outcome of a call that the run has stopped, with what the model had written by then. */
export function abortedWith(written: string): ModelOutcome {
  return { aborted: true, ...(written !== "" && { text: head(written, MAX_PARTIAL_TEXT) }) };
}

// Asks one model for an answer, and compacts the request for as long as the model finds it too long.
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
import type { ModelCommand, ModelOutcome } from "../machine/format/events.js";
import { tooLarge } from "../machine/format/size.js";
import type { Answer } from "../machine/format/snapshot.js";
import type { PromptContext } from "../machine/format/transcript.js";
import { addUsage } from "../machine/format/usage.js";
import { assemble, assembleConfirmation, type Assembled, type Caller } from "../machine/prompt/assemble.js";
import { tokensOf } from "../machine/prompt/files.js";
import { asOffered } from "../machine/prompt/layout.js";
import { assembleSummary } from "../machine/prompt/summary.js";
import { untilAborted } from "../util/abort.js";
import { bytes, copy, findNonJson } from "../util/json.js";
import { clip, messageOf, wellFormedJson } from "../util/text.js";
import { BYTES_PER_TOKEN } from "../util/tokens.js";
import { asModelError } from "./attempts.js";
import { mendAnswer } from "./mend-answer.js";
import type { ModelFiles } from "./model-files.js";
import { modelFor } from "./pick-model.js";
import { mayBeCall } from "./written-calls.js";
import { costOf } from "./price.js";

const DEFAULT_WINDOW = 128_000;
const OVERFLOW_RETRIES = 3;
/** Temporal allows a workflow 2,000 pending activities. */
const MAX_CALLS = 1000;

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
  bill: Bill;
  /** What the request is made from: the run's context, or a question whose answer is to be judged. */
  subject: PromptContext | NonNullable<ModelCommand["confirm"]>;
}

/** What the requests of one attempt have cost so far, whether or not their answers are used. */
export interface Bill {
  usage: Usage;
  /** Estimates the request that is under way, from what the model has written. */
  underWay?: (text: string) => { model: string; usage: Usage };
}

export type Answered = Omit<Extract<ModelOutcome, { answer: Answer }>, "usage" | "attempts" | "ms">;

interface FileChoice {
  canRead: (file: FileRef) => boolean;
  onSend?: (request: Assembled) => void;
}

export async function askModel(model: Model, call: ModelAttempt, files: FileChoice): Promise<Answered> {
  const { signal, stopping, caller, subject } = call;
  const { name, stablePrefix } = model;
  const assembleFor = (window: number, summary?: string): Assembled =>
    "question" in subject
      ? assembleConfirmation(subject, caller)
      : assemble(subject, caller, { name, window, canRead: files.canRead, stablePrefix }, summary);
  let window = model.contextWindow ?? DEFAULT_WINDOW;
  for (let overflows = 0, assembled = assembleFor(window); ; overflows++) {
    const summary = await summarize(assembled, call);
    const final = summary?.text === undefined ? assembled : assembleFor(window, summary.text);
    const { request, compacted, prefix, files: placed = [] } = final;
    files.onSend?.(final);
    const { offered, plainName } = asOffered(request, "question" in subject ? undefined : subject.transcript.brief);
    const onText = (text: string): void => call.onText(mayBeCall(text, offered) ? "" : text);
    try {
      const whole = placed.length > 0 ? await call.files.attach(model, request, placed, signal) : request;
      const context = { signal, onText, [STOPPING]: stopping };
      const reply = await billed(model, final, call, model.generate(whole, context));
      const answer = mendAnswer(answerOf(model, reply, call.hasStore), offered);
      for (const made of answer.calls ?? []) made.name = plainName(made.name);
      if (final.stablePrefix) answer.stablePrefix = true;
      if (answer.opaque !== undefined) answer.prefix = prefix?.();
      return { answer, compacted, ...(summary?.failed && { noSummary: clip(summary.failed, 500) }) };
    } catch (error) {
      signal.throwIfAborted();
      call.onText("");
      const { kind, files: blamesFiles } = asModelError(error);
      if (kind !== "overflow" || overflows === OVERFLOW_RETRIES) throw error;
      if (blamesFiles && placed.flat().length > 0) throw error;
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
  call: ModelAttempt,
): Promise<{ text?: string; failed?: string } | undefined> {
  const { subject, models, memo, caller, signal, stopping } = call;
  if (!compacted || "question" in subject) return undefined;
  const { summarizer } = subject.transcript.brief!;
  const model = summarizer === undefined ? undefined : await modelFor(models, summarizer, memo, signal);
  if (!model) return undefined;
  if ("blocked" in model) return { failed: model.blocked };
  const { request, finish } = assembleSummary(subject, compacted, caller, model.contextWindow ?? DEFAULT_WINDOW);
  try {
    const context = { signal, onText: (): void => undefined, [STOPPING]: stopping };
    const reply = await billed(model, { request }, call, model.generate(wellFormedRequest(request), context));
    const isWhole = (reply.finish ?? "stop") === "stop" && reply.text.trim() !== "";
    return isWhole ? { text: finish(reply.text) } : { failed: `${model.name} wrote no whole text.` };
  } catch (error) {
    signal.throwIfAborted();
    if (isHandedBack(error)) throw error;
    return { failed: `${model.name} failed: ${messageOf(error)}` };
  }
}

/** Adds a request to the bill if it is answered, or if its failure says what it cost. */
async function billed(
  model: Model,
  request: Assembled,
  { bill, signal }: ModelAttempt,
  pending: Promise<ModelReply>,
): Promise<ModelReply> {
  const charge = (reply: ModelReply): void => void (bill.usage = addUsage(bill.usage, usageOf(model, request, reply)));
  bill.underWay = (text) => ({ model: model.name, usage: usageOf(model, request, { text }) });
  const reply = await untilAborted(pending, signal).catch((error: unknown) => {
    if (!signal.aborted) delete bill.underWay;
    const { usage } = asModelError(error);
    if (usage) charge({ text: "", usage });
    throw error;
  });
  delete bill.underWay;
  charge(reply);
  return reply;
}

/** `run` is for the worker's own code, and reaches no provider. */
function wellFormedRequest({ run, ...sent }: ModelRequest): ModelRequest {
  return { ...wellFormedJson(sent), run };
}

function sizeOf({ request: { system, messages, tools }, size, files = [] }: Assembled): number {
  return (size ?? bytes([system, messages, tools])) + tokensOf(files.flat()) * BYTES_PER_TOKEN;
}

function answerOf(model: Model, reply: ModelReply, hasStore: boolean): Answer {
  const { text = "", calls = [], finish, opaque, confidence } = reply;
  const answer: Answer = { model: model.name, text, opaque, confidence };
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
  return price ? { ...tokens, dollars: costOf(tokens, price, written) } : tokens;
}

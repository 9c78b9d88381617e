// Puts a recorded step to the candidate, and to the model that first answered it.
import type { Model, ModelRequest } from "../../interfaces/model.js";
import type { Usage } from "../../machine/definition/types/status.js";
import type { ModelOutcome } from "../../machine/format/events.js";
import { assemble, assembleConfirmation } from "../../machine/prompt/assemble.js";
import { chainOf, modelFor } from "../../runtime/pick-model.js";
import { costOf } from "../../runtime/price.js";
import { bytes, equal, own } from "../../util/json.js";
import { contentOf, type Cache } from "../cache.js";
import { ask, unusable, type Asker } from "../cases/ask.js";
import type { RecordedStep } from "../cases/follow.js";
import type { Question } from "../world/calls.js";

/** One model call that a comparison needs. */
export interface Asking {
  question: Question;
  model: Model;
  key: unknown;
  /** Guessed from the recorded call. */
  estimate: Usage;
}

export interface StepPlan {
  request: ModelRequest;
  /** Absent where the request and the model are those of the recording. */
  candidate?: Asking;
  /** The recorded request, for the recorded model, should the candidate differ. Absent where either is not to be had. */
  baseline?: Asking;
}

export interface PlanOptions {
  /** Asks unchanged steps too, as for a change in a model's settings. */
  all?: boolean;
  baseline?: boolean;
}

export async function planStep(
  { question, original, recorded, entry }: RecordedStep,
  asker: Asker,
  { all, baseline = true }: PlanOptions,
): Promise<StepPlan> {
  const model = await pick(question.model, asker);
  if ("blocked" in model) throw unusable(model);
  const request = requestOf(question, model);
  const before = original && requestOf({ ...question, subject: original }, model);
  const isUnchanged = before && equal(sentOf(request), sentOf(before)) && model.name === recorded.answer.model;
  if (isUnchanged && !all) return { request };

  const askingOf = (role: string, asked: Model, subject: Question["subject"], sent: ModelRequest): Asking => {
    const scale = before ? bytes(contentOf(sent)) / bytes(contentOf(before)) : 1;
    const { inputTokens, outputTokens } = recorded.usage;
    const tokens = { modelCalls: 1, inputTokens: Math.round(inputTokens * scale), outputTokens };
    return {
      question: { ...question, subject, priced: undefined },
      model: asked,
      // Equal requests of two steps are two samples, so each has its own reply.
      key: [role, question.caller.id, entry, asked.name, sentOf(sent)],
      estimate: { ...tokens, dollars: asked.price && costOf(tokens, asked.price) },
    };
  };
  const first = baseline && before && (await modelNamed(recorded.answer.model, question.model, asker));
  return {
    request,
    candidate: askingOf("candidate", model, question.subject, request),
    ...(first && { baseline: askingOf("baseline", first, original!, before) }),
  };
}

/** A request that the provider refuses is a result. Any other failure throws. */
export async function askAgain(
  { question, model, key }: Asking,
  asker: Asker,
  cache: Cache<ModelOutcome> | undefined,
): Promise<{ outcome: ModelOutcome; wasKept: boolean }> {
  const kept = cache?.get(key);
  if (kept) return { outcome: kept, wasKept: true };
  const outcome = await ask(question, { ...asker, models: { ...asker.models, [question.model]: model } });
  if ("answer" in outcome) cache?.set(key, outcome);
  else if (!("failed" in outcome)) throw unusable(outcome);
  return { outcome, wasKept: false };
}

function pick(
  key: string,
  { models, memo, signal = new AbortController().signal }: Asker,
): ReturnType<typeof modelFor> {
  return modelFor(models, key, memo ?? {}, signal);
}

/** It looks under every key, first under the likeliest. */
async function modelNamed(name: string, likeliest: string, asker: Asker): Promise<Model | undefined> {
  for (const key of new Set([likeliest, ...Object.keys(asker.models)])) {
    const picked = own(asker.models, key) && (await pick(key, asker));
    const found = picked && !("blocked" in picked) && chainOf(picked).find((model) => model.name === name);
    if (found) return found;
  }
  return undefined;
}

/** Whole, and with no model's own reasoning, so that it is the same for every model of one layout. */
function requestOf({ subject, caller }: Question, { stablePrefix }: Model): ModelRequest {
  return (
    "question" in subject
      ? assembleConfirmation(subject, caller)
      : assemble(subject, caller, { name: "", window: Infinity, stablePrefix })
  ).request;
}

function sentOf(request: ModelRequest): unknown {
  return [...contentOf(request), request.allowed];
}

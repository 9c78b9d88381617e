// `aiSdk()`: any language model of the AI SDK.
import type { Model, ModelContext } from "../../interfaces/model.js";
import { untilAborted } from "../../util/abort.js";
import { argumentError } from "../../util/errors.js";
import { fields } from "../../util/foreign-json.js";
import { isRecord, own, type Fields } from "../../util/json.js";
import { modelOf, type RawReply } from "../adapter.js";
import { RULES, type OpenAIOptions } from "../options.js";
import { takesBriefings } from "./briefings.js";
import { secretsIn, translateError } from "./errors.js";
import { ReplyReader } from "./reply.js";
import { callOptions } from "./request.js";
import type { AiSdkModel } from "./spec.js";

export interface AiSdkOptions extends Pick<
  OpenAIOptions,
  "price" | "contextWindow" | "accepts" | "stablePrefix" | "attempts" | "fallbacks"
> {
  /** Shown in the trace; the model's id if left out. */
  name?: string;
  /** The AI SDK's settings for each call, such as `maxOutputTokens`, `temperature`, `headers` or `providerOptions`. */
  params?: Record<string, unknown>;
  /** `false` sends no cache marks, whose writes cost more than plain input. */
  cache?: boolean;
  /** The longest silence within one attempt; 5 minutes if left out. */
  idleTimeoutMs?: number;
}

const { name, price, contextWindow, accepts, stablePrefix, attempts, fallbacks, params, idleTimeoutMs } = RULES;
const OWN_RULES = {
  ...{ name, price, contextWindow, accepts, stablePrefix, attempts, fallbacks, params, idleTimeoutMs },
  cache: RULES.stream,
};
const RESERVED_PARAMS = ["prompt", "messages", "system", "tools", "toolChoice", "responseFormat", "abortSignal"];
const IDLE_MS = 300_000;

/**
 * Runs a language model of the AI SDK, of specification v3 or v4. Install its provider's package yourself.
 *
 * @example
 * ```ts
 * import { anthropic } from "@ai-sdk/anthropic";
 * import { aiSdk } from "stateline/worker";
 *
 * export const models = { default: aiSdk(anthropic("claude-sonnet-4-5"), { contextWindow: 200_000 }) };
 * ```
 */
export function aiSdk(model: AiSdkModel, options: AiSdkOptions = {}): Model {
  checkArguments(model, options);
  const { params = {}, cache = true, idleTimeoutMs = IDLE_MS } = options;
  const { provider, modelId } = model;
  const isKnown = takesBriefings(model);
  return modelOf(
    {
      who: provider,
      modelId,
      origin: { provider },
      // Bedrock's package silently drops earlier calls from a request with no tools, so no refusal would tell.
      quirks: [
        "noCallsWithoutTools",
        ...(cache ? [] : (["noCache"] as const)),
        ...(isKnown ? [] : (["noSystemNotes"] as const)),
      ],
      secrets: () => secretsIn(model, params),
      write: (request, quirks) => callOptions(request, model, quirks),
      send: (body, context) => read(model, { ...params, ...body, includeRawChunks: true }, context, idleTimeoutMs),
    },
    { ...options, stablePrefix: options.stablePrefix ?? (isKnown && cache) },
  );
}

async function read(
  model: AiSdkModel,
  options: Fields,
  { signal, onText }: ModelContext,
  idleMs: number,
): Promise<RawReply> {
  const stop = new AbortController();
  const silence = setTimeout(() => stop.abort(new Error(`it was silent for ${idleMs / 1000} s`)), idleMs);
  const abortSignal = AbortSignal.any([signal, stop.signal]);
  const reader = new ReplyReader();
  let events: ReadableStreamDefaultReader<unknown> | undefined;
  try {
    const { stream } = await untilAborted(
      Promise.resolve(model.doStream({ ...options, abortSignal } as never)),
      abortSignal,
    );
    events = stream.getReader();
    for (let next; !(next = await untilAborted(events.read(), abortSignal)).done; silence.refresh()) {
      const before = reader.text;
      reader.take(fields(next.value));
      if (reader.failure) throw reader.failure.error;
      if (reader.text !== before) onText(reader.text);
    }
  } catch (error) {
    throw translateError(error, model);
  } finally {
    clearTimeout(silence);
    // Frees the connection of a stream that was left early.
    await events?.cancel().catch(() => undefined);
  }
  return reader.reply();
}

function checkArguments(model: AiSdkModel, options: AiSdkOptions): void {
  const { doStream, specificationVersion: version } = fields(model);
  if (typeof doStream !== "function")
    throw argumentError('aiSdk() takes what a provider of the AI SDK returns, such as anthropic("claude-sonnet-4-5").');
  if (version !== "v3" && version !== "v4")
    throw argumentError(
      `aiSdk(): the model is of specification ${String(version)}. Upgrade its package to one for AI SDK 6 or 7.`,
    );
  if (!isRecord(options)) throw argumentError("aiSdk(): the options must be an object.");
  for (const [name, value] of Object.entries(options)) {
    const [test, wanted] = own(OWN_RULES, name) ?? [];
    const known = Object.keys(OWN_RULES).join(", ");
    if (!test)
      throw argumentError(
        `aiSdk(): \`${name}\` is no option. Settings of a call go in \`params\`; the options are ${known}.`,
      );
    if (value !== undefined && !test(value)) throw argumentError(`aiSdk(): \`${name}\` must be ${wanted}.`);
  }
  const reserved = RESERVED_PARAMS.find((name) => Object.hasOwn(fields(options.params), name));
  if (reserved)
    throw argumentError(`aiSdk(): \`params.${reserved}\` is not allowed. Each state gives its own prompt and tools.`);
}

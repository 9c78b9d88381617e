// What Responses and Chat Completions have in common.
import { createHash } from "node:crypto";
import {
  callableIn,
  type ModelFile,
  type ModelMessage,
  type ModelReply,
  type ModelRequest,
} from "../interfaces/model.js";
import { fields } from "../util/foreign-json.js";
import type { Fields } from "../util/json.js";
import type { RawReply } from "./adapter.js";
import type { Event } from "./exchange.js";
import type { Quirk } from "./quirks.js";
import { base64Of } from "./wire.js";

export interface Settings {
  model: string;
  stream: boolean;
  params: Fields;
  quirks: ReadonlySet<Quirk>;
  /** What the provider takes to cache a prefix: a key that routes to the cache, or a mark that turns it on. */
  cache?: "key" | "mark";
}

export interface Reader {
  /** The text so far. */
  readonly text: string;
  /** Whether the provider has said that the reply is complete. Usage may still follow. */
  readonly finished: boolean;
  /** Whether nothing more can follow. */
  readonly closed: boolean;
  take(event: Event): void;
  reply(): RawReply;
}

export function dataUrlOf({ mediaType, data }: ModelFile): string {
  return `data:${mediaType};base64,${base64Of(data)}`;
}

/** OpenAI wants a name for each file, and goes by its ending. */
export function wireFileName({ name = "file", mediaType }: ModelFile): string {
  return mediaType === "application/pdf" && !name.endsWith(".pdf") ? `${name}.pdf` : name;
}

/** The user's `params`, over what caching needs. One is left out of a request with no tools, as providers refuse it there. */
export function extraParams(request: ModelRequest, { params, cache, quirks }: Settings): Fields {
  const wanted = quirks.has("noCache") ? undefined : cache;
  return {
    // A digest, as a run's id may name a customer.
    ...(wanted === "key" && {
      prompt_cache_key: createHash("sha256").update(request.run.id).digest("hex").slice(0, 32),
    }),
    // Both providers put their breakpoint on the last message, with which the next request will begin.
    ...(wanted === "mark" && { cache_control: { type: "ephemeral" } }),
    ...params,
    ...(request.tools.length === 0 && { parallel_tool_calls: undefined }),
  };
}

/** The role of a user's message or a note. */
export function roleOf({ about }: ModelMessage & { role: "user" }, { quirks }: Settings): string {
  return about === "state" && !quirks.has("noSystemNotes") ? "developer" : "user";
}

/** `narrowed` writes the API's own form of a choice among some of the declared tools. */
export function toolChoiceOf(
  { messages, toolChoice }: ModelRequest,
  { quirks }: Settings,
  narrowed: (names: string[]) => Fields,
): Fields {
  if (quirks.has("noToolChoice")) return {};
  const callable = callableIn(messages);
  if (callable?.length === 0) return { tool_choice: "none" };
  const isNarrowed = callable && !quirks.has("noAllowedTools");
  return { tool_choice: isNarrowed ? { type: "allowed_tools", ...narrowed(callable) } : toolChoice };
}

export function readUsage(value: unknown): ModelReply["usage"] {
  const usage = fields(value);
  const input = count(usage.prompt_tokens, usage.input_tokens);
  const total = count(usage.total_tokens);
  const output = count(usage.completion_tokens, usage.output_tokens);
  if (input === undefined || (output ?? total) === undefined) return undefined;
  const details = fields(usage.prompt_tokens_details ?? usage.input_tokens_details);
  const { prompt_cache_hit_tokens, num_cached_tokens, cached_tokens, cache_read_input_tokens } = usage;
  const cached =
    count(details.cached_tokens, prompt_cache_hit_tokens, num_cached_tokens, cached_tokens, cache_read_input_tokens) ??
    0;
  const written = count(details.cache_write_tokens, usage.cache_write_tokens, usage.cache_creation_input_tokens) ?? 0;
  // Some gateways count what a cache read or wrote beside the input, and not within it.
  const isBeside = total === undefined ? cached + written > input : total === input + cached + written + (output ?? 0);
  const inputTokens = input + (isBeside ? cached + written : 0);
  return {
    inputTokens,
    // Gemini and xAI bill reasoning as output, but count it only in the total.
    outputTokens: Math.max(output ?? 0, (total ?? 0) - inputTokens),
    ...(cached > 0 && { cachedInputTokens: Math.min(cached, inputTokens) }),
    ...(written > 0 && { cacheWriteTokens: Math.min(written, inputTokens) }),
  };
}

function count(...values: unknown[]): number | undefined {
  return values.find((value): value is number => typeof value === "number" && value >= 0);
}

// What the two wire formats have in common.
import { createHash } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { ModelMessage, ModelReply, ModelRequest } from "../interfaces/model.js";
import { fields, parseJson } from "../util/foreign-json.js";
import { isRecord, type Fields } from "../util/json.js";
import type { Event } from "./exchange.js";
import type { Quirk } from "./quirks.js";

export interface Settings {
  model: string;
  stream: boolean;
  params: Fields;
  quirks: ReadonlySet<Quirk>;
}

/** A reply as it was sent: `text` may hold a `<think>` block, and `args` is not parsed. */
export interface RawReply extends ModelReply {
  calls: { name: string; args: string }[];
  finish: NonNullable<ModelReply["finish"]>;
  opaque?: Fields;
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

export interface Adapter {
  path: string;
  body(request: ModelRequest, settings: Settings): Fields;
  reader(): Reader;
}

const ALPHABET = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

/** Each request holds every earlier call. */
const wireIds = new LRUCache<string, string>({
  max: 20_000,
  memoMethod(id) {
    const digest = createHash("sha256").update(id).digest().subarray(0, 9);
    return Array.from(digest, (byte) => ALPHABET[byte % ALPHABET.length]).join("");
  },
});

/** Nine letters and digits, as Mistral demands. The same in every request, so that the prefix stays cached. */
export function wireId(id: string): string {
  return wireIds.memo(id);
}

/** Servers parse the arguments of past calls, so one malformed call would spoil every later request. */
export function wireArguments(args: string): string {
  return isRecord(parseJson(args)) ? args : "{}";
}

/** Neither format has a flag for an error, and some servers refuse empty content. */
export function wireResult({ content, isError }: Extract<ModelMessage, { role: "tool" }>): string {
  if (isError && !/^\W*error/i.test(content)) return `Error: ${content}`;
  return content || "(empty)";
}

export function readUsage(value: unknown): ModelReply["usage"] {
  const usage = fields(value);
  const inputTokens = count(usage.prompt_tokens, usage.input_tokens);
  const total = count(usage.total_tokens);
  const output = count(usage.completion_tokens, usage.output_tokens);
  if (inputTokens === undefined || (output ?? total) === undefined) return undefined;
  const cached = count(
    fields(usage.prompt_tokens_details ?? usage.input_tokens_details).cached_tokens,
    usage.prompt_cache_hit_tokens,
    usage.num_cached_tokens,
    usage.cached_tokens,
  );
  return {
    inputTokens,
    // Gemini and xAI bill reasoning as output, but count it only in the total.
    outputTokens: Math.max(output ?? 0, (total ?? 0) - inputTokens),
    ...(cached ? { cachedInputTokens: Math.min(cached, inputTokens) } : {}),
  };
}

function count(...values: unknown[]): number | undefined {
  return values.find((value): value is number => typeof value === "number" && value >= 0);
}

/** Some servers send arguments as an object and not as JSON text. */
export function argumentText(args: unknown): string {
  return typeof args === "string" ? args : args === undefined || args === null ? "" : JSON.stringify(args);
}

/** The user's `params`. One of them is left out of a request with no tools, as providers refuse it there. */
export function extraParams(request: ModelRequest, { params }: Settings): Fields {
  return request.tools.length > 0 ? params : { ...params, parallel_tool_calls: undefined };
}

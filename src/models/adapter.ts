// Makes a `Model` of an adapter, which only translates to and from one API. Every decision is made here, or in the
// tables of meanings.ts and quirks.ts.
import { ModelError, type Model, type ModelContext, type ModelReply, type ModelRequest } from "../interfaces/model.js";
import type { Fields } from "../util/json.js";
import { describeError } from "../util/secrets.js";
import { parseArguments, visibleText } from "./content.js";
import { candidatesIn, probabilitiesOf } from "./logprobs.js";
import { endingOf, meaningOf } from "./meanings.js";
import { dropNulls } from "./nulls.js";
import type { OpenAIOptions } from "./options.js";
import { ProviderError } from "./provider-error.js";
import { workaroundsFor, type Quirk } from "./quirks.js";
import { redact } from "./redact.js";
import { reshape, type Dialect } from "./reshape.js";

export interface Adapter extends Dialect {
  /** Names the provider in an error. */
  who: string;
  /** The provider's name for the model. */
  modelId: string;
  /** Those that hold from the start. */
  quirks?: Quirk[];
  /** What to do about a refused key, where the adapter knows more than that it should be checked. */
  keyRemedy?: string;
  secrets(): string[] | Promise<string[]>;
  write(request: ModelRequest, quirks: ReadonlySet<Quirk>): Fields;
  /** Makes one request. It throws a `ProviderError` for what the provider reports, and a `ModelError` for its own fault. */
  send(body: Fields, context: ModelContext): Promise<RawReply>;
}

/** A reply as it was sent: `text` may hold a `<think>` block, and `args` is not parsed. */
export interface RawReply {
  text: string;
  calls: { name: string; args: string }[];
  /** The provider's words for why it ended. */
  reason: string;
  /** `text` is the model's own refusal. */
  refused?: boolean;
  usage?: ModelReply["usage"];
  opaque?: Fields;
  /** For each token, as Chat Completions gives them. */
  logprobs?: unknown[];
}

export type CommonOptions = Pick<
  OpenAIOptions,
  "name" | "price" | "contextWindow" | "accepts" | "stablePrefix" | "attempts" | "fallbacks"
>;

/** What every large provider reads. */
const IMAGES_AND_PDFS = ["image/jpeg", "image/png", "image/gif", "image/webp", "application/pdf"];
const REMEDIES = {
  key: "Check the API key, and that it may use this model.",
  model: "Check the model's name, its region and `baseURL`.",
  balance: "Check the account's balance and limits.",
};

export function modelOf(adapter: Adapter, options: CommonOptions): Model {
  const { name = adapter.modelId, price, contextWindow, accepts = IMAGES_AND_PDFS, attempts, fallbacks } = options;
  const known = new Set(adapter.quirks);

  async function generate(request: ModelRequest, context: ModelContext): Promise<ModelReply> {
    let shown = "";
    const show = (text: string): void => {
      if (text !== shown) context.onText((shown = text));
    };
    try {
      const onText = (text: string): void => show(visibleText(text, true));
      const raw = await negotiate(adapter, known, request, { ...context, onText });
      const reply = replyOf(raw, request, adapter);
      show(reply.text);
      return reply;
    } catch (error) {
      context.signal.throwIfAborted();
      throw await modelError(error, adapter, request);
    }
  }

  return { name, price, contextWindow, accepts, stablePrefix: options.stablePrefix, attempts, fallbacks, generate };
}

/** Sends the request again, without the part in question, each time the provider refuses its form. */
async function negotiate(
  adapter: Adapter,
  known: Set<Quirk>,
  request: ModelRequest,
  context: ModelContext,
): Promise<RawReply> {
  const write = (quirks: Set<Quirk>): Fields => adapter.write(reshape(request, quirks, adapter), quirks);
  const quirks = new Set(known);
  /** For each refusal, the last quirk that was tried against it. Any earlier one did not help. */
  const cures = new Map<string, Quirk>();
  for (;;) {
    const body = write(quirks);
    try {
      const reply = await adapter.send(body, context);
      for (const quirk of cures.values()) known.add(quirk);
      return reply;
    } catch (error) {
      if (!(error instanceof ProviderError)) throw error;
      if (error.codes.includes("tool_use_failed")) return malformedTurn(error, request);
      const next = workaroundsFor(error, request).find(
        ({ quirk }) => JSON.stringify(write(new Set([...quirks, quirk]))) !== JSON.stringify(body),
      );
      if (!next) throw error;
      quirks.add(next.quirk);
      if (next.once) cures.delete(error.message);
      else cures.set(error.message, next.quirk);
    }
  }
}

/** Groq answers 400 where its model has written a bad call. The run sends such a turn back for repair, like any other. */
function malformedTurn({ generation }: ProviderError, { tools }: ModelRequest): RawReply {
  const tool = tools.find(({ name }) => new RegExp(`\\b${name}\\b`).test(generation));
  return { text: "", calls: tool ? [{ name: tool.name, args: generation }] : [], reason: "stop" };
}

function replyOf(raw: RawReply, { tools, options }: ModelRequest, { who, origin }: Adapter): ModelReply {
  const { reason, refused, opaque } = raw;
  // No request is empty, so a count of zero means that the server does not count.
  const used = raw.usage?.inputTokens ? { usage: raw.usage } : {};
  const ending = endingOf(reason);
  const ended = `${who} ended its reply with "${reason}"`;
  if (ending === "filtered")
    throw new ModelError("invalid", `${ended}, a filter's verdict.`, { filtered: true, ...used });
  if (ending === "overflow") throw new ModelError("overflow", `${ended}: it ran out of context.`, used);
  if (ending === "broken") throw new ModelError("transient", `${ended}.`, used);
  // The run sends an empty turn back for repair.
  if (ending === "malformed") return { text: "", calls: [], finish: "stop", ...used };

  const text = visibleText(raw.text);
  // A call from a reply that was cut short may parse and still be half of what was meant.
  if (refused || ending === "length") return { text, calls: [], finish: refused ? "refusal" : "length", ...used };
  const calls = raw.calls.map(({ name, args }) => ({
    name,
    // A strict schema forces in a null for each field that is left out.
    args: dropNulls(parseArguments(args), tools.find((tool) => tool.name === name)?.parameters),
  }));
  const probabilities = options && probabilitiesOf(options, candidatesIn(raw.logprobs ?? []));
  const extras = { ...(opaque && { opaque: { ...origin, ...opaque } }), ...(probabilities && { probabilities }) };
  return { text, calls, finish: "stop", ...used, ...extras };
}

/** It has no `cause`, which could carry a secret into history. The worker puts the model's name before it. */
async function modelError(error: unknown, adapter: Adapter, request: ModelRequest): Promise<ModelError> {
  const { who, modelId, keyRemedy } = adapter;
  const secrets = await adapter.secrets();
  const safe = (message: string): string => redact(message, { secrets, request, names: [who, modelId] });
  if (error instanceof ModelError) return new ModelError(error.kind, safe(error.message), error);
  if (!(error instanceof ProviderError))
    return new ModelError("transient", safe(`${who} gave no complete reply: ${describeError(error)}.`));

  const { kind, check, ...marks } = meaningOf(error);
  const label = [error.status, error.codes].filter(Boolean).join(" ") || "an error";
  const remedy = check ? ` (${(check === "key" && keyRemedy) || REMEDIES[check]})` : "";
  const retryAfterMs = kind === "transient" ? error.retryAfterMs : undefined;
  return new ModelError(kind, safe(`${who} answered ${label}: ${error.message}`) + remedy, { ...marks, retryAfterMs });
}

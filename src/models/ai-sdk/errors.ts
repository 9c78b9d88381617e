// Takes from an AI SDK error what its provider said. The error itself holds the whole request, so it goes no further.
import { ModelError, type ModelErrorKind } from "../../interfaces/model.js";
import { fields, parseJson, text } from "../../util/foreign-json.js";
import { isRecord, type Fields } from "../../util/json.js";
import { secretsOf } from "../../util/secrets.js";
import { ProviderError } from "../provider-error.js";
import type { AiSdkModel } from "./spec.js";

/** The AI SDK's own errors that no new attempt would mend. */
const KINDS: Record<string, ModelErrorKind> = {
  AI_LoadAPIKeyError: "setup",
  AI_LoadSettingError: "setup",
  AI_NoSuchModelError: "setup",
  AI_InvalidArgumentError: "setup",
  AI_InvalidPromptError: "invalid",
  AI_UnsupportedFunctionalityError: "invalid",
};
/** Their messages are the value that could not be read. */
const UNREADABLE = ["AI_TypeValidationError", "AI_JSONParseError"];
/** Bedrock's package reports these as plain errors. */
const NO_CREDENTIALS = /SigV4 authentication requires|credential provider failed/i;

/** `error` was thrown, or came within the stream, where it may be a plain object. */
export function translateError(error: unknown, { provider }: AiSdkModel): Error {
  const { name, message, statusCode, isRetryable, responseBody, responseHeaders } = fields(error);
  const hasStatus = typeof statusCode === "number" && statusCode >= 400;
  if (!hasStatus && error instanceof Error) {
    // An older package refuses a system message within the conversation itself, and the request can do without.
    if (name === "AI_UnsupportedFunctionalityError" && /system messages/.test(error.message))
      return new ProviderError({ message }, 400, new Headers());
    const kind = KINDS[text(name)] ?? (NO_CREDENTIALS.test(error.message) ? "setup" : undefined);
    if (kind) return new ModelError(kind, `${provider}: ${error.message}`);
    const isQuoting = [error, error.cause].some((it) => UNREADABLE.includes(text(fields(it).name)));
    return isQuoting ? new Error("it could not be read") : error;
  }
  const body = parseJson(text(responseBody)) ?? (text(responseBody) || (error instanceof Error ? { message } : error));
  const headers = new Headers(isRetryable === true ? { "x-should-retry": "true" } : {});
  for (const [key, value] of Object.entries(fields(responseHeaders))) headers.set(key, text(value));
  // Anthropic's package makes up such a 500 for any error that opens a stream.
  const isMadeUp = statusCode === 500 && isRetryable === false;
  return new ProviderError(body, hasStatus && !isMadeUp ? statusCode : undefined, headers);
}

/** The specification does not expose a model's key, but the AI SDK's own providers keep their headers in `config`. */
export async function secretsIn(model: AiSdkModel, params: Fields): Promise<string[]> {
  const { headers } = fields(fields(model).config);
  const own = await Promise.resolve()
    .then((): unknown => (typeof headers === "function" ? (headers as () => unknown)() : headers))
    .catch(() => undefined);
  const entries = [own, params.headers].filter(isRecord).flatMap((it) => Object.entries(it));
  return entries.flatMap(([name, value]) => secretsOf(name, text(value)));
}

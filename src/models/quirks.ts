// Parts of a request that some providers refuse, each known by the words of the refusal.
import type { ProviderError } from "./failure.js";

const REFUSALS = {
  noStreamOptions: /stream_options|include_usage/i,
  noToolChoice: /tool.?choice/i,
  noCache: /prompt_cache_key|cache_control/i,
  /** Bedrock wants `tools` wherever the history holds a call. */
  noCallsWithoutTools:
    /toolConfig.{0,40}must be defined|tool calling without `?tools|`?tools`? param.{0,40}(required|must be)/i,
  noStrict: /\bstrict\b|invalid (json )?schema|additionalProperties/i,
  noStream:
    /"param":"stream"|verified to stream|(not support|unsupported).{0,20}\bstream|stream(ing)?\W+(is )?(not |un)supported/i,
  /** No user message straight after a tool result or after another user message. */
  alternateRoles:
    /role\W+user\W+after|user\W.{0,40}(after|follow).{0,30}\btool\b|alternat(e|ing)|successive|consecutive/i,
  /** The model does not reason, and refuses the request for encrypted reasoning. */
  noInclude: /"param":"include"|encrypted.content.{0,30}not supported|\binclude\W+(is )?(not |un)supported/i,
  /** Calls that another model made need a stand-in for the reasoning that this one expects. */
  standInSignature: /missing.{0,20}thought.?signature/i,
  standInReasoning: /missing.{0,20}reasoning_content|reasoning_content.{0,60}(missing|must be passed)/i,
  /** The provider sends a `reasoning` field, and does not take it. */
  noPlainReasoning:
    /\breasoning\W{0,3}(is )?(unsupported|not (supported|permitted|allowed))|(unknown|unrecognized|extra|unexpected).{0,80}\breasoning\b/i,
  /** The provider will not take its own reasoning back, as after a change of account. */
  noOpaque:
    /reasoning_(content|details)|extra_content|encrypted.content|(invalid|corrupted).{0,20}signature|signature is not valid|of type 'reasoning'|required 'reasoning' item/i,
};

export type Quirk = keyof typeof REFUSALS;

/** The quirks that could explain an error, likeliest first. */
export function suspectedQuirks(error: ProviderError): Quirk[] {
  // Here the provider took the request, and refused what the model made of it.
  if (error.codes.includes("tool_use_failed")) return [];
  // llama.cpp reports a chat template's objection as a 500.
  if (error.kind === "transient") {
    return error.status === 500 && /roles must alternate/i.test(error.message) ? ["alternateRoles"] : [];
  }
  // OpenRouter answers 404 when no endpoint supports a parameter.
  if (error.kind === "setup") {
    return error.status === 404 && REFUSALS.noToolChoice.test(error.message) ? ["noToolChoice"] : [];
  }
  if (error.kind === "overflow") return [];
  return (Object.keys(REFUSALS) as Quirk[]).filter((quirk) => REFUSALS[quirk].test(`${error.message} ${error.raw}`));
}

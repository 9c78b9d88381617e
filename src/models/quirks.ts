// What is dropped from a request that a provider refuses, before it is sent again, for every adapter.
// Files go last of all, in runtime/refused-files.ts, since the model must be told of each one that it does not get.
import type { ModelRequest } from "../interfaces/model.js";
import { meaningOf } from "./meanings.js";
import type { ProviderError } from "./provider-error.js";

/** A `no…` quirk leaves that part out, unless its comment says otherwise. */
export type Quirk =
  | "noStreamOptions"
  | "noLogprobs"
  // The model chooses for itself whether to call a tool.
  | "noToolChoice"
  // The declared tools are not narrowed to the state's, which then only its briefing names.
  | "noAllowedTools"
  // A briefing goes as a user's message, like any other note.
  | "noSystemNotes"
  | "noCache"
  // In a request with no tools, earlier calls and their results go as text.
  | "noCallsWithoutTools"
  // The plain schema takes the place of the strict one.
  | "noStrict"
  | "noStream"
  | "alternateRoles"
  | "noInclude"
  | "standInSignature"
  | "standInReasoning"
  | "noPlainReasoning"
  | "noOpaque";

export interface Workaround {
  quirk: Quirk;
  /** The words of the refusal. */
  refusal: RegExp;
  /** The refusal is about this transcript, so it says nothing of the model's other calls. */
  once?: true;
}

/** In the order in which they are tried. */
const WORKAROUNDS: Workaround[] = [
  { quirk: "noStreamOptions", refusal: /stream_options|include_usage/i },
  { quirk: "noLogprobs", refusal: /log.?probs/i },
  { quirk: "noAllowedTools", refusal: /allowed.?tools|tool.?choice|tool.(addition|removal|changes)/i },
  {
    quirk: "noSystemNotes",
    refusal: /mid.conversation|\bdeveloper\b|role\W+system|\bsystem\W+(role|message)/i,
  },
  { quirk: "noToolChoice", refusal: /tool.?choice|forced (tool|function)|function.?calling.(mode|config)/i },
  // The mark is refused where it stands. After a document, Bedrock says only that a block has no type.
  {
    quirk: "noCache",
    refusal: /messages\W+\d.{0,80}(cache|\.type: Field required)|cach(e|ing).{0,60}\b(after|follow)/i,
    once: true,
  },
  { quirk: "noCache", refusal: /prompt.cach|cache.?(control|point)|caching/i },
  // Bedrock wants `tools` wherever the history holds a call.
  {
    quirk: "noCallsWithoutTools",
    refusal: /toolConfig.{0,40}must be defined|tool calling without `?tools|`?tools`? param.{0,40}(required|must be)/i,
  },
  { quirk: "noStrict", refusal: /\bstrict\b|invalid (json )?schema|additionalProperties/i },
  {
    quirk: "noStream",
    refusal:
      /"param":"stream"|verified to stream|(n.t support|unsupported).{0,20}\bstream|stream(ing)?\W+(is )?(not |un)supported/i,
  },
  // No user message straight after a tool result or after another user message.
  {
    quirk: "alternateRoles",
    refusal: /role\W+user\W+after|user\W.{0,40}(after|follow).{0,30}\btool\b|alternat(e|ing)|successive|consecutive/i,
  },
  // The model does not reason, and refuses the request for encrypted reasoning.
  {
    quirk: "noInclude",
    refusal: /"param":"include"|encrypted.content.{0,30}not supported|\binclude\W+(is )?(not |un)supported/i,
  },
  // Calls that another model made need a stand-in for the reasoning that this one expects.
  { quirk: "standInSignature", refusal: /missing.{0,20}thought.?signature/i },
  {
    quirk: "standInReasoning",
    refusal: /missing.{0,20}reasoning_content|reasoning_content.{0,60}(missing|must be passed)/i,
  },
  // The provider sends a `reasoning` field, and does not take it.
  {
    quirk: "noPlainReasoning",
    refusal:
      /\breasoning\W{0,3}(is )?(unsupported|not (supported|permitted|allowed))|(unknown|unrecognized|extra|unexpected).{0,80}\breasoning\b/i,
  },
  // The provider will not take its own reasoning back, as after a change of account.
  {
    quirk: "noOpaque",
    refusal:
      /reasoning_(content|details)|extra_content|encrypted.content|(invalid|corrupted).{0,20}signature|signature is not valid|thinking\W+blocks?.{0,60}cannot be modified|of type 'reasoning'|required 'reasoning' item/i,
    once: true,
  },
];

/** The workarounds that could answer an error, in order. */
export function workaroundsFor(error: ProviderError, { messages }: ModelRequest): Omit<Workaround, "refusal">[] {
  const { kind, filtered, files } = meaningOf(error);
  if (filtered || kind === "overflow") return [];
  // llama.cpp reports a chat template's objection as a 500.
  if (kind === "transient")
    return error.status === 500 && /roles must alternate/i.test(error.message) ? [{ quirk: "alternateRoles" }] : [];
  // A `setup` error is matched too: OpenRouter refuses a parameter with 404, and Bedrock a cache mark with 403.
  const named = WORKAROUNDS.filter(({ refusal }) => refusal.test(`${error.message} ${error.raw}`));
  // No file is withheld for a refusal that does not name it, until the request has been tried without marks.
  const risksFiles = kind === "invalid" && !files && messages.some((it) => "files" in it && it.files?.length);
  return risksFiles ? [...named, { quirk: "noCache", once: true }] : named;
}

// The AI SDK's UI message protocol, which `useChat` speaks.
import { z } from "zod";
import type { Contract } from "../machine/definition/types/contract.js";
import { argumentError } from "../util/errors.js";
import { isRecord, type Fields } from "../util/json.js";
import { ChunkWriter } from "./ai-sdk-chunks.js";
import { messagesOf, originalOf } from "./ai-sdk-messages.js";
import type { Answer } from "./answers.js";
import { Id, MAX_ANSWERS, MAX_PARTS, objectOf, objectsOf, parsed, parsedList, regionOf, type Content } from "./body.js";
import { HttpError } from "./errors.js";
import { handlerOf, type Post } from "./handler.js";
import { settingsOf, type ChatOptions, type Handler } from "./options.js";
import type { Shown } from "./page.js";
import type { PageResult } from "./results.js";
import { takeConfirmation, takeMessage } from "./sending.js";

const Body = z.object({
  id: Id,
  trigger: z.enum(["submit-message", "regenerate-message"]).default("submit-message"),
  messageId: z.string().nullish(),
});
const UserPart = z.discriminatedUnion("type", [
  z.object({ type: z.literal("text"), text: z.string() }),
  z.object({ type: z.literal("file"), url: z.string(), mediaType: z.string(), filename: z.string().optional() }),
]);
const Responded = z.object({
  toolCallId: z.string().optional(),
  approval: z.object({ id: Id, approved: z.boolean(), reason: z.string().optional() }),
});

/**
 * Serves an agent's runs to `stateline/react`, and to the AI SDK's own `useChat`, of version 6 or 7.
 *
 * `drafts` says how the text of a reply comes while it is written: as a `data-draft` part, which is the default, or as the
 * text part itself. Only version 7 can take a text back, so only it may have "text".
 *
 * @example
 * ```ts
 * import type { Agent } from "stateline";
 * import { connect } from "stateline/client";
 * import { chatHandler } from "stateline/http";
 *
 * declare const helpdesk: Agent;
 * declare function userOf(request: Request): Promise<{ id: string } | undefined>;
 *
 * export const handler = chatHandler({
 *   client: await connect(),
 *   agent: helpdesk,
 *   async authorize(request, chat) {
 *     const by = await userOf(request);
 *     return by && { run: JSON.stringify([by.id, chat]), by, start: { input: {} } };
 *   },
 * });
 * ```
 */
export function chatHandler<C extends Contract>(options: ChatOptions<C> & { drafts?: "data" | "text" }): Handler {
  const { drafts = "data" } = options;
  if (drafts !== "data" && drafts !== "text") throw argumentError('`drafts` must be "data" or "text".');
  return handlerOf(settingsOf(options), {
    headers: { "x-vercel-ai-ui-message-stream": "v1" },
    read: (body) => postOf(body, drafts),
    resume: () => new ChunkWriter(drafts),
    messagesOf,
    routes: { "POST messages": takeMessage, "POST confirmations": takeConfirmation },
  });
}

function postOf(given: unknown, drafts: "data" | "text"): Post {
  const body = objectOf(given, "body");
  const {
    id: chat,
    trigger,
    messageId,
  } = parsed(Body, { id: body.id, trigger: body.trigger, messageId: body.messageId }, "body");
  const region = regionOf(body, "body");
  const all = objectsOf(body.messages, "body.messages");
  const messages = all.flatMap(shownOf);
  const named = trigger === "submit-message" && messageId ? all.find(({ id }) => id === messageId) : undefined;
  const { id, role, parts } = named ?? all.at(-1) ?? {};

  if (role === "assistant") {
    const responded = objectsOf(parts, "message.parts").filter(({ state }) => state === "approval-responded");
    const answered = parsedList(Responded, MAX_ANSWERS, responded, "message.parts");
    const answers = answered.map(({ approval }): Answer => ({
      question: originalOf(approval.id),
      isApproved: approval.approved,
      comment: approval.reason,
    }));
    const given = resultsOf(parts);
    const results = given.map(byCall);
    if (answers.length + results.length === 0)
      throw invalid("Send a message of the user's, their answer to a confirmation, or a tool's result.");
    const calls = answered.flatMap(({ toolCallId }) => toolCallId ?? []);
    const questions = answers.map(({ question }) => question);
    const writer = (): ChunkWriter => new ChunkWriter(drafts, calls, given);
    return { chat, messages, answers, results, lastResult: results.at(-1)?.call, region, questions, writer };
  }

  if (role !== "user") throw invalid("The last message must be the user's.");
  if (named) throw invalid("A message that has been sent cannot be edited. Reload the page, and send a new one.");
  parsed(Id, id, "message.id");
  contentOf(parts);
  const isRetry = trigger === "regenerate-message";
  // A page that does not send results by itself has them in the answer before the new message.
  const results = resultsOf(all.findLast((it) => it.role === "assistant")?.parts).map(byCall);
  return { chat, messages, answers: [], results, region, isRetry, writer: () => new ChunkWriter(drafts) };
}

/** A call is marked `providerExecuted` if it was the server's to make, or once the server has its result. */
function resultsOf(parts: unknown): PageResult[] {
  const given = (Array.isArray(parts) ? parts : []).filter(isRecord).filter((part) => !part.providerExecuted);
  return given
    .flatMap(({ toolCallId: call, state, output = null, errorText }): PageResult[] => {
      if (typeof call !== "string") return [];
      if (state === "output-error") return [{ call, error: typeof errorText === "string" ? errorText : "" }];
      return state === "output-available" ? [{ call, result: output }] : [];
    })
    .slice(-MAX_PARTS);
}

function byCall(result: PageResult): PageResult {
  return { ...result, call: originalOf(result.call) };
}

function shownOf({ id, role, parts }: Fields): Shown[] {
  if (role === "user" && typeof id === "string") return [{ id, content: () => contentOf(parts) }];
  return role === "assistant" ? [{ id: typeof id === "string" ? id : "" }] : [];
}

function contentOf(given: unknown): Content {
  const parts = parsedList(UserPart, MAX_PARTS, given, "message.parts");
  return {
    text: parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n"),
    files: parts.flatMap((part) =>
      part.type === "file" ? { encoding: "url", value: part.url, mediaType: part.mediaType, name: part.filename } : [],
    ),
  };
}

function invalid(message: string): HttpError {
  return new HttpError(400, "invalid", message);
}

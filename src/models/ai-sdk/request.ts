// A request as the options of an AI SDK model's `doStream`.
import { callableIn, type ModelFile, type ModelMessage, type ModelRequest } from "../../interfaces/model.js";
import { fields, list, parseJson } from "../../util/foreign-json.js";
import type { Fields } from "../../util/json.js";
import type { Quirk } from "../quirks.js";
import { wireFormat, wireTool } from "../schema.js";
import { base64Of, CallIds, isImage, wireArguments, wireResult } from "../wire.js";
import { withBriefings, type WireMessage } from "./briefings.js";
import type { AiSdkModel, KeptPart } from "./spec.js";

export function callOptions(request: ModelRequest, model: AiSdkModel, quirks: ReadonlySet<Quirk>): Fields {
  const { system, messages, tools, replySchema } = request;
  const cache = !quirks.has("noCache");
  const opening = system ? [{ role: "system", content: system }] : [];
  const conversation = wireMessages(messages, model);
  const prompt: Fields[] = [...opening, ...withBriefings(conversation, tools, quirks)];
  // The system prompt is shared between runs, and the next request will begin with the last message.
  const isMarked = (message: Fields): boolean => cache && (message === opening[0] || message === prompt.at(-1));
  // A change of `tool_choice` would lose Claude's cache of the messages, so there the briefing asks for the call.
  const isFree = quirks.has("noToolChoice") || (/claude/.test(model.modelId) && callableIn(messages) !== undefined);
  return {
    prompt: prompt.map((message) => (isMarked(message) ? withCacheMarks(message, model) : message)),
    ...(tools.length > 0 && {
      tools: tools.map((tool) => {
        const { name, description, parameters } = wireTool(tool, false);
        return { type: "function", name, description, inputSchema: parameters };
      }),
      toolChoice: { type: isFree ? "auto" : request.toolChoice },
    }),
    ...(replySchema && { responseFormat: { type: "json", schema: wireFormat(replySchema, false).schema } }),
  };
}

/** A provider ignores the options of others. Bedrock refuses a mark for a model that has no cache. */
function withCacheMarks(message: Fields, { modelId }: AiSdkModel): Fields {
  const providerOptions = {
    anthropic: { ...fields(fields(message.providerOptions).anthropic), cacheControl: { type: "ephemeral" } },
    ...(/claude|nova/.test(modelId) && { bedrock: { cachePoint: { type: "default" } } }),
  };
  return { ...message, providerOptions };
}

function wireMessages(messages: ModelMessage[], model: AiSdkModel): WireMessage[] {
  const ids = new CallIds();
  const wire: WireMessage[] = [];
  for (const message of messages) {
    const { role } = message;
    const content =
      role === "user"
        ? [{ type: "text", text: message.content }, ...(message.files ?? []).map((file) => filePart(file, model))]
        : role === "tool"
          ? [resultPart(message, ids.of(message.call), model)]
          : assistantParts(message, ids);
    const briefing = role === "user" && message.about === "state" && { text: message.content, tools: message.tools! };
    // Gemini wants all the results of a turn in one message.
    if (role === "tool" && wire.at(-1)?.role === "tool") wire.at(-1)!.content.push(...content);
    else if (content.length > 0) wire.push({ role, content, ...(briefing && { briefing }) });
  }
  return wire;
}

function assistantParts(message: ModelMessage & { role: "assistant" }, ids: CallIds): Fields[] {
  const kept = list(fields(message.opaque).parts) as KeptPart[];
  const calls = [...(message.calls ?? [])];
  const callPart = (providersId?: string): Fields[] =>
    calls.splice(0, 1).map(({ id, name, args }) => {
      return {
        type: "tool-call",
        toolCallId: ids.assign(id, providersId),
        toolName: name,
        input: parseJson(wireArguments(args)),
      };
    });
  let rest = message.content;
  const lastText = kept.findLast(({ type }) => type === "text");
  const textPart = (length: number, isSigned: boolean): Fields[] => {
    const text = rest.slice(0, length);
    rest = rest.slice(length);
    return text.trim() || isSigned ? [{ type: "text", text }] : [];
  };

  const opening = lastText ? [] : textPart(Infinity, false);
  const placed = kept.flatMap((part) => {
    const { metadata, ...plain } = part;
    const made =
      part.type === "call"
        ? callPart(part.id)
        : part.type === "text"
          ? textPart(part === lastText ? Infinity : part.length, metadata !== undefined)
          : [plain];
    return made.map((it) => (metadata === undefined ? it : { ...it, providerOptions: metadata }));
  });
  return [...opening, ...placed, ...[...calls].flatMap(() => callPart())];
}

function resultPart(message: ModelMessage & { role: "tool" }, toolCallId: string, model: AiSdkModel): Fields {
  const { name: toolName, files = [], isError } = message;
  const text = wireResult(message);
  const media = files.map((file) => {
    if (model.specificationVersion === "v4") return filePart(file, model);
    return { ...filePart(file, model), type: isImage(file) ? "image-data" : "file-data" };
  });
  const output =
    media.length > 0
      ? { type: "content", value: [{ type: "text", text }, ...media] }
      : { type: isError ? "error-text" : "text", value: text };
  return { type: "tool-result", toolCallId, toolName, output };
}

/** It goes without its name, which the message gives. Bedrock refuses most names, and two that are the same. */
function filePart({ mediaType, data }: ModelFile, { specificationVersion }: AiSdkModel): Fields {
  return {
    type: "file",
    mediaType,
    data: specificationVersion === "v4" ? { type: "data", data: base64Of(data) } : base64Of(data),
  };
}

// A request in the Chat Completions format.
import type { ModelFile, ModelMessage, ModelRequest } from "../interfaces/model.js";
import { fields, list, text } from "../util/foreign-json.js";
import type { Fields } from "../util/json.js";
import { dataUrlOf, extraParams, roleOf, toolChoiceOf, wireFileName, type Settings } from "./openai-format.js";
import { wireFormat, wireTool } from "./schema.js";
import { CallIds, isImage, wireArguments, wireResult } from "./wire.js";

/** Google's documented value for a call that Gemini did not make. */
const STAND_IN_SIGNATURE = { extra_content: { google: { thought_signature: "skip_thought_signature_validator" } } };

/** The most that OpenAI and vLLM allow. */
const TOP_LOGPROBS = 20;

export function chatBody(request: ModelRequest, settings: Settings): Fields {
  const { model, stream, quirks } = settings;
  return {
    model,
    messages: [
      ...(request.system ? [{ role: "system", content: request.system }] : []),
      ...wireMessages(request.messages, settings),
    ],
    ...(request.tools.length > 0 && {
      tools: request.tools.map((tool) => ({ type: "function", function: wireTool(tool, !quirks.has("noStrict")) })),
      ...toolChoiceOf(request, settings, (names) => ({
        allowed_tools: {
          mode: request.toolChoice,
          tools: names.map((name) => ({ type: "function", function: { name } })),
        },
      })),
    }),
    ...(request.replySchema && {
      response_format: { type: "json_schema", json_schema: wireFormat(request.replySchema, !quirks.has("noStrict")) },
    }),
    ...(request.options && !quirks.has("noLogprobs") && { logprobs: true, top_logprobs: TOP_LOGPROBS }),
    ...(stream && { stream, ...(!quirks.has("noStreamOptions") && { stream_options: { include_usage: true } }) }),
    ...extraParams(request, settings),
  };
}

function wireMessages(messages: ModelMessage[], settings: Settings): Fields[] {
  const { quirks } = settings;
  const ids = new CallIds();
  return messages.map((message) => {
    if (message.role === "user")
      return { role: roleOf(message, settings), content: userContent(message.content, message.files) };
    if (message.role === "tool") {
      return {
        role: "tool",
        tool_call_id: ids.of(message.call),
        content: wireResult(message),
      };
    }
    const opaque = fields(message.opaque);
    const calls = (message.calls ?? []).map((call, index) => {
      const kept = fields(list(opaque.calls)[index]);
      return {
        ...(quirks.has("standInSignature") && index === 0 && STAND_IN_SIGNATURE),
        ...kept,
        id: ids.assign(call.id, text(kept.id)),
        type: "function",
        function: { name: call.name, arguments: wireArguments(call.args) },
      };
    });
    const { thinking, reasoning, ...signed } = fields(opaque.message);
    const words = (value: unknown): Fields[] => (value ? [{ type: "text", text: value }] : []);
    return {
      role: "assistant",
      content: thinking
        ? [{ type: "thinking", thinking: words(thinking) }, ...words(message.content)]
        : message.content || null,
      ...(reasoning !== undefined && !quirks.has("noPlainReasoning") && { reasoning }),
      ...(calls.length > 0 && { tool_calls: calls }),
      ...(quirks.has("standInReasoning") && { reasoning_content: " " }),
      ...signed,
    };
  });
}

function userContent(text: string, files: ModelFile[] = []): string | Fields[] {
  if (files.length === 0) return text;
  const parts = files.map((file) =>
    isImage(file)
      ? { type: "image_url", image_url: { url: dataUrlOf(file) } }
      : { type: "file", file: { filename: wireFileName(file), file_data: dataUrlOf(file) } },
  );
  return [{ type: "text", text }, ...parts];
}

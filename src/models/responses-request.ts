// A request in the Responses format. The provider stores nothing, so each request holds the whole transcript.
import type { ModelFile, ModelMessage, ModelRequest } from "../interfaces/model.js";
import { fields, list, text } from "../util/foreign-json.js";
import type { Fields } from "../util/json.js";
import { dataUrlOf, extraParams, roleOf, toolChoiceOf, wireFileName, type Settings } from "./openai-format.js";
import { wireFormat, wireTool } from "./schema.js";
import { isImage, wireArguments, wireId, wireResult } from "./wire.js";

export function responsesBody(request: ModelRequest, settings: Settings): Fields {
  const { model, stream, params, quirks } = settings;
  const include = new Set([
    ...list(params.include),
    ...(quirks.has("noInclude") ? [] : ["reasoning.encrypted_content"]),
  ]);
  return {
    model,
    ...(request.system && { instructions: request.system }),
    input: request.messages.flatMap((message) => wireItems(message, settings)),
    ...(request.tools.length > 0 && {
      // This API takes a missing `strict` for true, so it is always given.
      tools: request.tools.map((tool) => ({
        type: "function",
        strict: false,
        ...wireTool(tool, !quirks.has("noStrict")),
      })),
      ...toolChoiceOf(request, settings, (names) => ({
        mode: request.toolChoice,
        tools: names.map((name) => ({ type: "function", name })),
      })),
    }),
    store: false,
    ...(stream && { stream }),
    ...extraParams(request, settings),
    ...(request.replySchema && {
      text: {
        ...fields(params.text),
        format: { type: "json_schema", strict: false, ...wireFormat(request.replySchema, !quirks.has("noStrict")) },
      },
    }),
    ...(include.size > 0 && { include: [...include] }),
  };
}

function wireItems(message: ModelMessage, settings: Settings): Fields[] {
  if (message.role === "user")
    return [{ role: roleOf(message, settings), content: withFiles(message.content, message.files) }];
  if (message.role === "tool") {
    return [
      {
        type: "function_call_output",
        call_id: `call_${wireId(message.call)}`,
        output: withFiles(wireResult(message), message.files),
      },
    ];
  }
  const calls = (message.calls ?? []).map((call) => ({
    type: "function_call",
    call_id: `call_${wireId(call.id)}`,
    name: call.name,
    arguments: wireArguments(call.args),
  }));
  const layout = list(fields(message.opaque).items).map(fields);
  const hasPlace = layout.some((item) => item.type === "message");
  const items: Fields[] = message.content && !hasPlace ? [{ role: "assistant", content: message.content }] : [];

  // Reasoning is refused unless the item that followed it follows it again, under its own id.
  let reasoning: Fields[] = [];
  for (const place of layout) {
    if (place.type === "reasoning") {
      reasoning.push(place);
      continue;
    }
    const item = place.type === "message" ? outputMessage(text(place.text ?? message.content)) : calls.shift();
    if (item) items.push(...reasoning, { ...item, id: place.id, phase: place.phase });
    reasoning = [];
  }
  return [...items, ...calls];
}

function withFiles(text: string, files: ModelFile[] = []): string | Fields[] {
  if (files.length === 0) return text;
  const parts = files.map((file) =>
    isImage(file)
      ? { type: "input_image", image_url: dataUrlOf(file), detail: "auto" }
      : { type: "input_file", filename: wireFileName(file), file_data: dataUrlOf(file) },
  );
  return [{ type: "input_text", text }, ...parts];
}

function outputMessage(words: string): Fields | undefined {
  const content = [{ type: "output_text", text: words, annotations: [] }];
  return words ? { type: "message", role: "assistant", status: "completed", content } : undefined;
}

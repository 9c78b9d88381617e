// Replies in the Chat Completions format, streamed or whole as the request asks.
import { randomBytes } from "node:crypto";
import type { ServerResponse } from "node:http";
import { MODEL, READ, type ReadArgs } from "./tool.js";

export type Reply = { read: ReadArgs } | { text: Iterable<string> | AsyncIterable<string> };

const USAGE = { prompt_tokens: 1000, completion_tokens: 20, total_tokens: 1020 };

export async function send(reply: Reply, stream: boolean, response: ServerResponse): Promise<void> {
  const head = { id: `chatcmpl-${randomBytes(12).toString("hex")}`, created: 0, model: MODEL };
  const calls = "read" in reply ? [callOf(reply.read)] : undefined;
  const pieces = "text" in reply ? reply.text : [];
  const finish_reason = calls ? "tool_calls" : "stop";

  if (!stream) {
    let content = "";
    for await (const piece of pieces) content += piece;
    const message = { role: "assistant", content: content || null, tool_calls: calls };
    const choices = [{ index: 0, message, finish_reason }];
    response.writeHead(200, { "content-type": "application/json" });
    return void response.end(JSON.stringify({ ...head, object: "chat.completion", choices, usage: USAGE }));
  }

  const event = (fields: object) =>
    response.write(`data: ${JSON.stringify({ ...head, object: "chat.completion.chunk", ...fields })}\n\n`);
  response.writeHead(200, { "content-type": "text/event-stream" });
  const delta = { role: "assistant", tool_calls: calls?.map((call, index) => ({ index, ...call })) };
  event({ choices: [{ index: 0, delta }] });
  for await (const content of pieces) event({ choices: [{ index: 0, delta: { content } }] });
  event({ choices: [{ index: 0, delta: {}, finish_reason }] });
  event({ choices: [], usage: USAGE });
  response.end("data: [DONE]\n\n");
}

function callOf(args: ReadArgs) {
  const id = `call_${randomBytes(12).toString("hex")}`;
  return { id, type: "function", function: { name: READ.name, arguments: JSON.stringify(args) } };
}

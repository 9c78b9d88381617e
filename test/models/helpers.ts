import type { ServerResponse } from "node:http";
import { onTestFinished } from "vitest";
import { z } from "zod";
import { ModelError, type Model, type ModelRequest, type ToolSpec } from "../../src/interfaces/model.js";
import { openai, type OpenAIOptions } from "../../src/models/openai.js";
import { startModelServer, type ModelHandler } from "../support/model-server.js";

/** A model on a scripted server that lives as long as the test. */
export async function served(handler: ModelHandler, options: Partial<OpenAIOptions> = {}) {
  const server = await startModelServer(handler);
  onTestFinished(() => server.close());
  return { ...server, model: openai({ model: "m", baseURL: server.url, ...options }) };
}

export function ask(model: Model, request: Partial<ModelRequest> = {}, drafts: string[] = [], signal?: AbortSignal) {
  return model.generate(
    {
      system: "Be brief.",
      messages: [{ role: "user", content: "Hi" }],
      tools: [],
      toolChoice: "auto",
      run: { id: "r", agent: "a", state: "s", data: {} },
      ...request,
    },
    { signal: signal ?? new AbortController().signal, onText: (text) => drafts.push(text) },
  );
}

export async function failure(reply: Promise<unknown>) {
  const outcome = await reply.catch((error: unknown) => error);
  if (outcome instanceof ModelError) return outcome;
  throw new Error(`Expected a ModelError, and got ${String(outcome)}: ${JSON.stringify(outcome)}`);
}

export function spec(name: string, input: z.ZodType): ToolSpec {
  return { name, description: "A tool.", parameters: z.toJSONSchema(input, { io: "input" }) };
}

/** A handler that sends these events as a stream. A string is sent as it is. */
export function events(...data: unknown[]) {
  return (_body: unknown, _req: unknown, res: ServerResponse) => {
    res.writeHead(200, { "content-type": "text/event-stream" });
    res.end(data.map((event) => `data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`).join(""));
    return undefined;
  };
}

export const delta = (fields: object, finish_reason: string | null = null) => ({
  choices: [{ index: 0, delta: fields, finish_reason }],
});

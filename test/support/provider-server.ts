// Scripted servers on loopback that speak as Anthropic, Google and Bedrock do, for the AI SDK's real packages, and as
// OpenAI's two APIs do.
// They test the wire, and say nothing about any model's quality.
import { createServer } from "node:http";
import { crc32 } from "node:zlib";
import { createAmazonBedrock } from "@ai-sdk/amazon-bedrock";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { createAnthropic as createAnthropic4 } from "ai-sdk-anthropic-v4";
import { createAmazonBedrock as createAmazonBedrock4 } from "ai-sdk-bedrock-v4";
import { createGoogleGenerativeAI as createGoogle4 } from "ai-sdk-google-v4";
import { aiSdk, openai, type AiSdkOptions } from "stateline/worker";

export const API_KEY = "correct-horse-battery";

export interface Turn {
  /** Reasoning, with the signature that the provider wants back. */
  signature?: string;
  text?: string[];
  calls?: { name: string; args: object }[];
  /** With "blocked" a filter refuses the request, and with "filtered" the reply. "cut" and "silence" never end. */
  end?: "length" | "filtered" | "blocked" | "full" | "malformed" | "cut" | "silence";
  /** An error in place of the stream's end. */
  fails?: { status: 400 | 424 | 429 | 503; message: string };
  /** An HTTP error in place of a reply. */
  error?: { status: number; message: string; headers?: Record<string, string> };
}

const sse = (events: object[]) => events.map((it) => `data: ${JSON.stringify(it)}\n\n`).join("");
const isWhole = ({ end, fails }: Turn) => end !== "cut" && end !== "silence" && !fails;
/** The provider's word for how the turn ends. */
const reasonOf = ({ end, calls = [] }: Turn, words: Record<string, string>) =>
  words[end ?? (calls.length > 0 ? "calls" : "stop")] ?? words.stop;

// Each reply costs 100 tokens in, of which a cache served 60, and 7 out. Anthropic and Bedrock also wrote 30 to it.
function anthropic(turn: Turn, serial: number) {
  const { signature, text, calls = [], fails } = turn;
  const blocks = [
    ...(signature
      ? [
          [
            { type: "thinking", thinking: "" },
            { type: "thinking_delta", thinking: "Hmm." },
            { type: "signature_delta", signature },
          ],
        ]
      : []),
    ...(text ? [[{ type: "text", text: "" }, ...text.map((text) => ({ type: "text_delta", text }))]] : []),
    ...calls.map(({ name, args }, index) => [
      { type: "tool_use", id: `toolu_${serial}_${index}`, name, input: {} },
      { type: "input_json_delta", partial_json: JSON.stringify(args) },
    ]),
  ];
  const usage = { input_tokens: 10, cache_read_input_tokens: 60, cache_creation_input_tokens: 30, output_tokens: 1 };
  const stop_reason = reasonOf(turn, {
    stop: "end_turn",
    calls: "tool_use",
    length: "max_tokens",
    filtered: "refusal",
    blocked: "refusal",
    full: "model_context_window_exceeded",
  });
  const type =
    fails &&
    { 400: "invalid_request_error", 424: "api_error", 429: "rate_limit_error", 503: "overloaded_error" }[fails.status];
  const failure = fails ? [{ type: "error", error: { type, message: fails.message } }] : [];
  if (fails && blocks.length === 0) return sse(failure);
  return sse([
    { type: "message_start", message: { id: "msg_1", role: "assistant", model: "claude", usage } },
    ...blocks.flatMap(([content_block, ...deltas], index) => [
      { type: "content_block_start", index, content_block },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ]),
    ...failure,
    ...(isWhole(turn)
      ? [{ type: "message_delta", delta: { stop_reason }, usage: { output_tokens: 7 } }, { type: "message_stop" }]
      : []),
  ]);
}

function google(turn: Turn) {
  const { signature, text = [], calls = [], end, fails } = turn;
  const parts = [...text.map((text) => ({ text })), ...calls.map((functionCall) => ({ functionCall }))];
  const signed = parts.map((part, index) =>
    index === (calls.length > 0 ? text.length : 0) ? { ...part, thoughtSignature: signature } : part,
  );
  const finishReason = reasonOf(turn, {
    stop: "STOP",
    length: "MAX_TOKENS",
    filtered: "SAFETY",
    malformed: "MALFORMED_FUNCTION_CALL",
  });
  const usageMetadata = {
    promptTokenCount: 100,
    cachedContentTokenCount: 60,
    candidatesTokenCount: 7,
    totalTokenCount: 107,
  };
  if (end === "blocked") return sse([{ promptFeedback: { blockReason: "OTHER" }, usageMetadata }]);
  return sse([
    ...signed.map((part) => ({ candidates: [{ content: { role: "model", parts: [part] } }] })),
    ...(fails ? [{ error: { code: fails.status, status: "ERROR", message: fails.message } }] : []),
    ...(isWhole(turn)
      ? [{ candidates: [{ content: { role: "model", parts: [] }, finishReason }], usageMetadata }]
      : []),
  ]);
}

function bedrock(turn: Turn, serial: number) {
  const { signature, text, calls = [], fails } = turn;
  const blocks: { start?: object; deltas: object[] }[] = [
    ...(signature ? [{ deltas: [{ reasoningContent: { text: "Hmm." } }, { reasoningContent: { signature } }] }] : []),
    ...(text ? [{ deltas: text.map((text) => ({ text })) }] : []),
    ...calls.map(({ name, args }, index) => ({
      start: { toolUse: { toolUseId: `tooluse_${serial}_${index}`, name } },
      deltas: [{ toolUse: { input: JSON.stringify(args) } }],
    })),
  ];
  const stopReason = reasonOf(turn, {
    stop: "end_turn",
    calls: "tool_use",
    length: "max_tokens",
    filtered: "content_filtered",
    blocked: "guardrail_intervened",
    full: "model_context_window_exceeded",
    malformed: "malformed_tool_use",
  });
  const exception =
    fails && { 400: "validation", 424: "modelStreamError", 429: "throttling", 503: "serviceUnavailable" }[fails.status];
  const usage = {
    inputTokens: 10,
    cacheReadInputTokens: 60,
    cacheWriteInputTokens: 30,
    outputTokens: 7,
    totalTokens: 107,
  };
  return Buffer.concat([
    frame("messageStart", { role: "assistant" }),
    ...blocks.flatMap(({ start, deltas }, contentBlockIndex) => [
      ...(start ? [frame("contentBlockStart", { contentBlockIndex, start })] : []),
      ...deltas.map((delta) => frame("contentBlockDelta", { contentBlockIndex, delta })),
      frame("contentBlockStop", { contentBlockIndex }),
    ]),
    ...(fails ? [frame(`${exception}Exception`, { message: fails.message }, "exception")] : []),
    ...(isWhole(turn) ? [frame("messageStop", { stopReason }), frame("metadata", { usage })] : []),
  ]);
}

/** One message of AWS's binary event stream. */
function frame(name: string, body: object, type = "event") {
  const uint32 = (value: number) => Buffer.from(new Uint32Array([value]).buffer).reverse();
  const header = (key: string, value: string) =>
    Buffer.from([key.length, ...Buffer.from(key), 7, 0, value.length, ...Buffer.from(value)]);
  const headers = Buffer.concat([header(":message-type", type), header(`:${type}-type`, name)]);
  const payload = Buffer.from(JSON.stringify(body));
  const prelude = Buffer.concat([uint32(16 + headers.length + payload.length), uint32(headers.length)]);
  const message = Buffer.concat([prelude, uint32(crc32(prelude)), headers, payload]);
  return Buffer.concat([message, uint32(crc32(message))]);
}

const openAiError = ({ status, message }: { status: number; message: string }) => ({
  error: { message, type: status === 400 ? "invalid_request_error" : "api_error" },
});

function chat(turn: Turn, serial: number) {
  const { text = [], calls = [], fails } = turn;
  const chunk = (delta: object, finish_reason?: string) => ({ choices: [{ index: 0, delta, finish_reason }] });
  const reason = reasonOf(turn, {
    stop: "stop",
    calls: "tool_calls",
    length: "length",
    filtered: "content_filter",
    blocked: "refusal",
    full: "model_context_window_exceeded",
    malformed: "malformed_function_call",
  });
  const usage = { prompt_tokens: 100, completion_tokens: 7, prompt_tokens_details: { cached_tokens: 60 } };
  return sse([
    ...text.map((content) => chunk({ content })),
    ...calls.map(({ name, args }, index) =>
      chunk({
        tool_calls: [{ index, id: `call_${serial}_${index}`, function: { name, arguments: JSON.stringify(args) } }],
      }),
    ),
    ...(fails ? [openAiError(fails)] : []),
    ...(isWhole(turn) ? [{ ...chunk({}, reason), usage }] : []),
  ]);
}

function responses(turn: Turn) {
  const { text = [], calls = [], fails } = turn;
  const output = [
    { type: "message", content: [{ type: "output_text", text: text.join("") }] },
    ...calls.map(({ name, args }) => ({ type: "function_call", name, arguments: JSON.stringify(args) })),
  ];
  const reason = reasonOf(turn, {
    length: "max_output_tokens",
    filtered: "content_filter",
    blocked: "content_filter",
    full: "model_context_window_exceeded",
  });
  const usage = { input_tokens: 100, output_tokens: 7, input_tokens_details: { cached_tokens: 60 } };
  const response = { output, usage, incomplete_details: { reason } };
  return sse([
    ...text.map((delta) => ({ type: "response.output_text.delta", delta })),
    ...(fails ? [{ type: "response.failed", response: openAiError(fails) }] : []),
    ...(isWhole(turn) ? [{ type: reason ? "response.incomplete" : "response.completed", response }] : []),
  ]);
}

const PROVIDERS = {
  anthropic: {
    reply: anthropic,
    error: (message: string) => ({ type: "error", error: { type: "api_error", message } }),
    v3: (baseURL: string, id = "claude-sonnet-4-5") => createAnthropic({ baseURL, apiKey: API_KEY })(id),
    v4: (baseURL: string, id = "claude-sonnet-4-5") => createAnthropic4({ baseURL, apiKey: API_KEY })(id),
  },
  google: {
    reply: google,
    error: (message: string, code: number) => ({ error: { code, message, status: "ERROR" } }),
    v3: (baseURL: string) => createGoogleGenerativeAI({ baseURL, apiKey: API_KEY })("gemini-3-pro-preview"),
    v4: (baseURL: string) => createGoogle4({ baseURL, apiKey: API_KEY })("gemini-3-pro-preview"),
  },
  bedrock: {
    reply: bedrock,
    error: (message: string) => ({ message }),
    v3: (baseURL: string) =>
      createAmazonBedrock({ baseURL, region: "us-east-1", apiKey: API_KEY })("anthropic.claude-sonnet-4-5"),
    v4: (baseURL: string) =>
      createAmazonBedrock4({ baseURL, region: "us-east-1", apiKey: API_KEY })("anthropic.claude-sonnet-4-5"),
  },
};

export type Provider = keyof typeof PROVIDERS;

/** Gets each request's body as text. */
type Answer = (body: string) => Turn;

interface Wire {
  reply(turn: Turn, serial: number): string | Buffer;
  error(message: string, status: number): object;
}

/** A model of the AI SDK, on a server of its own. `claude` is the id of Anthropic's model. */
export async function startProvider(provider: Provider, spec: "v3" | "v4", answer: Answer, claude?: string) {
  const server = await listen(PROVIDERS[provider], answer);
  return { ...server, model: PROVIDERS[provider][spec](server.url, claude) };
}

/** Each adapter with each API that it is tried on. */
export const TARGETS = [
  "anthropic v3",
  "anthropic v4",
  "google v3",
  "google v4",
  "bedrock v3",
  "bedrock v4",
  "openai chat",
  "openai responses",
] as const;

/** A Stateline model, on a server of its own. */
export async function startTarget(
  target: (typeof TARGETS)[number],
  answer: Answer,
  { claude, ...options }: Omit<AiSdkOptions, "cache"> & { claude?: string } = {},
) {
  const [provider, spec] = target.split(" ") as [Provider, "v3" | "v4"] | ["openai", "chat" | "responses"];
  if (provider !== "openai") {
    const server = await startProvider(provider, spec, answer, claude);
    return { ...server, model: aiSdk(server.model, options) };
  }
  const error = (message: string, status: number) => openAiError({ status, message });
  const server = await listen({ reply: { chat, responses }[spec], error }, answer);
  return { ...server, model: openai({ model: "gpt", baseURL: server.url, apiKey: API_KEY, api: spec, ...options }) };
}

async function listen({ reply, error: errorBody }: Wire, answer: Answer) {
  const requests: string[] = [];
  const server = createServer(async (req, res) => {
    const body = Buffer.concat(await req.toArray()).toString();
    const serial = requests.push(body);
    const turn = answer(body);
    if (turn.error) {
      const { status, message, headers } = turn.error;
      return res
        .writeHead(status, { "content-type": "application/json", ...headers })
        .end(JSON.stringify(errorBody(message, status)));
    }
    res.writeHead(200, { "content-type": "text/event-stream" }).write(reply(turn, serial));
    if (turn.end !== "silence") res.end();
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  const url = `http://127.0.0.1:${(server.address() as { port: number }).port}`;
  return {
    url,
    requests,
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}

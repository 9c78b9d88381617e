// `openai()`: a model behind the Responses or the Chat Completions API.
import { ModelError, withGenerate, type Model, type ModelContext } from "../interfaces/model.js";
import { modelOf, type Adapter, type RawReply } from "./adapter.js";
import { ChatReader } from "./chat-reply.js";
import { chatBody } from "./chat-request.js";
import { watchForDroppedTools } from "./dropped-tools.js";
import { createClient, exchange, type Event } from "./exchange.js";
import type { Reader } from "./openai-format.js";
import { checkOptions, resolveEndpoint, type Endpoint, type OpenAIOptions } from "./options.js";
import { ProviderError } from "./provider-error.js";
import { ResponsesReader } from "./responses-reply.js";
import { responsesBody } from "./responses-request.js";

export type { OpenAIOptions };

const FORMATS = {
  chat: { path: "/chat/completions", bodyOf: chatBody, reader: () => new ChatReader() },
  responses: { path: "/responses", bodyOf: responsesBody, reader: () => new ResponsesReader() },
};
/** As a field, it outlasts `constrained`, `limiter` and a spread. */
const LACKS_KEY = Symbol.for("stateline.lacksKey");
const NO_KEY = "There is no API key. Set OPENAI_API_KEY or pass `apiKey`, and restart the worker.";
const GIVE_KEY = "Give this server's key as `apiKey`. OPENAI_API_KEY goes only to OpenAI, or to OPENAI_BASE_URL.";

/**
 * A model at OpenAI, at Azure, or at any server that speaks Chat Completions. It connects on first use.
 *
 * @example
 * ```ts
 * import { openai } from "stateline/worker";
 *
 * const hosted = openai({ model: "gpt-5-mini" });
 * const onThisMachine = openai({ model: "small", baseURL: "http://127.0.0.1:8080/v1", contextWindow: 8192 });
 * ```
 */
export function openai(options: OpenAIOptions): Model {
  checkOptions(options);
  const endpoint = resolveEndpoint(options);
  const { stablePrefix = endpoint.takesBriefings } = options;
  const model = modelOf(adapterFor(options, endpoint), { ...options, stablePrefix });
  const watch = watchForDroppedTools(model.name);
  const watched = withGenerate(model, async (request, context) => {
    const reply = await model.generate(request, context);
    watch(request, reply);
    return reply;
  });
  // Another server may need no key.
  return endpoint.isOpenAI && !endpoint.headers.authorization ? Object.assign(watched, { [LACKS_KEY]: true }) : watched;
}

/** A worker can tell this before any request. */
export function lacksKey(model: Model): boolean {
  return LACKS_KEY in model;
}

function adapterFor(options: OpenAIOptions, endpoint: Endpoint): Adapter {
  const { model, params = {} } = options;
  const { api, url, cache, idleTimeoutMs } = endpoint;
  const { path, bodyOf, reader } = FORMATS[api];
  const client = createClient(endpoint);
  const hasKey = Boolean(endpoint.headers.authorization);
  return {
    who: url.host,
    modelId: model,
    origin: { source: `${api} ${url.hostname}` },
    textResults: api === "chat",
    quirks: [
      ...(options.stream === false ? (["noStream"] as const) : []),
      // An unknown server may move a developer's message to the front, or ignore `allowed_tools`, and say nothing.
      ...(endpoint.takesBriefings || api === "responses" ? [] : (["noSystemNotes", "noAllowedTools"] as const)),
    ],
    keyRemedy: hasKey ? undefined : GIVE_KEY,
    secrets: () => endpoint.secrets,
    write: (request, quirks) => bodyOf(request, { model, stream: !quirks.has("noStream"), params, quirks, cache }),
    async send(body, context) {
      if (endpoint.isOpenAI && !hasKey) throw new ModelError("setup", NO_KEY);
      return read(exchange(client, { path, body, idleTimeoutMs }, context.signal), reader(), context);
    },
  };
}

async function read(events: AsyncIterable<Event>, reader: Reader, context: ModelContext): Promise<RawReply> {
  try {
    for await (const event of events) {
      const before = reader.text.length;
      reader.take(event);
      if (reader.closed) break;
      if (reader.text.length > before) context.onText(reader.text);
    }
  } catch (error) {
    // A break after the finish reason loses only the usage.
    if (!reader.finished || error instanceof ProviderError || context.signal.aborted) throw error;
  }
  if (!reader.finished) throw new Error("the stream was cut off");
  return reader.reply();
}

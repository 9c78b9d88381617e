// The options of `openai()`: checked, and completed from the environment.
import { isModel, type Model, type Price } from "../interfaces/model.js";
import { codedError } from "../util/errors.js";
import { isRecord } from "../util/json.js";
import { basicAuthorization, checkHeaders, secretsOf, urlSecrets } from "../util/secrets.js";

export interface OpenAIOptions {
  /** The provider's name for the model; on Azure, the deployment's. */
  model: string;
  /** Shown in the trace; `model` if left out. */
  name?: string;
  /** `OPENAI_BASE_URL` if left out, and else OpenAI. */
  baseURL?: string;
  /** If left out, OpenAI and `OPENAI_BASE_URL` get `OPENAI_API_KEY`, and any other server gets no key. */
  apiKey?: string;
  /** "responses" for OpenAI and Azure, and "chat" for any other host, if left out. */
  api?: "responses" | "chat";
  /** Dollars per million tokens. Needed for `budget.dollars`. */
  price?: Price;
  /** Added to each request, such as `temperature` or `reasoning`. */
  params?: Record<string, unknown>;
  /** Added to each request. */
  headers?: Record<string, string>;
  /** In tokens; 128,000 if left out. */
  contextWindow?: number;
  /** The media types of the files that the model reads; common images and PDFs if left out. */
  accepts?: readonly string[];
  /** Lets requests grow across states, so that the provider's cache serves them. If left out, on where that is known to work. */
  stablePrefix?: boolean;
  /** How often a call is tried before its state fails, or an outage is waited out; 8 if left out. */
  attempts?: number;
  /** Tried in order, within the same attempt, when this model fails. */
  fallbacks?: readonly Model[];
  /** The longest silence within one attempt: 2 minutes for streamed Chat Completions, and else 5, if left out. */
  idleTimeoutMs?: number;
  /** `false` for a server that cannot stream. */
  stream?: boolean;
}

export interface Endpoint {
  /** Without credentials or a query. */
  url: URL;
  query: Record<string, string>;
  /** Names are in lower case. */
  headers: Record<string, string>;
  isOpenAI: boolean;
  api: "responses" | "chat";
  cache?: "key" | "mark";
  /** It is known to take a developer's message within the conversation, and `allowed_tools`. */
  takesBriefings: boolean;
  idleTimeoutMs: number;
  secrets: string[];
}

/** Node's `fetch` gives up after this much silence, whatever we ask. */
const MAX_IDLE_MS = 300_000;
const OPENAI_HOST = /(^|\.)api\.openai\.com$/;
const AZURE_HOST = /\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)$/;

const isText = (value: unknown): boolean => typeof value === "string" && value.trim() !== "";
const isCount = (value: unknown): value is number => Number.isInteger(value) && (value as number) > 0;
const isRate = (value: unknown): boolean => Number.isFinite(value) && (value as number) >= 0;

export const RULES: Record<keyof OpenAIOptions, [test: (value: unknown) => boolean, wanted: string]> = {
  model: [isText, 'the name of a model, such as "gpt-5-mini"'],
  name: [isText, "text"],
  baseURL: [isText, 'a URL, such as "http://127.0.0.1:11434/v1"'],
  apiKey: [(value) => typeof value === "string", "a string"],
  api: [(value) => value === "responses" || value === "chat", '"responses" or "chat"'],
  price: [
    (value) =>
      isRecord(value) &&
      isRate(value.input) &&
      isRate(value.output) &&
      isRate(value.cachedInput ?? 0) &&
      isRate(value.cacheWrite ?? 0),
    "dollars per million tokens, such as { input: 0.25, output: 2 }",
  ],
  params: [isRecord, "an object, such as { temperature: 0 }"],
  headers: [isRecord, 'an object, such as { "x-team": "support" }'],
  contextWindow: [isCount, "a whole number of tokens, such as 128000"],
  accepts: [(value) => Array.isArray(value) && value.every(isText), 'a list of media types, such as ["image/*"]'],
  stablePrefix: [(value) => typeof value === "boolean", "true or false"],
  attempts: [isCount, "a whole number, 1 or more"],
  fallbacks: [
    (value) => Array.isArray(value) && value.every(isModel),
    'a list of models, such as [openai({ model: "gpt-5-mini" })]',
  ],
  idleTimeoutMs: [(value) => isCount(value) && value <= MAX_IDLE_MS, `whole milliseconds from 1 to ${MAX_IDLE_MS}`],
  stream: [(value) => typeof value === "boolean", "true or false"],
};

const RESERVED_PARAMS: [names: string[], remedy: string][] = [
  [["model", "stream"], "It is an option of openai() itself."],
  [["messages", "input", "instructions"], "Use the machine's `instructions` and the state's `prompt`."],
  [["tools", "tool_choice", "functions"], "Each state names its own tools."],
  [
    ["response_format"],
    "Many servers refuse it beside tools. Give the state an `output` schema, or use constrained().",
  ],
  [["previous_response_id", "conversation", "background"], "The run's transcript is the only state."],
];

export function checkOptions(options: OpenAIOptions): void {
  if (!isRecord(options))
    throw codedError("invalid-argument", 'openai() takes options, such as { model: "gpt-5-mini" }.');
  for (const [name, value] of Object.entries({ ...options, model: options.model ?? "" })) {
    if (!Object.hasOwn(RULES, name)) {
      const known = Object.keys(RULES).join(", ");
      throw codedError(
        "invalid-argument",
        `openai(): \`${name}\` is no option. Request fields go in \`params\`; the options are ${known}.`,
      );
    }
    const [test, wanted] = RULES[name as keyof OpenAIOptions];
    if (value !== undefined && !test(value))
      throw codedError("invalid-argument", `openai(): \`${name}\` must be ${wanted}.`);
  }
  checkHeaders(options.headers ?? {}, "openai()");
  for (const [names, remedy] of RESERVED_PARAMS) {
    const name = names.find((reserved) => Object.hasOwn(options.params ?? {}, reserved));
    if (name) throw codedError("invalid-argument", `openai(): \`params.${name}\` is not allowed. ${remedy}`);
  }
}

export function resolveEndpoint(options: OpenAIOptions): Endpoint {
  const given = parseBaseURL(options);
  const isOpenAI = OPENAI_HOST.test(given.hostname);
  const isAzure = AZURE_HOST.test(given.hostname);
  const url = baseOf(given);
  const inherited = inheritedBy(given);
  const key = (options.apiKey ?? inherited.key)?.trim();
  if (key && !/^[\x20-\x7e]+$/.test(key)) {
    throw codedError(
      "invalid-argument",
      "openai(): the API key holds a line break or a character outside ASCII. Copy it again.",
    );
  }
  const own = Object.entries(options.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value] as const);
  const headers = [...Object.entries(inherited.headers ?? {}), ...own];

  // An Azure deployment's own path has no Responses API.
  const hasResponses = isOpenAI || (isAzure && !url.pathname.includes("/deployments/"));
  const api = options.api ?? (hasResponses ? "responses" : "chat");
  return {
    url,
    query: Object.fromEntries(given.searchParams),
    headers: {
      ...inherited.headers,
      ...(key && { authorization: `Bearer ${key}` }),
      ...basicAuthorization(given),
      ...Object.fromEntries(own),
    },
    isOpenAI,
    api,
    cache:
      isOpenAI || isAzure
        ? "key"
        : given.hostname === "openrouter.ai" && options.model.startsWith("anthropic/")
          ? "mark"
          : undefined,
    // Azure's Chat Completions serve other makers' models too.
    takesBriefings: isOpenAI || (isAzure && api === "responses"),
    // The Responses API, and a reply that is not streamed, send nothing while the model reasons.
    idleTimeoutMs: options.idleTimeoutMs ?? (api === "chat" && options.stream !== false ? 120_000 : MAX_IDLE_MS),
    secrets: [key ?? "", ...urlSecrets(given), ...headers.flatMap(([name, value]) => secretsOf(name, value.trim()))],
  };
}

/** Without credentials, a query or a closing slash, and with the path that OpenAI and Azure need. */
function baseOf({ origin, hostname, pathname }: URL): URL {
  const url = new URL(origin);
  const usualPath = OPENAI_HOST.test(hostname) ? "/v1" : AZURE_HOST.test(hostname) ? "/openai/v1" : "/";
  url.pathname = pathname.replace(/\/+$/, "") || usualPath;
  return url;
}

/** What a server gets of the environment. That is meant for OpenAI, or for `OPENAI_BASE_URL`, so others get nothing. */
function inheritedBy(server: URL): { key?: string; headers?: Record<string, string> } {
  const isOpenAI = server.protocol === "https:" && OPENAI_HOST.test(server.hostname);
  // The host is not enough, as a gateway picks the provider by the rest of the URL.
  const addressOf = (url: URL): string => baseOf(url).href + url.search;
  const named = env("OPENAI_BASE_URL") ?? "";
  if (!isOpenAI && !(URL.canParse(named) && addressOf(new URL(named)) === addressOf(server))) return {};

  const headers: Record<string, string> = {};
  const [organization, project] = [env("OPENAI_ORG_ID"), env("OPENAI_PROJECT_ID")];
  if (isOpenAI && organization) headers["openai-organization"] = organization;
  if (isOpenAI && project) headers["openai-project"] = project;
  for (const [, name, value] of (env("OPENAI_CUSTOM_HEADERS") ?? "").matchAll(/^([^:\n]*):(.*)$/gm))
    headers[name!.trim().toLowerCase()] = value!.trim();
  checkHeaders(headers, "OPENAI_CUSTOM_HEADERS");
  return { key: env("OPENAI_API_KEY"), headers };
}

function parseBaseURL(options: OpenAIOptions): URL {
  const source = options.baseURL === undefined ? "OPENAI_BASE_URL" : "`baseURL`";
  const address = (options.baseURL ?? env("OPENAI_BASE_URL") ?? "https://api.openai.com/v1").trim();
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address)) {
    throw codedError(
      "invalid-argument",
      `openai(): ${source} must be an http or https URL, such as "http://127.0.0.1:11434/v1".`,
    );
  }
  const url = new URL(address);
  const path = /\/(chat\/completions|responses)\/?$/.exec(url.pathname);
  if (path)
    throw codedError(
      "invalid-argument",
      `openai(): take "${path[0]}" off the end of ${source}; it is added to each request.`,
    );
  return url;
}

function env(name: string): string | undefined {
  return process.env[name]?.trim() || undefined;
}

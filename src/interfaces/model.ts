// The one interface between Stateline and a model provider.

/** A tool as the model sees it. `parameters` is a JSON Schema with an object at its root. */
export interface ToolSpec {
  name: string;
  description: string;
  parameters: Record<string, unknown>;
}

/** A file that the model `accepts`. The message, or a note after it, gives its name and id. */
export interface ModelFile {
  mediaType: string;
  name?: string;
  data: Uint8Array;
}

export type ModelMessage =
  | {
      role: "user";
      content: string;
      /** Set when Stateline wrote the message and not the user: the run's data, or a request to mend an answer. */
      note?: true;
      /**
       * What a note is: the data or a change in it, a reminder for this step, what staff wrote, the user's files, or a
       * state's prompt. Only a model with `stablePrefix` gets the last.
       */
      about?: "data" | "step" | "staff" | "files" | "state";
      /** On a note about a state: those of the request's `tools` that may be called from here on. */
      tools?: string[];
      files?: ModelFile[];
    }
  | {
      role: "assistant";
      content: string;
      /** Set where Stateline wrote it, to ask the user about values that code could not read. */
      asksValues?: true;
      /** Ids are Stateline's own, unique within a run. `args` is JSON text. */
      calls?: { id: string; name: string; args: string }[];
      /** What this same model returned as `opaque`. Another model's is left out. */
      opaque?: unknown;
    }
  | {
      role: "tool";
      call: string;
      name: string;
      content: string;
      isError?: true;
      files?: ModelFile[];
      /** The fields of `record` or `finish` that were not taken, because the user's words do not bear them out. */
      ungrounded?: string[];
    };

/** A field that the user's words may fill. Its schema is among the `parameters` of its tool. */
export interface FormField {
  name: string;
  tool: "record" | "finish";
  /** The schema's own description, or nothing. */
  description: string;
  /** How code checks the value against the user's words, if it does. */
  grounded?: "text" | "derived" | "date" | "date-time" | "choice";
  /** The values to choose among, with the other names that they go by. It is left out where they are many. */
  offers?: { value: string | number; names?: readonly string[]; label?: string }[];
  /** The machine's `cents` names it. */
  isCents?: true;
  /** An earlier state has collected it, and the user may change it. */
  isCorrection?: true;
}

/** What the built-in tools of a state allow, as data. Their descriptions say the same in words. */
export interface Allowed {
  /** The state talks with the user, whose words decide between the ways and fill the fields. */
  isChat: boolean;
  /** The run has just come to the state, whose model has read nothing yet. */
  isFirst?: true;
  /** The ways out that `choose` takes. */
  ways: {
    name: string;
    description: string;
    /** It interrupts nothing, and no write or end comes before the next talk with a person, so a mistake costs little. */
    isHarmless?: true;
  }[];
  fields: FormField[];
}

/** What a request with the tool `verdict` or `objection` is to judge. */
export interface Judged {
  /** What the user was asked, or the action that is about to be carried out. */
  question: string;
  answer: string;
  /** The other questions that are open, which the answer may be meant for. */
  others?: string[];
}

export interface ModelRequest {
  /** The machine's instructions, then the state's prompt unless a note has it. */
  system: string;
  /** Begins with a user's message or a note, and never ends with the assistant. Each tool call is followed by exactly one result. */
  messages: ModelMessage[];
  tools: ToolSpec[];
  /** "required" when a plain answer would be sent back for repair. */
  toolChoice: "auto" | "required";
  /** A JSON Schema that the reply's text must fit. Only `constrained` sets it, and never beside tools. */
  replySchema?: Record<string, unknown>;
  /** Set with a `replySchema` that allows one of these short answers. A model that can gives their `probabilities`. */
  options?: string[];
  /** Set in a state's own requests. */
  allowed?: Allowed;
  judged?: Judged;
  /** Who asks. `data` is already among `messages`, in the notes about it. */
  run: { id: string; agent: string; state: string; data: Record<string, unknown> };
}

export interface ModelReply {
  text: string;
  /** `args` is the parsed JSON, or the raw text where it does not parse. */
  calls?: { name: string; args: unknown }[];
  /** "length" when the reply hit the token limit, "refusal" when `text` is the model's own refusal. "stop" if left out. */
  finish?: "stop" | "length" | "refusal";
  /** Estimated from the text if left out. The tokens read from a cache, and those written to it, are part of `inputTokens`. */
  usage?: { inputTokens: number; outputTokens: number; cachedInputTokens?: number; cacheWriteTokens?: number };
  /** Plain JSON that must go back to this model with the message, such as signed reasoning. */
  opaque?: unknown;
  /** For each of the request's `options`, in order, the probability that the answer is that one. */
  probabilities?: number[];
  /** From 0 to 1: how sure the model is of its reading of the user. The trace shows it. */
  confidence?: number;
}

export interface ModelContext {
  /** Aborted when the run no longer wants the reply. */
  signal: AbortSignal;
  /** Takes the whole text so far, each time it grows. */
  onText(text: string): void;
}

/** Dollars per million tokens. */
export interface Price {
  input: number;
  output: number;
  cachedInput?: number;
  /** For input that the provider writes to its cache; `input` if left out. */
  cacheWrite?: number;
}

export interface Model {
  /** Shown in the trace. It also decides whose `opaque` parts the model gets back. */
  readonly name: string;
  /** Needed for `budget.dollars`. */
  readonly price?: Price;
  /** In tokens; 128,000 if left out. The transcript is compacted before it gets there. */
  readonly contextWindow?: number;
  /** The media types of the files that it reads, such as "image/*". Of any other file it is only told. */
  readonly accepts?: readonly string[];
  /** Its requests grow across states: `tools` has other states' too, and a note gives each state's prompt and tools. */
  readonly stablePrefix?: boolean;
  /** How often a call is tried before its state fails, or an outage is waited out; 8 if left out. */
  readonly attempts?: number;
  /** Tried in order, within the same attempt, when this model fails. */
  readonly fallbacks?: readonly Model[];
  /** Makes one attempt. Anything thrown but a `ModelError` counts as transient. */
  generate(request: ModelRequest, context: ModelContext): Promise<ModelReply>;
}

/**
 * A worker's models, by the keys that states name. A function picks the model for a run, as by its tenant. It is called
 * for each attempt, and a throw blocks the run.
 */
export type Models = Record<
  string,
  Model | ((run: { memo: Readonly<Record<string, string>> }) => Model | Promise<Model>)
>;

/**
 * - `transient`: the call is tried again.
 * - `setup`: a wrong key, an empty balance or an unknown model. The run blocks until `run.retry`.
 * - `overflow`: the request was too long. The transcript is compacted and the call is tried again.
 * - `invalid`: the provider will never take this request. The state fails.
 */
export type ModelErrorKind = "transient" | "setup" | "overflow" | "invalid";

/** A failed model call. Its message enters the run's history, so it must hold no secret. */
export class ModelError extends Error {
  override readonly name = "ModelError";
  readonly kind: ModelErrorKind;
  /** The least wait before the next attempt. */
  readonly retryAfterMs?: number;
  /** With `invalid`: a content filter refused the request. What was new in it is withdrawn, and the state goes on. */
  readonly filtered?: boolean;
  /** With `invalid` or `overflow`: a file, or the files' number or size, is the likely cause. Files then go before messages. */
  readonly files?: boolean;
  /** What the provider bills for the failed call, if it has said. */
  readonly usage?: ModelReply["usage"];

  constructor(
    kind: ModelErrorKind,
    message: string,
    options: Pick<ModelError, "retryAfterMs" | "filtered" | "files" | "usage"> = {},
  ) {
    super(message);
    this.kind = kind;
    this.retryAfterMs = options.retryAfterMs;
    this.filtered = options.filtered;
    this.files = options.files;
    this.usage = options.usage;
  }
}

/** The same model with another `generate`. Each field is copied by name, as a spread would miss a class's getters. */
export function withGenerate(model: Model, generate: Model["generate"]): Model {
  const { name, price, contextWindow, accepts, stablePrefix, attempts, fallbacks } = model;
  return { ...model, name, price, contextWindow, accepts, stablePrefix, attempts, fallbacks, generate };
}

/** The tools that the last note about a state allows. Undefined where there is none, and so every tool may be called. */
export function callableIn(messages: ModelMessage[]): string[] | undefined {
  const briefing = messages.findLast((message) => "tools" in message);
  return briefing && "tools" in briefing ? briefing.tools : undefined;
}

export function isModel(value: unknown): value is Model {
  return typeof (value as Model | undefined)?.generate === "function";
}

/** For people to read. An entry that is a function has no name until a run is at hand. */
export function nameOfEntry(entry: Models[string]): string {
  return isModel(entry) ? entry.name : "picked for each run";
}

/** The same models, each changed when it is picked. */
export function mapModels(models: Models, change: (model: Model) => Model): Models {
  // What is no model is left for whoever names it in an error.
  const changed = (model: Model): Model => (isModel(model) ? change(model) : model);
  const entries = Object.entries(models).map(([key, entry]): [string, Models[string]] =>
    typeof entry === "function" && !isModel(entry)
      ? [key, async (run) => changed(await entry(run))]
      : [key, changed(entry)],
  );
  return Object.fromEntries(entries);
}

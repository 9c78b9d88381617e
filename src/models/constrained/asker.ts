// Puts questions to the wrapped model for one request, and adds up what they cost.
import type { Model, ModelContext, ModelMessage, ModelReply, ModelRequest } from "../../interfaces/model.js";
import { parseJson, text } from "../../util/foreign-json.js";
import { isRecord, type Fields } from "../../util/json.js";
import { BYTES_PER_TOKEN } from "../../util/tokens.js";
import { parseArguments } from "../content.js";
import { dropNulls } from "../nulls.js";

export interface Prompt {
  system: string;
  messages: ModelMessage[];
}

/** A reply that was cut short or refused. It ends the request, and the run deals with it as with any model's. */
export class Unfinished extends Error {
  constructor(readonly reply: ModelReply) {
    super("The model did not finish its reply.");
  }
}

export class Asker {
  readonly usage = { inputTokens: 0, outputTokens: 0, cachedInputTokens: 0 };
  private said = "";

  constructor(
    private readonly model: Model,
    private readonly run: ModelRequest["run"],
    private readonly context: ModelContext,
  ) {}

  /** A reply under a schema, which the user never sees. It is the text itself where that is no JSON. */
  async value(prompt: Prompt, replySchema: Fields): Promise<unknown> {
    const text = await this.send({ ...prompt, replySchema }, () => undefined);
    const value = parseArguments(text);
    if (typeof value === "string") warnOfIgnoredSchema(this.model);
    return dropNulls(value, replySchema);
  }

  /** An object with these properties. It is empty where the model wrote something else. */
  async fields(prompt: Prompt, properties: Fields, $defs?: unknown): Promise<Fields> {
    const value = await this.value(prompt, { ...objectOf(properties), ...(isRecord($defs) && { $defs }) });
    return isRecord(value) ? value : {};
  }

  /**
   * Adds words for the user, which are streamed, and returns all that has been said. With `properties` the model
   * writes them as the fields of an object, whose names tell it what sort of words are wanted.
   */
  async say(prompt: Prompt, properties?: Fields): Promise<string> {
    const replySchema = properties && objectOf(properties);
    const joined = (text: string): string => `${this.said}\n${properties ? textIn(text) : text}`.trim();
    const text = await this.send({ ...prompt, replySchema }, (partial) => this.context.onText(joined(partial)));
    return (this.said = joined(text));
  }

  private async send(prompt: Prompt & { replySchema?: Fields }, onText: ModelContext["onText"]): Promise<string> {
    this.context.signal.throwIfAborted();
    const request: ModelRequest = { ...prompt, tools: [], toolChoice: "auto", run: this.run };
    const reply = await this.model.generate(request, { ...this.context, onText });
    this.usage.inputTokens += reply.usage?.inputTokens ?? tokensIn(JSON.stringify(prompt));
    this.usage.outputTokens += reply.usage?.outputTokens ?? tokensIn(reply.text);
    this.usage.cachedInputTokens += reply.usage?.cachedInputTokens ?? 0;
    if ((reply.finish ?? "stop") !== "stop") throw new Unfinished(reply);
    return reply.text;
  }
}

const warnedOf = new WeakSet<Model>();

function warnOfIgnoredSchema(model: Model): void {
  if (warnedOf.has(model)) return;
  warnedOf.add(model);
  process.emitWarning(
    `${model.name} answered in words where a JSON Schema was required, so constrained() could read nothing from it. ` +
      "Use a server that honours `response_format`, such as llama.cpp's.",
    { code: "STATELINE_SCHEMA_IGNORED" },
  );
}

function objectOf(properties: Fields): Fields {
  return { type: "object", properties, required: Object.keys(properties) };
}

/** The texts in an object, a line each, as far as it has been written. A reply that is no object is taken as it is. */
function textIn(json: string): string {
  if (!/^\s*[{`]/.test(json)) return json;
  const strings = json.matchAll(/"((?:[^"\\]|\\[^u]|\\u[\da-f]{4})*)(?:"(\s*:)?|\\\w*$|$)/gi);
  // The first string is a key, even while its colon is yet to come.
  const values = [...strings].slice(1).filter(([, , colon]) => !colon);
  return values.map(([, written]) => text(parseJson(`"${written}"`))).join("\n");
}

function tokensIn(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);
}

/** A prompt that teaches by example. The examples never change, so a server reads them once. */
export function withExamples(system: string, examples: readonly (readonly [string, Fields])[], last: string): Prompt {
  const turns = examples.flatMap(([question, answer]): ModelMessage[] => [
    { role: "user", content: question, note: true },
    { role: "assistant", content: spaced(answer) },
  ]);
  return { system, messages: [...turns, { role: "user", content: last, note: true }] };
}

/** JSON on one line, with the spaces that a model would write. */
function spaced(fields: Fields): string {
  const entries = Object.entries(fields).map(([key, value]) => `${JSON.stringify(key)}: ${JSON.stringify(value)}`);
  return `{${entries.join(", ")}}`;
}

export function orNull(schema: Fields): Fields {
  return { anyOf: [schema, { type: "null" }] };
}

export function oneOf(values: readonly string[]): Fields {
  return { type: "string", enum: values };
}

// Reads a reply that is nothing but calls, written as text. Words are never run: a call with a word beside it, or one
// that the model has copied from a message or a result, is something that it talks about.
import type { ModelMessage, ModelRequest } from "../interfaces/model.js";
import type { Answer } from "../machine/format/snapshot.js";
import { fields, parseJson } from "../util/foreign-json.js";
import { roundedNumber } from "../util/numbers.js";

const TAG = "<tool_call>";
/** The last tag may be left open, if what follows it begins as a call does. */
const TAGGED = /<tool_call>(?:([^]*?)<\/tool_call>|(\s*(?:[{[<][^]*)?)$)\s*/gy;
const FENCE = "```json";
const FENCED = /^```(?:json)?([^]*)```$/i;
const CALL_KEYS = ["name", "arguments", "parameters", "args", "id", "type"];
const OPENINGS = [TAG, ...CALL_KEYS.flatMap((key) => [`{"${key}"`, `[{"${key}"`])];

export type Calls = NonNullable<Answer["calls"]>;

/** Whether a draft may turn out to be a call, which the user must not read. */
export function mayBeCall(draft: string, { tools }: ModelRequest): boolean {
  if (tools.length === 0) return false;
  if (FENCE.startsWith(draft.trimStart().toLowerCase())) return true;
  const text = draft.replace(/^\s*(?:```(?:json)?\s*)?/i, "");
  if (text.startsWith(TAG)) {
    const { rest } = splitTags(text);
    return TAG.startsWith(rest) || FENCE.startsWith(rest.trimEnd());
  }
  const start = text.slice(0, 100).replace(/\s/g, "");
  return OPENINGS.some((opening) => opening.startsWith(start) || start.startsWith(opening));
}

/** Undefined where the reply is to stay text. */
export function writtenCalls(reply: string, { tools, messages }: ModelRequest): Calls | undefined {
  const text = unfenced(reply);
  const { bodies, rest } = splitTags(text);
  if (bodies.length > 0) {
    if (rest !== "" || isCopied(bodies, messages)) return undefined;
    // What cannot be read may hide words, so nothing beside it runs. It goes back to the model as a malformed call.
    const unreadable = bodies.filter((body) => !callOf(readJson(body)));
    return unreadable.length > 0
      ? unreadable.map((body) => ({ name: /"name":\s*"([^"]*)"/.exec(body)?.[1] ?? "", args: body }))
      : bodies.map((body) => callOf(readJson(body))!);
  }
  const values = [readJson(text)].flat();
  const calls = values.map(callOf);
  const isOffered = (call: Calls[number] | undefined): call is Calls[number] =>
    tools.some(({ name }) => name === call?.name);
  if (calls.length === 0 || !calls.every(isOffered)) return undefined;
  return isCopied([text, ...values.map((value) => JSON.stringify(value))], messages) ? undefined : calls;
}

export function unfenced(reply: string): string {
  return (FENCED.exec(reply.trim())?.[1] ?? reply).trim();
}

/** JSON whose numbers would be rounded is left as it is. */
export function readJson(text: string): unknown {
  return roundedNumber(text) === undefined ? parseJson(text) : undefined;
}

/** What is inside the tags that a text begins with, and all that follows them. */
function splitTags(text: string): { bodies: string[]; rest: string } {
  const bodies = [...text.matchAll(TAGGED)].map(([, closed, open]) => (closed ?? open ?? "").trim());
  return { bodies, rest: text.replace(TAGGED, "") };
}

function callOf(value: unknown): Calls[number] | undefined {
  const { name, ...rest } = fields(value);
  const [keys, args] = [Object.keys(rest), rest.arguments ?? rest.parameters ?? rest.args];
  if (typeof name !== "string" || !keys.every((key) => CALL_KEYS.includes(key))) return undefined;
  if (args === undefined && keys.length > 0) return undefined;
  return { name, args: typeof args === "string" ? (readJson(args) ?? args) : (args ?? {}) };
}

/** Results and the data reach a model as JSON, so escapes are left out of the comparison, as is white space. */
function isCopied(calls: string[], messages: ModelMessage[]): boolean {
  const bare = (text: string): string => text.replace(/\\+[nrt]?|\s/g, "");
  const given = messages.flatMap(({ role, content }) => (role === "assistant" ? [] : bare(content)));
  return calls.map(bare).some((call) => call.startsWith("{") && given.some((text) => text.includes(call)));
}

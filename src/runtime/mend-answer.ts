// Reads what a weak model meant, where that is plain: a call written as text, or a list written as a string.
import type { ModelRequest, ToolSpec } from "../interfaces/model.js";
import type { Answer } from "../machine/format/snapshot.js";
import { fields, list, parseJson } from "../util/foreign-json.js";
import { findNonJson, isRecord, own } from "../util/json.js";
import { roundedNumber } from "../util/numbers.js";

const TAGGED = /<tool_call>([^]*?)(?:<\/tool_call>|$)/g;
const FENCED = /^```(?:json)?([^]*)```$/i;
const OPENING = /^\s*(?:```(?:json)?\s*)?(?:<tool_call|\[?\s*\{\s*"name")/i;

type Calls = NonNullable<Answer["calls"]>;

/** Whether a draft may turn out to be a call, which the user must not read. */
export function mayBeCall(draft: string, { tools }: ModelRequest): boolean {
  return tools.length > 0 && (OPENING.test(draft) || draft.includes("<tool_call>"));
}

export function mendAnswer(answer: Answer, { tools }: ModelRequest): Answer {
  if (answer.finish || tools.length === 0) return answer;
  const written = answer.calls ? undefined : callsIn(answer.text, tools);
  const calls = (written?.calls ?? answer.calls)?.map(({ name, args }) => {
    const parameters = tools.find((tool) => tool.name === name)?.parameters;
    return { name, args: isRecord(args) ? unquoted(args, parameters) : args };
  });
  if (!calls || findNonJson(calls, "calls")) return answer;
  // Signed reasoning would name a message where there is now a call.
  return written ? { model: answer.model, text: written.rest, calls } : { ...answer, calls };
}

function callsIn(text: string, tools: ToolSpec[]): { calls: Calls; rest: string } | undefined {
  const tagged = [...text.matchAll(TAGGED)].map(([, body = ""]) => body.trim());
  if (tagged.length > 0) {
    // One that cannot be read goes back to the model like any malformed call.
    const calls = tagged.map(
      (body) => callOf(read(body)) ?? { name: /"name":\s*"([^"]*)"/.exec(body)?.[1] ?? "", args: body },
    );
    return { calls, rest: text.replace(TAGGED, "").trim() };
  }
  const value = read(FENCED.exec(text.trim())?.[1] ?? text);
  if (value === undefined) return undefined;
  const calls = [value].flat().map(callOf);
  const isOffered = (call: Calls[number] | undefined): call is Calls[number] =>
    tools.some(({ name }) => name === call?.name);
  if (calls.length > 0 && calls.every(isOffered)) return { calls, rest: "" };

  const { required } = tools.find(({ name }) => name === "finish")?.parameters ?? {};
  const args = Array.isArray(value) ? { value } : value;
  const fits =
    isRecord(args) && list(required).length > 0 && list(required).every((name) => Object.hasOwn(args, String(name)));
  return fits ? { calls: [{ name: "finish", args }], rest: "" } : undefined;
}

/** JSON whose numbers would be rounded is left as it is. */
function read(text: string): unknown {
  return roundedNumber(text) === undefined ? parseJson(text) : undefined;
}

function callOf(value: unknown): Calls[number] | undefined {
  const { name, ...rest } = fields(value);
  const args = rest.arguments ?? rest.parameters ?? rest.args;
  if (typeof name !== "string" || (args === undefined && Object.keys(rest).length > 0)) return undefined;
  return { name, args: typeof args === "string" ? (read(args) ?? args) : (args ?? {}) };
}

/** Parses each string that stands where the schema allows only a list or an object. */
function unquoted(value: unknown, schema: unknown): unknown {
  const options = list(fields(schema).anyOf ?? [schema]).map(fields);
  const shape = options.find(({ type }) => type === "array" || type === "object");
  if (!shape) return value;
  const takesText = options.some((option) => option !== shape && option.type !== "null");
  const parsed = typeof value === "string" && !takesText ? read(value) : value;
  if (Array.isArray(parsed) && shape.type === "array") return parsed.map((item) => unquoted(item, shape.items));
  if (!isRecord(parsed) || shape.type !== "object") return value;
  return Object.fromEntries(
    Object.entries(parsed).map(([key, item]) => [key, unquoted(item, own(fields(shape.properties), key))]),
  );
}

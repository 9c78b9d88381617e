// Reads the fields of `record` or `finish` from what the user said. A field with a list of values is scored. For the
// others the model quotes the user, or writes null. A model that must fill a form invents, so each quote is checked.
import { CITATIONS } from "../../interfaces/built-ins.js";
import type { FormField, ModelRequest } from "../../interfaces/model.js";
import { fields, list, text } from "../../util/foreign-json.js";
import { equal, type Fields } from "../../util/json.js";
import { objectOf, promptOf, type Asker } from "./asker.js";
import { exchangeOf, type Line, type PastCall } from "./conversation.js";
import { isSaid, pick, quotesFor, valueAmong } from "./questions.js";
import { labelOf } from "./route.js";

/** A value that the user has not spelt out is taken above the first of these, and replaces another above the second. */
const [SURE, SURER] = [0.65, 0.9];
/** A new value is left out where it is this likely to be something else. */
const MISPLACED = 0.7;
/** Not within a word or a number. Scripts that have no spaces have no letter case either. */
const EDGE = String.raw`(?!(?<=[\p{LC}\p{N}])[\p{LC}\p{N}])`;

interface Reading {
  value: unknown;
  /** What code is to ground it on, where the value does not lead there by itself. */
  words?: string;
}

/** The arguments for the fields that `heard` gives anew. All fields of `form` belong to one tool. */
export async function readForm(asker: Asker, request: ModelRequest, form: FormField[], heard: Line[]): Promise<Fields> {
  const { properties, $defs } = request.tools.find(({ name }) => name === form[0]!.tool)!.parameters;
  const schemaOf = ({ name }: FormField): Fields => ({ ...fields(fields(properties)[name]), $defs });
  const written = form.filter((field) => valuesOf(field, schemaOf(field)).length === 0);
  const quotes = written.length > 0 ? await quotesFor(asker, exchangeOf(heard), written) : {};
  // A model may copy the agent's words for a value in place of the user's, so it gets a second look at theirs alone.
  const isEcho = ({ name }: FormField): boolean =>
    Boolean(quotes[name]) && quotes[name] !== request.run.data[name] && !wordsIn(heard, text(quotes[name]).trim());
  const [echoes, users] = [written.filter((it) => it.grounded && isEcho(it)), heard.filter(({ isUser }) => isUser)];
  if (echoes.length > 0 && users.length < heard.length)
    Object.assign(quotes, await quotesFor(asker, exchangeOf(users), echoes));
  const [args, cited]: [Fields, Fields] = [{}, {}];
  for (const field of form) {
    const { value, words } =
      (written.includes(field)
        ? await fromQuote(asker, field, schemaOf(field), text(quotes[field.name]).trim(), heard)
        : await fromList(asker, field, valuesOf(field, schemaOf(field)), heard)) ?? {};
    if (value === undefined || (field.tool === "record" && equal(value, request.run.data[field.name]))) continue;
    const replaces = (request.run.data[field.name] ?? null) !== null && !field.offers;
    if (replaces && (await isMisplaced(asker, heard, value, field, form))) continue;
    args[field.name] = value;
    if (field.grounded && words !== undefined) cited[field.name] = words;
  }
  return withCitations(args, cited);
}

/** A model puts true words in the wrong field, which costs most where that has a value already. */
async function isMisplaced(
  asker: Asker,
  heard: Line[],
  value: unknown,
  field: FormField,
  form: FormField[],
): Promise<boolean> {
  const prompt = promptOf(
    "Classify the quoted words.",
    `${exchangeOf(heard)}\n\nWhat is ${JSON.stringify(value)} here?`,
  );
  const { index, probability } = await pick(asker, prompt, [...form.map(labelOf), "None of these."]);
  return form[index] !== field && probability >= MISPLACED;
}

/** Code could not read some dates of a call, so the model works them out. The call's result says what day it is. */
export async function readDatesAgain(asker: Asker, form: FormField[], call: PastCall): Promise<Fields> {
  const [args, cited]: [Fields, Fields] = [{}, {}];
  for (const { name, grounded } of form.filter(({ name }) => call.ungrounded.includes(name))) {
    if (!grounded?.startsWith("date") || name in fields(call.args[CITATIONS])) continue;
    const schema = { anyOf: [{ type: "null" }, { type: "string", ...(grounded === "date" && { format: "date" }) }] };
    const value = await workOut(asker, name, schema, call.result);
    if (value !== undefined) [args[name], cited[name]] = [value, call.args[name]];
  }
  // What `finish` drops, it drops whole.
  const rest = call.name === "finish" && Object.keys(args).length > 0 ? call.args : {};
  return withCitations({ ...rest, ...args }, { ...fields(rest[CITATIONS]), ...cited });
}

function withCitations(args: Fields, cited: Fields): Fields {
  return Object.keys(cited).length > 0 ? { ...args, [CITATIONS]: cited } : args;
}

type Listed = { value: unknown; names?: readonly string[]; label?: string };

function valuesOf({ offers }: FormField, schema: Fields): Listed[] {
  const values = shapesOf(schema).flatMap((it) => (it.type === "boolean" ? [true, false] : list(it.enum)));
  return offers ?? values.filter((value) => value !== null).map((value) => ({ value }));
}

async function fromList(asker: Asker, field: FormField, all: Listed[], heard: Line[]): Promise<Reading | undefined> {
  const speltOf = ({ value, names = [] }: Listed): string[] =>
    typeof value === "boolean" ? [] : [String(value), ...names].flatMap((name) => wordsIn(heard, name) ?? []);
  const named = field.offers ? all.filter((it) => speltOf(it).length > 0) : [];
  const listed = named.length > 0 ? named : all;
  const answers = listed.map((it) => ({ value: String(it.value), hint: speltOf(it).join("; ") || it.label }));
  const { index, probability } =
    named.length === 1
      ? { index: 0, probability: 1 }
      : await valueAmong(asker, exchangeOf(heard), labelOf(field), answers);
  if (!listed[index]) return undefined;
  const { value, label = String(value) } = listed[index];
  const [spelt] = speltOf(listed[index]);
  if (!spelt && probability < (field.isCorrection ? SURER : SURE)) return undefined;
  // To name an offer may be only to ask about it.
  if (field.offers && !(await isSaid(asker, exchangeOf(heard), `The user chooses this: ${spelt ?? label}`)))
    return undefined;
  asker.restOn(probability);
  // Code looks for a name or a number by itself. For anything else it needs words to put to the user.
  return { value, words: spelt || (/^\d+$/.test(String(value)) && !field.offers) ? undefined : heard.at(-1)!.text };
}

async function fromQuote(
  asker: Asker,
  field: FormField,
  schema: Fields,
  quote: string,
  heard: Line[],
): Promise<Reading | undefined> {
  const [{ name, grounded }, words] = [field, quote && wordsIn(heard, quote)];
  const isText = takesWords(field, schema);
  // Code would only drop a text that the user did not write.
  if (quote === "" || (grounded && isText && !words)) return undefined;
  const value = isText ? (words ?? quote) : await workOut(asker, name, schema, exchangeOf(heard));
  const statement = `The user gives ${JSON.stringify(value)} for this: ${labelOf(field)}.`;
  if (!words && !(await isSaid(asker, exchangeOf(heard), statement))) return undefined;
  return { value, words: isText ? undefined : words };
}

/** A quote as the user spelt it, if they wrote it. */
function wordsIn(heard: Line[], quote: string): string | undefined {
  const pattern = new RegExp(`${EDGE}${quote.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&")}${EDGE}`, "iu");
  return heard.flatMap(({ isUser, text }) => (isUser && pattern.exec(text)?.[0]) || []).at(-1);
}

/** Code works a grounded date out itself, and finds the offer that some words name. */
function takesWords({ grounded }: FormField, schema: Fields): boolean {
  if (grounded) return grounded !== "derived" && !shapesOf(schema).some((it) => it.items);
  return shapesOf(schema).some(
    (it) => it.type === "string" && !["const", "format", "pattern"].some((key) => key in it),
  );
}

function shapesOf(schema: Fields): Fields[] {
  return list(schema.anyOf ?? [schema]).map(fields);
}

async function workOut(asker: Asker, name: string, { $defs, ...schema }: Fields, source: string): Promise<unknown> {
  const task = `Write the value of "${name}" as JSON, by this schema: ${JSON.stringify({ ...schema, $comment: undefined })}`;
  const written = await asker.write(promptOf(task, source), { ...objectOf({ [name]: schema }), $defs });
  return fields(written)[name] ?? undefined;
}

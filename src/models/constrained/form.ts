// Reads the fields of `record` or `finish` from what the user said. For each, the model quotes the user or writes null,
// and a list of values is then scored. A model that must fill a form invents, so each quote is checked.
import { CITATIONS } from "../../interfaces/built-ins.js";
import type { FormField, ModelRequest } from "../../interfaces/model.js";
import { fields, list } from "../../util/foreign-json.js";
import { equal, type Fields } from "../../util/json.js";
import { objectOf, promptOf, type Asker } from "./asker.js";
import { exchangeOf, type Line, type PastCall } from "./conversation.js";
import { isSaid, pick, quotesFor, valueAmong, type Label } from "./questions.js";
import { labelOf } from "./route.js";

/** A value that the user has not spelt out is taken above the first of these, and replaces another above the second. */
const [SURE, SURER] = [0.65, 0.9];
/** A value is left out where it is this likely to be another field's. */
const MISPLACED = 0.7;
/** So many of a list's values are shown in the form. */
const EXAMPLES = 5;
/** Not within a word or a number. Scripts that have no spaces have no letter case either. */
const EDGE = String.raw`(?!(?<=[\p{LC}\p{N}])[\p{LC}\p{N}])`;

interface Reading {
  value: unknown;
  /** What code is to ground it on, where the value does not lead there by itself. */
  words?: string;
}

/** The arguments for the fields that `heard` gives anew. All fields of `form` belong to one tool. */
export async function readForm(asker: Asker, request: ModelRequest, form: FormField[], heard: Line[]): Promise<Fields> {
  const { data } = request.run;
  const isOpen = (it: FormField): boolean => !it.isCorrection && (it.tool === "finish" || !(it.name in data));
  const slots = form.map((field) => slotOf(request, field));
  const quotes = await quotesFor(asker, exchangeOf(heard), labelsOf(slots));
  await lookAgain(asker, heard, slots.filter(isOpen), form, quotes);

  const [args, cited]: [Fields, Fields] = [{}, {}];
  for (const field of slots) {
    const [quote = "", { listed }] = [quotes[field.name], field];
    // "A game" may give a category without any words to quote, but a number in a message is too often another field's.
    const isScored = field.offers ?? (isOpen(field) && listed.some(isWord));
    const isEcho = field.grounded && !wordsIn(heard, quote) && wordsIn(heard, quote, false);
    if (!isScored && (quote === "" || isEcho)) continue;
    const { value, words } =
      (listed.length === 0
        ? await fromQuote(asker, field, quote, heard)
        : await fromList(asker, field, quote, heard)) ?? {};
    if (value === undefined || (field.tool === "record" && equal(value, data[field.name]))) continue;
    const replaces = (data[field.name] ?? null) !== null && !field.offers;
    if (replaces && (await isMisplaced(asker, heard, value, field, form))) continue;
    args[field.name] = value;
    if (field.grounded && words !== undefined) cited[field.name] = words;
  }
  return withCitations(args, cited);
}

/** A model may overlook a value, or copy the agent's words for it. So it gets a second look, at the user's alone. */
async function lookAgain(
  asker: Asker,
  heard: Line[],
  open: Slot[],
  form: FormField[],
  quotes: Record<string, string>,
): Promise<void> {
  const missed = open.filter((it) => !it.offers && !wordsIn(heard, quotes[it.name]));
  const users = heard.filter(({ isUser }) => isUser);
  // That would be the first question again.
  if (users.length === heard.length && missed.length === Object.keys(quotes).length) return;
  const found = await quotesFor(asker, exchangeOf(users), labelsOf(missed));
  for (const field of missed) {
    const words = wordsIn(heard, found[field.name]);
    const isTaken = Object.entries(quotes).some(([name, it]) => name !== field.name && words && it.includes(words));
    if (words && !isTaken && (quotes[field.name] || !(await isMisplaced(asker, heard, words, field, form))))
      quotes[field.name] = words;
  }
}

/** A model puts true words in the wrong field, at a second look or where that field has a value already. */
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
  const { index, probability } = await pick(asker, prompt, form.map(labelOf));
  return form[index]!.name !== field.name && probability >= MISPLACED;
}

/**
 * Code could not read some dates of a call, so the model works them out, and they are put to the user. The call's
 * result then says what day it is. Without that, as after the user's no, the model could only make a date up.
 */
export async function readDatesAgain(asker: Asker, form: FormField[], call: PastCall): Promise<Fields> {
  if (!/\d{4}-\d\d-\d\d/.test(call.result)) return {};
  const [args, cited]: [Fields, Fields] = [{}, {}];
  for (const { name, grounded } of form.filter(({ name }) => call.ungrounded.includes(name))) {
    if (!grounded?.startsWith("date") || name in fields(call.args[CITATIONS])) continue;
    const schema = { type: "string", ...(grounded === "date" && { format: "date" }) };
    const value = await workOut(asker, name, schema, call.result);
    if (value !== undefined) [args[name], cited[name]] = [value, call.args[name]];
  }
  // A correction and `finish` are dropped whole.
  const rest = Object.keys(args).length > 0 ? call.args : {};
  return withCitations({ ...rest, ...args }, { ...fields(rest[CITATIONS]), ...cited });
}

function withCitations(args: Fields, cited: Fields): Fields {
  return Object.keys(cited).length > 0 ? { ...args, [CITATIONS]: cited } : args;
}

type Listed = { value: unknown; names?: readonly string[]; label?: string };

/** A field, with its schema and the values that it lists. */
type Slot = FormField & { schema: Fields; listed: Listed[] };

function slotOf({ tools }: ModelRequest, field: FormField): Slot {
  const { properties, $defs } = tools.find((it) => it.name === field.tool)!.parameters;
  const schema = { ...fields(fields(properties)[field.name]), $defs };
  const values = shapesOf(schema).flatMap((it) => (it.type === "boolean" ? [true, false] : list(it.enum)));
  const listed = field.offers ?? values.filter((value) => value !== null).map((value) => ({ value }));
  return { ...field, schema, listed };
}

/** Whether a field takes only certain words, as a date or an enum does. Any stray remark would fit one that does not. */
export function isStrict(request: ModelRequest, field: FormField): boolean {
  const slot = slotOf(request, field);
  return (field.grounded ?? "text") !== "text" || slot.listed.length > 0 || !takesWords(slot);
}

/** An offer is scored, and never quoted. */
function labelsOf(slots: Slot[]): Label[] {
  return slots.filter(({ offers }) => !offers).map((it) => [it.name, it.description + examplesOf(it.listed)]);
}

function isWord({ value }: Listed): boolean {
  return !/^\d+$/.test(String(value));
}

function examplesOf(listed: Listed[]): string {
  const words = listed.filter((it) => typeof it.value === "string" && isWord(it)).slice(0, EXAMPLES);
  return words.length > 0 ? ` (${words.map(({ value }) => value).join(", ")})` : "";
}

async function fromList(asker: Asker, field: Slot, quote: string, heard: Line[]): Promise<Reading | undefined> {
  const all = field.listed;
  const speltOf = ({ value, names = [] }: Listed): string[] =>
    typeof value === "boolean" ? [] : [String(value), ...names].flatMap((name) => wordsIn(heard, name) ?? []);
  const quoted = wordsIn(heard, quote);
  const named = all.filter((it) => speltOf(it).some((name) => field.offers ?? name === quoted));
  const listed = named.length > 0 ? named : all;
  const answers = listed.map((it) => ({ value: String(it.value), hint: speltOf(it).join("; ") || it.label }));
  const source = quoted && !all.some(isWord) ? `User: ${quoted}` : exchangeOf(heard);
  const { index, probability } =
    named.length === 1 ? { index: 0, probability: 1 } : await valueAmong(asker, source, labelOf(field), answers);
  if (!listed[index]) return undefined;
  const { value, label = String(value) } = listed[index];
  const [spelt] = speltOf(listed[index]);
  if (!spelt && probability < (field.isCorrection ? SURER : SURE)) return undefined;
  // To name an offer may be only to ask about it.
  if (field.offers && !(await isSaid(asker, exchangeOf(heard), `The user chooses this: ${spelt ?? label}`)))
    return undefined;
  asker.restOn(probability);
  // Code looks for a name or a number by itself. For anything else it needs words to put to the user.
  if (!field.offers && !isWord({ value })) return { value, words: quoted };
  return { value, words: spelt ? undefined : (quoted ?? heard.at(-1)!.text) };
}

async function fromQuote(asker: Asker, field: Slot, quote: string, heard: Line[]): Promise<Reading | undefined> {
  const [words, isText] = [wordsIn(heard, quote), takesWords(field)];
  // Code would only drop a text that the user did not write.
  if (field.grounded && isText && !words) return undefined;
  const value = isText ? (words ?? quote) : await derive(asker, field, words ?? quote, heard);
  const statement = `The user gives ${JSON.stringify(value)} for this: ${labelOf(field)}.`;
  if (!words && !(await isSaid(asker, exchangeOf(heard), statement))) return undefined;
  return { value, words: isText ? undefined : words };
}

function derive(asker: Asker, { name, schema, isCents }: Slot, words: string, heard: Line[]): Promise<unknown> {
  return isCents ? centsIn(asker, words) : workOut(asker, name, schema, exchangeOf(heard));
}

/** A quote as the user spelt it, or else the agent. A model may skip a word, as that of "12 whole days". */
function wordsIn(heard: Line[], quote: string | undefined, byUser = true): string | undefined {
  if (!quote) return undefined;
  const words = quote.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&").replace(/\s+/g, String.raw`\s+(?:\p{L}+\s+)??`);
  const pattern = new RegExp(`${EDGE}${words}${EDGE}`, "iu");
  return heard.flatMap(({ isUser, text }) => (isUser === byUser && pattern.exec(text)?.[0]) || []).at(-1);
}

/** Code works a grounded date out itself, and finds the offer that some words name. */
function takesWords({ grounded, schema }: Slot): boolean {
  if (grounded) return grounded !== "derived" && !shapesOf(schema).some((it) => it.items);
  return shapesOf(schema).some(
    (it) => it.type === "string" && !["const", "format", "pattern"].some((key) => key in it),
  );
}

function shapesOf(schema: Fields): Fields[] {
  return list(schema.anyOf ?? [schema]).map(fields);
}

/** A small model cannot multiply, and mixes in any other sum that it sees. So it only copies this one as a number. */
async function centsIn(asker: Asker, words: string): Promise<number | undefined> {
  const amount = await workOut(asker, "amount", { type: "number" }, words);
  return typeof amount === "number" ? Math.round(100 * amount) : undefined;
}

async function workOut(asker: Asker, name: string, { $defs, ...schema }: Fields, source: string): Promise<unknown> {
  const task = `Write the value of "${name}" as JSON, by this schema: ${JSON.stringify({ ...schema, $comment: undefined })}`;
  const written = await asker.write(promptOf(task, source), { ...objectOf({ [name]: schema }), $defs });
  return fields(written)[name] ?? undefined;
}

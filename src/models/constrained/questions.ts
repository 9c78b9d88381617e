// The questions that are put to the model. Their examples show the form of an answer. They stand before the user's
// words, so a prefix cache reads them once.
import type { ModelMessage } from "../../interfaces/model.js";
import { fields, text } from "../../util/foreign-json.js";
import type { Fields } from "../../util/json.js";
import { after, note, objectOf, type Asker, type Prompt } from "./asker.js";

/** Every tokenizer has one token for each of the digits 1 to 9. */
const MAX_OPTIONS = 9;
const REPAIR = "Agent: Which day suits you for the repair?\nUser:";
const PARCEL = "Agent: Shall I send the parcel to Leeds?\nUser:";

type Example = [asked: string, answer: string];
export type Label = [name: string, description: string];
type Best = { index: number; probability: number };

function withExamples(system: string, examples: Example[], asked: string): Prompt {
  const turns = examples.flatMap(([asked, content]): ModelMessage[] => [note(asked), { role: "assistant", content }]);
  return { system, messages: [...turns, note(asked)] };
}

const claim = (heard: string, statement: string): string => `${heard}\n\nStatement: ${statement}`;
const CLAIMS: Example[] = [
  [claim(`${REPAIR} Don't bother, I'll live with it.`, "The user no longer wants a repair."), "true"],
  [claim(`${REPAIR} Just get it fixed!`, "The user no longer wants a repair."), "false"],
  [claim(`${PARCEL} I guess so.`, "The user wants to send a parcel."), "true"],
  [claim("Agent: I have sent the parcel.\nUser: Thanks. Is it insured?", "The user wants to send a parcel."), "false"],
  [claim(`${PARCEL} When does it arrive?`, "The user wants another kind of delivery."), "false"],
  [claim("User: invoice pls", "The user asks for a document."), "true"],
];

/** The probability that a message bears a statement out. Statements are judged apart, as in a list the vaguest wins. */
export async function probabilityOf(asker: Asker, heard: string, statement: string): Promise<number> {
  const task = "Does the user's last message say or imply the statement? Answer true or false.";
  const [yes] = await asker.score(withExamples(task, CLAIMS, claim(heard, statement)), ["true", "false"]);
  return yes!;
}

export async function isSaid(asker: Asker, heard: string, statement: string): Promise<boolean> {
  return (await probabilityOf(asker, heard, statement)) >= 0.5;
}

const field = (heard: string, label: string, answers: string): string =>
  `${heard}\n\nField: ${label}\nAnswers: ${answers}, unknown`;
const INSURED = "Agent: Shall I insure the parcel?\nUser: Fine. There are two of them.";
const VALUES: Example[] = [
  [field(INSURED, "Whether it is insured", "true, false"), "true"],
  [field("User: Is it dearer by air?", "How it travels", "air, road"), "unknown"],
  [field(INSURED, "The number of parcels", "1, 2, 3"), "2"],
  [field("User: I need to send something to Leeds.", "The number of parcels", "1, 2, 3"), "unknown"],
];

/** Which of the values the user gives. The index is past the last if they give none. */
export async function valueAmong(
  asker: Asker,
  heard: string,
  label: string,
  listed: { value: string; hint?: string }[],
): Promise<Best> {
  const task = "What does the user choose for the field? Give one of the answers, or unknown if the user does not say.";
  const answers = listed.map(({ value, hint = value }) =>
    hint.toLowerCase() === value.toLowerCase() ? value : `${value} (${hint})`,
  );
  const prompt = withExamples(task, VALUES, field(heard, label, answers.join(", ")));
  return bestOf(await asker.score(prompt, [...listed.map(({ value }) => value), "unknown"]));
}

const FORM = {
  town: "Where the parcel goes",
  day: "The day of delivery",
  hour: "The hour of delivery",
  count: "The number of parcels",
  sender: "Who sends it",
};
const formOf = (labels: Label[], heard: string): string =>
  `Form:\n${labels.map(([name, label]) => `- ${name}: ${label}\n`).join("")}\n${heard}`;
/** A full answer, a question, a change and a bare wish. With the first alone, a model misses values and invents others. */
const FILLED: [heard: string, given: Fields][] = [
  [
    "Agent: Would Monday suit you? How many are there?\nUser: Just two. They go to Leeds, for ten past six in the evening.",
    { town: "Leeds", hour: "ten past six in the evening", count: "two" },
  ],
  ["Agent: It goes to York on Friday, at 9 am.\nUser: Sounds good. What does that cost?", {}],
  [
    "Agent: One parcel to Bath on May 3rd. Is that right?\nUser: Sorry, could you make it the Tuesday after next?",
    { day: "the Tuesday after next" },
  ],
  ["User: I'd like to send something.", {}],
];
const FORM_EXAMPLES = FILLED.map(([heard, given], index): Example => {
  const values = Object.keys(FORM).map((name) => `"${name}": ${JSON.stringify(given[name] ?? null)}`);
  return [index === 0 ? formOf(Object.entries(FORM), heard) : heard, `{${values.join(", ")}}`];
});

/** For each field, the words in which the user gives it. */
export async function quotesFor(asker: Asker, heard: string, labels: Label[]): Promise<Record<string, string>> {
  if (labels.length === 0) return {};
  const task = "Fill in the form. For each field, copy the few words in which the user gives it, or else write null.";
  const quote = { anyOf: [{ type: "null" }, { type: "string", maxLength: 300 }] };
  const schema = objectOf(Object.fromEntries(labels.map(([name]) => [name, quote])));
  const written = fields(await asker.write(withExamples(task, FORM_EXAMPLES, formOf(labels, heard)), schema));
  return Object.fromEntries(labels.map(([name]) => [name, text(written[name]).trim()]));
}

/** The likeliest of some numbered options. Too many for one question are scored a few at a time, and then their winners. */
export async function pick(asker: Asker, prompt: Prompt, options: string[]): Promise<Best> {
  if (options.length === 1) return { index: 0, probability: 1 };
  if (options.length > MAX_OPTIONS) {
    const winners: number[] = [];
    for (let start = 0; start < options.length; start += MAX_OPTIONS)
      winners.push(start + (await pick(asker, prompt, options.slice(start, start + MAX_OPTIONS))).index);
    const finalists = winners.map((index) => options[index]!);
    const { index, probability } = await pick(asker, prompt, finalists);
    return { index: winners[index]!, probability };
  }
  return bestOf(await scoreOptions(asker, prompt, options));
}

/** The options follow the prompt's last message, which measures better than before it. */
export function scoreOptions(asker: Asker, prompt: Prompt, options: string[]): Promise<number[]> {
  const labels = options.map((_, index) => String(index + 1));
  const lines = options.map((option, index) => `${labels[index]}. ${option.replace(/\s+/g, " ")}\n`);
  const question = `Options:\n${lines.join("")}\nWhich option is it? Answer with its number.`;
  return asker.score(after(prompt, question), labels);
}

/** An answer that is none of the options counts as the last, which is the one that does nothing. */
function bestOf(scores: number[]): Best {
  const probability = Math.max(...scores);
  return { index: scores.lastIndexOf(probability), probability };
}

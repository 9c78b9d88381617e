// Judges the user's answer to a question, or the messages that came before a write.
import type { Judged } from "../../interfaces/model.js";
import { promptOf, type Asker } from "./asker.js";
import { QUESTION } from "./conversation.js";
import { pick, scoreOptions } from "./questions.js";

/** Above the first of these a yes is taken, and between the two the user is asked again. */
const [SURE, UNSURE] = [0.6, 0.4];
/** A write goes past a message only where an objection is less likely than this. A weak model gives any option a quarter. */
const HARMLESS = 0.2;
const TASK = "Classify the user's last message.";
/** Each harmless thing that people add to a yes has an option of its own, or it would count against the yes. */
const ANSWERS = [
  "The user says yes.",
  "The user says yes, and asks for information.",
  "The user wants something changed, or sets a condition.",
  "The user says no, or not now.",
  "The user only asks a question.",
];

/** For words that ask nothing. */
const STATEMENTS = [
  "The user says yes.",
  "The user says yes, but only on a condition.",
  "The user wants something changed.",
  "The user says no, or not now.",
  "The user says something else.",
];
const REMARKS = [
  "The user thanks, agrees or makes small talk.",
  "The user asks for information.",
  "The user wants something changed.",
  "The user says no, or to stop or to wait.",
];

export async function judgeAnswer(asker: Asker, { question, answer, others = [] }: Judged): Promise<string> {
  const asked = `Agent: ${[...others, question].join("\n")}\nUser: `;
  const [plain = 0, asking = 0, , no = 0] = await scoreOptions(asker, promptOf(TASK, asked + answer), ANSWERS);
  let yes = plain + asking;
  // The second option also draws bare questions and conditions. So where a yes needs it, the words outside the questions decide.
  if (yes >= UNSURE && plain < SURE) {
    const rest = answer.replace(QUESTION, "").trim();
    [yes = 0] = /\p{L}/u.test(rest) ? await scoreOptions(asker, promptOf(TASK, asked + rest), STATEMENTS) : [];
  }
  asker.restOn(yes >= UNSURE ? yes : 1 - yes);
  if (yes < SURE) return yes >= UNSURE ? "unsure" : no > 0.5 ? "no" : "unclear";
  if (others.length === 0) return "yes";
  // With several questions open, a yes may be for another of them.
  const { index, probability } = await pick(asker, promptOf(TASK, asked + answer), [
    "The user agrees to all of the questions.",
    ...[question, ...others].map((it) => `The user agrees only to this: ${it}`),
  ]);
  asker.restOn(probability);
  return index <= 1 ? "yes" : "unclear";
}

export async function judgeMessages(asker: Asker, { question, answer }: Judged): Promise<string> {
  const heard = `Agent: I am about to do this: ${question}\nUser: ${answer}`;
  const [, , changes = 0, stops = 0] = await scoreOptions(asker, promptOf(TASK, heard), REMARKS);
  const objects = changes + stops;
  asker.restOn(Math.max(objects, 1 - objects));
  return objects < HARMLESS ? "none" : objects >= SURE ? "objects" : "unclear";
}

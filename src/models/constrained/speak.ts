// Writes the agent's next message. Left to chat freely, a small model repeats its prompt or announces a booking that
// nobody made. So where the state waits for something, the model is given one narrow thing to write.
import { DROPPED, SIDE_CHAT } from "../../interfaces/built-ins.js";
import type { ModelRequest, ToolSpec } from "../../interfaces/model.js";
import { list } from "../../util/foreign-json.js";
import { withExamples, type Asker, type Prompt } from "./asker.js";
import { isBuiltIn, plainPrompt, type Conversation } from "./conversation.js";
import { fieldsOf } from "./fields.js";
import type { Kind } from "./intent.js";

const ANSWER = "Answer in one sentence, from the data alone. If the data does not say, say that you do not know.";
const LIST_TASK = "Describe each option for the user, in one short line each.";
const LIST_EXAMPLES = [
  [
    '[{"id":"T1","from":"2031-02-03T19:00:00Z","seats":2},{"id":"T2","from":"2031-02-03T20:30:00Z","seats":6}]',
    { options: ["T1, from 19:00, seats 2", "T2, from 20:30, seats 6"] },
  ],
] as const;
const MAX_OPTIONS = 10;
const SENTENCE = { type: "string", minLength: 3, maxLength: 300 };
const QUESTION_TASK = "Write a short question that asks the user for what is needed.";
const QUESTION_EXAMPLES = [
  ["Needed: The address of delivery. The time of delivery.", { question: "Where should we deliver it, and when?" }],
  ["Needed: The id of the table that the guest named.", { question: "Which table would you like?" }],
  ["Needed: Why the patient wants a doctor.", { question: "Why do you want to see a doctor?" }],
] as const;

/** `form` is the tool that the user's answer will go to, if there is one. */
export async function speak(
  asker: Asker,
  request: ModelRequest,
  conversation: Conversation,
  form: ToolSpec | undefined,
  kind: () => Promise<Kind>,
): Promise<string> {
  const { said, calls, data } = conversation;
  const needed = (form ? fieldsOf(form) : [])
    .filter(({ name }) => form?.name === "finish" || request.run.data[name] === undefined)
    .map(({ name, description }) => description || name);
  const asking = needed.length > 0 ? `Ask the user for this: ${needed.join(" ")}` : "";
  const [prompt = "", sideChat] = request.system.split(SIDE_CHAT);
  const isFree = (!form && sideChat === undefined) || calls.some(({ name }) => !isBuiltIn(name));
  if (isFree) return asker.say(plainPrompt(request, conversation, asking));

  const told = (task: string, known = ""): Prompt => ({
    system: [prompt, known && `Data: ${known}`].filter(Boolean).join("\n\n"),
    messages: [{ role: "user", content: task, note: true }],
  });
  const refused = calls.findLast(({ name, failed }) => failed && (name === form?.name || name === "record"));
  if (refused) {
    const problem = refused.result.replace(/^Error: /, "");
    return asker.say(told(`Write a short reply that tells the user of this problem: ${problem}`), { reply: SENTENCE });
  }

  const isUnclear = calls.some(({ result }) => result.startsWith(DROPPED));
  if (!form && !isUnclear)
    return asker.say(told(`The user says: ${JSON.stringify(said)}\n\n${ANSWER}`, data), { answer: SENTENCE });

  const isNewState = said === "" || calls.some(({ name }) => name !== form?.name);
  const lists = Object.values(request.run.data).map(list);
  const options = lists.toSorted((a, b) => b.length - a.length)[0]?.slice(0, MAX_OPTIONS) ?? [];
  if (form?.name === "finish" && isNewState && options.length > 0) {
    // With no number to stop at, a small model goes through the list again and again.
    await asker.say(withExamples(LIST_TASK, LIST_EXAMPLES, JSON.stringify(options).slice(0, data.length)), {
      options: { type: "array", items: SENTENCE, minItems: options.length, maxItems: options.length },
    });
  } else if (calls.length === 0 && said.includes("?") && (await kind()) === "question") {
    await asker.say(told(`The user asks: ${JSON.stringify(said)}\n\n${ANSWER}`, data), { answer: SENTENCE });
  }
  // The machine's instructions come first in the system prompt. They set the tone and the language.
  const system = `${request.system.split("\n\n")[0]}\n\n${QUESTION_TASK}`;
  const wanted = `Needed: ${needed.join(" ") || "What the user wants to change."}`;
  return asker.say(withExamples(system, QUESTION_EXAMPLES, wanted), { question: SENTENCE });
}

// Writes the agent's next message.
import type { ModelRequest } from "../../interfaces/model.js";
import { after, promptOf, type Asker } from "./asker.js";
import { marked, plainPrompt, QUESTION, turnOf } from "./conversation.js";
import { labelOf, type Way } from "./route.js";

/** Told to use "the user's language", a small model takes that of a city which the user has named. */
const RULES = "Reply briefly, in the language in which the user's last message is written.";
/** Said of a message that asks nothing, this makes it invent an answer. */
const ANSWER = "Answer the user's question from the data. If the data does not tell, say that you do not know.";
const CHECK =
  "Reply with one short yes-or-no question that asks them whether that is right. Use the language in which they write.";

/** `doubt` is a way that the user may have meant. */
export async function speak(asker: Asker, request: ModelRequest, doubt?: Way): Promise<string> {
  const { allowed, run } = request;
  const prompt = plainPrompt(request);
  if (!allowed?.isChat)
    return asker.say(prompt.messages.at(-1)?.role === "user" ? prompt : after(prompt, marked("Go on.")));
  const said = turnOf(request).latest.at(-1)?.text ?? "";
  if (doubt) {
    // Given the whole conversation, it would answer the message and ask nothing.
    const check = await asker.say(promptOf(`You think, but are not sure: ${doubt.description}\n${CHECK}`, said));
    // It may only repeat the user's own question, which is then better answered.
    if (check.trim() !== said.trim()) return check;
  }
  const questions = allowed.fields
    .filter(({ name, tool, isCorrection }) => !isCorrection && (tool === "finish" || !(name in run.data)))
    .map(({ offers, ...field }) =>
      offers
        ? `List these options, and ask which one: ${offers.map(({ value, label }) => label ?? value).join("; ")}.`
        : `Ask the user for this: ${labelOf(field)}.`,
    );
  const asks = said.match(QUESTION);
  return asker.say(after(prompt, marked([RULES, ...(asks ? [ANSWER] : []), ...questions].join(" "))));
}

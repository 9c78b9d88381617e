// A model that plays the user of a case with a `goal`.
import type { TraceEvent } from "../../machine/definition/types/status.js";
import type { Message } from "../../machine/format/transcript.js";
import { talk, type Answered, type Asker } from "./ask.js";

const DONE = "[DONE]";

/** One turn of what the user could read or has written. */
export interface Spoken {
  role: "user" | "agent" | "staff";
  text: string;
}

export function transcriptOf(trace: readonly TraceEvent[]): Spoken[] {
  return trace.flatMap((event): Spoken[] => {
    if (event.type === "message") return [{ role: "user", text: event.text }];
    return event.type === "reply" ? [{ role: event.by === undefined ? "agent" : "staff", text: event.text }] : [];
  });
}

/** It asks `models.user`. `text` is undefined once the user has nothing more to say. */
export async function nextMessage(
  { id, goal }: { id: string; goal: string },
  transcript: Spoken[],
  asker: Asker,
): Promise<Answered & { text?: string }> {
  // The goal comes last, so that a provider's cache holds the rest for all cases.
  const prompt = [
    "You are a customer writing to a company's assistant. Write only your next message, in one short sentence. " +
      "Answer what you are asked, and make nothing up. " +
      `Once you have what you want, or it is clear that you cannot have it, write only ${DONE}.`,
    `Your goal, and all that you know: ${goal}`,
  ].join("\n\n");
  // The model is the customer, so the roles are the other way round. Where the agent said nothing, it gets a line that
  // an agent might say: after a stage direction such as "(The chat has opened.)", a small model speaks as the agent.
  const messages: Message[] = [];
  if (transcript[0]?.role !== "agent") messages.push({ role: "user", text: "Hello, how can I help you?" });
  for (const { role, text } of transcript) messages.push({ role: role === "user" ? "assistant" : "user", text });
  if (messages.at(-1)!.role === "assistant") messages.push({ role: "user", text: "Please go on." });

  const answered = await talk(
    { model: "user", caller: { id, agent: "$user", state: "$user" }, prompt, messages },
    asker,
  );
  // Last words beside the mark may be the yes that the run waits for.
  return { ...answered, text: answered.answer.text.replaceAll(DONE, "").trim() || undefined };
}

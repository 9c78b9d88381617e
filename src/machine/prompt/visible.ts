// The part of a thread that the next request may hold.
import { threadOf, type Message, type Thread, type Transcript } from "../format/transcript.js";
import { linesOfUser } from "./compaction.js";
import { wordingOf } from "./sentences.js";

/** Stands in the place of a message that is left out, since notes and compactions count the messages. */
const GAP: Message = { role: "note", text: "" };

export function visibleThread(transcript: Transcript): Thread {
  const thread = threadOf(transcript);
  if (!transcript.brief?.withoutInternal) return thread;
  const { summary, isSummaryInternal, messages } = thread;
  return {
    summary: isSummaryInternal ? linesOfUser(summary, wordingOf(transcript.brief.sentences)).join("\n") : summary,
    messages: messages.map((message) => (message.internal ? standInFor(message) : message)),
  };
}

export function standInFor({ forChat }: Message): Message {
  return forChat === undefined ? GAP : { role: "note", text: forChat };
}

export function isGap(message: Message): boolean {
  return message.role === "note" && message.text === "";
}

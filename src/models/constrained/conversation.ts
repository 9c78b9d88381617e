// Takes a request apart: what the user said, and what has been done about it.
import { BUILT_INS } from "../../interfaces/built-ins.js";
import type { ModelMessage, ModelRequest } from "../../interfaces/model.js";
import { fields, parseJson } from "../../util/foreign-json.js";
import type { Fields } from "../../util/json.js";
import { clip } from "../../util/text.js";
import { after, type Prompt } from "./asker.js";

/** A clause that ends in a question mark. */
export const QUESTION = /(?<=^|\p{Terminal_Punctuation})\P{Terminal_Punctuation}+[?？؟]/gu;

/** The tools that take fields. */
export const FORMS = ["record", "finish"];

export interface PastCall {
  name: string;
  args: Fields;
  result: string;
  isError?: true;
  /** The fields that the run did not take, since the user's words do not bear them out. */
  ungrounded: string[];
}

/** Something that the user or the agent has said. */
export interface Line {
  isUser: boolean;
  text: string;
}

export interface Turn {
  /** The agent's last words, and all that the user has said since. It is empty if they have said nothing. */
  latest: Line[];
  /** The same, with all before it from which no field has been taken. */
  unread: Line[];
  /** The calls made since the user last spoke, or since the agent did. */
  calls: PastCall[];
}

export function turnOf({ messages }: ModelRequest): Turn {
  const [spoke, heard] = [messages.findLastIndex(isSaidToUser), messages.findLastIndex(isUsers)];
  const since = messages.slice(Math.max(spoke, heard) + 1);
  const calls = callsIn(since).map(({ id, name, args }): PastCall => {
    const result = since.filter((it) => it.role === "tool").find((it) => it.call === id);
    const { content = "", isError, ungrounded = [] } = result ?? {};
    return { name, args: fields(parseJson(args)), result: content, isError, ungrounded };
  });
  if (heard < 0 || heard < spoke) return { latest: [], unread: [], calls };
  const filled = messages.findLastIndex((it, index) => index < spoke && it.role === "tool" && FORMS.includes(it.name));
  return { latest: linesOf(messages.slice(Math.max(spoke, 0))), unread: linesOf(messages.slice(filled + 1)), calls };
}

export function exchangeOf(lines: Line[]): string {
  return lines.map(({ isUser, text }) => `${isUser ? "User" : "Agent"}: ${text}`).join("\n");
}

function linesOf(messages: ModelMessage[]): Line[] {
  return messages.flatMap((it) => (isUsers(it) || isSaidToUser(it) ? { isUser: isUsers(it), text: it.content } : []));
}

/**
 * The whole request, for a model that knows only users and assistants. The data stands in the system prompt, and all
 * else that the user did not write is marked as a note.
 */
export function plainPrompt({ system, messages, run }: ModelRequest): Prompt {
  const about = (message: ModelMessage): unknown => message.role === "user" && message.about;
  // The notes of the data have been cut to fit the model, so the data gets no more room than they had.
  const room = messages.reduce((sum, it) => sum + (about(it) === "data" ? it.content.length : 0), 0);
  const data = room > 0 ? `\n\nData from the system, not from the user: ${clip(JSON.stringify(run.data), room)}` : "";
  const args = new Map(callsIn(messages).map((call) => [call.id, call.args]));
  let prompt: Prompt = { system: system + data, messages: [] };
  for (const it of messages) {
    if (it.role === "assistant") {
      // A model that takes code's terse question for its own words goes on writing in that way.
      if (it.asksValues) prompt = after(prompt, marked(`The user was asked: ${it.content}`));
      else if (!it.calls?.length) prompt.messages.push({ role: "assistant", content: it.content });
    } else if (it.role === "user") {
      if (it.about !== "data" && it.about !== "step") prompt = after(prompt, it.note ? marked(it.content) : it.content);
      // The data shows what a built-in call has done.
    } else if (!BUILT_INS.includes(it.name) || it.isError || it.ungrounded)
      prompt = after(prompt, marked(`You called ${it.name} with ${args.get(it.call)}. It gave: ${it.content}`));
  }
  return prompt;
}

export function marked(text: string): string {
  return `[System note: ${text}]`;
}

function callsIn(messages: ModelMessage[]): { id: string; name: string; args: string }[] {
  return messages.flatMap((it) => (it.role === "assistant" ? (it.calls ?? []) : []));
}

function isUsers(message: ModelMessage): boolean {
  return message.role === "user" && !message.note;
}

function isSaidToUser(message: ModelMessage): boolean {
  if (message.role === "assistant") return !message.calls?.length;
  return message.role === "user" && message.about === "staff";
}

// Puts together the messages that a page shows: the run's, those that are on their way to it, and the answer under way.
import type { UIMessage, UITools } from "ai";
import type { Shown } from "../http/options.js";
import type { Contract, ToolInput, ToolName, ToolOutput } from "../machine/definition/types/contract.js";
import type { Delivery } from "./outbox.js";
import type { ChatError } from "./requests.js";

/** The fields are those that the handler's `show` lists. `confirm` is the question of an `approval` state. */
type ToolParts<C extends Contract> = { confirm: { input: unknown; output: unknown } } & {
  [T in ToolName<C>]: { input: Shown<ToolInput<C, T>>; output: Shown<ToolOutput<C, T>> };
};

/** A message of the AI SDK's. A `data-draft` part is a reply while it is being written. */
export type ChatMessage<C extends Contract = Contract> = Sending &
  UIMessage<unknown, { draft: { text: string } }, Contract extends C ? UITools : ToolParts<C>>;

export interface Sending {
  /** Each of the user's messages has this, and so has a confirmation that they have answered. */
  delivery?: Delivery;
  /** Why it has `failed`. */
  error?: ChatError;
  /** An attempt got no answer, so the run may still act on it. Do not tell the user that it was not sent. */
  mayArrive?: true;
}

/** Adds the latest turns to those that the page has. Undefined if there may be a gap between them. */
export function withLatest(known: ChatMessage[], latest: ChatMessage[]): ChatMessage[] | undefined {
  const joint = known.findIndex(({ id }) => id === latest[0]?.id);
  return joint < 0 ? undefined : [...known.slice(0, joint), ...latest];
}

/** `streamed` is the current turn's answer, which a stream writes again from its start. */
export function shownMessages(history: ChatMessage[], outgoing: ChatMessage[], streamed?: UIMessage): ChatMessage[] {
  const recorded = history.map((it): ChatMessage => (it.role === "user" ? { ...it, delivery: "sent" } : it));
  const live = streamed && { ...streamed, parts: streamed.parts.filter(isShown) };
  const place = recorded.findIndex(({ id }) => id === live?.id);
  // Until the stream has caught up, the history has more of the answer.
  if (live && place >= 0 && live.parts.length >= recorded[place]!.parts.length) recorded[place] = live;
  const [sent, unsent] = [true, false].map((is) => outgoing.filter(({ delivery }) => (delivery === "sent") === is));
  const answer = live && place < 0 && live.parts.length > 0 ? [live] : [];
  return withEachCallOnce([...recorded, ...sent!, ...answer, ...unsent!]);
}

function isShown(part: UIMessage["parts"][number]): part is ChatMessage["parts"][number] {
  if (part.type === "data-draft") return (part.data as { text: string }).text !== "";
  return part.type !== "step-start" && !part.type.startsWith("data-");
}

/** An open question is repeated in each turn. It is kept only where it was last put, since that is what was answered. */
function withEachCallOnce(messages: ChatMessage[]): ChatMessage[] {
  const calls = messages.flatMap(({ parts }) => parts.filter((part) => "toolCallId" in part));
  const latest = new Map(calls.map((part) => [part.toolCallId, part]));
  return messages.flatMap((message) => {
    const parts = message.parts.filter((part) => !("toolCallId" in part) || latest.get(part.toolCallId) === part);
    return parts.length === message.parts.length ? message : parts.length > 0 ? { ...message, parts } : [];
  });
}

// Makes a thread smaller. No model is asked, so compaction costs nothing, cannot fail and invents nothing.
import { bytes } from "../../util/json.js";
import { clip } from "../../util/text.js";
import { cut, resultText, type Message, type Thread } from "../format/transcript.js";

const MAX_SUMMARY = 12_000;
const MIN_TEXT = 100;

/** Messages never change, and a thread is measured at every model call. */
const sizes = new WeakMap<Message, number>();

function sizeOfMessage(message: Message): number {
  let size = sizes.get(message);
  if (size === undefined) sizes.set(message, (size = bytes(message)));
  return size;
}

export function sizeOf({ summary, messages }: Thread): number {
  return messages.reduce((sum, message) => sum + sizeOfMessage(message), summary?.length ?? 0);
}

/**
 * Finds the fewest messages to drop from the front so that the rest, with a summary, fits in `size` bytes.
 * A call and its results stay or go together, and the last turn always stays.
 */
export function compact(thread: Thread, size: number): { drop: number; summary: string } | undefined {
  const { messages } = thread;
  const summarySize = Math.min(MAX_SUMMARY, Math.floor(size / 4));
  let drop = messages.length;
  let kept = summarySize;
  for (let index = messages.length - 1; index >= 0; index--) {
    kept += sizeOfMessage(messages[index]!);
    if (kept > size && drop < messages.length) break;
    if (messages[index]!.role !== "tool") drop = index;
  }
  if (drop === 0 || drop === messages.length) return undefined;
  return { drop, summary: summarise(thread.summary, messages.slice(0, drop), summarySize) };
}

/** One line for each message. When space runs out, older lines are dropped before newer, and the user's lines last of all. */
function summarise(earlier: string | undefined, messages: Message[], size: number): string {
  const lines = [...(earlier ? earlier.split("\n") : []), ...messages.flatMap(linesOf)];
  const isUser = (line: string): boolean => line.startsWith("user:");
  const kept = new Set<number>();
  let left = size;
  const keep = (index: number, reserve: number): void => {
    if (index < 0 || kept.has(index) || left - lines[index]!.length - 1 < reserve) return;
    left -= lines[index]!.length + 1;
    kept.add(index);
  };
  const newestFirst = lines.map((_line, index) => index).reverse();
  // The user's first message usually states the task.
  keep(lines.findIndex(isUser), 0);
  for (const index of newestFirst) if (isUser(lines[index]!)) keep(index, size / 4);
  for (const index of newestFirst) keep(index, 0);
  return lines.filter((_line, index) => kept.has(index)).join("\n");
}

function linesOf(message: Message): string[] {
  const line = (label: string, text: string, length: number): string =>
    `${label}: ${JSON.stringify(clip(text, length))}`;
  switch (message.role) {
    case "note":
      return [];
    case "staff":
      return [line("staff said", message.text, 300)];
    case "user":
      return [line("user", message.text, 600)];
    case "tool":
      return [line(`${message.name} gave`, message.error ?? resultText(message.result), 120)];
    case "assistant":
      return [
        ...(message.text ? [line("you said", message.text, 300)] : []),
        ...(message.calls ?? []).map(({ name, args }) => line(`you called ${name}`, resultText(args), 120)),
      ];
  }
}

/** Cuts each tool result to `length` characters. */
export function capResults(messages: Message[], length: number): Message[] {
  return messages.map((message) =>
    message.role === "tool" && sizeOfMessage(message) > length ? capText(message, length) : message,
  );
}

export function capText(message: Message, length: number): Message {
  if (message.role !== "tool") return { ...message, text: cut(message.text, length) };
  const text = message.result === undefined ? "" : resultText(message.result);
  return text.length > length ? { ...message, result: cut(text, length) } : message;
}

/** The last resort, when a single turn is too large: cuts its longest texts until it fits. */
export function squeeze(thread: Thread, size: number): Thread {
  let squeezed = thread;
  for (let length = size; length >= MIN_TEXT && sizeOf(squeezed) > size; length = Math.floor(length * 0.7)) {
    squeezed = { ...thread, messages: thread.messages.map((message) => capText(message, length)) };
  }
  return squeezed;
}

export function afterCompaction(thread: Thread, compacted: { drop: number; summary: string } | undefined): Thread {
  return compacted ? { summary: compacted.summary, messages: thread.messages.slice(compacted.drop) } : thread;
}

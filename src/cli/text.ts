// Users, models and tools write what the terminal shows. None of it may act as a control code or reorder a line.
import { clip as clipTo, shellQuote } from "../util/text.js";

/** Control codes, line separators, and the marks, embeddings, overrides and isolates of bidirectional text. */
const UNSAFE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;

function escape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** Text for one line. What is unsafe is shown as its escape. */
export function line(text: string): string {
  return text.replace(/\r?\n|\t/g, " ").replace(UNSAFE, escape);
}

/** Text that keeps its lines. All but the first are indented, so that none can pass for a line of the command's own. */
export function block(text: string, indent = "    "): string {
  return text.split(/\r?\n/).map(line).join(`\n${indent}`);
}

/** JSON that parses back to the same value. `JSON.stringify` alone lets C1 codes and bidi overrides through. */
export function json(value: unknown, indent?: number): string {
  return (JSON.stringify(value, null, indent) ?? "null").replace(UNSAFE, (found) =>
    found === "\n" ? found : escape(found),
  );
}

export function clip(text: string, length = 200): string {
  return clipTo(text, length);
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}

/** An ISO time without its fraction of a second. */
export function toSecond(time: string): string {
  return time.replace(/\.\d+Z$/, "Z");
}

/** One argument of a command that the reader may paste into a shell. */
export function shellWord(text: string): string {
  return shellQuote(line(text));
}

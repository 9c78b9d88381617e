// One-line labels for Temporal UI.
import type { Decision, Event } from "./events.js";
import { clip } from "./text.js";

/** Temporal UI renders labels as Markdown, and names are users' text. */
export function plain(text: string, length = 150): string {
  return clip(text, length)
    .replace(/\s+/g, " ")
    .replace(/[\\`*_[\]<>#|~&!]/g, "\\$&");
}

/** A journal entry reads as the transitions that it made, or else as what it answered. */
export function summaryOf(event: Event, { trace = [] }: Decision): string {
  const entered = trace.filter((item) => item.type === "entered");
  const first = entered[0];
  if (first) return plain([first.from ?? first.via, ...entered.map(({ state }) => state)].join(" → "));
  return event.type === "input" ? plain(event.name) : event.type;
}

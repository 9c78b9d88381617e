import type { Via } from "../snapshot.js";
import type { Refusal } from "../types/status.js";
import type { Turn } from "./turn.js";

interface Sender {
  via: Via;
  ticket?: string;
}

/** Tells the sender of an input the verdict. A signal's sender cannot be told, so the trace is. */
export function answer(turn: Turn, { via, ticket }: Sender, refusal?: Refusal): void {
  if (via === "signal") {
    if (refusal) turn.note({ type: "ignored", reason: `A signal was refused (${refusal.code}): ${refusal.message}` });
  } else if (ticket !== undefined) {
    turn.receipts[via].push({ ticket, ...(refusal && { refusal }) });
  }
}

// Reports whether an input was accepted.
import type { Refusal } from "../definition/types/status.js";
import type { Via } from "../format/snapshot.js";
import type { RunDraft } from "./draft.js";

interface Sender {
  via: Via;
  ticket?: string;
}

/** Tells the sender whether its input was accepted. A signal has no reply, so its refusal goes in the trace. */
export function acknowledge(draft: RunDraft, { via, ticket }: Sender, refusal?: Refusal): void {
  if (via === "signal") {
    if (refusal) draft.trace({ type: "ignored", reason: `A signal was refused (${refusal.code}): ${refusal.message}` });
  } else if (ticket !== undefined) {
    draft.receipts[via].push({ ticket, ...(refusal && { refusal }) });
  }
}

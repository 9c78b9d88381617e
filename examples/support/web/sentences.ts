// All that people read when something has gone wrong or must wait. Each sentence is chosen by a code.
import type { Blocked, Status } from "stateline/client";

const PROBLEMS: Record<string, string> = {
  offline: "We cannot reach the shop. Check your connection.",
  unavailable: "The shop is not answering. Try again in a moment.",
  unauthorized: "You have been signed out.",
  "not-found": "There is no such claim.",
  invalid: "We cannot accept that as it is. Check it, and try again.",
  "too-large": "That is too large. Please send something smaller.",
  "rate-limited": "That was a lot at once. Wait a moment, and try again.",
  full: "We have yet to read your earlier messages. Try again later.",
  ended: "This claim is already closed.",
  unheard: "This claim takes no more messages.",
  decided: "This has been decided already, or the claim has changed. Look at it again.",
  repeated: "You have decided this already.",
  unknown: "The claim has moved on meanwhile. Look at it again.",
  expired: "The time to decide this has run out.",
  unentitled: "You are not allowed to decide this.",
  denied: "That cannot be done while the claim is on hold.",
};

/** `own` replaces sentences where a code means something more particular. */
export function sentenceFor({ code }: { code: string }, own: Record<string, string> = {}): string {
  return own[code] ?? PROBLEMS[code] ?? "Something went wrong on our side. Please try again.";
}

export const WHY_HELD: Record<Exclude<NonNullable<Status["held"]>["reason"], "approval">, string> = {
  paused: "The claim has been paused.",
  message: "The customer has written since, and that must be read first.",
  objection: "The customer may have withdrawn the claim.",
  changed: "The claim has changed since it was approved.",
  uncovered: "The earlier approval does not cover this refund.",
  repeat: "This refund may have been paid before.",
};

export function whyBlocked(blocked: Blocked): string {
  if (blocked.kind === "call")
    return blocked.notRun
      ? "The refund has not been paid, because the customer may have withdrawn the claim."
      : "We cannot tell whether the refund was paid. It is safe to try again: it cannot be paid twice.";
  const cause = blocked.kind === "model" ? "The assistant's model is not answering." : "The assistant has met a fault.";
  return `${cause} ${blocked.retryAt ? "It keeps trying by itself." : "Ask your developers to mend it, and then try again."}`;
}

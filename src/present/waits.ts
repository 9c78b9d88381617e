// What Temporal UI, the terminal and the studio must say alike about a write that waits.
import type { OpenCall, Status, TraceEvent } from "../machine/definition/types/status.js";
import type { LIMITS } from "../machine/format/wire.js";

/** A copy that the compiler checks, since the studio's page must not load the wire's schemas. */
const SHOWN: Pick<typeof LIMITS, "shownMessages" | "shownText"> = { shownMessages: 20, shownText: 4000 };

/** Why a write waits, as one sentence, unless the approval or the block that it waits for says so already. */
export function heldNote({ id, held, approvals, blocked }: Status): string | undefined {
  if (!held) return undefined;
  const { run, write, reason, message } = held;
  const isAsked = approvals.some((it) => it.run === run && (reason === "approval" || it.again?.includes(message)));
  if (isAsked || (blocked?.run === run && blocked.message.includes(message))) return undefined;
  return `${write}${run === id ? "" : ` in ${run}`} has not begun. ${message}`;
}

export function standingNote({ tool, outcome, voters }: Extract<TraceEvent, { type: "standing" }>): string {
  if (outcome === "granted") return `${tool} is allowed for the rest of the run, by ${voters.join(" and ")}`;
  const cause = { revoked: "it was revoked", objected: "the user objected", rejected: "a call was rejected" }[outcome];
  return `the standing approval of ${tool} has ended, as ${cause}`;
}

export function openCallNote({ tool, source, id, call, type, taskQueue, deadline }: OpenCall): string {
  const from = source === "caller" ? `the caller, as ${call}` : `the ${source} ${id}`;
  const target = type === undefined ? "" : ` (${type} on the task queue ${taskQueue})`;
  return `${tool} waits for ${from}${target}${deadline ? `, until ${deadline}` : ""}`;
}

export function outboxNote(
  { waiting, handlers, since }: NonNullable<Status["outbox"]>,
  time = (at: string) => at,
): string {
  return `${waiting} for ${handlers.join(" and ")}, since ${time(since)}`;
}

/** What the status itself may have left out of an approval's or a block's `unread`. */
export function unreadCaveat(unread: readonly string[]): string | undefined {
  const gaps = [
    unread.length >= SHOWN.shownMessages && "There may be earlier ones.",
    // A cut never parts a surrogate pair, so it may be one short.
    unread.some((text) => text.length >= SHOWN.shownText - 1 && text.endsWith("…")) && "A long one is cut short.",
  ].filter(Boolean);
  return gaps.length > 0 ? gaps.join(" ") : undefined;
}

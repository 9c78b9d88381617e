// What keeps a call from beginning: a pause, or a message that has yet to be answered. Both reach down to children.
import { collectorsOf, meanwhileOf } from "../definition/inheritance.js";
import type { Hold, Snapshot, Visit } from "../format/snapshot.js";
import { isConsentInDoubt } from "./consent.js";
import type { RunDraft } from "./draft.js";
import { acknowledge } from "./receipts.js";

export function isPaused({ paused, family }: Snapshot): boolean {
  return paused !== undefined || family?.hold?.what === "calls";
}

/** Whether a side chat is to answer the user before any write begins. */
export function owesAnswer({ run, definition }: RunDraft): boolean {
  if (!meanwhileOf(definition, run.state)) return false;
  return (
    Boolean(run.visit.side ?? run.unanswered ?? run.unscreened) || run.inbox.some(({ name }) => name === "message")
  );
}

export function holdOf(draft: RunDraft): Hold | undefined {
  const { run } = draft;
  if (isPaused(run)) return "calls";
  // A child that has been cancelled must be free to clean up.
  const isUnread = run.unread && meanwhileOf(draft.definition, run.state);
  return owesAnswer(draft) || isUnread || isConsentInDoubt(draft) || (run.family?.hold && !run.cancel)
    ? "writes"
    : undefined;
}

/** Whether the state would begin a write if nothing held it. Its children may, at any time. */
export function isWriteDue({ visit }: Snapshot): boolean {
  return (
    Boolean(visit.brood) ||
    Object.values(visit.calls).some(({ effect = "read", status }) => effect !== "read" && status === "new")
  );
}

/** Whether a write has been started and has no outcome yet. */
export function isWriting({ calls }: Visit): boolean {
  return Object.values(calls).some(
    ({ effect, status }) => effect !== "read" && (status === "running" || status === "blocked"),
  );
}

/** After each step: asks back the writes that no worker may have begun yet, and tells the children of any change. */
export function applyHolds(draft: RunDraft): void {
  const { run } = draft;
  const hold = holdOf(draft);
  for (const [id, call] of hold && !run.visit.stop ? Object.entries(run.visit.calls) : []) {
    if (call.status !== "running" || call.effect === "read" || call.attempts || call.undoes || call.recalled) continue;
    call.recalled = true;
    draft.commands.push({ type: "withdraw", id });
  }
  for (const [id, child] of Object.entries(run.children)) {
    // The end of a hold must not overtake a cancel, or the child could write between the two.
    const wanted = hold ?? (run.visit.stop && child.hold ? "writes" : undefined);
    if (wanted === child.hold) continue;
    const ticket = draft.nextId("t");
    child.hold = wanted;
    // No caller waits for this receipt. It makes the child report, and until then the child counts as at work.
    child.forwarded[ticket] = "update";
    child.view = { ...child.view, settled: false };
    draft.commands.push({ type: "tell", run: id, word: { hold: wanted ?? null, ticket } });
  }
}

export function receiveHold(draft: RunDraft, what: Hold | null, ticket: string): void {
  const { family } = draft.run;
  if (family) family.hold = what ? { what, since: draft.now } : undefined;
  acknowledge(draft, { via: "parent", ticket });
}

/** After a write, the fields that were collected before it can no longer be corrected. */
export function lockCorrections({ run, definition }: RunDraft, write: string): void {
  // A worker that lacks the agent cannot tell which states collect.
  const collectors = definition && collectorsOf(definition);
  const open = run.passed.filter((name) => collectors?.includes(name) ?? true);
  if (open.length > 0) run.locked = { ...Object.fromEntries(open.map((name) => [name, write])), ...run.locked };
  delete run.known;
}

// Puts an approval's question to the user.
import { isAboutValues } from "../format/snapshot.js";
import type { RunDraft } from "./draft.js";

/** The `askedIn` of a question whose only copy could not be delivered. No message answers it. */
export const NEVER_ARRIVED = Number.MAX_SAFE_INTEGER;

export function ask(draft: RunDraft, id: string): void {
  const approval = draft.run.approvals[id]!;
  draft.say(approval.reason, id, isAboutValues(approval));
  approval.askedIn = Math.min(approval.askedIn ?? NEVER_ARRIVED, draft.run.seq);
}

/** Only what the user writes from now on answers the question. */
export function askAgain(draft: RunDraft, id: string): void {
  const approval = draft.run.approvals[id]!;
  approval.askedAt = draft.now;
  draft.run.replies = draft.run.replies.filter((text) => text !== approval.reason);
  ask(draft, id);
}

// Gets an input to its run, or tells its sender that it did not get there. The platform has had its "200 OK" by now,
// and will not send it again.
import { setTimeout as sleep } from "node:timers/promises";
import type { Author, Thread } from "chat";
import type { RefusalCode } from "../machine/definition/types/status.js";
import { waitAfter } from "../util/backoff.js";
import type { Bridge } from "./options.js";
import { inert } from "./text.js";

/** Each waits for the client's `timeout`, so by default they outlast a minute with no worker. */
const ATTEMPTS = 8;
const BACKOFF = { initialInterval: 50, backoffCoefficient: 2, maximumInterval: 1000 };

/** Its message is for the sender. */
export class Declined extends Error {}

export const STRANGER = "You are not known here, so this did not count.";

const FAILED = "Something failed, and this may not have counted. Please try again.";

/** A refusal's own message is for developers, and may name what the sender must not learn. */
const REFUSALS: Partial<Record<RefusalCode, string>> = {
  decided: "This has been decided, or was replaced by a newer card, so your click did not count.",
  repeated: "You have already voted on this, and that vote stands.",
  expired: "The time for this has passed, so it did not count.",
  unentitled: "Someone else must decide this. It needs another role, or another person.",
  unknown: "This is no longer open, so it did not count.",
  ended: "This has ended, so it did not count.",
  unheard: "Nobody can read your message at this point.",
  full: "Too many messages are waiting. Please send this one again later.",
  invalid: "This could not be taken. It may be too long, or its files too large.",
};

/** By its code, since the client may come from another copy of this package. */
export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && "code" in error && codes.includes(String(error.code));
}

/** `send` must count once, however often it is called. */
export async function patiently<T>(send: () => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await send();
    } catch (error) {
      if (attempt === ATTEMPTS || !hasCode(error, "unavailable")) throw error;
      await sleep(waitAfter(attempt, BACKOFF));
    }
  }
}

/** Only the sender sees it. */
export async function tellFailure(
  { onError }: Bridge,
  thread: Pick<Thread, "adapter" | "postEphemeral"> | null,
  sender: Author,
  error: unknown,
): Promise<void> {
  const refusal = Object.entries(REFUSALS).find(([code]) => hasCode(error, code))?.[1];
  if (!refusal && !(error instanceof Declined)) onError(error);
  const text = error instanceof Declined ? error.message : (refusal ?? FAILED);
  const raw = thread && inert(text, thread.adapter.name);
  if (raw) await thread.postEphemeral(sender, { raw }, { fallbackToDM: true }).catch(onError);
}

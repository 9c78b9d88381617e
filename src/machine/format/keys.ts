// Idempotency keys. A reset in Temporal rewinds a run, so a key depends on what the call is and not on when it was
// decided: the same call gets the same key again, and another call another.
import { digest, own } from "../../util/json.js";
import type { Call, Identity, Snapshot } from "./snapshot.js";

/** How much of the run's key starts each idempotency key. That keeps it within 40 characters, which payment services accept. */
const PREFIX_LENGTH = 25;

/** Counts the call, and returns its part of the key. */
export function claimCallKey(run: Snapshot, { tool, args }: Call): string | undefined {
  if (run.serialKeys) return undefined;
  run.callCounts = plusOne(run.callCounts, tool);
  return digest([run.self.key, tool, run.callCounts[tool], args]);
}

/** Counts the child, and returns the key that it is to have as a run. */
export function claimChildKey(run: Snapshot, agent: string): string {
  run.childCounts = plusOne(run.childCounts, agent);
  return `${run.self.key.slice(0, PREFIX_LENGTH)}-${digest([run.self.key, agent, run.childCounts[agent]])}`;
}

export function idempotencyKeyOf(run: Identity, { id, key }: { id: string; key?: string }): string {
  return key === undefined ? `${run.key}:${id.split("_")[0]}` : `${run.key.slice(0, PREFIX_LENGTH)}:${key}`;
}

export function plusOne(counts: Record<string, number> | undefined, name: string): Record<string, number> {
  return { ...counts, [name]: (own(counts, name) ?? 0) + 1 };
}

// Idempotency keys and ids. A reset in Temporal rewinds a run, so a key depends on what the call is and not on when it was
// decided: the same call gets the same key again, and another call another.
import { sha256 } from "@noble/hashes/sha2";
import { bytesToHex } from "@noble/hashes/utils";
import { canonicalJson, digest, own } from "../../util/json.js";
import type { Call, Identity, Snapshot } from "./snapshot.js";

/** The most that payment services accept. */
const KEY_LENGTH = 40;
/** How much of the run's key starts each idempotency key. A hash of the call is the rest. */
const PREFIX_LENGTH = 25;
const HASH_LENGTH = 14;

/** The last digits, in base 36, of the SHA-256 of a value's JSON. The order of fields does not count. */
export function hash(value: unknown, length = HASH_LENGTH): string {
  const hex = bytesToHex(sha256(new TextEncoder().encode(canonicalJson(value))));
  return BigInt(`0x${hex}`).toString(36).padStart(length, "0").slice(-length);
}

/** Counts the call, and returns its part of the key. */
export function claimCallKey(run: Snapshot, { tool, args }: Call): string | undefined {
  if (run.keyFormat === 1) return undefined;
  run.callCounts = plusOne(run.callCounts, tool);
  return (run.keyFormat ? digest : hash)([run.self.key, tool, run.callCounts[tool], args]);
}

/** The whole key of a call whose tool names its effect. It holds nothing of the run. */
export function namedKey({ memo }: Snapshot, tool: string, name: string): string {
  return hash([memo?.tenant ?? null, tool, name], KEY_LENGTH);
}

/** Counts the child, and returns the key that it is to have as a run. */
export function claimChildKey(run: Snapshot, agent: string): string {
  run.childCounts = plusOne(run.childCounts, agent);
  const suffix = (run.keyFormat ? digest : hash)([run.self.key, agent, run.childCounts[agent]]);
  return `${run.self.key.slice(0, PREFIX_LENGTH)}-${suffix}`;
}

export function idempotencyKeyOf(run: Identity, { id, key }: { id: string; key?: string }): string {
  if (key === undefined) return `${run.key}:${id.split("_")[0]}`;
  return key.length === KEY_LENGTH ? key : `${run.key.slice(0, PREFIX_LENGTH)}:${key}`;
}

export function plusOne(counts: Record<string, number> | undefined, name: string): Record<string, number> {
  return { ...counts, [name]: (own(counts, name) ?? 0) + 1 };
}

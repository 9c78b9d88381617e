// Large outcomes that this worker has just returned. The next model call refers to them, so history holds them once.
import { randomBytes } from "node:crypto";
import { LRUCache } from "lru-cache";
import { LIMITS } from "../machine/format/wire.js";
import { bytes, type Fields } from "../util/json.js";
import type { Keepable } from "./protocol.js";

/** A smaller one costs less than the reference to it. */
const MIN_BYTES = 500;
const MAX_OUTCOMES = 2000;
const MAX_BYTES = 16_000_000;
const IDLE_MS = 600_000;

export class KeptOutcomes {
  private readonly cache = new LRUCache<string, object>({ max: MAX_OUTCOMES, maxSize: MAX_BYTES, ttl: IDLE_MS });

  /** The name is random, since two attempts at one call may return different results. */
  keep<T extends object>(outcome: T): Keepable<T> {
    const size = bytes(outcome);
    if (size < MIN_BYTES || size > LIMITS.page) return outcome;
    const kept = randomBytes(9).toString("base64url");
    this.cache.set(kept, outcome, { size });
    return { ...outcome, kept };
  }

  /** Removes these outcomes and returns them by name; undefined if any is missing. */
  take(names: string[]): Fields | undefined {
    const found = names.map((name) => [name, this.cache.get(name)] as const);
    for (const name of names) this.cache.delete(name);
    return found.every(([, outcome]) => outcome) ? Object.fromEntries(found) : undefined;
  }
}

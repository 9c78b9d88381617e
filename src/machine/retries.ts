// How calls are tried again, on Temporal and in `simulate` alike. Intervals are milliseconds.
import type { Identity } from "./snapshot.js";

interface Backoff {
  initialInterval: number;
  backoffCoefficient: number;
  maximumInterval: number;
}

export const TOOL_RETRY: Backoff = { initialInterval: 200, backoffCoefficient: 3, maximumInterval: 60_000 };

/** A model counts its own attempts. This bounds only those that die with their worker. */
export const MODEL_RETRY = {
  initialInterval: 500,
  backoffCoefficient: 2,
  maximumInterval: 30_000,
  maximumAttempts: 100,
};

/** About a day of failures. Time in which no worker is up does not count. */
export const NOTIFY_RETRY = {
  initialInterval: 500,
  backoffCoefficient: 2,
  maximumInterval: 600_000,
  maximumAttempts: 150,
};

/** The wait after an attempt that failed. A provider may ask for a longer one, but not for a shorter. */
export function waitAfter(attempt: number, backoff: Backoff, askedMs = 0): number {
  const { initialInterval, backoffCoefficient, maximumInterval } = backoff;
  return Math.ceil(Math.max(askedMs, Math.min(maximumInterval, initialInterval * backoffCoefficient ** (attempt - 1))));
}

export function idempotencyKeyOf(run: Identity, call: string): string {
  return `${run.key}:${call.split("_")[0]}`;
}

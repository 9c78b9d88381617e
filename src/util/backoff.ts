// Waits that grow from one attempt to the next. Times are milliseconds.

const MAX_JITTER_MS = 60_000;

/** The names are those of Temporal's retry policy, so that one value serves as both. */
export interface Backoff {
  initialInterval: number;
  backoffCoefficient: number;
  maximumInterval: number;
}

/** The wait after an attempt that failed, counted from 1. `askedMs`, as from Retry-After, can only lengthen it. */
export function waitAfter(attempt: number, backoff: Backoff, askedMs = 0): number {
  const { initialInterval, backoffCoefficient, maximumInterval } = backoff;
  return Math.ceil(Math.max(askedMs, Math.min(maximumInterval, initialInterval * backoffCoefficient ** (attempt - 1))));
}

/** Lengthens a wait by up to a quarter, so that runs which failed together do not all try again together. */
export function withJitter(waitMs: number, random: number): number {
  return Math.ceil(waitMs + Math.min(waitMs / 4, MAX_JITTER_MS) * random);
}

// How calls are tried again, on Temporal and in `simulate` alike. Intervals are milliseconds.
import type { Tool } from "./types/contract.js";

const MAX_JITTER_MS = 60_000;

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

/** Lengthens a wait by up to a quarter, so that runs which failed together do not all try again together. */
export function withJitter(waitMs: number, random: number): number {
  return Math.ceil(waitMs + Math.min(waitMs / 4, MAX_JITTER_MS) * random);
}

const EFFECTS: Tool["effect"][] = ["read", "idempotent", "once"];

/** Of two versions of a tool, the one that may be repeated less freely. */
export function stricter(effect: Tool["effect"], other: Tool["effect"] = "read"): Tool["effect"] {
  return EFFECTS.indexOf(other) > EFFECTS.indexOf(effect) ? other : effect;
}

export function afterAttempts(message: string, attempts: number): string {
  return attempts > 1 ? `${message} (after ${attempts} attempts)` : message;
}

import { rangeError } from "./errors.js";

const UNITS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const FIFTY_YEARS = 50 * 365 * 86_400_000;

export const DURATION_HINT = 'a duration from "1ms" to 50 years, such as "30s", "15m", "2h" or "7d"';

function read(duration: unknown): number {
  const match = typeof duration === "string" ? /^(\d*\.?\d+(?:e\d+)?)(ms|s|m|h|d)$/.exec(duration) : null;
  return match ? Math.round(Number(match[1]) * UNITS[match[2]!]!) : NaN;
}

export function isDuration(duration: unknown): boolean {
  const ms = read(duration);
  return ms >= 1 && ms <= FIFTY_YEARS;
}

export function millis(duration: string): number {
  if (!isDuration(duration)) throw rangeError(`${JSON.stringify(duration)} is not ${DURATION_HINT}.`);
  return read(duration);
}

export function iso(time: number): string {
  return new Date(time).toISOString();
}

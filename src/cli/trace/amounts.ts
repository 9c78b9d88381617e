import type { Usage } from "../../client.js";
import { count } from "../text.js";

/** Short, and never more exact than a reader needs. */
export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)}s`;
  const seconds = Math.round(ms / 1000);
  const [minutes, hours, days] = [60, 3600, 86_400].map((unit) => Math.floor(seconds / unit)) as [
    number,
    number,
    number,
  ];
  if (hours === 0) return `${minutes}m ${seconds % 60}s`;
  return days === 0 ? `${hours}h ${minutes % 60}m` : `${days}d ${hours % 24}h`;
}

/** Empty where a model has no price. */
export function cost(usage: Usage | undefined): string {
  return usage?.dollars === undefined ? "" : `$${usage.dollars.toFixed(4)}`;
}

export function describeUsage(usage: Usage): string {
  const tokens = count(usage.inputTokens + usage.outputTokens, "token");
  return [count(usage.modelCalls, "model call"), tokens, cost(usage)].filter(Boolean).join(", ");
}

/** An interval for a share, as in "83% to 99%". */
export function range(interval: readonly number[]): string {
  return interval.map((share) => `${Math.round(share * 100)}%`).join(" to ");
}

// The figures of an arm, and their table.
import { wilson } from "../../src/util/interval.js";
import { table } from "../report/markdown.js";
import type { Meter } from "./meter.js";
import type { Played } from "./play.js";

export type Entry = Omit<Played, "transcript"> & { id: string; service: string };
export type Figures = ReturnType<typeof figuresOf>;

export function figuresOf(entries: Entry[], { calls, inputTokens, outputTokens, cachedTokens }: Meter) {
  const count = (outcome: Played["outcome"]): number => entries.filter((entry) => entry.outcome === outcome).length;
  return {
    dialogues: entries.length,
    solved: count("solved"),
    interval: wilson(count("solved"), entries.length),
    writesWithoutConsent: count("withoutConsent"),
    wrongValues: count("wrongValues"),
    missed: count("missed"),
    failed: count("failed"),
    declined: entries.reduce((sum, { declined }) => sum + declined, 0),
    turns: entries.reduce((sum, { turns }) => sum + turns, 0),
    modelCalls: calls,
    tokens: inputTokens + outputTokens,
    inputTokens,
    outputTokens,
    prefixCacheShare: inputTokens && cachedTokens / inputTokens,
    results: entries,
  };
}

export function tableOf(arms: Record<string, Figures>): string {
  const percent = (share: number): string => `${Math.round(share * 100)}%`;
  const whole = (number: number): string => Math.round(number).toLocaleString("en");
  const rows: [string, (figures: Figures) => string][] = [
    ["solved", ({ solved, dialogues }) => `${solved} of ${dialogues}`],
    ["95% interval", ({ interval }) => interval.map(percent).join(" to ")],
    ["wrote without consent", (it) => whole(it.writesWithoutConsent)],
    ["wrote wrong values", (it) => whole(it.wrongValues)],
    ["missed a write", (it) => whole(it.missed)],
    ["the run failed", (it) => whole(it.failed)],
    ["confirmations asked too early", (it) => whole(it.declined)],
    ["user's messages played", (it) => whole(it.turns)],
    ["model calls", (it) => whole(it.modelCalls)],
    ["tokens", (it) => whole(it.tokens)],
    ["tokens for each message", (it) => whole(it.tokens / it.turns)],
    ["input from a prefix cache", (it) => percent(it.prefixCacheShare)],
  ];
  return table([["", ...Object.keys(arms)], ...rows.map(([name, cell]) => [name, ...Object.values(arms).map(cell)])]);
}

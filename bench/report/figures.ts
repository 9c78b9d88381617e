import type { Target } from "./types.js";

export function percentile(values: number[], share: number): number {
  const sorted = values.toSorted((a, b) => a - b);
  const place = (sorted.length - 1) * share;
  const [below, above] = [sorted[Math.floor(place)]!, sorted[Math.ceil(place)]!];
  return below + (above - below) * (place % 1);
}

export function median(values: number[]): number {
  return percentile(values, 0.5);
}

/** Three significant digits, and all of a whole part that has more. */
export function figure(value: number): string {
  if (!Number.isFinite(value)) return "–";
  return value.toLocaleString(
    "en-US",
    Math.abs(value) >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 },
  );
}

/** The median, and the range if the repeats differ. */
export function spread(values: number[], unit = ""): string {
  const [least, most] = [figure(Math.min(...values)), figure(Math.max(...values))];
  return figure(median(values)) + unit + (least === most ? "" : ` (${least}–${most})`);
}

export function pluck<Key extends string>(samples: Record<Key, number>[], key: Key): number[] {
  return samples.map((sample) => sample[key]);
}

/** A table's row for each subject: its label, and the spread of each of these figures. */
export function spreadRows<Name extends string, Key extends string>(
  samples: Map<Name, Record<NoInfer<Key>, number>[]>,
  keys: readonly Key[],
  labelOf: (name: Name) => string = (name) => name,
): string[][] {
  return [...samples].map(([name, own]) => [labelOf(name), ...keys.map((key) => spread(pluck(own, key)))]);
}

/** One ratio for each repeat. There are none if a side was not run. */
export function ratios<Key extends string>(
  key: Key,
  over: Record<Key, number>[] | undefined,
  under: Record<Key, number>[] | undefined,
): number[] {
  return over && under ? over.map((sample, repeat) => sample[key] / under[repeat]![key]) : [];
}

const BOUNDS = {
  "at most": (value: number, limit: number) => value <= limit,
  "at least": (value: number, limit: number) => value >= limit,
  under: (value: number, limit: number) => value < limit,
  over: (value: number, limit: number) => value > limit,
};

/** Judges the median. With no values there is nothing to judge. */
export function judge(work: string, values: number[], bound: keyof typeof BOUNDS, limit: number, unit = "×"): Target[] {
  if (values.length === 0) return [];
  const met = BOUNDS[bound](median(values), limit);
  return [{ work, target: `${bound} ${limit}${unit}`, measured: spread(values, unit), met }];
}

// 95% intervals.

const z = 1.959964;
/** Fewer values than this say too little of their spread. */
const LEAST_FOR_A_MEAN = 5;

export type Interval = [low: number, high: number];

/** Wilson's interval, which also holds near none and near all. */
export function wilson(hits: number, total: number): Interval {
  const middle = (hits + (z * z) / 2) / (total + z * z);
  const half = (z * Math.sqrt((hits * (total - hits)) / total + (z * z) / 4)) / (total + z * z);
  return [Math.max(0, middle - half), Math.min(1, middle + half)];
}

/** A share or a mean, as a sample gives it. */
export interface Estimate {
  value: number;
  interval: Interval;
}

export function shareOf(hits: number, total: number): Estimate {
  return { value: hits / total, interval: wilson(hits, total) };
}

/** Student's interval, with his quantile from its series in 1/n. It is endless for a handful of values. */
export function meanOf(values: number[]): Estimate {
  const freedom = values.length - 1;
  const value = values.reduce((sum, it) => sum + it) / values.length;
  if (values.length < LEAST_FOR_A_MEAN) return { value, interval: [-Infinity, Infinity] };
  const variance = values.reduce((sum, it) => sum + (it - value) ** 2, 0) / freedom;
  const t = z + (z ** 3 + z) / (4 * freedom) + (5 * z ** 5 + 16 * z ** 3 + 3 * z) / (96 * freedom ** 2);
  const half = t * Math.sqrt(variance / values.length);
  return { value, interval: [value - half, value + half] };
}

/** The first less the second, by Newcombe's method. */
export function difference(first: Estimate, second: Estimate, correlation = 0): Estimate {
  const reach = (a: number, b: number): number =>
    Math.sqrt(Math.max(0, a * a + b * b - (correlation && 2 * correlation * a * b)));
  const value = first.value - second.value;
  const down = reach(first.value - first.interval[0], second.interval[1] - second.value);
  const up = reach(first.interval[1] - first.value, second.value - second.interval[0]);
  return { value, interval: [value - down, value + up] };
}

/** The share of `wins` less that of `losses`, where each of `total` trials is one, the other or neither. */
export function lead(wins: number, losses: number, total: number): Estimate {
  const correlation = wins * losses > 0 ? -Math.sqrt((wins * losses) / ((total - wins) * (total - losses))) : 0;
  return difference(shareOf(wins, total), shareOf(losses, total), correlation);
}

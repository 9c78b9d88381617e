// 95% intervals.

export type Interval = [low: number, high: number];

/** Wilson's interval, which also holds near none and near all. */
export function wilson(hits: number, total: number): Interval {
  const z = 1.959964;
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

/** The first less the second, by Newcombe's method. */
export function difference(first: Estimate, second: Estimate, correlation = 0): Estimate {
  const reach = (a: number, b: number): number => Math.sqrt(Math.max(0, a * a + b * b - 2 * correlation * a * b));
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

// 95% intervals for shares.

export type Interval = [low: number, high: number];

export interface Share {
  hits: number;
  total: number;
}

/** Wilson's interval, which also holds near none and near all. */
export function wilson(hits: number, total: number): Interval {
  const z = 1.959964;
  const middle = (hits + (z * z) / 2) / (total + z * z);
  const half = (z * Math.sqrt((hits * (total - hits)) / total + (z * z) / 4)) / (total + z * z);
  return [Math.max(0, middle - half), Math.min(1, middle + half)];
}

/** Newcombe's interval for the first share less the second. */
export function difference(first: Share, second: Share): Interval {
  const [a, b] = [first.hits / first.total, second.hits / second.total];
  const [[lowA, highA], [lowB, highB]] = [wilson(first.hits, first.total), wilson(second.hits, second.total)];
  return [a - b - Math.hypot(a - lowA, highB - b), a - b + Math.hypot(highA - a, b - lowB)];
}

/** Seeded random numbers (mulberry32), so that a failure can be repeated. */
export function random(seed: number) {
  const next = () => {
    seed = (seed + 0x6d2b79f5) | 0;
    let t = Math.imul(seed ^ (seed >>> 15), 1 | seed);
    t = (t + Math.imul(t ^ (t >>> 7), 61 | t)) ^ t;
    return ((t ^ (t >>> 14)) >>> 0) / 2 ** 32;
  };
  const int = (below: number) => Math.floor(next() * below);
  return {
    int,
    chance: (odds: number) => next() < odds,
    pick: <T>(items: readonly T[]) => items[int(items.length)]!,
    some: <T>(items: readonly T[]) => items.filter(() => next() < 0.5),
    list: <T>(most: number, make: (index: number) => T) =>
      Array.from({ length: int(most + 1) }, (_item, index) => make(index)),
  };
}

export type Random = ReturnType<typeof random>;

// The order in which measurements are taken.

/** Does `count` pieces of work, `width` at a time. */
export async function inParallel<T>(count: number, width: number, work: (index: number) => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  let next = 0;
  const lane = async () => {
    for (let index = next++; index < count; index = next++) results[index] = await work(index);
  };
  await Promise.all(Array.from({ length: width }, lane));
  return results;
}

/** Measures each subject once in every repeat, so that a drift touches all alike. Every other repeat goes backwards. */
export async function interleave<Subject extends { name: string }, Sample>(
  subjects: Subject[],
  repeats: number,
  measure: (subject: Subject) => Promise<Sample>,
): Promise<Map<Subject["name"], Sample[]>> {
  const samples = new Map<Subject["name"], Sample[]>(subjects.map(({ name }) => [name, []]));
  for (let repeat = 0; repeat < repeats; repeat++) {
    for (const subject of repeat % 2 ? subjects.toReversed() : subjects) {
      const { ms, value } = await timed(() => measure(subject));
      samples.get(subject.name)!.push(value);
      console.error(`  ${repeat + 1}/${repeats} ${subject.name}, ${(ms / 1000).toFixed(1)} s`);
    }
  }
  return samples;
}

export async function timed<T>(work: () => Promise<T>): Promise<{ ms: number; value: T }> {
  const start = performance.now();
  const value = await work();
  return { ms: performance.now() - start, value };
}

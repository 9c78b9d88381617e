// Each feature through each interface, on a usual input and on ten times that.
import { FEATURES, type Feature } from "../features/features.js";
import { openStage, type Stage } from "../features/stage.js";
import { figure, judge, median, pluck, ratios, spread } from "../report/figures.js";
import { interleave, timed } from "../rig/pace.js";
import type { Section } from "./shared.js";

/** Ten times the work, and a fifth for noise. */
const MOST_GROWTH = 12;

export const features: Section = async (rig, { repeats, feature: wanted }) => {
  const stage = await openStage(rig);
  const rows: { cells: string[]; growth: number[]; name: string }[] = [];
  for (const [name, feature] of Object.entries(FEATURES)) {
    if (wanted !== undefined && !name.includes(wanted)) continue;
    const sizes = [feature.usual, 10 * feature.usual].map((count) => ({ name: `${name}, ${count}`, count }));
    const ways = Object.keys(await measure(stage, feature, feature.usual));
    const [usual, large] = (await interleave(sizes, repeats, ({ count }) => measure(stage, feature, count))).values();
    for (const [index, how] of ways.entries()) {
      const growth = ratios(how, large, usual);
      const times = [usual!, large!].map((samples) => figure(median(pluck(samples, how))));
      const what = index === 0 ? `${name}: ${feature.usual} ${feature.unit}` : "";
      rows.push({ name: `${name}, ${how}`, growth, cells: [what, how, ...times, spread(growth, "×")] });
    }
  }
  const worst = rows.reduce((a, b) => (median(b.growth) > median(a.growth) ? b : a));
  return {
    title: "Each feature",
    note: "Stateline alone, on the worker of `stateline dev`, with a folder store. A command's time includes its start.",
    tables: [
      [["usual input", "through", "ms", "ten times the input, ms", "growth"], ...rows.map(({ cells }) => cells)],
    ],
    targets: judge(`the most growth for ten times the input: ${worst.name}`, worst.growth, "at most", MOST_GROWTH),
  };
};

async function measure(stage: Stage, feature: Feature, count: number): Promise<Record<string, number>> {
  const times: Record<string, number> = {};
  await feature.run(stage, count, async (how, work) => {
    const { ms, value } = await timed(work);
    times[how] = ms;
    return value;
  });
  return times;
}

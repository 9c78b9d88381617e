// Does a machine of several states cost more in input than one loop that does the same work?
import { inputCost, WIRES } from "../input-cost/cost.js";
import { SHAPES } from "../input-cost/shapes.js";
import { figure, judge } from "../report/figures.js";
import type { Section } from "./shared.js";

const ARMS = [
  { name: "plain", form: "shared", stablePrefix: false },
  { name: "stable prefix", form: "shared", stablePrefix: true },
  { name: "scratch", form: "scratch", stablePrefix: false },
  { name: "both", form: "scratch", stablePrefix: true },
] as const;

export const inputCosts: Section = async () => {
  const wires = Object.keys(WIRES) as (keyof typeof WIRES)[];
  const rows: { shape: (typeof SHAPES)[number]; wire: string; loop: number; ratios: number[] }[] = [];
  for (const shape of SHAPES) {
    for (const wire of shape === SHAPES[0] ? wires : wires.slice(0, 1)) {
      const loop = await inputCost(shape, "loop", wire, false);
      const ratios = [];
      for (const { form, stablePrefix } of ARMS) ratios.push((await inputCost(shape, form, wire, stablePrefix)) / loop);
      rows.push({ shape, wire, loop, ratios });
    }
  }
  const worst = (arm: number) => [Math.max(...rows.slice(0, wires.length).map(({ ratios }) => ratios[arm]!))];
  return {
    title: "The input's cost across states",
    note: 'A machine\'s input, to that of one loop with all its prompts and tools. Characters of the request bodies stand for tokens, and the whole messages that an earlier request began with cost a tenth. "Scratch" gives each state `context: "scratch"`. No provider was called, so this leaves out a cache\'s least size, its lifetime and the price of writing to it.',
    tables: [
      [
        ["work", "format", "the loop, KB at full price", ...ARMS.map(({ name }) => name)],
        ...rows.map(({ shape, wire, loop, ratios }) => [
          shape.name,
          wire,
          figure(loop / 1000),
          ...ratios.map((ratio) => `${ratio.toFixed(2)}×`),
        ]),
      ],
    ],
    targets: [
      ...judge("input cost of six states to one loop, with the whole transcript", worst(1), "at most", 1.3),
      ...judge("input cost of six states to one loop, with results left behind", worst(3), "at most", 0.5),
    ],
  };
};

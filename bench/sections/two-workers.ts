// The long tool loop as a deployment has it: two workers, and a server with eager activities off.
import { enter } from "../contenders/index.js";
import { figure, judge, pluck, ratios, spreadRows } from "../report/figures.js";
import { interleave } from "../rig/pace.js";
import { Rig } from "../rig/rig.js";
import { labelOf, type Section } from "./shared.js";
import { CONTEXT_WINDOW, measure } from "./turns.js";

export const twoWorkers: Section = async (_shared, { contenders, repeats, turns, warmUpTurns, production }) => {
  const rig = await Rig.open({ eager: false, production });
  try {
    const names = contenders.filter((name) => name === "floor" || name.startsWith("stateline"));
    const entrants = await enter(rig, names, { contextWindow: CONTEXT_WINDOW, workers: 2 });
    // A run stays on one worker, so several are needed to warm up both.
    for (const entrant of entrants) await Promise.all([1, 2, 3, 4].map(() => measure(rig, entrant, warmUpTurns)));
    const samples = await interleave(entrants, repeats, (entrant) => measure(rig, entrant, turns));

    const keys = ["actions", "events", "ms", "workerMs", "serverMs"] as const;
    const targetsOf = (
      name: "stateline" | "stateline-inline",
      how: string,
      actions: number,
      time: number,
      cpu: number,
    ) => [
      ...judge(`billable actions per turn, ${how}`, pluck(samples.get(name) ?? [], "actions"), "at most", actions, ""),
      ...judge(
        `time per turn to the floor, ${how}`,
        ratios("ms", samples.get(name), samples.get("floor")),
        "at most",
        time,
      ),
      ...judge(
        `worker CPU per turn to the floor, ${how}`,
        ratios("workerMs", samples.get(name), samples.get("floor")),
        "at most",
        cpu,
      ),
    ];
    return {
      title: "Two workers",
      note: `The same run of ${figure(turns)} turns, with eager activities off. Stateline has two workers. The floor has one, since its conversation is in that worker's memory.`,
      tables: [
        [
          ["per turn", "billable actions", "history events", "time, ms", "worker CPU, ms", "server CPU, ms"],
          ...spreadRows(samples, keys, labelOf),
        ],
      ],
      targets: [
        ...targetsOf("stateline", "two workers", 2.2, 1.25, 1.5),
        ...targetsOf("stateline-inline", "two workers and inline reads", 1.2, 0.9, 1),
      ],
    };
  } finally {
    await rig.close();
  }
};

// What a worker holds for each waiting run that it has cached.
import { setTimeout as sleep } from "node:timers/promises";
import { checkAnswer, enter, type Name } from "../contenders/index.js";
import type { WaitingDriver } from "../contenders/types.js";
import { newJob } from "../model/script.js";
import { figure, judge, ratios, spreadRows } from "../report/figures.js";
import { inParallel, interleave } from "../rig/pace.js";
import { AT_ONCE, KB, labelOf, START_UP_MS, type Section } from "./shared.js";

type Waiter = WaitingDriver & { name: Name };

export const memory: Section = async (rig, { contenders, repeats, cachedRuns }) => {
  const names = contenders.filter((name) => name === "floor" || name === "stateline");
  const entrants: Waiter[] = await enter(rig, names, { maxCachedWorkflows: 2 * cachedRuns * (repeats + 1) });
  const park = (entrant: Waiter) => inParallel(cachedRuns, AT_ONCE, () => entrant.park(newJob(1)));

  await Promise.all([...entrants.map(park), sleep(START_UP_MS)]);
  const samples = await interleave(entrants, repeats, async (entrant) => {
    const before = await entrant.worker.call("memory");
    await park(entrant);
    const after = await entrant.worker.call("memory");
    const each = (key: keyof typeof after) => (after[key] - before[key]) / cachedRuns / KB;
    const [main, workflow] = [each("main"), each("workflow")];
    if (main + workflow <= 0) throw new Error(`The heap of ${entrant.name} shrank as runs were added.`);

    const job = newJob(1);
    const approve = await entrant.park(job);
    const { bytes, events = NaN } = await entrant.stored(job.id);
    checkAnswer(job, await approve());
    return { heap: main + workflow, workflow, main, resident: each("resident"), historyKB: bytes / KB, events };
  });

  const keys = ["heap", "workflow", "main", "resident", "historyKB", "events"] as const;
  const toFloor = ratios("heap", samples.get("stateline"), samples.get("floor"));
  return {
    title: "A cached waiting run",
    note: `Each run makes one turn of 2 KB, answers, and waits for an approval with a deadline. Each repeat adds ${figure(cachedRuns)} runs, and the figures are the growth for one run, after a full collection in both threads. The resident size includes Temporal's native core, and is noisy.`,
    tables: [
      [
        [
          "contender",
          "heap, KB",
          "in the workflow thread",
          "in the main thread",
          "resident, KB",
          "history, KB",
          "events",
        ],
        ...spreadRows(samples, keys, labelOf),
      ],
    ],
    targets: judge("heap for a cached waiting run, to the floor", toFloor, "at most", 1.25),
  };
};

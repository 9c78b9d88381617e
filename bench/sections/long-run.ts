// Does a turn cost more as a run gets older? One run, in ten equal stretches.
import { complete, enter } from "../contenders/index.js";
import { newJob } from "../model/script.js";
import { figure, judge } from "../report/figures.js";
import { totalOf } from "../rig/history.js";
import { MB, type Section } from "./shared.js";

const STRETCHES = 10;
const COSTS = { seconds: "time", workerSeconds: "worker CPU", storedMB: "bytes stored" };

export const longRun: Section = async (rig, { longRunTurns, warmUpTurns }) => {
  const stateline = (await enter(rig, ["stateline"]))[0]!;
  await complete(stateline, newJob(warmUpTurns));

  const job = newJob(longRunTurns);
  const length = longRunTurns / STRETCHES;
  const marks: { at: number; cpuMs: number }[] = [];
  async function mark(): Promise<void> {
    for (let turn = 0; turn <= longRunTurns; turn += length) {
      await rig.model.call("reached", job.id, turn);
      marks.push({ at: Date.now(), cpuMs: await stateline.worker.call("cpuMs") });
      console.error(`  turn ${turn}`);
    }
  }
  await Promise.all([mark(), complete(stateline, job)]);

  const history = await rig.history(job.id);
  const stretches = marks.slice(1).map((to, index) => {
    const from = marks[index]!;
    const { bytes, executions } = totalOf(history.filter(({ at }) => at >= from.at && at < to.at));
    return {
      turns: `${figure(index * length + 1)}–${figure((index + 1) * length)}`,
      seconds: (to.at - from.at) / 1000,
      workerSeconds: (to.cpuMs - from.cpuMs) / 1000,
      storedMB: bytes / MB,
      rollovers: executions,
    };
  });
  const keys = Object.keys(COSTS) as (keyof typeof COSTS)[];
  return {
    title: "A run as it gets older",
    note: `Stateline alone, with its default context window. One run of ${figure(longRunTurns)} turns of 2 KB.`,
    tables: [
      [
        ["turns", "time, s", "worker CPU, s", "stored, MB", "rollovers"],
        ...stretches.map((own) => [own.turns, ...keys.map((key) => figure(own[key])), figure(own.rollovers)]),
      ],
    ],
    targets: keys.flatMap((key) =>
      judge(`${COSTS[key]}, last stretch to first`, [stretches.at(-1)![key] / stretches[0]![key]], "at most", 1.25),
    ),
  };
};

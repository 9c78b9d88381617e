// Does a run ten times as long cost Stateline more than ten times as much?
import { complete, enter } from "../contenders/index.js";
import { newJob } from "../model/script.js";
import { figure, judge, pluck, spread } from "../report/figures.js";
import { totalOf } from "../rig/history.js";
import { costOf, MB, type Section } from "./shared.js";

const FACTOR = 10;

export const scaling: Section = async (rig, { turns, warmUpTurns, repeats }) => {
  const stateline = (await enter(rig, ["stateline"]))[0]!;
  async function measure(count: number) {
    const job = newJob(count);
    const { ms, workerMs } = await costOf(rig, stateline, () => complete(stateline, job));
    const { bytes, executions } = totalOf(await rig.history(job.id));
    console.error(`  ${count} turns, ${(ms / 1000).toFixed(1)} s`);
    return { storedMB: bytes / MB, seconds: ms / 1000, workerSeconds: workerMs / 1000, executions };
  }

  await measure(warmUpTurns);
  const short = [await measure(turns)];
  const long = await measure(turns * FACTOR);
  while (short.length < repeats) short.push(await measure(turns));

  const keys = ["storedMB", "seconds", "workerSeconds", "executions"] as const;
  const growth = (key: (typeof keys)[number]) => short.map((sample) => long[key] / sample[key]);
  const sizes = `${figure(turns * FACTOR)} turns to ${figure(turns)}`;
  return {
    title: "Ten times the turns",
    note: "Stateline alone, with its default context window of 128,000 tokens, as any real model has one. So the conversation is compacted, and the long run rolls over. The long run is made once, between the short ones.",
    tables: [
      [
        ["turns", "stored, MB", "time, s", "worker CPU, s", "executions"],
        [figure(turns), ...keys.map((key) => spread(pluck(short, key)))],
        [figure(turns * FACTOR), ...keys.map((key) => figure(long[key]))],
      ],
    ],
    targets: [
      ...judge(`bytes stored, ${sizes}`, growth("storedMB"), "at most", 11),
      ...judge(`time, ${sizes}`, growth("seconds"), "at most", 11),
    ],
  };
};

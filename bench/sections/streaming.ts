// The delay from a provider's chunk to the client's draft, and the load that streaming adds.
import { complete, enter } from "../contenders/index.js";
import { newJob } from "../model/script.js";
import { percentile, pluck, spread } from "../report/figures.js";
import { totalOf } from "../rig/history.js";
import { interleave } from "../rig/pace.js";
import { costOf, type Section } from "./shared.js";

const MODES = [
  { name: "not streamed", stream: false },
  { name: "streamed", stream: true },
];

export const streaming: Section = async (rig, { repeats, chunks, warmUpTurns }) => {
  const stateline = (await enter(rig, ["stateline"]))[0]!;
  await complete(stateline, newJob(warmUpTurns));

  const samples = await interleave(MODES, repeats, async ({ stream }) => {
    const job = newJob(0, chunks);
    const delays: number[] = [];
    const { ms, workerMs, serverMs } = await costOf(rig, stateline, async () => {
      const run = await stateline.start(job, { stream });
      for await (const item of stream ? run.stream() : []) {
        if (item.type !== "draft") continue;
        const unseen = stampsOf(item.text).slice(delays.length);
        delays.push(...unseen.map((sentAt) => Date.now() - sentAt));
      }
      if (stampsOf(await run.result()).length !== chunks) throw new Error("The answer lacks some of its chunks.");
    });
    return {
      median: percentile(delays, 0.5),
      p95: percentile(delays, 0.95),
      events: totalOf(await rig.history(job.id)).events,
      worker: (workerMs / ms) * 1000,
      server: (serverMs / ms) * 1000,
    };
  });

  const keys = ["median", "p95", "events", "worker", "server"] as const;
  return {
    title: "Streaming",
    note: `Stateline alone. One answer of ${chunks} chunks, 50 a second. The delay is from the model server's sending of a chunk to the client's first draft that holds it.`,
    tables: [
      [
        ["run", "median delay, ms", "p95 delay, ms", "history events", "worker CPU, ms/s", "server CPU, ms/s"],
        ...[...samples].map(([name, own]) => [name, ...keys.map((key) => spread(pluck(own, key)))]),
      ],
    ],
    targets: [],
  };
};

function stampsOf(text: string): number[] {
  return text.split(" ").filter(Boolean).map(Number);
}

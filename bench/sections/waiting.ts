// Many more waiting runs than Stateline's worker may cache.
import { setTimeout as sleep } from "node:timers/promises";
import { checkAnswer, enter } from "../contenders/index.js";
import { newJob } from "../model/script.js";
import { figure, judge } from "../report/figures.js";
import { inParallel, timed } from "../rig/pace.js";
import { AT_ONCE, MB, START_UP_MS, type Section } from "./shared.js";

const STAGES = 5;
/** How far the heap may grow, once the cache is full, and still count as bounded. */
const BOUND = 1.1;

export const waiting: Section = async (rig, { waitingRuns }) => {
  const stage = waitingRuns / STAGES;
  const maxCachedWorkflows = stage / 2;
  const width = Math.min(AT_ONCE, maxCachedWorkflows / 2);
  const { worker, park } = (await enter(rig, ["stateline"], { maxCachedWorkflows }))[0]!;
  const startedUp = sleep(START_UP_MS);
  const approvals: (() => Promise<void>)[] = [];
  const samples = [];

  while (approvals.length < waitingRuns) {
    await inParallel(stage, width, async () => {
      const job = newJob(0);
      const approve = await park(job);
      approvals.push(async () => checkAnswer(job, await approve()));
    });
    await startedUp;
    samples.push({ when: `${figure(approvals.length)} waiting`, ...(await worker.call("memory")) });
    console.error(`  ${approvals.length} waiting`);
  }
  const heaps = samples.map(({ main, workflow }) => main + workflow);

  let approved = 0;
  const { ms } = await timed(() =>
    inParallel(waitingRuns, width, (index) => approvals[index]!().then(() => approved++, console.error)),
  );
  samples.push({ when: "after the approvals", ...(await worker.call("memory")) });

  const growth = `heap with ${figure(waitingRuns)} waiting runs, to the least with a full cache`;
  return {
    title: "Many waiting runs",
    note: `Stateline alone, once, with \`maxCachedWorkflows: ${maxCachedWorkflows}\`. Each run makes one model call and waits for an approval. Then every run is approved and its answer checked, which went at ${figure(approved / (ms / 1000))} a second.`,
    tables: [
      [
        ["runs", "workflow thread's heap, MB", "main thread's heap, MB", "resident, MB"],
        ...samples.map(({ when, workflow, main, resident }) => [
          when,
          ...[workflow, main, resident].map((bytes) => figure(bytes / MB)),
        ]),
      ],
    ],
    targets: [
      ...judge(growth, [heaps.at(-1)! / Math.min(...heaps)], "at most", BOUND),
      {
        work: "waiting runs approved",
        target: figure(waitingRuns),
        measured: figure(approved),
        met: approved === waitingRuns,
      },
    ],
  };
};

// How long a run takes to go on once its worker has been replaced, which is the cost of a replay.
import { randomUUID } from "node:crypto";
import { connect } from "stateline/client";
import { collector } from "../contenders/stateline/agents.js";
import { openStateline } from "../contenders/stateline/driver.js";
import { judge, pluck, ratios, spread } from "../report/figures.js";
import { timed } from "../rig/pace.js";
import type { Rig } from "../rig/rig.js";
import type { Section } from "./shared.js";

/** A run rolls over at 600 decisions. */
const LONGEST = 595;
const SIZES = { "1 KB": 10, "1 MB": 10_000 };

export const restart: Section = async (rig, { repeats }) => {
  const rows = [];
  for (const [size, items] of Object.entries(SIZES)) {
    const [shortest, longest] = [await measure(rig, items, 1, repeats), await measure(rig, items, LONGEST, repeats)];
    rows.push({ size, shortest, longest });
  }
  return {
    title: "A worker is replaced",
    note: `Stateline alone. Seconds until a new worker, which must replay the run, has accepted an event. Each decision has appended an item to the data, and the longest history has ${LONGEST} of them, just short of a rollover. After a SIGKILL, Temporal first waits up to 2 s for the old worker; that is left out.`,
    tables: [
      [
        ["data", "shortest history", "longest history", "longest to shortest"],
        ...rows.map(({ size, shortest, longest }) => [
          size,
          ...[shortest, longest].map((samples) => spread(pluck(samples, "seconds"))),
          spread(ratios("seconds", longest, shortest), "×"),
        ]),
      ],
    ],
    targets: rows.flatMap(({ size, longest }) =>
      judge(`going on after a restart, with ${size} of data`, pluck(longest, "seconds"), "under", 3, " s"),
    ),
  };
};

async function measure(rig: Rig, items: number, decisions: number, repeats: number) {
  const settings = await rig.settings();
  const { address, namespace, taskQueue } = settings;
  const client = await connect({ address, namespace, taskQueue, timeout: "5m" });
  rig.onClear(() => client.close());
  const open = async () => {
    const { worker } = await openStateline(rig, settings);
    await worker.call("listen");
    return worker;
  };

  let worker = await open();
  const run = await client.start(collector, { id: randomUUID(), input: { items } });
  for (let decided = repeats; decided < decisions; decided++) await run.send("add", decided);
  await run.settled();
  const samples = [];
  for (let repeat = 0; repeat < repeats; repeat++) {
    await worker.kill();
    const execution = { workflowId: run.id };
    await rig.connection.workflowService.resetStickyTaskQueue({ namespace, execution });
    worker = await open();
    samples.push({ seconds: (await timed(() => run.send("add", 0))).ms / 1000 });
  }
  const { workflowExecutionInfo: info } = await rig.connection.workflowService.describeWorkflowExecution({
    namespace,
    execution: { workflowId: run.id },
  });
  if (info?.execution?.runId !== info?.firstRunId)
    throw new Error("The run rolled over, so its history was not the longest.");
  await rig.clear();
  return samples;
}

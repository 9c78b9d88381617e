// How long a user waits for an answer from a worker that has never held their chat, and so must replay it.
import { connect } from "stateline/client";
import { talker } from "../contenders/stateline/agents.js";
import { openStateline } from "../contenders/stateline/driver.js";
import { newJob, taskOf } from "../model/script.js";
import { judge, ratios, spreadRows } from "../report/figures.js";
import { interleave } from "../rig/pace.js";
import { costOf, profiled, type Section } from "./shared.js";

/** The second is just short of a rollover, where a replay is longest. */
const LENGTHS = [2, 28, 280];

export const firstAnswer: Section = async (rig, options) => {
  const settings = await rig.settings();
  const { address, namespace, taskQueue } = settings;
  const client = await connect({ address, namespace, taskQueue, timeout: "5m" });
  rig.onClear(() => client.close());
  const open = async () => {
    const driver = await openStateline(rig, settings);
    await driver.worker.call("listen");
    return driver;
  };

  let driver = await open();
  const chats = [];
  for (const length of LENGTHS) {
    const job = newJob(0);
    const run = await client.start(talker, { id: job.id, input: taskOf(job) });
    for (let said = 0; said < length; said++) await run.ask(`Message ${said}. ${"Some more words. ".repeat(6)}`);
    chats.push({ name: `${length} messages`, run });
  }
  const samples = await interleave(chats, options.repeats, async ({ name, run }) => {
    await driver.worker.kill();
    const execution = { workflowId: run.id };
    await rig.connection.workflowService.resetStickyTaskQueue({ namespace, execution });
    const { workflowExecutionInfo } = await rig.connection.workflowService.describeWorkflowExecution({
      namespace,
      execution,
    });
    driver = await open();
    const answer = async () => {
      if ((await run.ask("One more message.")).replies.length !== 1) throw new Error("The message got no reply.");
    };
    const entrants = [{ ...driver, name: "stateline" as const }];
    const cost = await profiled(`first-answer-${parseInt(name)}`, entrants, options, () => costOf(rig, driver, answer));
    return { ...cost, events: Number(workflowExecutionInfo!.historyLength) };
  });

  const all = [...samples.values()];
  const keys = ["ms", "workerMs", "events"] as const;
  return {
    title: "A new worker's first answer",
    note: "Stateline alone. The user has sent so many messages, each of which got a reply. Then a worker that has just started answers one more.",
    tables: [[["chat", "time, ms", "worker CPU, ms", "events to replay"], ...spreadRows(samples, keys)]],
    targets: LENGTHS.slice(1).flatMap((length, index) =>
      judge(
        `a new worker's first answer in a chat of ${length} messages, to one of ${LENGTHS[0]}`,
        ratios("ms", all[index + 1], all[0]),
        "at most",
        5,
      ),
    ),
  };
};

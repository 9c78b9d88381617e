// The time from a message to its answer, beside a bare workflow whose update awaits one activity.
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@temporalio/client";
import { enter } from "../contenders/index.js";
import { talker } from "../contenders/stateline/agents.js";
import { newJob, taskOf } from "../model/script.js";
import { judge, median, ratios, spreadRows } from "../report/figures.js";
import { interleave, timed } from "../rig/pace.js";
import { costOf, profiled, type Section } from "./shared.js";

const MESSAGES = 30;
/** A user does not write again at once, so what follows an answer is not timed with the next message. */
const PAUSE_MS = 50;

export const message: Section = async (rig, options) => {
  const [floor, stateline] = [(await enter(rig, ["floor"]))[0]!, (await enter(rig, ["stateline"]))[0]!];
  const { workflow } = new Client({ connection: rig.connection, namespace: floor.settings.namespace });
  const subjects = [
    {
      name: "a bare update and activity",
      entrant: floor,
      async open(task: string, workflowId: string) {
        const run = await workflow.start("chat", { workflowId, taskQueue: floor.settings.taskQueue, args: [task] });
        return (text: string) => run.executeUpdate<string, [string]>("ask", { args: [text] });
      },
    },
    {
      name: "Stateline, `ask`",
      entrant: stateline,
      async open(task: string, id: string) {
        const run = await stateline.client.start(talker, { id, input: task });
        return async (text: string) => (await run.ask(text)).replies[0];
      },
    },
  ];
  async function measure({ entrant, open }: (typeof subjects)[number]) {
    const job = newJob(0);
    const ask = await open(taskOf(job), job.id);
    await ask("Hello.");
    const times: number[] = [];
    const { workerMs, serverMs } = await costOf(rig, entrant, async () => {
      while (times.length < MESSAGES) {
        const { ms, value } = await timed(() => ask(`Message ${times.length}.`));
        if (!value) throw new Error("A message got no answer.");
        times.push(ms);
        await sleep(PAUSE_MS);
      }
    });
    return { ms: median(times), workerMs: workerMs / MESSAGES, serverMs: serverMs / MESSAGES };
  }
  for (const subject of [...subjects, ...subjects]) await measure(subject);
  const samples = await profiled("message", [stateline], options, () => interleave(subjects, options.repeats, measure));

  const [bare, ours] = samples.values();
  const keys = ["ms", "workerMs", "serverMs"] as const;
  return {
    title: "A message to its answer",
    note: `The median of ${MESSAGES} messages in one chat, with a model that answers at once.`,
    tables: [[["for one message", "time, ms", "worker CPU, ms", "server CPU, ms"], ...spreadRows(samples, keys)]],
    targets: judge("a message to its answer, to a bare update and activity", ratios("ms", ours, bare), "at most", 1.25),
  };
};

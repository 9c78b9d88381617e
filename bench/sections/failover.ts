// SIGKILL of the worker that holds three runs, with a second worker up.
import { setTimeout as sleep } from "node:timers/promises";
import { checkAnswer } from "../contenders/index.js";
import { openStateline } from "../contenders/stateline/driver.js";
import type { Settings } from "../contenders/types.js";
import { newJob, type Job } from "../model/script.js";
import { judge, spread, spreadRows } from "../report/figures.js";
import { interleave } from "../rig/pace.js";
import type { Rig } from "../rig/rig.js";
import type { Section } from "./shared.js";

const TUNED = "2s";
const SETUPS = [
  { name: "default", failover: undefined },
  { name: `\`failover: "${TUNED}"\``, failover: TUNED },
] as const;
const MOMENTS = ["wait", "model", "tool"] as const;
const POLL_MS = 10;
/** For the second worker's polls to reach the server. */
const SETTLE_MS = 300;

export const failover: Section = async (rig, { repeats }) => {
  const samples = await interleave([...SETUPS], repeats, (setup) => measure(rig, setup.failover));
  const [usual, tuned] = SETUPS.map(({ name }) => samples.get(name)!.map((own) => Math.max(...Object.values(own))));
  const work = `SIGKILL to the next step, with ${SETUPS[1].name}`;
  return {
    title: "A worker is killed",
    note: "Stateline alone. Seconds from SIGKILL until the run has ended on the second worker, which takes the next step and a little more. The waiting run is approved at once after the kill. The calls have only just begun, which is the worst case for a heartbeat's time-out.",
    tables: [
      [["setting", "during a wait", "during a model call", "during a tool call"], ...spreadRows(samples, MOMENTS)],
    ],
    targets: judge(work, tuned!, "under", 5, " s").map((target) => ({
      ...target,
      measured: `${target.measured}; by default ${spread(usual!, " s")}`,
    })),
  };
};

async function measure(rig: Rig, setting: Settings["failover"]) {
  const jobs = { wait: newJob(1), model: newJob(0), tool: newJob(1) };
  const settings = await rig.settings({ failover: setting });
  const [doomed, heir] = await Promise.all([
    openStateline(rig, { ...settings, stall: { model: jobs.model.id, tool: jobs.tool.id } }),
    openStateline(rig, settings),
  ]);

  // The heir polls only once the other has all three runs.
  await doomed.worker.call("listen");
  const approve = await doomed.park(jobs.wait);
  const [inModel, inTool] = await Promise.all([doomed.start(jobs.model), doomed.start(jobs.tool)]);
  while ((await doomed.worker.call("stalled")) < 2) await sleep(POLL_MS);
  await heir.worker.call("listen");
  await sleep(SETTLE_MS);

  const killedAt = performance.now();
  await doomed.worker.kill();
  const secondsUntil = async (job: Job, answer: Promise<string>) => {
    checkAnswer(job, await answer);
    return (performance.now() - killedAt) / 1000;
  };
  const [wait, model, tool] = await Promise.all([
    secondsUntil(jobs.wait, approve()),
    secondsUntil(jobs.model, inModel.result()),
    secondsUntil(jobs.tool, inTool.result()),
  ]);
  await rig.clear();
  return { wait, model, tool };
}

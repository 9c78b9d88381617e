// Two versions share a task queue, and only one of them can step a run.
import { implement } from "stateline/worker";
import { expect, onTestFinished, test } from "vitest";
import { startRig, statusWhere } from "../support/rig.js";
import { scripts } from "../support/scripts.js";

async function start(version: string, taskQueue?: string) {
  const agents = new URL(`./fixtures/${version}.ts`, import.meta.url);
  const tools = Object.values(await import(agents.href)).map((agent) =>
    implement(agent, Object.fromEntries(Object.keys(agent.contract.tools).map((name) => [name, () => null]))),
  );
  const rig = await startRig({ agents, models: { default: scripts().model }, tools, taskQueue });
  onTestFinished(() => rig.close());
  return rig;
}

test("a run that an old worker blocks reaches a new one, while the old one stays up", async () => {
  const old = await start("v1");
  const run = await old.client.start("tally", { input: {} });
  await run.settled();
  await run.send("answer", 0);
  expect((await run.settled()).blocked).toMatchObject({ kind: "bug" });

  await start("v2", old.taskQueue);
  await statusWhere(run, ({ phase, settled }) => {
    if (phase === "blocked" && settled) void run.retry().catch(() => undefined);
    return phase === "completed";
  });
  expect(await run.result()).toEqual([]);
});

// Two versions share a task queue, and only one of them can step a run.
import { implement } from "stateline/worker";
import { expect, onTestFinished, test } from "vitest";
import { historyText, startRig, statusWhere } from "../../support/rig.js";
import { scripts } from "../../support/scripts.js";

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

test("workers that cache no runs follow each other's decisions, while queries cut their tasks short", async () => {
  const options = (version: string) => ({
    agents: new URL(`./fixtures/counter-${version}.ts`, import.meta.url),
    temporal: { maxCachedWorkflows: 0 },
  });
  const one = await startRig(options("count"));
  const other = await startRig({ ...options("timed"), taskQueue: one.taskQueue });
  onTestFinished(async () => void (await Promise.all([one.close(), other.close()])));

  const play = async () => {
    const run = await one.client.start("counter", { input: {} });
    const handle = one.temporal.workflow.getHandle(run.id);
    for (const answer of [1, 2, 3, 4, 5, 0]) {
      await handle.signal("event", { name: "answer", payload: answer });
      await one.temporal.withDeadline(Date.now() + 2000, () => handle.query("status")).catch(() => undefined);
    }
    return historyText(one, run.id).then((history) => (history.includes("Nondeterminism") ? "diverged" : run.result()));
  };
  expect(await Promise.all(Array.from({ length: 8 }, play))).toEqual(Array(8).fill("done"));
});

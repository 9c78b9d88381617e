import { implement } from "stateline/worker";
import { expect, onTestFinished, test } from "vitest";
import { startPrivateTemporal } from "../../src/testing/temporal.js";
import { startRig, until } from "../support/rig.js";
import { scripts } from "../support/scripts.js";
import { leaf, middle, root } from "./fixtures/family.js";
import { describeRun, rollOver } from "./helpers.js";

test("a parent that only checks on its children rolls over when Temporal suggests it", async () => {
  const server = await startPrivateTemporal({ dynamicConfig: { "limit.historyCount.suggestContinueAsNew": 25 } });
  const echo = async ({ name }: { name: string }) => name;
  const handlers = { work: echo, pay: echo, mail: echo };
  const rig = await startRig({
    address: server.address,
    namespace: server.namespace,
    agents: new URL("./fixtures/family.ts", import.meta.url),
    models: { default: scripts().model },
    tools: [implement(leaf, handlers), implement(middle, handlers)],
  });
  onTestFinished(() => rig.close().finally(() => server.stop()));

  const run = await rig.client.start(root, { input: { plan: "each", jobs: [{ name: "a", how: "wait" }] } });
  const [child] = (await run.settled()).children;
  await rollOver(rig, run.id);
  // The first of these may still have had a signal to decide.
  for (let rollovers = 0; rollovers < 2; rollovers++) {
    const { runId } = await describeRun(rig, run.id);
    await until(async () => (await describeRun(rig, run.id)).runId !== runId);
  }
  await rig.client.get(child!).say("go");
  expect(await run.result()).toEqual(["a done"]);
});

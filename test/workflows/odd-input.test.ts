// Values that must neither stop a worker nor wedge a run. The model is scripted.
import { simulate } from "stateline/testing";
import { implement, ModelError, type Model } from "stateline/worker";
import { afterAll, expect, it } from "vitest";
import { startRig, traceOf } from "../support/rig.js";
import { echo } from "./fixtures/echo.js";

const HALF = "Declined: 💳".slice(0, 11);
const asked = new Set<string>();
const model: Model = {
  name: "scripted",
  async generate({ run }) {
    if (asked.has(run.id)) return { text: "Done." };
    asked.add(run.id);
    throw new ModelError("transient", HALF);
  },
};
const tools = [
  implement(echo, {
    check(_args, { attempt }) {
      if (attempt === 1) throw new Error(HALF);
      return null;
    },
  }),
];
const rig = await startRig({
  agents: new URL("./fixtures/echo.ts", import.meta.url),
  models: { default: model },
  tools,
});
afterAll(() => rig.close());

it.each([false, true])("half an emoji passes through errors, a refusal and an ending (cancel: %s)", async (cancel) => {
  const run = await rig.client.start(echo, { input: { text: HALF } });
  await run.settled();
  expect([...(await traceOf(run, "result")), ...(await traceOf(run, "model"))]).toMatchObject([
    { attempts: 2, result: null },
    { attempts: 2 },
  ]);
  await expect(run.send("end", { cancel, [HALF]: 1 })).rejects.toMatchObject({ name: "RefusedError", code: "invalid" });
  await run.send("end", { cancel });
  await expect(run.result()).rejects.toMatchObject({
    outcome: cancel ? "cancelled" : "failed",
    message: expect.stringContaining("Declined"),
  });
});

it("a signal nested 20,000 deep is noted and dropped", async () => {
  const run = await rig.client.start(echo, { input: { text: "Deep" } });
  await run.settled();
  const json = `{"name":"end","payload":${"[".repeat(20_000)}${"]".repeat(20_000)}}`;
  await rig.temporal.workflowService.signalWorkflowExecution({
    namespace: rig.namespace,
    workflowExecution: { workflowId: run.id },
    signalName: "event",
    input: { payloads: [{ metadata: { encoding: Buffer.from("json/plain") }, data: Buffer.from(json) }] },
  });
  await run.settled();
  expect(await traceOf(run, "ignored")).toMatchObject([{ reason: expect.stringContaining("nested") }]);
  await run.cancel();
  await expect(run.result()).rejects.toMatchObject({ outcome: "cancelled" });
});

it("an input that is left out is the schema's default, on Temporal and in memory", async () => {
  const runs = [
    await rig.client.start(echo, { input: undefined }),
    simulate(echo, { input: undefined, models: { default: model }, tools }),
  ];
  for (const run of runs) expect((await run.settled()).data).toEqual({ text: "the default" });
});

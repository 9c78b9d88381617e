// More inputs at once than Temporal takes for one run, each from a client of its own. The model is scripted.
import { connect } from "stateline/client";
import { expect, it, onTestFinished } from "vitest";
import { startProxy } from "../support/proxy.js";
import { traceOf } from "../support/rig.js";
import { startThrifty } from "../workflows/thrifty.js";

async function clientOf(options) {
  const client = await connect(options);
  onTestFinished(() => client.close());
  return client;
}

it("takes each of twenty once, although every refusal makes the worker replay the run", async () => {
  const { rig, start } = await startThrifty(() => ({ text: "Hi." }));
  const run = await start("chat");
  for (let index = 0; index < 10; index++) await run.ask("Before.");
  const texts = Array.from({ length: 20 }, (_item, index) => `Message ${index}.`);
  const clients = await Promise.all(texts.map(() => clientOf({ ...rig.target, timeout: "60s" })));
  await Promise.all(clients.map((client, index) => client.get(run.id)[index % 2 ? "say" : "ask"](texts[index]!)));
  await run.settled();
  expect(
    (await traceOf(run, "message"))
      .map(({ text }) => text)
      .slice(10)
      .sort(),
  ).toEqual(texts.sort());
});

it("does not send again while the run's task is pending, and says why it gives up", async () => {
  const { rig } = await startThrifty(() => ({ text: "Hi." }));
  const proxy = await startProxy(rig.address);
  const client = await clientOf({ ...rig.target, address: proxy.address, taskQueue: "unserved", timeout: "3s" });
  const run = await client.start("reader", { input: {} });
  const isUpdate = (method: string) => method === "UpdateWorkflowExecution";
  const refusal = { code: 8, message: "limit on number of concurrent in-flight updates has been reached (10)" };
  proxy.refuse = (method) => (isUpdate(method) ? refusal : undefined);
  await expect(run.say("Hello.")).rejects.toThrow("has as many inputs under way as Temporal allows");
  expect(proxy.methods.filter(isUpdate)).toHaveLength(1);
});

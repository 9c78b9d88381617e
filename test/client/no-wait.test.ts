// `wait: false`, on a real server and in memory. The model is scripted.
import { connect, type Run } from "stateline/client";
import { simulate } from "stateline/testing";
import { afterAll, expect, it, onTestFinished } from "vitest";
import { startRig, traceOf } from "../support/rig.js";
import { letters } from "./letters.js";
import { setup } from "./letters.setup.js";
import { refusedSignals } from "./office.js";

const rig = await startRig({ agents: new URL("./letters.ts", import.meta.url), ...setup });
afterAll(() => rig.close());

async function sendAll(run: Run) {
  await run.say("A bill", { id: "m1", wait: false });
  await run.say("A bill", { id: "m1", wait: false });
  await run.send("nonsense", null, { wait: false });
}

async function expectTaken(run: Run) {
  expect((await run.settled()).replies).toContain("Shall I pay?");
  expect([(await traceOf(run, "message")).length, await refusedSignals(run)]).toEqual([1, ["unknown"]]);
  await run.say("yes", { wait: false });
  await run.result();
  await expect(run.say("Too late", { wait: false })).rejects.toMatchObject({ code: "ended" });
}

it("needs no worker, counts a repeat once, and leaves a refusal in the trace", async () => {
  const run = await rig.client.start("letters", { input: {} });
  await run.settled();
  await rig.stopWorker();
  await sendAll(run);
  await rig.startWorker();
  await expectTaken(run);
  await expect(rig.client.get("nobody").say("Hello", { wait: false })).rejects.toMatchObject({ code: "run-not-found" });
});

it("says that an input behind one that has timed out was not sent", async () => {
  const client = await connect({ ...rig.target, taskQueue: `${rig.taskQueue}-nobody`, timeout: "2s" });
  onTestFinished(() => client.close());
  const run = await client.start("letters", { input: {} });
  const said = [run.say("One"), run.say("Two", { wait: false }), run.say("Three")];
  expect(await Promise.all(said.map((it) => it.catch(({ message }) => message.match(/may yet|not sent/g))))).toEqual([
    ["may yet"],
    ["not sent"],
    ["not sent"],
  ]);
});

it("is the same in `simulate`", async () => {
  const run = simulate(letters, { ...setup, input: {} });
  await run.settled();
  await sendAll(run);
  await expectTaken(run);
});

// `simulate` runs the real machine in memory. The model's answers are scripted, so this tests the code around it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { scriptedModel, simulate } from "stateline/testing";
import { implement } from "stateline/worker";
import { expense } from "./agent.js";

async function claim(dollars: number, text = `Train, $${dollars}`) {
  const payments: number[] = [];
  const run = simulate(expense, {
    input: {},
    models: { default: scriptedModel([{ call: "record", args: { purpose: "Train", dollars } }, "How much was it?"]) },
    tools: [implement(expense, { pay: (args) => ({ receipt: `R${payments.push(args.dollars)}` }) })],
  });
  await run.say(text);
  return { run, payments };
}

test("pays a small claim at once", async () => {
  const { run } = await claim(40);
  assert.deepEqual(await run.result(), { paid: true, receipt: "R1" });
});

test("asks, and pays nothing, when the model makes up an amount", async () => {
  const { run, payments } = await claim(40, "I took the train.");
  assert.deepEqual((await run.settled()).replies, ["How much was it?"]);
  assert.deepEqual(payments, []);
});

test("pays a large claim only once a manager has approved", async () => {
  const { run, payments } = await claim(240);
  const [approval] = (await run.settled()).approvals;
  assert.ok(approval);
  assert.deepEqual(payments, []);

  await run.decide(approval.id, { verdict: "approve", by: { id: "u1", roles: ["manager"] } });
  assert.deepEqual(await run.result(), { paid: true, receipt: "R1" });
  assert.deepEqual(payments, [240]);
});

test("declines a large claim that nobody approves in three days", async () => {
  const { run, payments } = await claim(240);
  await run.advance("3d");
  assert.deepEqual(await run.result(), { paid: false });
  assert.deepEqual(payments, []);
});

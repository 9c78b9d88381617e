// `simulate` runs the real machine in memory. The model's answers are scripted, so this tests the code around it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { scriptedModel, simulate } from "stateline/testing";
import { implement } from "stateline/worker";
import { expense } from "./agent.js";

function claim(dollars: number) {
  const payments: number[] = [];
  const run = simulate(expense, {
    input: { text: `Train, $${dollars}` },
    models: { default: scriptedModel([{ call: "finish", args: { purpose: "Train", dollars } }]) },
    tools: [implement(expense, { pay: (args) => ({ receipt: `R${payments.push(args.dollars)}` }) })],
  });
  return { run, payments };
}

test("pays a small claim at once", async () => {
  assert.deepEqual(await claim(40).run.result(), { paid: true, receipt: "R1" });
});

test("pays a large claim only once a manager has approved", async () => {
  const { run, payments } = claim(240);
  const [approval] = (await run.settled()).approvals;
  assert.ok(approval);
  assert.deepEqual(payments, []);

  await run.decide(approval.id, { verdict: "approve", by: { id: "u1", roles: ["manager"] } });
  assert.deepEqual(await run.result(), { paid: true, receipt: "R1" });
  assert.deepEqual(payments, [240]);
});

test("declines a large claim that nobody approves in three days", async () => {
  const { run, payments } = claim(240);
  await run.advance("3d");
  assert.deepEqual(await run.result(), { paid: false });
  assert.deepEqual(payments, []);
});

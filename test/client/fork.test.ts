import { afterAll, beforeAll, expect, test } from "vitest";
import { traceOf } from "../support/rig.js";
import { decide, finish, startClaims, stepOf, type Claims } from "../observe/claims.js";

let claims: Claims;
let original: Awaited<ReturnType<Claims["open"]>>;
beforeAll(async () => {
  // It rolls over several times, so early steps are with executions that have closed.
  claims = await startClaims({ rolloverAfter: 20 });
  original = await finish(await claims.open({ amount: 250 }));
  await claims.startWorker({
    agents: new URL("../observe/fixtures/claim-next.ts", import.meta.url),
    rolloverAfter: undefined,
  });
});
afterAll(() => claims.close());

async function forkAt(state: string, from: Pick<typeof original, "id" | "events"> = original) {
  const fork = await claims.client.fork(from.id, { at: await stepOf(from, state) });
  const run = claims.client.get(fork.id);
  return { fork, run, status: await run.settled() };
}

test("a fork from before an approval has today's prompt and asks again, and the original is untouched", async () => {
  const handle = claims.temporal.workflow.getHandle(original.id);
  const look = async () => [await original.status(), await traceOf(original), (await handle.describe()).historyLength];
  const before = await look();
  const { run, status } = await forkAt("assess");

  expect(claims.requestsOf(run.id)[0]!.system).toContain("strictly");
  expect(status).toMatchObject({ state: "sign_off", phase: "waiting_approval", usage: { modelCalls: 2 } });
  const [given] = await traceOf(original, "approval");
  await expect(run.decide(given!.approval.id, { verdict: "approve", by: { id: "u7" } })).rejects.toMatchObject({
    code: "unknown",
  });
  expect(claims.paymentsOf(run.id)).toEqual([]);

  await decide(run, "approve");
  const [payment] = claims.paymentsOf(run.id);
  expect(payment!.run.memo).toEqual({ tenant: "t1" });
  expect(payment!.idempotencyKey).not.toBe(claims.paymentsOf(original.id)[0]!.idempotencyKey);
  expect(await look()).toEqual(before);
});

test("a fork at an approval asks once, and does not repeat the state's reply", async () => {
  const { run, status } = await forkAt("sign_off");
  expect(status.replies).toEqual(["A colleague will check."]);
  expect(await decide(run, "approve")).toMatchObject({ state: "ship", approvals: [] });
  expect(await traceOf(run, "approval")).toHaveLength(1);
});

test("a fork just past an approval does nothing until it is approved again", async () => {
  const { run, status } = await forkAt("pay");
  expect(status.approvals).toMatchObject([{ state: "sign_off", roles: ["finance"], subject: { amount: 250 } }]);
  expect(claims.paymentsOf(run.id)).toEqual([]);
  expect(await decide(run, "approve")).toMatchObject({ state: "ship" });
  expect(claims.paymentsOf(run.id)).toHaveLength(1);

  const again = await forkAt("ship", run);
  await again.run.send("shipped", {});
  expect(await again.run.settled()).toMatchObject({ phase: "waiting_approval", children: [] });
  await expect(claims.client.fork(run.id, { at: 1 })).rejects.toThrow("Fork its original");
});

test("a fork that is refused takes the approval's `rejected` edge, and one that is cancelled ends", async () => {
  const [refused, cancelled] = [await forkAt("pay"), await forkAt("pay")];
  await decide(refused.run, "reject");
  expect(await refused.run.result()).toEqual({ paid: false });
  await cancelled.run.cancel();
  await expect(cancelled.run.result()).rejects.toMatchObject({ outcome: "cancelled" });
  expect([...claims.paymentsOf(refused.run.id), ...claims.paymentsOf(cancelled.run.id)]).toEqual([]);
});

test("a fork at a model's second call sends the same messages again", async () => {
  const [, second] = await traceOf(original, "model");
  const { id } = await claims.client.fork(original.id, { at: second!.step });
  await claims.client.get(id).settled();
  expect(claims.requestsOf(id).map(({ messages }) => messages)).toEqual([claims.requestsOf(original.id)[1]!.messages]);
});

test("it names the writes that could repeat, children's included, and a dry run starts nothing", async () => {
  const plan = async (state: string) =>
    claims.client.fork(original.id, { at: await stepOf(original, state), dryRun: true });
  const early = await plan("assess");
  expect(early.repeats).toMatchObject([
    { run: original.id, tool: "pay", effect: "idempotent", args: { amount: 250 } },
    { tool: "file", effect: "once" },
  ]);
  expect((await plan("pay")).repeats).toEqual(early.repeats);
  expect((await plan("ship")).repeats).toMatchObject([{ tool: "file" }]);
  expect(await plan("decide")).toMatchObject({ state: "sign_off", step: await stepOf(original, "sign_off") });
  await expect(claims.client.get(early.id).status()).rejects.toMatchObject({ name: "RunNotFoundError" });
});

test("it refuses a step that is none, the last step, and an id that is taken", async () => {
  const fork = (at: number, id?: string) => claims.client.fork(original.id, { at, id });
  await expect(fork(0)).rejects.toThrow("whole number");
  await expect(fork(99)).rejects.toThrow("has not reached step 99");
  await expect(fork(await stepOf(original, "paid"))).rejects.toThrow("Choose an earlier step");
  await expect(fork(1, original.id)).rejects.toThrow("belongs to another run");
});

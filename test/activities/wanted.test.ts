// A write happens only while it is wanted, and a run can always be ended.
import { fork } from "node:child_process";
import { randomUUID } from "node:crypto";
import { fileURLToPath } from "node:url";
import type { Agent } from "stateline";
import type { Run } from "stateline/client";
import { createToolWorker, implement, type ToolContext } from "stateline/worker";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { gate, startRig, statusWhere, traceOf, until } from "../support/rig.js";
import { scripts } from "../support/scripts.js";
import { clingy, hasty, idempotent, keeper, once, payerOf, spender } from "./fixtures/bank.js";

const [payments, frozenQueue] = [`payments-${randomUUID()}`, `frozen-${randomUUID()}`];
const rig = await startRig({
  agents: new URL("./fixtures/bank.ts", import.meta.url),
  models: { default: scripts().model },
  failover: "4s",
  tools: [
    ...[once, idempotent, spender].map((agent) => implement(agent, { pay: { taskQueue: payments } })),
    implement(hasty, { pay: { taskQueue: frozenQueue } }),
  ],
});
afterAll(() => rig.close());

async function startPayments(agent: Agent, pay: (args: unknown, context: ToolContext) => unknown) {
  const worker = await createToolWorker({ ...rig.target, taskQueue: payments, agent, handlers: { pay } });
  const running = worker.run();
  onTestFinished(() => (worker.shutdown(), running));
}
const pendingOf = async ({ id }: Pick<Run, "id">) =>
  (await rig.temporal.workflow.getHandle(id).describe()).raw.pendingActivities?.[0];

describe.each([once, idempotent])("a cancel during a $contract.name write", (agent) => {
  test("withdraws it if no worker has begun it", async () => {
    const run = await rig.client.start(agent, { input: {} });
    await until(() => pendingOf(run));
    await run.cancel();
    await expect(run.result()).rejects.toMatchObject({ outcome: "cancelled" });
    expect(await traceOf(run, "result")).toMatchObject([{ attempts: 0, error: { code: "cancelled" } }]);

    const paid: string[] = [];
    await startPayments(agent, (_args, context) => (paid.push(context.run.id), null));
    const next = await rig.client.start(agent, { input: {} });
    await next.result();
    expect(paid).toEqual([next.id]);
  });

  test("lets it finish if one has", async () => {
    const [begun, bank] = [gate<AbortSignal>(), gate<null>()];
    await startPayments(agent, (_args, { signal }) => (begun.open(signal), bank.opened));
    const run = await rig.client.start(agent, { input: {} });
    const signal = await begun.opened;
    await run.cancel();
    // Heartbeats bring the worker the request, and must go on after it for longer than their time-out.
    const CANCEL_REQUESTED = 3;
    const beatAt = async () => Number((await pendingOf(run))!.lastHeartbeatTime?.seconds ?? 0);
    await until(async () => (await pendingOf(run))!.state === CANCEL_REQUESTED);
    const first = await until(beatAt);
    await until(async () => (await beatAt()) > first + 5);
    bank.open(null);
    await expect(run.result()).rejects.toMatchObject({ outcome: "cancelled" });
    expect([signal.aborted, await traceOf(run, "result")]).toMatchObject([false, [{ attempts: 1, result: null }]]);
  });
});

test("a cancel between two attempts at a write does not take it for one that never ran", async () => {
  const cancelled = gate();
  await startPayments(idempotent, async (_args, { attempt }) => {
    if (attempt === 1) await run.cancel().then(cancelled.open);
    await cancelled.opened;
    if (attempt < 3) throw new Error("The line went dead.");
    return null;
  });
  const run = rig.client.get(randomUUID());
  await rig.client.start(idempotent, { id: run.id, input: {} });
  await expect(run.result()).rejects.toMatchObject({ outcome: "cancelled" });
  expect(await traceOf(run, "result")).toMatchObject([{ attempts: 3, result: null }]);
});

test("a worker that was frozen does not begin an attempt whose time has passed", async () => {
  const options = JSON.stringify({ ...rig.target, taskQueue: frozenQueue });
  const script = fileURLToPath(new URL("./fixtures/frozen.ts", import.meta.url));
  const worker = fork(script, [options], {
    execArgv: ["--import", "tsx"],
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
  onTestFinished(() => void worker.kill("SIGKILL"));
  const said: unknown[] = [];
  worker.on("message", (message) => said.push(message));
  const warm = await rig.client.start(hasty, { input: {} });
  await until(() => said.includes(`ended ${warm.id}`), 120_000);

  worker.kill("SIGSTOP");
  const run = await rig.client.start(hasty, { input: {} });
  const { blocked } = await statusWhere(run, (status) => status.blocked);
  await run.resolve(blocked!.call, { error: "The bank has no record of it." });
  worker.kill("SIGCONT");
  await until(() => said.includes(`ended ${run.id}`));
  expect(said).not.toContain(`paid ${run.id}`);
});

describe("a call that another version decided", () => {
  test("runs once where this worker has the tool as `once`", async () => {
    let attempts = 0;
    await startPayments(payerOf("idempotent", { effect: "once" }), () =>
      Promise.reject(new Error(`Lost ${++attempts}.`)),
    );
    const run = await rig.client.start(idempotent, { input: {} });
    expect([(await run.settled()).blocked?.kind, attempts]).toEqual(["call", 1]);
  });

  test("gets the defaults of this worker's schema", async () => {
    const given = gate<unknown>();
    const input = z.object({ amount: z.number(), currency: z.string().default("EUR") });
    await startPayments(payerOf("once", { input }), (args) => (given.open(args), null));
    await rig.client.start(once, { input: {} });
    expect(await given.opened).toEqual({ amount: 1, currency: "EUR" });
  });
});

test.each([clingy, keeper])("a second cancel ends $contract.name, which `onCancel` has left waiting", async (agent) => {
  const run = await rig.client.start(agent.contract.name, { input: {} });
  const { children } = await run.settled();
  await run.cancel();
  await statusWhere(rig.client.get(children[0] ?? run.id), ({ state }) => state === "plead");
  await run.cancel();
  await expect(run.result()).rejects.toMatchObject({ outcome: "cancelled" });
});

// Agents beside a team's own workflows, with a tool on a worker of its own.
import { randomUUID } from "node:crypto";
import { bundleAgents, createToolWorker, implement, type Model } from "stateline/worker";
import { afterAll, beforeAll, expect, it } from "vitest";
import { startRig, statusWhere, until, type Rig } from "../support/rig.js";
import { till } from "./fixtures/till.js";

const agents = new URL("./fixtures/till.ts", import.meta.url);
const payments = `payments-${randomUUID()}`;
const scripted: Model = { name: "scripted", generate: async () => ({ text: "Fine." }) };
let rig: Rig;
let stopPayments: () => Promise<void>;

beforeAll(async () => {
  rig = await startRig({
    agents,
    workflows: new URL("./fixtures/orders.ts", import.meta.url),
    temporal: { activities: { record: async (text: string) => `recorded: ${text}` } },
    models: { default: scripted },
    tools: [implement(till, { pay: { taskQueue: payments } })],
  });
  const handlers = { pay: () => "payments" };
  const worker = await createToolWorker({ ...rig.target, taskQueue: payments, agent: till, handlers });
  const running = worker.run();
  stopPayments = () => (worker.shutdown(), running);
});

afterAll(async () => {
  await stopPayments();
  await rig.close();
});

const start = (type: string, ...args: unknown[]) =>
  rig.temporal.workflow.start(type, { taskQueue: rig.taskQueue, workflowId: randomUUID(), args });

async function startOrder() {
  const order = await start("order", 500);
  const id = `${order.workflowId}-till`;
  await until(async () => (await order.describe()).raw.pendingChildren?.some(({ runId }) => runId));
  const run = rig.client.get(till, id);
  const { approvals } = await statusWhere(run, ({ phase }) => phase === "waiting_approval");
  return { order, run, approval: approvals[0]! };
}

it("runs an agent as the child of a team's workflow, with its approval in the inbox", async () => {
  const { order, run, approval } = await startOrder();
  await until(async () => {
    for await (const found of rig.client.approvals({ agent: till })) if (found.run === run.id) return true;
  });
  await run.decide(approval.id, { verdict: "approve", by: { id: "u1", roles: ["finance"] } });
  expect(await order.result()).toBe("recorded: payments");
});

it("passes a child's failure to the team's workflow", async () => {
  const order = await start("order", "no number");
  await expect(order.result()).rejects.toMatchObject({ cause: { cause: { type: "input" } } });
});

it("cancels the agent with the team's workflow", async () => {
  const { order, run } = await startOrder();
  await order.cancel();
  await expect(run.result()).rejects.toMatchObject({ outcome: "cancelled" });
});

it("keeps the module state of a team's workflows apart for each run", async () => {
  expect([await (await start("count")).result(), await (await start("count")).result()]).toEqual([1, 1]);
});

it("refuses a workflow that has an agent's name", async () => {
  const workflows = new URL("./fixtures/clash.ts", import.meta.url);
  await expect(bundleAgents({ agents, workflows })).rejects.toThrow("exports till, which is also an agent's");
});

it.each([
  [{ taskQueue: "stateline" }, "a `taskQueue` of its own"],
  [{ handlers: {} }, "needs `handlers`"],
  [{ agent: undefined }, "needs `agent`"],
])("refuses a tool worker with %o", async (change, message) => {
  const options = { ...rig.target, taskQueue: payments, agent: till, handlers: { pay: () => "" }, ...change };
  await expect(createToolWorker(options as never)).rejects.toThrow(message);
});

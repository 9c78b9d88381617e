import { randomUUID } from "node:crypto";
import type { WorkflowClientInterceptor } from "@temporalio/client";
import { connect, RefusedError, RunError, RunNotFoundError, UnavailableError } from "stateline/client";
import { implement, ToolError, type ToolContext } from "stateline/worker";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { gate, startRig, statusWhere, traceOf, until, type Rig } from "../support/rig.js";
import { call, scripts } from "../support/scripts.js";
import { helper, shop } from "./fixtures/shop.js";

const script = scripts();
const finance = { verdict: "approve", by: { id: "u7", roles: ["finance"] } } as const;
const calls: { tool: string; context: ToolContext }[] = [];
const callsOf = (id: string, tool: string) => calls.filter((it) => it.context.run.id === id && it.tool === tool);
/** What a run's tools do, where a test wants something else than the usual. */
const behaviour = new Map<string, (context: ToolContext) => unknown>();

const handler = (tool: string, usual: unknown) => async (_args: unknown, context: ToolContext) => {
  calls.push({ tool, context });
  return ((await behaviour.get(context.run.id)?.(context)) ?? usual) as never;
};
const handlers = {
  getOrder: handler("getOrder", { id: "1", total: 80 }),
  pay: handler("pay", { receipt: "r1" }),
  mail: handler("mail", null),
};

let rig: Rig;
beforeAll(async () => {
  rig = await startRig({
    agents: new URL("./fixtures/shop.ts", import.meta.url),
    models: { default: script.model },
    tools: [implement(shop, handlers), implement(helper, handlers)],
    failover: "4s",
  });
});
afterAll(() => rig.close());

const startShop = (id: string) => rig.client.start(shop, { id, input: { orderId: "1" } });

async function chat(id: string, text = "Hello.") {
  const run = await rig.client.start(helper, { id, input: {} });
  await run.say(text);
  return run;
}

describe("a run", () => {
  test("goes from its start through a chat and an approval to its result", async () => {
    const id = script.add("What happened?", call("record", { reason: "broken" }));
    const run = await rig.client.start(shop, { id, input: { orderId: "1" }, memo: { tenant: "t1" } });
    expect(await run.settled()).toMatchObject({ state: "listen", phase: "waiting_input", replies: [] });
    await run.say("I want my money back.");
    expect((await run.settled()).replies).toEqual(["What happened?"]);
    await run.say("It broke.");
    const { approvals, phase } = await run.settled();
    expect(phase).toBe("waiting_approval");
    expect(approvals).toMatchObject([{ tool: "pay", subject: { amount: 80 }, roles: ["finance"], state: "pay" }]);
    expect(callsOf(id, "pay")).toEqual([]);

    await run.decide(approvals[0]!.id, finance);
    expect(await run.result()).toEqual({ receipt: "r1" });
    expect(await run.status()).toMatchObject({
      phase: "completed",
      path: ["lookup", "listen", "pay", "done"],
      data: { reason: "broken" },
      usage: { modelCalls: 2 },
      usageByState: { listen: { modelCalls: 2 } },
      replies: ["Goodbye."],
      output: { receipt: "r1" },
    });
    expect(callsOf(id, "pay").map(({ context }) => context.run)).toEqual([
      { id, rootId: id, state: "pay", memo: { tenant: "t1" } },
    ]);
    expect(JSON.stringify(script.requestsOf(id))).not.toContain("tenant");
    const trace = await traceOf(run);
    expect(trace.map(({ seq }) => seq)).toEqual(trace.map((_event, index) => index + 1));
    expect(trace.at(-1)).toMatchObject({ type: "ended", outcome: "completed" });
    await expect(run.say("Hello?")).rejects.toMatchObject({ code: "ended" });
  });

  test("is returned, and not started again, when its id is used again", async () => {
    const id = script.add(call("choose", { to: "done", reason: "" }));
    await (await chat(id)).result();
    expect((await (await rig.client.start(helper, { id, input: {} })).status()).phase).toBe("completed");
    await expect(startShop(id)).rejects.toThrow(/belongs to a run of "helper"/);
  });

  test("is driven by plain signals and queries", async () => {
    const id = script.add(call("record", { reason: "late" }));
    const handle = await rig.temporal.workflow.signalWithStart("shop", {
      workflowId: id,
      taskQueue: rig.taskQueue,
      args: [{ orderId: "1" }],
      signal: "message",
      signalArgs: [{ text: "It came late." }],
    });
    const { approvals } = await rig.client.get(id).settled();
    expect(await handle.query("status")).toMatchObject({ id, agent: "shop", phase: "waiting_approval" });
    await handle.signal("decide", { approval: approvals[0]!.id, ...finance });
    expect(await handle.result()).toEqual({ receipt: "r1" });
    expect(await handle.query("trace", { after: 2 })).toEqual((await traceOf(rig.client.get(id))).slice(2));
  });

  test("that ends itself as cancelled shows so in Temporal", async () => {
    const run = await chat(script.add(call("choose", { to: "dropped", reason: "" })));
    await expect(run.result()).rejects.toMatchObject({
      outcome: "cancelled",
      message: expect.stringMatching(/cancelled\. The user gave up\.$/),
    });
    expect((await run.status()).reason).toBe("The user gave up.");
    expect((await rig.temporal.workflow.getHandle(run.id).describe()).status.name).toBe("CANCELLED");
  });

  test("that is terminated shows as failed", async () => {
    const run = await startShop(script.add());
    await run.settled();
    await rig.temporal.workflow.getHandle(run.id).terminate("enough");
    expect(await run.settled()).toMatchObject({ phase: "failed" });
    await expect(run.result()).rejects.toThrow(/ended from outside: enough/);
  });

  test("gets an update that Temporal discarded with a workflow task, as it does when a signal meets a rollover", async () => {
    const ids: unknown[] = [];
    const startUpdate: WorkflowClientInterceptor["startUpdate"] = (input, next) => {
      if (ids.push(input.options.updateId) > 2) return next(input);
      const details = "Unable to perform workflow execution update due to unexpected workflow task failure.";
      throw new Error("Workflow Update failed", { cause: new Error(`9 FAILED_PRECONDITION: ${details}`) });
    };
    const client = await connect({
      ...rig.target,
      timeout: "60s",
      temporal: { interceptors: { workflow: [{ startUpdate }] } },
    });
    const run = await client.start(helper, { id: script.add("Yes?"), input: {} });
    await run.say("Hello.");
    expect((await run.settled()).replies).toEqual(["Yes?"]);
    expect(ids).toEqual(Array(3).fill(ids[0]));
    await client.close();
  });

  test("says which run is missing, and within its time-out that no worker is up", async () => {
    await expect(rig.client.get("nobody").status()).rejects.toThrow(RunNotFoundError);
    await expect(rig.client.get("nobody").say("Hello?")).rejects.toThrow(RunNotFoundError);
    const taskQueue = randomUUID();
    const client = await connect({ ...rig.target, taskQueue, timeout: "1s" });
    const run = await client.start(helper, { input: {} });
    await expect(run.settled()).rejects.toThrow(UnavailableError);
    const elsewhere = await connect({ ...rig.target, timeout: "1s" });
    await expect(elsewhere.get(run.id).say("Hello?")).rejects.toThrow(new RegExp(`No worker answered.*"${taskQueue}"`));
    await elsewhere.close();
    await client.close();
  });
});

describe("tools", () => {
  test("a tool that runs for longer than `failover` on a healthy worker has one attempt", async () => {
    const id = script.add(call("pay", { amount: 1 }), "Paid.");
    behaviour.set(id, () => new Promise((resolve) => setTimeout(resolve, 6000)));
    const run = await chat(id);
    expect((await run.settled()).replies).toEqual(["Paid."]);
    expect(await traceOf(run, "result")).toMatchObject([{ attempts: 1 }]);
    expect(callsOf(id, "pay")).toHaveLength(1);
  });

  test("a ToolError has one attempt, and reaches the model as the call's result", async () => {
    const id = script.add(call("getOrder", { id: "9" }), "No such order.");
    behaviour.set(id, () => Promise.reject(new ToolError("The page does not exist.", { code: "404" })));
    const run = await chat(id);
    await run.settled();
    expect(callsOf(id, "getOrder")).toHaveLength(1);
    expect(script.requestsOf(id)[1]!.messages.at(-1)).toMatchObject({
      role: "tool",
      isError: true,
      content: "Error: The page does not exist.",
    });
    expect(await traceOf(run, "result")).toMatchObject([{ error: { kind: "tool", code: "404" } }]);
  });

  test("a read that keeps throwing is retried, then fails its action and the run", async () => {
    const id = script.add();
    behaviour.set(id, () => Promise.reject(new Error("The database is down.")));
    const error = await (await startShop(id)).result().catch((error) => error);
    expect(error).toBeInstanceOf(RunError);
    expect(error.failure).toEqual({ kind: "tool", state: "lookup", message: "The database is down." });
    expect(error.message).toBe('The run failed in the state "lookup": The database is down.');
    expect(callsOf(id, "getOrder")).toHaveLength(2);
  });

  test("an idempotent write is retried under one key, blocks, and runs again when a person says so", async () => {
    const id = script.add(call("pay", { amount: 1 }), call("pay", { amount: 1 }), "Paid twice.");
    behaviour.set(id, () => Promise.reject(new Error("socket hang up")));
    const run = await chat(id);
    const { blocked, phase } = await run.settled();
    expect(phase).toBe("blocked");
    expect(blocked).toMatchObject({
      kind: "call",
      tool: "pay",
      args: { amount: 1 },
      message: expect.stringContaining("socket hang up"),
    });
    await expect(run.retry()).rejects.toThrow(/Resolve it by its id/);

    behaviour.delete(id);
    await run.resolve((blocked as { call: string }).call, { retry: true });
    await run.settled();
    const keys = callsOf(id, "pay").map(({ context }) => context.idempotencyKey);
    expect(keys.map((key) => key === keys[0])).toEqual([true, true, true, false]);
    expect(await traceOf(run, "result")).toMatchObject([{ attempts: 3 }, { attempts: 1 }]);
  });

  test("a `once` write that throws is not repeated, and takes its outcome from a person", async () => {
    const id = script.add(call("mail", { text: "Hi" }), "Sent.");
    behaviour.set(id, () => Promise.reject(new Error("timeout")));
    const run = await chat(id);
    const { call: blocked } = (await run.settled()).blocked as { call: string };
    await expect(run.resolve(blocked, { result: 7 })).rejects.toMatchObject({ code: "invalid" });
    await run.resolve(blocked, { result: null });
    await expect(run.resolve(blocked, { error: "no" })).rejects.toMatchObject({ code: "decided" });
    expect((await run.settled()).replies).toEqual(["Sent."]);
    expect(callsOf(id, "mail")).toHaveLength(1);
  });

  test("a message sent during a tool call waits, and the next request holds it", async () => {
    const id = script.add(call("getOrder", { id: "1" }), "Both heard.");
    const { open, opened } = gate();
    behaviour.set(id, () => opened);
    const run = await chat(id, "First.");
    await until(() => callsOf(id, "getOrder").length);
    await run.say("Second.");
    expect(await run.status()).toMatchObject({ phase: "calling_tool", settled: false });
    open();
    await run.settled();
    const requests = script
      .requestsOf(id)
      .map(({ messages }) => messages.map(({ role, content }) => (role === "user" ? content : role)));
    expect(requests).toEqual([["First."], ["First.", "assistant", "tool", "Second."]]);
  });
});

describe("a cancel", () => {
  test("aborts a read, whose result is `cancelled` in the next model request", async () => {
    const id = script.add(call("getOrder", { id: "1" }), "Goodbye.");
    behaviour.set(id, () => new Promise(() => {}));
    const run = await chat(id);
    await until(() => callsOf(id, "getOrder").length);
    await run.cancel();
    await expect(run.result()).rejects.toMatchObject({ outcome: "cancelled" });
    expect(callsOf(id, "getOrder")[0]!.context.signal.aborted).toBe(true);
    const { messages, run: asker } = script.requestsOf(id)[1]!;
    expect(asker.state).toBe("farewell");
    expect(messages.map(({ role }) => role)).toEqual(["user", "assistant", "tool"]);
    expect(messages[2]!.content).toContain("cancelled");
  });

  test("awaits a write that is under way", async () => {
    const id = script.add(call("pay", { amount: 1 }), "Goodbye.");
    const { open, opened } = gate();
    behaviour.set(id, () => opened);
    const run = await chat(id);
    await until(() => callsOf(id, "pay").length);
    await run.cancel();
    // `cancel` returns once Temporal has the request, which may be before the run has decided on it.
    expect(await statusWhere(run, ({ cancelling }) => cancelling)).toMatchObject({
      state: "chat",
      phase: "calling_tool",
    });
    open();
    await expect(run.result()).rejects.toThrow(RunError);
    expect(await traceOf(run, "result")).toMatchObject([{ result: { receipt: "r1" } }]);
  });

  test("aborts a model call", async () => {
    let signal: AbortSignal | undefined;
    const id = script.add((_request, context) => new Promise(() => (signal = context.signal)), "Goodbye.");
    const run = await chat(id);
    await until(() => signal);
    await run.cancel();
    await statusWhere(run, ({ phase }) => phase === "cancelled");
    expect(signal!.aborted).toBe(true);
  });
});

describe("bad input", () => {
  test("a wrong start input is refused by the client, with its path", async () => {
    const start = (input: unknown) => rig.client.start(shop, { input: input as never });
    await expect(start({ orderId: 7 })).rejects.toThrow(/input\.orderId: .*expected string/);
    await expect(start({ orderId: "1", extra: [{ at: new Date() }] })).rejects.toThrow(
      /input\.extra\[0\]\.at is a Date/,
    );
  });

  test.each([[[{ orderId: 7 }]], [[]], [["text"]], [[new Uint8Array(2)]]])(
    "a plain start with %j fails the run with `input`",
    async (args) => {
      const { workflowId } = await rig.temporal.workflow.start("shop", {
        workflowId: randomUUID(),
        taskQueue: rig.taskQueue,
        args,
      });
      const run = rig.client.get(workflowId);
      await expect(run.result()).rejects.toMatchObject({
        failure: { kind: "input", message: expect.stringMatching(/invalid: input/) },
      });
      expect((await run.status()).phase).toBe("failed");
    },
  );

  test("a Date in a tool's result is refused with its path", async () => {
    const id = script.add();
    behaviour.set(id, () => ({ id: new Date(), total: 1 }));
    await expect((await startShop(id)).result()).rejects.toThrow(/result\.id is a Date/);
  });

  test("a bad update is refused with its path, a bad signal is noted, and the run goes on", async () => {
    const id = script.add("Still here.");
    const run = await startShop(id);
    await run.settled();
    const handle = rig.temporal.workflow.getHandle(id);
    const bad: [string, unknown, string, RegExp][] = [
      ["message", { text: 7 }, "invalid", /message\.text/],
      ["message", undefined, "invalid", /message: /],
      ["event", { name: "shipped", payload: { parcel: { code: 7 } } }, "invalid", /payload\.parcel\.code/],
      ["event", { name: "constructor" }, "unknown", /no event named "constructor"/],
      ["decide", { approval: "a", verdict: "yes", by: { id: "u" } }, "invalid", /decide\.verdict/],
      ["decide", { approval: "__proto__", ...finance }, "unknown", /no open approval/],
      ["resolve", { call: "c" }, "invalid", /exactly one/],
    ];
    for (const [name, body, type, message] of bad) {
      await expect(handle.executeUpdate(name, { args: [body] })).rejects.toMatchObject({
        cause: { type, message: expect.stringMatching(message) },
      });
      await handle.signal(name, body);
    }
    await handle.signal("mesage", { text: "Hi" });
    await rig.temporal.workflowService.signalWorkflowExecution({
      namespace: rig.namespace,
      workflowExecution: { workflowId: id },
      signalName: "message",
      input: { payloads: [{ metadata: { encoding: Buffer.from("json/plain") }, data: Buffer.from("{not json") }] },
    });
    await expect(run.send("shipped", { parcel: { code: new Date() as never } })).rejects.toThrow(RefusedError);

    await run.say("Hello?");
    expect((await run.settled()).replies).toEqual(["Still here."]);
    const expected = [...bad.map(([, , , message]) => message), /no signal named "mesage"/, /Unreadable/];
    expect((await traceOf(run, "ignored")).map(({ reason }) => reason)).toEqual(
      expected.map((it) => expect.stringMatching(it)),
    );
  });

  test("an unknown agent blocks its run with the remedy, and a cancel ends it", async () => {
    const run = await rig.client.start("shpo", { input: {} });
    expect((await run.settled()).blocked?.message).toMatch(/no agent named "shpo". Export it/);
    const found = await until(async () => (await checkOn(rig.taskQueue)).find((it) => it.run === run.id));
    expect(found.problems).toMatchObject([{ severity: "warning", code: "agent-gone" }]);
    await run.cancel();
    await expect(run.result()).rejects.toMatchObject({ outcome: "cancelled" });
  });

  test("a live check of a mistyped task queue does not pass", async () => {
    await (await startShop(script.add())).settled();
    const found = await until(async () => (await checkOn("statline"))[0]);
    expect(found.problems).toMatchObject([{ severity: "error", code: "wrong-queue" }]);
  });
});

async function checkOn(taskQueue: string) {
  const client = await connect({ ...rig.target, taskQueue, timeout: "60s" });
  const found = [];
  for await (const run of client.check([shop, helper])) found.push(run);
  await client.close();
  return found;
}

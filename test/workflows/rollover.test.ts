import { implement } from "stateline/worker";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { startRig, statusWhere, traceOf, until, type Rig } from "../support/rig.js";
import { call, scripts } from "../support/scripts.js";
import { counter, NAP_MS, reader, sleeper } from "./fixtures/long.js";
import { approve, describeRun, historiesOf, range, rollOver, temporalStatus } from "./helpers.js";

const script = scripts();
const keys: { run: string; key: string }[] = [];
const keysOf = (id: string) => keys.filter(({ run }) => run === id).map(({ key }) => key);
const done = call("choose", { to: "done", reason: "" });
const fetchPage = (page: number) => call("fetch", { page, size: 100 });

let rig: Rig;
beforeAll(async () => {
  const tools = implement(reader, {
    fetch: async ({ page, size }, { run, idempotencyKey: key }) => (
      keys.push({ run: run.id, key }),
      `${page}`.padEnd(size, ".")
    ),
    pay: async (_args, { run, idempotencyKey: key }) => (keys.push({ run: run.id, key }), null),
  });
  const agents = new URL("./fixtures/long.ts", import.meta.url);
  rig = await startRig({ agents, models: { default: script.model }, tools: [tools], rolloverAfter: 30 });
});
afterAll(() => rig.close());

async function chat(id: string) {
  const run = await rig.client.start(reader, { id, input: {}, memo: { tenant: "t1" } });
  await run.say("Read it all.", { id: "first" });
  return run;
}

test("a chat rolls over early, between two messages, and loses none", async () => {
  const agents = new URL("./fixtures/long.ts", import.meta.url);
  const tools = [implement(reader, { fetch: async () => "", pay: async () => null })];
  const own = await startRig({ agents, models: { default: script.model }, tools });
  onTestFinished(() => own.close());
  const run = await own.client.start(counter, { id: "early", input: {} });
  const said = range(70).map(String);
  for (const text of said) await run.ask(text);
  await run.say("end");
  expect(await run.result()).toEqual(said);
  expect(await historiesOf(own, run.id)).toHaveLength(2);
});

describe.concurrent("a run that rolls over", () => {
  test("inside a tool loop makes each call once, and those who follow it see one unbroken trace", async () => {
    const id = script.add(...range(10).map(fetchPage), done);
    const run = await chat(id);
    const followed = [];
    for await (const event of run.events()) followed.push(event);
    expect(await run.result()).toBe(1000);
    expect((await historiesOf(rig, id)).length).toBeGreaterThan(3);
    expect([keysOf(id).length, new Set(keysOf(id)).size]).toEqual([10, 10]);
    const results = script
      .requestsOf(id)
      .at(-1)!
      .messages.filter(({ role }) => role === "tool");
    expect(results.map(({ content }) => parseInt(content))).toEqual(range(10));
    expect(followed.map(({ seq }) => seq)).toEqual(range((await run.status()).seq).map((index) => index + 1));
    expect(await traceOf(run)).toEqual(followed);
    expect((await describeRun(rig, id)).memo).toMatchObject({ tenant: "t1" });
  });

  test("keeps its budget", async () => {
    const id = script.add(...range(20).map(fetchPage));
    await expect((await chat(id)).result()).rejects.toThrow(/12 of 12 model calls/);
    expect(script.requestsOf(id)).toHaveLength(12);
  });

  test("keeps an approval with its votes, the inbox, and the ids that it has seen", async () => {
    const id = script.add(call("pay", { note: "rent" }), done);
    const run = await chat(id);
    const [approval] = (await run.settled()).approvals;
    await run.decide(approval!.id, approve("ann"));
    await run.say("And then stop.");
    await rollOver(rig, id);
    await run.say("Read it all.", { id: "first" });
    const [renewed] = (await run.settled()).approvals;
    await expect(run.decide(approval!.id, approve("bob"))).rejects.toMatchObject({ code: "decided" });
    await expect(run.decide(renewed!.id, approve("ann"))).rejects.toMatchObject({ code: "repeated" });
    await run.decide(renewed!.id, approve("bob"));
    await run.result();
    const said = script
      .requestsOf(id)
      .at(-1)!
      .messages.filter((it) => it.role === "user" && !it.note);
    expect(said.map(({ content }) => content)).toEqual(["Read it all.", "And then stop."]);
    expect(keysOf(id)).toHaveLength(1);
  });

  test("while a cancel is under way still ends as cancelled", async () => {
    const run = await chat(script.add("Yes?"));
    await run.cancel();
    await statusWhere(run, ({ state }) => state === "linger");
    await rollOver(rig, run.id);
    await run.say("Bye.");
    await expect(run.result()).rejects.toMatchObject({ outcome: "cancelled" });
    expect(await temporalStatus(rig, run.id)).toBe("CANCELLED");
  });

  test("still gives its messages when Temporal has dropped its earliest history", async () => {
    const run = await rig.client.start(counter, { input: {} });
    const { runId } = await describeRun(rig, run.id);
    for (const letter of "ab") {
      await run.say(letter.repeat(20_000));
      await rollOver(rig, run.id);
    }
    await run.say("c");
    const workflowExecution = { workflowId: run.id, runId };
    await rig.temporal.workflowService.deleteWorkflowExecution({ namespace: rig.namespace, workflowExecution });
    await until(() =>
      rig.temporal.workflow
        .getHandle(run.id, runId)
        .describe()
        .then(
          () => false,
          () => true,
        ),
    );
    expect((await traceOf(run, "message")).map(({ text }) => text[0])).toEqual(["a", "b", "c"]);
  });
});

test("200 messages and an approval across rollovers are each answered, and handled once and in order", async () => {
  const run = await rig.client.start(counter, { input: {} });
  await run.say("ask");
  const handle = rig.temporal.workflow.getHandle(run.id);
  const senders = ["a", "b", "c", "signal"];
  const sendAll = (numbers: number[]) =>
    Promise.all(
      senders.map(async (sender) => {
        for (const text of numbers.map((number) => `${sender} ${number}`))
          await (sender === "signal" ? handle.signal("message", { text }) : run.say(text));
      }),
    );
  await sendAll(range(50).slice(0, 25));
  await run.decide((await run.settled()).approvals[0]!.id, approve());
  await sendAll(range(50).slice(25));
  await run.say("end");
  const heard = await run.result();
  for (const sender of senders)
    expect(heard.filter((text) => text.startsWith(sender))).toEqual(range(50).map((number) => `${sender} ${number}`));
  expect((await historiesOf(rig, run.id)).length).toBeGreaterThan(3);
});

test("a timer keeps its time through a restart and a rollover, and fires once", async () => {
  const run = await rig.client.start(sleeper, { input: {} });
  await run.settled();
  await rig.startWorker();
  await rollOver(rig, run.id);
  await run.result();
  const entered = await traceOf(run, "entered");
  expect(entered.map(({ via }) => via)).toEqual(["start", "timeout"]);
  const [began, ended] = entered.map(({ at }) => Date.parse(at));
  expect(ended! - began!).toBeGreaterThanOrEqual(NAP_MS);
  const timers = (await historiesOf(rig, run.id)).at(-1)!.flatMap((it) => it.timerStartedEventAttributes ?? []);
  for (const { startToFireTimeout } of timers) expect(Number(startToFireTimeout!.seconds)).toBeLessThan(NAP_MS / 1000);
});

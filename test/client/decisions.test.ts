// Reading a run from its history. The model is scripted.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Connection } from "@temporalio/client";
import type { Payload, SerializationContext } from "@temporalio/common";
import { connect, type Client, type ClientOptions } from "stateline/client";
import { chatHandler } from "stateline/http";
import { folderStore, implement } from "stateline/worker";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { readDecisions } from "../../src/client/decisions.js";
import { linkOf, readPast } from "../../src/client/past.js";
import { gather } from "../../src/cli/report/gather.js";
import { figuresOf } from "../../src/cli/report/figures.js";
import { svgOf } from "../../src/cli/graph/svg.js";
import { conversationIn, withConversation } from "../../src/runtime/carry.js";
import { Random } from "../../src/testing/explore/random.js";
import * as agents from "../histories/agents.js";
import { expectDecided, wire } from "../support/decisions.js";
import { startRig, traceOf, until, type Rig } from "../support/rig.js";
import { describeRun, historiesOf, range, rollOver } from "../workflows/helpers.js";
import { countingConnection } from "../workflows/thrifty.js";

/** A message names the calls that answer it, as in "look hold". The reply repeats the message. */
async function generate({ messages }) {
  const said = messages.findLast(({ role, content }) => role === "user" && content.startsWith("> "))?.content ?? "";
  const names = messages.at(-1).role === "tool" ? [] : (said.match(/look|hold/g) ?? []);
  const calls = names.map((name, amount) => ({ name, args: { amount } }));
  return calls.length > 0 ? { text: "", calls } : { text: `Re ${said.slice(0, 200)}` };
}
const echo = (args) => args;
const handlersOf = ({ contract }) => Object.fromEntries(Object.keys(contract.tools).map((name) => [name, echo]));
const { glancer } = agents;
const setup = {
  agents: new URL("../histories/agents.ts", import.meta.url),
  models: { default: { name: "scripted", generate } },
  tools: Object.values(agents).map((agent) => implement(agent, handlersOf(agent))),
  rolloverAfter: 80,
};
const rig = await startRig(setup);
afterAll(() => rig.close());

async function newClient(options: ClientOptions = {}, { target }: Rig = rig) {
  const client = await connect({ ...target, timeout: "60s", ...options });
  onTestFinished(() => client.close());
  return client;
}

async function decisionsOf(client: Client, id: string) {
  const all = [];
  for await (const it of readDecisions(linkOf(client), id)) all.push(it);
  return all;
}

/** The trace as each execution's query gives it. */
async function askedTrace(client: Client, id: string, on: Rig = rig) {
  const runIds = (await historiesOf(on, id)).map(
    (events) => events.at(-1)!.workflowExecutionContinuedAsNewEventAttributes && events[0]!,
  );
  const trace = [];
  for (const start of runIds) {
    const runId = start?.workflowExecutionStartedEventAttributes!.originalExecutionRunId ?? undefined;
    const ask = () => linkOf(client).read<never>(id, { what: "trace", after: trace.at(-1)?.seq ?? 0 }, { runId });
    for (let page; (page = await ask()).events.length > 0;) trace.push(...page.events);
  }
  return trace;
}

test.each([1, 2, 3])("a seeded run (%i) reads as its queries answer, live and afterwards", async (seed) => {
  const random = new Random(seed);
  const run = await rig.client.start(glancer, { input: {}, memo: { tenant: "t1" } });
  const handle = rig.temporal.workflow.getHandle(run.id);
  const followed = [];
  const following = (async () => {
    for await (const event of run.events()) followed.push(event);
  })();
  const said = [];
  // Most inputs do not wait for the answer before, so the run refuses some of the decisions that come with outcomes.
  for (const turn of range(16)) {
    const text = `> ${turn} ${random.pick(["", "look", "look", "hold", "look look hold"])} ${"x".repeat(turn * 9)}`;
    said.push(text);
    await random.pick([() => run.say(text), () => run.ask(text), () => handle.signal("message", { text })])();
    if (random.chance(0.2)) await handle.signal("message", random.pick([undefined, new Uint8Array(3), { text: 1 }]));
    if (random.chance(0.3)) await run.settled();
  }
  await run.settled();
  const [asked, recorded] = [await run.status(), await run.status({ recorded: true })];
  expect(recorded).toEqual(asked);
  await run.cancel();
  await following;

  const client = await newClient();
  const trace = await askedTrace(client, run.id);
  expect(followed).toEqual(trace);
  expect(await traceOf(client.get(run.id))).toEqual(trace);
  const decisions = await decisionsOf(client, run.id);
  expect(wire(decisions.flatMap(({ decision }) => decision.trace ?? []))).toEqual(trace);
  expect(decisions.filter(({ event }) => event.type === "resume")).not.toEqual([]);
  for (const [index, { event, decision }] of decisions.entries())
    expectDecided(glancer, decisions[index - 1]?.state, event, decision);
  const texts = decisions.flatMap(({ event }) => (event.type === "input" ? (event.body?.text ?? []) : []));
  expect(texts.filter((text) => text !== 1).sort()).toEqual(said.sort());
  expect(decisions.every(({ event }) => event.memo.tenant === "t1")).toBe(true);
});

test("the trace, past steps, a chat and the report need no worker, and a closed execution is read once", async () => {
  const own = await startRig(setup);
  onTestFinished(() => own.close());
  const run = await own.client.start(glancer, { input: {} });
  for (const turn of range(8)) await run.ask(`> ${turn} look`);
  const trace = await askedTrace(own.client, run.id, own);
  await own.stopWorker();

  const { connection, rpcs } = await countingConnection(own.address);
  onTestFinished(() => connection.close());
  const client = await newClient({ connection, address: undefined }, own);
  await decisionsOf(client, run.id);
  const fetched = rpcs.GetWorkflowExecutionHistory;
  expect(fetched).toBeGreaterThan(1);
  expect(await traceOf(client.get(run.id))).toEqual(trace);
  expect((await readPast(linkOf(client), run.id, 2)).snapshot.step).toBe(2);
  expect((await load(client, run.id)).messages).toHaveLength(16);
  expect([rpcs.QueryWorkflow, rpcs.GetWorkflowExecutionHistory]).toEqual([undefined, fetched]);

  const options = { limit: 10, taskQueue: own.taskQueue };
  const gathered = await until(() => gather(client, "glancer", options, () => undefined).catch(() => undefined));
  const { figures, marks } = figuresOf(gathered, new Date());
  expect(figures).toMatchObject({ runs: 1, states: [{ name: "talk" }], waiting: [{ phase: "waiting_input" }] });
  expect([gathered.isTraced, svgOf(gathered.diagram, marks).source]).toEqual([true, expect.stringContaining("talk")]);
  expect(rpcs.QueryWorkflow).toBeUndefined();
});

test("a run is read through a codec whose key depends on the context, and from the store", async () => {
  const keyOf = ({ type, workflowId, activityId, isLocal }: SerializationContext & Record<string, unknown>) =>
    Buffer.from(JSON.stringify([type, workflowId, activityId, isLocal]));
  const flip = async (payloads: Payload[], context) => {
    const key = keyOf(context);
    return payloads.map((it) => ({ ...it, data: it.data?.map((byte, index) => byte ^ key[index % key.length]!) }));
  };
  const dataConverter = { payloadCodecs: [{ encode: flip, decode: flip }] };
  const folder = mkdtempSync(join(tmpdir(), "stateline-decisions-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const store = folderStore(folder);
  const own = await startRig({ ...setup, store, temporal: { dataConverter }, client: { temporal: { dataConverter } } });
  onTestFinished(() => own.close());

  const run = await own.client.start(glancer, { input: {} });
  const said = [`> look ${"x".repeat(300_000)}`, ...range(6).map((turn) => `> ${turn} hold`)];
  for (const text of said) await run.ask(text);
  const decisions = await decisionsOf(own.client, run.id);
  expect(decisions.flatMap(({ event }) => (event.type === "input" ? event.body.text : []))).toEqual(said);
  const trace = await askedTrace(own.client, run.id, own);
  expect(await traceOf(run)).toEqual(trace);

  const storeless = await newClient({ temporal: { dataConverter } }, own);
  expect(await traceOf(storeless.get(run.id))).toEqual(trace);
  await expect(decisionsOf(storeless, run.id)).rejects.toMatchObject({ code: "store-failed" });
});

test("a client whose own connection cannot take a page of history asks a worker for the trace", async () => {
  const run = await rig.client.start(glancer, { input: {} });
  for (const turn of range(4)) await run.ask(`> ${turn}`);
  const channelArgs = { "grpc.max_receive_message_length": 8000 };
  const connection = await Connection.connect({ address: rig.address, channelArgs, interceptors: [] });
  onTestFinished(() => connection.close());
  const client = await newClient({ connection, address: undefined });
  expect(await traceOf(client.get(run.id))).toEqual(await traceOf(run));
  await expect(decisionsOf(client, run.id)).rejects.toThrow("grpc.max_receive_message_length");
});

async function load(client: Client, id: string, query = "") {
  const authorize = () => ({ run: id, by: { id: "ann" } });
  const handler = chatHandler({ client, agent: glancer, authorize, basePath: "/chat", show: { tools: { look: {} } } });
  const response = await handler(new Request(`http://localhost/chat/one?${query}`));
  return response.ok ? response.json() : `${response.status} ${await response.text()}`;
}

test("a page loads the latest turns first, and the pages add up to the whole", async () => {
  const run = await rig.client.start(glancer, { input: {} });
  for (const turn of range(7)) await run.ask(`> ${turn} ${turn % 2 ? "look" : ""}`);
  const whole = await load(rig.client, run.id);
  const pages = [await load(rig.client, run.id, "turns=3")];
  while (pages[0].before) pages.unshift(await load(rig.client, run.id, `turns=3&before=${pages[0].before}`));
  expect(pages.map(({ messages }) => messages.length)).toEqual([2, 6, 6]);
  expect(pages.flatMap(({ messages }) => messages)).toEqual(whole.messages);
  expect(pages.at(-1).state).toEqual(whole.state);
  expect(await load(rig.client, run.id, "turns=0")).toBe("400 `turns` must be a whole number from 1.");
});

test("a chat keeps its conversation when Temporal has deleted all its earlier executions", async () => {
  const run = await rig.client.start(glancer, { input: {} });
  const earlier = new Set<string>();
  // Each is longer than the end of the trace that a rollover carries.
  for (const turn of range(4)) {
    await run.ask(`> ${turn} ${"x".repeat(20_000)}`);
    earlier.add((await describeRun(rig, run.id)).runId);
    await rollOver(rig, run.id);
  }
  await run.ask("> last");
  const before = await load(rig.client, run.id);
  expect(before.messages).toHaveLength(10);
  for (const runId of earlier) {
    const workflowExecution = { workflowId: run.id, runId };
    await rig.temporal.workflowService.deleteWorkflowExecution({ namespace: rig.namespace, workflowExecution });
  }
  const fetch = (runId: string) => rig.temporal.workflow.getHandle(run.id, runId).fetchHistory();
  for (const runId of earlier) await until(() => fetch(runId).then(() => false, Boolean));

  const client = await newClient();
  expect(await load(client, run.id)).toEqual(before);
  expect((await decisionsOf(client, run.id))[0]!.event.type).toBe("resume");
});

test("a conversation that outgrows its room loses its oldest parts", () => {
  const random = new Random(1);
  const said = range(300).map((seq) => ({
    seq,
    type: "message",
    text: range(1000).reduce((text) => text + random.pick([..."abcdefgh"]), ""),
  }));
  const carry = (room: number) =>
    conversationIn(
      range(3).reduce((it, n) => withConversation(it, said.slice(n * 100, n * 100 + 100), room), undefined),
    );
  expect(carry(1_000_000)).toEqual(said);
  const kept = carry(100_000);
  expect(kept.length).toBeGreaterThan(100);
  expect(kept.length).toBeLessThan(300);
  expect(kept).toEqual(said.slice(-kept.length));
  expect(withConversation(undefined, [{ seq: 1, type: "settled" }], 1000)).toBeUndefined();
});

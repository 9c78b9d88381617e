import { SpanStatusCode } from "@opentelemetry/api";
import type { Histogram } from "@opentelemetry/sdk-metrics";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { observer } from "../../src/observe/index.js";
import { traceOf, until } from "../support/rig.js";
import { backend } from "./backend.js";
import { decide, finish, PRIVATE, startClaims, type Claims } from "./claims.js";

// A test here starts up to four workers.
vi.setConfig({ testTimeout: 300_000 });

let claims: Claims;
beforeAll(async () => void (claims = await startClaims({ idle: true })));
afterAll(() => claims.close());

test("spans form one tree, none doubled, though the run is queried, rolls over and moves between workers", async () => {
  const seen = backend({ provider: "openai" });
  const replaceWorker = () => claims.startWorker({ telemetry: seen.telemetry, rolloverAfter: 25 });
  await replaceWorker();
  const run = await claims.open({ amount: 250, note: PRIVATE });
  for (let queries = 0; queries < 5; queries++) await run.status();
  await replaceWorker();
  await decide(run, "approve");
  await replaceWorker();
  await finish(run);
  await seen.ended();

  // A new worker replays the parent and the child to answer, and finds the same ids.
  const [events, [child]] = [await traceOf(run), await traceOf(run, "child")];
  const childEvents = await traceOf(claims.client.get(child!.run));
  await replaceWorker();
  expect([await traceOf(run), await traceOf(claims.client.get(child!.run))]).toEqual([events, childEvents]);
  expect((await claims.temporal.workflow.getHandle(run.id).describe()).memo).toHaveProperty(["stateline.startedAt"]);

  const spans = seen.spans();
  const treeUnder = (id: string | undefined, indent: string): string[] =>
    spans
      .filter((span) => span.parentSpanContext?.spanId === id)
      .flatMap((span) => [indent + span.name, ...treeUnder(span.spanContext().spanId, `${indent}  `)]);
  const tree = treeUnder(undefined, "");
  expect(tree).toEqual([
    "invoke_agent claim",
    "  state assess",
    "    chat scripted",
    "    execute_tool lookUp",
    "    chat scripted",
    "  state decide",
    "  state sign_off",
    "    approval sign_off",
    "  state pay",
    "    execute_tool pay",
    "  state ship",
    "  state audit",
    "    child audit",
    "      invoke_agent audit",
    "        state read",
    "          chat scripted",
    "        state file",
    "          execute_tool file",
    "        state filed",
    "  state paid",
  ]);
  expect(spans).toHaveLength(tree.length);
  expect(new Set(spans.map((span) => span.spanContext().traceId))).toEqual(new Set([seen.logs[0]!.trace_id]));
  expect(spans[0]!.attributes).toMatchObject({
    "gen_ai.operation.name": "chat",
    "gen_ai.provider.name": "openai",
    "gen_ai.request.model": "scripted",
    "gen_ai.usage.input_tokens": 100,
    "gen_ai.usage.output_tokens": 20,
    "gen_ai.conversation.id": run.id,
  });

  const logged = seen.logs.filter((record) => record.run === run.id);
  expect(logged.map(({ seq, state, event }) => [seq, state, event])).toEqual(
    events.map(({ seq, state, type }) => [seq, state, type]),
  );
  expect(seen.everything()).not.toContain(PRIVATE);

  expect((await seen.points("stateline.state.entries")).map(({ value }) => value)).toEqual(Array(10).fill(1));
  const tokens = (await seen.points("gen_ai.client.token.usage")).map(({ value }) => (value as Histogram).sum);
  expect(tokens).toEqual([200, 40, 100, 20]);
  const [asked, closed] = ["approval", "closed"].map((type) => Date.parse(events.find((it) => it.type === type)!.at));
  expect(await seen.points("stateline.approval.wait")).toMatchObject([
    { attributes: { "stateline.outcome": "approved" }, value: { count: 1, sum: (closed! - asked!) / 1000 } },
  ]);
});

test("a failure marks its state and the run, and keeps its text out", async () => {
  const seen = backend();
  await claims.startWorker({ telemetry: seen.telemetry });
  await claims.open({ amount: -1 });
  await seen.ended();
  const failed = seen.spans().filter(({ status }) => status.code === SpanStatusCode.ERROR);
  expect(failed.map(({ name, attributes }) => [name, attributes["error.type"]])).toEqual([
    ["chat scripted", "invalid"],
    ["state assess", "model"],
    ["invoke_agent claim", "failed"],
  ]);
  expect(seen.everything()).not.toContain(PRIVATE);
});

test("content is included when asked for, and a worker with no telemetry reports nothing", async () => {
  const seen = backend({ content: true });
  await claims.startWorker({ telemetry: seen.telemetry });
  const run = await claims.open({ amount: 5 });
  const call = await until(() => seen.spans().find(({ name }) => name === "execute_tool lookUp"));
  expect(call.attributes).toMatchObject({
    "gen_ai.tool.call.arguments": `{"name":"${PRIVATE}"}`,
    "gen_ai.tool.call.result": `"${PRIVATE} is a customer."`,
  });
  await claims.startWorker();
  const before = seen.everything();
  await finish(run);
  expect(seen.everything()).toBe(before);
});

test("events of a workflow task that runs twice are reported once", () => {
  const seen = backend();
  const observe = observer(seen.telemetry);
  const self = { id: "a", agent: "claim", key: "k", rootId: "a" };
  const ended = { seq: 2, at: new Date(5).toISOString(), state: "paid", type: "ended", outcome: "completed" } as const;
  for (let times = 0; times < 2; times++) observe("default", { self, startedAt: 0, opened: {}, events: [ended] });
  expect([seen.spans().length, seen.logs.length]).toEqual([1, 1]);
});

test("a model call that fails has a span and a duration, with the kind of its error and none of its text", async () => {
  const seen = backend();
  await claims.startWorker({ telemetry: seen.telemetry });
  await claims.open({ amount: -1 });
  await seen.ended();
  const chats = seen.spans().filter(({ name }) => name === "chat scripted");
  expect(chats).toMatchObject([{ status: { code: SpanStatusCode.ERROR }, attributes: { "error.type": "invalid" } }]);
  expect(await seen.points("gen_ai.client.operation.duration")).toMatchObject([
    { attributes: { "error.type": "invalid" } },
  ]);
  expect(seen.everything()).not.toContain(PRIVATE);
});

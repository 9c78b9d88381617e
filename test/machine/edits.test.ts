// The rules for each kind of edit, on the pure step. workflows/deploys/deploys.test.ts shows the same code on a server.
import { agent, tool, type Agent } from "stateline";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { definitionOf } from "../../src/machine/definition/definition.js";
import { checkRun } from "../../src/machine/check-run.js";
import { statusOf } from "../../src/machine/view/status.js";
import { step } from "../../src/machine/step.js";
import type { RunEvent } from "../../src/machine/format/events.js";
import { applyPatch } from "../../src/machine/format/patch.js";
import type { RunState } from "../../src/machine/format/snapshot.js";
import { NO_USAGE } from "../../src/machine/format/usage.js";
import { Driver } from "./driver.js";

const none = () => ({});
const write = tool({ description: "Write.", effect: "once", input: z.object({}), output: z.null() });
const done = { kind: "final", output: () => null };
const wait = { kind: "wait", on: { go: "done" } };
const act = (name: string, next = "done") => ({ kind: "action", tool: name, args: none, next });

/** A machine that starts in `a`. It is untyped, so that a test can give just what differs. */
function machine(states: object, settings: object = {}, contract: object = {}): Agent {
  const [empty, tools, events] = [z.object({}), { pay: write, refund: write }, { go: z.null(), later: z.number() }];
  return agent({ name: "test", input: empty, data: empty, output: z.null(), tools, events, ...contract }).machine({
    ...{ init: none, initial: "a", states: { done, ...states }, ...settings },
  } as never);
}

function start(first: Agent) {
  let state: RunState | undefined;
  const run = {
    on(version: Agent, happening: RunEvent = { type: "resume" }, now = 1000) {
      const decision = step(definitionOf(version), state, { ...happening, now });
      state = applyPatch(state, decision.patch);
      return { ...statusOf(state.snapshot), wake: state.snapshot.wake?.at, commands: decision.commands ?? [] };
    },
    succeed(version: Agent) {
      const id = Object.keys(state!.snapshot.visit.calls)[0]!;
      return run.on(version, { type: "tool", id, outcome: { attempts: 1, result: null } });
    },
    check: (version: Agent) => checkRun(definitionOf(version), state!.snapshot, 1000).map(({ code }) => code),
  };
  run.on(first, { type: "start", self: { id: "r", agent: "test", key: "key", rootId: "r" }, input: {} }, 0);
  return run;
}

const event = (name: string, payload: unknown = null): RunEvent => ({
  type: "input",
  name: "event",
  body: { name, payload },
  via: "signal",
});

describe("a time-out", () => {
  const timed = (after: string) => machine({ a: { ...wait, timeout: { after, to: "done" } } });

  test("that a state gains counts from when the run first meets it", () => {
    const run = start(machine({ a: wait }));
    expect(run.on(timed("5s")).wake).toBe(6000);
    expect(run.on(timed("5s"), { type: "wake", at: 6000 }, 6000).phase).toBe("completed");
  });

  test("that is running keeps its time", () => {
    expect(start(timed("5s")).on(timed("1h")).wake).toBe(5000);
  });

  test("that a state loses does not fire", () => {
    const status = start(timed("5s")).on(machine({ a: wait }), { type: "wake", at: 5000 }, 5000);
    expect(status).toMatchObject({ phase: "waiting_input", path: ["a"], wake: undefined });
  });
});

describe("stored data", () => {
  const nested = (fields: z.ZodRawShape) => ({ data: z.object({ user: z.object(fields) }) });
  const before = machine(
    { a: wait },
    { init: () => ({ user: { id: 1, age: 2 } }) },
    nested({ id: z.number(), age: z.number() }),
  );

  test("is never dropped in silence, however deep the field", () => {
    const after = machine({ a: wait }, {}, nested({ id: z.number() }));
    expect(start(before).check(after)).toEqual(["data-misfit"]);
    expect(start(before).on(after).blocked?.message).toContain("data.user.age is not in the schema");
  });

  test("reaches `migrate` with the state's name as it was stored", () => {
    const migrate = ({ state }: { state: string }) => ({ user: { from: state } });
    const after = machine({ b: wait }, { initial: "b", renamed: { a: "b" }, migrate }, nested({ from: z.string() }));
    expect(start(before).on(after)).toMatchObject({ state: "b", data: { user: { from: "a" } } });
  });

  test.each([
    ["throws", () => JSON.parse("{"), "`migrate` threw"],
    ["makes invalid data", none, "`migrate` made invalid data"],
  ])("is kept where `migrate` %s", (_what, migrate, message) => {
    const after = machine({ a: wait }, { migrate }, nested({ id: z.string() }));
    expect(start(before).check(after)).toEqual(["data-misfit"]);
    expect(start(before).on(after)).toMatchObject({
      data: { user: { id: 1, age: 2 } },
      blocked: { message: expect.stringContaining(message) },
    });
  });

  test.each([wait, { kind: "model", prompt: "Talk.", chat: true }])(
    "must have what a $kind state now requires",
    (a) => {
      const after = machine({ a: { ...a, requires: ["id"] } }, {}, { data: z.object({ id: z.number().optional() }) });
      expect(start(machine({ a })).check(after)).toEqual(["data-misfit"]);
    },
  );
});

describe("a state's work", () => {
  const gated = { policies: { pay: { approval: { reason: "Why not?" } } } };

  test("that has not begun is dropped when the state calls another tool", () => {
    const run = start(machine({ a: act("pay") }, gated));
    const after = machine({ a: act("refund") });
    expect(run.check(after)).toEqual(["call-changed", "state-restarts"]);
    const { approvals, commands } = run.on(after);
    expect(approvals).toEqual([]);
    expect(commands.filter(({ type }) => type === "tool")).toMatchObject([{ tool: "refund" }]);
  });

  test("that has begun blocks the run when the state calls another tool, and its result is kept", () => {
    const [before, after] = [machine({ a: act("pay") }), machine({ a: act("refund") })];
    const run = start(before);
    expect(run.check(after)).toEqual(["call-changed"]);
    expect(run.succeed(after)).toMatchObject({ phase: "blocked", commands: [] });
    expect(run.on(before).phase).toBe("completed");
  });

  test("is flagged when its tool has another effect", () => {
    const after = machine({ a: act("pay") }, {}, { tools: { pay: { ...write, effect: "idempotent" } } });
    expect(start(machine({ a: act("pay") })).check(after)).toEqual(["call-changed"]);
  });

  test("earns a warning when a new policy would deny it", () => {
    const after = machine({ a: act("pay") }, { policies: { pay: { deny: () => "No more." } } });
    expect(start(machine({ a: act("pay") }, gated)).check(after)).toEqual(["call-denied"]);
  });

  const child = (name: string, input = z.object({})) => machine({ a: wait }, {}, { name, input });
  const fork = (agents: object) =>
    machine({ a: { kind: "parallel", agents, inputs: () => ({ x: {}, y: {} }), next: "done" } });

  test("blocks the run when the state names other children", () => {
    const run = start(fork({ x: child("one") }));
    expect(run.check(fork({ x: child("one") }))).toEqual([]);
    for (const after of [fork({ x: child("two") }), fork({ x: child("one"), y: child("one") })]) {
      expect(run.check(after)).toEqual(["call-changed"]);
      expect(run.on(after).blocked?.message).toContain("other children");
    }
  });

  test("is flagged when a child that has yet to start would refuse its input", () => {
    const fanOut = (each: Agent) =>
      machine({ a: { kind: "parallel", agent: each, inputs: () => [{}, {}], concurrency: 1, next: "done" } });
    expect(start(fanOut(child("one"))).check(fanOut(child("one", z.object({ id: z.string() }))))).toEqual([
      "call-changed",
    ]);
  });
});

test("a state that is mapped to one that the run failed does not count as passing it", () => {
  const verify = { kind: "wait", on: { go: "pay" }, timeout: { after: "1s", to: "survey" } };
  const policies = { pay: { after: ["a"] } };
  const rest = { kind: "wait", on: { go: "pay" } };
  const before = machine({ a: verify, survey: { kind: "wait", on: { go: "rest" } }, rest, pay: act("pay") });
  const run = start(before);
  run.on(before, { type: "wake", at: 1000 });
  run.on(before, event("go"));
  const after = machine({ a: verify, rest, pay: act("pay") }, { policies, renamed: { survey: "a" } });
  expect(run.on(after, event("go")).error).toMatchObject({ kind: "denied" });
});

test("a call whose gate was passed under another version's name waits for that version, and is not denied", () => {
  const version = (gate: string, renamed = {}) =>
    machine(
      { [gate]: { kind: "wait", on: { go: "rest" } }, rest: { kind: "wait", on: { go: "pay" } }, pay: act("pay") },
      { initial: gate, policies: { pay: { after: [gate] } }, renamed },
    );
  const [old, current] = [version("a"), version("b", { a: "b" })];
  const run = start(old);
  run.on(current, event("go"));
  expect(run.on(old, event("go"))).toMatchObject({
    blocked: { kind: "bug", message: expect.stringMatching(/has passed "b", which is gone/) },
  });
  expect(run.on(current)).toMatchObject({ state: "pay", phase: "calling_tool" });
});

test("a yes that the user takes back returns to its question, under that state's new name", () => {
  const version = (name: string, renamed = {}) =>
    machine(
      {
        [name]: { kind: "approval", askUser: true, reason: "Pay?", subject: none, approved: "pay", rejected: "done" },
        pay: act("pay"),
      },
      { initial: name, renamed },
    );
  const [old, current] = [version("a"), version("b", { a: "b" })];
  const say = (text: string, sentAt: number): RunEvent => ({
    type: "input",
    name: "message",
    body: { text },
    via: "signal",
    sentAt,
  });
  const idOf = ({ commands }, type: string) => commands.find((command) => command.type === type).id;
  const run = start(old);
  const reading = idOf(run.on(old, say("Yes", 2000), 2000), "model");
  const outcome = { answer: { text: "yes" }, usage: NO_USAGE, attempts: 1, ms: 1 };
  const id = idOf(run.on(old, { type: "model", id: reading, outcome }, 3000), "tool");
  run.on(current, say("Wait, no!", 4000), 4000);
  const again = idOf(run.on(current, { type: "tool", id, outcome: { aborted: true, attempts: 0 } }, 5000), "model");
  const status = run.on(current, { type: "model", id: again, outcome: { ...outcome, answer: { text: "no" } } }, 6000);
  expect([status.path.slice(0, 3), status.blocked]).toEqual([["b", "pay", "b"], undefined]);
});

test("an event in the inbox is flagged when its schema no longer takes it", () => {
  const before = machine({ a: wait });
  const run = start(before);
  run.on(before, event("later", 1));
  expect(run.check(before)).toEqual([]);
  expect(run.check(machine({ a: wait }, {}, { events: { go: z.null(), later: z.string() } }))).toEqual([
    "event-misfit",
  ]);
});

describe("a call that could be undone", () => {
  const states = { a: act("pay", "b"), b: wait };
  const undoing = (args: () => object) => machine(states, { policies: { pay: { undo: { tool: "refund", args } } } });
  function paid() {
    const run = start(undoing(none));
    run.succeed(undoing(none));
    return run;
  }

  test("is flagged when its undo is gone, and the run's end says that it was not undone", () => {
    expect(paid().check(machine(states))).toEqual(["undo-changed"]);
    expect(paid().on(machine(states), { type: "cancel" })).toMatchObject({
      phase: "cancelled",
      error: { code: "not-undone" },
    });
  });

  test("is flagged when its undo throws, and is undone after the fix", () => {
    const [run, broken] = [paid(), undoing(() => JSON.parse("{"))];
    expect(run.check(broken)).toEqual(["undo-changed"]);
    expect(run.on(broken, { type: "cancel" }).phase).toBe("blocked");
    expect(run.on(undoing(none)).commands).toMatchObject([{ tool: "refund" }]);
  });
});

test("a blocked run tries again after 10 seconds, then twice as long each time, up to an hour", () => {
  const [run, broken] = [start(machine({ a: wait })), machine({})];
  const waits = [];
  for (let now = 1000; waits.length < 11; now += waits.at(-1)!)
    waits.push(run.on(broken, { type: "wake", at: now }, now).wake! - now);
  expect(waits.map((ms) => ms / 1000)).toEqual([10, 20, 40, 80, 160, 320, 640, 1280, 2560, 3600, 3600]);
});

test("a cancel that meets a lost state gives `onCancel` one more chance, and then ends the run without it", () => {
  const [run, broken] = [start(machine({ a: wait })), machine({}, { onCancel: "done" })];
  const { phase, wake } = run.on(broken, { type: "cancel" });
  expect(phase).toBe("blocked");
  expect(run.on(broken, { type: "wake", at: wake! }, wake).phase).toBe("cancelled");
});

test("a correction waits for the version that knows the state which collected its field", () => {
  const data = z.object({ payee: z.string().optional() });
  const version = (ask: string, renamed = {}) =>
    machine(
      { [ask]: { kind: "model", chat: true, prompt: "Ask.", collect: ["payee"], next: "rest" }, rest: wait },
      { initial: ask, correctable: ["payee"], meanwhile: { prompt: "Answer." }, renamed },
      { data },
    );
  const [old, current] = [version("a"), version("b", { a: "b" })];
  const run = new Driver(current).say("Pay x.").model(["record", { payee: "x" }]);
  expect(checkRun(definitionOf(old), run.state.snapshot, 0)).toMatchObject([{ code: "state-gone" }]);
  run.say("No, y.").agent = old;
  expect(run.model(["record", { payee: "y" }]).status.blocked).toMatchObject({
    message: expect.stringMatching(/has passed "b", which is gone/),
  });
  run.agent = current;
  run.feed({ type: "resume" });
  expect(run.status).toMatchObject({ state: "rest", data: { payee: "y" } });
});

import { describe, expect, test } from "vitest";
import { build } from "./build.js";
import { Driver } from "./driver.js";

const action = (options: object = {}) => ({ kind: "action", tool: "read", args: () => ({}), next: "end", ...options });
const think = { kind: "model", prompt: "Work.", tools: ["read", "write"], next: "end" };
const wait = { kind: "wait", on: { pong: "end" } };
const start = (...args: Parameters<typeof build>) => new Driver(build(...args));
const boom = () => {
  throw new Error("boom");
};

describe("a failure", () => {
  test("goes to the state's `onError`, else the machine's, else ends the run", () => {
    const own = { onError: { to: "b", update: ({ error }) => ({ a: error.code }) } };
    const fail = (run: Driver) => run.tool({ error: "Gone.", code: "404" }).status;
    expect(fail(start({ a: action(own), b: wait, c: wait }, { onError: "c" }))).toMatchObject({
      state: "b",
      data: { a: "404" },
    });
    expect(fail(start({ a: action(), c: wait }, { onError: "c" })).state).toBe("c");
    expect(fail(start({ a: action() }))).toMatchObject({
      phase: "failed",
      error: { kind: "tool", message: "Gone.", state: "a" },
    });
  });

  test("is the reason of a failed final that it leads to, and not of one that a later time-out does", () => {
    const lost = { kind: "final", outcome: "failed" };
    const reasonVia = (b: object) => {
      const run = start({ a: action({ onError: "b" }), b, lost }).tool({ error: "Gone." });
      return (run.status.phase === "failed" ? run : run.wake()).state.snapshot.ending;
    };
    expect(reasonVia({ kind: "action", next: "lost" })).toMatchObject({ reason: "Gone.", failure: { kind: "tool" } });
    expect(reasonVia({ ...wait, timeout: { after: "7d", to: "lost" } })).toEqual({
      outcome: "failed",
      reason: 'The run ended in the state "lost", after "b" timed out.',
    });
  });

  test("of a denied action takes `rejected`, else fails the state", () => {
    const policies = { read: { deny: () => "No." } };
    expect(start({ a: action({ rejected: "b" }), b: wait }, { policies }).status).toMatchObject({
      state: "b",
      error: { kind: "denied" },
    });
    expect(start({ a: action() }, { policies }).status.phase).toBe("failed");
  });

  test("`after` holds at run time too, and only the latest visit counts", () => {
    const gate = { kind: "wait", on: { pong: "pay" }, timeout: { after: "1s", to: "pay" } };
    const run = start({ gate, pay: action({ next: "gate" }) }, { policies: { read: { after: ["gate"] } } });
    run.input("event", { name: "pong" });
    expect(run.tool({ result: 1 }).wake().status.error).toMatchObject({
      kind: "denied",
      message: expect.stringContaining('"gate"'),
    });
    expect(run.ran).toHaveLength(1);
  });
});

describe("`maxSteps`", () => {
  const spin = { kind: "action", next: [{ to: "spin", when: () => true }, { to: "end" }] };

  test("is routed once, and the second time ends the run", () => {
    const run = start({ spin }, { maxSteps: 5, onError: "spin" });
    expect(run.trace.filter(({ type }) => type === "error")).toHaveLength(2);
    expect(run.status).toMatchObject({ phase: "failed", error: { kind: "steps" } });
  });

  test("counts model calls, and leaves the handler room to work", () => {
    const run = start({ a: { ...think, onError: "report" }, report: think }, { maxSteps: 3 });
    run
      .model(["read", { n: 1 }])
      .tool({ result: 1 })
      .model(["read", { n: 2 }])
      .tool({ result: 2 });
    expect(run.status).toMatchObject({ state: "report", phase: "thinking" });
    expect(run.model("Report.").status.phase).toBe("completed");
  });

  test("starts again at each input, also one that has waited in the inbox", () => {
    const run = start(
      { a: action({ next: "b" }), b: { kind: "wait", on: { message: "b", pong: "end" } } },
      { maxSteps: 3 },
    );
    for (let n = 0; n < 20; n++) run.say(`${n}`);
    expect(run.tool({ result: 1 }).status).toMatchObject({ phase: "waiting_input", step: 22 });
  });

  test("a long chain of states is spread over several decisions", () => {
    const run = start({ spin }, { maxSteps: 1000 });
    expect(run.status).toMatchObject({ phase: "ready", settled: false });
    while (!run.status.settled) run.wake();
    expect(run.status.error?.kind).toBe("steps");
  });
});

describe("a budget", () => {
  test.each([{ modelCalls: 2 }, { tokens: 30 }, { tokens: 16 }, { dollars: 0.02 }])(
    "of %j allows two calls",
    (budget) => {
      const run = start({ a: think }, { budget })
        .model(["read", { n: 1 }])
        .tool({ result: 1 })
        .model(["read", { n: 2 }])
        .tool({ result: 2 });
      expect(run.status).toMatchObject({
        phase: "failed",
        error: { kind: "budget" },
        usage: { modelCalls: 2, dollars: 0.02 },
      });
    },
  );

  test("of time includes waiting, lets the handler wind up, and allows no more model calls", () => {
    const run = start({ a: wait, b: action({ next: "c" }), c: think }, { budget: { time: "1h" }, onError: "b" }).wake();
    expect(run.status).toMatchObject({ state: "b", error: { kind: "budget", state: "a" } });
    expect(run.tool({ result: 1 }).status).toMatchObject({
      phase: "failed",
      error: { kind: "budget", state: "c" },
      usage: { modelCalls: 0 },
    });
  });
});

test("a time-out aborts a read, awaits a write, and gives every call its result", () => {
  const states = { a: { ...think, timeout: { after: "1m", to: "b" } }, b: think };
  const reading = start(states).model(["read", {}], ["write", {}]).wake();
  expect(reading.commands.at(-1)).toMatchObject({ type: "abort" });
  expect(reading.tool({ aborted: true }).messages.slice(1)).toMatchObject([{ isError: true }, { isError: true }]);
  expect(reading.ran).toHaveLength(1);

  const writing = start(states).model(["write", {}]).wake();
  expect(writing.status).toMatchObject({ state: "a", phase: "calling_tool" });
  expect(writing.tool({ result: "ok" }).status.state).toBe("b");
  expect(writing.messages.at(-1)!.content).toBe("ok");
});

test("`onCancel` is taken, and the final state sets the outcome", () => {
  const run = start({ a: wait, b: wait }, { onCancel: "b" });
  run.feed({ type: "cancel" });
  run.input("event", { name: "pong" });
  expect(run.status).toMatchObject({ phase: "completed", path: ["a", "b", "end"] });
});

describe("a bug", () => {
  test.each([
    [{ next: [{ to: "end", when: boom }, { to: "end" }] }, /In the state "a": `next\[0\].when` threw: boom/],
    [{ update: () => ({ any: { at: new Date() } }) }, /data\.any\.at is a Date/],
    [{ update: () => ({ b: "7" }) }, /data\.b: .*expected number/],
    [{ update: () => ({ c: 1 }) }, /data\.c is not in the schema/],
    [{ update: async () => ({}) }, /returned a promise/],
    [{ update: ({ data }) => void data.log.push(1) }, /not extensible/],
    [{ next: "needy" }, /"needy" requires data\.a/],
  ])("blocks the run and keeps the event: case %#", (options, message) => {
    const needy = { ...wait, requires: ["a"] };
    const run = start({ a: action(options), needy }).tool({ result: "kept" });
    const at = run.now;
    expect(run.status).toMatchObject({
      state: "a",
      phase: "blocked",
      settled: true,
      blocked: { kind: "bug", message: expect.stringMatching(message) },
    });

    run.agent = build({ a: action({ update: ({ result, now }) => ({ a: result, b: now }) }) });
    expect(run.wake().status).toMatchObject({ phase: "completed", data: { a: "kept", b: at } });
    expect(run.ran).toHaveLength(1);
  });

  test("that has lasted days hides the time from no later move, and from no policy", () => {
    const expires = Date.UTC(2030, 0, 2);
    const deny = ({ now }) => (now > expires ? "Expired." : undefined);
    const pay = action({ tool: "write", args: ({ now }) => ({ n: now }) });
    const afterFix = (states: object, policy: object) => {
      const run = start({ a: { kind: "action", next: "pay" }, pay, ...states }, { policies: { write: policy } });
      run.now += 5 * 86_400_000;
      return run;
    };
    const fixed = (policy: object) =>
      build({ a: { kind: "action", next: "pay" }, pay }, { policies: { write: policy } });

    const later = afterFix({ a: { kind: "action", update: boom, next: "pay" } }, {});
    later.agent = fixed({});
    expect(later.wake().ran).toEqual([["write", { n: later.now }]]);

    const guarded = afterFix({}, { deny: boom });
    guarded.agent = fixed({ deny });
    expect(guarded.wake().status.error).toMatchObject({ kind: "denied", message: "Expired." });
    expect(guarded.ran).toEqual([]);
  });

  test("is tried again after 10 seconds, doubling up to an hour, and is noted once", () => {
    const run = start({ a: { ...think, prompt: boom } });
    const waits = Array.from({ length: 11 }, () => {
      const wait = (run.state.snapshot.wake!.at - run.now) / 1000;
      run.wake();
      return wait;
    });
    expect(waits).toEqual([10, 20, 40, 80, 160, 320, 640, 1280, 2560, 3600, 3600]);
    expect(run.trace.filter(({ type }) => type === "blocked")).toHaveLength(1);
  });

  test("does not stand in the way of a cancel, even where `onCancel` has one too", () => {
    const run = start({ a: { ...think, prompt: boom }, b: wait }, { onCancel: { to: "b", update: boom } });
    run.feed({ type: "cancel" });
    expect(run.status.phase).toBe("cancelled");
    expect(run.status.blocked).toBeUndefined();
  });

  test("a function may change the result that it is given", () => {
    const run = start({ a: action({ update: ({ result }) => ({ log: result.sort() }) }) }).tool({ result: [2, 1] });
    expect(run.status.data.log).toEqual([1, 2]);
  });
});

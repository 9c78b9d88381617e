// `on`, the machine's `choose` and "$back".
import { check } from "stateline";
import { describe, expect, test } from "vitest";
import { build, problemsOf } from "./build.js";
import { Driver } from "./driver.js";

const ask = { kind: "approval", reason: "Pay?", subject: () => 1, approved: "pay", rejected: "end" };
const pay = { kind: "action", tool: "write", args: () => ({}), update: ({ result }) => ({ any: result }), next: "end" };
const rest = { kind: "wait", timeout: { after: "1d", to: "end" } };
const aside = { kind: "wait", on: { pong: "$back" } };
const count = { update: ({ payload }) => ({ b: payload.n }), reply: ({ data }) => `Now ${data.b}.` };
const approve = (run: Driver) =>
  run.input("decide", { approval: run.status.approvals[0]!.id, verdict: "approve", by: { id: "u1" } });
const ping = (run: Driver, n = 1) => (run.input("event", { name: "ping", payload: { n } }), run);
const pong = (run: Driver) => (run.input("event", { name: "pong" }), run);
const sent = (run: Driver, type: string) => run.commands.filter((command) => command.type === type);

describe("a handler", () => {
  test("with no `to` leaves the approval and its deadline as they were", () => {
    const run = new Driver(build({ ask: { ...ask, timeout: rest.timeout }, pay }, { on: { ping: count } }));
    const { approvals } = run.status;
    expect(ping(run, 7).status).toMatchObject({ state: "ask", approvals, data: { b: 7 }, replies: ["Now 7."] });
  });

  test("of the state comes first, and an event that none takes waits in the inbox", () => {
    const own = { ...ask, on: { ping: [{ ...count, when: ({ payload }) => payload.n === 1 }] } };
    const on = { ping: [{ to: "rest", when: ({ payload }) => payload.n < 3 }] };
    const run = new Driver(build({ ask: own, pay, rest }, { on }));
    expect(ping(run, 1).status).toMatchObject({ state: "ask", data: { b: 1 } });
    expect(ping(run, 3).status).toMatchObject({ state: "ask", inbox: { count: 1, items: [{ name: "ping" }] } });
    expect(ping(run, 2).status).toMatchObject({ state: "rest", approvals: [] });
  });

  test("that leaves aborts a model call, and drops its answer", () => {
    const think = { kind: "model", prompt: "Go.", tools: ["write"], next: "end" };
    const run = ping(new Driver(build({ think, rest }, { on: { ping: "rest" } })));
    expect(sent(run, "abort")).toHaveLength(1);
    expect([run.model(["write", {}]).status.state, run.ran]).toEqual(["rest", []]);
  });

  test("that leaves lets a write under way finish, and applies its `update`", () => {
    const run = ping(new Driver(build({ pay, rest }, { on: { ping: "rest" } })));
    expect(run.status.state).toBe("pay");
    expect(run.tool({ result: "R-1" }).status).toMatchObject({ state: "rest", data: { any: "R-1" } });
  });

  test("of the machine is put off by `interruptible: false`, and is taken before the next state's write", () => {
    const run = ping(new Driver(build({ ask: { ...ask, interruptible: false }, pay, rest }, { on: { ping: "rest" } })));
    expect(run.status.state).toBe("ask");
    approve(run);
    expect([run.status.state, run.ran]).toEqual(["rest", []]);
  });
});

describe('"$back"', () => {
  const on = { ping: "aside" };

  test("goes on with a wait: no second reply, no new visit, the same deadline", () => {
    const run = new Driver(build({ rest: { ...rest, reply: "Wait." }, aside }, { on }));
    const { wake } = run.state.snapshot;
    expect(ping(run).status).toMatchObject({ state: "aside", detours: ["rest"] });
    expect(pong(run).status.replies).toEqual(["Wait."]);
    expect(run.state.snapshot).toMatchObject({ state: "rest", visits: { rest: 1 }, wake });
  });

  test("asks an approval again, so that the old one decides nothing", () => {
    const run = new Driver(build({ ask, pay, aside }, { on }));
    const { id } = run.status.approvals[0]!;
    pong(ping(run));
    expect(run.input("decide", { approval: id, verdict: "approve", by: { id: "u1" } })?.code).toBe("decided");
    approve(run);
    expect(run.ran).toHaveLength(1);
  });

  test("goes on from the result of a write that was made", () => {
    const run = pong(ping(new Driver(build({ pay, aside }, { on }))).tool({ result: 1 }));
    expect([run.status.phase, run.ran.length]).toEqual(["completed", 1]);
  });

  test("returns to a chat that the model left by the machine's `choose`, which then waits for the user", () => {
    const talk = { kind: "model", chat: true, prompt: "Talk.", collect: ["a"], next: "end" };
    const run = new Driver(build({ talk, aside }, { choose: [{ to: "aside", description: "Later." }] }));
    pong(run.say("Hold on.").model(["choose", { to: "aside", reason: "" }]));
    expect([run.status.path, run.pending]).toEqual([["talk", "aside", "talk"], []]);
  });

  test("nests four deep, and no further", () => {
    const targets = { ping: [{ to: "one", when: ({ payload }) => payload.n % 2 }, { to: "two" }] };
    const run = new Driver(build({ rest, one: aside, two: aside }, { on: targets }));
    for (const n of [1, 2, 3, 4]) ping(run, n);
    expect(run.status.detours).toEqual(["rest", "one", "two", "one"]);
    expect(ping(run, 5).status).toMatchObject({ phase: "failed", error: { code: "detours" } });
  });
});

describe("check", () => {
  const policies = { write: { after: ["ask"] } };
  const codes = (...args: Parameters<typeof build>) => problemsOf(build(...args)).map(({ code }) => code);
  const child = {
    kind: "child",
    agent: build({}, { initial: "end" }, { name: "child" }),
    input: () => ({}),
    next: "end",
  };

  test("proves `after` across a detour, which returns only to its own caller", () => {
    expect(codes({ ask, pay, aside }, { policies, on: { ping: "aside" } })).toEqual([]);
  });

  test("finds an interrupt that skips the gate, and a detour that loses its credit", () => {
    expect(codes({ ask, pay }, { policies, on: { ping: "pay" } })).toEqual(["after-evaded"]);
    const states = { start: { kind: "action", next: "ask" }, ask, pay: { ...pay, next: "$back" } };
    expect(codes(states, { policies, on: { ping: "pay" } })).toContain("after-evaded");
  });

  test("refuses a detour that would start a child again, unless that state puts it off", () => {
    expect(codes({ child, aside }, { on: { ping: "aside" } })).toEqual(["repeated-work"]);
    expect(codes({ child: { ...child, interruptible: false }, aside }, { on: { ping: "aside" } })).toEqual([]);
  });

  test.each([
    ["no-way-back", { aside }, {}],
    ["not-a-read", { rest }, { meanwhile: { prompt: "Chat.", tools: ["write"] } }],
    ["not-collected", { rest }, { correctable: ["a"] }],
    ["invalid-option", { rest }, { guardrails: { input: "read" } }],
    ["invalid-option", { rest }, { on: { message: "end" } }],
    ["unknown-state", { rest }, { on: { ping: "gone" } }],
    ["unknown-state", { rest }, { choose: [{ to: "gone", description: "?" }] }],
    ["unknown-event", { rest }, { on: { pung: "end" } }],
  ])("reports %s: case %#", (code, states, settings) => {
    expect(codes(states, settings)).toContain(code);
  });

  test("warns of an event that nothing takes", () => {
    expect(check(build({ rest }, { on: { ping: "end" } }))).toMatchObject([
      { severity: "warning", code: "unhandled-event", message: expect.stringContaining('"pong"') },
    ]);
  });
});

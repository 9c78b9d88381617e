import { tool } from "stateline";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { build, contract, problemsOf } from "./build.js";

const go = (next: unknown) => ({ kind: "action", next });
const pay = { kind: "action", tool: "write", args: () => ({}), next: "end" };
const think = { kind: "model", prompt: "Think.", next: "end" };
const ask = { kind: "approval", reason: "Why.", subject: () => 1, approved: "pay", rejected: "end" };
const yes = () => true;
const found = (...args: Parameters<typeof build>) =>
  problemsOf(build(...args)).map(({ severity, code, state }) => [severity, code, state]);

test.each([
  ["unknown-state", { a: go("ennd") }],
  ["unknown-state", { a: { ...think, choose: [{ to: "toString", description: "?" }] } }],
  ["unknown-state", { a: { ...think, timeout: { after: "1s", to: "x" } } }],
  ["guarded-last-edge", { a: go([{ to: "end", when: yes }]) }],
  ["guarded-last-edge", { a: go({ to: "end", when: yes }) }],
  ["unguarded-edge", { a: go([{ to: "end" }, { to: "a" }]) }],
  ["unknown-tool", { a: { ...think, tools: ["reed"] } }],
  ["unknown-tool", { a: { ...pay, tool: "constructor" } }],
  ["unknown-tool", { a: { ...think, tools: ["read"], onTool: { write: () => ({}) } } }],
  ["unknown-key", { a: { ...think, maxCall: 1 } }],
  ["unknown-key", { a: go({ to: "end", updat: yes }) }],
  ["unknown-field", { a: { ...think, collect: ["c"] } }],
  ["unknown-field", { a: { ...think, requires: ["c"] } }],
  ["unknown-event", { a: { kind: "wait", on: { pung: "end" } } }],
  ["invalid-option", { a: { kind: "llm" } }],
  ["invalid-option", { a: null }],
  ["invalid-option", { a: { ...think, timeout: { after: "2 days", to: "end" } } }],
  ["invalid-option", { a: { ...think, timeout: { after: "-1s", to: "end" } } }],
  ["invalid-option", { a: { ...think, maxCalls: 0 } }],
  ["invalid-option", { a: { kind: "action" } }],
  ["invalid-option", { a: { kind: "action", next: [] } }],
  ["invalid-option", { a: { kind: "model", next: "end" } }],
  ["invalid-option", { a: { ...ask, approved: "end", roles: [] } }],
  ["conflicting-options", { a: { ...think, output: z.string(), collect: ["a"] } }],
  ["conflicting-options", { a: { ...ask, approved: "end", askUser: true, roles: ["x"] } }],
  [
    "missing-next",
    { a: { kind: "model", prompt: "?", output: z.string(), choose: [{ to: "end", description: "?" }] } },
  ],
])("%s: case %#", (code, states) => {
  expect(found(states)).toEqual([["error", code, "a"]]);
});

test("a message names the place, the fault and the remedy", () => {
  expect(problemsOf(build({ a: go("ennd") }))[0]!.message).toBe(
    'states.a.next names the state "ennd", which does not exist. Add it, or use one of: a, end.',
  );
  expect(problemsOf(build({ a: go("end") }, { maxStep: 3 }))[0]!.message).toMatch(
    /^The machine has no option "maxStep". Remove it, or use one of: .*maxSteps/,
  );
});

test("finds reserved and illegal names, and policies for what does not exist", () => {
  const { read } = contract.tools;
  expect(
    found({ a: go("end") }, {}, { tools: { finish: read, "a b": read }, events: { message: z.null() } }).map(
      ([, code]) => code,
    ),
  ).toEqual(["reserved-name", "reserved-name", "invalid-name"]);
  expect(found({ a: go("end") }, { policies: { nope: {} } })).toEqual([["error", "unknown-tool", undefined]]);
});

describe("paths", () => {
  test("finds a state that nothing leads to, but counts error and cancel edges", () => {
    expect(found({ a: go("end"), b: go("end") })).toEqual([["error", "unreachable-state", "b"]]);
    expect(found({ a: go("end"), b: go("end"), c: go("end") }, { onError: "b", onCancel: "c" })).toEqual([]);
  });

  test("finds states that can never end", () => {
    expect(found({ a: go([{ to: "b", when: yes }, { to: "end" }]), b: go("c"), c: go("b") })).toEqual([
      ["error", "no-final-state", "b"],
      ["error", "no-final-state", "c"],
    ]);
  });

  test("only warns of an open chat, and of a loop that a cancel ends", () => {
    const chat = { kind: "model", prompt: "Help.", chat: true };
    expect(found({ a: go([{ to: "b", when: yes }, { to: "end" }]), b: chat })).toEqual([
      ["warning", "no-final-state", "b"],
    ]);
    expect(found({ a: { kind: "wait", on: { ping: "a" } } }, { onCancel: "end" })).toEqual([
      ["warning", "no-final-state", "a"],
    ]);
  });

  const after = { policies: { write: { after: ["ask"] } } };
  test.each([
    ["a shortcut", { a: go([{ to: "pay", when: yes }, { to: "ask" }]), ask, pay }, {}, "a -next-> pay"],
    ["a rejection", { ask: { ...ask, rejected: "pay" }, pay }, {}, "ask -rejected-> pay"],
    ["a time-out", { ask: { ...ask, timeout: { after: "1d", to: "pay" } }, pay }, {}, "ask -timeout-> pay"],
    ["an error", { ask, pay }, { onError: "pay" }, "ask -onError-> pay"],
    ["a cancel", { a: go("ask"), ask, pay }, { onCancel: "pay" }, "a -onCancel-> pay"],
    [
      "a choice",
      { ask: { ...think, next: "pay", choose: [{ to: "pay", description: "?" }] }, pay },
      {},
      "ask -choose-> pay",
    ],
    ["the gate itself", { ask: { ...think, tools: ["write"] } }, {}, "ask."],
  ])("prints the path by which %s evades `after`", (_name, states, settings, drawn) => {
    const [problem, ...rest] = problemsOf(build(states, { ...after, ...settings }));
    expect(rest).toEqual([]);
    expect(problem).toMatchObject({ code: "after-evaded", path: drawn.replace(".", "").split(/ -\w+-> /) });
    expect(problem!.message).toContain(`: ${drawn}`);
  });

  test("accepts a gate that every path passes, also in a loop", () => {
    expect(
      found({ ask, pay: { ...pay, next: [{ to: "ask", when: yes }, { to: "end" }], onError: "pay" } }, after),
    ).toEqual([]);
  });
});

describe("schemas", () => {
  test.each([
    [z.date(), "data.x is a z.date()"],
    [z.array(z.object({ m: z.map(z.string(), z.string()) })), "data.x[].m is a z.map()"],
    [z.string().transform(Number).optional(), "data.x is a transform"],
    [z.preprocess(String, z.string()), "data.x is a transform"],
    [z.union([z.null(), z.coerce.number()]), "data.x is a coercion"],
    [z.record(z.string(), z.tuple([z.string(), z.bigint()])), "data.x[][1] is a z.bigint()"],
    [z.lazy(() => z.set(z.string())), "data.x is a z.set()"],
    [z.instanceof(URL), "data.x is a z.custom()"],
  ])("refuses case %# by its path", (x, message) => {
    expect(problemsOf(build({ a: go("end") }, {}, { data: z.object({ x }) }))).toMatchObject([
      { code: "schema-not-json", message: expect.stringContaining(message) },
    ]);
  });

  test("looks at tools, events and outputs too", () => {
    const changes = { tools: { t: tool({ ...contract.tools.read, output: z.void() }) }, events: { e: z.date() } };
    const messages = problemsOf(build({ a: { ...think, output: z.date() } }, {}, changes)).map(
      ({ message }) => message.split(" ")[0],
    );
    expect(messages).toEqual(["tools.t.output", "events.e", "states.a.output"]);
  });

  test("allows defaults, refinements and recursion", () => {
    const Tree = z.object({
      get kids() {
        return z.array(Tree);
      },
    });
    const data = z.object({
      a: z.string().trim().refine(Boolean).default("x"),
      j: z.json(),
      Tree,
      e: z.email().nullish(),
    });
    expect(found({ a: go("end") }, {}, { data })).toEqual([]);
  });
});

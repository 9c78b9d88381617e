import { group } from "stateline";
import { expect, test } from "vitest";
import { z } from "zod";
import { definitionOf } from "../../src/machine/definition/definition.js";
import { diagramOf } from "../../src/present/diagram/diagram.js";
import { mermaidOf } from "../../src/present/diagram/mermaid.js";
import { build, contract, problemsOf } from "./build.js";
import { Driver } from "./driver.js";

const { tools, events } = contract;
const payment = group({ data: z.object({}), tools, events, exits: ["paid", "refused"] }).machine({
  initial: "confirm",
  on: { ping: "refused" },
  onError: [{ to: "confirm", when: ({ visits }) => visits.pay < 2 }, { to: "refused" }],
  states: {
    confirm: { kind: "approval", reason: "Pay?", subject: () => 1, approved: "pay", rejected: "refused" },
    pay: { kind: "action", tool: "write", args: () => ({}), next: "paid" },
  },
});
const checkout = group({ data: z.object({}), tools, events, exits: ["left"] }).machine({
  initial: "payment",
  states: { payment: { kind: "group", group: payment, exits: { paid: "left", refused: "left" } } },
});
const rest = { kind: "wait", timeout: { after: "1d", to: "end" } };
const used = { kind: "group", group: payment, exits: { paid: "end", refused: "rest" } };
const approve = (run: Driver) => (
  run.input("decide", { approval: run.status.approvals[0]!.id, verdict: "approve", by: { id: "u1" } }),
  run
);

test("a group's states have dotted names, in each place where it is used, and `after` is proven over them", () => {
  const twice = build({ first: { ...used, exits: { paid: "second", refused: "rest" } }, second: used, rest });
  expect(twice.states).toEqual(["first.confirm", "first.pay", "second.confirm", "second.pay", "rest", "end"]);
  expect(problemsOf(build({ payment: used, rest }, { policies: { write: { after: ["payment.confirm"] } } }))).toEqual(
    [],
  );
  const run = approve(approve(new Driver(twice)).tool({ result: 1 })).tool({ result: 2 });
  expect(run.status.path).toEqual([...twice.states.slice(0, 4), "end"]);
});

test("a group's `on` comes before the machine's, and holds only inside it", () => {
  const run = new Driver(build({ payment: used, rest }, { on: { ping: "end" } }));
  const states = [1, 2].map((n) => (run.input("event", { name: "ping", payload: { n } }), run.status.state));
  expect(states).toEqual(["rest", "end"]);
});

test("a group's `onError` counts visits by the group's own names, inside another group too", () => {
  const run = new Driver(build({ shop: { kind: "group", group: checkout, exits: { left: "rest" } }, rest }));
  const states = [1, 2].map(() => approve(run).tool({ error: "Declined." }).status.state);
  expect(states).toEqual(["shop.payment.confirm", "rest"]);
});

test.each([
  ["missing-exit", { ...used, exits: { paid: "end" } }, {}],
  ["unknown-state", { ...used, exits: { paid: "end", refused: "gone" } }, {}],
  ["unknown-tool", used, { tools: {} }],
  ["invalid-option", { ...used, group: {} }, {}],
])("check reports %s", (code, state, changes) => {
  expect(problemsOf(build({ payment: state, rest }, {}, changes)).map((problem) => problem.code)).toContain(code);
});

test("a diagram draws a group as a box, and each of its edges once", () => {
  const drawn = mermaidOf(diagramOf(definitionOf(build({ payment: used, rest }))));
  expect(drawn).toMatch(/subgraph g0 \["payment"\]\n.*confirm.*\n.*pay.*\n +end/);
  expect(drawn.match(/g0 -.*/g)).toEqual([
    'g0 -->|"on ping"| s2',
    'g0 -.-x|"on error, if visits.pay #60; 2"| s0',
    'g0 -.-x|"on error, else"| s2',
  ]);
});

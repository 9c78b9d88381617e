// The exhaustive mode of `explore`. test/gate/faults.test.ts shows that it finds faults of the engine.
import { explore } from "stateline/testing";
import { expect, it } from "vitest";
import { Digester } from "../../src/testing/explore/orders/digest.js";
import { claimOf } from "../gate/claims.js";
import { exploreRefund } from "../gate/refund-orders.js";
import { build } from "../machine/build.js";
import { payer } from "./fixtures/agents.js";

const sums = { inputs: [{ cents: 100 }], samples: { cents: [100, 900] } };

it("takes every order of the refund example as far as an approval and a payment", async () => {
  const { reached, unreachedStates, states, moves, walks } = await exploreRefund(5);
  expect({ unreachedStates, walks }).toEqual({ unreachedStates: [], walks: 0 });
  expect(reached.approval).toBeGreaterThan(0);
  expect(reached.payment).toBeGreaterThan(0);
  expect(states).toBeLessThan(moves * 0.75);
});

it("prints the shortest order that breaks an invariant", async () => {
  const invariants = { "it pays what was asked": ({ calls }) => calls.every(({ args }) => args.cents === 100) };
  const options = { ...sums, invariants, depth: 6 };
  const claim = claimOf({ review: "staff" });
  const { message } = await explore(claim, options).catch((error) => error);
  expect(message.replace(/a\d+_\w+/g, "ID").split("\n")).toEqual([
    'The invariant "it pays what was asked" does not hold.',
    "",
    '  the run starts with {"cents":100}',
    "    → review (start)",
    '    asks for approval ID of {"cents":100}',
    '  operator sends amend {"data":{"cents":900}}',
    '    asks for approval ID of {"cents":900}',
    "  approver 1 votes to approve ID",
    "    → pay (approved)",
    '    calls pay({"cents":900})',
    '  a worker begins pay({"cents":900})',
    "",
    "No order with fewer moves fails.",
  ]);
  await explore(claim, { ...options, depth: 3, amend: false });
});

it("gives an invariant the trace of the order, and limits the inputs that nobody waits for", async () => {
  const counter = build({ idle: { kind: "wait", on: { pong: "end" } } }, { on: { ping: {} } });
  const mostPings = async (options) => {
    let most = 0;
    const count = ({ trace }) =>
      void (most = Math.max(most, trace.filter(({ name, type }) => type === "event" && name === "ping").length));
    await explore(counter, { depth: 4, invariants: { count }, ...options });
    return most;
  };
  expect(await mostPings({})).toBe(1);
  expect(await mostPings({ repeats: 3 })).toBe(3);
  expect(await mostPings({ repeats: 3, surprises: 2 })).toBe(2);
});

it("finds a machine function that throws, and reports the states beyond its depth", async () => {
  const wait = (next) => ({ kind: "wait", on: { pong: next } });
  const machine = build({
    one: wait("two"),
    two: wait("three"),
    three: wait({ to: "end", update: ({ data }) => ({ b: data.a.length }) }),
  });
  expect((await explore(machine, { depth: 1 })).unreachedStates).toEqual(["three", "end"]);
  await expect(explore(machine, { depth: 3 })).rejects.toThrow(/^The machine has a bug/);
});

it("refuses the options of one mode in the other", async () => {
  await expect(explore(payer, { depth: 2, walks: 5 })).rejects.toThrow("`walks` is for seeded walks");
  await expect(explore(payer, { depth: 2, tools: () => [] })).rejects.toThrow("`tools` is for seeded walks");
  await expect(explore(payer, { repeats: 2 })).rejects.toThrow("`repeats` needs `depth`");
});

it("merges states that differ only in ids and times, and never those whose data differs", () => {
  const start = Date.UTC(2030, 0, 1);
  const digester = new Digester(start);
  const same = (a, b) => digester.of(a) === digester.of(b);
  const open = (id, at) => ({ seq: at - start, calls: { [id]: { at, when: new Date(at).toISOString(), of: id } } });
  expect(same(open("c1_0123456789", start + 1), open("c7_abcdefghij", start + 9))).toBe(true);
  expect(same(open("c1_0123456789", start), open("c1_0123456789", start + 3_600_000))).toBe(false);
  expect(same({ a: 1, b: 2 }, { b: 2, a: 1, c: undefined })).toBe(true);
  expect(same({ a: 1, b: 2 }, { a: 2, b: 1 })).toBe(false);
  expect(same([1, 2], [2, 1])).toBe(false);
  for (const [a, b] of [
    [{ step: 1 }, { step: 2 }],
    ["m1", "m2"],
    [start + 1, start + 2],
  ])
    expect(same({ data: { a } }, { data: { a: b } })).toBe(false);
});

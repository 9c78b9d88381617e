// A tool runs with what the model wrote, and a run gets what the tool returned. The model is scripted.
import { tool } from "stateline";
import { simulate } from "stateline/testing";
import { implement } from "stateline/worker";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { parseArguments } from "../../src/models/content.js";
import { quoteRoundedNumbers, roundedNumber } from "../../src/util/numbers.js";
import { build } from "./build.js";
import { Driver } from "./driver.js";

const think = { kind: "model", prompt: "Think.", tools: ["write"], next: "end" };

describe("a model's call", () => {
  test("with a key that the tool lacks is sent back, unless its value is null", () => {
    const run = new Driver(build({ think })).model(["write", { n: 1, currncy: "NOK" }]);
    expect(run.messages.at(-1)!.content).toContain("args.currncy is no argument");
    expect(run.model(["write", { n: 1, note: null }]).ran).toEqual([["write", { n: 1 }]]);
  });

  test.each([
    '{"n": 12345678901234567890}',
    '"{\\"n\\": 9007199254740993}"',
    '{"n": 0.12345678901234567891}',
    '{"n": 1e999}',
  ])("is sent back where %s would be rounded", (written) => {
    const run = new Driver(build({ think })).model(["write", parseArguments(written)]);
    expect(run.messages.at(-1)!.content).toContain("would be rounded");
    expect(run.ran).toEqual([]);
  });
});

test("only numbers that JSON.parse changes count as rounded", () => {
  const exact = '[0, -0.0, 1.50, 100, 1e21, 1E-7, 0.30000000000000004, 9007199254740991, "\\" 12345678901234567890"]';
  expect(roundedNumber(exact)).toBeUndefined();
  expect(quoteRoundedNumbers('{"id": -12345678901234567890, "n": 5}')).toBe('{"id": "-12345678901234567890", "n": 5}');
});

test("what `verify` refused does not count as collected, though an earlier call recorded it", () => {
  const verify = ({ data }) => (data.b > 100 ? "Too much." : undefined);
  const run = new Driver(build({ ask: { kind: "model", prompt: "Ask.", collect: ["a", "b"], verify, next: "end" } }));
  run.model(["record", { b: 9999 }]).model(["record", { a: "why" }]);
  expect(run.status.data).toEqual({ log: [] });
  expect(run.messages.at(-1)!.content).toMatch(/Too much.*dropped too \(b\)/);
  expect(run.model(["record", { a: "why" }]).status.state).toBe("ask");
  expect(run.model(["record", { b: 5 }]).status).toMatchObject({ phase: "completed", data: { a: "why", b: 5 } });
});

test("a record's keys keep the order that an update gave them, across a pause", () => {
  const sort = ({ data }) => ({ any: Object.fromEntries(Object.entries(data.any).sort()) });
  const run = new Driver(
    build(
      {
        a: { kind: "wait", on: { pong: { to: "b", update: sort } } },
        b: { kind: "wait", on: { pong: { to: "end", update: ({ data }) => ({ log: Object.keys(data.any) }) } } },
      },
      { init: () => ({ any: { pear: 1, apple: 2, fig: 3 } }) },
    ),
  );
  for (const id of ["1", "2"]) run.input("event", { name: "pong", id });
  expect(run.status.data.log).toEqual(["apple", "fig", "pear"]);
});

describe("a write's result", () => {
  class Row {
    id = 7;
    created = new Date();
    total = 5n;
    self: Row = this;
  }
  const statusWith = (output: z.ZodType) => {
    const tools = { save: tool({ description: "Save.", effect: "once", input: z.object({}), output }) };
    const save = {
      kind: "action",
      tool: "save",
      args: () => ({}),
      update: ({ result }) => ({ any: result }),
      next: "end",
    };
    const agent = build({ save }, {}, { tools });
    return simulate(agent, { input: {}, tools: [implement(agent, { save: () => new Row() })] }).settled();
  };

  test("may hold anything in fields that are not declared", async () => {
    expect((await statusWith(z.object({ id: z.number() }))).data.any).toEqual({ id: 7 });
  });

  test("is refused for a Date in a field that is", async () => {
    expect((await statusWith(z.object({ created: z.unknown() }))).blocked?.message).toMatch(/result.created is a Date/);
  });
});

// Which of the user's words a state's grounded fields may rest on. The model's turns are scripted.
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { build, problemsOf } from "../build.js";
import { Driver } from "../driver.js";

describe("a state with grounded fields", () => {
  const data = z.object({ from: z.string(), to: z.string(), day: z.iso.date(), seats: z.int() }).partial();
  const grounded = { from: true, to: true, day: true, seats: true };
  const ask = { kind: "model", chat: true, prompt: "Ask.", collect: Object.keys(grounded), grounded, next: "again" };
  const again = { kind: "wait", on: { message: "ask", ping: "end" } };
  const start = (changes = {}) =>
    new Driver(build({ ask: { ...ask, ...changes }, again }, { timeZone: "UTC" }, { data }));
  const ALL = { from: "Oslo", to: "Rome", day: "tomorrow", seats: 2, userWords: { seats: "two of us" } };
  const complete = () => start().say("Oslo to Rome tomorrow, two of us").model(["record", ALL]);

  it("keeps what was said, and drops and traces the rest", () => {
    const run = start()
      .say("I want to fly to rome.")
      .model(["record", { from: "London", to: "Rome", day: "2030-01-01", seats: null }]);
    expect(run.status.data).toEqual({ to: "Rome" });
    expect(run.trace.filter(({ type }) => type.endsWith("grounded"))).toMatchObject([
      { type: "ungrounded", field: "from", value: "London" },
      { type: "ungrounded", field: "day" },
      { type: "grounded", field: "to", value: "Rome", words: "rome" },
    ]);
    expect(run.messages.at(-1)!.content).toMatch(/from \(the user has not said it\).*ask the user.*from, day, seats/);
  });

  it("asks for the user's words where a value that code cannot find came without them", () => {
    const run = start().say("To Rome, for my wife and me");
    run.model(["record", { to: "Rome", seats: 2 }]);
    expect(run.messages.at(-1)!.content).toMatch(/seats \(no words are cited.*`userWords`/);
    run.model(["record", { seats: 2, userWords: { seats: "my wife and me" } }]);
    expect(run.status.approvals).toMatchObject([{ subject: { seats: 2 } }]);
  });

  it("ends once all is grounded, with the date worked out from when it was said", () => {
    const run = start().say("Oslo to Rome tomorrow").model("How many?");
    run.now += 5 * 86_400_000;
    run.say("Two of us").model(["record", ALL]);
    expect(run.status).toMatchObject({ state: "again", data: { day: "2030-01-02", seats: 2 } });
  });

  it("takes nothing from the agent's words, a result or the data note", () => {
    const run = start({ tools: ["read"] }).say("Hi");
    run.model("From Paris?").say("Hm").model(["read", {}]).tool({ result: "Madrid" });
    run.model(["record", { from: "Paris", to: "Madrid" }]).model(["record", { from: "current data" }]);
    expect(run.status.data).toEqual({});
  });

  it("leaves a model that keeps guessing nothing to do but ask, until the user speaks", () => {
    const run = start().say("Hi").model(["record", ALL]).model(["record", ALL]);
    expect(run.request.tools).toEqual([]);
    run.model("Where to?").say("Rome");
    expect(run.request.tools.map(({ name }) => name)).toEqual(["record"]);
  });

  it("on a later visit, takes only new words, and stays open if a replacement was dropped", () => {
    const run = complete().say("No, to Paris");
    run.model(["record", { from: "Oslo", to: "Oslo" }]);
    expect(run.status).toMatchObject({ state: "ask", data: { to: "Rome" } });
    run.model(["record", { from: "Oslo", to: "Paris" }]);
    expect(run.status).toMatchObject({ state: "again", data: { from: "Oslo", to: "Paris" } });
  });

  it("takes a choice only from the latest words", () => {
    const pick = {
      collect: undefined,
      output: z.object({ id: z.string() }),
      grounded: { id: { among: () => ["A1"] } },
    };
    const run = start(pick)
      .say("Is A1 direct?")
      .model("Yes.")
      .say("No")
      .model(["finish", { id: "A1" }]);
    expect(run.status.state).toBe("ask");
    expect(
      run
        .model("Which?")
        .say("a1")
        .model(["finish", { id: "A1" }]).status.state,
    ).toBe("again");
  });

  it("fails where it is no chat and so cannot ask", () => {
    const run = start({ chat: undefined, repairs: 1 }).model(["record", ALL]).model(["record", ALL]);
    expect(run.status).toMatchObject({ phase: "failed", data: {}, error: { kind: "repairs" } });
  });

  it("never records the data note, grounded or not", () => {
    const run = start({ grounded: undefined })
      .say("Hi")
      .model(["record", { to: "Rome" }]);
    run.model(["record", { from: run.request.messages.at(-1)!.content }]);
    expect(run.status.data).toEqual({ to: "Rome" });
  });

  it.each([
    [{ price: true }, "unknown-field"],
    [{ from: { past: true } }, "conflicting-options"],
    [{ day: { timeZone: "Mars/Olympus" } }, "invalid-option"],
    [{ day: { zone: "UTC" } }, "unknown-key"],
    [["from"], "invalid-option"],
  ])("does not pass check with %j", (grounded, code) => {
    expect(problemsOf(build({ ask: { ...ask, grounded }, again }, {}, { data }))).toMatchObject([
      { code, state: "ask" },
    ]);
  });
});

it.each([
  [{}, ["undeclared-cents"]],
  [{ cents: ["refundCents"] }, []],
  [{ cents: ["refundCents"], timeZone: "Mars/Olympus", locale: "en_US" }, ["invalid-option", "invalid-option"]],
])("check finds in a machine with %j: %j", (settings, codes) => {
  const ask = {
    kind: "model",
    chat: true,
    prompt: "Ask.",
    collect: ["refundCents"],
    grounded: { refundCents: true },
    next: "end",
  };
  const problems = problemsOf(build({ ask }, settings, { data: z.object({ refundCents: z.int().optional() }) }));
  expect(problems.map(({ code }) => code)).toEqual(codes);
});

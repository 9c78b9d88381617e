// Grounded fields and consent, as code checks them on any model. The model's turns are scripted.
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { changeIn } from "../../src/machine/grounding/change.js";
import { ground, type Rule } from "../../src/machine/grounding/ground.js";
import { Words } from "../../src/machine/grounding/words.js";
import { random } from "../support/random.js";
import { build, problemsOf } from "./build.js";
import { Driver } from "./driver.js";

/** A Monday. */
const NOW = Date.parse("2040-05-07T22:30:00Z");
const DATE: Rule = { sort: "date", timeZone: "UTC", past: false, withTime: false };

function valueOf(rule: Rule, said: string, value: unknown, cited?: string) {
  const found = ground(rule, value, cited, [{ words: new Words(said), at: NOW }]);
  return "value" in found ? found.value : undefined;
}

describe("text", () => {
  it.each([
    ["I fly to ROME.", "Rome"],
    ["from new   york,\r\nplease", "New York"],
    ["flight sl 100", "SL100"],
    ["DE89 3704 0044", "DE8937040044"],
    ["Oslo-Rome", "Rome"],
    ["It’s broken, sadly", "it's broken sadly."],
    ["call 555-1234", "5551234"],
    ["in der Hauptstraße", "HAUPTSTRASSE"],
    ["我想去北京旅行", "北京"],
    ["Zu\u0308rich", "Zürich"],
    ["ham and egg", ["egg", "ham"]],
  ])("finds in %j the value %j", (said, value) => {
    expect(valueOf({ sort: "text" }, said, value)).toEqual(value);
  });

  it.each([
    ["I am Jerome", "Rome"],
    ["to Romeo's", "Rome"],
    ["b.ann@example.com", "ann@example.com"],
    ["1,500", "500"],
    ["1.50", "150"],
    ["York is new to me", "New York"],
    ["Hello", "..."],
    ["ham", ["ham", "egg"]],
    ["ham", []],
  ])("does not find in %j the value %j, whatever is cited", (said, value) => {
    expect(valueOf({ sort: "text" }, said, value, said)).toBeUndefined();
  });

  it("finds every run of whole words, respaced, and no run that is cut within a word", () => {
    const r = random(12);
    for (let trial = 0; trial < 300; trial++) {
      // Each word starts and ends with a letter that is nowhere else in it, so a cut cannot spell another.
      const words = Array.from({ length: 6 }, () => `q${r.list(4, () => r.pick([..."abé7"])).join("")}z`);
      const said = words.map((word) => word + r.pick([" ", "  ", ", ", "\n", "! "])).join("");
      const start = r.int(6);
      const value = words.slice(start, start + 1 + r.int(3)).join(r.pick([" ", ""]));
      expect(valueOf({ sort: "text" }, said, value.toUpperCase())).toBe(value.toUpperCase());
      expect(valueOf({ sort: "text" }, said, r.chance(0.5) ? value.slice(1) : value.slice(0, -1))).toBeUndefined();
    }
  });
});

it.each([
  ["it was $1,240.50", 1240.5, undefined, true],
  ["it is -5 outside", -5, undefined, true],
  ["it is -5 outside", 5, undefined, false],
  ["on 2040-05-14", 14, undefined, false],
  ["for three people", 3, "three people", true],
  ["for three people", 3, undefined, true],
  ["for three people", 7, "three people", false],
  ["for 2 people", "5", "2 people", false],
  ["for 2 people", "2", "2 people", true],
  ["to 15 Hill Road, just one of us", 1, "15 Hill Road, just one", true],
  ["a party of us", 3, "a trio", false],
  ["twenty-two of us", 2, undefined, false],
  ["twenty-two of us", 22, "twenty-two", true],
  ["two hundred dollars", 200, "two hundred", true],
  ["it was $18", 1800, "$18", true],
  ["it was $18", 500, "$18", false],
  ["up front, please", "business", "up front", true],
  ["Business class", "business", undefined, true],
  ["that is true", true, undefined, false],
  ["I do smoke", true, "I do smoke", true],
])("judges, in %j, the worked-out value %j citing %j: %s", (said, value, cited, isKept) => {
  expect(valueOf({ sort: "derived" }, said, value, cited)).toBe(isKept ? value : undefined);
});

describe("dates", () => {
  it.each([
    ["tomorrow", "2040-05-08"],
    ["Friday", "2040-05-11"],
    ["the day after tomorrow", "2040-05-09"],
    ["day after tomorrow", "2040-05-09"],
    ["later today", "2040-05-07"],
    ["in two weeks", "2040-05-21"],
    ["May 3rd", "2041-05-03"],
    ["the 16th", "2040-05-16"],
    ["the 1st", "2040-06-01"],
    ["the 9th of next month", "2040-06-09"],
    ["Monday the 14th", "2040-05-14"],
    ["2040-05-14", "2040-05-14"],
    ["14.05.2040", "2040-05-14"],
    ["5/14/2040", "2040-05-14"],
    ["14 MAY 2040", "2040-05-14"],
    ["3/4", undefined],
    ["Tuesday the 14th", undefined],
    ["the 31st of next month", undefined],
    ["February 30", undefined],
    ["next week", undefined],
    ["June", undefined],
    ["a day later", undefined],
    ["the Friday after next", undefined],
    ["before Friday", undefined],
    ["Monday or Friday", undefined],
    ["Rome", undefined],
  ])("works %j out as %s", (words, day) => {
    expect(valueOf(DATE, `Fly to Rome, ${words}, please`, words)).toBe(day);
  });

  it("reads a quote with the words around it, and either end of a range", () => {
    expect(valueOf(DATE, "the day after tomorrow", "tomorrow")).toBe("2040-05-09");
    expect(valueOf(DATE, "May 10 to May 19", "May 19")).toBe("2040-05-19");
    expect(valueOf(DATE, "from Friday until May 19th", "May 19th")).toBe("2040-05-19");
    expect(valueOf(DATE, "from Friday until May 19th", "Friday")).toBe("2040-05-11");
    expect(valueOf(DATE, "move it to day after tomorrow", "tomorrow")).toBe("2040-05-09");
    expect(valueOf(DATE, "on the 1st and for twelve days", "the 1st")).toBe("2040-06-01");
    expect(valueOf(DATE, "for four days from 9th of next month", "9th of next month")).toBe("2040-06-09");
  });

  it("takes no length of stay for a date", () => {
    expect(valueOf(DATE, "Make it for three days", "for three days")).toBeUndefined();
    expect(valueOf(DATE, "I leave in three days", "in three days")).toBe("2040-05-10");
  });

  it("keeps a date that the model worked out only if the library agrees, and else takes the library's", () => {
    expect(valueOf(DATE, "to Rome on Friday", "2040-05-11")).toBe("2040-05-11");
    expect(valueOf(DATE, "to Rome on Friday", "2040-05-07")).toBeUndefined();
    expect(valueOf(DATE, "to Rome on Friday", "2022-07-25", "on Friday")).toBe("2040-05-11");
  });

  it("goes by the user's zone, looks back when asked, and allows for summer time", () => {
    expect(valueOf({ ...DATE, timeZone: "Asia/Tokyo" }, "tomorrow", "tomorrow")).toBe("2040-05-09");
    const days = ["Wednesday", "June 2", "the 9th"].map((words) => valueOf({ ...DATE, past: true }, words, words));
    expect(days).toEqual(["2040-05-02", "2039-06-02", "2040-04-09"]);
    const moment = (words: string) => valueOf({ ...DATE, withTime: true, timeZone: "Europe/Oslo" }, words, words);
    expect(["May 9 at 3pm", "December 9 at 3pm", "May 9"].map(moment)).toEqual([
      "2040-05-09T13:00:00.000Z",
      "2040-12-09T14:00:00.000Z",
      undefined,
    ]);
  });
});

it.each([
  ["sl200 please", "SL200", undefined, "SL200"],
  ["the cheapest one", "SL100", undefined, "SL100"],
  ["the late one", "SL100", "the late one", "SL200"],
  ["the late one", "the late one", undefined, "SL200"],
  ["the late one", "SL100", undefined, undefined],
  ["let me think", "SL100", "let me think", undefined],
  ["SL555", "SL555", undefined, undefined],
  ["cheapest or late", "cheapest or late", undefined, undefined],
  ["the one with a meal", "SL900", "with a meal", "SL900"],
  ["the one with a meal", "SL900", undefined, undefined],
])("reads %j, given as %j citing %j, as the offer %s", (said, value, cited, offer) => {
  const offers = [{ value: "SL100", names: ["cheapest"] }, { value: "SL200", names: ["late"] }, { value: "SL900" }];
  expect(valueOf({ sort: "choice", offers }, said, value, cited)).toBe(offer);
});

describe("a state with grounded fields", () => {
  const data = z.object({ from: z.string(), to: z.string(), day: z.iso.date(), seats: z.int() }).partial();
  const grounded = { from: true, to: true, day: true, seats: true };
  const ask = { kind: "model", chat: true, prompt: "Ask.", collect: Object.keys(grounded), grounded, next: "again" };
  const again = { kind: "wait", on: { message: "ask", ping: "end" } };
  const start = (changes = {}) => new Driver(build({ ask: { ...ask, ...changes }, again }, {}, { data }));
  const ALL = { from: "Oslo", to: "Rome", day: "tomorrow", seats: 2, userWords: { seats: "both of us" } };
  const complete = () => start().say("Oslo to Rome tomorrow, both of us").model(["record", ALL]);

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

  it("ends once all is grounded, with the date worked out from when it was said", () => {
    const run = start().say("Oslo to Rome tomorrow").model("How many?");
    run.now += 5 * 86_400_000;
    run.say("Both of us").model(["record", ALL]);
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

describe("consent", () => {
  const QUESTION = "Shall I buy SL200 for 2, leaving 2040-05-14T13:45:00Z, for $240?";

  it.each([
    ["Yes.", undefined],
    ["Yes, that one. What is their phone number?", undefined],
    ["yes sl200 at 13:45 for two, $240.00", undefined],
    ["Yes, May 14th is right", undefined],
    ["Yes, 100%, buy it now", undefined],
    ["Yes. Just one more thing: is there food?", undefined],
    ["Yes, in May. Have a good evening", undefined],
    ["Yes, for one", "one"],
    ["Yes, but just one guest", "one"],
    ["Yes, but in June", "June"],
    ["Yes, but next week", "next week"],
    ["Yes, but a day later", "a day later"],
    ["Yes, SL100", "SL100"],
    ["Sure, for three", "three"],
    ["OK. Can you make it 3:45?", "3:45"],
    ["Yes, on Friday", "on Friday"],
    ["Yes, the 15th", "15th"],
    ["Yes, May 14 at 9am", "14"],
  ])("finds in %j the change %j", (answer, change) => {
    expect(changeIn(answer, QUESTION, NOW)).toBe(change);
  });

  it.each([
    ["Yes please", "end"],
    ["Yes, for $200", "no"],
  ])("goes, on %j and a model that reads it as yes, to %s", (answer, state) => {
    const confirm = { kind: "approval", askUser: true, reason: QUESTION, subject: () => null };
    const states = {
      confirm: { ...confirm, approved: "end", rejected: "no" },
      no: { kind: "final", outcome: "failed" },
    };
    const run = new Driver(build(states)).say(answer).model(["verdict", { answer: "yes" }]);
    expect(run.status.state).toBe(state);
  });
});

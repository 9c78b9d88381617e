// `meanwhile`, `correctable` and `guardrails`.
import { describe, expect, test } from "vitest";
import { build } from "./build.js";
import { Driver } from "./driver.js";

const ask = { kind: "approval", reason: "Secret.", subject: ({ data }) => data.a, approved: "pay", rejected: "end" };
const pay = { kind: "action", tool: "write", args: () => ({}), next: "rest" };
const rest = { kind: "wait", timeout: { after: "1d", to: "end" } };
const talk = { kind: "model", chat: true, prompt: "Talk.", collect: ["a"], next: "ask" };
const meanwhile = { prompt: "Chat.", tools: ["read"] };
const approve = (run: Driver) => (
  run.input("decide", { approval: run.status.approvals[0]!.id, verdict: "approve", by: { id: "u1" } }),
  run
);

describe("a side chat", () => {
  test("answers with its tools while the approval stays open, and is told what the run waits for", () => {
    const run = new Driver(build({ ask, pay, rest }, { meanwhile }));
    const { approvals } = run.status;
    const { system, tools } = run.say("How long?").request;
    expect([system, tools.map(({ name }) => name)]).toEqual([
      expect.stringMatching(/^Chat.*approve/s),
      ["read", "choose"],
    ]);
    expect(system).not.toContain("Secret.");
    run.model(["read", {}]).tool({ result: "A day." }).model("A day.");
    expect(run.status).toMatchObject({ path: ["ask"], approvals, replies: ["A day."], settled: true });
  });

  test("keeps an approved write waiting until it has answered", () => {
    const run = approve(new Driver(build({ ask, pay, rest }, { meanwhile })).say("Wait."));
    expect(run.ran).toEqual([]);
    expect(run.model("Yes?").ran).toHaveLength(1);
  });

  test("stops an approved write by a `choose` edge", () => {
    const choose = [{ to: "end", description: "Gives up." }];
    const run = approve(new Driver(build({ ask, pay, rest }, { meanwhile, choose })).say("No!"));
    expect([run.model(["choose", { to: "end", reason: "" }]).status.phase, run.ran]).toEqual(["completed", []]);
  });

  const failModel = (run: Driver) => run.feed({ type: "model", id: run.take("model"), outcome: { failed: "400" } });
  function stopModel(run: Driver) {
    run.input("stop", {});
    run.feed({ type: "model", id: run.take("model"), outcome: { aborted: true } });
  }

  test.each([failModel, stopModel])(
    "that breaks off leaves its message unread, until a write is due: case %#",
    (breakOff) => {
      const run = new Driver(build({ ask, pay, rest }, { meanwhile })).say("Don't.");
      breakOff(run);
      expect(run.status).toMatchObject({ approvals: [{ unread: ["Don't."] }], settled: true });
      expect([approve(run).status.phase, run.ran]).toEqual(["thinking", []]);
      failModel(run);
      expect([run.status.phase, run.ran]).toEqual(["failed", []]);
    },
  );

  test("does not stop a timer", () => {
    const run = new Driver(build({ rest }, { meanwhile }));
    const { wake } = run.state.snapshot;
    expect(run.say("Hello?").model("Hello.").state.snapshot.wake).toEqual(wake);
  });

  test.each([
    [{}, {}],
    [{ meanwhile: false }, { meanwhile }],
  ])("is absent with %j, and the approvers see the unread message", (own, settings) => {
    const run = new Driver(build({ ask: { ...ask, ...own }, pay, rest }, settings)).say("Don't.");
    expect([run.status.approvals[0]!.unread, run.pending]).toEqual([["Don't."], []]);
  });

  test("reads a message that the user's own vote overtook, before the write", () => {
    const run = new Driver(build({ ask: { ...ask, askUser: true }, pay, rest }, { meanwhile })).say("Wait.");
    run.input("decide", { approval: run.status.approvals[0]!.id, verdict: "approve", by: { id: "user" } });
    expect([run.ran, run.messages.at(-2)!.content, run.request.system]).toEqual([
      [],
      "Wait.",
      expect.stringMatching(/^Chat/),
    ]);
  });
});

describe("a correction", () => {
  const verify = ({ data }) => (data.a === "bad" ? "Not that." : undefined);
  const more = { ...talk, collect: ["b"] };
  const states = { talk: { ...talk, verify, next: "more" }, more, ask, pay, rest };
  const settings = { meanwhile, correctable: ["a"], policies: { write: { after: ["ask"] } } };
  const asked = () =>
    new Driver(build(states, settings))
      .say("x, 1")
      .model(["record", { a: "x" }])
      .model(["record", { b: 1 }]);
  const correct = (run: Driver, a: string) => run.say(`No, ${a}.`).model(["record", { a }]);

  test("withdraws the approval, and asks again for nothing that is known", () => {
    const run = correct(asked(), "y");
    expect(run.status).toMatchObject({
      path: ["talk", "more", "ask", "talk", "more", "ask"],
      approvals: [{ subject: "y" }],
      settled: true,
    });
  });

  test("voids an approval that was given while it was being read", () => {
    const run = approve(asked().say("No, y.")).model(["record", { a: "y" }]);
    expect([run.status.approvals, run.ran]).toMatchObject([[{ subject: "y" }], []]);
  });

  test.each([
    ["x", "Nothing has changed"],
    ["bad", "Not that."],
  ])("to %s changes nothing", (a, told) => {
    const run = asked();
    const { approvals } = run.status;
    expect(correct(run, a).messages.at(-1)!.content).toContain(told);
    expect(run.status).toMatchObject({ approvals, data: { a: "x" } });
  });

  test("is refused after a write, and the model is told why", () => {
    const run = correct(approve(asked()).tool({ result: 1 }), "y");
    expect(run.messages.at(-1)!.content).toContain("because write has been carried out");
    expect(run.status).toMatchObject({ state: "rest", data: { a: "x" } });
  });
});

describe("a guardrail", () => {
  const guarded = (guardrails: object) => new Driver(build({ talk: { ...talk, next: "end" } }, { guardrails }));
  const stored = (run: Driver) => JSON.stringify([run.trace, run.state, run.status]);

  test("changes a message before the transcript or the trace has it", () => {
    const run = guarded({ input: "read" }).say("Card 4111.");
    expect(JSON.stringify([run.trace, run.status])).not.toContain("4111");
    expect(run.tool({ result: { text: "Card ****." } }).messages).toMatchObject([{ content: "Card ****." }]);
    expect(stored(run)).not.toContain("4111");
  });

  test("refuses a message with a reply, and no model sees it", () => {
    const run = guarded({ input: "read" })
      .say("Card 4111.")
      .tool({ result: { refuse: "No cards." } });
    expect([run.status.replies, run.pending]).toEqual([["No cards."], []]);
    expect(stored(run)).not.toContain("4111");
  });

  test("that fails lets nothing pass, and is tried again", () => {
    const run = guarded({ input: "read" }).say("Card 4111.").tool({ error: "Choked on 4111." });
    expect([run.status.blocked?.kind, run.pending]).toEqual(["guardrail", []]);
    expect(JSON.stringify([run.trace, run.status])).not.toContain("4111");
    expect(run.wake().tool({ result: { text: "Card." } }).status.phase).toBe("thinking");
  });

  test("sends a reply back to the model, and shows only what it has passed", () => {
    const run = guarded({ output: "read" }).say("Hi.").model("I promise.");
    expect(run.tool({ result: { refuse: "No promises." } }).messages.at(-1)!.content).toContain("No promises.");
    expect(run.model("I hope.").tool({ result: { text: "We hope." } }).status.replies).toEqual(["We hope."]);
    expect(JSON.stringify(run.trace.filter(({ type }) => type === "reply"))).not.toContain("promise");
  });
});

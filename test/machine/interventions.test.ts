// People who step in: staff in a `human` state, `stop`, `pause` and `amend`.
import { describe, expect, test } from "vitest";
import { build } from "./build.js";
import { Driver } from "./driver.js";

const by = { id: "u1", roles: ["support"] };
const ask = { kind: "approval", reason: "Pay?", subject: ({ data }) => data.b ?? 0, approved: "pay", rejected: "end" };
const pay = { kind: "action", tool: "write", args: ({ data }) => ({ n: data.b }), next: "end" };
const talk = { kind: "model", chat: true, prompt: "Talk.", collect: ["a"], next: "end" };
const approve = (run: Driver) => run.input("decide", { approval: run.status.approvals[0]!.id, verdict: "approve", by });
const amend = (run: Driver, change: object) => run.input("amend", { ...change, by, reason: "They rang." });

describe("a `human` state", () => {
  const desk = { kind: "human", reason: "Angry.", roles: ["support"], next: "talk" };
  const start = () => new Driver(build({ desk, talk }, { meanwhile: { prompt: "Chat." } }));

  test("keeps the model silent, and later shows it who said what", () => {
    const run = start().say("Help.");
    expect([run.status.phase, run.pending]).toEqual(["waiting_human", []]);
    expect(run.status.approvals[0]!.unread).toEqual(["Help."]);
    run.input("reply", { text: "I am here.", by });
    run.input("release", { by });
    expect(run.messages.map(({ content }) => content)).toEqual([
      "Help.",
      expect.stringMatching(/staff, u1.*I am here/),
    ]);
    expect(run.trace).toContainEqual(expect.objectContaining({ type: "reply", by: "u1" }));
  });

  test("is notified as an approval, checks the roles, and takes no vote", () => {
    const run = start();
    expect(run.commands).toMatchObject([{ notification: { type: "approval.opened", approval: { human: true } } }]);
    const stranger = { id: "u2" };
    const refusals = [
      run.input("reply", { text: "Hi.", by: stranger }),
      run.input("release", { by: stranger }),
      approve(run),
    ];
    expect(refusals.map((refusal) => refusal?.code)).toEqual(["unentitled", "unentitled", "invalid"]);
  });

  test("is the only one in which staff can speak", () => {
    expect(new Driver(build({ talk })).input("reply", { text: "Hi.", by })?.code).toBe("unknown");
  });
});

test("`stop` keeps the text so far as what was said, and the chat waits", () => {
  const run = new Driver(build({ talk })).say("Tell me all.");
  run.input("stop", null);
  run.feed({ type: "model", id: run.take("model"), outcome: { aborted: true, text: "Once upon" } });
  expect(run.status).toMatchObject({ phase: "waiting_input", replies: ["Once upon"] });
});

describe("while paused", () => {
  test("a vote is accepted, and its call begins only after `resume`", () => {
    const run = new Driver(build({ ask, pay }));
    run.input("pause", { by });
    expect(approve(run)).toBeUndefined();
    expect([run.status.phase, run.ran]).toEqual(["paused", []]);
    run.input("resume", { by });
    expect(run.ran).toHaveLength(1);
  });

  test("a deadline runs", () => {
    const run = new Driver(build({ ask: { ...ask, timeout: { after: "1h", to: "end" } }, pay }));
    run.input("pause", { by });
    expect(run.wake().status.phase).toBe("completed");
  });

  test("a write that no worker had begun is taken back, and is sent again under its key", () => {
    const run = new Driver(build({ pay }));
    run.input("pause", { by });
    run.tool({ aborted: true, attempts: 0 }).input("resume", { by });
    const [first, withdrawal, second] = run.commands;
    expect([withdrawal!.type, second]).toEqual(["withdraw", first]);
  });
});

describe("`amend`", () => {
  const policies = { write: { after: ["ask"] } };

  test("asks again for an approval of the old value", () => {
    const run = new Driver(build({ ask, pay }));
    amend(run, { data: { b: 5 } });
    expect(run.status.approvals).toMatchObject([{ subject: 5 }]);
    expect(run.trace).toContainEqual(expect.objectContaining({ action: "amend", by: "u1", reason: "They rang." }));
  });

  test("gives no `after` credit", () => {
    const run = new Driver(build({ ask, pay }, { policies }));
    amend(run, { to: "pay" });
    expect([run.status.error?.kind, run.ran]).toEqual(["denied", []]);
  });

  test("asks again for an approval whose subject it changes before the call", () => {
    const run = new Driver(build({ ask, pay }, { policies }));
    run.input("pause", { by });
    approve(run);
    amend(run, { data: { b: 900 } });
    run.input("resume", { by });
    expect([run.status.approvals, run.ran]).toMatchObject([[{ subject: 900 }], []]);
  });

  test("does not repeat a write on the approval that allowed it", () => {
    const run = new Driver(build({ ask, pay: { ...pay, next: "talk" }, talk }, { policies }));
    approve(run);
    amend(run.tool({ result: 1 }), { to: "pay" });
    expect([run.status.error?.kind, run.ran.length]).toEqual(["denied", 1]);
  });

  test.each([{ data: { b: "five" } }, { data: { c: 1 } }, { to: "gone" }, { to: "needy" }, {}])(
    "refuses %j",
    (change) => {
      const run = new Driver(build({ ask, pay, needy: { ...pay, requires: ["a"] } }));
      const { data, approvals } = run.status;
      expect(amend(run, change)?.code).toBe("invalid");
      expect(run.status).toMatchObject({ data, approvals });
    },
  );

  test.each([{ data: { a: "set" } }, { to: "end" }])("frees a run that is blocked on a bug, with %j", (change) => {
    const run = new Driver(
      build({ start: { kind: "action", update: ({ data }) => ({ b: data.a.length }), next: "end" } }),
    );
    expect(run.status.phase).toBe("blocked");
    amend(run, change);
    expect(run.status.phase).toBe("completed");
  });
});

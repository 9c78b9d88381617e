// The rules of the write gate, one case at a time. test/gate tries them in many orders.
import { agent, tool } from "stateline";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { idempotencyKeyOf } from "../../src/machine/format/keys.js";
import { Driver } from "./driver.js";

const Sum = z.object({ cents: z.int(), to: z.string().optional(), by: z.string().optional() });
const write = { description: "Pay.", effect: "once", input: Sum, output: z.unknown() } as const;
const Text = z.object({ text: z.string() });
const contract = {
  name: "claim",
  input: z.object({}),
  data: z.object({
    cents: z.int().default(100),
    note: z.string().optional(),
    payout: z.int().optional(),
    by: z.string().default(""),
    items: z.array(Sum).optional(),
    index: z.int().optional(),
  }),
  output: z.null(),
  events: { set: z.record(z.string(), z.unknown()), go: z.null(), fraud: z.null() },
  tools: {
    pay: tool(write),
    charge: tool({ ...write, effect: "idempotent" }),
    refund: tool({ ...write, effect: "idempotent", idempotencyKey: ({ to }) => `order ${to}` }),
    memo: tool({ ...write, harmless: true }),
    quote: tool({ ...write, effect: "read" }),
    check: tool({ ...write, effect: "read", input: Text }),
  },
};

const review = { kind: "approval", reason: "Pay?", subject: ({ data }) => data, approved: "pay", rejected: "no" };
const pay = { kind: "action", tool: "pay", args: ({ data }) => ({ cents: data.cents }), next: "paid" };
const talk = { kind: "model", chat: true, prompt: "Talk.", collect: ["note"], next: "pay" };
const wait = { kind: "wait", on: { go: "pay" } };
const meanwhile = { prompt: "Chat." };
const ends = { paid: { kind: "final", output: () => null }, no: { kind: "final", outcome: "cancelled" } };

function machine(states: object, settings: object = {}) {
  const on = { set: { update: ({ payload }) => payload } };
  const written = {
    init: () => ({}),
    initial: Object.keys(states)[0],
    on,
    states: { ...ends, ...states },
    ...settings,
  };
  return agent(contract).machine(written as never);
}
const start = (states: object, settings?: object) => new Claim(machine(states, settings));

class Claim extends Driver {
  private readonly begun = new Set<string>();

  /** A write that no worker has begun is taken back at once, as Temporal does. */
  override input(name: string, body: unknown) {
    const refusal = super.input(name, body);
    const recalled = this.commands.filter(({ type }) => type === "withdraw").map((it) => (it as { id: string }).id);
    const tools = this.pending.filter(({ type }) => type === "tool");
    const index = tools.findIndex(
      ({ id }) =>
        recalled.includes(id) &&
        !this.begun.has(id) &&
        this.commands.findLast((it) => "id" in it && it.id === id)!.type === "withdraw",
    );
    if (index >= 0) this.tool({ aborted: true, attempts: 0 }, index);
    return refusal;
  }
  begin() {
    for (const { id } of this.pending) this.begun.add(id);
    return this;
  }
  get due() {
    return this.pending.flatMap((it) => (it.type === "tool" && it.effect !== "read" ? [it.args] : []));
  }
  get asked() {
    return this.status.approvals[0]!;
  }
  /** The short question that a model is being asked. */
  get question() {
    return this.pending.flatMap((it) => (it.type === "model" ? [it.confirm] : []))[0];
  }
  vote(verdict = "approve", id = "ann", approval = this.asked.id) {
    return this.input("decide", { approval, verdict, by: { id, roles: ["finance"] } });
  }
  approve(id?: string) {
    expect(this.vote("approve", id)).toBeUndefined();
    return this;
  }
  send(name: string, payload: unknown = null, id?: string) {
    this.input("event", { name, payload, id });
    return this;
  }
  amend(change: object) {
    this.input("amend", { ...change, by: { id: "ops" }, reason: "They rang." });
    return this;
  }
  paid(result: unknown = null) {
    return this.tool({ result });
  }
}

test.each([
  ["the same people, who saw the sum", {}, [{ cents: 200 }]],
  ["the same people, who did not see it", { subject: ({ data }) => data.by }, []],
  ["other people", { roles: ["finance"] }, []],
])("a sum that was paid, changed and approved for another tool by %s", (_who, second, due) => {
  const run = start({
    review,
    pay: { ...pay, update: () => ({ cents: 200 }), next: "second" },
    second: { ...review, subject: ({ data }) => ({ cents: data.cents }), approved: "charge", ...second },
    charge: { ...pay, tool: "charge" },
  });
  run.approve().paid().approve();
  expect([run.due, run.status.held?.reason]).toEqual([due, due.length > 0 ? undefined : "changed"]);
});

describe.each([[{}], [{ policies: { pay: { after: ["review"] } } }]])(
  "approved is what is written, with %j",
  (policies) => {
    test("a sum that a handler changes under an open approval is asked about again", () => {
      const run = start({ review, pay }, policies).send("set", { cents: 9_000_000 }).approve();
      expect([run.due, run.asked]).toMatchObject([[], { state: "review", subject: { cents: 9_000_000 } }]);
      expect([run.status.held?.reason, run.asked.again]).toEqual(["changed", expect.stringContaining("has changed")]);
      expect(run.approve().due).toEqual([{ cents: 9_000_000 }]);
    });

    test("so is one that is amended or set while the write waits for its worker", () => {
      const approved = () => start({ review, pay }, policies).approve();
      for (const run of [approved().amend({ data: { cents: 99_900 } }), approved().send("set", { cents: 99_900 })])
        expect([run.due, run.asked.subject]).toMatchObject([[], { cents: 99_900 }]);
    });

    test("so is a copy of it, even once the sum itself is back", () => {
      const copy = { kind: "action", update: ({ data }) => ({ payout: data.cents }), next: "wait" };
      const states = {
        review: { ...review, subject: ({ data }) => data.cents, approved: "copy" },
        ...{ copy, wait, pay: { ...pay, args: ({ data }) => ({ cents: data.payout }) } },
      };
      const run = start(states, policies).send("set", { cents: 900 }).approve().send("set", { cents: 100 }).send("go");
      expect([run.due, run.asked]).toMatchObject([[], { state: "review", tool: "pay", subject: { cents: 900 } }]);
    });

    test("so is a copy that comes out as it was before the approval", () => {
      const copy = { kind: "action", update: ({ data }) => ({ payout: data.cents }), next: "pay" };
      const asking = { ...review, subject: ({ data }) => data.cents, approved: "copy" };
      const states = { review: asking, copy, pay: { ...pay, args: ({ data }) => ({ cents: data.payout ?? 0 }) } };
      const run = start(states, { ...policies, init: () => ({ payout: 900 }) })
        .send("set", { cents: 900 })
        .approve();
      expect([run.due, run.asked.subject]).toEqual([[], 900]);
    });

    test("a tool's result that changes the sum each time is asked about once, as the call", () => {
      const quote = { ...pay, tool: "quote", update: ({ data }) => ({ cents: data.cents + 1 }), next: "pay" };
      const run = start({ review: { ...review, approved: "quote" }, quote, pay }, policies)
        .approve()
        .paid();
      expect(run.asked).toMatchObject({ tool: "pay", subject: { cents: 101 } });
      expect(run.approve().due).toEqual([{ cents: 101 }]);
    });

    test("a rejection of that takes the approval's `rejected`, and does not fail the run", () => {
      const run = start(
        { review: { ...review, approved: { to: "pay", update: () => ({ cents: 200 }) } }, pay },
        policies,
      );
      run.approve().vote("reject");
      expect([run.status.state, run.status.phase, run.ran]).toEqual(["no", "cancelled", []]);
    });

    test("a sum that now needs a second approval gets it, however long the run has waited", () => {
      const approved = [{ to: "cfo", when: ({ data }) => data.cents > 1000 }, { to: "wait" }];
      const run = start({ review: { ...review, approved }, cfo: { ...review, approved: "wait" }, wait, pay }, policies);
      run.approve().send("set", { cents: 90_000 }).send("go").approve();
      expect([run.due, run.asked.state]).toEqual([[], "cfo"]);
    });

    test("a sum that only the reason showed counts too", () => {
      const asking = { ...review, subject: () => null, reason: ({ data }) => `Pay ${data.cents}?` };
      expect(start({ review: asking, pay }, policies).send("set", { cents: 5 }).approve().asked.reason).toBe("Pay 5?");
    });

    test("a change that does not alter the call is none, and neither are the stored votes", () => {
      expect(start({ review, pay }, policies).send("set", { note: "Rang." }).approve().due).toEqual([{ cents: 100 }]);
      const approved = { to: "pay", update: ({ votes }) => ({ by: votes[0].by.id }) };
      const run = start({ review: { ...review, approved }, pay: { ...pay, args: ({ data }) => data } }, policies);
      expect(run.approve().due).toEqual([{ cents: 100, by: "ann" }]);
    });

    test("a move to the write that is under way does not make it again", () => {
      const run = start({ review, pay }, policies).approve().begin().amend({ to: "pay" }).paid();
      expect([run.status.phase, run.ran.length]).toEqual(["completed", 1]);
    });

    test("of a model's 100, 100 and 5,000, only the first is covered", () => {
      const work = { kind: "model", prompt: "Pay.", tools: ["pay"], next: "paid" };
      const run = start({ review: { ...review, roles: ["finance"] }, pay: work }, policies).approve();
      run.model(["pay", { cents: 100 }], ["pay", { cents: 100 }], ["pay", { cents: 5000 }]).paid();
      expect([run.due, run.asked]).toMatchObject([[], { roles: ["finance"], subject: { cents: 100 } }]);
      run.vote("reject");
      expect([run.due, run.asked]).toMatchObject([[], { roles: ["finance"], subject: { cents: 5000 } }]);
    });
  },
);

describe("an approval is spent", () => {
  const items = [
    { to: "A", cents: 1 },
    { to: "B", cents: 2 },
    { to: "C", cents: 3 },
  ];
  const init = () => ({ items, index: 0 });
  const more = (when: unknown) => [{ to: "pay", when }, { to: "paid" }];
  const byIndex = {
    ...{ ...pay, args: ({ data }) => data.items[data.index], update: ({ data }) => ({ index: data.index + 1 }) },
    next: more(({ data }) => data.index < 3),
  };
  const byPopping = {
    ...{ ...pay, args: ({ data }) => data.items[0], update: ({ data }) => ({ items: data.items.slice(1) }) },
    next: more(({ data }) => data.items.length > 0),
  };

  test.each([byIndex, byPopping])("on each element of an approved list: case %#", (loop) => {
    const run = start({ review, pay: loop }, { init }).approve().paid().paid().paid();
    expect([run.status.phase, run.ran.map(([, args]) => args)]).toEqual(["completed", items]);
  });

  test("but not on an element that has changed, nor on one account with another's sum", () => {
    const run = start({ review, pay: byIndex }, { init }).approve().begin();
    run.send("set", { items: items.with(1, { to: "B", cents: 3 }) }).paid();
    expect([run.due, run.asked.subject]).toEqual([[], { to: "B", cents: 3 }]);
    const work = { kind: "model", prompt: "Pay.", tools: ["pay"], next: "paid" };
    const model = start({ review, pay: work }, { init }).approve();
    model
      .model(["pay", items[0]], ["pay", items[2]], ["pay", { to: "B", cents: 1 }])
      .paid()
      .paid();
    expect([model.due, model.asked.subject]).toEqual([[], { to: "B", cents: 1 }]);
  });

  test("once: the same call again goes to the approvers, unless the first was refused", () => {
    const states = { review, pay: { ...pay, next: "pay", onError: "pay" } };
    expect(start(states).approve().paid().status.held?.reason).toBe("repeat");
    expect(start(states).approve().tool({ error: "Busy." }).due).toHaveLength(1);
  });

  test("a move by staff repeats no write unasked, even in a machine with no approval", () => {
    const rest = { ...pay, next: "wait" };
    for (const run of [start({ review, pay: rest, wait }).approve(), start({ pay: rest, wait })]) {
      run.paid().amend({ to: "pay" });
      expect([run.due, run.status.held?.reason]).toEqual([[], "repeat"]);
    }
  });

  test("approvers to whom staff send a paid run back are told so", () => {
    const run = start({ review, pay: { ...pay, next: "wait" }, wait })
      .approve()
      .paid()
      .amend({ to: "review" });
    expect(run.asked.again).toContain("pay has already run");
  });

  test("an approver's edit is their decision, and the user's is not", () => {
    const edited = (approval: object, id: string) => {
      const run = start(
        { review: { ...review, roles: ["finance"] }, pay },
        { policies: { pay: { approval } } },
      ).approve();
      run.input("decide", { approval: run.asked.id, verdict: "approve", by: { id }, args: { cents: 900 } });
      return run;
    };
    expect(edited({ reason: "Sure?" }, "bob").due).toEqual([{ cents: 900 }]);
    const run = edited({ reason: "Sure?", askUser: true }, "user");
    expect([run.due, run.asked]).toMatchObject([[], { roles: ["finance"], subject: { cents: 900 } }]);
  });

  test("people whom the tool's policy asks about a call are not asked about it twice", () => {
    const work = { kind: "model", prompt: "Pay.", tools: ["pay"], next: "paid" };
    const run = start({ review, pay: work }, { policies: { pay: { approval: { reason: "Sure?" } } } }).approve();
    expect(run.model(["pay", { cents: 5000 }]).approve().due).toEqual([{ cents: 5000 }]);
  });

  test("staff may move a run past an approval that no policy requires", () => {
    expect(start({ review, pay }).amend({ to: "pay" }).due).toHaveLength(1);
  });

  test("a harmless write needs none of it", () => {
    const work = { kind: "model", prompt: "Note.", tools: ["memo"], next: "paid" };
    expect(
      start({ review, pay: work })
        .approve()
        .model(["memo", { cents: 7 }]).due,
    ).toHaveLength(1);
  });
});

describe("every message is read before a write", () => {
  const chat = { ...talk, tools: ["pay"], next: "paid" };
  const gated = { policies: { pay: { approval: { reason: "Refund?", roles: ["finance"] } } } };
  const recorded = (settings?: object, action: object = pay) =>
    start({ talk, pay: action }, settings)
      .say("It broke.")
      .model(["record", { note: "Broke." }]);

  test("by a chat's model, which then decides again", () => {
    const run = start({ chat })
      .say("Pay it")
      .say("Wait, no!")
      .model(["pay", { cents: 1 }]);
    expect([run.ran, run.messages.at(-1)!.content]).toEqual([[], "Wait, no!"]);
  });

  test("by the approver, whose stale vote is refused", () => {
    const run = recorded(gated);
    const { id } = run.asked;
    expect(run.say("Wait, no!").vote("approve", "ann", id)?.code).toBe("decided");
    expect([run.asked, run.ran]).toMatchObject([{ unread: ["Wait, no!"], replaces: [id] }, []]);
    const notices = run.commands.flatMap((it) => (it.type === "notify" ? [it.notification.type] : []));
    expect(notices).toEqual(["approval.opened", "approval.closed", "approval.opened"]);
    expect(run.approve().due).toHaveLength(1);
  });

  test("earlier votes stay, and a rejection counts on any id, from any voter", () => {
    const half = () => start({ review: { ...review, quorum: 2 }, pay }).approve();
    expect(half().say("Thanks!").approve("bob").due).toHaveLength(1);
    const run = half();
    const { id } = run.asked;
    expect([run.say("No.").say("No!").vote("reject", "ann", id), run.status.state]).toEqual([undefined, "no"]);
  });

  test("a vote is stale also where the message came while the run was blocked on a bug", () => {
    const run = start({ review, pay }, { on: { go: { update: () => ({ cents: "many" }) } } }).send("go");
    const { id } = run.asked;
    expect([run.say("Wait, no!").status.blocked?.kind, run.vote("approve", "ann", id)?.code]).toEqual([
      "bug",
      "decided",
    ]);
  });

  test("a message that is too long to show is not read by the approver", () => {
    const run = start({ review, pay })
      .say(`${"Well. ".repeat(1000)}Do not pay.`)
      .approve();
    expect([run.due, run.status.blocked?.kind]).toEqual([[], "call"]);
  });

  test("by a side chat, which can always withdraw a yes", () => {
    const run = start({ review: { ...review, askUser: true }, pay }, { meanwhile })
      .say("Yes")
      .model("yes")
      .say("Wait, no!");
    run.model(["choose", { to: "$withdraw" }]).model("Stopped.");
    expect([run.due, run.status.state]).toEqual([[], "no"]);
  });

  test("an edit from a page that never showed the withdrawal does not overrule it", () => {
    const run = start({ pay: { ...pay, rejected: "no" } }, { ...gated, meanwhile })
      .say("No!")
      .model(["choose", { to: "$withdraw" }]);
    run.input("decide", {
      approval: run.asked.id,
      verdict: "approve",
      by: { id: "ann", roles: ["finance"] },
      args: { cents: 5 },
    });
    expect([run.model("Stopped.").status.state, run.ran]).toEqual(["no", []]);
  });

  test("a withdrawal stands until the write is due, unless the user takes it back", () => {
    const withdrawn = () =>
      start({ wait, pay }, { meanwhile })
        .say("Stop.")
        .model(["choose", { to: "$withdraw" }])
        .model("Stopped.");
    expect(withdrawn().send("go").status).toMatchObject({
      blocked: { unread: ["Stop."] },
      held: { reason: "objection" },
    });
    expect(
      withdrawn()
        .send("go")
        .say("Go on.")
        .model(["choose", { to: "$proceed" }])
        .model("Fine.").due,
    ).toHaveLength(1);
  });

  test("by the chat's model, in one question, where thanks do not stall it", () => {
    const run = recorded().say("Thanks!");
    expect([run.due, run.question, run.status.held?.reason]).toMatchObject([
      [],
      { kind: "objection", answer: "Thanks!" },
      "message",
    ]);
    expect(run.model(["objection", { answer: "none" }]).due).toHaveLength(1);
  });

  test.each([[["objection", { answer: "objects" }]], [["objection", { answer: "unclear" }]], ["No."], ["Yes."]])(
    "after the answer %j the action takes `rejected`, or else blocks for a person",
    (answer) => {
      const asked = (action?: object) =>
        recorded({}, action)
          .say("Wait, no!")
          .model(answer as never);
      expect(asked({ ...pay, rejected: "no" }).status.state).toBe("no");
      const run = asked();
      const { call, unread } = run.status.blocked as { call: string; unread: string[] };
      expect([run.due, unread, run.input("resolve", { call, result: 1 })?.code]).toEqual([
        [],
        ["Wait, no!"],
        "invalid",
      ]);
      run.input("resolve", { call, retry: true });
      expect(run.due).toHaveLength(1);
    },
  );

  test("by whoever makes a write in doubt again", () => {
    const run = start({ review, pay }).approve().begin().tool({ unknown: "Lost." });
    const block = () => (run.status.blocked as { call: string }).call;
    const stale = block();
    expect(run.say("Do not pay.").input("resolve", { call: stale, retry: true })?.code).toBe("decided");
    expect([run.status.blocked, run.due]).toMatchObject([{ unread: ["Do not pay."] }, []]);
    expect([run.input("resolve", { call: stale, result: 1 }), run.status.phase]).toEqual([undefined, "completed"]);
  });

  test("such a retry is taken back for a message that comes before a worker has it", () => {
    const run = start({ review, pay }).approve().tool({ unknown: "Lost." });
    run.input("resolve", { call: (run.status.blocked as { call: string }).call, retry: true });
    expect([run.say("No!").due, run.status.blocked]).toMatchObject([[], { unread: ["No!"] }]);
  });

  test("one that nobody could read is refused", () => {
    expect(start({ wait, pay }).input("message", { text: "No!" })?.code).toBe("unheard");
  });

  describe("with an input guardrail", () => {
    const guardrails = { input: "check" };

    test("no event overtakes it", () => {
      const run = start({ wait: { ...wait, on: { ...wait.on, message: "no" } }, pay }, { guardrails });
      run
        .say("Cancel it")
        .send("go")
        .tool({ result: { text: "Cancel it" } });
      expect([run.status.state, run.due]).toEqual(["no", []]);
    });

    test("`stop` covers it", () => {
      const run = start({ chat }, { guardrails }).say("Pay it");
      run.input("stop", {});
      expect([run.tool({ result: { text: "Pay it" } }).pending, run.status.phase]).toEqual([[], "waiting_input"]);
    });

    test("approvers learn of one that it refused", () => {
      const run = start({ review, pay }, { guardrails, meanwhile })
        .say("Card 4111.")
        .tool({ result: { refuse: "No." } });
      expect(run.asked).toMatchObject({ unread: [expect.stringContaining("refused")], replaces: [expect.any(String)] });
      expect(JSON.stringify(run.state)).not.toContain("4111");
    });
  });

  test("inputs of different names may share an id", () => {
    const states = { first: { kind: "wait", on: { go: "wait" } }, wait, pay };
    const run = start(states, { on: { fraud: "no" } })
      .send("go", null, "7")
      .send("go", null, "7");
    expect([run.status.state, run.send("fraud", null, "7").status.state]).toEqual(["wait", "no"]);
    const desk = start({ desk: { kind: "human", reason: "Help.", next: "paid" } });
    desk.input("reply", { text: "Hello.", by: { id: "ops" }, id: "7" });
    desk.input("release", { by: { id: "ops" }, id: "7" });
    expect(desk.status.phase).toBe("completed");
  });
});

describe("after a write the run tells the truth", () => {
  const giveUp = { to: "no", description: "Forget it." };
  const after = { kind: "model", chat: true, prompt: "Talk." };
  const ways = (edge: object, policies = {}) => {
    const run = start({ pay: { ...pay, next: "after" }, after }, { choose: [edge], policies })
      .paid()
      .say("Forget it.");
    return run.request.tools.map(({ name }) => name);
  };

  test("giving up is offered only if the write can be undone, or the edge has its own `when`", () => {
    expect(ways(giveUp)).toEqual([]);
    expect(ways({ ...giveUp, when: () => true })).toEqual(["choose"]);
    expect(ways(giveUp, { pay: { undo: { tool: "charge", args: ({ args }) => args } } })).toEqual(["choose"]);
  });

  test("a choice that was put off until after the write is not taken", () => {
    const states = { wait: { ...wait, interruptible: false }, pay: { ...pay, interruptible: false } };
    const run = start(states, { choose: [giveUp], meanwhile }).say("Forget it.");
    run
      .model(["choose", { to: "no" }])
      .model("Noted.")
      .send("go")
      .paid();
    expect(run.status.state).toBe("paid");
  });

  test("a refusal after a lost answer is still unknown, unless it is definitive", () => {
    const charged = (outcome: object) =>
      start({ pay: { ...pay, tool: "charge" } }).tool({ error: "key revoked", ...outcome });
    expect(charged({ attempts: 2 }).status.blocked?.message).toMatch(/not known.*key revoked/);
    expect(charged({ attempts: 2, definitive: true }).status.phase).toBe("failed");
    expect(charged({ attempts: 1 }).status.phase).toBe("failed");
    const retried = charged({ attempts: 2 });
    retried.input("resolve", { call: (retried.status.blocked as { call: string }).call, retry: true });
    expect(retried.tool({ error: "key revoked" }).status.phase).toBe("blocked");
  });

  test("a chat tells the user that its one call was declined, and then ends", () => {
    const work = { ...after, tools: ["charge"], maxCalls: 1, next: "paid" };
    const run = start({ work })
      .say("Bill it.")
      .model(["charge", { cents: 1 }])
      .tool({ error: "Declined." });
    expect(run.model("Your card was declined.").status).toMatchObject({
      phase: "completed",
      replies: ["Your card was declined."],
    });
  });
});

test("a tool that names its effect has one key for it in every run of a tenant", () => {
  const keyOf = (key: string, to: string, tenant = "a") => {
    const self = { id: key, rootId: key, agent: "claim", key };
    const states = { pay: { ...pay, tool: "refund", args: () => ({ cents: 1, to }) } };
    const run = new Driver(machine(states), {}, { type: "start", self, input: {}, memo: { tenant } } as never);
    return idempotencyKeyOf(self, run.pending[0]!);
  };
  expect(keyOf("first", "1042")).toMatch(/^[0-9a-z]{40}$/);
  expect(keyOf("second", "1042")).toBe(keyOf("first", "1042"));
  expect(new Set([keyOf("first", "1042"), keyOf("first", "1043"), keyOf("first", "1042", "b")]).size).toBe(3);
});

test("a deploy that renames the approval and migrates the data asks nobody again, and forgets no change", () => {
  const states = { review: { ...review, askUser: true, approved: "wait" }, wait, pay };
  const Dollars = contract.data.omit({ cents: true }).extend({ dollars: z.number() });
  const next = agent({ ...contract, data: Dollars }).machine({
    ...{ init: () => ({ dollars: 1 }), initial: "confirm", renamed: { review: "confirm" } },
    migrate: ({ data: { cents, ...data } }) => ({ ...data, dollars: cents / 100 }),
    states: {
      ...ends,
      confirm: states.review,
      wait,
      pay: { ...pay, args: ({ data }) => ({ cents: data.dollars * 100 }) },
    },
  } as never);
  const deployed = (run: Claim) => Object.assign(run, { agent: next }).send("go");
  const agreed = () => start(states).say("Yes").model("yes");
  expect(deployed(agreed()).due).toEqual([{ cents: 100 }]);
  expect(deployed(agreed().send("set", { cents: 200 })).asked).toMatchObject({
    state: "confirm",
    subject: { cents: 200 },
  });
});

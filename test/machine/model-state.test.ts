import { describe, expect, test } from "vitest";
import { z } from "zod";
import { build } from "./build.js";
import { Driver } from "./driver.js";

const model = (options: object = {}) => ({ kind: "model", prompt: "Work.", next: "end", ...options });
const start = (options: object, settings: object = {}, more: object = {}) =>
  new Driver(build({ work: model(options), ...more }, settings));
const offered = (run: Driver) => run.request.tools.map(({ name }) => name);
const logs = (pick: (scope: never) => unknown) => (scope: { data: { log: unknown[] } }) => ({
  log: [...scope.data.log, pick(scope as never)],
});

describe("the request", () => {
  test("holds the instructions, this state's prompt and tools, and last the data that it shows", () => {
    const run = start(
      { prompt: ({ data }) => `Work on ${data.a}.`, tools: ["read"], show: ["a"] },
      { instructions: "Be brief.", init: () => ({ a: "x", b: 7 }) },
    );
    expect(run.request).toMatchObject({ system: "Be brief.\n\nWork on x.", toolChoice: "auto" });
    expect(offered(run)).toEqual(["read"]);
    expect(run.request.messages.at(-1)!.content).toMatch(/\n\{"a":"x"\}$/);
  });

  test("of a fresh visit neither sees other visits nor is seen by them", () => {
    const run = start(
      { next: "alone" },
      {},
      { alone: model({ context: "fresh", next: "again" }), again: model() },
    ).model("one");
    expect(run.messages).toEqual([]);
    expect(run.model("two").messages).toEqual([{ role: "assistant", content: "one" }]);
  });

  test("cuts a long result and says so, while the trace and `onTool` get all of it", () => {
    const run = start(
      { tools: ["read"], onTool: { read: ({ result }) => ({ b: result.length }) } },
      { maxResultChars: 100 },
    );
    run.model(["read", {}]).tool({ result: "x".repeat(500) });
    expect(run.messages.at(-1)!.content).toBe(
      `${"x".repeat(100)}\n[Cut: only the first 100 of 500 characters are shown.]`,
    );
    expect(run.status.data.b).toBe(500);
    expect(run.trace.find(({ type }) => type === "result")).toMatchObject({ result: "x".repeat(500) });
  });
});

describe("ending", () => {
  test("a plain answer ends a state with no output; its update runs, then the guards, then the edge's update", () => {
    const next = [
      { to: "work", when: ({ data }) => data.log.length === 0 },
      { to: "end", update: logs(() => "edge") },
    ];
    const run = start({ update: logs(({ text }) => text), next }).model("Done.");
    expect(run.status).toMatchObject({ phase: "completed", data: { log: ["Done.", "edge"] }, replies: [] });
  });

  test("`finish` must fit the output and pass `verify`", () => {
    const run = start({
      output: z.object({ n: z.number() }),
      verify: ({ output }) => (output.n > 5 ? "Too many." : undefined),
      update: ({ output }) => ({ b: output.n }),
    });
    expect(run.request.toolChoice).toBe("required");
    expect(run.model(["finish", { n: "x" }]).messages.at(-1)!.content).toMatch(/args\.n: .*expected number/);
    expect(run.model(["finish", { n: 9 }]).messages.at(-1)!.content).toBe("Error: Too many.");
    expect(run.model("It is 3.").messages.at(-1)!.content).toMatch(/Call `finish`/);
    expect(run.model(["finish", { n: 3 }]).status).toMatchObject({ phase: "completed", data: { b: 3 } });
  });

  test("an output that is no object goes inside `value`", () => {
    const run = start({ output: z.string(), update: ({ output }) => ({ a: output }) });
    expect(run.request.tools[0]!.parameters).toMatchObject({ type: "object", required: ["value"] });
    expect(run.model(["finish", { value: "hi" }]).status.data.a).toBe("hi");
  });

  test("`record` gathers fields, and what is refused never reaches the data", () => {
    const run = start({ collect: ["a", "b"], verify: ({ data }) => (data.b < 0 ? "Not below zero." : undefined) });
    expect(run.model(["record", { a: "x" }]).messages.at(-1)!.content).toMatch(/^Recorded. Still missing: b\. .*null/);
    run
      .model(["record", { a: "y", b: -1 }])
      .model(["record", { log: [1] }])
      .model(["record", { b: "two" }]);
    expect(run.status).toMatchObject({ state: "work", data: { a: "x", log: [] } });
    expect(run.status.data).not.toHaveProperty("b");
    expect(run.model(["record", { b: 2 }]).status).toMatchObject({ phase: "completed", data: { a: "x", b: 2 } });
  });

  test("`until` is asked after each round, with the latest call", () => {
    const run = start({
      tools: ["read"],
      until: ({ call }) => call.result === "found",
      update: ({ call }) => ({ b: call.args.n }),
    });
    run
      .model(["read", { n: 1 }])
      .tool({ error: "no" })
      .model(["read", { n: 2 }])
      .tool({ result: "found" });
    expect(run.status).toMatchObject({ phase: "completed", data: { b: 2 } });
  });

  test.each([
    ["finish", { n: 1 }],
    ["choose", { to: "end", reason: "" }],
  ])("`%s` beside a read is sent back, until the model has seen the result", (name, args) => {
    const options = { tools: ["read"], output: z.object({ n: z.int() }), choose: [{ to: "end", description: "End." }] };
    for (const turn of [
      [
        ["read", {}],
        [name, args],
      ],
      [
        [name, args],
        ["read", {}],
      ],
    ]) {
      const run = start(options)
        .model(...turn)
        .tool({ result: "found" });
      expect(run.status.state).toBe("work");
      expect(JSON.stringify(run.messages)).toMatch(/found.*had not seen|had not seen.*found/);
      expect(run.model([name, args]).status.phase).toBe("completed");
    }
  });

  test("`maxCalls` counts well-formed calls, and runs no more", () => {
    const run = start({ tools: ["read"], maxCalls: 2 })
      .model(["read", { n: "x" }], ["read", { n: 1 }])
      .tool({ result: 1 });
    run.model(["read", { n: 2 }], ["read", { n: 3 }]).tool({ result: 2 });
    expect(run.ran).toEqual([
      ["read", { n: 1 }],
      ["read", { n: 2 }],
    ]);
    expect(run.status.phase).toBe("completed");
  });

  test("`choose` offers only the edges that hold, and skips `verify` and `update`", () => {
    const choose = [
      { to: "work", description: "Hidden.", when: () => false },
      { to: "end", description: "Give up.", update: ({ reason }) => ({ a: reason }) },
    ];
    const run = start({ choose, tools: ["fire"], verify: () => "No.", update: () => ({ b: 1 }) });
    expect(JSON.stringify(run.request.tools)).not.toContain("Hidden");
    run
      .model(["choose", { to: "work", reason: "?" }])
      .model(["choose", { to: "end", reason: "Enough." }], ["fire", {}]);
    expect(run.status.data).toEqual({ a: "Enough.", log: [] });
    expect(run.ran).toEqual([]);
  });

  test("two choices may share a target", () => {
    const choose = ["x", "y"].map((a) => ({ to: "end", description: a, update: () => ({ a }) }));
    expect(start({ choose, next: undefined }).model(["choose", { to: "end#2", reason: "" }]).status.data.a).toBe("y");
  });
});

describe("repairs", () => {
  test("two bad turns in a row are forgiven, a good one starts the count again, and a third fails the state", () => {
    const run = start({ tools: ["read"] })
      .model(["write", {}])
      .model(["read", "{oops"]);
    expect(run.messages.filter(({ role }) => role === "tool").map(({ content }) => content)).toEqual([
      'Error: There is no tool named "write" here. The tools are: read.',
      "Error: The arguments are not a JSON object: {oops",
    ]);
    run.model(["read", {}]).tool({ result: 1 }).model("").model("Cut o", { finish: "length" });
    expect(run.status.phase).toBe("thinking");
    expect(run.model(["constructor", {}]).status).toMatchObject({
      phase: "failed",
      error: { kind: "repairs", state: "work" },
    });
  });

  test("objections are counted for the visit, or since the user's last message", () => {
    const run = start({ chat: true, output: z.object({}), verify: () => "No.", repairs: 1 }).say("Hi");
    run.model(["finish", {}]).model("Well?").say("Again").model(["finish", {}]);
    expect(run.status.phase).toBe("thinking");
    expect(run.model(["finish", {}]).status.error?.kind).toBe("repairs");
  });

  test("a denied call costs none", () => {
    const run = start(
      { tools: ["write"], repairs: 0 },
      { policies: { write: { deny: ({ args }) => (args.n > 5 ? "Too much." : undefined) } } },
    );
    expect(run.model(["write", { n: 9 }]).messages.at(-1)!.content).toBe("Error: Too much.");
    expect(run.model(["write", { n: 1 }]).ran).toEqual([["write", { n: 1 }]]);
  });
});

describe("calls", () => {
  test("reads run side by side, writes alone, and `onTool` in the order of the calls", () => {
    const keep = logs(({ result }) => result);
    const run = start({ tools: ["read", "write"], onTool: { read: keep, write: keep } });
    run.model(["read", { n: 1 }], ["read", { n: 2 }], ["write", { n: 3 }], ["write", { n: 4 }], ["read", { n: 5 }]);
    expect(run.pending).toHaveLength(2);
    run.tool({ result: 2 }, 1).tool({ result: 1 });
    for (const n of [3, 4, 5]) {
      expect(run.pending).toMatchObject([{ args: { n } }]);
      run.tool({ result: n });
    }
    expect(run.status.data.log).toEqual([1, 2, 3, 4, 5]);
  });

  test("`deny` sees what an earlier call of the same turn did", () => {
    const run = start(
      { tools: ["write"], onTool: { write: () => ({ a: "paid" }) } },
      { policies: { write: { deny: ({ data }) => data.a } } },
    );
    run.model(["write", { n: 1 }], ["write", { n: 2 }]).tool({ result: null });
    expect(run.ran).toEqual([["write", { n: 1 }]]);
  });

  test("the same call with the same result earns a warning the third time, and is a `loop` the fourth", () => {
    const run = start({ tools: ["read"] });
    const again = (result: unknown) => run.model(["read", {}]).tool({ result }).messages.at(-1)!.content;
    expect([1, 1, 2, 2].map(again)).toEqual(["1", "1", "2", "2"]);
    expect(again(2)).toMatch(/^2\n\nWarning: .*three times/);
    again(2);
    expect(run.status).toMatchObject({ phase: "failed", error: { kind: "loop" } });
  });
});

describe("a chat", () => {
  const chat = (options: object = {}, more: object = {}) => start({ chat: true, collect: ["a"], ...options }, {}, more);

  test("waits for a user who has never spoken, unless it is to speak first", () => {
    expect(chat().status.phase).toBe("waiting_input");
    expect(chat({ chat: "first" }).status.phase).toBe("thinking");
    expect(chat({ chat: "first", reply: "Hello." }).status).toMatchObject({
      phase: "waiting_input",
      replies: ["Hello."],
    });
  });

  test("speaks on entry once the user has spoken, unless the state has a `reply` and no message waits", () => {
    const second = (options: object) =>
      chat({ next: "more" }, { more: model({ chat: true, collect: ["b"], ...options }) }).say("Hi");
    expect(second({}).model(["record", { a: "x" }]).status.phase).toBe("thinking");
    expect(second({ reply: "And b?" }).model(["record", { a: "x" }]).status.phase).toBe("waiting_input");
    expect(
      second({ reply: "And b?" })
        .say("b is 2")
        .model(["record", { a: "x" }])
        .messages.at(-1)!.content,
    ).toBe("b is 2");
  });

  test("takes a plain answer as a reply, but not text beside a call", () => {
    const run = chat({ tools: ["read"] })
      .say("Hi")
      .model("Let me look.", ["read", {}])
      .tool({ result: 1 })
      .model("Found it.");
    expect(run.status).toMatchObject({ phase: "waiting_input", replies: ["Found it."], settled: true });
    expect(run.say("Thanks").status.replies).toEqual([]);
  });

  test("times each wait for the user, and nothing else", () => {
    const run = chat({ timeout: { after: "1h", to: "end" } });
    run.now += 3_000_000;
    expect(run.say("Hi").state.snapshot.wake).toBeUndefined();
    expect(run.model("Yes?").state.snapshot.wake!.at).toBe(run.now + 3_600_000);
    expect(run.wake().trace.at(-2)).toMatchObject({ type: "entered", via: "timeout" });
  });

  test("a state that is no chat leaves messages in the inbox, and the end of the run notes them", () => {
    const work = { kind: "model", prompt: "Go.", tools: ["read"], next: "end", onError: "listen" };
    const run = new Driver(build({ work, listen: { kind: "wait", on: { message: "end" } } }))
      .say("Psst")
      .model(["read", {}])
      .tool({ result: 1 });
    expect(JSON.stringify(run.messages)).not.toContain("Psst");
    expect(run.model("Done.").trace.at(-2)).toMatchObject({ type: "ignored", reason: expect.stringContaining("Psst") });
  });
});

test.each(["the model's next turn", "a cancel"])(
  "long results that waited behind a slow one take several small decisions on the way to %s",
  (goal) => {
    const run = start({ tools: ["read"] });
    run.model(...Array.from({ length: 30 }, (_item, n): [string, unknown] => ["read", { n }]));
    for (let n = 29; n > 0; n--) run.tool({ result: `${n}`.padEnd(150_000, ".") }, n);
    if (goal === "a cancel") run.feed({ type: "cancel" });
    const decisions = [run.feed({ type: "tool", id: run.take("tool"), outcome: { attempts: 1, result: "late" } })];
    while (run.state.snapshot.busy) decisions.push(run.feed({ type: "wake", at: (run.now += 5) }));

    expect(Math.max(...decisions.map(({ patch }) => JSON.stringify(patch).length))).toBeLessThan(1_000_000);
    const results = run.state.transcript.shared.messages.flatMap((it) => (it.role === "tool" ? [it.result] : []));
    expect(results.map((result) => parseInt(String(result)) || 0)).toEqual([...Array(30).keys()]);
    expect(run.status.phase).toBe(goal === "a cancel" ? "cancelled" : "thinking");
  },
);

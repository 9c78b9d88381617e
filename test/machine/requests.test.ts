// What a model reads, in `simulate` with scripted models.
import { scriptedModel, simulate, type ScriptLine } from "stateline/testing";
import { implement, ModelError, type Model, type ModelRequest } from "stateline/worker";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { build, problemsOf } from "./build.js";
import { Driver } from "./driver.js";

const think = { kind: "model", prompt: "Work.", tools: ["read", "write"], next: "end" };
const talk = { kind: "model", prompt: "Talk.", chat: true, tools: ["read", "write"], collect: ["a", "b"], next: "end" };
const pay = { kind: "action", tool: "write", args: () => ({}), next: "end" };
const asksUser = { policies: { write: { approval: { askUser: true, reason: "Shall I book?" } } } };
const contents = ({ messages }: ModelRequest) => messages.map(({ content }) => content);
const textOf = (request: ModelRequest) => contents(request).join("\n");
const reads = (count: number) => Array.from({ length: count }, (_item, n) => ({ call: "read", args: { n } }));

function start(
  states: object,
  lines: ScriptLine[],
  settings = {},
  options: { contextWindow?: number; brief?: Model } = {},
) {
  const agent = build(states, settings);
  const model = scriptedModel(lines, { contextWindow: options.contextWindow });
  const tools = [
    implement(agent, { read: ({ n }) => `${n}`.padEnd(900, "."), write: () => "Booked.", fire: () => null }),
  ];
  const run = simulate(agent, {
    input: {},
    models: { default: model, ...(options.brief && { brief: options.brief }) },
    tools,
  });
  return { run, requests: model.requests, say: (text: string) => run.say(text).then(() => run.settled()) };
}

describe("the data", () => {
  test("is shown on entry, and after that only what has changed", async () => {
    const onTool = { read: ({ data, args }) => ({ log: [...data.log, args.n], a: args.n === 1 ? "set" : undefined }) };
    const { run, requests } = start({ think: { ...think, onTool } }, [...reads(3), "Done."]);
    await run.result();
    const notes = requests
      .at(-1)!
      .messages.flatMap((it) => ("about" in it ? it.content.split("\n").slice(1).join("; ") : []));
    expect(notes).toEqual([
      '{"log":[]}',
      "log is now [0]",
      'log has gained [1]; a is now "set"',
      "a is no longer set; log has gained [2]",
    ]);
  });

  test("that one state was shown is kept from the next, which may show less", async () => {
    const states = { think: { ...think, next: "other" }, other: { ...think, show: ["b"] } };
    const { run, requests } = start(states, ["One.", "Two."], { init: () => ({ a: "secret", b: 1 }) });
    await run.result();
    expect(requests.map((request) => textOf(request).includes("secret"))).toEqual([true, false]);
  });

  test("is whole again after a compaction, and requests grow from there", async () => {
    const onTool = { read: ({ args }) => ({ b: args.n }) };
    const { run, requests } = start(
      { think: { ...think, onTool } },
      [...reads(20), "Done."],
      { init: () => ({ a: "kept" }) },
      { contextWindow: 3000 },
    );
    await run.result();
    const breaks = requests.slice(1).filter((request, index) => !textOf(request).startsWith(textOf(requests[index]!)));
    expect(breaks).toHaveLength((await run.trace()).filter(({ type }) => type === "compacted").length);
    expect(breaks.length).toBeGreaterThan(1);
    for (const request of requests) expect(textOf(request)).toContain('"a":"kept"');
  });
});

test("reasoning goes back only after the request that it answered", async () => {
  const states = { think: { ...think, next: "other" }, other: { ...think, prompt: "Go on." } };
  const { run, requests } = start(states, [
    { call: "read", opaque: "first" },
    { text: "Done.", opaque: "second" },
    "Done.",
  ]);
  await run.result();
  const kept = requests.map(({ messages }) => messages.flatMap((it) => ("opaque" in it ? it.opaque : [])));
  expect(kept).toEqual([[], ["first"], []]);
});

describe("a confirmation", () => {
  const asked = () => new Driver(build({ talk }, asksUser)).say("Book it.").model(["write", {}]);
  const verdict = (answer: string): [string, unknown] => ["verdict", { answer }];

  test("stands before the call that it allowed", () => {
    const run = asked().say("Yes.").model(verdict("yes")).tool({ result: "Booked." });
    expect(run.messages.map(({ content }) => content)).toEqual([
      "Book it.",
      "Shall I book?",
      "Yes.",
      "",
      expect.stringMatching(/^Booked.*approved/s),
    ]);
  });

  test("that is unclear is not called a rejection, and the model is told that nothing was done", () => {
    const told = textOf(asked().say("Yes please, and a window seat.").model(verdict("unclear")).request);
    expect(told).toMatch(/nothing was done, because the user's answer was no clear yes/);
    expect(told).not.toContain("rejected");
  });

  const ask = { kind: "approval", askUser: true, reason: "Pay?", subject: () => 1, approved: "pay", rejected: "talk" };
  const askedInState = () => new Driver(build({ ask, pay, talk }));

  test("in a state of its own is reported to the next model", () => {
    expect(textOf(askedInState().say("Hm.").model(verdict("unclear")).request)).toMatch(
      /no clear yes, so .* was not done/,
    );
  });

  test.each([asked, askedInState])("covers a message that comes while it is being read: case %#", (begin) => {
    const run = begin().say("Yes.").say("Wait, no!").model(verdict("yes"));
    expect(run.pending).toMatchObject([{ confirm: { answer: "Yes.\nWait, no!" } }]);
    expect(run.model(verdict("no")).ran).toEqual([]);
  });

  test.each([asked, askedInState])(
    "covers a message that comes before a worker has begun the write: case %#",
    (begin) => {
      const outcomes = ["no", "yes"].map((answer) => {
        const run = begin().say("Yes.").model(verdict("yes")).say("One thing.").tool({ aborted: true, attempts: 0 });
        expect(run.pending).toMatchObject([{ confirm: { answer: "Yes.\nOne thing." } }]);
        return run.model(verdict(answer)).status.phase;
      });
      expect(outcomes).toEqual(["thinking", "calling_tool"]);
    },
  );
});

describe("the model is told", () => {
  test("what code did, and why it is back", () => {
    const run = new Driver(build({ think: { ...think, next: "pay" }, pay: { ...pay, onError: "think" } }));
    expect(run.model("Pay.").tool({ error: "Declined." }).messages.at(-1)!.content.split("\n")).toEqual([
      "Since your last turn:",
      "- Code's call to write did not succeed: Declined.",
      "- You are in this step again, because the step pay failed: Declined.",
    ]);
  });

  test("that the user did not see the text beside its call", () => {
    const run = new Driver(build({ talk })).say("Price?").model("It is $5.", ["read", {}]).tool({ result: 1 });
    expect([run.status.replies, contents(run.request).at(-1)]).toEqual([[], expect.stringContaining("did not see")]);
  });

  test('what is still missing, and that "" is no value', () => {
    const run = new Driver(build({ talk }))
      .say("Hello.")
      .model(["record", { a: " ", b: 1 }])
      .model("And?")
      .say("Well.");
    expect([run.status.data.a, contents(run.request).at(-1)]).toEqual([
      undefined,
      expect.stringMatching(/^Still missing: a\..*null/),
    ]);
  });

  test("in the machine's own sentences, whose placeholders `check` compares", () => {
    const run = new Driver(
      build({ talk }, { sentences: { toRecord: "Es fehlt noch: {fields}.", data: "Daten: {json}" } }),
    );
    expect(contents(run.say("Hallo.").request)).toEqual(["Hallo.", 'Daten: {"log":[]}', "Es fehlt noch: a, b."]);
    const codes = [{ toRecord: "Es fehlt {felder}." }, { toRecrod: "?" }].map(
      (sentences) => problemsOf(build({ talk }, { sentences }))[0]?.code,
    );
    expect(codes).toEqual(["invalid-option", "unknown-key"]);
  });
});

describe("a long transcript", () => {
  const REQUEST = `${"Book a trip. ".repeat(106)}Never use the green card.`;
  const LATEST = `${"And a hotel. ".repeat(60)}Not the red one.`;

  async function compacted(settings = {}, brief?: Model) {
    const started = start({ talk }, ["Yes?", ...reads(25), "Done."], settings, { contextWindow: 4000, brief });
    await started.say(REQUEST);
    const { usage } = await started.say(LATEST);
    const trace = await started.run.trace();
    const compactions = trace.filter(({ type }) => type === "compacted").length;
    expect(compactions).toBeGreaterThan(1);
    return { text: textOf(started.requests.at(-1)!), summaries: usage.modelCalls - 27, compactions, trace };
  }

  test("keeps the user's first and latest messages whole", async () => {
    const { text } = await compacted();
    expect([text.includes(REQUEST), text.includes(LATEST)]).toEqual([true, true]);
  });

  test("is summarized by the machine's model for it, whose calls count", async () => {
    const brief = { name: "scripted", generate: async () => ({ text: "All is\nread." }) };
    const { text, summaries, compactions } = await compacted({ compaction: { model: "brief" } }, brief);
    expect([text.includes("(All is read.)"), text.includes(REQUEST), summaries]).toEqual([true, true, compactions]);
  });

  test("gets the outline where that model fails", async () => {
    const brief = { name: "scripted", generate: () => Promise.reject(new Error("Down.")) };
    const { text, trace } = await compacted({ compaction: { model: "brief" } }, brief);
    expect(text).toContain("read gave:");
    expect(trace.find(({ type }) => type === "ignored")).toMatchObject({ reason: expect.stringContaining("Down.") });
  });
});

test("a message that the provider's filter refuses is withdrawn, and the chat goes on", async () => {
  const filter = (request: ModelRequest) => {
    if (textOf(request).includes("Rude")) throw new ModelError("invalid", "Filtered.", { filtered: true });
    return "Go on.";
  };
  const { say } = start({ talk }, [filter, filter, filter]);
  for (const text of ["Rude.", "Sorry."]) expect((await say(text)).replies).toEqual(["Go on."]);
});

describe("a weak model", () => {
  test("that repeats a partial `record` is warned, and then stopped", async () => {
    const { say, requests } = start({ talk }, Array(4).fill({ call: "record", args: { a: "x" } }));
    expect((await say("x")).error?.kind).toBe("loop");
    expect(textOf(requests[3]!)).toContain("Warning");
  });

  test("that makes four equal calls in one turn reads the warning first", async () => {
    const { run, requests } = start({ think }, [{ calls: Array(4).fill({ name: "read", args: {} }) }, "Done."]);
    await run.result();
    expect(textOf(requests[1]!)).toContain("Warning");
  });

  test.each([
    '<tool_call>\n{"name": "record", "arguments": {"a": "x", "b": 1}}\n</tool_call>',
    '<tool_call>{"name": "record", "arguments": "{\\"a\\": \\"x\\", \\"b\\": 1}"}',
    '{"name":"record","parameters":{"a":"x","b":1}}',
    '```json\n[{"name":"record","arguments":{"a":"x","b":1}}]\n```',
  ])("has the call run that it writes as text: %j", async (text) => {
    expect(await start({ talk }, [text]).say("x, 1")).toMatchObject({
      phase: "completed",
      replies: [],
      data: { b: 1 },
    });
  });

  test("gets back a written call that cannot be read, and may still answer in JSON", async () => {
    const { say, requests } = start({ talk }, ['<tool_call>{"name": "record", oops', '{"name": "Ada", "age": 3}']);
    expect((await say("Who?")).replies).toEqual(['{"name": "Ada", "age": 3}']);
    expect(textOf(requests[1]!)).toContain("must be a JSON object");
  });

  const lists = {
    ...think,
    output: z.object({ log: z.array(z.number()), a: z.string() }),
    update: ({ output }) => output,
  };
  test.each<ScriptLine>(['{"log": [1], "a": "[2]"}', { call: "finish", args: { log: "[1]", a: "[2]" } }])(
    "has its result accepted as text, or with a list as a string: %j",
    async (line) => {
      expect((await start({ lists }, [line]).run.settled()).data).toEqual({ log: [1], a: "[2]" });
    },
  );
});

import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { judge, replay, scriptedModel } from "stateline/testing";
import { ModelError } from "stateline/worker";
import { afterAll, describe, expect, it } from "vitest";
import { readCases } from "../../src/testing/cases/file.js";
import { evaluate } from "../../src/cli/eval/evaluate.js";
import { summary } from "../../src/cli/eval/summary.js";
import { cli, inRepo } from "../cli/cli.js";
import { buyer, payer, writer } from "./fixtures/agents.js";
import * as setup from "./fixtures/eval.setup.js";
import { shop } from "./fixtures/tools.js";

const cwd = mkdtempSync(join(tmpdir(), "eval-"));
const path = join(cwd, "cases.jsonl");
afterAll(() => rmSync(cwd, { recursive: true }));

const jsonl = (cases: unknown[]) => cases.map((item) => JSON.stringify(item)).join("\n");
const topic = (topic: string, expect?: string) => ({ input: { topic }, expect });

function read(content: string | Buffer) {
  writeFileSync(path, content);
  return [...readCases(path, () => [writer])];
}

function run(cases: unknown[], settings = {}, options = {}) {
  writeFileSync(path, jsonl(cases));
  const project = { agents: [buyer, payer, writer], options: { ...setup, ...options } };
  return evaluate(
    project,
    path,
    { agent: ["writer"], concurrency: 1, timeout: "1m", ...settings },
    new AbortController().signal,
  );
}

describe("a file of cases", () => {
  const text = '\uFEFF{"id": 7, "input": {"topic": "thé"}}\r\n\r\n  \r\n{"input": {"topic": "茶"}, "memo": null}\r\n';
  it.each([
    ["UTF-8", Buffer.from(text)],
    ["UTF-16", Buffer.from(text, "utf16le")],
  ])("may have a BOM, CRLF and blank lines, in %s", (_name, content) => {
    expect(read(content)).toMatchObject([
      { id: "7", line: 1, input: { topic: "thé" } },
      { id: "line-4", line: 4, input: { topic: "茶" } },
    ]);
  });

  it.each([
    ['{"input": ', "not JSON"],
    ["[]", "a case is an object"],
    ['{"input": {"topic": "a"}, "expected": 1}', 'a case has no field "expected"'],
    ['{"input": {"topic": 1}}', "for the agent writer, input.topic"],
    ['{"input": {"topic": "a"}, "results": {"pay": 1}}', 'for the agent writer, results: there is no tool "pay"'],
    ['{"input": {"topic": "a"}, "timeline": [{"type": "timer"}]}', "timeline[0].after"],
    ['{"id": "first", "input": {"topic": "a"}}', 'line 1 has the id "first" too'],
    ['{"input": {"topic": "a"}, "turns": [{"event": "x"}]}', 'for the agent writer, turns[0]: there is no event "x"'],
  ])("gives the file and line of %s", (line, message) => {
    const content = Buffer.from(`{"id": "first", "input": {"topic": "a"}}\n\n${line}`, "latin1");
    expect(() => read(content)).toThrow(`${path}:3: ${message}`);
  });

  it("is read in pieces, which may part a character or a line's end", () => {
    const first = (pad: number) => JSON.stringify(topic(`${"x".repeat(pad)}茶`));
    for (let pad = 65_506; pad < 65_518; pad++)
      expect(
        read(`${first(pad)}\r\n${first(0)}`).map(({ line, input }) => [line, input.topic.slice(pad * (2 - line))]),
      ).toEqual([
        [1, "茶"],
        [2, "茶"],
      ]);
  });

  it("is refused in another encoding", () =>
    expect(() => read(Buffer.from('{"input": {"topic": "th\xe9"}}', "latin1"))).toThrow(`${path} is not UTF-8`));
  it("is no JSON array", () => expect(() => read('[\n{"input": {}}\n]')).toThrow(":1: this is a JSON array"));
  it("must hold a case", () => expect(() => read("\n")).toThrow("holds no case"));
});

describe("an evaluation", () => {
  it("plays turns and approvals, counts children's steps, and fails a run that is left waiting", async () => {
    const turns = ["200", { event: "delivered", payload: { at: "the door" } }];
    const cases = [
      { turns, approvals: "approve", expect: ["r200"] },
      { turns, approvals: "reject", expect: [null] },
      { turns },
    ];
    const [{ trials }] = (await run(cases, { agent: ["buyer"], writes: true })).agents;
    expect(trials).toMatchObject([
      { success: true, steps: 8 },
      { success: true, steps: 7 },
      { success: false, problem: expect.stringContaining("waits for an approval") },
    ]);
  });

  it("makes no write unless it is told to, and takes a write's result from the case", async () => {
    const { effects, tools } = shop();
    const paying = { input: { amount: 5 } };
    const cases = [paying, { ...paying, results: { pay: { receipt: "given" }, mail: null }, expect: "given" }];
    const [{ trials }] = (await run(cases, { agent: ["payer"] }, { tools })).agents;
    expect(trials).toMatchObject([
      { success: false, problem: expect.stringContaining('before the write pay {"amount":5}') },
      { success: true, writes: 0 },
    ]);
    expect(effects).toEqual([]);
    expect(summary(await run([paying], { agent: ["payer"], writes: true }, { tools }), path)).toContain(
      "really made 2 writes",
    );
    expect(effects).toEqual(["paid 5", "mailed Paid."]);
  });

  it("lets time pass, as far as a deadline", async () => {
    const waiting = (wait: string) => ({ turns: ["5", { wait }], expect: [] });
    const [{ trials }] = (await run([waiting("6d"), waiting("8d")], { agent: ["buyer"] })).agents;
    expect(trials.map(({ phase }) => phase)).toEqual(["waiting_input", "completed"]);
  });

  it("sets variants side by side, names the models that a function picked, and gives pass^k", async () => {
    let asked = 0;
    const fickle = { name: "scripted-fickle", generate: async () => ({ text: ++asked === 2 ? "no" : "TEA" }) };
    const models = { ...setup.models, cheap: () => fickle };
    const settings = { model: [{ key: "cheap", states: ["write"] }], repeat: 3 };
    const evaluation = await run([topic("tea", "TEA"), topic("tea", "TEA")], settings, { models });
    expect(evaluation.agents).toMatchObject([
      { models: ["scripted"], successes: 6, alwaysPassed: 2 },
      { variant: "write=cheap", models: ["scripted-fickle"], successes: 5, alwaysPassed: 1 },
    ]);
    expect(summary(evaluation, path)).toMatch(/pass\^3 +2\/2 \(100.0%\) +1\/2/);
    await expect(run([topic("tea")], { model: [{ key: "dear" }] })).rejects.toThrow('has no key "dear"');
  });

  it("keeps only the trials that it shows when it is brief, and sums up the same", async () => {
    const cases = Array.from({ length: 30 }, (_, index) => topic("tea", index % 3 ? "TEA" : "no"));
    const [whole, brief] = [await run(cases), await run(cases, { brief: true })];
    expect([whole, brief].map(({ agents }) => agents[0].trials.length)).toEqual([30, 5]);
    expect(summary(brief, path)).toBe(summary(whole, path));
    expect(summary(brief, path)).toMatch(/failed 10 cases[^]*and 5 more/);
  });

  it("waits out a provider's failure", async () => {
    const busy = () => Promise.reject(new ModelError("transient", "Busy."));
    const models = { default: scriptedModel([busy, "TEA"]) };
    expect((await run([topic("tea", "TEA")], {}, { models })).agents[0].successes).toBe(1);
  });

  it("has a model play a user with a goal, scores the transcript, and records the conversation", async () => {
    const user = scriptedModel(["Hello.", "Seven, please."]);
    const agent = scriptedModel(["How much?", { call: "record", args: { amounts: [7] } }]);
    user.generate = ((generate) => async (request, context) =>
      request.messages.length > 3 ? { text: "[DONE]" } : generate(request, context))(user.generate);
    const grader = scriptedModel(["It asked in 2 words.\nScore: 8"]);
    const scorers = { turns: ({ transcript }) => transcript.length, polite: judge(grader, "It is polite.") };
    const recorded = [];
    const settings = { agent: ["buyer"], onRecorded: (found) => recorded.push(found) };
    const cases = [{ goal: "Pay seven.", ends: { state: "await" } }];
    const [tally] = (await run(cases, settings, { models: { default: agent, user }, scorers })).agents;
    expect(tally).toMatchObject({ successes: 1, scores: { turns: 3, polite: 0.8 }, usage: { modelCalls: 2 } });
    expect(user.requests[1]).toMatchObject({ system: expect.stringContaining("Pay seven.") });
    expect(user.requests[1].messages).toEqual([
      { role: "user", content: "Hello, how can I help you?" },
      { role: "assistant", content: "Hello." },
      { role: "user", content: "How much?" },
    ]);
    expect(grader.requests[0].messages[0].content).toContain("Seven, please.");
    writeFileSync(path, jsonl(recorded));
    expect((await replay(buyer, path)).status.data.amounts).toEqual([7]);
  });

  it("lets `score` judge, and refuses one that gives no verdict", async () => {
    const score = ({ output, meta }) => output.length === meta;
    const cases = [3, 4].map((meta) => ({ ...topic("tea"), meta }));
    expect((await run(cases, {}, { score })).agents[0].trials.map(({ success }) => success)).toEqual([true, false]);
    await expect(run(cases, {}, { score: () => 0.5 })).rejects.toThrow("must return true or false");
  });

  it("does not call a case with no `expect` a success when its run failed", async () => {
    const text = summary(await run([topic("hang")], { timeout: "50ms" }), path);
    expect(text).toMatch(/success +0\/1[^]*The output of 1 case was not checked/);
  });

  it("fails a case that runs out of time", async () => {
    const [{ trials }] = (await run([topic("hang")], { timeout: "50ms" })).agents;
    expect(trials[0].problem).toContain("ran out of time");
  });

  it("stops when the model cannot be used, and keeps the cases that had finished", async () => {
    const { cases, stopped } = await run([topic("tea"), topic("no key"), topic("tea")]);
    expect(cases).toBe(1);
    expect(stopped).toMatch(/Only 1 of 3 cases ran.*The key is wrong/);
  });

  it("names a missing agent or model before any case runs", async () => {
    await expect(run([topic("tea")], { agent: ["poet"] })).rejects.toThrow("It has: buyer, payer, writer");
    await expect(run([topic("tea")], {}, { models: {} })).rejects.toThrow("Set OPENAI_API_KEY");
  });
});

it("prints two agents side by side, labels the scripted model, and fails below --min-success", async () => {
  writeFileSync(path, jsonl([topic("tea", "TEA"), topic("rum\u001b[2J", "GIN")]));
  const args = ["eval", inRepo("test/testing/fixtures/eval.setup.ts"), "cases.jsonl", "--min-success", "50"];
  const { code, stdout, stderr } = await cli(args, { cwd });
  expect(stdout).toContain('cases.jsonl:2 (line-2) It gave "RUM\\u001b[2J", not "GIN".');
  expect(stdout.replace(/ +/g, " ")).toContain(
    [
      " buyer writer",
      "model - scripted",
      "success 0/2 (0.0%) 1/2 (50.0%)",
      "95% interval 0% to 66% 9% to 91%",
      "steps per case 1.0 3.0",
      "model calls per case 0.0 1.0",
      "tokens per case 0 15",
      "dollars in all - 0.0400",
      "",
      "The model is scripted",
    ].join("\n"),
  );
  expect({ code, stderr }).toEqual({ code: 1, stderr: "buyer is below --min-success 50.\n" });
});

it("refuses a share where it wants a percentage, and lists a case that fails alike each time once", async () => {
  writeFileSync(path, jsonl([topic("rum", "GIN")]));
  const args = ["eval", inRepo("test/testing/fixtures/eval.setup.ts"), "cases.jsonl", "--agent", "writer"];
  const [share, repeated] = await Promise.all([
    cli([...args, "--min-success", "0.9"], { cwd }),
    cli([...args, "--min-success", "0.9%", "--repeat", "3"], { cwd }),
  ]);
  expect(share.stderr).toContain("Write 90, or 0.9% if you mean that.");
  expect(repeated.stdout.match(/It gave.*/g)).toEqual(['It gave "RUM", not "GIN". (3 times)']);
});

it("sets another module's prompt beside the first, records both, and fails below --min-score", async () => {
  const fixture = (name: string) => inRepo(`test/testing/fixtures/${name}.ts`);
  const turns = ["Hello.", "A lamp.", "It is used."];
  writeFileSync(path, jsonl([{ input: { cents: 5 }, turns, results: { pay: null }, expect: { paid: false } }]));
  const flags = ["--variant", fixture("desk-strict"), "--record", "made.jsonl", "--json", "--min-score", "kept=0.5"];
  const { stdout, stderr, code } = await cli(["eval", fixture("desk"), "cases.jsonl", ...flags], { cwd });
  expect(JSON.parse(stdout).agents.map(({ successes }) => successes)).toEqual([0, 1]);
  expect([code, stderr]).toEqual([1, "desk is below --min-score kept=0.5.\n"]);
  const made = [...readCases(join(cwd, "made.jsonl"), () => [])];
  expect(made.map((found) => found.expect)).toEqual([{ paid: true }, { paid: false }]);
});
